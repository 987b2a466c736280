//! Rendering a page.

use std::collections::BTreeMap;
use std::time::Duration;

use counterfoil_rules::flows::FlowName;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;
use uuid::Uuid;

use super::engine::PAGES;
use super::folder::FileRole;
use super::language::Language;
use super::theme::{Rendered, Theme};

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Page<'a> {
    Confirm {
        flow: &'a FlowName,
        token: &'a str,
        typed: bool,
    },
    Done {
        flow: &'a FlowName,
    },
    Failure(Failure<'a>),
    /// The form that asks for the verification email again.
    Resend,
    Resent {
        #[serde(skip)]
        cooldown: Duration,
        /// How long someone who has asked too often may have to wait.
        #[serde(skip)]
        limit_window: Duration,
    },
    InvalidAddress {
        /// What was typed.
        email: &'a str,
    },
    Busy {
        limited: bool,
        retry_url: Option<&'a str>,
    },
}

#[derive(Default, Serialize)]
pub(crate) struct Failure<'a> {
    pub flow: Option<&'a FlowName>,
    /// The link was too damaged to be looked up.
    pub garbled: bool,
    /// The form comes back, since the fault may be in the address that was typed.
    pub typed: bool,
    /// For that form.
    pub token: Option<&'a str>,
    /// What was typed into it.
    pub email: &'a str,
    pub can_resend: bool,
}

impl Page<'_> {
    pub(super) fn template(&self) -> &'static str {
        let [confirm, done, failure, resend, resent, invalid_address, busy] = PAGES;
        match self {
            Self::Confirm { .. } => confirm,
            Self::Done { .. } => done,
            Self::Failure(_) => failure,
            Self::Resend => resend,
            Self::Resent { .. } => resent,
            Self::InvalidAddress { .. } => invalid_address,
            Self::Busy { .. } => busy,
        }
    }

    pub(super) fn flow(&self) -> Option<&FlowName> {
        match self {
            Self::Confirm { flow, .. } | Self::Done { flow } => Some(flow),
            Self::Failure(failure) => failure.flow,
            _ => None,
        }
    }

    /// Whether `html` lacks the address field, without which this page's link cannot be used.
    pub(super) fn lacks_its_field(&self, html: &str) -> bool {
        match self {
            Self::Confirm { token, typed: true, .. }
            | Self::Failure(Failure { token: Some(token), typed: true, .. }) => {
                !(html.contains(token) && has_address_field(html))
            }
            _ => false,
        }
    }
}

fn has_address_field(html: &str) -> bool {
    html.replace(['"', '\''], "").split('<').any(|tag| {
        let tag = tag.split('>').next().unwrap_or_default().trim_end_matches('/');
        let tag = tag.split_whitespace().collect::<Vec<_>>().join(" ");
        let tag = tag.replace(" =", "=").replace("= ", "=");
        tag.split(' ')
            .filter_map(|attribute| attribute.split_once('='))
            .any(|(name, value)| name.eq_ignore_ascii_case("name") && value == "email")
    })
}

/// Cloudflare hides any address in a page that is not so marked, and only a script, which these
/// pages forbid, would restore it.
fn keep_addresses(html: &mut String) {
    let lower = html.to_ascii_lowercase();
    let body = lower.find("<body").and_then(|tag| Some(tag + lower[tag..].find('>')? + 1));
    let start = body.unwrap_or(0);
    let end = lower[start..].rfind("</body").map_or(html.len(), |end| start + end);
    if html[start..end].contains('@') && !html.contains("<!--email_off-->") {
        html.insert_str(end, "<!--/email_off-->");
        html.insert_str(start, "<!--email_off-->");
    }
}

impl Theme {
    /// In the best language on offer. Each of `locales` is a tag or an `Accept-Language` value.
    pub fn page(&self, page: &Page, locales: &[&str], reference: Uuid) -> String {
        self.render_page(page, locales, reference).logged()
    }

    pub(super) fn render_page(
        &self,
        page: &Page,
        locales: &[&str],
        reference: Uuid,
    ) -> Rendered<String> {
        let (name, flow) = (page.template(), page.flow().map(FlowName::as_str));
        let roles = [page.flow().cloned(), None].map(|flow| FileRole::Page { flow, name });
        let has_the_page = |tag: &&str| {
            self.languages.spoken(tag, flow).is_some() || self.find(&[tag], &roles).is_some()
        };
        let tag = self.languages.wanted(locales).find(has_the_page).unwrap_or_default();
        let language = self.languages.choose(tag, flow);
        let own = self.find(&[tag, &language.tag, ""], &roles);
        let context = self.page_context(page, &language, reference);
        let mut rendered = self.render_or_fall_back(own, name, &context, |html| {
            if page.lacks_its_field(html) { Err("has no field for the address") } else { Ok(()) }
        });
        keep_addresses(&mut rendered.content);
        rendered
    }

    pub(super) fn page_context(&self, page: &Page, language: &Language, reference: Uuid) -> Value {
        let (waits, more) = match *page {
            Page::Resent { cooldown, limit_window } => {
                let waits = [cooldown, limit_window].map(|wait| language.duration(wait));
                let more = context! {
                    cooldown => waits[0].clone(), limit_window => waits[1].clone(),
                    limited => limit_window > cooldown,
                };
                (waits, more)
            }
            _ => (Default::default(), Value::from(Serde(page))),
        };
        let blanks = [("cooldown", waits[0].as_str()), ("limit_window", &waits[1])];
        let blanks = [blanks, self.brand.blanks()].concat();
        let phrases =
            language.phrases(page.flow().map(FlowName::as_str), &blanks, &BTreeMap::new());
        let own = context! { t => Serde(phrases), correlation_id => reference.to_string(), ..more };
        self.context(language, own)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_field_is_found_however_it_is_written() {
        for html in ["<input name=email>", "<INPUT\n NAME = 'email'/>", "<input name=\"email\" x>"]
        {
            assert!(has_address_field(html), "{html}");
        }
        for html in ["<p>name=email", "<input name=email2>", "<input data-name=email id=email>"] {
            assert!(!has_address_field(html), "{html}");
        }
    }
}
