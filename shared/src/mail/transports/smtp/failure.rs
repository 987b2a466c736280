//! Why a step of a session did not succeed.

use counterfoil_rules::delivery::refusal::{Blame, SmtpRefusal, Step};
use counterfoil_rules::delivery::{DeliveryReason, KnownReason, SendResult, Suspect};

pub(super) enum SmtpFailure {
    Refused(Step, SmtpRefusal),
    Broken(Step, KnownReason),
}

impl SmtpFailure {
    pub fn is_connection_limit(&self) -> bool {
        matches!(self, Self::Refused(_, SmtpRefusal { verdict: Blame::ConnectionLimit, .. }))
    }

    /// A refusal of this one email does. After any other failure the server may be closing.
    pub fn leaves_the_session_open(&self) -> bool {
        matches!(self, Self::Refused(_, refusal)
            if !matches!(refusal.verdict, Blame::ConnectionLimit | Blame::TransportFault))
    }

    pub fn into_reason(self) -> DeliveryReason {
        match self {
            Self::Refused(_, refusal) => DeliveryReason::named(refusal.reason),
            Self::Broken(_, reason) => reason.into(),
        }
    }
}

impl From<SmtpFailure> for SendResult {
    fn from(failure: SmtpFailure) -> Self {
        match failure {
            SmtpFailure::Refused(step, refusal) => Self::of_refusal(step, refusal),
            SmtpFailure::Broken(step @ Step::Message, reason) => {
                Self::Unknown(reason.into(), Suspect::at(step))
            }
            SmtpFailure::Broken(step, reason) => Self::Faulted(reason.into(), Suspect::at(step)),
        }
    }
}
