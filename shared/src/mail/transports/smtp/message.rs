//! An email as the bytes that follow `DATA`.

use lettre::address::Envelope;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MultiPart};
use lettre::{Address, Message};

use super::SmtpServer;
use crate::mail::email::Email;

/// With its final dot, so that it goes in one write: a second, small one would wait 40 ms for
/// the first to be acknowledged.
pub(super) fn on_the_wire(
    email: &Email,
    to: Address,
    server: &SmtpServer,
) -> Result<String, lettre::error::Error> {
    // A later header replaces an earlier one of its name, so the operator's come first.
    let mut builder = (server.headers.iter().cloned())
        .fold(Message::builder(), |builder, header| builder.raw_header(header))
        .envelope(Envelope::new(Some(email.from.email.clone()), vec![to.clone()])?)
        .from(email.from.clone())
        .to(Mailbox::new(None, to))
        .subject(&email.content.subject)
        .message_id(Some(email.message_id()));
    if let Some(reply_to) = &email.reply_to {
        builder = builder.reply_to(reply_to.clone());
    }
    for (name, value) in email.extra_headers(server.provider) {
        builder = builder.raw_header(HeaderValue::new(HeaderName::new_from_ascii_str(name), value));
    }
    let parts =
        MultiPart::alternative_plain_html(email.content.text.clone(), email.content.html.clone());
    let formatted = builder.multipart(parts)?.formatted();
    Ok(String::from_utf8_lossy(&formatted).trim_end().replace("\r\n.", "\r\n..") + "\r\n.\r\n")
}
