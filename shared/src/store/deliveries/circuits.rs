//! The pauses of the transports and of the webhook receiver.

use counterfoil_rules::delivery::DeliveryReason;
use counterfoil_rules::delivery::circuit::{BLOCKS_TO_BLAME, Circuits};
use jiff::Timestamp;
use serde::Deserialize;

use crate::store::db::{self, Db, DbError};

/// No transport can have this name.
pub(crate) const WEBHOOK: &str = "(webhook)";

#[derive(Deserialize)]
pub(crate) struct Paused {
    pub name: String,
    /// Of its last failure.
    pub reason: DeliveryReason,
    pub paused_at: Timestamp,
}

/// Those of `names` that are paused. Rows of transports that have left the settings can linger.
pub(crate) async fn paused(db: &Db, names: &[&str]) -> Result<Vec<Paused>, DbError> {
    let sql = "
        SELECT to_json(c) FROM counterfoil.circuits c
        WHERE name = ANY ($1) AND paused_at IS NOT NULL ORDER BY name";
    db.rows(sql, &[&names.to_vec()]).await
}

/// Those of `names` that keep blocking mail to too few domains to be paused, each with its reason.
pub(crate) async fn blocking(
    db: &Db,
    names: &[&str],
) -> Result<Vec<(String, DeliveryReason)>, DbError> {
    let sql = "
        SELECT json_build_array(name, reason) FROM counterfoil.circuits
        WHERE name = ANY ($1) AND paused_at IS NULL AND (blocks->'emails')::bigint >= $2 ORDER BY name";
    db.rows(sql, &[&names.to_vec(), &i64::from(BLOCKS_TO_BLAME)]).await
}

/// Runs `decide` under the lock, with the database's time. It may run more than once.
pub(crate) async fn change<T>(
    db: &Db,
    name: &str,
    decide: impl Fn(&mut Circuits, Timestamp) -> T,
) -> Result<T, DbError> {
    let open = "SELECT json_build_array(counterfoil.vN_open_circuits($1), clock_timestamp())";
    db::with_retries(|| async {
        let (transaction, (mut circuits, now)): (_, (Circuits, _)) =
            db.begin(open, &[&vec![name]]).await?;
        let decided = decide(&mut circuits, now);
        if circuits.have_changed() {
            let save = "SELECT counterfoil.vN_save_circuits($1::jsonb)";
            transaction.commit_after(save, &[&db::json(&circuits)]).await?;
        } else {
            transaction.roll_back().await;
        }
        Ok(decided)
    })
    .await
}

/// After a success. It takes no lock, since there is usually nothing to forget.
pub(crate) async fn close(db: &Db, name: &str) -> Result<(), DbError> {
    db.execute("DELETE FROM counterfoil.circuits WHERE name = $1", &[&name]).await.map(drop)
}
