//! Removing what is stored about a person. Each succeeds if there is nothing, so that a retry does.

use counterfoil_rules::events::{Event, EventType};
use counterfoil_rules::users::UserId;

use super::app::App;
use super::caller::Caller;
use crate::store::addressed::Addressed;
use crate::store::db::DbError;
use crate::store::erasure;
use crate::store::refusals::{self, Sought};

/// The refusals go first, since they are found through the user's addresses.
pub(crate) async fn user(app: &App, caller: Caller<'_>, user_id: &UserId) -> Result<(), DbError> {
    refusals::erase(&app.db, &Sought::user(&app.db, &app.keys, user_id).await?).await?;
    let event = Event { user_id: Some(user_id.clone()), ..caller.event(EventType::UserDeleted) };
    erasure::user(&app.db, user_id, event).await
}

pub(crate) async fn addressed(app: &App, addressed: &Addressed) -> Result<(), DbError> {
    refusals::erase(&app.db, &Sought::addressed(&app.keys, addressed)).await?;
    erasure::addressed(&app.db, addressed).await
}
