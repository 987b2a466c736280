//! Showing any email or page with made-up content, for `counterfoil dev`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use counterfoil_rules::flows::FlowName;
use serde::Serialize;
use uuid::Uuid;

use super::email::{EmailFacts, RenderedEmail};
use super::{Templates, Theme, locale, samples};

/// What can be previewed.
#[derive(Serialize)]
pub struct Samples {
    pub emails: Vec<String>,
    pub pages: Vec<String>,
    pub locales: BTreeSet<String>,
    /// The default brand's name is empty.
    pub brands: Vec<String>,
}

pub struct PreviewRequest<'a> {
    /// One of the [`Samples`].
    pub title: &'a str,
    pub brand: &'a str,
    pub locale: &'a str,
    pub variables: &'a BTreeMap<String, String>,
    pub code_ttl: Duration,
}

#[derive(Default, Serialize)]
pub struct Preview {
    pub email: Option<RenderedEmail>,
    pub page: Option<String>,
    /// The variables that the flow's phrases show.
    pub variables: BTreeSet<String>,
    /// Why the built-in template is shown in place of the operator's.
    pub faults: Vec<String>,
}

impl Templates {
    pub fn samples(&self) -> Samples {
        let (flows, loaded) = (&self.setup.flows, self.loaded());
        let own = loaded.files.iter().map(|file| file.place.locale.as_str());
        let locales = loaded.themes[0].languages.tags().chain(own).filter(|it| !it.is_empty());
        Samples {
            emails: flows.iter().flat_map(samples::emails).map(|(title, _)| title).collect(),
            pages: samples::pages(flows).into_iter().map(|(title, _)| title).collect(),
            locales: locales.map(locale::conventional).collect(),
            brands: self
                .setup
                .brands
                .iter()
                .map(|it| it.name.clone().unwrap_or_default())
                .collect(),
        }
    }

    /// `None` if there is no such title or brand.
    pub fn preview(&self, request: &PreviewRequest) -> Option<Preview> {
        let theme = self.theme(Some(request.brand).filter(|name| !name.is_empty()))?;
        let flows = &self.setup.flows;
        let mut emails = flows.iter().flat_map(samples::emails);
        if let Some((_, sample)) = emails.find(|(title, _)| title == request.title) {
            let rendered = theme.render_email(&EmailFacts {
                locale: Some(request.locale),
                variables: request.variables,
                code_lifetime: request.code_ttl.min(sample.lifetime),
                ..sample
            });
            return Some(Preview {
                email: Some(rendered.content),
                page: None,
                variables: variables_of(&theme, sample.flow, request.locale),
                faults: rendered.faults,
            });
        }
        let (_, page) =
            samples::pages(flows).into_iter().find(|(title, _)| title == request.title)?;
        let rendered = theme.render_page(&page, &[request.locale], Uuid::nil());
        Some(Preview {
            page: Some(rendered.content),
            faults: rendered.faults,
            ..Preview::default()
        })
    }
}

fn variables_of(theme: &Theme, flow: &FlowName, locale: &str) -> BTreeSet<String> {
    let phrases = theme.languages.choose(locale, Some(flow.as_str())).of_flow(flow.as_str());
    phrases.values().flat_map(|phrase| phrase.variables()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use counterfoil_rules::flows::Flows;

    use super::*;
    use crate::mail::templates::Brand;
    use crate::mail::templates::email::{EMAIL_PARTS, is_notice};
    use crate::mail::templates::engine;
    use crate::mail::templates::samples::{CODE, TOKEN};

    fn templates_of(brand: Brand) -> Templates {
        let brand = Brand { product_name: Some("Acme".into()), ..brand };
        Templates::load(&[brand], None, &Flows::built_in()).unwrap()
    }

    fn preview(templates: &Templates, title: &str, variables: &[(&str, &str)]) -> RenderedEmail {
        let variables =
            variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let code_ttl = Duration::from_mins(15);
        let request =
            PreviewRequest { title, brand: "", locale: "en", variables: &variables, code_ttl };
        templates.preview(&request).unwrap().email.unwrap()
    }

    #[test]
    fn every_built_in_template_renders_strictly_in_every_language() {
        let url = || Some("https://acme.test/".to_owned());
        let (logo_url, dark_logo_url, app_url, support_url) = (url(), url(), url(), url());
        let full = Brand {
            logo_url,
            dark_logo_url,
            app_url,
            support_url,
            footer: url(),
            ..Brand::default()
        };
        let strict = engine::environment(&Default::default(), None);
        let render = |name: &str, context| {
            strict.get_template(&format!("counterfoil/{name}")).unwrap().render(context).unwrap()
        };
        for templates in [templates_of(Brand::default()), templates_of(full)] {
            let (theme, flows) = (templates.default_theme(), &templates.setup.flows);
            assert_eq!(templates.samples().locales.len(), 12);
            for locale in theme.languages.tags() {
                for flow in flows.iter() {
                    assert_eq!(theme.language_of(&flow.name, Some(locale)), locale);
                    let language = theme.languages.choose(locale, None);
                    assert!(language.of_flow(flow.name.as_str()).contains_key("intro"));
                    for (title, facts) in samples::emails(flow) {
                        let context = theme.email_context(&facts, &language, ().into());
                        let [subject, text, html] = EMAIL_PARTS
                            .map(|part| render(&format!("email.{part}"), context.clone()));
                        assert!(subject.contains("Acme") && !text.contains(['{', '}']), "{title}");
                        assert!(facts.link.is_none_or(|link| text.lines().any(|it| it == link)));
                        let carries = |method| !is_notice(flow) && !title.ends_with(method);
                        assert_eq!(text.contains(TOKEN), carries(": code"), "{title}");
                        assert_eq!(html.contains(CODE), carries(": link"), "{title}");
                    }
                }
                for (title, page) in samples::pages(flows) {
                    let language = theme.languages.choose(locale, None);
                    let html =
                        render(page.template(), theme.page_context(&page, &language, Uuid::nil()));
                    assert!(html.contains(&format!("lang=\"{locale}\"")), "{title}");
                    assert!(!page.lacks_its_field(&html) && !html.contains("<p></p>"), "{title}");
                }
            }
        }
    }

    #[test]
    fn the_emails_read_as_reviewed() {
        let templates = templates_of(Brand::default());
        let variables = [
            ("inviter", "Ada"),
            ("team", "Engines"),
            ("action", "Pay 120 EUR to Globex"),
            ("change", "A passkey was added"),
            ("device", "Firefox on Linux"),
            ("place", "Lyon"),
        ];
        let texts = templates.setup.flows.iter().map(|flow| {
            let (title, _) = samples::emails(flow).pop().unwrap();
            let email = preview(&templates, &title, &variables);
            format!("Subject: {}\n\n{}\n", email.subject, email.text)
        });
        insta::assert_snapshot!("text", texts.collect::<String>());
        insta::assert_snapshot!("html", preview(&templates, "email_verification: both", &[]).html);
    }
}
