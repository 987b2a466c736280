//! What a transport says about one try.

use super::refusal::{Blame, SmtpRefusal, Step};
use super::{DeliveryReason, TryOutcome};

/// A reason is a class, never the provider's text, which quotes addresses.
#[derive(Clone, Debug, PartialEq)]
pub enum SendResult {
    Accepted {
        message_id: Option<String>,
    },
    /// The mailbox does not exist.
    Bounced(DeliveryReason),
    /// The recipient will never take this email.
    Rejected(DeliveryReason),
    /// The recipient may take it later.
    Deferred(DeliveryReason),
    /// This transport will not take it, and perhaps takes nothing. Another may.
    Blocked(DeliveryReason),
    /// This transport will never take this email, and says so plainly. Another may.
    Declined(DeliveryReason),
    /// This transport will not take mail from a brand's own address, which says nothing of other mail.
    SenderRefused(DeliveryReason),
    /// The transport works, but allows no further connection or request for now.
    Crowded(DeliveryReason),
    /// Nothing left, through no fault of the recipient.
    Faulted(DeliveryReason, Suspect),
    /// The email may have left.
    Unknown(DeliveryReason, Suspect),
}

/// Who may be behind a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Suspect {
    Transport,
    /// The transport had been told the recipient, and may have been waiting for their server.
    TransportOrDomain,
}

impl SendResult {
    pub fn of_refusal(step: Step, SmtpRefusal { verdict, reason, .. }: SmtpRefusal) -> Self {
        let reason = DeliveryReason::named(reason);
        match verdict {
            Blame::NoMailbox => Self::Bounced(reason),
            Blame::RecipientRefused => Self::Rejected(reason),
            Blame::RecipientBusy => Self::Deferred(reason),
            Blame::Blocked => Self::Blocked(reason),
            Blame::ConnectionLimit | Blame::TransportFault => {
                Self::Faulted(reason, Suspect::at(step))
            }
        }
    }

    /// For an email from a brand's own address. A customer's unsigned domain gets the same block as
    /// a closed account would, so a stored brand's blocks count as its own too.
    pub fn for_own_sender(self, blames_sender: bool, brand_is_stored: bool) -> Self {
        match self {
            Self::Faulted(reason, _) if blames_sender => Self::SenderRefused(reason),
            Self::Blocked(reason) if brand_is_stored => Self::SenderRefused(reason),
            other => other,
        }
    }

    pub fn outcome(&self) -> TryOutcome {
        match self {
            Self::Accepted { .. } => TryOutcome::Accepted,
            Self::Unknown(..) => TryOutcome::Unknown,
            _ => TryOutcome::Refused,
        }
    }

    pub fn reason(&self) -> Option<&DeliveryReason> {
        match self {
            Self::Accepted { .. } => None,
            Self::Bounced(reason)
            | Self::Rejected(reason)
            | Self::Deferred(reason)
            | Self::Blocked(reason)
            | Self::Crowded(reason)
            | Self::Declined(reason)
            | Self::SenderRefused(reason)
            | Self::Faulted(reason, _)
            | Self::Unknown(reason, _) => Some(reason),
        }
    }

    pub fn message_id(&self) -> Option<&str> {
        match self {
            Self::Accepted { message_id } => message_id.as_deref(),
            _ => None,
        }
    }

    /// Whether it counts towards pausing the transport.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Blocked(_) | Self::Faulted(..) | Self::Unknown(..))
    }

    /// Whether another transport might have done better.
    pub fn moves_on(&self) -> bool {
        self.is_failure()
            || matches!(self, Self::Crowded(_) | Self::Declined(_) | Self::SenderRefused(_))
    }
}

impl Suspect {
    pub fn at(step: Step) -> Self {
        match step {
            Step::Greeting | Step::Helo | Step::Login | Step::Mail => Self::Transport,
            Step::Rcpt | Step::Data | Step::Message => Self::TransportOrDomain,
        }
    }
}
