//! Using a verification link in one statement, where nothing about the account needs deciding.

use std::collections::HashSet;

use counterfoil_rules::accounts::IdempotencyRecord;
use counterfoil_rules::flows::FlowName;
use counterfoil_rules::keys::Digest;
use counterfoil_rules::limits::Quota;
use counterfoil_rules::tokens::Token;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::store::db::{self, Db, DbError};
use crate::store::rate_counters::{Clients, Count};

/// One element of the argument of `use_plain_links`.
#[derive(Clone, Serialize)]
pub(crate) struct PlainLink {
    pub flow: FlowName,
    pub token_hash: Digest,
    pub correlation_id: Uuid,
    /// The ids of the two events.
    pub consumed_id: Uuid,
    pub verified_id: Uuid,
    #[serde(flatten)]
    pub record: Option<IdempotencyRecord>,
    #[serde(skip)]
    pub client: Option<Quota>,
}

pub(crate) struct Tried {
    pub count: Option<Count>,
    /// As it was before its use. Without it, only the count has changed.
    pub used: Option<Token>,
}

#[derive(Deserialize)]
struct Written {
    counts: Option<Vec<Count>>,
    used: Option<Vec<Used>>,
}

#[derive(Deserialize)]
struct Used {
    correlation_id: Uuid,
    token: Token,
}

pub(crate) async fn use_links(db: Db, links: Vec<PlainLink>) -> Result<Vec<Tried>, DbError> {
    let clients = Clients::new(links.iter().map(|link| link.client).collect());
    // A statement does not see its own writes, so a second use of a token or a key has to wait.
    let mut seen = HashSet::new();
    let is_first = |link: &&PlainLink| {
        seen.insert(link.token_hash.0)
            && link.record.as_ref().is_none_or(|record| seen.insert(record.key_hash.0))
    };
    let distinct = db::json(&links.iter().filter(is_first).collect::<Vec<_>>());
    let sql = "SELECT counterfoil.vN_use_plain_links($1::jsonb, $2::jsonb)";
    let written: Written = db.repeatable(sql, &[&distinct, &clients.to_json()]).await?;

    let mut used = written.used.unwrap_or_default();
    let counts = clients.share_out(written.counts.unwrap_or_default());
    let tried = links.iter().zip(counts).map(|(link, count)| {
        let place = used.iter().position(|it| it.correlation_id == link.correlation_id);
        Tried { count, used: place.map(|place| used.swap_remove(place).token) }
    });
    Ok(tried.collect())
}
