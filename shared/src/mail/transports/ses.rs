//! Amazon SES, through its v2 API.

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_sdk_sesv2::config::retry::RetryConfig;
use aws_sdk_sesv2::config::timeout::TimeoutConfig;
use aws_sdk_sesv2::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_sesv2::types::{
    Body, Content, Destination, EmailContent, Message, MessageHeader, MessageTag, RawMessage,
};
use aws_sdk_sesv2::{Client, Config};
use counterfoil_rules::addresses::Address;
use counterfoil_rules::checks::Check;
use counterfoil_rules::delivery::{
    ANSWER_TIMEOUTS, DeliveryReason, KnownReason, SendResult, Suspect,
};
use counterfoil_rules::limits::Limit;
use counterfoil_rules::named_enum;
use futures_util::future::BoxFuture;
use lettre::message::Mailbox;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::untracked::untracked;
use super::{
    Asked, Clearing, ParsedEntry, SendOutcome, SenderWording, SharedOptions, Transport,
    TransportConfig,
};
use crate::mail::email::{Email, encoded_words};
use crate::mail::provider_codes::snake_case;

const COMPLETE: &str = "every required field is set";
/// What every account may send, even in the sandbox.
const SAFE_RATE: Limit = Limit { count: 1, window: Duration::from_secs(1) };
const RATE_KEPT_FOR: Duration = Duration::from_mins(5);
const RATE_ASKED_AGAIN_AFTER: Duration = Duration::from_secs(10);
const FIRST_RATE_AWAITED_FOR: Duration = Duration::from_secs(2);

named_enum! {
    /// Whether SES's own suppression list applies to what Counterfoil sends.
    pub enum SesSuppression {
        Account = "account",
        Off = "off",
    }
}

#[derive(Clone)]
pub(crate) struct SesOptions {
    pub configuration_set: Option<String>,
    pub suppression_list: SesSuppression,
}

#[derive(Clone)]
struct Ses {
    client: Client,
    options: SesOptions,
    timeout: Duration,
    rate: Arc<Mutex<KnownRate>>,
}

struct KnownRate {
    limit: Limit,
    /// `None` until SES has first been asked.
    ask_again_at: Option<Instant>,
}

struct SesAccount {
    in_sandbox: bool,
    may_send: bool,
    rate: Option<Limit>,
    daily_quota_spent: bool,
}

pub(super) fn read(text: &str, shared: &SharedOptions) -> Option<Result<ParsedEntry, String>> {
    let (config, options) = (Box::new(shared.ses.clone()), Default::default());
    (text == "ses").then(|| Ok(ParsedEntry { config, usual_name: text.into(), options }))
}

pub(super) async fn connect(options: &SesOptions, timeout: Duration) -> Box<dyn Transport> {
    let client = Client::new(&crate::aws::config(timeout).await);
    let rate = Arc::new(Mutex::new(KnownRate { limit: SAFE_RATE, ask_again_at: None }));
    Box::new(Ses { client, options: options.clone(), timeout, rate })
}

impl TransportConfig for SesOptions {
    fn remedy(&self, _: &DeliveryReason) -> &'static str {
        "Check the AWS region, credentials and the right to ses:GetAccount, or set COUNTERFOIL_SMTP_URL to send by SMTP."
    }

    fn sender_wording(&self, _: &str) -> Option<SenderWording> {
        Some(SenderWording {
            check: "ses_sender".into(),
            accepted: "is verified",
            refused: "is not verified in SES",
            if_refused: "Verify the domain of COUNTERFOIL_MAIL_FROM, or of the brand's mail_from, as an SES identity, in this region.",
            if_unknown: "Allow ses:GetEmailIdentity.",
        })
    }
}

impl Ses {
    async fn send_email(&self, email: &Email) -> SendOutcome {
        let tag = |name, value: String| {
            MessageTag::builder().name(name).value(value).build().expect(COMPLETE)
        };
        let Some(content) = content_of(email) else {
            return SendResult::Rejected(KnownReason::MessageNotBuilt.into()).into();
        };
        let reply_to: Vec<_> = email.reply_to.iter().map(ascii_sender).collect();
        let request = (self.client.send_email())
            .from_email_address(ascii_sender(&email.from))
            .set_reply_to_addresses(
                Some(reply_to).filter(|it| !it.is_empty() && content.raw.is_none()),
            )
            .destination(Destination::builder().to_addresses(email.to.as_str()).build())
            .content(content)
            .email_tags(tag("receipt_id", email.receipt_id.to_string()))
            .email_tags(tag("try", email.try_number.to_string()))
            .set_configuration_set_name(self.options.configuration_set.clone());
        // SES takes no idempotency token, so the SDK's retries would turn one timeout into three emails.
        let only_once = Config::builder().retry_config(RetryConfig::disabled());
        let patient = TimeoutConfig::builder().operation_timeout(self.timeout * ANSWER_TIMEOUTS);
        let config = only_once.timeout_config(patient.build());
        match request.customize().config_override(config).send().await {
            Ok(answer) => SendResult::Accepted { message_id: answer.message_id }.into(),
            Err(error) => {
                let result = classify(&error);
                // IAM lets the sender use only certain addresses.
                let blames_sender = error.code() == Some("AccessDeniedException")
                    || error.code() == Some("MailFromDomainNotVerifiedException")
                    || result.reason() == Some(&KnownReason::SesIdentityNotVerified.into());
                SendOutcome {
                    said: error.message().map(str::to_owned),
                    blames_sender,
                    ..result.into()
                }
            }
        }
    }

