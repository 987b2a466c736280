//! What follows `DATA`. Only CR LF . CR LF ends it, so no other line ending can begin a second message.

use std::time::Duration;

use counterfoil_rules::content::{LARGEST_REQUEST, SMALL};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use super::reply::SmtpReply;
use super::wire::{Hangup, Wire};

pub const LARGEST_MESSAGE: usize = LARGEST_REQUEST;
/// A client listens only once it has sent everything, so this much is read for the refusal to be heard.
const MOST_READ: usize = 8 * LARGEST_MESSAGE;
const READ_AT_ONCE: usize = 64 * 1024;
const LONGEST_SILENCE: Duration = Duration::from_secs(20);
const WHOLE_WITHIN: Duration = Duration::from_mins(2);

pub struct Received<'a> {
    pub message: Vec<u8>,
    /// A large message's place among the few that are in memory at once.
    _room: Option<SemaphorePermit<'a>>,
}

/// `None` if it is too large.
pub async fn receive<'a>(
    wire: &mut Wire,
    large_messages: &'a Semaphore,
) -> Result<Option<Received<'a>>, Hangup> {
    let (end, mut room) = (Instant::now() + WHOLE_WITHIN, None);
    let (mut message, mut line, mut last_two, mut size) = (Vec::new(), Vec::new(), *b"\r\n", 0);
    loop {
        line.clear();
        wire.read_line(&mut line, READ_AT_ONCE, end.min(Instant::now() + LONGEST_SILENCE)).await?;
        if last_two == *b"\r\n" && line == b".\r\n" {
            return Ok((size <= LARGEST_MESSAGE).then_some(Received { message, _room: room }));
        }
        let is_stuffed = match last_two {
            [b'\r', b'\n'] => line.starts_with(b".") && line != b".\n",
            // A client that leaves line feeds bare may not count them as line endings.
            [_, b'\n'] => line.starts_with(b".."),
            _ => false,
        };
        last_two = line.last_chunk().copied().unwrap_or([last_two[1], line[0]]);
        let kept = &line[usize::from(is_stuffed)..];
        size += kept.len();
        if size > MOST_READ {
            return Err(Hangup::After(SmtpReply::too_large()));
        } else if size > LARGEST_MESSAGE {
            (message, room) = (Vec::new(), None);
            continue;
        } else if size > SMALL && room.is_none() {
            let granted = timeout_at(end, large_messages.acquire()).await.ok().and_then(Result::ok);
            let busy = || Hangup::saying(421, "4.3.2 Too many large messages are under way");
            room = Some(granted.ok_or_else(busy)?);
        }
        message.extend_from_slice(kept);
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncWriteExt, duplex, empty, join, repeat};

    use super::*;

    async fn read(wire: &mut Wire) -> Result<Option<Vec<u8>>, Hangup> {
        Ok(receive(wire, &Semaphore::new(1)).await?.map(|received| received.message))
    }

    fn sending(bytes: &[u8]) -> Wire {
        Wire::new(Box::new(join(std::io::Cursor::new(bytes.to_vec()), empty())))
    }

    #[tokio::test]
    async fn no_other_line_ending_ends_a_message() {
        for fake in ["\n.\n", "\n.\r\n", "\r\n.\n", "\r.\r", "\r.\r\n", "\r\r\n \r\n\0.\r\n"] {
            let message = format!("first{fake}MAIL FROM:<a@b.test>\r\n");
            let read = read(&mut sending(format!("{message}.\r\n").as_bytes())).await;
            assert_eq!(read, Ok(Some(message.into_bytes())), "{fake:?}");
        }
    }

    #[tokio::test]
    async fn dots_are_unstuffed_only_at_the_start_of_a_line() {
        let long = "x".repeat(READ_AT_ONCE);
        let sent = format!("..\r\n..a\nb\n..c\n.d\r\n{long}.\r\n{}\r\n.\r\n", &long[1..]);
        let meant = format!(".\r\n.a\nb\n.c\n.d\r\n{long}.\r\n{}\r\n", &long[1..]);
        assert_eq!(read(&mut sending(sent.as_bytes())).await, Ok(Some(meant.into_bytes())));
    }

    #[tokio::test]
    async fn a_large_message_is_heard_out_and_an_endless_one_is_not() {
        let large = "x".repeat(LARGEST_MESSAGE) + "\r\n.\r\n";
        assert_eq!(read(&mut sending(large.as_bytes())).await, Ok(None));
        let mut endless = Wire::new(Box::new(join(repeat(b'x'), empty())));
        assert_eq!(read(&mut endless).await, Err(Hangup::After(SmtpReply::too_large())));
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_that_drips_is_cut_off() {
        let ((mut client, server), began) = (duplex(64), Instant::now());
        tokio::spawn(async move {
            while client.write_all(b"x\r\n").await.is_ok() {
                tokio::time::sleep(LONGEST_SILENCE / 2).await;
            }
        });
        let ended = read(&mut Wire::new(Box::new(server))).await;
        assert!(matches!(ended, Err(Hangup::After(SmtpReply { code: 421, .. }))));
        assert_eq!(began.elapsed(), WHOLE_WITHIN);
    }

    #[test]
    fn fuzz_message_data() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        counterfoil_fuzz::text(&["a\r\n.\r\nb\n.\n..c\r.\r\n", ".\r\n"], |text| {
            let message = format!("{text}\r\n");
            let stuffed = format!("\n{message}").replace("\n.", "\n..");
            let sent = format!("{}.\r\nQUIT\r\n", &stuffed[1..]);
            let read = runtime.block_on(read(&mut sending(sent.as_bytes())));
            assert_eq!(read, Ok(Some(message.into_bytes())));
        });
    }
}
