//! The providers' HTTP APIs. A new one is a module here, and a line in `dialect`.

mod account;
mod answer;
mod api;
mod mailgun;
mod postmark;
mod resend;
mod sendgrid;
#[cfg(test)]
mod tests;

use std::sync::Mutex;
use std::time::Duration;

use counterfoil_rules::addresses::Address;
use counterfoil_rules::checks::Check;
use counterfoil_rules::delivery::{
    ANSWER_TIMEOUTS, DeliveryReason, KnownReason, SendResult, Suspect,
};
use counterfoil_rules::limits::Limit;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use tokio::sync::Notify;

pub(super) use account::{Account, read};
pub(super) use answer::HttpAnswer;
pub(super) use api::Api;
use api::Dialect;

use super::{Asked, Clearing, SendOutcome, Transport, TransportConfig};
use crate::mail::email::Email;
use crate::mail::reports::Provider;

/// After a throttled try that names no wait.
const USUAL_WAIT: Duration = Duration::from_secs(1);
/// For the other emails. The one that was throttled waits for as long as it was told.
const LONGEST_HOLD: Duration = Duration::from_mins(1);

fn dialect(provider: Provider) -> &'static dyn Dialect {
    match provider {
        Provider::Mailgun => &mailgun::Mailgun,
        Provider::Postmark => &postmark::Postmark,
        Provider::Resend => &resend::Resend,
        Provider::Sendgrid => &sendgrid::Sendgrid,
    }
}

impl Api {
    pub fn new(account: Account, patience: Duration) -> Self {
        Self::speaking(dialect(account.provider), account, patience)
    }
}

struct Http {
    api: Api,
    timeout: Duration,
    /// By the wall clock, which also runs while a function is frozen.
    held_until: Mutex<Timestamp>,
}

pub(super) async fn connect(account: &Account, timeout: Duration) -> Box<dyn Transport> {
    Box::new(Http {
        api: Api::new(account.clone(), timeout),
        timeout,
        held_until: Mutex::default(),
    })
}

impl TransportConfig for Account {
    fn remedy(&self, reason: &DeliveryReason) -> &'static str {
        match reason.known() {
            Some(KnownReason::ProviderKeyRefused) => {
                "Check the key before the @ in COUNTERFOIL_TRANSPORTS, and that it is for this host's region."
            }
            Some(KnownReason::TlsCertificateUntrusted) => {
                "If a proxy stands in between, add ca=/path/to/authority.pem to the URL."
            }
            _ => "Check the host in COUNTERFOIL_TRANSPORTS, and that it can be reached from here.",
        }
    }

    fn provider(&self) -> Option<Provider> {
        Some(self.provider)
    }
}

impl Http {
    async fn deliver(&self, email: &Email) -> SendOutcome {
        let dialect = self.api.dialect;
        let request = match dialect.sending(&self.api, email) {
            Ok(request) => request,
            Err(KnownReason::MessageNotBuilt) => {
                return SendResult::Rejected(KnownReason::MessageNotBuilt.into()).into();
            }
            Err(reason) => return SendResult::Faulted(reason.into(), Suspect::Transport).into(),
        };
        let answer = match HttpAnswer::to(request, self.timeout * ANSWER_TIMEOUTS).await {
            Ok(answer) => answer,
            Err(failure) => return SendResult::from(failure).into(),
        };
        let result = answer.result(dialect.reading(&answer));
        let is_throttled = matches!(result, SendResult::Crowded(_));
        let retry_after = answer.retry_after().or(is_throttled.then_some(USUAL_WAIT));
        if let Some(wait) = retry_after.filter(|_| is_throttled) {
            let mut held_until = self.held_until.lock().expect("no holder panics");
            *held_until =
                (Timestamp::now() + wait.clamp(USUAL_WAIT, LONGEST_HOLD)).max(*held_until);
        }
        SendOutcome {
            said: result.reason().map(|_| answer.said().to_owned()),
            // Mailgun answers alike for a wrong key and for a domain that the key is not for.
            blames_sender: result.reason() == Some(&KnownReason::ProviderSenderRefused.into())
                || (self.api.account.provider == Provider::Mailgun && answer.status == 401),
            retry_after,
            ..result.into()
        }
    }
}

impl Transport for Http {
    fn send<'a>(&'a self, email: &'a Email, handed_over: &'a Notify) -> BoxFuture<'a, SendOutcome> {
        // The request is the message, and connecting has a timeout of its own.
        handed_over.notify_one();
        Box::pin(self.deliver(email))
    }

    fn examine<'a>(&'a self, name: &'a str, sender_domains: &'a [String]) -> Asked<'a, Vec<Check>> {
        Box::pin(self.api.examine(name, sender_domains))
    }

    fn lift_suppression<'a>(
        &'a self,
        address: &'a Address,
        sender_domains: &'a [String],
    ) -> Asked<'a, Clearing> {
        Box::pin(async { Ok(self.api.unsuppress(address, sender_domains).await) })
    }

    fn rate(&self) -> BoxFuture<'_, Option<Limit>> {
        Box::pin(async { self.api.dialect.usual_rate() })
    }

    fn connection_limit(&self) -> Option<usize> {
        let (now, held_until) =
            (Timestamp::now(), *self.held_until.lock().expect("no holder panics"));
        // A later end dates from before the clock was stepped back.
        (now..=now + LONGEST_HOLD).contains(&held_until).then_some(0)
    }
}
