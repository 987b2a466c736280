//! Choosing among the receipts that have no user.

use counterfoil_rules::addresses::Address;
use counterfoil_rules::users::ExternalUserId;

use uuid::Uuid;

use super::db::{Argument, Db, DbError};

pub(crate) enum Person {
    Address(Address),
    /// With every address that they have had.
    ExternalUser(ExternalUserId),
}

pub(crate) struct Addressed {
    pub to: Person,
    /// Without one, every brand's.
    pub brand: Option<String>,
    /// Adds the emails that went to the address for a user.
    pub with_users: bool,
}

impl Addressed {
    /// A row source, for `rows`.
    pub(super) const RECEIPTS: &str = "counterfoil.vN_addressed_receipts($1, $2, $3, $4)";

    fn arguments(&self) -> [Option<String>; 3] {
        match &self.to {
            Person::Address(address) => [Some(address.normalized()), None, self.brand.clone()],
            Person::ExternalUser(id) => [None, Some(id.as_str().to_owned()), self.brand.clone()],
        }
    }

    /// `more` are the parameters from `$5` on.
    pub(super) async fn rows<T: serde::de::DeserializeOwned>(
        &self,
        db: &Db,
        sql: &str,
        more: &[&dyn Argument],
    ) -> Result<Vec<T>, DbError> {
        let [address, external_id, brand] = self.arguments();
        db.rows(
            sql,
            &[&[&address as &dyn Argument, &external_id, &brand, &self.with_users], more].concat(),
        )
        .await
    }

    pub async fn any_receipt(&self, db: &Db) -> Result<Option<Uuid>, DbError> {
        let sql = format!("SELECT to_json(receipt_id) FROM {} LIMIT 1", Self::RECEIPTS);
        Ok(self.rows(db, &sql, &[]).await?.pop())
    }

    /// For an external user, where their newest email went.
    pub async fn address(&self, db: &Db) -> Result<Option<Address>, DbError> {
        if let Person::Address(address) = &self.to {
            return Ok(Some(address.clone()));
        }
        let sql = format!(
            "SELECT to_json(email) FROM {} WHERE decision <> 'invalidated' ORDER BY created_at DESC LIMIT 1",
            Self::RECEIPTS
        );
        Ok(self.rows(db, &sql, &[]).await?.pop())
    }
}
