//! The parts of a message, found in one pass over its lines. A full MIME parser loses the reports
//! whose boundaries a server has mangled, and `mailparse` takes quadratic time over some content
//! types, which anyone could mail to the bounce mailbox.

use std::borrow::Cow;

/// A block of `Name: value` lines. Only the values that are asked for are copied.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(&'a str);

impl<'a> Fields<'a> {
    /// The block at the start of `text`, and what follows its empty line.
    pub fn split(text: &'a str) -> (Self, &'a str) {
        let lines = text.split_inclusive('\n');
        let filled = lines.take_while(|line| !line.trim_end_matches(['\r', '\n']).is_empty());
        let (block, rest) = text.split_at(filled.map(str::len).sum());
        (Self(block), rest.split_once('\n').unwrap_or_default().1)
    }

    /// Every block in `text`.
    pub fn blocks(mut text: &'a str) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let fields;
            (fields, text) = Self::split(Some(text.trim_start()).filter(|it| !it.is_empty())?);
            Some(fields)
        })
    }

    pub fn is_empty(self) -> bool {
        self.0.lines().all(|line| field(line).is_none())
    }

    /// Unfolded. What precedes the first field, such as a pipe's `From ` line, is passed over.
    pub fn all(self, wanted: &str) -> impl Iterator<Item = String> {
        let mut lines = self.0.lines().peekable();
        std::iter::from_fn(move || {
            let mut fields = lines.by_ref().filter_map(field);
            let mut value =
                fields.find(|it| it.0.eq_ignore_ascii_case(wanted))?.1.trim().to_owned();
            // Some servers continue a diagnostic on a line that they do not indent.
            while let Some(line) = lines.next_if(|line| field(line).is_none()) {
                value.extend([" ", line.trim()]);
            }
            Some(value.trim().to_owned())
        })
    }

    pub fn get(self, wanted: &str) -> Option<String> {
        self.all(wanted).next()
    }

    /// The first word of a value, in lower case, without its parameters or comment.
    pub fn keyword(self, wanted: &str) -> String {
        let value = self.get(wanted).unwrap_or_default();
        value.split([';', ' ', '(']).next().unwrap_or_default().to_ascii_lowercase()
    }
}

/// The name and the value, if the line starts a field.
fn field(line: &str) -> Option<(&str, &str)> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    line.split_once(':').filter(|(name, _)| !name.is_empty() && name.bytes().all(is_allowed))
}

pub(super) struct Part<'a> {
    pub media_type: String,
    encoding: String,
    body: &'a str,
}

impl Part<'_> {
    /// Empty if it cannot be decoded.
    pub fn text(&self) -> Cow<'_, str> {
        if !matches!(&*self.encoding, "base64" | "quoted-printable") {
            return self.body.into();
        }
        let alone = format!("Content-Transfer-Encoding: {}\n\n{}", self.encoding, self.body);
        let decoded = mailparse::parse_mail(alone.as_bytes()).and_then(|it| it.get_body_raw());
        String::from_utf8_lossy(&decoded.unwrap_or_default()).into_owned().into()
    }
}

/// In order, however they nest. A part that has no `Content-Type` is passed over.
pub(super) fn parts(message: &str) -> impl Iterator<Item = Part<'_>> {
    message.split("\n--").skip(1).filter_map(|piece| {
        let (_boundary, part) = piece.split_once('\n')?;
        let (fields, body) = Fields::split(part);
        let encoding = fields.keyword("Content-Transfer-Encoding");
        let media_type = fields.keyword("Content-Type");
        (!media_type.is_empty()).then_some(Part { media_type, encoding, body })
    })
}
