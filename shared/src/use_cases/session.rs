//! One transaction on one account, in two round trips: lock and read, then write and commit.

use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use counterfoil_rules::accounts::{
    Account, Addressee, CappedEvents, Changes, EncryptedContent, IdempotencyRecord, Parties,
};
use counterfoil_rules::audit::AuditEntry;
use counterfoil_rules::context::Context;
use counterfoil_rules::events::Event;
use counterfoil_rules::limits::Quota;
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::app::App;
use super::caller::{Caller, Identity};
use super::error::Error;
use super::idempotency::Idempotency;
use crate::store::accounts;
use crate::store::accounts::{Opened, Opening, Selector};
use crate::store::db::{self, DbError, Transaction};

pub(super) struct Session<'a> {
    pub context: Context<'a>,
    pub parties: Parties<'a>,
    /// Apart from the account's own events, since a refused credential may belong to nobody.
    pub refusal_event: Option<Event>,
    /// Past this quota, the events are not written.
    pub event_cap: Option<Quota>,
    pub content: Option<EncryptedContent>,
    pub audit: Option<AuditEntry>,
    app: &'a App,
    idempotency: Option<&'a Idempotency>,
    earlier: Option<IdempotencyRecord>,
    record: Option<IdempotencyRecord>,
}

/// Runs `decide` under the account's locks, and commits what it changed unless it returns an
/// error. It may run more than once, each time on fresh facts, from which the session has taken the parties.
pub(super) async fn transact<T>(
    app: &App,
    caller: &Caller<'_>,
    selector: Selector<'_>,
    decide: impl Fn(&mut Session, Opened) -> Result<T, Error>,
) -> Result<T, Error> {
    let (idempotency, quota) = (caller.idempotency, selector.count);
    // With a key the request may be a replay, which no limit refuses.
    if let (Some(quota), None) = (&quota, idempotency) {
        app.limiter.refuse_if_known(quota)?;
    }
    // A count is a write, which only a transaction of its own could take back.
    let alone = AtomicBool::new(quota.is_some() || selector.is_bulky);
    let opening = Opening::new(&selector, idempotency.map(|it| it.key_hash), &app.keys);
    let is_counted = AtomicBool::new(false);
    let attempt = || async {
        let client = caller.uncounted.filter(|_| !is_counted.load(Relaxed));
        let mut opening = opening.clone();
        opening.client = client;
        let (count, open) = app.batches.open(&app.db, opening, alone.swap(true, Relaxed)).await;
        is_counted.fetch_or(count.is_some(), Relaxed);
        if let Err(refusal) = app.limiter.refuse_if_over(client, count) {
            if let Ok((_, seat)) = open {
                seat.finish(None).await.ok();
            }
            return Ok(Err(refusal));
        }
        let (mut opened, seat) = open?;
        let within_quota = app.limiter.refuse_if_over(quota, opened.count);
        let (decided, changes) = {
            let mut session = Session::new(app, caller, &mut opened);
            let decided = within_quota.and_then(|()| decide(&mut session, opened));
            let changes = decided.is_ok().then(|| session.into_changes());
            (decided, changes)
        };
        seat.finish(changes).await?;
        Ok(decided)
    };
    db::with_retries(attempt).await?
}

/// Runs the rules as `transact` would, to learn their answer, and keeps nothing.
pub(super) async fn rehearse<T>(
    app: &App,
    selector: Selector<'_>,
    decide: impl Fn(&mut Session, Opened) -> T,
) -> Result<T, DbError> {
    let nobody = Caller::new(Identity::default(), Uuid::nil(), None);
    let opening = [Opening::new(&selector, None, &app.keys)];
    let attempt = || async {
        let (transaction, mut opened) = accounts::open(&app.db, &opening).await.1?;
        transaction.roll_back().await;
        let mut opened = opened.remove(0);
        Ok(decide(&mut Session::new(app, &nobody, &mut opened), opened))
    };
    db::with_retries(attempt).await
}

impl<'a> Session<'a> {
    /// For work on no one account, which runs statements of its own and then calls `commit`.
    pub async fn open(
        app: &'a App,
        caller: &'a Caller<'a>,
    ) -> Result<(Transaction, Self), DbError> {
        let opening =
            Opening::new(&Selector::default(), caller.idempotency.map(|it| it.key_hash), &app.keys);
        let (transaction, mut opened) = accounts::open(&app.db, &[opening]).await.1?;
        Ok((transaction, Self::new(app, caller, &mut opened[0])))
    }

    fn new(app: &'a App, caller: &'a Caller<'a>, opened: &mut Opened) -> Self {
        tracing::debug!(request_id = %caller.correlation_id, "transaction");
        let (context, idempotency) = (caller.context(app, opened.now), caller.idempotency);
        Self {
            context,
            parties: Parties {
                account: opened
                    .user
                    .take()
                    .map(|user| Account::existing(context, user, take(&mut opened.tokens))),
                addressee: opened
                    .addressee
                    .take()
                    .map(|it| Addressee::new(context, it.stored, it.tokens)),
            },
            refusal_event: None,
            event_cap: None,
            content: None,
            audit: None,
            app,
            idempotency,
            earlier: opened.record.take(),
            record: None,
        }
    }

    /// What an earlier request with this idempotency key remembered.
    pub fn recall<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let earlier = self.idempotency.zip(self.earlier.as_ref());
        earlier.map(|(idempotency, record)| idempotency.recall(&self.app.keys, record)).transpose()
    }

    /// `outcome` must hold no address or credential. A replay finds `receipt_id`'s receipt and token.
    pub fn remember(&mut self, outcome: &impl Serialize, receipt_id: Option<Uuid>, life: Duration) {
        self.remember_for(outcome, receipt_id, life.min(self.app.settings.access.idempotency_ttl));
    }

    /// Whatever `IDEMPOTENCY_TTL` is.
    pub fn remember_for(
        &mut self,
        outcome: &impl Serialize,
        receipt_id: Option<Uuid>,
        life: Duration,
    ) {
        self.record = self
            .idempotency
            .map(|idempotency| idempotency.record(&self.app.keys, outcome, receipt_id, life));
    }

    pub async fn commit(self, transaction: Transaction) -> Result<(), DbError> {
        accounts::save(transaction, &self.into_changes()).await
    }

    fn into_changes(self) -> Changes {
        let mut changes = self.parties.into_changes();
        changes.events.extend(self.refusal_event);
        changes.records.extend(self.record);
        changes.contents.extend(self.content);
        changes.audit.extend(self.audit);
        if let Some(quota) = self.event_cap {
            let events = take(&mut changes.events);
            changes.capped_events.push(CappedEvents { quota, events });
        }
        changes
    }
}
