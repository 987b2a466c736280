//! The parts of a message, found in one pass over its lines. A full MIME parser loses the reports
//! whose boundaries a server has mangled, and `mailparse` takes quadratic time over some content
//! types, which anyone could mail to the bounce mailbox.

/// A block of `Name: value` lines, unfolded.
pub(super) struct Fields<'a>(Vec<(&'a str, String)>);

impl<'a> Fields<'a> {
    /// The block at the start of `text`, and what follows its empty line.
    pub fn split(text: &'a str) -> (Self, &'a str) {
        let (mut fields, mut rest) = (Vec::<(&str, String)>::new(), text);
        while !rest.is_empty() {
            let line;
            (line, rest) = rest.split_once('\n').unwrap_or((rest, ""));
            if line.trim_end_matches('\r').is_empty() {
                break;
            }
            let field = line.split_once(':').filter(|(name, _)| is_field_name(name));
            match (field, fields.last_mut()) {
                (Some((name, value)), _) => fields.push((name, value.trim().to_owned())),
                // Some servers continue a diagnostic on a line that they do not indent.
                (None, Some((_, value))) => value.extend([" ", line.trim()]),
                // Such as the `From ` line that a mail server's pipe puts first.
                (None, None) => {}
            }
        }
        (Self(fields), rest)
    }

    /// Every block in `text`.
    pub fn blocks(mut text: &'a str) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let fields;
            (fields, text) = Self::split(Some(text.trim_start()).filter(|it| !it.is_empty())?);
            Some(fields)
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all(&self, wanted: &str) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted));
        named.map(|(_, value)| value.trim())
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.all(wanted).next()
    }

    /// The first word of a value, in lower case, without its parameters or comment.
    pub fn keyword(&self, wanted: &str) -> String {
        let word = self.get(wanted).and_then(|value| value.split([';', ' ', '(']).next());
        word.unwrap_or_default().to_ascii_lowercase()
    }
}

fn is_field_name(name: &str) -> bool {
    !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

pub(super) struct Part<'a> {
    pub media_type: String,
    encoding: String,
    body: &'a str,
}

impl Part<'_> {
    /// Empty if it cannot be decoded.
    pub fn text(&self) -> String {
        if !matches!(&*self.encoding, "base64" | "quoted-printable") {
            return self.body.to_owned();
        }
        let alone = format!("Content-Transfer-Encoding: {}\n\n{}", self.encoding, self.body);
        let decoded = mailparse::parse_mail(alone.as_bytes()).and_then(|it| it.get_body_raw());
        String::from_utf8_lossy(&decoded.unwrap_or_default()).into_owned()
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
