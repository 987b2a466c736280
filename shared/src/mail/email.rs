//! An email that is ready to leave. Its link and code are derived here, and exist nowhere else.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::addresses::Address;
use counterfoil_rules::content::{Attachment, Content};
use counterfoil_rules::delivery::{Delivery, Job, Mailed};
use counterfoil_rules::keys::Key;
use lettre::message::Mailbox;
use uuid::Uuid;

use super::reports::{self, Provider};
use super::templates::{EmailFacts, RenderedEmail, Templates, Theme, escape};

/// 45 bytes make an encoded word of 72 characters, and RFC 2047 allows 75.
const BYTES_IN_A_WORD: usize = 45;

/// A name and a value.
pub(crate) type Header = (String, String);

/// Whom emails are from, and where their links lead, unless their brand says otherwise.
#[derive(Clone)]
pub struct Origin {
    pub from: Mailbox,
    pub public_url: String,
}

/// What the templates or an application have written, and each transport writes out.
pub(crate) struct Email {
    pub receipt_id: Uuid,
    pub try_number: u32,
    pub from: Mailbox,
    pub reply_to: Vec<Mailbox>,
    pub to: Address,
    pub subject: String,
    pub text: String,
    pub html: Option<String>,
    /// The application's own.
    pub headers: BTreeMap<String, String>,
    pub attachments: Vec<Attachment>,
    /// Whether it has to get past the provider's own suppression list.
    pub passes_blocks: bool,
    /// Whether a server is asked to report a success too.
    pub is_a_trial: bool,
    /// Makes the header by which a bounce message is believed.
    report_key: Key,
}

impl Email {
    /// Without `content`, the templates write it.
    pub fn compose(
        templates: &Templates,
        theme: &Theme,
        origin: &Origin,
        job: &Job,
        content: Option<Content>,
        current_key: &Key,
    ) -> Self {
        let Delivery { receipt_id, email: to, options, .. } = &job.delivery;
        let brand = &theme.brand;
        let mailed = Mailed::of(job, brand.public_url.as_ref().unwrap_or(&origin.public_url));
        let (link, code) = (mailed.link.as_deref(), mailed.code.as_deref());

        let byline = content.as_ref().map_or(&options.byline, |content| &content.byline);
        let mut from = brand.mail_from.as_ref().unwrap_or(&origin.from).clone();
        from.name = byline.from_name.clone().or(from.name);
        let mut reply_to: Vec<_> =
            byline.reply_to.iter().map(|it| mailbox(it.name.clone(), &it.email)).collect();
        if reply_to.is_empty() {
            reply_to.extend(brand.reply_to.clone());
        }
        let (mut subject, text, html, headers, attachments) = match content {
            Some(Content { subject, text, html, headers, attachments, .. }) => {
                let (link, code) = (link.unwrap_or_default(), code.unwrap_or_default());
                let html = html.map(|html| html.filled(&escape(link), &escape(code)));
                (subject, text.filled(link, code), html, headers, attachments)
            }
            None => {
                let RenderedEmail { subject, text, html } = theme.email(&facts(job, link, code));
                (subject, text, Some(html), BTreeMap::new(), Vec::new())
            }
        };
        templates.show_observer(&text, link, code);
        // A mail program would decode what looks like an encoded word, so it is encoded once more.
        if subject.contains("=?") {
            subject = encoded_words(&subject);
        }
        // A key that the email depends on, so that every copy is the same even across a rotation.
        let own_key = job.derivation.as_ref().map(|from| &from.key).or(job.content_key.as_ref());
        Self {
            receipt_id: *receipt_id,
            try_number: job.try_number,
            from,
            reply_to,
            to: to.clone(),
            subject,
            text,
            html,
            headers,
            attachments,
            passes_blocks: options.passes_blocks,
            is_a_trial: options.only_through.is_some(),
            report_key: own_key.unwrap_or(current_key).clone(),
        }
    }

    /// The same for every copy, so that a mailbox can drop a repeat.
    pub fn message_id(&self) -> String {
        format!("<{}@{}>", self.receipt_id, self.from.email.domain())
    }

    /// All but those that name people, the subject and the format. Of two with one name, `of_the_operator`
    /// beats the application's, and ours beat both.
    pub fn all_headers(
        &self,
        of_the_operator: &[Header],
        provider: Option<Provider>,
    ) -> Vec<Header> {
        let own =
            self.extra_headers(provider).into_iter().map(|(name, value)| (name.into(), value));
        let given = self.headers.clone().into_iter().chain(of_the_operator.iter().cloned());
        let mut all = vec![("Message-ID".to_owned(), self.message_id())];
        for (name, value) in given.chain(own) {
            all.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(&name));
            all.push((name, value));
        }
        all
    }

    /// The id by which the HTML refers to an attachment, if there is any HTML to show it.
    pub fn inline_id<'a>(&self, attachment: &'a Attachment) -> Option<&'a str> {
        attachment.content_id.as_deref().filter(|_| self.html.is_some())
    }

    /// Counterfoil's own.
    pub fn extra_headers(&self, provider: Option<Provider>) -> Vec<(&'static str, String)> {
        let mut headers = vec![
            ("X-Receipt-Id", self.receipt_id.to_string()),
            ("Auto-Submitted", "auto-generated".into()),
            // Exchange's own way to stop automatic replies. `All` would stop its bounces too.
            ("X-Auto-Response-Suppress", "OOF, AutoReply".into()),
        ];
        let is_threaded = self.headers.keys().any(|name| {
            ["References", "In-Reply-To"].iter().any(|it| name.eq_ignore_ascii_case(it))
        });
        if !is_threaded {
            // Without one of its own, Gmail folds a new email under an older one with that subject.
            let thread = format!("<thread.{}@{}>", self.receipt_id, self.from.email.domain());
            headers.push(("References", thread));
        }
        headers.extend(reports::headers(
            self.receipt_id,
            &self.report_key,
            provider,
            self.passes_blocks,
        ));
        headers
    }
}

fn facts<'a>(job: &'a Job, link: Option<&'a str>, code: Option<&'a str>) -> EmailFacts<'a> {
    let (delivery, options) = (&job.delivery, &job.delivery.options);
    let code_expires_at = delivery.credential.as_ref().and_then(|it| it.code_expires_at);
    let lifetime = |end: jiff::Timestamp| end.duration_since(delivery.created_at).unsigned_abs();
    EmailFacts {
        flow: &delivery.flow,
        locale: options.locale.as_deref(),
        time_zone: options.time_zone.as_deref(),
        email: delivery.email.as_str(),
        new_email: options.new_email.as_ref().map(Address::as_str),
        link,
        code,
        requested_at: delivery.created_at,
        lifetime: lifetime(delivery.expires_at),
        code_lifetime: lifetime(code_expires_at.unwrap_or(delivery.expires_at)),
        variables: &options.variables,
    }
}

pub(super) fn mailbox(name: Option<String>, checked: &Address) -> Mailbox {
    let (local, domain) = checked.parts();
    Mailbox::new(name, lettre::Address::new_dangerous(local, domain))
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
