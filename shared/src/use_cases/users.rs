//! What an application may do to a user directly.

use counterfoil_rules::accounts::Account;
use counterfoil_rules::addresses::Address;
use counterfoil_rules::requests::Unmet;
use counterfoil_rules::users::{UserId, UserView};

use super::app::App;
use super::caller::Caller;
use super::error::Error;
use super::session::transact;
use crate::store::accounts::Selector;

pub(crate) struct Update {
    pub email: Option<Address>,
    pub verified: Option<bool>,
    pub suspended: Option<bool>,
}

/// Also says whether the user was created.
pub(crate) async fn put(
    app: &App,
    caller: Caller<'_>,
    user_id: &UserId,
    update: &Update,
) -> Result<(UserView, bool), Error> {
    let selector = Selector::update(user_id, update.email.as_ref());
    transact(app, &caller, selector, |session, opened| {
        if let Some(holder) = opened.holder.filter(|holder| holder.user_id != *user_id) {
            return Err(Error::Unmet(Unmet::EmailTaken(holder)));
        }
        let created = session.parties.account.is_none();
        let account = match (&mut session.parties.account, &update.email) {
            (Some(account), _) => account,
            (none, Some(email)) => {
                none.insert(Account::create(session.context, user_id.clone(), email.clone()))
            }
            (None, None) => return Err(Error::Invalid("email", "is required to create a user")),
        };
        apply(account, update);
        Ok((account.view(), created))
    })
    .await
}

fn apply(account: &mut Account, update: &Update) {
    if let Some(email) = &update.email {
        account.change_address(email, None);
    }
    match update.verified {
        Some(true) => account.verify(None),
        Some(false) => account.unverify(),
        None => {}
    }
    if let Some(suspended) = update.suspended {
        account.set_suspended(suspended);
    }
}
