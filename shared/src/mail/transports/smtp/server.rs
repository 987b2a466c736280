//! An SMTP server, and opening a session with it.

use std::net::IpAddr;
use std::sync::OnceLock;

use counterfoil_rules::delivery::KnownReason;
use counterfoil_rules::delivery::refusal::Step;
use lettre::Address;
use lettre::message::header::HeaderValue;
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::commands::{Ehlo, Starttls};
use lettre::transport::smtp::extension::ClientId;
use native_tls::{Certificate, Protocol};
use tokio_native_tls::TlsConnector;

use super::failure::SmtpFailure;
use super::session::SmtpSession;
use crate::mail::reports::Provider;

const NO_TLS: SmtpFailure = SmtpFailure::Broken(Step::Helo, KnownReason::TlsFailed);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tls {
    Off,
    Upgraded,
    FromTheStart,
}

#[derive(Clone)]
pub(crate) struct SmtpServer {
    pub host: String,
    pub port: u16,
    pub tls: Tls,
    /// Trusted beside the system's.
    pub authorities: Vec<Certificate>,
    pub credentials: Option<Credentials>,
    pub helo: ClientId,
    pub provider: Option<Provider>,
    pub headers: Vec<HeaderValue>,
    pub return_path: Option<Address>,
}

pub(super) fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl SmtpServer {
    /// `kept` saves reading the system's roots for every connection.
    pub(super) async fn open_session(
        &self,
        kept: &OnceLock<TlsConnector>,
    ) -> Result<SmtpSession, SmtpFailure> {
        let tls = || match kept.get() {
            Some(connector) => Ok(connector),
            None => self.tls_connector().map(|built| kept.get_or_init(|| built)),
        };
        let hello = Ehlo::new(self.helo.clone());
        let mut session = SmtpSession::open(&self.host, self.port).await?;
        if self.tls == Tls::FromTheStart {
            session = session.encrypted(tls()?, &self.host).await?;
        }
        session.hear(Step::Greeting).await?;
        let mut offer = session.say(Step::Helo, &hello).await?;
        if self.tls == Tls::Upgraded {
            offer.extension("STARTTLS").ok_or(NO_TLS)?;
            session.say(Step::Helo, Starttls).await.map_err(|_| NO_TLS)?;
            session = session.encrypted(tls()?, &self.host).await?;
            offer = session.say(Step::Helo, &hello).await?;
        }
        if let Some(credentials) = &self.credentials {
            session.log_in(&offer, credentials).await?;
        }
        Ok(session)
    }

    fn tls_connector(&self) -> Result<TlsConnector, SmtpFailure> {
        let mut builder = native_tls::TlsConnector::builder();
        builder.min_protocol_version(Some(Protocol::Tlsv12));
        for authority in &self.authorities {
            builder.add_root_certificate(authority.clone());
        }
        builder.build().map(TlsConnector::from).map_err(|_| NO_TLS)
    }
}
