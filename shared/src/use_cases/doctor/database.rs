//! Whether the database can be reached, written to, and made to hold any name.

use super::Check;
use crate::store::db::{Db, DbError};
use crate::store::schema;

/// Adds to `checks` as it goes, and fails if there is no point in asking the database more.
pub(super) async fn examine(db: &Db, checks: &mut Vec<Check>) -> Result<(), DbError> {
    checks.extend(encoding(db).await?);
    schema::ensure_usable(db).await?;
    checks.push(match db.ensure_disk_space().await {
        Ok(()) => Check::ok("database", "The database answers, and takes writes."),
        Err(error @ (DbError::ReadOnly | DbError::DiskFull)) => fault(&error),
        Err(error) => return Err(error),
    });
    checks.push(Check::ok("schema", "The schema is up to date."));
    Ok(())
}

pub(super) fn fault(error: &DbError) -> Check {
    let remedy = match error {
        DbError::SchemaBehind => {
            return Check::failed(
                "schema",
                format!("The schema is missing, or behind version {}.", schema::version()),
                "Run `counterfoil migrate`, or on AWS deploy again.",
            );
        }
        DbError::ReadOnly => {
            "Point COUNTERFOIL_DATABASE_URL at the primary, or turn default_transaction_read_only off. Some hosts turn it on when storage runs out."
        }
        DbError::DiskFull => {
            "Give PostgreSQL more storage. A shorter COUNTERFOIL_RETENTION then keeps it smaller."
        }
        _ => {
            "Check COUNTERFOIL_DATABASE_URL, and that PostgreSQL runs and can be reached from here."
        }
    };
    Check::failed("database", format!("The database cannot be used: {error}."), remedy)
}

/// `None` for UTF8.
pub async fn encoding(db: &Db) -> Result<Option<Check>, DbError> {
    let remedy = "Dump it, and load the dump into a database created with ENCODING 'UTF8'.";
    Ok(match db.encoding().await?.as_str() {
        "UTF8" => None,
        "SQL_ASCII" => Some(Check::warning(
            "encoding",
            "The database's encoding is SQL_ASCII, which stores bytes without checking them.",
            remedy,
        )),
        other => Some(Check::failed(
            "encoding",
            format!("The database's encoding is {other}, so some names cannot be stored."),
            remedy,
        )),
    })
}
