//! Showing any email or page with made-up content, for `counterfoil dev`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use uuid::Uuid;

use super::email::RenderedEmail;
use super::{EmailFacts, Templates, Theme, locale, samples};

/// What can be previewed.
#[derive(Serialize)]
pub struct Samples {
    pub emails: Vec<String>,
    pub pages: Vec<String>,
    pub locales: BTreeSet<String>,
    pub default_locale: String,
    /// The default brand's name is empty.
    pub brands: Vec<String>,
}

pub struct PreviewRequest<'a> {
    /// One of the [`Samples`].
    pub title: &'a str,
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
        let locales = loaded.themes.iter().flat_map(|theme| &theme.languages.offered);
        Samples {
            emails: loaded.themes[0].sample_emails().into_iter().map(|(title, ..)| title).collect(),
            pages: samples::pages(flows).into_iter().map(|(title, _)| title).collect(),
            locales: locales.map(|tag| locale::conventional(tag)).collect(),
            default_locale: locale::conventional(loaded.themes[0].languages.default_tag()),
            brands: self
                .setup
                .brands
                .iter()
                .map(|it| it.name().unwrap_or_default().to_owned())
                .collect(),
        }
    }
}

impl Theme {
    /// `None` if there is no such title.
    pub fn preview(&self, request: &PreviewRequest) -> Option<Preview> {
        let flows = &self.setup.flows;
        let mut emails = self.sample_emails().into_iter();
        if let Some((_, sample, occasion)) = emails.find(|(title, ..)| title == request.title) {
            let mut variables = occasion.map(samples::variables_of).unwrap_or_default();
            variables.extend(request.variables.clone());
            let flow = Some(sample.flow.as_str());
            let phrases =
                self.wording(sample.flow, Some(request.locale)).language.unfilled(flow, &variables);
            let shown = phrases.values().flat_map(|phrase| phrase.variables());
            let rendered = self.render_email(&EmailFacts {
                locale: Some(request.locale),
                variables: &variables,
                code_lifetime: request.code_ttl.min(sample.lifetime),
                ..sample
            });
            return Some(Preview {
                email: Some(rendered.content),
                page: None,
                variables: shown.map(str::to_owned).collect(),
                faults: rendered.faults,
            });
        }
        let (_, page) =
            samples::pages(flows).into_iter().find(|(title, _)| title == request.title)?;
        let rendered = self.render_page(&page, &[request.locale], Uuid::nil());
        Some(Preview {
            page: Some(rendered.content),
            faults: rendered.faults,
            ..Preview::default()
        })
    }

    /// Each form of each flow's email, and then each of its occasions.
    fn sample_emails(&self) -> Vec<(String, EmailFacts<'_>, Option<&str>)> {
        let mut emails = Vec::new();
        for flow in self.setup.flows.with_templates() {
            let forms = samples::emails(flow);
            let by_default = format!(": {}", flow.default_method());
            let usual = forms.iter().find(|(title, _)| title.ends_with(&by_default));
            let usual = usual.unwrap_or(&forms[0]).1;
            emails.extend(forms.into_iter().map(|(title, facts)| (title, facts, None)));
            for occasion in self.languages.choose("", None).occasions(flow.name.as_str()) {
                emails.push((format!("{}: {occasion}", flow.name), usual, Some(occasion)));
            }
        }
        emails
    }
}

#[cfg(test)]
mod tests {
    use counterfoil_rules::flows::Flows;

    use super::*;
    use crate::mail::templates::Brand;
    use crate::mail::templates::engine::{self, EMAIL_PARTS};
    use crate::mail::templates::samples::{CODE, TOKEN};

    fn templates_of(brand: Brand) -> Templates {
        let brand = Brand { product_name: Some("Acme".into()), ..brand };
        Templates::load(&[brand], None, &Flows::built_in()).unwrap()
    }

    fn preview(templates: &Templates, title: &str, variables: &[(&str, &str)]) -> RenderedEmail {
        let variables =
            variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let code_ttl = Duration::from_mins(15);
        let request = PreviewRequest { title, locale: "en", variables: &variables, code_ttl };
        templates.theme_or_default(None).preview(&request).unwrap().email.unwrap()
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
            let (theme, flows) = (templates.theme_or_default(None), &templates.setup.flows);
            assert_eq!(templates.samples().locales.len(), 12);
            for locale in theme.languages.offered.iter().map(String::as_str) {
                for flow in flows.with_templates() {
                    assert_eq!(theme.language_of(&flow.name, Some(locale)), locale);
                    let language = theme.languages.choose(locale, None);
                    assert!(language.has(flow.name.as_str(), "intro"));
                    for (title, facts) in samples::emails(flow) {
                        let context = theme.email_context(&facts, &language, ().into());
                        let [subject, text, html] = EMAIL_PARTS
                            .map(|part| render(&format!("email.{part}"), context.clone()));
                        assert!(subject.contains("Acme") && !text.contains(['{', '}']), "{title}");
                        assert!(facts.link.is_none_or(|link| text.lines().any(|it| it == link)));
                        let carries = |method| !flow.is_notice() && !title.ends_with(method);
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
        let texts = templates.setup.flows.with_templates().map(|flow| {
            let (title, _) = samples::emails(flow).pop().unwrap();
            let email = preview(&templates, &title, &variables);
            format!("Subject: {}\n\n{}\n", email.subject, email.text)
        });
        insta::assert_snapshot!("text", texts.collect::<String>());
        let theme = templates.theme_or_default(None);
        let occasions = theme.sample_emails().into_iter().filter(|(.., it)| it.is_some());
        let texts = occasions.map(|(title, ..)| {
            let email = preview(&templates, &title, &[]);
            format!("Subject: {}\n\n{}\n", email.subject, email.text)
        });
        insta::assert_snapshot!("occasions", texts.collect::<String>());
        insta::assert_snapshot!("html", preview(&templates, "email_verification: both", &[]).html);
    }
}
