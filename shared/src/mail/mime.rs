//! An email as a MIME message, all in 7-bit lines.

use counterfoil_rules::content::Attachment;
use lettre::Message;
use lettre::address::Envelope;
use lettre::message::header::{ContentTransferEncoding, HeaderName, HeaderValue};
use lettre::message::{self, Body, MultiPart, MultiPartBuilder, SinglePart};

use super::email::{Email, mailbox};
use super::reports::Provider;

const LINE: usize = 76;

enum Part {
    One(SinglePart),
    Many(MultiPart),
}

impl Email {
    /// `html` stands for the email's own, which a transport may have marked. A later header replaces
    /// an earlier one of its name, so `of_the_operator` beats the application's, and ours beat both.
    pub fn as_mime(
        &self,
        html: Option<&str>,
        of_the_operator: &[HeaderValue],
        provider: Option<Provider>,
    ) -> Option<Vec<u8>> {
        let header = |name: &str, value| {
            Some(HeaderValue::new(HeaderName::new_from_ascii(name.to_owned()).ok()?, value))
        };
        let given = self.headers.iter().map(|(name, value)| header(name, value.clone()));
        let own = self.extra_headers(provider).into_iter().map(|(name, value)| header(name, value));
        let to = mailbox(None, &self.to);
        let mut builder = Message::builder()
            .envelope(Envelope::new(None, vec![to.email.clone()]).ok()?)
            .from(self.from.clone())
            .to(to)
            .subject(&self.subject)
            .message_id(Some(self.message_id()));
        if !self.reply_to.is_empty() {
            let all: message::Mailboxes = self.reply_to.iter().cloned().collect();
            builder = builder.header(message::header::ReplyTo::from(all));
        }
        for header in given.chain(of_the_operator.iter().cloned().map(Some)).chain(own) {
            builder = builder.raw_header(header?);
        }
        let message = match self.body(html)? {
            Part::One(part) => builder.singlepart(part),
            Part::Many(parts) => builder.multipart(parts),
        };
        Some(message.ok()?.formatted())
    }

    fn body(&self, html: Option<&str>) -> Option<Part> {
        let (mut inline, mut attached) = (Vec::new(), Vec::new());
        for attachment in &self.attachments {
            let content_id = attachment.content_id.clone().filter(|_| html.is_some());
            let group = if content_id.is_some() { &mut inline } else { &mut attached };
            group.push(Part::One(encoded(attachment, content_id)?));
        }
        let text = Part::One(SinglePart::plain(with_crlf(&self.text)));
        let html = html.map(|html| {
            joined(MultiPart::related(), Part::One(SinglePart::html(with_crlf(html))), inline)
        });
        let alternatives = joined(MultiPart::alternative(), text, html.into_iter().collect());
        Some(joined(MultiPart::mixed(), alternatives, attached))
    }
}

fn joined(kind: MultiPartBuilder, first: Part, others: Vec<Part>) -> Part {
    if others.is_empty() {
        return first;
    }
    Part::Many([first].into_iter().chain(others).fold(kind.build(), |all, part| match part {
        Part::One(part) => all.singlepart(part),
        Part::Many(parts) => all.multipart(parts),
    }))
}

/// lettre would do this itself, in quadratic time.
fn with_crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

fn encoded(attachment: &Attachment, content_id: Option<String>) -> Option<SinglePart> {
    let name = attachment.filename.clone();
    let part = match content_id {
        Some(content_id) => message::Attachment::new_inline_with_name(content_id, name),
        None => message::Attachment::new(name),
    };
    let lines = attachment.base64.as_bytes().chunks(LINE).collect::<Vec<_>>().join(&b"\r\n"[..]);
    let body = Body::dangerous_pre_encoded(lines, ContentTransferEncoding::Base64);
    Some(part.body(body, attachment.content_type.parse().ok()?))
}
