//! What the relay answers.

use std::fmt;

const LONGEST_TEXT: usize = 400;

#[derive(Debug, PartialEq)]
pub struct SmtpReply {
    pub code: u16,
    /// Each begins with its enhanced status, where the command has one.
    pub lines: Vec<String>,
}

impl SmtpReply {
    pub fn new(code: u16, text: impl Into<String>) -> Self {
        Self { code, lines: vec![text.into()] }
    }

    pub fn ok() -> Self {
        Self::new(250, "2.0.0 OK")
    }

    pub fn too_large() -> Self {
        Self::new(552, "5.3.4 The message is over 4 MiB, as it was sent or as a request")
    }

    pub fn closes(&self) -> bool {
        matches!(self.code, 221 | 421)
    }
}

/// In visible ASCII, so that no text from elsewhere can end a line.
impl fmt::Display for SmtpReply {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, line) in self.lines.iter().enumerate() {
            let joint = if place + 1 < self.lines.len() { '-' } else { ' ' };
            let line = line.replace(|it| !matches!(it, ' '..='~'), "?");
            write!(formatter, "{}{joint}{line:.LONGEST_TEXT$}\r\n", self.code)?;
        }
        Ok(())
    }
}
