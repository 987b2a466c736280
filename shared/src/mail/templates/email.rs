//! Rendering an email.

use std::collections::BTreeMap;
use std::time::Duration;

use counterfoil_rules::flows::{Flow, FlowName, Kind};
use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use super::folder::{OwnFile, Role};
use super::language::Language;
use super::theme::{Rendered, Theme};
use super::untrusted::readable_address;
use super::{engine, locale};

pub(super) const SUBJECT: &str = "subject.txt";
pub(super) const EMAIL_PARTS: [&str; 3] = [SUBJECT, "txt", "html"];

#[derive(Clone, Copy)]
pub(crate) struct EmailFacts<'a> {
    pub flow: &'a FlowName,
    pub locale: Option<&'a str>,
    pub email: &'a str,
    pub new_email: Option<&'a str>,
    /// In a notice, the request's `link_url` as it is.
    pub link: Option<&'a str>,
    pub code: Option<&'a str>,
    pub requested_at: Timestamp,
    pub lifetime: Duration,
    pub code_lifetime: Duration,
    pub variables: &'a BTreeMap<String, String>,
}

#[derive(Clone, Serialize)]
pub struct RenderedEmail {
    pub subject: String,
    pub text: String,
    pub html: String,
}

pub(super) fn is_notice(flow: &Flow) -> bool {
    flow.kind() == Kind::Notice
}

impl Theme {
    /// A template that fails, or leaves out this email's link and code, gives way to the built-in part.
    pub fn email(&self, facts: &EmailFacts) -> RenderedEmail {
        let email = self.render_email(facts).logged();
        if let Some(observe) = self.setup.observer.get() {
            observe(&email, facts.link, facts.code);
        }
        email
    }

    /// The language that an email of `flow` is written in, when `locale` is asked for.
    pub fn language_of(&self, flow: &FlowName, locale: Option<&str>) -> String {
        let wanted = locale.unwrap_or_default();
        let language = self.languages.choose(wanted, Some(flow.as_str()));
        let parts = EMAIL_PARTS.into_iter().rev();
        let mut own = parts.filter_map(|part| self.own_part(flow, part, wanted, &language));
        let in_a_locale_folder = own.find(|own| !own.place.locale.is_empty());
        locale::conventional(in_a_locale_folder.map_or(&language.tag, |own| &own.place.locale))
    }

    pub(super) fn render_email(&self, facts: &EmailFacts) -> Rendered<RenderedEmail> {
        let wanted = facts.locale.unwrap_or_default();
        let language = self.languages.choose(wanted, Some(facts.flow.as_str()));
        let context = self.email_context(facts, &language, Value::from(Serde(facts.variables)));
        let mut faults = Vec::new();
        let [subject, text, html] = EMAIL_PARTS.map(|part| {
            let own = self.own_part(facts.flow, part, wanted, &language);
            let rendered =
                self.render_or_fall_back(own, &format!("email.{part}"), &context, |it| {
                    let is_of_use =
                        part == SUBJECT || self.is_notice(facts) || facts.is_shown_in(it);
                    if is_of_use { Ok(()) } else { Err("shows neither the link nor the code") }
                });
            faults.extend(rendered.faults);
            rendered.content
        });
        let subject = subject.split_whitespace().collect::<Vec<_>>().join(" ");
        Rendered { content: RenderedEmail { subject, text: text + "\n", html }, faults }
    }

    pub(super) fn own_part(
        &self,
        flow: &FlowName,
        part: &'static str,
        locale: &str,
        language: &Language,
    ) -> Option<&OwnFile> {
        self.find(locale, language, &[Role::Email { flow: flow.clone(), part }])
    }

    pub(super) fn email_context(
        &self,
        facts: &EmailFacts,
        language: &Language,
        variables: Value,
    ) -> Value {
        let requested_at = facts.requested_at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string();
        let (email, new_email) =
            (readable_address(facts.email), facts.new_email.map(readable_address));
        let (expires_in, code_expires_in) =
            (language.duration(facts.lifetime), language.duration(facts.code_lifetime));
        let blanks = [
            ("email", email.as_str()),
            ("new_email", new_email.as_deref().unwrap_or_default()),
            ("requested_at", &requested_at),
            ("expires_in", &expires_in),
            ("code_expires_in", &code_expires_in),
        ];
        let blanks = [&blanks[..], &self.brand.blanks()].concat();
        let phrases = language.phrases(Some(facts.flow.as_str()), &blanks, facts.variables);
        let own = context! {
            t => Serde(phrases), flow => facts.flow.as_str(), notice => self.is_notice(facts),
            link => facts.link, code => facts.code,
            email, new_email, requested_at, expires_in, code_expires_in, variables,
        };
        self.context(language, own)
    }

    fn is_notice(&self, facts: &EmailFacts) -> bool {
        self.setup.flows.find(facts.flow.as_str()).is_some_and(is_notice)
    }
}

impl EmailFacts<'_> {
    /// An email with both needs only one of them to be of use.
    pub(super) fn is_shown_in(&self, rendered: &str) -> bool {
        // As the `escape` filter writes them.
        let rendered = rendered.replace("&#x2f;", "/").replace("&#x27;", "&#39;");
        let mut credentials = self.link.into_iter().chain(self.code);
        credentials.any(|it| rendered.contains(it) || rendered.contains(&engine::escape(it)))
    }
}
