//! The JSON routes that take a credential.

use counterfoil_rules::accounts::presentation::{Presenter, Purpose};
use counterfoil_rules::accounts::{Grant, Honoured};
use counterfoil_rules::addresses::Address;
use counterfoil_rules::flows::{FlowName, Recipient};
use counterfoil_rules::requests;
use counterfoil_rules::tokens::{LinkToken, OneTimeCode, Reason, hash_binding};
use counterfoil_rules::users::UserId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::http::toolkit::{
    Access, Acknowledgement, Call, Problem, Reply, Route, address_in, end_user, ok,
};
use crate::use_cases::app::App;
use crate::use_cases::error::ErrorCode;
use crate::use_cases::idempotency::Answer;
use crate::use_cases::present::{Credential, Presentation, Rejection, Verdict};

pub(crate) fn public_routes() -> Vec<Route> {
    vec![
        Route::post("/v1/email-verifications/consume", Access::Browser, consume)
            .described("consumeVerification", "Verify an address with its link token, or its code")
            .takes::<ConsumeRequest>()
            .idempotent()
            .answers::<Acknowledgement>(&[200]),
    ]
}

pub(crate) fn keyed_routes() -> Vec<Route> {
    vec![
        Route::post("/v1/tokens/redeem", Access::Application, redeem)
            .described("redeemToken", "Use a link token or a code, once")
            .keeps_to_a_brand()
            .takes::<RedeemRequest>()
            .idempotent()
            .answers::<Granted>(&[200]),
        Route::post("/v1/tokens/inspect", Access::Application, inspect)
            .described("inspectToken", "Learn what redeeming a link token would answer")
            .keeps_to_a_brand()
            .takes::<InspectRequest>()
            .answers::<Granted>(&[200]),
    ]
}

/// Either `token`, or `email` and `code`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ConsumeRequest {
    token: Option<String>,
    email: Option<String>,
    code: Option<String>,
}

async fn consume(app: &App, call: &mut Call) -> Reply {
    let ConsumeRequest { token, email, code } = call.json()?;
    let verdict = match read_credential(token, code, None, email)? {
        Err(reason) => Answer::first(Err(Rejection::of_nobody(reason, call.id))),
        Ok(credential) => {
            let idempotency = call.idempotency(&credential)?;
            let caller =
                call.caller(idempotency.as_ref()).on_behalf_of(app, Some(call.client_ip(app)))?;
            hold_if_by_address(app, call, &credential);
            let presentation = Presentation {
                caller,
                flow: app.flows().verification(),
                credential,
                presenter: Presenter::Public { typed: None },
                purpose: Purpose::Use,
            };
            presentation.present(app).await?
        }
    };
    accept_verdict(call, verdict).map_err(|refusal| invalid_token(&refusal))?;
    ok(&Acknowledgement { status: "verified", message: "Email verification completed" })
}

/// Either `token`, or `code` with `user_id` or `email`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RedeemRequest {
    flow: FlowName,
    token: Option<String>,
    code: Option<String>,
    user_id: Option<UserId>,
    /// The user's present address, or the address that the email went to.
    email: Option<String>,
    binding: Option<String>,
    /// What the email is about. A code is looked for in that scope alone.
    scope: Option<String>,
    /// The end user's IP address, to count against the limit.
    client_ip: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct InspectRequest {
    flow: FlowName,
    token: String,
    binding: Option<String>,
    scope: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Granted {
    /// Null for an email to an address that stands for no user.
    #[schema(required = true)]
    user_id: Option<UserId>,
    /// The address that the email went to.
    email: Address,
    flow: FlowName,
    receipt_id: Uuid,
    /// Whether this use is what proved the address.
    newly_verified: bool,
    redirect_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scope: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<std::collections::BTreeMap<String, serde_json::Value>>)]
    data: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    brand: Option<String>,
}

/// What an idempotency key stands for. Stored answers are found by a hash of this shape.
#[derive(Serialize)]
#[serde(untagged)]
enum Redemption<'a> {
    Unscoped(Presented<'a>),
    Scoped(Presented<'a>, &'a str),
}

/// The flow, the credential and the binding.
type Presented<'a> = (&'a FlowName, &'a Credential, &'a Option<String>);

async fn redeem(app: &App, call: &mut Call) -> Reply {
    let request = call.json()?;
    present_for_application(app, call, request, Purpose::Use).await
}

async fn inspect(app: &App, call: &mut Call) -> Reply {
    let InspectRequest { flow, token, binding, scope } = call.json()?;
    let request = RedeemRequest {
        flow,
        token: Some(token),
        binding,
        scope,
        code: None,
        user_id: None,
        email: None,
        client_ip: None,
    };
    present_for_application(app, call, request, Purpose::Look).await
}

