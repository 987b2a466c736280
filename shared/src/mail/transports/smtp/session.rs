//! One connection to an SMTP server: commands and their replies, encryption and the login.

use std::fmt::Display;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::delivery::KnownReason;
use counterfoil_rules::delivery::refusal::{SmtpRefusal, Step};
use jiff::Timestamp;
use lettre::transport::smtp::authentication::{Credentials, Mechanism};
use lettre::transport::smtp::commands::Auth;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_native_tls::TlsConnector;

use super::failure::SmtpFailure;
use super::reply::RawReply;
use crate::mail::transports::tls;

/// `LOGIN` asks for the name, and then for the password.
const MOST_CHALLENGES: usize = 2;

trait SmtpStream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> SmtpStream for T {}

pub(super) struct SmtpSession {
    stream: BufReader<Box<dyn SmtpStream>>,
    /// Whether the server takes a request for delivery status notifications.
    pub offers_dsn: bool,
    /// When the token that it logged in with should no longer be relied on.
    pub good_until: Option<Timestamp>,
}

impl SmtpSession {
    fn over(stream: Box<dyn SmtpStream>) -> Self {
        Self { stream: BufReader::new(stream), offers_dsn: false, good_until: None }
    }

    pub async fn open(host: &str, port: u16) -> Result<Self, SmtpFailure> {
        let stream = (TcpStream::connect((host, port)).await)
            .map_err(|_| SmtpFailure::Broken(Step::Greeting, KnownReason::ConnectionFailed))?;
        Ok(Self::over(Box::new(stream)))
    }

    /// What was read ahead in the clear is dropped, since anybody could have sent it.
    pub async fn encrypted(
        self,
        connector: &TlsConnector,
        host: &str,
    ) -> Result<Self, SmtpFailure> {
        let stream = (connector.connect(host, self.stream.into_inner()).await)
            .map_err(|error| SmtpFailure::Broken(Step::Helo, tls::fault(&error)))?;
        Ok(Self::over(Box::new(stream)))
    }

    /// `offer` is the server's answer to `EHLO`.
    pub async fn log_in(
        &mut self,
        offer: &RawReply,
        login: &Credentials,
        mechanisms: &[Mechanism],
    ) -> Result<(), SmtpFailure> {
        const FAILED: SmtpFailure = SmtpFailure::Broken(Step::Login, KnownReason::SmtpLoginFailed);
        let offered = offer.extension("AUTH").unwrap_or_default();
        let is_offered =
            |it: &&Mechanism| offered.iter().any(|name| name.eq_ignore_ascii_case(&it.to_string()));
        let mechanism = *mechanisms.iter().find(is_offered).ok_or(FAILED)?;
        let mut challenge = None;
        for _ in 0..=MOST_CHALLENGES {
            let command = Auth::new(mechanism, login.clone(), challenge).map_err(|_| FAILED)?;
            let reply = self.say(Step::Login, command).await?;
            if reply.code < 300 {
                return Ok(());
            }
            let decoded = BASE64_STANDARD.decode(reply.text).map_err(|_| FAILED)?;
            challenge = Some(String::from_utf8_lossy(&decoded).into_owned());
        }
        Err(FAILED)
    }

    pub async fn say(
        &mut self,
        step: Step,
        command: impl Display,
    ) -> Result<RawReply, SmtpFailure> {
        self.write(step, command.to_string()).await?;
        self.hear(step).await
    }

    pub async fn write(&mut self, step: Step, text: String) -> Result<(), SmtpFailure> {
        let lost = |_| SmtpFailure::Broken(step, KnownReason::ConnectionLost);
        self.stream.write_all(text.as_bytes()).await.map_err(lost)?;
        self.stream.flush().await.map_err(lost)
    }

    /// The reply, if it lets the session go on from `step`.
    pub async fn hear(&mut self, step: Step) -> Result<RawReply, SmtpFailure> {
        let reply =
            RawReply::read(&mut self.stream).await.map_err(|why| SmtpFailure::Broken(step, why))?;
        match (step, reply.code / 100) {
            (_, 4 | 5) => Err(SmtpFailure::Refused(
                step,
                SmtpRefusal::classify(step, reply.code, &reply.text),
                format!("{} {}", reply.code, reply.text),
            )),
            (Step::Data | Step::Login, 3) => Ok(reply),
            (Step::Data, _) | (_, 3) => {
                Err(SmtpFailure::Broken(step, KnownReason::SmtpReplyUnreadable))
            }
            _ => Ok(reply),
        }
    }
}
