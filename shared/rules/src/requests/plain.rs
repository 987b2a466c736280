//! The commonest requests, decided before anything has been read: a sign-up, and an email to an
//! address that has had none like it lately.

use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use super::{EmailRequest, RecipientFacts, Target, UserKey};
use crate::accounts::{Addressee, MailHistory, Parties, StoredAddressee};
use crate::context::Context;
use crate::events::Event;
use crate::flows::Effect;
use crate::keys::Digest;
use crate::receipts::StoredReceipt;
use crate::users::Tally;

/// What `queue_plain_emails` writes, if its guards find that the assumption was right.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct PlainEmail {
    /// The database decides its time and its attempt number.
    #[serde(flatten)]
    pub stored: StoredReceipt,
    #[serde(skip)]
    pub event: Event,
    event_id: Uuid,
    /// An email to the mailbox after this moment would have borne on the decision.
    matters_since: Timestamp,
    token_hash: Option<Digest>,
    code_hash: Option<Digest>,
    key_id: String,
    binding_hash: Option<Digest>,
    external_link_hash: Option<Digest>,
    expires_at: Timestamp,
    code_expires_at: Option<Timestamp>,
    nonce: Option<Digest>,
    priority: u64,
    domain: String,
    fingerprint: Option<Digest>,
    fingerprint_expires_at: Option<Timestamp>,
}

impl EmailRequest<'_> {
    /// `None` if the request is unlikely to be such a case, or would do more than queue one email
    /// with a token.
    pub fn decide_as_plain(
        &self,
        context: Context,
        language: impl FnOnce() -> String,
    ) -> Option<PlainEmail> {
        if self.content.is_some() || self.flow.declared {
            return None;
        }
        let addressee = match &self.to {
            Target::User { user: UserKey::Both(..), .. } if self.flow.effect == Effect::Verify => {
                None
            }
            Target::Address(email) | Target::External { email, .. } => {
                let unknown = StoredAddressee {
                    normalized_email: email.normalized(),
                    tally: Tally::default(),
                };
                Some(Addressee::new(context, unknown, Vec::new()))
            }
            Target::User { .. } | Target::SignUp(_) => return None,
        };
        let mut parties = Parties { account: None, addressee };
        let nothing = RecipientFacts {
            holder: None,
            first_address_holder: None,
            history: MailHistory::default(),
        };
        self.decide(&mut parties, context, nothing, Some(language())).ok()?;

        let mut changes = Some(parties.into_changes()).filter(|it| it.budget.is_empty())?;
        let (new, queued, event) =
            (changes.tokens.pop()?, changes.queued.pop()?, changes.events.pop()?);
        let (policy, fingerprint) = (&self.flow.policy, changes.fingerprints.pop());
        let window = policy.limit.map(|limit| limit.window).unwrap_or_default();
        Some(PlainEmail {
            stored: changes.receipts.pop()?,
            event_id: event.id,
            event,
            matters_since: context.now - window.max(policy.cooldown),
            token_hash: new.token_hash,
            code_hash: new.token.code_hash,
            key_id: new.token.key_id,
            binding_hash: new.token.binding_hash,
            external_link_hash: new.token.external_link_hash,
            expires_at: new.token.expires_at,
            code_expires_at: new.token.code_expires_at,
            nonce: queued.nonce,
            priority: queued.priority,
            domain: queued.domain,
            fingerprint: fingerprint.as_ref().map(|it| it.fingerprint),
            fingerprint_expires_at: fingerprint.map(|it| it.expires_at),
        })
    }
}
