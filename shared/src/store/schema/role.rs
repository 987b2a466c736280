//! The application's role, which can change neither the schema nor a receipt.

use postgres_protocol::escape::{escape_identifier, escape_literal};
use postgres_protocol::password::scram_sha_256;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::MigrationError;
use crate::store::db::DatabaseAddress;

#[derive(Clone, Copy)]
pub(super) enum PasswordForm {
    /// So that the password cannot reach the server's log.
    Hashed,
    /// Neon takes no other, since its proxy has to know the password too.
    Plain,
}

/// Names no role attribute beyond LOGIN, since an RDS master user may not even deny them.
pub(super) async fn set_up(
    client: &Client,
    application: &DatabaseAddress,
    form: PasswordForm,
) -> Result<(), MigrationError> {
    let (Some(name), Some(password)) = (application.role(), application.config.get_password())
    else {
        return Err(MigrationError(
            "DATABASE_URL must name the application's role and its password".into(),
        ));
    };
    let existing = client
        .query_typed("SELECT FROM pg_roles WHERE rolname = $1", &[(&name, Type::TEXT)])
        .await?;
    let verb = if existing.is_empty() { "CREATE" } else { "ALTER" };
    let role = escape_identifier(name);
    let verifier = escape_literal(&match form {
        PasswordForm::Hashed => scram_sha_256(password),
        PasswordForm::Plain => String::from_utf8_lossy(password).into_owned(),
    });
    let grants = format!(
        "{verb} ROLE {role} LOGIN PASSWORD {verifier};
         ALTER ROLE {role} SET statement_timeout = '30s';
         ALTER ROLE {role} SET idle_in_transaction_session_timeout = '10s';
         GRANT USAGE ON SCHEMA counterfoil TO {role};
         GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA counterfoil TO {role};
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA counterfoil TO {role};
         REVOKE INSERT, UPDATE, DELETE ON counterfoil.migrations, counterfoil.functions,
             counterfoil.finished_receipts FROM {role};
         REVOKE UPDATE, DELETE ON counterfoil.auth_email_attempts, counterfoil.audit_entries FROM {role};
         REVOKE DELETE ON counterfoil.users, counterfoil.email_verification_tokens,
             counterfoil.outbox, counterfoil.delivery_tries FROM {role}"
    );
    Ok(client.batch_execute(&grants).await?)
}
