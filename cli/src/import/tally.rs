//! Counting what became of the rows, and telling the person.

use indicatif::ProgressBar;
use serde::Deserialize;

use super::user::{ReadUser, RowFault};

#[derive(Deserialize)]
pub struct RowResult {
    result: RowOutcome,
    detail: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum RowOutcome {
    Created,
    Exists,
    Verified,
    Refused,
}

pub struct ImportTally {
    progress: ProgressBar,
    pub counts: Counts,
}

#[derive(Default)]
pub struct Counts {
    existing: u64,
    /// Of `existing`, those whom the file calls verified.
    existing_called_verified: u64,
    newly_verified: u64,
    pub refused: u64,
    ambiguous_dates: u64,
    /// From here on, of the users that were created or, in a dry run, are well formed.
    all: u64,
    verified: u64,
    suspended: u64,
    banned_for_a_time: u64,
    locked_briefly: u64,
}

impl ImportTally {
    pub fn new(progress: ProgressBar) -> Self {
        Self { progress, counts: Counts::default() }
    }

    /// A dry run has no `answer`.
    pub fn count(&mut self, line: u64, user: &ReadUser, answer: Option<RowResult>) {
        if user.keeps_apostrophe {
            self.tell(
                line,
                "`email` starts with an apostrophe, which is kept as part of the address",
            );
        }
        let (outcome, detail) =
            answer.map_or((RowOutcome::Created, None), |it| (it.result, it.detail));
        let is_verified = u64::from(!user.row["verified_at"].is_null());
        match outcome {
            RowOutcome::Created => {
                self.counts.all += 1;
                self.counts.verified += is_verified;
                self.counts.suspended += u64::from(user.row["suspended"] == true);
                self.counts.banned_for_a_time += u64::from(user.is_banned_for_a_time);
                self.counts.locked_briefly += u64::from(user.is_locked_briefly);
            }
            RowOutcome::Exists => {
                self.counts.existing += 1;
                self.counts.existing_called_verified += is_verified;
            }
            RowOutcome::Verified => self.counts.newly_verified += 1,
            RowOutcome::Refused => self.counts.refused += 1,
        }
        if let Some(detail) = detail {
            self.tell(line, &detail);
        }
    }

    pub fn refuse(&mut self, line: u64, refusal: RowFault) {
        self.counts.refused += 1;
        match refusal {
            RowFault::Other(cause) => self.tell(line, &cause),
            RowFault::AmbiguousDate { field, text } => {
                self.counts.ambiguous_dates += 1;
                if self.counts.ambiguous_dates == 1 {
                    let cause = format!(
                        "`{field}` is {text:?}, which is ambiguous: the day or the month may come first. \
                         Add --date-order day-first or --date-order month-first"
                    );
                    self.tell(line, &cause);
                }
            }
        }
    }

    pub fn print(&self, dry_run: bool, verify_existing: bool) {
        self.progress.finish_and_clear();
        let Counts { existing, newly_verified, refused, all, verified, suspended, .. } =
            self.counts;
        let Counts { banned_for_a_time, locked_briefly, .. } = self.counts;
        if dry_run {
            println!(
                "{all} well formed, {refused} refused. Nothing was loaded, or compared with existing users."
            );
        } else if verify_existing {
            println!(
                "{all} created, {newly_verified} now verified, {existing} already there, {refused} refused."
            );
        } else {
            println!("{all} created, {existing} already there, {refused} refused.");
        }
        if all > 0 {
            let which = if dry_run { "well formed" } else { "created" };
            eprintln!("Of those {which}: {verified} verified, {suspended} suspended.");
        }
        if banned_for_a_time > 0 {
            eprintln!(
                "Bans with an end: {banned_for_a_time}. A suspension has none, so lift each when its ban ends."
            );
        }
        if locked_briefly > 0 {
            eprintln!(
                "Locks that end within a day: {locked_briefly}. Wrong passwords cause those, so they suspend nobody."
            );
        }
        if self.counts.ambiguous_dates > 1 {
            eprintln!("{} rows in all were refused for such a date.", self.counts.ambiguous_dates);
        }
        if self.counts.existing_called_verified > 0 && !verify_existing {
            eprintln!(
                "If an earlier run left users unverified, run this again with --verify-existing."
            );
        }
    }

    fn tell(&self, line: u64, text: &str) {
        self.progress.suspend(|| eprintln!("line {line}: {text}"));
    }
}
