//! Making a restored backup safe. It cannot know which links were used or revoked after it was
//! made, nor how far the feed's readers have got.

use serde::Serialize;
use uuid::Uuid;

use crate::store::db::{Db, DbError};
use crate::store::{restore, schema};

#[derive(Serialize)]
pub struct Restored {
    pub revoked: u64,
    pub idempotency_records: u64,
    /// New events are placed after this.
    pub feed_position: i64,
    /// Of the `invalidated` receipts.
    pub correlation_id: Uuid,
}

/// Works in short transactions, and can be run again.
pub async fn after_restore(db: &Db) -> Result<Restored, DbError> {
    let db = db.patient();
    schema::ensure_usable(&db).await?;
    let mut restored = Restored {
        feed_position: restore::advance_feed(&db).await?,
        revoked: 0,
        idempotency_records: 0,
        correlation_id: Uuid::now_v7(),
    };
    let mut next = Some(Uuid::nil());
    while let Some(after) = next {
        let page = restore::revoke_page(&db, after, restored.correlation_id).await?;
        restored.revoked += page.revoked;
        next = page.last;
    }
    // A record would answer `queued` about a link that is now dead, or repeat a grant that was voided.
    while let deleted @ 1.. = restore::delete_some_idempotency_records(&db).await? {
        restored.idempotency_records += deleted;
    }
    Ok(restored)
}
