//! Why a step of a session did not succeed.

use counterfoil_rules::delivery::refusal::{Blame, SmtpRefusal, Step};
use counterfoil_rules::delivery::{DeliveryReason, KnownReason, SendResult, Suspect};

pub(super) enum SmtpFailure {
    /// With the reply itself.
    Refused(Step, SmtpRefusal, String),
    Broken(Step, KnownReason),
}

impl SmtpFailure {
    pub fn is_connection_limit(&self) -> bool {
        matches!(self, Self::Refused(_, SmtpRefusal { verdict: Blame::ConnectionLimit, .. }, _))
    }

    /// A refusal of this one email does. After any other failure the server may be closing.
    pub fn leaves_the_session_open(&self) -> bool {
        matches!(self, Self::Refused(_, refusal, _)
            if !matches!(refusal.verdict, Blame::ConnectionLimit | Blame::TransportFault))
    }

    pub fn reply(&self) -> Option<String> {
        if let Self::Refused(.., reply) = self { Some(reply.clone()) } else { None }
    }

    pub fn into_reason(self) -> DeliveryReason {
        match self {
            Self::Refused(_, refusal, _) => DeliveryReason::named(refusal.reason),
            Self::Broken(_, reason) => reason.into(),
        }
    }
}

impl From<SmtpFailure> for SendResult {
    fn from(failure: SmtpFailure) -> Self {
        match failure {
            SmtpFailure::Refused(step, refusal, _) => Self::of_refusal(step, refusal),
            SmtpFailure::Broken(step @ Step::Message, reason) => {
                Self::Unknown(reason.into(), Suspect::at(step))
            }
            SmtpFailure::Broken(step, reason) => Self::Faulted(reason.into(), Suspect::at(step)),
        }
    }
}
