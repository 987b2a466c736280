//! Stored keys, and the audit trail.

use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use counterfoil_rules::api_keys::{ApiKey, KeyRole};
use counterfoil_rules::audit::AuditEntry;
use counterfoil_rules::brands::NO_SUCH_BRAND;
use counterfoil_rules::text::{is_visible, pasted};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::reason::Justification;
use crate::entropy::ENTROPY;
use crate::http::toolkit::{Access, Call, Problem, Reply, Route, end_page, json, ok};
use crate::store::api_keys::StoredKey;
use crate::store::audit::AuditFilter;
use crate::use_cases::app::App;
use crate::{store, use_cases};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/whoami", Access::Support, who_am_i)
            .described("whoAmI", "Learn which key is calling, and for whom")
            .keeps_to_a_brand()
            .answers::<WhoAmI>(&[200]),
        Route::post("/v1/keys", Access::Admin, create_key)
            .described("createKey", "Make a key, whose secret is shown this once")
            .takes::<NewKey>()
            .answers::<CreatedKey>(&[201]),
        Route::get("/v1/keys", Access::Admin, list_keys)
            .described("listKeys", "List the stored keys, newest first")
            .with_query(&["limit", "after"])
            .answers::<KeyPage>(&[200]),
        Route::new(Method::DELETE, "/v1/keys/{id}", Access::Admin, revoke_key)
            .described("revokeKey", "Have every process refuse a key within 10 seconds")
            .may_take::<Justification>(),
        Route::get("/v1/audit", Access::Admin, list_audit_entries)
            .described("listAuditEntries", "Read the audit trail, newest first")
            .with_query(&["limit", "after", "key", "action", "user_id"])
            .answers::<AuditPage>(&[200]),
    ]
}

#[derive(Serialize, ToSchema)]
struct WhoAmI {
    key: ApiKey,
    /// The request's `X-Actor` header.
    actor: Option<String>,
    /// Whether `ONLY_SEND_TO` is on, as it is in staging.
    only_send_to: bool,
}

async fn who_am_i(app: &App, call: &mut Call) -> Reply {
    let key = call.identity.key.as_deref().ok_or_else(Problem::internal)?.clone();
    let only_send_to = !app.settings.policy.domains.only_send_to.is_empty();
    ok(&WhoAmI { key, only_send_to, actor: call.identity.actor.as_deref().map(str::to_owned) })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewKey {
    /// Whose it is, as receipts and the audit trail will show it.
    #[schema(min_length = 1, max_length = 100)]
    name: String,
    role: KeyRole,
    /// For an application or support key that is to see nothing of any other brand.
    brand: Option<String>,
    expires_at: Option<Timestamp>,
}

impl NewKey {
    fn check(self, is_of_a_known_brand: bool) -> Result<StoredKey, Problem> {
        let Self { name, role, brand, expires_at } = self;
        let (name, now) = (pasted(&name).to_owned(), Timestamp::now());
        let takes_a_brand = matches!(role, KeyRole::Application | KeyRole::Support);
        let faults = [
            (
                !(1..=100).contains(&name.chars().count()) || !is_visible(&name),
                "name",
                "must have 1 to 100 visible characters",
            ),
            (name.contains("_KEYS["), "name", "must not look like that of a key from a setting"),
            (
                brand.is_some() && !takes_a_brand,
                "brand",
                "is only for the roles application and support",
            ),
            (!is_of_a_known_brand, "brand", NO_SUCH_BRAND),
            (expires_at.is_some_and(|at| at <= now), "expires_at", "must be in the future"),
        ];
        match faults.into_iter().find(|(applies, ..)| *applies) {
            Some((_, field, cause)) => Err(Problem::invalid(field, cause)),
            None => Ok(StoredKey {
                id: (ENTROPY.id)(),
                name,
                role,
                brand,
                created_at: now,
                expires_at,
                last_used_at: None,
            }),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct CreatedKey {
    #[serde(flatten)]
    key: StoredKey,
    /// Only its hash is stored.
    secret: String,
}

async fn create_key(app: &App, call: &mut Call) -> Reply {
    let wanted: NewKey = call.json()?;
    let is_of_a_known_brand = app.brand(wanted.brand.as_deref()).await?.is_some();
    let key = wanted.check(is_of_a_known_brand)?;
    let secret = use_cases::api_keys::create(app, call.caller(None), &key).await?;
    Ok(json(StatusCode::CREATED, &CreatedKey { key, secret }))
}

#[derive(Serialize, ToSchema)]
struct KeyPage {
    keys: Vec<StoredKey>,
    next_cursor: Option<String>,
}

async fn list_keys(app: &App, call: &mut Call) -> Reply {
    let query = call.query();
    let limit = query.limit()?;
    let mut keys = store::api_keys::newest_first(&app.db, query.cursor()?, limit + 1).await?;
    let next_cursor = end_page(&mut keys, limit, |last| last.id.to_string());
    ok(&KeyPage { keys, next_cursor })
}

async fn revoke_key(app: &App, call: &mut Call) -> Reply {
    let id = call.parameter.parse().map_err(|_| Problem::not_found("key"))?;
    let mut caller = call.caller(None);
    caller.reason = Justification::read(call)?;
    use_cases::api_keys::revoke(app, caller, id).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

#[derive(Serialize, ToSchema)]
struct AuditPage {
    entries: Vec<AuditEntry>,
    next_cursor: Option<String>,
}

async fn list_audit_entries(app: &App, call: &mut Call) -> Reply {
    let query = call.query();
    let (key, limit) = (query.get("key"), query.limit()?);
    if key.is_some_and(|name| !is_visible(name)) {
        return Err(Problem::invalid("key", "must be a key's name"));
    }
    let filter =
        AuditFilter { key, action: query.parsed("action")?, user_id: query.parsed("user_id")? };
    let mut entries =
        store::audit::newest_first(&app.db, &filter, query.cursor()?, limit + 1).await?;
    let next_cursor = end_page(&mut entries, limit, |last| last.id.to_string());
    ok(&AuditPage { entries, next_cursor })
}
