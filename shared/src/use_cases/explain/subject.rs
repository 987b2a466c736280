use counterfoil_rules::addresses::Address;
use counterfoil_rules::users::UserView;

use crate::store::addressed::{Addressed, Person};
use crate::store::db::{Db, DbError};
use crate::store::refusals::Sought;
use crate::store::suppressions::{self, Suppression};
use crate::store::timeline::Owner;
use crate::use_cases::app::App;

/// Whom a timeline is about.
#[derive(Clone, Copy)]
pub(crate) enum TimelineSubject<'a> {
    User(&'a UserView),
    /// With the address that mail goes to, if that is known.
    Addressed(&'a Addressed, Option<&'a Address>),
}

impl<'a> TimelineSubject<'a> {
    pub(super) fn owner(self) -> Owner<'a> {
        match self {
            Self::User(user) => Owner::Whole(user.user_id.to_string()),
            Self::Addressed(Addressed { to: Person::Address(address), brand: None, .. }, _) => {
                Owner::Whole(address.normalized())
            }
            Self::Addressed(addressed, _) => Owner::Part(addressed),
        }
    }

    pub(super) async fn refusals(self, app: &App) -> Result<Sought, DbError> {
        match self {
            Self::User(user) => Sought::user(&app.db, &app.keys, &user.user_id).await,
            Self::Addressed(addressed, _) => Ok(Sought::addressed(&app.keys, addressed)),
        }
    }

    /// Where mail would go now, the main one first.
    pub(super) fn addresses(self) -> Vec<&'a Address> {
        match self {
            Self::User(user) => [&user.email].into_iter().chain(&user.pending_email).collect(),
            Self::Addressed(_, address) => address.into_iter().collect(),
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
            Self::Addressed(..) => None,
        }
    }
}
