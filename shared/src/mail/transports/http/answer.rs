//! Reading an answer of bounded size, and what it means whichever provider gave it.

use std::error::Error;
use std::time::Duration;

use counterfoil_rules::delivery::KnownReason::*;
use counterfoil_rules::delivery::{DeliveryReason, KnownReason, SendResult, Suspect};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::RequestBuilder;
use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::mail::transports::tls;

/// A page of a hundred domains is the largest that is wanted.
const MOST_BYTES: usize = 128 * 1024;

pub(crate) struct HttpAnswer {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null if the body is not JSON, is too large or does not end.
    pub json: Value,
}

/// Why no answer came.
pub(crate) enum Unanswered {
    NotSent(KnownReason),
    MayHaveArrived(KnownReason),
}

/// What a provider's own codes and words say of a send.
pub(super) enum Reading {
    /// With the provider's id, if that is fit to store.
    Accepted(Option<String>),
    Refused(KnownReason),
    /// The status has to decide.
    Unclear,
}

impl HttpAnswer {
    pub async fn to(request: RequestBuilder, patience: Duration) -> Result<Self, Unanswered> {
        let deadline = Instant::now() + patience;
        let sent = timeout_at(deadline, request.send()).await;
        let mut response = sent.map_err(|_| Unanswered::MayHaveArrived(Timeout))??;
        let read = timeout_at(deadline, async {
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.ok()? {
                body.extend_from_slice(&chunk);
                if body.len() > MOST_BYTES {
                    return None;
                }
            }
            serde_json::from_slice(&body).ok()
        });
        let json = read.await.ok().flatten().unwrap_or_default();
        Ok(Self { status: response.status().as_u16(), headers: response.headers().clone(), json })
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().ok()?.trim())
    }

    /// The provider's own words, which quote addresses.
    pub(super) fn said(&self) -> &str {
        let places = ["/message", "/Message", "/errors/0/message"];
        places.into_iter().find_map(|it| self.json.pointer(it)?.as_str()).unwrap_or_default()
    }

    pub(super) fn says(&self, phrases: &[&str]) -> bool {
        let said = self.said().to_ascii_lowercase();
        // A quoted address could hold any of them.
        let words: Vec<_> = said.split_whitespace().filter(|word| !word.contains('@')).collect();
        let said = words.join(" ");
        phrases.iter().any(|phrase| said.contains(phrase))
    }

    /// From `Retry-After`, in seconds or as a date, or from when SendGrid says that its limit is reset.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        let until = |end: Timestamp| Duration::try_from(end.duration_since(Timestamp::now())).ok();
        match self.header("retry-after").filter(|_| !self.is_success()) {
            Some(text) => (text.parse().ok().map(Duration::from_secs))
                .or_else(|| until(DateTimeParser::new().parse_timestamp(text).ok()?)),
            None => {
                let reset = self.header("x-ratelimit-reset").filter(|_| self.status == 429)?;
                until(Timestamp::from_second(reset.parse().ok()?).ok()?)
            }
        }
    }

    /// For a call that sends no email.
    pub(super) fn successful(self) -> Result<Self, DeliveryReason> {
        match self.status {
            200..300 if self.json.is_object() => Ok(self),
            200..300 => Err(ProviderAnswerUnreadable.into()),
            401 | 403 => Err(ProviderKeyRefused.into()),
            429 => Err(ProviderThrottled.into()),
            _ => Err(self.by_status()),
        }
    }

    pub(super) fn result(&self, reading: Reading) -> SendResult {
        let faulted = |reason| SendResult::Faulted(reason, Suspect::Transport);
        let unknown = |reason| SendResult::Unknown(reason, Suspect::Transport);
        let reason = match (reading, self.status) {
            (Reading::Accepted(message_id), _) => return SendResult::Accepted { message_id },
            // Whatever it says, a server that failed may have sent the email first.
            (_, 500..=502 | 504..) => return unknown(self.by_status()),
            (Reading::Refused(reason), _) => reason,
            (_, ..300) => return unknown(ProviderAnswerUnreadable.into()),
            (_, 401) => ProviderKeyRefused,
            (_, 402 | 403) => ProviderAccountRefused,
            (_, 413) => ProviderContentRefused,
            (_, 429) => ProviderThrottled,
            // It may be about this email or about all, which what follows will show.
            (_, 400 | 422) => return SendResult::Blocked(self.by_status()),
            _ => return faulted(self.by_status()),
        };
        match reason {
            ProviderThrottled => SendResult::Crowded(reason.into()),
            ProviderBusy => SendResult::Deferred(reason.into()),
            ProviderInvalidAddress => SendResult::Rejected(reason.into()),
            ProviderSuppressed | ProviderContentRefused => SendResult::Declined(reason.into()),
            _ => faulted(reason.into()),
        }
    }

    fn by_status(&self) -> DeliveryReason {
        DeliveryReason::named(format!("http_{}", self.status))
    }
}

impl From<reqwest::Error> for Unanswered {
    fn from(error: reqwest::Error) -> Self {
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        match causes.find_map(|cause| cause.downcast_ref::<native_tls::Error>()) {
            Some(fault) if error.is_connect() => Self::NotSent(tls::fault(fault)),
            _ if error.is_connect() || error.is_builder() => Self::NotSent(ConnectionFailed),
            _ => Self::MayHaveArrived(ConnectionLost),
        }
    }
}

impl From<Unanswered> for SendResult {
    fn from(failure: Unanswered) -> Self {
        match failure {
            Unanswered::NotSent(reason) => Self::Faulted(reason.into(), Suspect::Transport),
            Unanswered::MayHaveArrived(reason) => Self::Unknown(reason.into(), Suspect::Transport),
        }
    }
}

impl From<Unanswered> for DeliveryReason {
    fn from(
        (Unanswered::NotSent(reason) | Unanswered::MayHaveArrived(reason)): Unanswered,
    ) -> Self {
        reason.into()
    }
}
