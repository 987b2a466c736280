//! One client's SMTP session.

use std::borrow::Cow;
use std::mem::take;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::addresses::Address;
use counterfoil_shared::telemetry::logs::millis_since;
use smtp_proto::{AUTH_LOGIN, AUTH_PLAIN, Error, Request};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Relay;
use super::data::{self, LARGEST_MESSAGE};
use super::message::Submission;
use super::reply::SmtpReply;
use super::service::Login;
use super::wire::{ClientStream, Hangup, Wire};

const MOST_RECIPIENTS: usize = 50;
const MOST_MISTAKES: usize = 10;
const LOGIN_WITHIN: Duration = Duration::from_secs(20);
/// From the login, and then from each message. No other command keeps a session open.
const MESSAGE_WITHIN: Duration = Duration::from_mins(5);

pub struct RelaySession<'a> {
    relay: &'a Relay,
    wire: Wire,
    deadline: Instant,
    needs_tls: bool,
    login: Option<Login>,
    /// From `MAIL` on.
    recipients: Option<Vec<Address>>,
}

impl<'a> RelaySession<'a> {
    pub fn new(relay: &'a Relay, stream: Box<dyn ClientStream>) -> Self {
        Self {
            relay,
            wire: Wire::new(stream),
            deadline: Instant::now() + LOGIN_WITHIN,
            needs_tls: relay.tls.is_some(),
            login: None,
            recipients: None,
        }
    }

    pub async fn converse(mut self, stop: &CancellationToken) {
        if let Err(Hangup::After(reply)) = self.answer_commands(stop).await {
            self.wire.say(&reply).await.ok();
        }
    }

    async fn answer_commands(&mut self, stop: &CancellationToken) -> Result<(), Hangup> {
        self.wire.say(&SmtpReply::new(220, "counterfoil ESMTP")).await?;
        let mut mistakes = 0;
        while mistakes < MOST_MISTAKES {
            let line = match self.recipients {
                Some(_) => self.wire.command(self.deadline).await?,
                None => (stop.run_until_cancelled(self.wire.command(self.deadline)).await)
                    .ok_or_else(|| Hangup::saying(421, "4.3.2 The relay is stopping"))??,
            };
            let reply = match Request::parse(&mut line.iter()) {
                Ok(Request::StartTls) if self.needs_tls => {
                    self.start_tls().await?;
                    continue;
                }
                Ok(request) => self.answer(request).await?,
                Err(error) => misspelt(&error),
            };
            if reply.code >= 400 {
                tracing::warn!(code = reply.code, cause = reply.lines[0], "refused");
            }
            if reply.closes() {
                return Err(Hangup::After(reply));
            }
            // A refused recipient or message is no mistake in the protocol.
            mistakes += usize::from(matches!(reply.code, 500..550));
            self.wire.say(&reply).await?;
        }
        Err(Hangup::saying(421, "4.7.0 Too many mistakes"))
    }

    async fn answer(&mut self, request: Request<Cow<'_, str>>) -> Result<SmtpReply, Hangup> {
        let reply = SmtpReply::new;
        Ok(match request {
            Request::Quit => reply(221, "2.0.0 Bye"),
            Request::Noop { .. } => SmtpReply::ok(),
            Request::Ehlo { .. } | Request::Helo { .. } | Request::Rset => {
                self.recipients = None;
                if matches!(request, Request::Ehlo { .. }) { self.offer() } else { SmtpReply::ok() }
            }
            _ if self.needs_tls => reply(530, "5.7.0 Use STARTTLS first"),
            Request::StartTls => reply(502, "5.5.1 STARTTLS is not on offer"),
            Request::Auth { .. } if self.login.is_some() => reply(503, "5.5.1 Already logged in"),
            Request::Auth { mechanism, initial_response } => {
                self.log_in(mechanism, &initial_response).await?
            }
            _ if self.login.is_none() => {
                reply(530, "5.7.0 Log in first, as a brand or default, with an API key")
            }
            Request::Mail { .. } if self.recipients.is_some() => {
                reply(503, "5.5.1 A message has been begun already")
            }
            Request::Mail { from } if from.size > LARGEST_MESSAGE => SmtpReply::too_large(),
            Request::Mail { .. } => {
                self.recipients = Some(Vec::new());
                SmtpReply::ok()
            }
            Request::Rcpt { to } => self.add_recipient(&to.address),
            Request::Data if self.recipients.as_ref().is_none_or(Vec::is_empty) => {
                reply(503, "5.5.1 The message has no recipient")
            }
            Request::Data => self.take_message().await?,
            _ => reply(502, "5.5.1 That command is not supported"),
        })
    }

