//! Rendering an email.

use counterfoil_rules::flows::{Flow, FlowName};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use super::engine::{EMAIL_PARTS, SUBJECT};
use super::language::Language;
use super::theme::{Rendered, Theme};
use super::untrusted::readable_address;
use super::wording::Wording;
use super::{EmailFacts, locale};

#[derive(Clone, Serialize, utoipa::ToSchema)]
pub struct RenderedEmail {
    pub subject: String,
    pub text: String,
    pub html: String,
}

impl Theme {
    /// A template that fails, or leaves out this email's link and code, gives way to the built-in part.
    pub fn email(&self, facts: &EmailFacts) -> RenderedEmail {
        self.render_email(facts).logged()
    }

    /// The language that an email of `flow` is written in, when `locale` is asked for.
    pub fn language_of(&self, flow: &FlowName, locale: Option<&str>) -> String {
        let Wording { language, own } = self.wording(flow, locale);
        let in_a_folder = own.into_iter().rev().flatten().find(|own| !own.place.locale.is_empty());
        locale::conventional(in_a_folder.map_or(&language.tag, |own| &own.place.locale))
    }

    pub(super) fn render_email(&self, facts: &EmailFacts) -> Rendered<RenderedEmail> {
        let Wording { language, own } = self.wording(facts.flow, facts.locale);
        let context = self.email_context(facts, &language, Value::from(Serde(facts.variables)));
        let mut faults = Vec::new();
        let [subject, text, html] = std::array::from_fn(|place| {
            let (part, own) = (EMAIL_PARTS[place], own[place]);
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

    pub(super) fn email_context(
        &self,
        facts: &EmailFacts,
        language: &Language,
        variables: Value,
    ) -> Value {
        let requested_at = local_time(facts.requested_at, facts.time_zone);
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
        self.setup.flows.find(facts.flow.as_str()).is_some_and(Flow::is_notice)
    }
}

fn local_time(time: Timestamp, zone: Option<&str>) -> String {
    let time =
        time.to_zoned_datetime(zone.and_then(|it| TimeZone::get(it).ok()).unwrap_or(TimeZone::UTC));
    // Where a zone has no abbreviation, the database gives a bare number such as -03.
    let is_named = time.strftime("%Z").to_string().starts_with(char::is_alphabetic);
    let zone = time.strftime(if is_named { "%Z" } else { "UTC%:z" });
    format!("{} {zone}", time.strftime("%Y-%m-%d %H:%M:%S"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_shown_in_its_zone_or_else_in_utc() {
        let shown = |zone| local_time(Timestamp::constant(1_780_000_000, 0), Some(zone));
        assert_eq!(shown("Europe/Berlin"), "2026-05-28 22:26:40 CEST");
        assert_eq!(shown("asia/calcutta"), "2026-05-29 01:56:40 IST");
        assert_eq!(shown("America/Sao_Paulo"), "2026-05-28 17:26:40 UTC-03:00");
        for unknown in ["Mars/Olympus", "Etc/Unknown", "../../etc/passwd", ""] {
            assert_eq!(shown(unknown), "2026-05-28 20:26:40 UTC");
        }
    }
}