    /// Asks in the background, so that an SES which hangs holds up no other transport.
    async fn send_rate(&self) -> Limit {
        let now = Instant::now();
        let (is_first, is_stale) = {
            let mut known = self.known_rate();
            let (is_first, is_stale) =
                (known.ask_again_at.is_none(), known.ask_again_at <= Some(now));
            if is_stale {
                known.ask_again_at = Some(now + RATE_ASKED_AGAIN_AFTER);
            }
            (is_first, is_stale)
        };
        if is_stale {
            let asking = tokio::spawn(self.clone().ask_for_rate());
            if is_first {
                drop(tokio::time::timeout(FIRST_RATE_AWAITED_FOR, asking).await);
            }
        }
        self.known_rate().limit
    }

    async fn ask_for_rate(self) {
        match self.account().await.map(|account| account.rate) {
            Ok(Some(limit)) => {
                let ask_again_at = Some(Instant::now() + RATE_KEPT_FOR);
                *self.known_rate() = KnownRate { limit, ask_again_at };
            }
            other => tracing::warn!(
                cause = other.err().map(tracing::field::display),
                "SES gave no send rate; keeping the last one, or 1/1s"
            ),
        }
    }

    fn known_rate(&self) -> std::sync::MutexGuard<'_, KnownRate> {
        self.rate.lock().expect("no holder panics")
    }

    async fn account(&self) -> Result<SesAccount, DeliveryReason> {
        let account = self.client.get_account().send().await.map_err(|error| reason(&error))?;
        let quota = account.send_quota();
        let per_second = quota.map(|quota| quota.max_send_rate()).filter(|&rate| rate >= 0.001);
        Ok(SesAccount {
            in_sandbox: !account.production_access_enabled(),
            may_send: account.sending_enabled(),
            rate: per_second
                .map(|rate| Limit { count: 1, window: Duration::from_secs_f64(1.0 / rate) }),
            // A quota of -1 means none.
            daily_quota_spent: quota.is_some_and(|quota| {
                (1.0..=quota.sent_last24_hours()).contains(&quota.max24_hour_send())
            }),
        })
    }

    /// An address may be sent from if it is verified, or its domain, or a domain above that.
    async fn is_verified(&self, sender: &lettre::Address) -> Result<bool, DeliveryReason> {
        let domains =
            std::iter::successors(Some(sender.domain()), |name| Some(name.split_once('.')?.1));
        let identities: Vec<&str> =
            domains.filter(|name| name.contains('.')).chain([sender.as_ref()]).collect();
        for identity in identities {
            match self.client.get_email_identity().email_identity(identity).send().await {
                Ok(found) if found.verified_for_sending_status() => return Ok(true),
                Err(error) if error.code() != Some("NotFoundException") => {
                    return Err(reason(&error));
                }
                _ => {}
            }
        }
        Ok(false)
    }

    /// SES's list is case-sensitive, so this takes the address as it was sent.
    async fn unsuppress(&self, address: &Address) -> Result<Clearing, DeliveryReason> {
        match self
            .client
            .delete_suppressed_destination()
            .email_address(address.as_str())
            .send()
            .await
        {
            Err(error) if error.code() != Some("NotFoundException") => Err(reason(&error)),
            Err(_) => Ok(Clearing::NotListed),
            Ok(_) => Ok(Clearing::Cleared),
        }
    }
}

impl Transport for Ses {
    fn send<'a>(&'a self, email: &'a Email, handed_over: &'a Notify) -> BoxFuture<'a, SendOutcome> {
        // The request is the message, and connecting has a short timeout of its own.
        handed_over.notify_one();
        Box::pin(self.send_email(email))
    }

    fn rate(&self) -> BoxFuture<'_, Option<Limit>> {
        Box::pin(async { Some(self.send_rate().await) })
    }

    fn confirms_sends(&self) -> bool {
        self.options.configuration_set.is_some()
    }

    fn examine<'a>(&'a self, name: &'a str, _: &'a [String]) -> Asked<'a, Vec<Check>> {
        Box::pin(async { Ok(checks_of(name, &self.account().await?)) })
    }

    fn accepts_sender<'a>(&'a self, sender: &'a lettre::Address) -> Asked<'a, bool> {
        Box::pin(self.is_verified(sender))
    }

    fn lift_suppression<'a>(
        &'a self,
        address: &'a Address,
        _: &'a [String],
    ) -> Asked<'a, Clearing> {
        Box::pin(async move {
            match self.options.suppression_list {
                SesSuppression::Account => self.unsuppress(address).await,
                SesSuppression::Off => Ok(Clearing::NotListed),
            }
        })
    }
}

