//! `counterfoil relay`: takes SMTP submissions, and asks the service for an email for each recipient.
//! It keeps no state, and knows nothing of flows or the database.

mod data;
mod message;
mod parts;
mod reply;
mod service;
mod session;
mod tls;
mod wire;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use counterfoil_shared::settings::{self, RelaySettings, Settings, needs};
use counterfoil_shared::telemetry::logs;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::serve::{bind, on_stop_signal};
use service::Submitter;
use session::RelaySession;
use tls::Certified;

pub const USUAL_ADDRESS: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 2525);
const MOST_CONNECTIONS: usize = 256;
const MOST_LARGE_MESSAGES: usize = 4;

pub struct Relay {
    service: Submitter,
    tls: Option<Certified>,
    large_messages: Semaphore,
}

pub async fn run() -> Result<()> {
    let (settings, needs::PublicUrl(url)) = Settings::load(settings::environment())?;
    let _log = logs::init_lossy(settings.process.log_level, std::io::stdout());
    let (relay, stop) = (Relay::new(&url, &settings.relay)?, on_stop_signal()?);
    let listener = bind(settings.relay.listen.unwrap_or(USUAL_ADDRESS), "RELAY_LISTEN")?;
    tracing::info!(address = %listener.local_addr()?, "listening");
    relay.accept_until(listener, stop).await;
    tracing::info!("stopped");
    Ok(())
}

impl Relay {
    pub fn new(service_url: &str, settings: &RelaySettings) -> Result<Self> {
        Ok(Self {
            service: Submitter::new(service_url)?,
            tls: settings.identity.clone().map(Certified::read).transpose()?,
            large_messages: Semaphore::new(MOST_LARGE_MESSAGES),
        })
    }

    /// After `stop`, finishes the messages that are under way. A client past the limit waits for its
    /// greeting, since few programs would try again after a refusal.
    pub async fn accept_until(self, listener: TcpListener, stop: CancellationToken) {
        let (relay, sessions) = (Arc::new(self), TaskTracker::new());
        let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        let accept = async || (Arc::clone(&room).acquire_owned().await, listener.accept().await);
        while let Some((place, accepted)) = stop.run_until_cancelled(accept()).await {
            match accepted {
                Ok((stream, _)) => {
                    stream.set_nodelay(true).ok();
                    let (relay, stop) = (Arc::clone(&relay), stop.clone());
                    sessions.spawn(async move {
                        RelaySession::new(&relay, Box::new(stream)).converse(&stop).await;
                        drop(place);
                    });
                }
                Err(error) => {
                    tracing::warn!(cause = %error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(listener);
        sessions.close();
        sessions.wait().await;
    }
}
