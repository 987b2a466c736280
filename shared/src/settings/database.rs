use super::SettingsError;
use super::reader::Reader;
use super::values;
use crate::store::db::{DatabaseAddress, Db};

#[derive(Clone)]
pub struct DatabaseSettings {
    pub address: DatabaseAddress,
    pub pool_size: usize,
    /// Where the address came from.
    variable: String,
}

impl DatabaseSettings {
    /// Opens no connection, so that a process can start while the database is down.
    pub fn pool(&self) -> Result<Db, SettingsError> {
        Db::new(&self.address, self.pool_size)
            .map_err(|cause| SettingsError(vec![format!("{} {cause}", self.variable)]))
    }
}

pub(super) fn read(reader: &mut Reader) -> Option<DatabaseSettings> {
    let address = reader.get("DATABASE_URL", str::parse::<DatabaseAddress>);
    let pool_size = reader.get("DATABASE_POOL_SIZE", values::number(1..=1000));
    // In session mode, a small project lets in 15 clients in all.
    let usual =
        if address.as_ref().is_some_and(DatabaseAddress::is_supabase_pooler) { 5 } else { 16 };
    Some(DatabaseSettings {
        address: address?.or_password(reader.shared("PGPASSWORD")),
        pool_size: pool_size.unwrap_or(usual),
        variable: reader.variable("DATABASE_URL"),
    })
}
