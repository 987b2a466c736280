//! Requests that arrive while the database is busy share one transaction, which halves what each
//! costs PostgreSQL. Each is still decided by itself, on facts read under its own locks.

use std::collections::HashSet;
use std::time::Duration;

use counterfoil_rules::accounts::Changes;
use futures_util::future::join_all;
use tokio::sync::oneshot;

use super::{Opened, Opening};
use crate::store::db::{Batcher, Db, DbError, Overlap};
use crate::store::rate_counters::Count;

/// A transaction that is stuck on a lock must hold up no other.
pub(crate) const OVERLAP: Overlap =
    Overlap { enough: 8, largest: 32, longest_wait: Duration::from_millis(10) };

pub(crate) struct Batches(Batcher<Member>);

struct Member {
    opening: Opening,
    seat: oneshot::Sender<Joined>,
}

/// The count of the request's client, if it was made, stands whatever became of the transaction.
type Joined = (Option<Count>, Result<(Opened, Seat), DbError>);

/// A request's part in an open transaction. Dropping it writes nothing.
pub(crate) struct Seat {
    saving: oneshot::Sender<Changes>,
    outcome: oneshot::Receiver<Result<(), DbError>>,
}

impl Default for Batches {
    fn default() -> Self {
        Self(Batcher::new(Some(OVERLAP)))
    }
}

impl Batches {
    /// After `DbError::Crowded`, here or from the seat, nothing was written, and the request
    /// should go again `alone`.
    pub(crate) async fn open(&self, db: &Db, opening: Opening, alone: bool) -> Joined {
        let (seat, shared) = oneshot::channel();
        let (member, db) = (Member { opening, seat }, db.clone());
        if alone {
            tokio::spawn(run(db, vec![member]));
        } else {
            self.0.join(member, move |members| run(db.clone(), members));
        }
        shared.await.unwrap_or((None, Err(DbError::ConnectionLost)))
    }
}

impl Seat {
    /// Returns once the transaction has ended, so that a Lambda never freezes with it open.
    pub async fn finish(self, changes: Option<Changes>) -> Result<(), DbError> {
        match changes {
            Some(changes) => drop(self.saving.send(changes)),
            None => drop(self.saving),
        }
        self.outcome.await.unwrap_or(Err(DbError::CommitUnknown))
    }
}

/// A member that has given up no longer listens, so failures to send are ignored.
async fn run(db: Db, members: Vec<Member>) {
    let (openings, seats): (Vec<_>, Vec<_>) =
        members.into_iter().map(|member| (member.opening, member.seat)).collect();
    // One request's locked row or bad luck must not fail the others.
    let blame = |error| match error {
        DbError::Locked | DbError::Conflict | DbError::Untranslatable | DbError::Unexpected(_)
            if openings.len() > 1 =>
        {
            DbError::Crowded
        }
        other => other,
    };
    let (counts, open) = super::open(&db, &openings).await;
    let seats = seats.into_iter().zip(counts);
    let (transaction, opened) = match open.map_err(blame) {
        Ok(open) => open,
        Err(error) => {
            return seats.for_each(|(seat, count)| drop(seat.send((count, Err(error.clone())))));
        }
    };

    let (mut taken, mut savings, mut outcomes) = (HashSet::new(), Vec::new(), Vec::new());
    for ((seat, count), mut opened) in seats.zip(opened) {
        // A transaction never waits for itself, so the second to want a lock has to leave it.
        if !opened.locks.drain(..).all(|lock| taken.insert(lock)) {
            drop(seat.send((count, Err(DbError::Crowded))));
            continue;
        }
        let ((saving, saved), (ended, outcome)) = (oneshot::channel(), oneshot::channel());
        drop(seat.send((count, Ok((opened, Seat { saving, outcome })))));
        savings.push(saved);
        outcomes.push(ended);
    }

    let outcome = match join_all(savings).await.into_iter().flatten().reduce(Changes::and) {
        Some(changes) => super::save(transaction, &changes).await.map_err(blame),
        None => {
            transaction.roll_back().await;
            Ok(())
        }
    };
    outcomes.into_iter().for_each(|ended| drop(ended.send(outcome.clone())));
}
