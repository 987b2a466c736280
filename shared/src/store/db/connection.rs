//! A connection on loan from the pool, and what becomes of it when work is given up.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use deadpool::managed::Object;
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};
use tokio_postgres::{Client, Row};

use super::DbError;
use super::argument::{self, Argument};
use super::pool::{Connector, Pooled};
use super::tls::LazyTls;

const PING_TIMEOUT: Duration = Duration::from_millis(700);
const CANCEL_AGAIN_AFTER: Duration = Duration::from_millis(250);
const CANCEL_FOR: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub(crate) enum Statement<'a> {
    Command(&'a str),
    Query(&'a str, &'a [&'a dyn Argument]),
}

/// Goes back to the pool only when it is known to be outside a transaction. Otherwise, after an
/// error or a dropped future, it is closed, and the server rolls back whatever was open.
pub(super) struct Connection {
    pooled: Option<Object<Connector>>,
    pub reusable: bool,
    patience: Duration,
    unanswered: AtomicUsize,
    tls: Arc<LazyTls>,
}

impl Connection {
    pub fn new(pooled: Object<Connector>, patience: Duration, tls: Arc<LazyTls>) -> Self {
        Self { pooled: Some(pooled), reusable: false, patience, unanswered: 0.into(), tls }
    }

    fn pooled(&self) -> &Pooled {
        self.pooled.as_ref().expect("only taken on drop")
    }

    fn client(&self) -> &Client {
        &self.pooled().client
    }

    /// Tells a dead connection from a slow statement, long before that would time out.
    pub async fn ping_if_idle(&self) -> Result<(), DbError> {
        if !self.pooled().may_be_dead() {
            return Ok(());
        }
        timeout(PING_TIMEOUT, self.batch("SELECT")).await.map_err(|_| DbError::ConnectionLost)?
    }

    pub async fn run(&self, statement: &Statement<'_>) -> Result<Vec<Row>, DbError> {
        match *statement {
            Statement::Command(sql) => self.batch(sql).await.map(|()| Vec::new()),
            Statement::Query(sql, arguments) => self.query(sql, arguments).await,
        }
    }

    async fn within_time<T>(
        &self,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, DbError> {
        self.unanswered.fetch_add(1, Relaxed);
        let answer = timeout(self.patience, work).await.map_err(|_| DbError::TimedOut)?;
        self.unanswered.fetch_sub(1, Relaxed);
        Ok(answer?)
    }

    pub async fn query(&self, sql: &str, arguments: &[&dyn Argument]) -> Result<Vec<Row>, DbError> {
        self.within_time(self.client().query_typed(sql, &argument::typed(arguments))).await
    }

    pub async fn execute(&self, sql: &str, arguments: &[&dyn Argument]) -> Result<u64, DbError> {
        self.within_time(self.client().execute_typed(sql, &argument::typed(arguments))).await
    }

    pub async fn batch(&self, sql: &str) -> Result<(), DbError> {
        self.within_time(self.client().batch_execute(sql)).await
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let Some(mut pooled) = self.pooled.take() else { return };
        if self.reusable {
            pooled.idle_since = Instant::now();
            return;
        }
        let pooled = Object::take(pooled);
        if *self.unanswered.get_mut() > 0
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(cancel(pooled, LazyTls::clone(&self.tls)));
        }
    }
}

/// A backend that waits for a lock does not notice that its client has gone, so closing alone would
/// leave one behind for each request that gave up. The connection stays open meanwhile, or a pooler
/// could not tell whose statement to cancel. It is never used again, as a cancel may arrive late.
async fn cancel(pooled: Pooled, tls: LazyTls) {
    let token = pooled.client.cancel_token();
    // A cancel that arrives between two pipelined statements has no effect.
    let keep_cancelling = async {
        while token.cancel_query(tls.clone()).await.is_ok() {
            sleep(CANCEL_AGAIN_AFTER).await;
        }
    };
    tokio::select! {
        _all_answered = pooled.client.batch_execute("ROLLBACK") => {}
        _ = timeout(CANCEL_FOR, keep_cancelling) => {}
    }
}
