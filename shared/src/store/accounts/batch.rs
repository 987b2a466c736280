//! Requests that arrive while the database is busy share one transaction, which halves what each
//! costs PostgreSQL. Each is still decided by itself, on facts read under its own locks.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use counterfoil_rules::accounts::Changes;
use futures_util::future::join_all;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use super::{Opened, Opening};
use crate::store::db::{Db, DbError};
use crate::store::rate_counters::Count;

/// A batch starts once it has this many members, or as many as are under way. So nobody waits
/// while the database is idle.
const ENOUGH: usize = 8;
const LARGEST: usize = 32;
/// So that a transaction which is stuck on a lock holds up no other.
const LONGEST_WAIT: Duration = Duration::from_millis(10);

pub(crate) struct Batches {
    /// The way into the batch that has not started yet.
    forming: Mutex<mpsc::Sender<Member>>,
    /// How many members are in batches that have.
    under_way: watch::Sender<usize>,
}

struct Member {
    opening: Opening,
    share: oneshot::Sender<Joined>,
}

/// The count of the request's client, if it was made, stands whatever became of the transaction.
type Joined = (Option<Count>, Result<(Opened, Share), DbError>);

/// A request's part in an open transaction. Dropping it writes nothing.
pub(crate) struct Share {
    saving: oneshot::Sender<Changes>,
    outcome: oneshot::Receiver<Result<(), DbError>>,
}

impl Default for Batches {
    fn default() -> Self {
        Self { forming: Mutex::new(mpsc::channel(1).0), under_way: watch::Sender::new(0) }
    }
}

impl Batches {
    /// After `DbError::Crowded`, here or from the share, nothing was written, and the request
    /// should go again `alone`.
    pub(crate) async fn open(&self, db: &Db, opening: Opening, alone: bool) -> Joined {
        let (share, shared) = oneshot::channel();
        let member = Member { opening, share };
        if alone {
            tokio::spawn(run(db.clone(), vec![member]));
        } else {
            self.join(db, member);
        }
        shared.await.unwrap_or((None, Err(DbError::ConnectionLost)))
    }

    fn join(&self, db: &Db, member: Member) {
        let mut forming = self.forming.lock().expect("no holder panics");
        let Err(full_or_gone) = forming.try_send(member) else { return };
        let (entrance, joining) = mpsc::channel(LARGEST - ENOUGH);
        *forming = entrance;
        let (db, under_way) = (db.clone(), self.under_way.clone());
        tokio::spawn(async move {
            let members = gather(full_or_gone.into_inner(), joining, under_way.subscribe()).await;
            let size = members.len();
            under_way.send_modify(|count| *count += size);
            run(db, members).await;
            under_way.send_modify(|count| *count -= size);
        });
    }
}

async fn gather(
    first: Member,
    mut joining: mpsc::Receiver<Member>,
    mut under_way: watch::Receiver<usize>,
) -> Vec<Member> {
    let mut members = vec![first];
    let enough = async {
        while members.len() < ENOUGH.min(*under_way.borrow()) {
            tokio::select! {
                Some(next) = joining.recv() => members.push(next),
                _ = under_way.changed() => {}
            }
        }
    };
    timeout(LONGEST_WAIT, enough).await.ok();
    joining.close();
    while joining.recv_many(&mut members, LARGEST).await > 0 {}
    members
}

impl Share {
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
    let (openings, shares): (Vec<_>, Vec<_>) =
        members.into_iter().map(|member| (member.opening, member.share)).collect();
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
    let shares = shares.into_iter().zip(counts);
    let (transaction, opened) = match open.map_err(blame) {
        Ok(open) => open,
        Err(error) => {
            return shares.for_each(|(share, count)| drop(share.send((count, Err(error.clone())))));
        }
    };

    let (mut taken, mut savings, mut outcomes) = (HashSet::new(), Vec::new(), Vec::new());
    for ((share, count), mut opened) in shares.zip(opened) {
        // A transaction never waits for itself, so the second to want a lock has to leave it.
        if !opened.locks.drain(..).all(|lock| taken.insert(lock)) {
            drop(share.send((count, Err(DbError::Crowded))));
            continue;
        }
        let ((saving, saved), (ended, outcome)) = (oneshot::channel(), oneshot::channel());
        drop(share.send((count, Ok((opened, Share { saving, outcome })))));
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
