use counterfoil_rules::addresses::Address;
use counterfoil_rules::users::UserView;

use crate::store::db::{Db, DbError};
use crate::store::suppressions::{self, Suppression};
use crate::store::timeline::Owner;

/// Whom a timeline is about.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    User(&'a UserView),
    Address(&'a Address),
}

impl<'a> Subject<'a> {
    pub(super) fn owner(self) -> Owner<'a> {
        match self {
            Self::User(user) => Owner::User(&user.user_id),
            Self::Address(address) => Owner::Address(address),
        }
    }

    /// Where mail would go now, the main one first.
    pub(super) fn addresses(self) -> Vec<&'a Address> {
        match self {
            Self::User(user) => [&user.email].into_iter().chain(&user.pending_email).collect(),
            Self::Address(address) => vec![address],
        }
    }

    pub(super) async fn suppressions(self, db: &Db) -> Result<Vec<Suppression>, DbError> {
        let mut entries = Vec::new();
        for address in self.addresses() {
            entries.extend(suppressions::of_address(db, address).await?);
        }
        Ok(entries)
    }

    pub(super) fn user(self) -> Option<&'a UserView> {
        match self {
            Self::User(user) => Some(user),
            Self::Address(_) => None,
        }
    }
}