    fn offer(&self) -> SmtpReply {
        let size = format!("SIZE {LARGEST_MESSAGE}");
        let next = if self.needs_tls { "STARTTLS" } else { "AUTH PLAIN LOGIN" };
        let lines = ["counterfoil", &size, "8BITMIME", "PIPELINING", "ENHANCEDSTATUSCODES", next];
        SmtpReply { code: 250, lines: lines.map(str::to_owned).into() }
    }

    async fn start_tls(&mut self) -> Result<(), Hangup> {
        let tls = self.relay.tls.as_ref().expect("only then is TLS needed").current();
        self.wire.say(&SmtpReply::new(220, "2.0.0 Go ahead")).await?;
        self.needs_tls = false;
        self.wire.encrypt(&tls, self.deadline).await
    }

    async fn log_in(&mut self, mechanism: u64, first: &str) -> Result<SmtpReply, Hangup> {
        let given = match mechanism {
            AUTH_PLAIN => self.response(first, "").await?.and_then(|all| {
                let (brand, key) = all.split_once('\0')?.1.split_once('\0')?;
                Some((brand.to_owned(), key.to_owned()))
            }),
            AUTH_LOGIN => match self.response(first, "Username:").await? {
                Some(brand) => self.response("", "Password:").await?.map(|key| (brand, key)),
                None => None,
            },
            _ => return Ok(SmtpReply::new(504, "5.5.4 Use AUTH PLAIN or AUTH LOGIN")),
        };
        let Some((brand, key)) = given else {
            return Ok(SmtpReply::new(501, "5.5.2 The login was cancelled, or is malformed"));
        };
        let login = Login { brand: brand.trim().to_lowercase(), key: key.trim().into() };
        if let Err(refusal) = self.relay.service.check(&login).await {
            return Ok(refusal);
        }
        (self.login, self.deadline) = (Some(login), Instant::now() + MESSAGE_WITHIN);
        Ok(SmtpReply::new(235, "2.7.0 Logged in"))
    }

    /// The one that came with the command, or else the answer to `challenge`.
    async fn response(&mut self, given: &str, challenge: &str) -> Result<Option<String>, Hangup> {
        let mut encoded = given.as_bytes().to_vec();
        if given.is_empty() {
            self.wire.say(&SmtpReply::new(334, BASE64_STANDARD.encode(challenge))).await?;
            encoded = self.wire.command(self.deadline).await?;
        }
        Ok(BASE64_STANDARD.decode(encoded.trim_ascii()).ok().and_then(|it| it.try_into().ok()))
    }

    fn add_recipient(&mut self, text: &str) -> SmtpReply {
        let Some(recipients) = &mut self.recipients else {
            return SmtpReply::new(503, "5.5.1 Use MAIL first");
        };
        match text.parse::<Address>() {
            Err(cause) => return SmtpReply::new(553, format!("5.1.3 The recipient {cause}")),
            Ok(address) if recipients.iter().any(|it| it.is(&address)) => {}
            Ok(_) if recipients.len() == MOST_RECIPIENTS => {
                return SmtpReply::new(452, "4.5.3 A message may have 50 recipients");
            }
            Ok(address) => recipients.push(address),
        }
        SmtpReply::ok()
    }

    async fn take_message(&mut self) -> Result<SmtpReply, Hangup> {
        self.wire.say(&SmtpReply::new(354, "End with <CR><LF>.<CR><LF>")).await?;
        let received = data::receive(&mut self.wire, &self.relay.large_messages).await?;
        let recipients = take(&mut self.recipients).unwrap_or_default();
        let reply = match &received {
            Some(received) => self.submit(&received.message, recipients).await,
            None => Err(SmtpReply::too_large()),
        };
        self.deadline = Instant::now() + MESSAGE_WITHIN;
        Ok(reply.unwrap_or_else(|refusal| refusal))
    }

    async fn submit(&self, message: &[u8], mut to: Vec<Address>) -> Result<SmtpReply, SmtpReply> {
        let (began, login) = (Instant::now(), self.login.as_ref().expect("MAIL needs a login"));
        let submission = Submission::read(message)
            .map_err(|cause| SmtpReply::new(554, format!("5.6.0 The message {cause}")))?;
        // The largest request first, so that a refusal comes before anybody has a receipt.
        to.sort_by_key(|address| std::cmp::Reverse(address.as_str().len()));
        let mut lines = Vec::new();
        for address in &to {
            let receipt_id = self.relay.service.submit(login, address, &submission).await?;
            let (id, latency_ms) = (receipt_id.map(tracing::field::display), millis_since(began));
            tracing::info!(
                receipt_id = id,
                brand = login.brand,
                bytes = message.len(),
                latency_ms,
                "relayed"
            );
            lines.push(
                receipt_id.map_or("2.0.0 Taken before".into(), |id| format!("2.0.0 Receipt {id}")),
            );
        }
        Ok(SmtpReply { code: 250, lines })
    }
}

