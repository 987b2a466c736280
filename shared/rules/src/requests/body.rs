//! The body of a request for an email, and which of its fields each flow takes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{EmailRequest, Target, UserKey, fields};
use crate::addresses::{Address, Byline};
use crate::brands::{BrandRules, NO_SUCH_BRAND};
use crate::content::{GivenContent, Recognition};
use crate::fault::FaultKind::{Invalid, NotAnAddress, UrlNotAllowed};
use crate::fault::FieldFault;
use crate::flows::{Effect, Flow, FlowName, Flows, Kind, Method, Recipient};
use crate::receipts::Options;
use crate::redirects::{AllowedRedirects, PLACEHOLDER, as_location};
use crate::scalar::Scalar;
use crate::tokens::External;
use crate::users::{ExternalUserId, UserId};

/// What the operator has let a request name.
pub struct Allowed<'f, 'a> {
    pub flows: &'f Flows,
    /// The one that the request names. `None` if there is no such brand.
    pub brand: Option<&'a BrandRules>,
    pub recognitions: &'a [Recognition],
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AuthEmailRequest {
    /// Any but `email_change_undo`, which a confirmed change sends by itself. With `content` and
    /// `email` it may be left to the `[[recognize]]` rules.
    flow: Option<FlowName>,
    /// Together with `email`, creates the user if need be. Not for an email to an address.
    user_id: Option<UserId>,
    #[schema(example = "someone@example.com")]
    email: Option<String>,
    /// For `email_change`.
    new_email: Option<String>,
    method: Option<Method>,
    /// The application's own page. The token joins its query, or replaces `{token}`.
    link_url: Option<String>,
    /// As `link_url`, for the undo email of an `email_change`.
    undo_link_url: Option<String>,
    /// Where the confirm page leads afterwards.
    redirect_url: Option<String>,
    /// A BCP 47 tag, a POSIX name or a whole `Accept-Language` value.
    locale: Option<String>,
    /// An IANA name, in which the email shows its times.
    time_zone: Option<String>,
    /// Up to 20 values for the email's text, each cut to 2,000 characters.
    #[schema(value_type = Option<BTreeMap<String, Variable>>)]
    variables: Option<BTreeMap<String, Option<Scalar>>>,
    /// A secret of the asking browser, which redeeming the link or code will then need.
    #[schema(min_length = 22)]
    binding: Option<String>,
    /// The end user's IP address, to count against the limit.
    pub client_ip: Option<String>,
    /// What a proof or a notice is about, such as `team:7`.
    #[schema(min_length = 1, max_length = 200)]
    scope: Option<String>,
    /// Up to 2 KiB, which the grant returns.
    #[schema(value_type = Option<BTreeMap<String, serde_json::Value>>)]
    data: Option<Box<RawValue>>,
    /// This email's lifetime, in place of the flow's.
    #[schema(minimum = 1, maximum = 2_592_000)]
    ttl_seconds: Option<u64>,
    /// One that is stored, or that `counterfoil.toml` declares.
    pub brand: Option<String>,
    /// For `magic_link` with `email` alone: also write to an address that no user has.
    sign_up: Option<bool>,
    /// For `email_verification` with `redirect_url`: pass the unused token on.
    hand_over: Option<bool>,
    /// Another system's link, to which the confirm page's button leads.
    external_link: Option<String>,
    /// Another system's code, which is printed as it is.
    #[schema(min_length = 4, max_length = 64)]
    external_code: Option<String>,
    /// For a notice that is sent for another system, to `email` alone.
    external: Option<bool>,
    /// With an external email: that system's id for the person.
    external_user_id: Option<ExternalUserId>,
    /// With an external email: whether that system's user has verified the address.
    verified: Option<bool>,
    pub content: Option<GivenContent>,
    /// The sender's display name. The address is always the brand's.
    from_name: Option<String>,
    /// An address, alone or as `Name <address>`, or up to ten with commas between.
    reply_to: Option<String>,
}

/// A number stands for its text, and a null is left out.
#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes what `Scalar` reads")]
enum Variable {
    Text(Option<String>),
    Number(f64),
}

/// Each is whether it applies, the field, and what is wrong with it.
fn first_of(
    faults: impl IntoIterator<Item = (bool, &'static str, &'static str)>,
) -> Result<(), FieldFault> {
    faults
        .into_iter()
        .find(|(applies, ..)| *applies)
        .map_or(Ok(()), |(_, field, cause)| Err(Invalid.of(field, cause)))
}

impl AuthEmailRequest {
    pub fn check<'a>(mut self, allowed: &Allowed<'a, '_>) -> Result<EmailRequest<'a>, FieldFault> {
        let flow = self.flow_among(allowed.flows)?;
        if flow.is_for_the_rest {
            self.external.get_or_insert(true);
        }
        self.check_fields_against(flow)?;
        let address = |field, text: &Option<String>| {
            text.as_deref()
                .map(str::parse::<Address>)
                .transpose()
                .map_err(|cause| NotAnAddress.of(field, cause))
        };
        let (email, new_email) =
            (address("email", &self.email)?, address("new_email", &self.new_email)?);
        let brand = allowed.brand.ok_or_else(|| Invalid.of("brand", NO_SUCH_BRAND))?;
        self.check_urls(&brand.redirects)?;

        let is_external = self.is_external();
        let code = self.external_code.map(fields::external_code).transpose()?;
        let external = Some(External { link: self.external_link.clone().map(as_location), code })
            .filter(|it| it.link.is_some() || it.code.is_some());
        let options = Options {
            method: external
                .as_ref()
                .map(External::method)
                .or(self.method)
                .unwrap_or(flow.default_method()),
            link_url: self.link_url,
            undo_link_url: self.undo_link_url,
            redirect_url: self.redirect_url,
            locale: self.locale.and_then(fields::preference),
            time_zone: self.time_zone.and_then(fields::preference),
            variables: fields::variables(self.variables.unwrap_or_default())?,
            scope: self.scope.map(fields::scope).transpose()?,
            brand: brand.name.clone(),
            brand_is_stored: brand.is_stored,
            data: self.data.as_deref().map(fields::data).transpose()?,
            ttl_seconds: self.ttl_seconds.map(fields::ttl_seconds).transpose()?,
            sign_up: self.sign_up == Some(true),
            hand_over: self.hand_over == Some(true),
            external: is_external,
            external_user_id: self.external_user_id,
            byline: Byline::read(self.from_name.as_deref(), self.reply_to.as_deref())
                .map_err(|cause| NotAnAddress.of("reply_to", cause))?,
            ..Options::default()
        };
        let binding = self.binding.map(fields::binding).transpose()?;
        let of_user = |user| Target::User { user, new_email };
        let to = match (self.user_id, email) {
            (None, Some(email)) if is_external => Target::External {
                email,
                credential: external,
                verified: self.verified == Some(true),
            },
            (None, Some(email)) if flow.sent_to == Recipient::Address => Target::Address(email),
            (None, Some(email)) if options.sign_up => Target::SignUp(email),
            (None, Some(email)) => of_user(UserKey::Address(email)),
            (Some(user_id), Some(email)) => of_user(UserKey::Both(user_id, email)),
            (Some(user_id), None) => of_user(UserKey::Id(user_id)),
            (None, None) => unreachable!("each kind of request requires one of them"),
        };
        let request = EmailRequest {
            flow,
            to,
            options,
            binding,
            brand_budget: brand.budget(),
            content: None,
            as_given: None,
        };
        match self.content.map(GivenContent::tidied).transpose()? {
            None => Ok(request),
            Some(content) if flow.is_for_the_rest => {
                let rules = if self.flow.is_none() { allowed.recognitions } else { &[] };
                request.relayed(content, allowed.flows, rules)
            }
            Some(content) => request.finished(content, self.external_link.as_deref()),
        }
    }

