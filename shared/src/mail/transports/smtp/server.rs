//! An SMTP server, and opening a session with it.

use std::sync::OnceLock;

use counterfoil_rules::delivery::KnownReason;
use counterfoil_rules::delivery::refusal::Step;
use lettre::Address;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS, Mechanism};
use lettre::transport::smtp::commands::{Ehlo, Starttls};
use lettre::transport::smtp::extension::ClientId;
use native_tls::Certificate;
use secrecy::{ExposeSecret, SecretString};
use tokio_native_tls::TlsConnector;

use super::failure::SmtpFailure;
use super::oauth::{OAuthClient, TokenCache};
use super::session::SmtpSession;
use crate::mail::email::Header;
use crate::mail::reports::Provider;
use crate::mail::transports::http::Account;
use crate::mail::transports::tls;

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
    /// Empty without a login.
    pub user: String,
    pub password: SecretString,
    /// With this, the password is a client secret.
    pub oauth: Option<OAuthClient>,
    /// The provider's API, for its settings and its suppression list.
    pub api: Option<Account>,
    pub helo: ClientId,
    pub provider: Option<Provider>,
    pub headers: Vec<Header>,
    pub return_path: Option<Address>,
}

/// What a process keeps from one session to the next.
#[derive(Default)]
pub(super) struct Kept {
    /// It saves reading the system's roots for every connection.
    tls: OnceLock<TlsConnector>,
    token: TokenCache,
}

impl SmtpServer {
    pub(super) async fn open_session(&self, kept: &Kept) -> Result<SmtpSession, SmtpFailure> {
        let tls = || match kept.tls.get() {
            Some(connector) => Ok(connector),
            None => tls::connector(&self.authorities)
                .map(|built| kept.tls.get_or_init(|| built.into()))
                .map_err(|_| NO_TLS),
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
        session.offers_dsn = offer.extension("DSN").is_some();
        let login = |secret: &SecretString| {
            Credentials::new(self.user.clone(), secret.expose_secret().into())
        };
        if let Some(client) = &self.oauth {
            let token = kept.token.get(client, &self.password, &self.authorities).await;
            let token = token.ok_or(SmtpFailure::Broken(Step::Login, KnownReason::OauthFailed))?;
            let logged_in =
                session.log_in(&offer, &login(&token.secret), &[Mechanism::Xoauth2]).await;
            if logged_in.is_err() {
                kept.token.forget(&token).await;
            }
            logged_in?;
            session.good_until = Some(token.renew_at);
        } else if !self.user.is_empty() {
            session.log_in(&offer, &login(&self.password), DEFAULT_MECHANISMS).await?;
        }
        Ok(session)
    }
}
