//! An email as a MIME message, all in 7-bit lines.

use counterfoil_rules::content::Attachment;
use lettre::Message;
use lettre::address::Envelope;
use lettre::message::header::{ContentTransferEncoding, HeaderName, HeaderValue};
use lettre::message::{self, Body, MultiPart, MultiPartBuilder, SinglePart};

use super::email::{Email, Header, mailbox};
use super::reports::Provider;

const LINE: usize = 76;

enum Part {
    One(SinglePart),
    Many(MultiPart),
}

impl Email {
    /// `html` stands for the email's own, which a transport may have marked.
    pub fn as_mime(
        &self,
        html: Option<&str>,
        of_the_operator: &[Header],
        provider: Option<Provider>,
    ) -> Option<Vec<u8>> {
        let to = mailbox(None, &self.to);
        let mut builder = Message::builder()
            .envelope(Envelope::new(None, vec![to.email.clone()]).ok()?)
            .from(self.from.clone())
            .to(to)
            .subject(&self.subject);
        if !self.reply_to.is_empty() {
            let all: message::Mailboxes = self.reply_to.iter().cloned().collect();
            builder = builder.header(message::header::ReplyTo::from(all));
        }
        for (name, value) in self.all_headers(of_the_operator, provider) {
            builder =
                builder.raw_header(HeaderValue::new(HeaderName::new_from_ascii(name).ok()?, value));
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
            let content_id = self.inline_id(attachment).map(str::to_owned);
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