    fn flow_among<'a>(&self, flows: &'a Flows) -> Result<&'a Flow, FieldFault> {
        let is_for_recognizing =
            self.content.is_some() && self.user_id.is_none() && !self.has_external_credential();
        let flow = match &self.flow {
            Some(name) => flows.named(name).map_err(|cause| Invalid.of("flow", cause))?,
            None if is_for_recognizing => flows.for_the_rest(),
            None => return Err(Invalid.of("flow", "is required")),
        };
        first_of([
            (
                flow.is_for_the_rest && self.content.is_none(),
                "content",
                "is required for this flow",
            ),
            (
                flow.is_for_the_rest && self.external == Some(false),
                "external",
                "cannot be false in this flow",
            ),
        ])?;
        Ok(flow)
    }

    fn has_external_credential(&self) -> bool {
        self.external_link.is_some() || self.external_code.is_some()
    }

    fn is_external(&self) -> bool {
        self.has_external_credential() || self.external == Some(true)
    }

    fn check_fields_against(&self, flow: &Flow) -> Result<(), FieldFault> {
        let is_undo = flow.sent_to == Recipient::FormerAddress;
        first_of([(
            is_undo,
            "flow",
            "cannot be email_change_undo, which a confirmed change sends by itself",
        )])?;
        if flow.is_notice() {
            self.check_notice()?;
        }
        if self.is_external() { self.check_external(flow) } else { self.check_own(flow) }
    }

    fn check_notice(&self) -> Result<(), FieldFault> {
        let given = [
            (self.method.is_some(), "method"),
            (self.binding.is_some(), "binding"),
            (self.redirect_url.is_some(), "redirect_url"),
            (self.data.is_some(), "data"),
            (self.external_link.is_some(), "external_link"),
            (self.external_code.is_some(), "external_code"),
        ];
        first_of(given.map(|(given, field)| {
            (given, field, "is not for a notice, which has no link or code to redeem")
        }))?;
        let has_placeholder = self.link_url.as_ref().is_some_and(|url| url.contains(PLACEHOLDER));
        first_of([(
            has_placeholder,
            "link_url",
            "of a notice cannot hold {token}, since there is none",
        )])
    }

    fn check_external(&self, flow: &Flow) -> Result<(), FieldFault> {
        let is_notice = flow.is_notice();
        let given = [
            (self.user_id.is_some(), "user_id"),
            (self.new_email.is_some(), "new_email"),
            (self.method.is_some(), "method"),
            (self.binding.is_some(), "binding"),
            (self.link_url.is_some() && !is_notice, "link_url"),
            (self.undo_link_url.is_some(), "undo_link_url"),
            (self.redirect_url.is_some(), "redirect_url"),
            (self.data.is_some(), "data"),
            (self.sign_up == Some(true), "sign_up"),
            (self.hand_over == Some(true), "hand_over"),
        ];
        first_of(given.map(|(given, field)| (given, field, "is not for an external email")))?;
        first_of([
            (self.email.is_none(), "email", "is required for an external email"),
            (
                !is_notice && !self.has_external_credential(),
                "external",
                "needs `external_link` or `external_code` in this flow",
            ),
            (
                self.external == Some(false),
                "external",
                "cannot be false with `external_link` or `external_code`",
            ),
        ])
    }

    fn check_own(&self, flow: &Flow) -> Result<(), FieldFault> {
        let (is_change, to_address) =
            (flow.sent_to == Recipient::NewAddress, flow.sent_to == Recipient::Address);
        let (sign_up, hand_over) = (self.sign_up == Some(true), self.hand_over == Some(true));
        let has_link = self.method.unwrap_or(flow.default_method()).has_link();
        let leads_nowhere = has_link && self.link_url.is_none() && self.redirect_url.is_none();
        first_of([
            (
                to_address && self.user_id.is_some(),
                "user_id",
                "is not for this flow, which is sent to an address",
            ),
            (to_address && self.email.is_none(), "email", "is required"),
            (self.user_id.is_none() && self.email.is_none(), "user_id", "or `email` is required"),
            (is_change && self.new_email.is_none(), "new_email", "is required for email_change"),
            (!is_change && self.new_email.is_some(), "new_email", "is only for email_change"),
            (
                !is_change && self.undo_link_url.is_some(),
                "undo_link_url",
                "is only for email_change",
            ),
            (
                sign_up && (flow.effect != Effect::SignIn || self.user_id.is_some()),
                "sign_up",
                "is only for magic_link, with `email` alone",
            ),
            (
                hand_over && (flow.effect != Effect::Verify || self.redirect_url.is_none()),
                "hand_over",
                "is only for email_verification, with `redirect_url`",
            ),
            (
                !flow.hands_over() && !hand_over && self.binding.is_some(),
                "binding",
                "is only for password_reset, magic_link, proofs and `hand_over`",
            ),
            (
                flow.hands_over() && leads_nowhere,
                "redirect_url",
                "or `link_url` is required for a link that your application redeems",
            ),
            (
                flow.kind() == Kind::Account && self.scope.is_some(),
                "scope",
                "is only for proofs and notices",
            ),
            (flow.needs_scope && self.scope.is_none(), "scope", "is required for this flow"),
            (self.verified.is_some(), "verified", "is only for an external email"),
            (self.external_user_id.is_some(), "external_user_id", "is only for an external email"),
        ])
    }

    fn check_urls(&self, allowed: &AllowedRedirects) -> Result<(), FieldFault> {
        type UrlCheck = fn(&AllowedRedirects, &str) -> Result<(), &'static str>;
        let urls: [(_, _, UrlCheck); 4] = [
            ("link_url", &self.link_url, AllowedRedirects::check_link),
            ("undo_link_url", &self.undo_link_url, AllowedRedirects::check_link),
            ("redirect_url", &self.redirect_url, AllowedRedirects::check_redirect),
            ("external_link", &self.external_link, AllowedRedirects::check_external),
        ];
        urls.into_iter().try_for_each(|(field, url, check)| {
            let checked = url.as_deref().map_or(Ok(()), |url| check(allowed, url));
            checked.map_err(|cause| UrlNotAllowed.of(field, cause))
        })
    }
}
