//! Why a step of a session did not succeed.

use counterfoil_rules::delivery::refusal::{Refusal, Step, Verdict};
use counterfoil_rules::delivery::{DeliveryReason, KnownReason, SendResult, Suspect};

pub(super) enum Failure {
    Refused(Step, Refusal),
    Broken(Step, KnownReason),
}

impl Failure {
    pub fn is_connection_limit(&self) -> bool {
        matches!(self, Self::Refused(_, Refusal { verdict: Verdict::ConnectionLimit, .. }))
    }

    /// A refusal of this one email does. After any other failure the server may be closing.
    pub fn leaves_the_session_open(&self) -> bool {
        matches!(self, Self::Refused(_, refusal)
            if !matches!(refusal.verdict, Verdict::ConnectionLimit | Verdict::TransportFault))
    }

    pub fn into_reason(self) -> DeliveryReason {
        match self {
            Self::Refused(_, refusal) => DeliveryReason::named(refusal.reason),
            Self::Broken(_, reason) => reason.into(),
        }
    }
}

impl From<Failure> for SendResult {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(step, refusal) => Self::of_refusal(step, refusal),
            Failure::Broken(step @ Step::Message, reason) => {
                Self::Unknown(reason.into(), Suspect::at(step))
            }
            Failure::Broken(step, reason) => Self::Faulted(reason.into(), Suspect::at(step)),
        }
    }
}
