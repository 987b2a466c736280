use std::collections::BTreeMap;

use axum::http::{Method as Verb, StatusCode};
use counterfoil_rules::flows::{Flow, FlowName, Method, Recipient};
use counterfoil_rules::receipts::{Options, Receipt};
use counterfoil_rules::tokens::hash_binding;
use counterfoil_rules::users::UserId;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::http::toolkit::{
    Access, Call, Problem, Reply, Route, address_in, admit_end_user, handler, json, ok,
};
use crate::mail::templates::is_language_tag;
use crate::store::receipts;
use crate::store::receipts::ReceiptStatus;
use crate::use_cases::app::App;
use crate::use_cases::ask::{self, EmailRequest};
use crate::use_cases::error::ErrorCode;

const MOST_VARIABLES: usize = 20;

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(Verb::POST, "/v1/auth-emails", Access::Application, handler!(ask_for_email))
            .described("askForEmail", "Ask for an email, and get the receipt of the decision")
            .takes::<AuthEmailRequest>()
            .idempotent()
            .answers::<Receipt>(&[201]),
        Route::new(Verb::GET, "/v1/receipts/{receipt_id}", Access::Support, handler!(get_receipt))
            .described("getReceipt", "Read a receipt, with what became of its token and its email")
            .answers::<ReceiptStatus>(&[200]),
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AuthEmailRequest {
    /// Any but `email_change_undo`, which a confirmed change sends by itself.
    flow: FlowName,
    /// Together with `email`, creates the user if need be.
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
    /// A BCP 47 tag.
    locale: Option<String>,
    /// Up to 20 strings of 200 characters, for the application's own templates.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    variables: Option<BTreeMap<String, Option<String>>>,
    /// A secret of the asking browser, which redeeming a reset or magic link will then need.
    #[schema(min_length = 22)]
    binding: Option<String>,
    /// The end user's IP address, to count against the limit.
    client_ip: Option<String>,
}

impl AuthEmailRequest {
    fn check(self, app: &App) -> Result<EmailRequest, Problem> {
        let flow =
            app.flows().named(&self.flow).map_err(|cause| Problem::invalid("flow", cause))?;
        self.check_fields_against(flow)?;
        let allowed = &app.settings.access.allowed_redirects;
        let not_allowed =
            |field, cause| Problem::in_field(ErrorCode::RedirectNotAllowed, field, cause);
        let address =
            |field, text: Option<String>| text.map(|text| address_in(field, &text)).transpose();
        let (email, new_email) =
            (address("email", self.email)?, address("new_email", self.new_email)?);
        for (field, url) in [("link_url", &self.link_url), ("undo_link_url", &self.undo_link_url)] {
            url.iter()
                .try_for_each(|url| allowed.check_link(url))
                .map_err(|cause| not_allowed(field, cause))?;
        }
        self.redirect_url
            .iter()
            .try_for_each(|url| allowed.check_redirect(url))
            .map_err(|cause| not_allowed("redirect_url", cause))?;
        if self.locale.as_deref().is_some_and(|locale| !is_language_tag(locale)) {
            return Err(Problem::invalid("locale", "must be a BCP 47 tag such as pt-BR"));
        }
        let options = Options {
            method: self.method.unwrap_or(flow.default_method()),
            link_url: self.link_url,
            undo_link_url: self.undo_link_url,
            redirect_url: self.redirect_url,
            locale: self.locale,
            variables: check_variables(self.variables.unwrap_or_default())?,
            new_email: None,
        };
        let too_short = || Problem::invalid("binding", "must have at least 22 characters");
        let binding =
            self.binding.map(|binding| hash_binding(&binding).ok_or_else(too_short)).transpose()?;
        Ok(EmailRequest {
            flow: self.flow,
            user_id: self.user_id,
            email,
            new_email,
            options,
            binding,
        })
    }

    fn check_fields_against(&self, flow: &Flow) -> Result<(), Problem> {
        let is_change = flow.sent_to == Recipient::NewAddress;
        let leads_nowhere = self.method.unwrap_or(flow.default_method()).has_link()
            && self.link_url.is_none()
            && self.redirect_url.is_none();
        let faults = [
            (
                flow.sent_to == Recipient::FormerAddress,
                "flow",
                "cannot be email_change_undo, which a confirmed change sends by itself",
            ),
            (self.user_id.is_none() && self.email.is_none(), "user_id", "or `email` is required"),
            (is_change && self.new_email.is_none(), "new_email", "is required for email_change"),
            (!is_change && self.new_email.is_some(), "new_email", "is only for email_change"),
            (
                !is_change && self.undo_link_url.is_some(),
                "undo_link_url",
                "is only for email_change",
            ),
            (
                !flow.hands_over() && self.binding.is_some(),
                "binding",
                "is only for password_reset and magic_link",
            ),
            (
                flow.hands_over() && leads_nowhere,
                "redirect_url",
                "or `link_url` is required for a reset or magic link",
            ),
        ];
        faults
            .into_iter()
            .find(|(applies, ..)| *applies)
            .map_or(Ok(()), |(_, field, cause)| Err(Problem::invalid(field, cause)))
    }
}

fn check_variables(
    given: BTreeMap<String, Option<String>>,
) -> Result<BTreeMap<String, String>, Problem> {
    let variables: BTreeMap<_, _> =
        given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let is_plain = |text: &String| text.chars().count() <= 200 && !text.contains(char::is_control);
    if variables.len() > MOST_VARIABLES {
        Err(Problem::invalid("variables", "must have at most 20 entries"))
    } else if !variables.keys().chain(variables.values()).all(is_plain) {
        Err(Problem::invalid(
            "variables",
            "must have names and values of at most 200 characters, without control characters",
        ))
    } else {
        Ok(variables)
    }
}

async fn ask_for_email(app: &App, call: &mut Call) -> Reply {
    let mut body: AuthEmailRequest = call.json()?;
    let client_ip = body.client_ip.take();
    let request = body.check(app)?;
    let idempotency = call.idempotency(&request)?;
    call.log.user_id = request.user_id.clone();
    admit_end_user(app, client_ip).await?;
    let floor = if request.user_id.is_none() { call.hold_to_floor(app) } else { None };
    let receipt = ask::ask(app, call.id, idempotency.as_ref(), &request, floor).await?;
    let receipt = call.accept(receipt);
    call.log.user_id = Some(receipt.user_id.clone());
    call.log.about(receipt.receipt_id, &receipt.decision);
    Ok(json(StatusCode::CREATED, &receipt))
}

async fn get_receipt(app: &App, call: &mut Call) -> Reply {
    let missing = || Problem::not_found("receipt");
    let receipt_id = call.path_parameter().parse().map_err(|_| missing())?;
    call.log.receipt_id = Some(receipt_id);
    ok(&receipts::by_id(&app.db, receipt_id).await?.ok_or_else(missing)?)
}
