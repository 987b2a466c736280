//! Removing what is stored about a person. Each succeeds if there is nothing, so that a retry does.

use counterfoil_rules::audit::{AuditAction, Concerned};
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
    let about = Concerned { user_id: Some(user_id.clone()), ..Concerned::default() };
    let sought = Sought::user(&app.db, &app.keys, user_id).await?;
    refusals::erase(&app.db, &sought, &caller.audit(AuditAction::Erase).about(about)).await?;
    let event = Event { user_id: Some(user_id.clone()), ..caller.event(EventType::UserDeleted) };
    erasure::user(&app.db, user_id, event).await
}

pub(crate) async fn addressed(
    app: &App,
    caller: Caller<'_>,
    addressed: &Addressed,
) -> Result<(), DbError> {
    let about =
        Concerned { receipt_id: addressed.any_receipt(&app.db).await?, ..Concerned::default() };
    let sought = Sought::addressed(&app.keys, addressed);
    refusals::erase(&app.db, &sought, &caller.audit(AuditAction::Erase).about(about)).await?;
    erasure::addressed(&app.db, addressed).await
}
