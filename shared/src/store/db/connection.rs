//! A connection on loan from the pool, and what becomes of it when work is given up.

use std::time::Duration;

use counterfoil_migrations::with_version;
use deadpool::managed::Object;
use tokio::time::{Instant, timeout};
use tokio_postgres::{Client, Row};

use super::DbError;
use super::argument::{self, Argument};
use super::pool::{Connector, Pooled};

const PING_TIMEOUT: Duration = Duration::from_millis(700);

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
}

impl Connection {
    pub fn new(pooled: Object<Connector>, patience: Duration) -> Self {
        Self { pooled: Some(pooled), reusable: false, patience }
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
        Ok(timeout(self.patience, work).await.map_err(|_| DbError::TimedOut)??)
    }

    pub async fn query(&self, sql: &str, arguments: &[&dyn Argument]) -> Result<Vec<Row>, DbError> {
        let (sql, arguments) = (with_version(sql), argument::typed(arguments));
        self.within_time(self.client().query_typed(&sql, &arguments)).await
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
        } else {
            drop(Object::take(pooled));
        }
    }
}
