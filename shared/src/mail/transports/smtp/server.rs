//! `SMTP_URL`, and opening a session with the server that it names.

use std::str::FromStr;

use counterfoil_rules::delivery::{DeliveryReason, KnownReason};
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use percent_encoding::percent_decode_str;
use url::Url;

#[derive(Clone, Copy, PartialEq)]
enum Tls {
    None,
    Upgraded,
    FromTheStart,
}

#[derive(Clone)]
pub(crate) struct SmtpServer {
    host: String,
    port: u16,
    tls: Tls,
    credentials: Option<Credentials>,
}

impl FromStr for SmtpServer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORMS: &str = "must be smtp://host, smtp://host?tls=required or smtps://host, with any user:password@ percent-encoded";
        let url = Url::parse(text).map_err(|_| FORMS)?;
        let (tls, usual_port) = match (url.scheme(), url.query()) {
            ("smtp", None) => (Tls::None, 25),
            ("smtp", Some("tls=required")) => (Tls::Upgraded, 587),
            ("smtps", None) => (Tls::FromTheStart, 465),
            _ => return Err(FORMS.into()),
        };
        let host = url
            .host_str()
            .filter(|_| matches!(url.path(), "" | "/") && url.fragment().is_none())
            .ok_or(FORMS)?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let credentials = (!url.username().is_empty()).then(|| {
            Credentials::new(decoded(url.username()), decoded(url.password().unwrap_or_default()))
        });
        Ok(Self {
            host: host.trim_matches(['[', ']']).to_owned(),
            port: url.port().unwrap_or(usual_port),
            tls,
            credentials,
        })
    }
}

impl SmtpServer {
    /// The error is a reason for a receipt.
    pub(super) async fn connect(&self) -> Result<AsyncSmtpConnection, DeliveryReason> {
        let failed = |step: KnownReason| {
            move |error: Error| {
                error.status().map_or_else(
                    || step.into(),
                    |code| DeliveryReason::Other(format!("smtp_{code}")),
                )
            }
        };
        let (name, tls) = (ClientId::default(), || {
            TlsParameters::new(self.host.clone()).map_err(failed(KnownReason::TlsFailed))
        });
        let at_once = (self.tls == Tls::FromTheStart).then(tls).transpose()?;
        let opened = AsyncSmtpConnection::connect_tokio1(
            (self.host.as_str(), self.port),
            None,
            &name,
            at_once,
            None,
        )
        .await;
        let mut connection = opened.map_err(failed(KnownReason::ConnectionFailed))?;
        if self.tls == Tls::Upgraded {
            connection.starttls(tls()?, &name).await.map_err(|_| KnownReason::TlsFailed)?;
        }
        if let Some(credentials) = &self.credentials {
            connection
                .auth(DEFAULT_MECHANISMS, credentials)
                .await
                .map_err(|_| KnownReason::SmtpLoginFailed)?;
        }
        Ok(connection)
    }
}
