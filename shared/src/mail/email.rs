//! An email that is ready to leave. Its link and code are derived here, and exist nowhere else.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::addresses::Address;
use counterfoil_rules::delivery::{Job, Mailed};
use counterfoil_rules::keys::Key;
use lettre::message::Mailbox;
use uuid::Uuid;

use super::reports::{self, Provider};
use super::templates::{EmailFacts, RenderedEmail, Templates};

/// 45 bytes make an encoded word of 72 characters, and RFC 2047 allows 75.
const BYTES_IN_A_WORD: usize = 45;

/// Whom emails are from, and where their links lead, unless their brand says otherwise.
#[derive(Clone)]
pub struct Origin {
    pub from: Mailbox,
    pub public_url: String,
}

pub(crate) struct Email {
    pub receipt_id: Uuid,
    pub try_number: u32,
    pub from: Mailbox,
    pub reply_to: Option<Mailbox>,
    pub to: Address,
    pub content: RenderedEmail,
    /// Makes the header by which a bounce message is believed.
    report_key: Key,
}

impl Email {
    pub fn compose(templates: &Templates, origin: &Origin, job: &Job, current_key: &Key) -> Self {
        let delivery = &job.delivery;
        let options = &delivery.options;
        let theme = templates.theme(options.brand.as_deref());
        let theme = theme.expect("the email of an unknown brand is never leased");
        let brand = &theme.brand;
        let public_url = brand.public_url.as_ref().unwrap_or(&origin.public_url);
        let Mailed { link, code } = Mailed::of(job, public_url);
        let code_expires_at = delivery.credential.as_ref().and_then(|it| it.code_expires_at);
        let lifetime =
            |end: jiff::Timestamp| end.duration_since(delivery.created_at).unsigned_abs();
        let mut content = theme.email(&EmailFacts {
            flow: &delivery.flow,
            locale: options.locale.as_deref(),
            time_zone: options.time_zone.as_deref(),
            email: delivery.email.as_str(),
            new_email: options.new_email.as_ref().map(Address::as_str),
            link: link.as_deref(),
            code: code.as_deref(),
            requested_at: delivery.created_at,
            lifetime: lifetime(delivery.expires_at),
            code_lifetime: lifetime(code_expires_at.unwrap_or(delivery.expires_at)),
            variables: &options.variables,
        });
        // A mail program would decode what looks like an encoded word, so it is encoded once more.
        if content.subject.contains("=?") {
            content.subject = encoded_words(&content.subject);
        }
        Self {
            receipt_id: delivery.receipt_id,
            try_number: job.try_number,
            from: brand.mail_from.as_ref().unwrap_or(&origin.from).clone(),
            reply_to: brand.reply_to.clone(),
            to: delivery.email.clone(),
            content,
            // The credential's key, so that every copy is the same even across a rotation.
            report_key: job.derivation.as_ref().map_or(current_key, |from| &from.key).clone(),
        }
    }

    /// The same for every copy, so that a mailbox can drop a repeat.
    pub fn message_id(&self) -> String {
        format!("<{}@{}>", self.receipt_id, self.from.email.domain())
    }

    pub fn extra_headers(&self, provider: Option<Provider>) -> Vec<(&'static str, String)> {
        let mut headers = vec![
            ("X-Receipt-Id", self.receipt_id.to_string()),
            // Without one of its own, Gmail folds a new email under an older one with that subject.
            ("References", format!("<thread.{}@{}>", self.receipt_id, self.from.email.domain())),
            ("Auto-Submitted", "auto-generated".into()),
            // Exchange's own way to stop automatic replies. `All` would stop its bounces too.
            ("X-Auto-Response-Suppress", "OOF, AutoReply".into()),
        ];
        headers.extend(reports::headers(self.receipt_id, &self.report_key, provider));
        headers
    }
}

pub(super) fn encoded_words(mut text: &str) -> String {
    let mut words = Vec::new();
    while !text.is_empty() {
        let (word, rest) = text.split_at(text.floor_char_boundary(BYTES_IN_A_WORD));
        words.push(format!("=?utf-8?b?{}?=", BASE64_STANDARD.encode(word)));
        text = rest;
    }
    words.join(" ")
}
