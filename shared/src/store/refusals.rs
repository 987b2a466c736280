//! The traces of requests that got no receipt.

use counterfoil_rules::audit::AuditEntry;
use counterfoil_rules::events::Event;
use counterfoil_rules::flows::FlowName;
use counterfoil_rules::keys::{Digest, KeyRing};
use counterfoil_rules::traces::{Trace, address_hash, external_user_hash};
use counterfoil_rules::users::UserId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::addressed::{Addressed, Person};
use super::db::{self, Db, DbError};

const MOST_LISTED: i64 = 100;

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct RefusedRequest {
    pub created_at: Timestamp,
    /// Null if the request named no flow that exists.
    pub flow: Option<FlowName>,
    /// The `code` of the error that the caller got.
    pub code: String,
    pub detail: String,
    pub correlation_id: Uuid,
    #[serde(skip_serializing)]
    pub user_id: Option<UserId>,
}

#[derive(Serialize)]
pub(crate) struct NewRefusal<'a> {
    #[serde(flatten)]
    pub trace: &'a Trace,
    pub correlation_id: Uuid,
    pub code: &'a str,
    pub detail: &'a str,
}

#[derive(Deserialize)]
pub(crate) struct SpentCap {
    /// Its index in the trace's `caps`.
    pub place: usize,
    pub seconds_left: f64,
}

/// The refusal belongs to the user who has the address `holder_of`, if it names none itself.
pub(crate) async fn record(
    db: &Db,
    refusal: &NewRefusal<'_>,
    events: &[Event],
    holder_of: Option<&str>,
) -> Result<Option<SpentCap>, DbError> {
    if let Some(flow) = &refusal.trace.flow {
        db.execute("SELECT counterfoil.vN_register_flows(ARRAY[$1])", &[&flow.as_str()]).await?;
    }
    let sql = "SELECT counterfoil.vN_record_refusal($1::jsonb, $2::jsonb, $3)";
    db.repeatable(sql, &[&db::json(refusal), &db::json(&events), &holder_of]).await
}

/// The argument of `refusals_of`.
#[derive(Default, Serialize)]
pub(crate) struct Sought {
    user_id: Option<UserId>,
    correlation_id: Option<Uuid>,
    brand: Option<String>,
    hashes: Vec<Hashed>,
}

#[derive(Serialize)]
struct Hashed {
    hash: Digest,
    #[serde(flatten)]
    period: Period,
}

/// As PostgreSQL writes times, since either may be infinite.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Period {
    since: Option<String>,
    until: Option<String>,
}

impl Sought {
    pub fn request(correlation_id: Uuid) -> Self {
        Self { correlation_id: Some(correlation_id), ..Self::default() }
    }

    /// The text need not be a valid address.
    pub fn address(keys: &KeyRing, text: &str) -> Self {
        Self::default().with_address(keys, text)
    }

    pub fn addressed(keys: &KeyRing, addressed: &Addressed) -> Self {
        let of_brand = Self::default().in_brand(addressed.brand.clone());
        match &addressed.to {
            Person::Address(address) => of_brand.with_address(keys, address.as_str()),
            Person::ExternalUser(id) => of_brand.with_external_user(keys, id.as_str()),
        }
    }

    /// A user's id or an external one, or what was given as an address and is none.
    pub fn text(keys: &KeyRing, text: &str) -> Self {
        let user = Self { user_id: text.parse().ok(), ..Self::default() };
        user.with_external_user(keys, text).with_address(keys, text)
    }

    /// With those for each address from the time in which the user had it verified.
    pub async fn user(db: &Db, keys: &KeyRing, user_id: &UserId) -> Result<Self, DbError> {
        let sql = "
            SELECT json_build_array(normalized_email, json_build_object('since', since, 'until', until))
            FROM counterfoil.vN_verified_addresses($1)";
        let mut sought = Self { user_id: Some(user_id.clone()), ..Self::default() };
        for (address, period) in db.rows::<(String, Period)>(sql, &[&user_id.as_str()]).await? {
            sought.add(keys.iter().map(|key| address_hash(key, &address)), &period);
        }
        Ok(sought)
    }

    pub fn in_brand(self, brand: Option<String>) -> Self {
        Self { brand, ..self }
    }

    pub fn with_address(mut self, keys: &KeyRing, text: &str) -> Self {
        self.add(keys.iter().map(|key| address_hash(key, text)), &Period::default());
        self
    }

    fn with_external_user(mut self, keys: &KeyRing, id: &str) -> Self {
        self.add(keys.iter().map(|key| external_user_hash(key, id)), &Period::default());
        self
    }

    fn add(&mut self, hashes: impl Iterator<Item = Digest>, period: &Period) {
        self.hashes.extend(hashes.map(|hash| Hashed { hash, period: period.clone() }));
    }
}

#[derive(Deserialize)]
pub(crate) struct Refusals {
    /// The newest first, up to a limit.
    pub listed: Vec<RefusedRequest>,
    pub total: usize,
}

pub(crate) async fn find(db: &Db, sought: &Sought) -> Result<Refusals, DbError> {
    let sql = "
        WITH found AS (SELECT * FROM counterfoil.vN_refusals_of($1::jsonb))
        SELECT json_build_object(
            'listed', ARRAY(SELECT to_json(found) FROM found ORDER BY created_at DESC LIMIT $2),
            'total', (SELECT count(*) FROM found))";
    db.one(sql, &[&db::json(sought), &MOST_LISTED]).await
}

/// An erasure begins with this, so it carries the erasure's entry.
pub(crate) async fn erase(db: &Db, sought: &Sought, entry: &AuditEntry) -> Result<(), DbError> {
    let sql = "
        WITH erased AS (
            DELETE FROM counterfoil.refusals WHERE correlation_id = ANY (ARRAY(
                SELECT correlation_id FROM counterfoil.vN_refusals_of($1::jsonb))))
        SELECT counterfoil.vN_write_audit($2::jsonb)";
    let (sought, entry) = (db::json(sought), db::json(entry));
    db::with_retries(|| async { db.execute(sql, &[&sought, &entry]).await }).await.map(drop)
}
