//! Made-up content for every email and page: to check an override at start, and for previews.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use counterfoil_rules::flows::{Flow, Flows, Method, Recipient};
use minijinja::Value;
use minijinja::value::Object;
use uuid::Uuid;

use super::language::LANGUAGES;
use super::overrides::{Override, Role};
use super::{EmailFacts, Page, RenderedEmail, SUBJECT, Templates};

const TOKEN: &str = "sample0token";
const LINK: &str = "https://example.com/confirm?token=sample0token";
const CODE: &str = "042917";

pub struct Previews {
    pub locales: Vec<String>,
    pub emails: Vec<(String, RenderedEmail)>,
    pub pages: Vec<(String, String)>,
}

/// `variables` with every name set, so that a check follows both sides of an `if`.
#[derive(Debug)]
struct AnyVariable(&'static str);

impl Object for AnyVariable {
    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(self.0.into())
    }

    fn enumerate(self: &Arc<Self>) -> minijinja::value::Enumerator {
        minijinja::value::Enumerator::Str(&["name"])
    }
}

fn email<'a>(flow: &'a Flow, method: Method, locale: &'a str) -> EmailFacts<'a> {
    static NO_VARIABLES: BTreeMap<String, String> = BTreeMap::new();
    EmailFacts {
        flow: &flow.name,
        locale: Some(locale),
        email: "someone@example.com",
        new_email: (flow.sent_to == Recipient::FormerAddress).then_some("someone.else@example.com"),
        link: method.has_link().then_some(LINK),
        code: method.has_code().then_some(CODE),
        requested_at: jiff::Timestamp::constant(1_780_000_000, 0),
        lifetime: flow.policy.ttl,
        code_lifetime: Duration::from_mins(15),
        variables: &NO_VARIABLES,
    }
}

fn pages(flows: &Flows) -> Vec<(String, Page<'_>)> {
    let mut pages = Vec::new();
    for flow in flows.iter().map(|flow| &flow.name) {
        for (typed, suffix) in [(false, ""), (true, ", typed")] {
            pages.push((
                format!("{flow}: confirm{suffix}"),
                Page::Confirm { flow, token: TOKEN, typed },
            ));
            pages.push((
                format!("{flow}: failure{suffix}"),
                Page::Failure { flow: Some(flow), typed },
            ));
        }
        pages.push((format!("{flow}: done"), Page::Done { flow }));
    }
    let others = [
        ("failure", Page::Failure { flow: None, typed: false }),
        ("resent", Page::Resent),
        ("invalid_address", Page::InvalidAddress),
        ("busy, past a limit", Page::Busy { limited: true }),
        ("busy", Page::Busy { limited: false }),
    ];
    pages.extend(others.map(|(title, page)| (title.to_owned(), page)));
    pages
}

impl Templates {
    pub fn previews(&self, locale: &str) -> Result<Previews, minijinja::Error> {
        let own = self
            .overrides
            .keys()
            .map(|(locale, _)| locale.as_str())
            .filter(|locale| !locale.is_empty());
        let locales: std::collections::BTreeSet<_> =
            LANGUAGES.iter().map(|language| language.tag).chain(own).collect();
        let emails = self.flows.iter().flat_map(|flow| {
            flow.methods().iter().map(move |&method| {
                (format!("{}: {method}", flow.name), self.email(&email(flow, method, locale)))
            })
        });
        let pages = pages(&self.flows)
            .into_iter()
            .map(|(title, page)| Ok((title, self.page(&page, &[locale], Uuid::nil())?)));
        Ok(Previews {
            locales: locales.into_iter().map(str::to_owned).collect(),
            emails: emails.collect(),
            pages: pages.collect::<Result<_, minijinja::Error>>()?,
        })
    }

    /// Renders an override with everything that it could be given.
    pub(super) fn check(&self, own: &Override) -> Result<(), String> {
        let render =
            |context| self.render(&own.path, context).map_err(|error| super::describe(&error));
        match &own.role {
            Role::Included => Ok(()),
            Role::Page { flow, name } => {
                let mut served = pages(&self.flows);
                served.retain(|(_, page)| {
                    page.template() == *name
                        && flow.as_ref().is_none_or(|flow| page.flow() == Some(flow))
                });
                if served.is_empty() {
                    return Err(format!("{} is for no one flow, so name it {name}", own.path));
                }
                served.iter().try_for_each(|(_, page)| {
                    let rendered = render(self.page_context(page, &own.locale, Uuid::nil()))?;
                    if matches!(page, Page::Confirm { .. }) && !rendered.contains(TOKEN) {
                        return Err(format!("{} has no form that posts `token`", own.path));
                    }
                    Ok(())
                })
            }
            Role::Email { .. } if own.source.trim().is_empty() => {
                Err(format!("{} is empty", own.path))
            }
            Role::Email { flow, part } => {
                let flow = self.flows.named(flow)?;
                let mut shows_a_credential = false;
                for (&method, value) in
                    flow.methods().iter().flat_map(|method| [(method, "1"), (method, "")])
                {
                    let context = self.email_context(
                        &email(flow, method, &own.locale),
                        Value::from_object(AnyVariable(value)),
                    );
                    let rendered = render(context)?;
                    shows_a_credential |= rendered.contains(TOKEN) || rendered.contains(CODE);
                }
                match (*part == SUBJECT, shows_a_credential) {
                    (true, true) => Err(format!(
                        "{} must not show the link or the code, since providers log subjects",
                        own.path
                    )),
                    (false, false) => Err(format!("{} shows neither `link` nor `code`", own.path)),
                    _ => Ok(()),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mail::templates::Brand;

    fn built_in() -> Templates {
        Templates::load(&Brand::new("Acme".into(), None, None), None, &Flows::built_in()).unwrap()
    }

    #[test]
    fn every_built_in_template_renders_strictly_in_every_language() {
        let mut templates = built_in();
        templates.environment.set_undefined_behavior(minijinja::UndefinedBehavior::Strict);
        for language in &LANGUAGES {
            let previews = templates.previews(language.tag).unwrap();
            assert_eq!((previews.emails.len(), previews.pages.len()), (13, 30));
            for (title, email) in previews.emails {
                assert_eq!(
                    email.text.lines().any(|line| line == LINK),
                    !title.ends_with("code"),
                    "{title}"
                );
                assert_eq!(email.html.contains(CODE), !title.ends_with(": link"), "{title}");
            }
        }
    }

    #[test]
    fn the_emails_read_as_reviewed() {
        let templates = built_in();
        let texts = templates
            .previews("en")
            .unwrap()
            .emails
            .into_iter()
            .filter(|(title, _)| title.ends_with("both") || title.contains("undo"));
        insta::assert_snapshot!(
            "text",
            texts
                .map(|(_, email)| format!("Subject: {}\n\n{}\n", email.subject, email.text))
                .collect::<String>()
        );
        insta::assert_snapshot!(
            "html",
            templates.email(&email(templates.flows.verification(), Method::Both, "en")).html
        );
    }
}
