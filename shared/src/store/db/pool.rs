//! The pool's connections, each of which knows how long it has been idle.

use std::time::Duration;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use tokio::time::Instant;
use tokio_postgres::{Client, Config, Error};
use tokio_util::task::AbortOnDropHandle;

use super::tls::LazyTls;

/// A connection that sat idle, or in a frozen Lambda, may be dead without having been closed.
const TRUSTED_WHILE_IDLE: Duration = Duration::from_secs(10);

pub(super) struct Connector {
    pub config: Config,
    pub tls: LazyTls,
}

pub(super) struct Pooled {
    pub client: Client,
    pub idle_since: Instant,
    _socket: AbortOnDropHandle<Result<(), Error>>,
}

impl Pooled {
    pub fn may_be_dead(&self) -> bool {
        self.idle_since.elapsed() >= TRUSTED_WHILE_IDLE
    }
}

impl Manager for Connector {
    type Type = Pooled;
    type Error = Error;

    async fn create(&self) -> Result<Pooled, Error> {
        let (client, socket) = self.config.connect(self.tls.clone()).await?;
        let _socket = AbortOnDropHandle::new(tokio::spawn(socket));
        Ok(Pooled { client, idle_since: Instant::now(), _socket })
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<Error> {
        if pooled.client.is_closed() { Err(RecycleError::message("closed")) } else { Ok(()) }
    }
}
