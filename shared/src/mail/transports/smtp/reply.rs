//! Reading one reply. lettre's reader buffers a line of any length, and refuses a code without text
//! or with text that is not UTF-8.

use counterfoil_rules::delivery::KnownReason;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

/// Of all its lines together. RFC 5321 allows 512 for each, and real replies have a few.
const MOST_BYTES: u64 = 64 * 1024;

#[derive(Debug, PartialEq)]
pub(super) struct RawReply {
    pub code: u16,
    /// Its lines, without their codes.
    pub text: String,
}

impl RawReply {
    pub async fn read(stream: impl AsyncBufRead + Unpin) -> Result<Self, KnownReason> {
        let (mut bounded, mut lines) = (stream.take(MOST_BYTES), Vec::new());
        loop {
            let mut line = Vec::new();
            bounded.read_until(b'\n', &mut line).await.map_err(|_| KnownReason::ConnectionLost)?;
            if !line.ends_with(b"\n") {
                return Err(match bounded.limit() {
                    0 => KnownReason::SmtpReplyUnreadable,
                    _ => KnownReason::ConnectionLost,
                });
            }
            let (code, text, is_last) = parts(&line).ok_or(KnownReason::SmtpReplyUnreadable)?;
            lines.push(String::from_utf8_lossy(text).into_owned());
            if is_last {
                return Ok(Self { code, text: lines.join("\n") });
            }
        }
    }

    /// In an answer to `EHLO`, the parameters of an extension, if it is on offer.
    pub fn extension(&self, name: &str) -> Option<Vec<&str>> {
        self.text.lines().skip(1).find_map(|line| {
            // Older servers write `AUTH=LOGIN`.
            let mut words = line.split([' ', '=']);
            words.next()?.eq_ignore_ascii_case(name).then(|| words.collect())
        })
    }
}

fn parts(line: &[u8]) -> Option<(u16, &[u8], bool)> {
    let (code, rest) = line.trim_ascii_end().split_at_checked(3)?;
    let code = str::from_utf8(code).ok()?.parse().ok().filter(|code| (200..600).contains(code))?;
    match rest {
        [] => Some((code, rest, true)),
        [b' ', text @ ..] => Some((code, text, true)),
        [b'-', text @ ..] => Some((code, text, false)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    /// With how many bytes it took.
    fn read(sent: &[u8]) -> (Result<RawReply, KnownReason>, usize) {
        let mut rest = sent;
        (RawReply::read(&mut rest).now_or_never().unwrap(), sent.len() - rest.len())
    }

    #[test]
    fn a_code_is_read_whatever_text_follows_it() {
        for (sent, code, text) in [
            (&b"250\r\n"[..], 250, ""),
            (b"550 \n", 550, ""),
            (b"550 5.1.1 \xce\xde\r\n", 550, "5.1.1 \u{fffd}\u{fffd}"),
            (b"451-One\r\n451-\r\n451 Two\r\n250 The next\r\n", 451, "One\n\nTwo"),
        ] {
            assert_eq!(read(sent).0, Ok(RawReply { code, text: text.into() }));
        }
    }

    #[test]
    fn a_reply_that_never_ends_is_cut_off() {
        for endless in ["x", "x\r\n250-"] {
            let sent = format!("250-{}", endless.repeat(1_000_000));
            let cut_off = (Err(KnownReason::SmtpReplyUnreadable), MOST_BYTES as usize);
            assert_eq!(read(sent.as_bytes()), cut_off);
        }
    }

    #[test]
    fn half_a_reply_or_another_protocol_is_no_reply() {
        assert_eq!(read(b"250-One\r\n250 Tw").0, Err(KnownReason::ConnectionLost));
        assert_eq!(read(b"HTTP/1.1 400\r\n").0, Err(KnownReason::SmtpReplyUnreadable));
    }

    #[test]
    fn fuzz_smtp_reply_lines() {
        let samples = ["250-mail.test\r\n250-AUTH=LOGIN PLAIN\r\n250 STARTTLS\r\n", "550\r\n"];
        counterfoil_fuzz::bytes(&samples, |sent| {
            if let (Ok(reply), taken) = read(sent) {
                let last = sent[..taken - 1].rsplit(|&byte| byte == b'\n').next().unwrap();
                assert!(last.starts_with(reply.code.to_string().as_bytes()));
                assert!(reply.extension("AUTH").is_none() || reply.text.contains('\n'));
            }
        });
    }
}
