//! Whether the background work is being done.

use super::Check;
use crate::store::db::{Db, DbError};
use crate::store::deliveries::{Backlog, backlog};
use crate::store::retention::{self, LastSweep, SweepFailure};
use crate::store::webhooks;
use crate::use_cases::explain::reasons::{counted, span};

const LONGEST_WAIT_SECONDS: f64 = 300.0;
const LONGEST_SILENCE_SECONDS: f64 = 180.0;
const LONGEST_SWEEP_GAP_SECONDS: f64 = 3600.0;

pub(super) async fn examine(db: &Db, checks: &mut Vec<Check>) -> Result<(), DbError> {
    let backlog = backlog(db).await?;
    checks.extend([waiting(&backlog), poller(&backlog)]);
    checks.push(sweeping(retention::last_sweep(db).await?));
    let failing = webhooks::count_failing(db).await?;
    if failing > 0 {
        checks.push(Check::warning(
            "webhooks",
            format!("{} failed more than once.", counted(failing as usize, "webhook")),
            "See that COUNTERFOIL_WEBHOOK_URL answers 2xx within 5 seconds, without a redirect.",
        ));
    }
    Ok(())
}

fn waiting(backlog: &Backlog) -> Check {
    let emails = backlog.waiting - backlog.waiting_for_a_recipient;
    let waiting = format!(
        "{} waiting, the oldest for {}.",
        counted(emails as usize, "email"),
        span(backlog.oldest_due_seconds)
    );
    match emails {
        0 if backlog.waiting > 0 => {
            Check::ok("backlog", "Only mail that its recipient has put off is waiting.")
        }
        0 => Check::ok("backlog", "No email is waiting."),
        _ if backlog.waiting_for_a_key > 0 => Check::failed(
            "backlog",
            format!(
                "{waiting} {} cannot be sent without a removed key.",
                backlog.waiting_for_a_key
            ),
            "Put the old key back at the end of COUNTERFOIL_TOKEN_KEYS.",
        ),
        _ if backlog.oldest_due_seconds > LONGEST_WAIT_SECONDS => Check::failed(
            "backlog",
            waiting,
            "Mend the other faults here first. `last_refusal` in /v1/stats has the provider's reason.",
        ),
        _ => Check::ok("backlog", waiting),
    }
}

fn poller(backlog: &Backlog) -> Check {
    let start_one = "Run `counterfoil serve` with the role all or worker. On AWS, see that the poller's schedule is on, and read its log.";
    match backlog.seconds_since_poll {
        Some(silence) if silence <= LONGEST_SILENCE_SECONDS => {
            Check::ok("poller", "The outbox is being polled.")
        }
        Some(silence) => Check::failed(
            "poller",
            format!("Nothing has polled the outbox for {}.", span(silence)),
            start_one,
        ),
        None => Check::failed("poller", "Nothing has ever polled the outbox.", start_one),
    }
}

fn sweeping(LastSweep { has_run, seconds_ago, failure }: LastSweep) -> Check {
    match failure {
        Some(SweepFailure::Archive(cause)) => Check::failed(
            "retention",
            format!(
                "Nothing old is being deleted, because the archive cannot be written: {cause}."
            ),
            "Let the worker, or on AWS the janitor, write to COUNTERFOIL_ARCHIVE_URL.",
        ),
        Some(SweepFailure::Database(cause)) => Check::failed(
            "retention",
            format!("The last sweep failed: {cause}."),
            "If the next fails too, look for a long lock, and read the worker's or janitor's log.",
        ),
        None if seconds_ago > LONGEST_SWEEP_GAP_SECONDS => Check::warning(
            "retention",
            format!("Nothing has swept for {}.", span(seconds_ago)),
            "Run `counterfoil serve` with the role all or worker. On AWS, see that the janitor's schedule is on.",
        ),
        None if has_run => Check::ok("retention", "The last sweep succeeded."),
        None => Check::ok("retention", "The first sweep is still to come."),
    }
}
