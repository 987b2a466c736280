//! A connection on loan from the pool, and what becomes of it when work is given up.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use deadpool_postgres::{ClientWrapper, Object};
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};
use tokio_postgres::Row;

use super::DbError;
use super::argument::{self, Argument};
use super::tls::LazyTls;

const CANCEL_AGAIN_AFTER: Duration = Duration::from_millis(250);
const CANCEL_FOR: Duration = Duration::from_secs(3);

/// Goes back to the pool only when it is known to be outside a transaction. Otherwise, after an
/// error or a dropped future, it is closed, and the server rolls back whatever was open.
pub(super) struct Connection {
    client: Option<Object>,
    pub reusable: bool,
    patience: Duration,
    unanswered: AtomicUsize,
    tls: Arc<LazyTls>,
}

impl Connection {
    pub fn new(client: Object, patience: Duration, tls: Arc<LazyTls>) -> Self {
        Self { client: Some(client), reusable: false, patience, unanswered: 0.into(), tls }
    }

    fn client(&self) -> &Object {
        self.client.as_ref().expect("only taken on drop")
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
        let Some(client) = self.client.take().filter(|_| !self.reusable) else { return };
        let client = Object::take(client);
        if *self.unanswered.get_mut() > 0
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(cancel(client, LazyTls::clone(&self.tls)));
        }
    }
}

/// A backend that waits for a lock does not notice that its client has gone, so closing alone would
/// leave one behind for each request that gave up. The connection stays open meanwhile, or a pooler
/// could not tell whose statement to cancel. It is never used again, as a cancel may arrive late.
async fn cancel(client: ClientWrapper, tls: LazyTls) {
    let token = client.cancel_token();
    // A cancel that arrives between two pipelined statements has no effect.
    let keep_cancelling = async {
        while token.cancel_query(tls.clone()).await.is_ok() {
            sleep(CANCEL_AGAIN_AFTER).await;
        }
    };
    tokio::select! {
        _all_answered = client.batch_execute("ROLLBACK") => {}
        _ = timeout(CANCEL_FOR, keep_cancelling) => {}
    }
}
