//! Whether `SEND_BUDGET` is holding mail back.

use super::Check;
use crate::store::budgets;
use crate::store::db::DbError;
use crate::use_cases::app::App;
use crate::use_cases::explain::reasons::time;

/// `None` if there is no budget.
pub(super) async fn examine(app: &App) -> Result<Option<Check>, DbError> {
    let Some(budget) = app.settings.policy.budget() else { return Ok(None) };
    Ok(Some(match budgets::spent_until(&app.db, budget).await? {
        Some(until) => Check::failed(
            "send_budget",
            format!(
                "The budget is spent, so no unverified address gets mail until {}.",
                time(until)
            ),
            "If the sign-ups and invitations are real, raise COUNTERFOIL_SEND_BUDGET. If not, guard the forms that send them.",
        ),
        None => Check::ok("send_budget", "The budget is not spent."),
    }))
}
