use axum::http::Method;
use counterfoil_rules::users::UserId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::http::toolkit::{
    Access, Call, Problem, Reply, Route, address_in, handler, ok, parse_value,
};
use crate::use_cases::app::App;
use crate::use_cases::import::{self, BadRow, ImportedRow, NewUser};

const MOST_IN_A_BATCH: usize = 1000;

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(Method::POST, "/v1/users/batch", Access::Application, handler!(import_users))
            .described(
                "importUsers",
                "Create the users that are new, and change no other unless told to",
            )
            .takes::<UserBatch>()
            .up_to(1024 * 1024)
            .idempotent()
            .answers::<ImportedBatch>(&[200]),
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UserBatch {
    /// Each row is judged by itself, so that a bad one stops no other.
    #[schema(value_type = Vec<BatchRow>, max_items = 1000)]
    users: Vec<Value>,
    /// Also verifies a user who exists, if the row has their address and a `verified_at`.
    verify_existing: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct BatchRow {
    user_id: UserId,
    #[schema(example = "someone@example.com")]
    email: String,
    #[schema(format = DateTime)]
    verified_at: Option<String>,
    suspended: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct ImportedBatch {
    results: Vec<ImportedRow>,
}

/// Why the batch route would refuse a row, as far as that shows without the database.
pub fn check_batch_row(row: &Value) -> Result<(), String> {
    read_row(row).map(drop).map_err(|problem| problem.detail)
}

fn read_row(value: &Value) -> Result<NewUser, Problem> {
    let row: BatchRow = parse_value(value)?;
    let in_range = |time: &Timestamp| (0..=253_402_000_000).contains(&time.as_second());
    let time = |text: String| {
        text.parse()
            .ok()
            .filter(in_range)
            .ok_or_else(|| Problem::invalid("verified_at", "must be an RFC 3339 time from 1970 on"))
    };
    Ok(NewUser {
        user_id: row.user_id,
        email: address_in("email", &row.email)?,
        verified_at: row.verified_at.map(time).transpose()?,
        suspended: row.suspended.unwrap_or(false),
    })
}

async fn import_users(app: &App, call: &mut Call) -> Reply {
    let UserBatch { users, verify_existing } = call.json()?;
    let verify_existing = verify_existing.unwrap_or(false);
    if users.len() > MOST_IN_A_BATCH {
        return Err(Problem::invalid("users", "must have at most 1,000 rows"));
    }
    let usable_id = |value: &Value| UserId::deserialize(value.get("user_id")?).ok();
    let rows: Vec<_> = users
        .iter()
        .map(|value| {
            read_row(value).map_err(|problem| BadRow {
                user_id: usable_id(value),
                code: problem.code,
                detail: problem.detail,
            })
        })
        .collect();
    let as_parsed = rows.iter().zip(&users).map(|(row, value)| match row {
        Ok(user) => Ok((&user.user_id, &user.email, user.verified_at, user.suspended)),
        Err(_) => Err(value),
    });
    let as_parsed: Vec<_> = as_parsed.collect();
    // Without the option, a request is recognised as the release before recognises it.
    let idempotency = if verify_existing {
        call.idempotency(&("verify_existing", &as_parsed))?
    } else {
        call.idempotency(&as_parsed)?
    };
    let answer = import::import(app, call.id, idempotency.as_ref(), &rows, verify_existing).await?;
    ok(&ImportedBatch { results: call.accept(answer) })
}