/// SES's simple form takes few headers, and only short ones, so what has more goes as MIME.
fn content_of(email: &Email) -> Option<EmailContent> {
    let html = email.html.as_deref().map(untracked);
    if !email.headers.is_empty() || !email.attachments.is_empty() {
        let raw = RawMessage::builder().data(email.as_mime(html.as_deref(), &[], None)?.into());
        return Some(EmailContent::builder().raw(raw.build().expect(COMPLETE)).build());
    }
    let content =
        |text: &str| Content::builder().data(text).charset("UTF-8").build().expect(COMPLETE);
    let header =
        |(name, value)| MessageHeader::builder().name(name).value(value).build().expect(COMPLETE);
    let body = Body::builder().text(content(&email.text)).set_html(html.as_deref().map(content));
    let message = Message::builder()
        .subject(content(&ascii_subject(&email.subject)))
        .body(body.build())
        .set_headers(Some(email.extra_headers(None).into_iter().map(header).collect()));
    Some(EmailContent::builder().simple(message.build()).build())
}

fn checks_of(name: &str, account: &SesAccount) -> Vec<Check> {
    let mut checks = vec![if !account.may_send {
        Check::failed(
            name,
            "SES has paused sending for this account.",
            "Read the notice on the SES account dashboard, and answer it.",
        )
    } else if account.daily_quota_spent {
        Check::failed(
            name,
            "The SES account has spent its daily quota.",
            "Ask for a higher one in Service Quotas. Emails wait meanwhile.",
        )
    } else {
        Check::ok(name, "SES answers, and the account may send.")
    }];
    checks.push(if account.in_sandbox {
        Check::failed(
            "ses_sandbox",
            "The SES account is in the sandbox, so only verified recipients get mail.",
            "Request production access in the SES console, in this region.",
        )
    } else {
        Check::ok("ses_sandbox", "The SES account has production access.")
    });
    checks
}

/// The API takes only 7-bit ASCII in a subject.
fn ascii_subject(subject: &str) -> String {
    if subject.is_ascii() { subject.to_owned() } else { encoded_words(subject) }
}

fn ascii_sender(sender: &Mailbox) -> String {
    match &sender.name {
        Some(name) if !name.is_ascii() => format!("{} <{}>", encoded_words(name), sender.email),
        _ => sender.to_string(),
    }
}

fn reason<E: ProvideErrorMetadata + Error + 'static>(error: &SdkError<E>) -> DeliveryReason {
    classify(error).reason().expect("an error is never an acceptance").clone()
}

/// Most refusals are the operator's to mend, so they are retried. Only a bad recipient or content is final.
fn classify<E: ProvideErrorMetadata + Error + 'static>(error: &SdkError<E>) -> SendResult {
    let faulted = |reason| SendResult::Faulted(reason, Suspect::Transport);
    let unknown = |reason| SendResult::Unknown(reason, Suspect::Transport);
    let status = match error {
        SdkError::ServiceError(answer) => answer.raw().status().as_u16(),
        SdkError::TimeoutError(_) => return unknown(KnownReason::Timeout.into()),
        SdkError::ConstructionFailure(_) => {
            return faulted(KnownReason::SesNotConfigured.into());
        }
        SdkError::DispatchFailure(failure) => {
            let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
            return match causes
                .find_map(|cause| cause.downcast_ref::<hyper_util::client::legacy::Error>())
            {
                Some(http) if http.is_connect() => faulted(KnownReason::ConnectionFailed.into()),
                // No credentials or no region: the request never reached the HTTP client.
                None if failure.is_other() || failure.is_user() => {
                    faulted(KnownReason::SesNotConfigured.into())
                }
                _ => unknown(KnownReason::ConnectionLost.into()),
            };
        }
        _ => return unknown(KnownReason::ConnectionLost.into()),
    };
    let text = error.message().unwrap_or_default().to_ascii_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    let code = error.code().and_then(|code| snake_case(code.trim_end_matches("Exception")));
    let by_code =
        DeliveryReason::named(format!("ses_{}", code.unwrap_or_else(|| format!("http_{status}"))));
    match status {
        400..500 if says(&["daily"]) => faulted(KnownReason::SesDailyQuota.into()),
        429 => faulted(KnownReason::SesThrottled.into()),
        // In the sandbox it can be the recipient who is not verified.
        400 if says(&["not verified"]) => SendResult::Faulted(
            KnownReason::SesIdentityNotVerified.into(),
            Suspect::TransportOrDomain,
        ),
        400 if says(&[
            "illegal address",
            "local address contains",
            "domain contains",
            "invalid domain",
            "invalid email address",
        ]) =>
        {
            SendResult::Rejected(KnownReason::SesInvalidAddress.into())
        }
        // One email's content must not pause the transport.
        400 if says(&[
            "virus",
            "illegal filename",
            "illegal header",
            "duplicate header",
            "message length",
        ]) =>
        {
            SendResult::Rejected(KnownReason::SesContentRefused.into())
        }
        400..500 | 503 => faulted(by_code),
        _ => unknown(by_code),
    }
}