async fn present_for_application(
    app: &App,
    call: &mut Call,
    request: RedeemRequest,
    purpose: Purpose,
) -> Reply {
    let flow = app.flows().named(&request.flow).map_err(|cause| Problem::invalid("flow", cause))?;
    let has_a_brand = call.identity.brand().is_some();
    if has_a_brand && flow.sent_to != Recipient::Address {
        return Err(Problem::forbidden("A key with a brand may redeem only emails to an address"));
    }
    let binding = request.binding.as_deref().and_then(hash_binding);
    let scope = request.scope.map(requests::scope).transpose()?;
    if flow.needs_scope && scope.is_none() {
        return Err(Problem::invalid("scope", "is required for this flow"));
    }
    if flow.sent_to == Recipient::Address && request.user_id.is_some() {
        return Err(Problem::invalid(
            "user_id",
            "is not for this flow, which is sent to an address",
        ));
    }
    let verdict =
        match read_credential(request.token, request.code, request.user_id, request.email)? {
            Err(reason) => Answer::first(Err(Rejection::of_nobody(reason, call.id))),
            Ok(credential) => {
                let presented = (&flow.name, &credential, &request.binding);
                let asked = match &scope {
                    None => Redemption::Unscoped(presented),
                    Some(scope) => Redemption::Scoped(presented, scope),
                };
                let idempotency =
                    if purpose == Purpose::Use { call.idempotency(&asked)? } else { None };
                let caller = call
                    .caller(idempotency.as_ref())
                    .on_behalf_of(app, end_user(request.client_ip)?)?;
                hold_if_by_address(app, call, &credential);
                let presenter = Presenter::Application { binding, scope: scope.as_deref() };
                Presentation { caller, flow, credential, presenter, purpose }.present(app).await?
            }
        };
    match accept_verdict(call, verdict) {
        Ok(grant) => {
            let Grant { user_id, token, newly_verified, .. } =
                grant.ok_or_else(Problem::internal)?;
            call.log.user_id = user_id.clone();
            ok(&Granted {
                data: token.options.parsed_data(),
                user_id: user_id.filter(|_| !has_a_brand),
                email: token.email,
                flow: token.flow,
                receipt_id: token.receipt_id,
                newly_verified,
                redirect_url: token.options.redirect_url,
                scope: token.options.scope,
                brand: token.options.brand,
            })
        }
        Err(refusal) => {
            call.log.user_id = refusal.user_id.clone();
            let mut problem = invalid_token(&refusal);
            problem.particulars.reason = Some(refusal.reason);
            problem.particulars.user_id = refusal.user_id;
            problem.particulars.receipt_id = refusal.receipt_id;
            Err(problem)
        }
    }
}

/// The inner error is a credential too malformed to be worth a visit to the database.
fn read_credential(
    token: Option<String>,
    code: Option<String>,
    user_id: Option<UserId>,
    email: Option<String>,
) -> Result<Result<Credential, Reason>, Problem> {
    let read_code = |code: String| OneTimeCode::parse(&code).ok_or(Reason::WrongCode);
    match (token, code, user_id, email) {
        (Some(token), None, None, None) => {
            Ok(LinkToken::parse(&token).map(Credential::Link).ok_or(Reason::Unknown))
        }
        (None, Some(code), Some(user_id), None) => {
            Ok(read_code(code).map(|code| Credential::CodeOfUser(code, user_id)))
        }
        (None, Some(code), None, Some(email)) => {
            let address = address_in("email", &email)?;
            Ok(read_code(code).map(|code| Credential::CodeOfAddress(code, address)))
        }
        (Some(_), ..) => {
            Err(Problem::invalid("token", "must come without `code`, `email` or `user_id`"))
        }
        (None, None, ..) => Err(Problem::invalid("token", "or `code` is required")),
        (None, Some(_), ..) => Err(Problem::invalid(
            "code",
            "must come with `email`, or on the server API with `user_id` instead",
        )),
    }
}

fn hold_if_by_address(app: &App, call: &mut Call, credential: &Credential) {
    if matches!(credential, Credential::CodeOfAddress(..)) {
        call.hold_to_floor(app);
    }
}

/// Notes the true outcome for the log, whatever the caller is about to be told.
pub(super) fn accept_verdict(call: &mut Call, answer: Answer<Verdict>) -> Verdict {
    let verdict = call.accept(answer);
    match &verdict {
        Ok(Some(grant)) => call.log.about(
            grant.token.receipt_id,
            if grant.honoured == Honoured::Repeat { "repeated" } else { "honoured" },
        ),
        Ok(None) => {}
        Err(refusal) => {
            (call.log.receipt_id, call.log.outcome) =
                (refusal.receipt_id, Some(refusal.reason.to_string()))
        }
    }
    verdict
}

/// One body for every cause.
fn invalid_token(refusal: &Rejection) -> Problem {
    let mut problem = Problem::new(ErrorCode::InvalidToken, "The link or code is not valid");
    problem.particulars.correlation_id = Some(refusal.correlation_id);
    problem
}
