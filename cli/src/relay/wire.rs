//! A client's connection, on which every read and write is bounded in time and in length.

use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_native_tls::TlsAcceptor;

use super::reply::SmtpReply;

/// RFC 5321 allows 512 bytes, and a login needs more.
const LONGEST_COMMAND: usize = 2048;
const WRITTEN_WITHIN: Duration = Duration::from_secs(10);

pub trait ClientStream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> ClientStream for T {}

pub struct Wire(BufReader<Box<dyn ClientStream>>);

/// Why the session cannot go on.
#[derive(Debug, PartialEq)]
pub enum Hangup {
    Gone,
    After(SmtpReply),
}

impl Hangup {
    pub fn saying(code: u16, text: &str) -> Self {
        Self::After(SmtpReply::new(code, text))
    }
}

impl Wire {
    pub fn new(stream: Box<dyn ClientStream>) -> Self {
        Self(BufReader::new(stream))
    }

    pub async fn say(&mut self, reply: &SmtpReply) -> Result<(), Hangup> {
        let write = async {
            self.0.write_all(reply.to_string().as_bytes()).await?;
            self.0.flush().await
        };
        timeout(WRITTEN_WITHIN, write).await.ok().and_then(Result::ok).ok_or(Hangup::Gone)
    }

    /// With its line ending.
    pub async fn command(&mut self, deadline: Instant) -> Result<Vec<u8>, Hangup> {
        let mut line = Vec::new();
        self.read_line(&mut line, LONGEST_COMMAND, deadline).await?;
        if line.ends_with(b"\n") {
            Ok(line)
        } else {
            Err(Hangup::saying(500, "5.5.2 The line is too long"))
        }
    }

    /// Appends up to a line feed, or else `most` bytes.
    pub async fn read_line(
        &mut self,
        to: &mut Vec<u8>,
        most: usize,
        deadline: Instant,
    ) -> Result<(), Hangup> {
        let mut limited = (&mut self.0).take(most as u64);
        let too_slow = || Hangup::saying(421, "4.4.2 The client is too slow");
        // A timeout is not looked at while there is something to read.
        if Instant::now() >= deadline {
            return Err(too_slow());
        }
        match timeout_at(deadline, limited.read_until(b'\n', to)).await {
            Err(_) => Err(too_slow()),
            Ok(Ok(read)) if read == most || (read > 0 && to.ends_with(b"\n")) => Ok(()),
            Ok(_) => Err(Hangup::Gone),
        }
    }

    /// What was read ahead in the clear is dropped, since anybody could have sent it.
    pub async fn encrypt(&mut self, tls: &TlsAcceptor, deadline: Instant) -> Result<(), Hangup> {
        let plain = std::mem::replace(self, Self::new(Box::new(tokio::io::empty())));
        let Ok(Ok(stream)) = timeout_at(deadline, tls.accept(plain.0.into_inner())).await else {
            tracing::warn!("a TLS handshake failed; the client may not trust the certificate");
            return Err(Hangup::Gone);
        };
        *self = Self::new(Box::new(stream));
        Ok(())
    }
}
