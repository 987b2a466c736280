use counterfoil_rules::addresses::Address;
use counterfoil_rules::delivery::feedback::{DeliveryReport, Fate};
use counterfoil_rules::named_enum;
use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::http::toolkit::{Access, Call, Problem, Reply, Route, address_in, ok};
use crate::mail::reports::{self, MOST_REPORT_BYTES, Malformed, Provider, Reports};
use crate::use_cases::app::App;
use crate::use_cases::error::ErrorCode;
use crate::use_cases::report::{self, FeedbackCounts};

/// A megabyte can hold a third of a million events, which are not all kept in memory together.
const REPORTS_AT_ONCE: usize = 1000;

pub(crate) fn routes() -> Vec<Route> {
    let route = |path, id, summary| {
        Route::post(path, Access::Feedback, webhook)
            .described(id, summary)
            .takes::<ProviderWebhook>()
            .up_to(MOST_REPORT_BYTES)
    };
    let routes = [
        Route::post("/v1/feedback", Access::Feedback, neutral)
            .described("reportFeedback", "Say what became of an email")
            .takes::<FeedbackRequest>(),
        route("/v1/feedback/postmark", "postmarkFeedback", "Take Postmark's webhook"),
        route("/v1/feedback/sendgrid", "sendgridFeedback", "Take SendGrid's webhook"),
        route("/v1/feedback/mailgun", "mailgunFeedback", "Take Mailgun's webhook"),
        route("/v1/feedback/resend", "resendFeedback", "Take Resend's webhook"),
        Route::post("/v1/feedback/email", Access::Feedback, email)
            .up_to(MOST_REPORT_BYTES)
            .described(
                "emailFeedback",
                "Take a bounce or abuse message, sent as the body with any content type",
            ),
    ];
    routes.map(|route| route.answers::<FeedbackCounts>(&[200])).into()
}

named_enum! {
    /// `bounced` means that the mailbox does not exist, and `failed` any other cause.
    pub enum FeedbackType {
        Delivered = "delivered",
        Delayed = "delayed",
        Bounced = "bounced",
        Failed = "failed",
        Complained = "complained",
    }
}

/// Give `receipt_id` or `provider_message_id`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FeedbackRequest {
    #[serde(rename = "type")]
    kind: FeedbackType,
    #[schema(value_type = Option<Uuid>)]
    receipt_id: Option<String>,
    provider_message_id: Option<String>,
    /// The report is ignored if the email went to another address.
    #[schema(value_type = Option<Address>)]
    email: Option<String>,
    /// What the receiving server said. It is masked, and kept with the receipt.
    diagnostic: Option<String>,
}

/// As the provider documents it.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only names the body in the API document")]
struct ProviderWebhook(serde_json::Value);

async fn neutral(app: &App, call: &mut Call) -> Reply {
    let request: FeedbackRequest = call.json()?;
    let receipt_id = (request.receipt_id.map(|id| id.parse::<Uuid>()).transpose())
        .map_err(|_| Problem::invalid("receipt_id", "must be a UUID"))?;
    let message_id = match request.provider_message_id.as_deref() {
        None if receipt_id.is_none() => {
            return Err(Problem::invalid("receipt_id", "or `provider_message_id` is required"));
        }
        Some(id) if id.trim().is_empty() || id.contains(char::is_control) => {
            return Err(Problem::invalid("provider_message_id", "must be visible text"));
        }
        id => id.and_then(|id| reports::as_message_id(id.trim().trim_matches(['<', '>']))),
    };
    let recipient = request.email.map(|email| address_in("email", &email)).transpose()?;
    let fate = match request.kind {
        FeedbackType::Delivered => Fate::Delivered,
        FeedbackType::Delayed => Fate::Delayed,
        FeedbackType::Bounced => Fate::NoMailbox,
        FeedbackType::Failed => Fate::Failed,
        FeedbackType::Complained => Fate::Complained,
    };
    let recipients = recipient.map(|address| vec![address.as_str().to_owned()]);
    let report = DeliveryReport { receipt_id, message_id, recipients, ..fate.into() }
        .saying(&request.diagnostic.unwrap_or_default());
    let counts = report::apply(&app.db, vec![Some(report)], &[]).await?;
    answer(call, &counts)
}

async fn webhook(app: &App, call: &mut Call) -> Reply {
    let name = call.route.trim_start_matches("/v1/feedback/");
    let provider: Provider = name.parse().expect("each route ends with its provider");
    let mut events = reports::read_webhook(provider, call.raw_json()?).map_err(malformed)?;
    let entries = app.settings.transports.entries.iter();
    let its_own = entries.filter(|entry| entry.config.provider() == Some(provider));
    let transports: Vec<_> = its_own.map(|entry| entry.name.as_str()).collect();
    let mut counts = FeedbackCounts { applied: 0, ignored: 0 };
    loop {
        let reports: Reports = events.by_ref().take(REPORTS_AT_ONCE).collect();
        if reports.is_empty() {
            break;
        }
        let FeedbackCounts { applied, ignored } =
            report::apply(&app.db, reports, &transports).await?;
        counts.applied += applied;
        counts.ignored += ignored;
    }
    drop(events);
    answer(call, &counts)
}

async fn email(app: &App, call: &mut Call) -> Reply {
    let reports = reports::read_message(call.bytes(), &app.keys).map_err(malformed)?;
    answer(call, &report::apply(&app.db, reports, &[]).await?)
}

fn malformed(Malformed(form): Malformed) -> Problem {
    Problem::new(ErrorCode::InvalidRequest, format!("The body must be {form}"))
}

fn answer(call: &mut Call, counts: &FeedbackCounts) -> Reply {
    call.log.outcome = Some(if counts.applied > 0 { "applied" } else { "ignored" }.into());
    ok(counts)
}
