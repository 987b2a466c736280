//! What a load balancer and Prometheus ask, often.

use std::time::Duration;

use tokio::time::timeout;

use crate::store::db::{Db, DbError};
use crate::store::deliveries::backlog;
use crate::store::schema;
use crate::telemetry::metrics::Readings;

/// Well within a request's deadline: the counters matter most while the database hangs.
const PATIENCE: Duration = Duration::from_millis(3500);

pub(crate) async fn ensure_ready(db: &Db) -> Result<(), DbError> {
    schema::ensure_usable(db).await?;
    db.ensure_writable().await
}

pub(crate) async fn readings(db: &Db) -> Readings {
    let (ready, backlog) =
        tokio::join!(timeout(PATIENCE, ensure_ready(db)), timeout(PATIENCE, backlog(db)));
    Readings {
        database_up: ready == Ok(Ok(())),
        oldest_due_seconds: backlog.ok().and_then(Result::ok).map(|it| it.oldest_due_seconds),
    }
}