fn misspelt(error: &Error) -> SmtpReply {
    match error {
        Error::InvalidRecipientAddress => {
            SmtpReply::new(553, "5.1.3 The recipient is not an address")
        }
        Error::InvalidSenderAddress => SmtpReply::new(553, "5.1.7 The sender is not an address"),
        Error::SyntaxError { syntax } => SmtpReply::new(501, format!("5.5.4 The form is {syntax}")),
        Error::InvalidParameter { .. } | Error::UnsupportedParameter { .. } => {
            SmtpReply::new(555, "5.5.4 A parameter is wrong, or not supported")
        }
        _ => SmtpReply::new(500, "5.5.1 That is not a command"),
    }
}

#[cfg(test)]
mod tests {
    use counterfoil_shared::settings::RelaySettings;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    /// What the relay says to a client that sends `bytes` and then falls silent. No service answers.
    async fn heard(relay: &Relay, bytes: &[u8], is_logged_in: bool) -> String {
        let (mut client, server) = duplex(1 << 20);
        client.write_all(bytes).await.unwrap();
        let mut session = RelaySession::new(relay, Box::new(server));
        session.login = is_logged_in.then(|| Login { brand: "default".into(), key: "k".into() });
        session.converse(&CancellationToken::new()).await;
        let mut heard = String::new();
        client.read_to_string(&mut heard).await.unwrap();
        heard
    }

    /// Its URL has no host, so that no request is ever made.
    fn relay() -> Relay {
        Relay::new("nowhere:", &RelaySettings { listen: None, identity: None }).unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn each_session_ends_with_its_cause() {
        let many: String = (0..51).map(|n| format!("RCPT TO:<u{n}@a.test>\r\n")).collect();
        for (sent, is_logged_in, last) in [
            (String::new(), false, "220 counterfoil ESMTP\r\n421 4.4.2"),
            ("x".repeat(5000), false, "500 5.5.2 The line is too long"),
            ("GET / HTTP/1.1\r\n".repeat(20), false, "421 4.7.0"),
            ("MAIL FROM:<>\r\n".into(), false, "530 5.7.0 Log in"),
            ("AUTH LOGIN\r\n*\r\n".into(), false, "334 VXNlcm5hbWU6\r\n501"),
            ("AUTH PLAIN AGEAYg==\r\n".into(), false, "454 4.7.0"),
            ("MAIL FROM:<> SIZE=4194305\r\n".into(), true, "552 5.3.4"),
            ("MAIL FROM:<>\r\nRCPT TO:<root@localhost>\r\nDATA\r\n".into(), true, "a dot\r\n503"),
            (format!("MAIL FROM:<>\r\n{many}"), true, "OK\r\n452 4.5.3"),
            (SUBMISSION.into(), true, "451 4.3.0"),
        ] {
            let heard = heard(&relay(), sent.as_bytes(), is_logged_in).await;
            assert!(heard.contains(last), "{sent:.60}: {heard}");
        }
    }

    const SUBMISSION: &str = "EHLO a\r\nMAIL FROM:<a@a.test> BODY=8BITMIME\r\nRCPT TO:<b@a.test>\r\n\
        DATA\r\nSubject: Hi\r\n\r\nHello\r\n.\r\nQUIT\r\n";

    #[test]
    fn fuzz_smtp_sessions() {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let (runtime, relay) = (runtime.enable_all().start_paused(true).build().unwrap(), relay());
        let logins = "AUTH LOGIN YQ==\r\nYg==\r\nAUTH PLAIN\r\nAGEAYg==\r\nRSET\r\nSTARTTLS\r\n";
        counterfoil_fuzz::bytes(&[SUBMISSION, logins], |sent| {
            for is_logged_in in [false, true] {
                let heard = runtime.block_on(heard(&relay, sent, is_logged_in));
                assert!(heard.lines().all(|line| line[..3].parse::<u16>().is_ok()), "{heard}");
                assert!(!heard.contains("Receipt") && (is_logged_in || !heard.contains("354 ")));
            }
        });
    }
}
