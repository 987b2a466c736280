//! What a link's token says of itself. Every page but the one for success depends on this alone, and
//! so tells nothing about whether the token is real.

use counterfoil_rules::flows::{Confirm, Flow};
use counterfoil_rules::tokens::{Claims, LinkToken};

use crate::mail::templates::{Failure, Page};
use crate::use_cases::app::App;

pub(super) struct Link<'a> {
    /// `None` if it is too damaged to be looked up.
    pub token: Option<LinkToken>,
    pub flow: Option<&'a Flow>,
    pub brand: Option<&'a str>,
    pub stored_brand: Option<String>,
    /// Whether the failure page can offer a new email.
    can_resend: bool,
}

impl<'a> Link<'a> {
    pub fn read(app: &'a App, text: &str) -> Self {
        let Claims { flow, brand, stored_brand, external } = LinkToken::claims(
            text,
            app.flows(),
            app.settings.brand.names.iter().map(String::as_str),
        );
        let is_verification = flow.is_some_and(|it| it.name == app.flows().verification().name);
        Self {
            token: LinkToken::parse(text),
            flow,
            brand,
            stored_brand,
            can_resend: is_verification && !external,
        }
    }

    /// A token with no known prefix is looked up like any other, so that its refusal leaves an event.
    pub fn flow_or_verification(&self, app: &'a App) -> &'a Flow {
        self.flow.unwrap_or(app.flows().verification())
    }

    pub fn failure<'b>(&'b self, email: &'b str) -> Page<'b> {
        let token = self.token.as_ref().filter(|_| self.flow.is_some_and(asks_for_address));
        Page::Failure(Failure {
            flow: self.flow.map(|flow| &flow.name),
            garbled: self.token.is_none() || self.flow.is_none(),
            typed: token.is_some(),
            token: token.map(LinkToken::reveal),
            email,
            can_resend: self.can_resend,
        })
    }
}

pub(super) fn asks_for_address(flow: &Flow) -> bool {
    flow.policy.confirm == Confirm::Typed
}
