use counterfoil_rules::addresses::Address;
use counterfoil_rules::flows::Flows;
use counterfoil_rules::users::{User, UserId, UserView};
use jiff::Timestamp;
use serde::Deserialize;

use super::db::{self, Db, DbError, Transaction};

const WITH_PENDING_EMAIL: &str = "
    SELECT json_build_object('user', u, 'pending_email', (
        SELECT r.email FROM counterfoil.email_verification_tokens t
        JOIN counterfoil.auth_email_attempts r USING (receipt_id)
        WHERE t.user_id = u.user_id AND t.flow::text = $2 
            AND t.ended_at IS NULL AND t.expires_at > now()
        ORDER BY t.created_at DESC LIMIT 1), 'undo_until', (
        SELECT max(t.expires_at) FROM counterfoil.email_verification_tokens t
        WHERE t.user_id = u.user_id AND t.flow::text = $3
            AND t.ended_at IS NULL AND t.expires_at > now()))
    FROM counterfoil.users u";

async fn find(
    db: &Db,
    flows: &Flows,
    condition: &str,
    value: &str,
) -> Result<Option<UserView>, DbError> {
    #[derive(Deserialize)]
    struct UserRow {
        user: User,
        pending_email: Option<Address>,
        undo_until: Option<Timestamp>,
    }
    let [change, undo] = [flows.address_change(), flows.undo()].map(|flow| flow.name.as_str());
    let row: Option<UserRow> = db
        .rows(&format!("{WITH_PENDING_EMAIL} WHERE {condition}"), &[&value, &change, &undo])
        .await?
        .pop();
    Ok(row.map(|row| row.user.view(row.pending_email, row.undo_until)))
}

pub async fn by_id(db: &Db, flows: &Flows, user_id: &UserId) -> Result<Option<UserView>, DbError> {
    find(db, flows, "u.user_id = $1", user_id.as_str()).await
}

pub async fn by_address(
    db: &Db,
    flows: &Flows,
    address: &Address,
) -> Result<Option<UserView>, DbError> {
    let present = "u.normalized_email = $1
        AND u.user_id = (SELECT user_id FROM counterfoil.addresses WHERE normalized_email = $1)";
    find(db, flows, present, &address.normalized()).await
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Imported {
    Created,
    Exists,
    ExistsElsewhere,
    EmailTaken,
}

/// Answers for each user, in order.
pub async fn import(transaction: &Transaction, users: &[User]) -> Result<Vec<Imported>, DbError> {
    transaction.one("SELECT counterfoil.vN_import_users($1::jsonb)", &[&db::json(&users)]).await
}
