use counterfoil_rules::users::UserId;
use jiff::Timestamp;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::http::toolkit::{Access, Call, Problem, Reply, Route, address_in, ok, parse_value};
use crate::use_cases::app::App;
use crate::use_cases::error::ErrorCode;
use crate::use_cases::import::{self, BadRow, ImportedRow, NewUser};

const MOST_IN_A_BATCH: usize = 1000;
/// Far more than a user needs. Rows become trees one at a time, since a tree can take over a
/// hundred times the size of its text.
const MOST_ROW_BYTES: usize = 16 * 1024;

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::post("/v1/users/batch", Access::Application, import_users)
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
    #[serde(deserialize_with = "rows_as_text")]
    users: Vec<Box<RawValue>>,
    /// Also verifies a user who exists, if the row has their address and a `verified_at`.
    verify_existing: Option<bool>,
}

/// Stops at the first row too many.
fn rows_as_text<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<Box<RawValue>>, D::Error> {
    struct RowsVisitor;
    impl<'de> Visitor<'de> for RowsVisitor {
        type Value = Vec<Box<RawValue>>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a sequence")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let mut rows = Vec::new();
            while let Some(row) = list.next_element()? {
                if rows.len() == MOST_IN_A_BATCH {
                    return Err(de::Error::custom("must have at most 1,000 rows"));
                }
                rows.push(row);
            }
            Ok(rows)
        }
    }
    json.deserialize_seq(RowsVisitor)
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

fn tree(row: &RawValue) -> Option<Value> {
    Some(row.get()).filter(|text| text.len() <= MOST_ROW_BYTES)?.parse().ok()
}

fn judge(row: &RawValue) -> import::ImportRow {
    let value = tree(row).ok_or_else(|| BadRow {
        user_id: None,
        code: ErrorCode::InvalidRequest,
        detail: "Each row must be a flat JSON object of at most 16 KiB".into(),
    })?;
    read_row(&value).map_err(|problem| BadRow {
        user_id: value.get("user_id").and_then(|id| UserId::deserialize(id).ok()),
        code: problem.code,
        detail: problem.detail,
    })
}

async fn import_users(app: &App, call: &mut Call) -> Reply {
    let UserBatch { users, verify_existing } = call.json()?;
    let verify_existing = verify_existing.unwrap_or(false);
    let rows: Vec<_> = users.iter().map(|text| judge(text)).collect();
    let as_parsed = rows.iter().zip(&users).map(|(row, text)| match row {
        Ok(user) => Ok((&user.user_id, &user.email, user.verified_at, user.suspended)),
        Err(_) => Err(tree(text).unwrap_or_else(|| text.to_string().into())),
    });
    let as_parsed: Vec<_> = as_parsed.collect();
    // Stored answers are found by a hash of these shapes.
    let idempotency = if verify_existing {
        call.idempotency(&("verify_existing", &as_parsed))?
    } else {
        call.idempotency(&as_parsed)?
    };
    let answer =
        import::import(app, call.caller(idempotency.as_ref()), &rows, verify_existing).await?;
    ok(&ImportedBatch { results: call.accept(answer) })
}
