//! Made-up content for every email and page: to check templates at start, and for previews.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use counterfoil_rules::flows::{Confirm, Flow, Flows, Method, Recipient};
use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use super::EmailFacts;
use super::language::OCCASION;
use super::page::{Failure, Page};

pub(super) const TOKEN: &str = "sample0token";
pub(super) const CODE: &str = "042917";
const LINK: &str = "https://example.com/confirm?token=sample0token";
const NOTICE_LINK: &str = "https://example.com/account";

static NO_VARIABLES: BTreeMap<String, String> = BTreeMap::new();

/// `variables` with every name set, so that a check follows both sides of an `if`.
#[derive(Debug)]
pub(super) struct AnyVariable(pub &'static str);

impl Object for AnyVariable {
    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(self.0.into())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&["name"])
    }
}

/// Each form that the flow's email can take, with a title.
pub(super) fn emails(flow: &Flow) -> Vec<(String, EmailFacts<'_>)> {
    let email = |form: &str, link, code| {
        let facts = EmailFacts {
            flow: &flow.name,
            locale: None,
            time_zone: None,
            email: "someone@example.com",
            new_email: (flow.sent_to == Recipient::FormerAddress)
                .then_some("someone.else@example.com"),
            link,
            code,
            requested_at: jiff::Timestamp::constant(1_780_000_000, 0),
            lifetime: flow.policy.ttl,
            code_lifetime: flow.policy.ttl,
            variables: &NO_VARIABLES,
        };
        (format!("{}: {form}", flow.name), facts)
    };
    if flow.is_notice() {
        return vec![email("notice", None, None), email("with a link", Some(NOTICE_LINK), None)];
    }
    let by = |method: &Method| {
        email(
            &method.to_string(),
            method.has_link().then_some(LINK),
            method.has_code().then_some(CODE),
        )
    };
    flow.methods().iter().map(by).collect()
}

pub(super) fn variables_of(occasion: &str) -> BTreeMap<String, String> {
    let address = "someone.else@example.com";
    let variables = [(OCCASION, occasion), ("new_email", address), ("removed_email", address)];
    variables.map(|(name, value)| (name.into(), value.into())).into()
}

/// The pages that a link of the flow can lead to.
pub(super) fn pages_of<'a>(flow: &'a Flow, flows: &Flows, typed: bool) -> [Page<'a>; 3] {
    let failure = Failure {
        flow: Some(&flow.name),
        garbled: false,
        typed,
        token: typed.then_some(TOKEN),
        email: "",
        can_resend: flow.name == flows.verification().name,
    };
    [
        Page::Confirm { flow: &flow.name, token: TOKEN, typed },
        Page::Failure(failure),
        Page::Done { flow: &flow.name },
    ]
}

pub(super) fn pages_of_no_flow(flows: &Flows) -> [(&'static str, Page<'static>); 6] {
    let policy = &flows.verification().policy;
    let limit_window = policy.limit.map_or(Duration::ZERO, |limit| limit.window);
    [
        ("failure, garbled", Page::Failure(Failure { garbled: true, ..Failure::default() })),
        ("resend", Page::Resend),
        ("resent", Page::Resent { cooldown: policy.cooldown, limit_window }),
        ("invalid_address", Page::InvalidAddress { email: "someone" }),
        ("busy, past a limit", Page::Busy { limited: true, retry_url: Some("confirm") }),
        ("busy", Page::Busy { limited: false, retry_url: None }),
    ]
}

/// Those that people can meet with these settings, each with a title.
pub(super) fn pages(flows: &Flows) -> Vec<(String, Page<'_>)> {
    let mut pages = Vec::new();
    for flow in flows.iter().filter(|flow| !flow.is_notice()) {
        for page in pages_of(flow, flows, flow.policy.confirm == Confirm::Typed) {
            if !(flow.hands_over() && matches!(page, Page::Done { .. })) {
                let name = page.template().trim_end_matches(".html");
                pages.push((format!("{}: {name}", flow.name), page));
            }
        }
    }
    pages.extend(pages_of_no_flow(flows).map(|(title, page)| (title.to_owned(), page)));
    pages
}
