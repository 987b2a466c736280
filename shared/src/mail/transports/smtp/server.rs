//! An SMTP server, and opening a session with it.

use std::error::Error as StdError;
use std::net::IpAddr;
use std::sync::OnceLock;

use counterfoil_rules::delivery::refusal::{Refusal, Step, Verdict};
use counterfoil_rules::delivery::{DeliveryReason, KnownReason, SendResult, Suspect};
use lettre::Address;
use lettre::message::header::HeaderValue;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, Certificate, TlsParameters};
use lettre::transport::smtp::extension::ClientId;

use crate::mail::reports::Provider;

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

/// Why a step of a session did not succeed.
pub(super) enum Failure {
    Refused(Step, Refusal),
    Broken(Step, KnownReason),
}

impl Failure {
    /// `unanswered` is the reason if the server gave no reply.
    pub fn at(step: Step, unanswered: KnownReason) -> impl Fn(Error) -> Self {
        move |error| match error.status() {
            Some(code) => {
                let text = error.source().map(ToString::to_string).unwrap_or_default();
                Self::Refused(step, Refusal::classify(step, code.into(), &text))
            }
            None => Self::Broken(step, tls_fault(&error).unwrap_or(unanswered)),
        }
    }

    pub fn is_connection_limit(&self) -> bool {
        matches!(self, Self::Refused(_, Refusal { verdict: Verdict::ConnectionLimit, .. }))
    }

    /// A refusal of this one email does. After any other failure the server may be closing.
    pub fn leaves_the_session_open(&self) -> bool {
        matches!(self, Self::Refused(_, refusal)
            if !matches!(refusal.verdict, Verdict::ConnectionLimit | Verdict::TransportFault))
    }

    pub fn into_reason(self) -> DeliveryReason {
        match self {
            Self::Refused(_, refusal) => DeliveryReason::named(refusal.reason),
            Self::Broken(_, reason) => reason.into(),
        }
    }
}

impl From<Failure> for SendResult {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(step, refusal) => Self::of_refusal(step, refusal),
            Failure::Broken(step @ Step::Message, reason) => {
                Self::Unknown(reason.into(), Suspect::at(step))
            }
            Failure::Broken(step, reason) => Self::Faulted(reason.into(), Suspect::at(step)),
        }
    }
}

/// native-tls gives OpenSSL's verdict on a certificate only as text.
fn tls_fault(error: &Error) -> Option<KnownReason> {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    let text = causes.find(|cause| cause.is::<native_tls::Error>())?.to_string();
    Some(if !text.contains("certificate") {
        KnownReason::TlsFailed
    } else if text.contains("mismatch") {
        KnownReason::TlsCertificateWrongHost
    } else if text.contains("expired") {
        KnownReason::TlsCertificateExpired
    } else {
        KnownReason::TlsCertificateUntrusted
    })
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl SmtpServer {
    pub fn exposes_its_login(&self) -> bool {
        self.credentials.is_some() && self.tls == Tls::Off && !is_loopback(&self.host)
    }

    /// `kept` saves reading the system's roots for every connection.
    pub(super) async fn connect(
        &self,
        kept: &OnceLock<TlsParameters>,
    ) -> Result<AsyncSmtpConnection, Failure> {
        let tls = || match kept.get() {
            Some(parameters) => Ok(parameters.clone()),
            None => self.tls_parameters().map(|built| kept.get_or_init(|| built).clone()),
        };
        let at_once = (self.tls == Tls::FromTheStart).then(tls).transpose()?;
        let address = (self.host.as_str(), self.port);
        let mut connection =
            AsyncSmtpConnection::connect_tokio1(address, None, &self.helo, at_once, None)
                .await
                .map_err(Failure::at(Step::Greeting, KnownReason::ConnectionFailed))?;
        if self.tls == Tls::Upgraded {
            connection.starttls(tls()?, &self.helo).await.map_err(|error| {
                Failure::Broken(Step::Helo, tls_fault(&error).unwrap_or(KnownReason::TlsFailed))
            })?;
        }
        if let Some(credentials) = &self.credentials {
            (connection.auth(DEFAULT_MECHANISMS, credentials).await)
                .map_err(Failure::at(Step::Login, KnownReason::SmtpLoginFailed))?;
        }
        Ok(connection)
    }

    fn tls_parameters(&self) -> Result<TlsParameters, Failure> {
        let builder = TlsParameters::builder(self.host.clone());
        let trusting = (self.authorities.iter().cloned())
            .fold(builder, |builder, authority| builder.add_root_certificate(authority));
        trusting.build().map_err(|_| Failure::Broken(Step::Helo, KnownReason::TlsFailed))
    }
}
