//! `counterfoil migrate` and `counterfoil after-restore`, which need nothing but the database.

use anyhow::{Context, Result};
use counterfoil_shared::settings::{self, DatabaseSettings, Settings};
use counterfoil_shared::store::schema;
use counterfoil_shared::use_cases::{doctor, restore};

pub async fn migrate() -> Result<()> {
    let (_, database) = Settings::load::<DatabaseSettings>(settings::environment())?;
    let db = database.pool()?;
    match schema::migrate(&database.address, None).await? {
        0 => println!("The schema is already up to date."),
        _ => println!("The schema is now at version {}.", schema::version()),
    }
    // Not an error, or an installation that has lived with it could not be upgraded.
    if let Some(fault) = doctor::encoding(&db).await? {
        eprintln!("Warning: {} {}", fault.detail, fault.remedy.unwrap_or_default());
    }
    Ok(())
}

pub async fn after_restore() -> Result<()> {
    let (_, database) = Settings::load::<DatabaseSettings>(settings::environment())?;
    let restored = restore::after_restore(&database.pool()?)
        .await
        .context("The backup is not safe yet. Run `counterfoil migrate`, and then this again")?;
    println!("Links and codes revoked: {}", restored.revoked);
    println!("Idempotency records deleted: {}", restored.idempotency_records);
    println!("The event feed continues after position {}.", restored.feed_position);
    println!("Now repeat the erasures, suspensions and address changes made since the backup.");
    Ok(())
}
