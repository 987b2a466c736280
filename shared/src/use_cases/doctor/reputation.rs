//! Rates of bounces and complaints at which a provider would stop the sender.

use super::Check;
use crate::store::db::{Db, DbError};
use crate::store::events;
use crate::store::reports::{self, Reputation};

/// A week would hide a bad day, and a day would miss a steady trickle.
const PERIODS: [(i64, &str); 2] = [(24, "24 hours"), (7 * 24, "7 days")];

struct Rate {
    check: &'static str,
    count: fn(&Reputation) -> u64,
    verb: &'static str,
    /// Where SES starts a review.
    one_in: u64,
    /// Fewer could be chance.
    least: u64,
    remedy: &'static str,
}

const RATES: [Rate; 2] = [
    Rate {
        check: "bounce_rate",
        count: |reputation| reputation.bounces,
        verb: "bounced",
        one_in: 20,
        least: 5,
        remedy: "See in the suppression list which addresses bounce. If strangers make them up, guard the sign-up form and set COUNTERFOIL_SEND_BUDGET.",
    },
    Rate {
        check: "complaint_rate",
        count: |reputation| reputation.complaints,
        verb: "were reported as spam",
        one_in: 1000,
        least: 2,
        remedy: "People may be getting mail that they did not ask for. Guard the forms that send it, and set COUNTERFOIL_SEND_BUDGET.",
    },
];

/// Empty when all is well.
pub(super) async fn examine(db: &Db) -> Result<Vec<Check>, DbError> {
    events::place(db).await?;
    let mut periods = Vec::new();
    for (hours, name) in PERIODS {
        periods.push((reports::reputation(db, hours).await?, name));
    }
    let warning =
        |rate: &Rate| periods.iter().find_map(|(counts, name)| rate.warning(counts, name));
    Ok(RATES.iter().filter_map(warning).collect())
}

impl Rate {
    fn warning(&self, reputation: &Reputation, period: &str) -> Option<Check> {
        let count = (self.count)(reputation);
        // A report can be about an email from before the period.
        let emails = reputation.emails.max(count);
        (count >= self.least && count * self.one_in >= emails).then(|| {
            let detail = format!(
                "{count} of the {emails} emails of the last {period} {} ({:.2}%). From {}%, a provider may review or stop the account.",
                self.verb,
                100.0 * count as f64 / emails as f64,
                100.0 / self.one_in as f64,
            );
            Check::warning(self.check, detail, self.remedy)
        })
    }
}
