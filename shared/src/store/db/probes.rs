//! Whether a database that answers can also do the work.

use super::{Db, DbError};

impl Db {
    /// Changes no row. The refusal is an error, so a session that is read-only leaves the pool.
    pub(crate) async fn ensure_writable(&self) -> Result<(), DbError> {
        self.execute("UPDATE counterfoil.heartbeats SET at = at WHERE false", &[]).await.map(drop)
    }

    /// A small write would still find room in a page that exists.
    pub(crate) async fn ensure_disk_space(&self) -> Result<(), DbError> {
        let sql = "
            INSERT INTO counterfoil.disk_probe SELECT repeat('x', 1000) FROM generate_series(1, 64)
            RETURNING to_json(true)";
        let (transaction, _): (_, bool) = self.begin(sql, &[]).await?;
        transaction.roll_back().await;
        Ok(())
    }

    pub(crate) async fn encoding(&self) -> Result<String, DbError> {
        self.one("SELECT to_json(current_setting('server_encoding'))", &[]).await
    }
}
