//! `counterfoil serve`: the routes and the workers in one process.

mod connection;
mod listener;
mod memory;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use counterfoil_shared::mail::Origin;
use counterfoil_shared::settings::{self, Settings, SettingsError, needs};
use counterfoil_shared::telemetry::logs;
use counterfoil_shared::use_cases::app::App;
use counterfoil_shared::use_cases::doctor;
use counterfoil_shared::{http, workers};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub use listener::bind;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Role {
    /// The API and the workers
    #[default]
    All,
    /// Only the API
    Api,
    /// Only sending, webhooks and retention, with /livez, /healthz and /metrics
    Worker,
}

pub async fn run(role: Role) -> Result<()> {
    memory::give_back_large_blocks();
    let mut _log = None;
    let service = Service::new(settings::environment(), role, |settings| {
        _log = Some(logs::init_lossy(settings.process.log_level, std::io::stdout()));
        doctor::warn_about(settings);
    })?;
    let stop = on_stop_signal()?;
    let listener = bind(service.app.settings.process.listen, "LISTEN")?;
    tracing::info!(address = %listener.local_addr()?, "listening");
    service.run(listener, stop).await;
    tracing::info!("stopped");
    Ok(())
}

pub struct Service {
    pub app: Arc<App>,
    pub router: Router,
    /// For a process that has workers.
    origin: Option<Origin>,
    waker: Arc<Notify>,
}

impl Service {
    /// `on_settings` comes before anything that logs, since the settings say how to.
    pub fn new(
        variables: impl Iterator<Item = (String, String)>,
        role: Role,
        on_settings: impl FnOnce(&Settings),
    ) -> Result<Self, SettingsError> {
        type Api = (needs::Core, (needs::ProductName, needs::ApiKeys));
        let (settings, core, origin) = match role {
            Role::All => Settings::load::<(Api, Origin)>(variables)
                .map(|(settings, ((core, _), origin))| (settings, core, Some(origin))),
            Role::Api => {
                Settings::load::<Api>(variables).map(|(settings, (core, _))| (settings, core, None))
            }
            Role::Worker => Settings::load(variables)
                .map(|(settings, (core, origin))| (settings, core, Some(origin))),
        }?;
        on_settings(&settings);
        let waker = Arc::new(Notify::new());
        let app = Arc::new(App::new(settings, core)?.with_waker(waker.clone()));
        let routes = if role == Role::Worker { http::worker_routes() } else { http::all_routes() };
        Ok(Self { router: http::router(&app, routes), app, origin, waker })
    }

    /// After `stop`, finishes the requests and then the emails that are under way.
    pub async fn run(self, listener: TcpListener, stop: CancellationToken) {
        let workers = self
            .origin
            .map(|origin| tokio::spawn(workers::run(self.app, origin, self.waker, stop.clone())));
        let accepting = tokio::spawn(listener::accept_until(listener, self.router, stop));
        // A panic in either ends the process, so that it does not live on without half its work.
        let working = async {
            match workers {
                Some(workers) => workers.await,
                None => Ok(()),
            }
        };
        if let Err(failure) = tokio::try_join!(accepting, working) {
            std::panic::resume_unwind(failure.into_panic());
        }
    }
}

/// Cancelled by SIGTERM or Ctrl-C.
pub fn on_stop_signal() -> Result<CancellationToken> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let stop = CancellationToken::new();
    let guard = stop.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        drop(guard);
    });
    Ok(stop)
}
