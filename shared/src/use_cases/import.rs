//! Loading users that an application already has. Creating one writes no event and sends no email.

use counterfoil_rules::addresses::Address;
use counterfoil_rules::named_enum;
use counterfoil_rules::users::{Standing, User, UserId};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::app::App;
use super::caller::Caller;
use super::error::{Error, ErrorCode};
use super::idempotency::Answer;
use super::session::{Session, transact};
use crate::store::accounts::Selector;
use crate::store::db::{self, DbError};
use crate::store::users::{self, Imported};

/// Enough to share commits, and few enough to leave room for other requests.
const VERIFIED_AT_ONCE: usize = 32;
const KEPT_ADDRESS: &str = "this user exists with another address, which was kept";
const TAKEN_ADDRESS: &str = "`email` belongs to another user";

pub(crate) struct NewUser {
    pub user_id: UserId,
    pub email: Address,
    pub verified_at: Option<Timestamp>,
    pub suspended: bool,
}

/// A row that could not be read keeps its id, if it had a usable one.
pub(crate) struct BadRow {
    pub user_id: Option<UserId>,
    pub code: ErrorCode,
    pub detail: String,
}

pub(crate) type ImportRow = Result<NewUser, BadRow>;

named_enum! {
    pub enum ImportResult {
        Created = "created",
        Exists = "exists",
        Verified = "verified",
        Refused = "refused",
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct ImportedRow {
    user_id: Option<UserId>,
    result: ImportResult,
    code: Option<ErrorCode>,
    detail: Option<String>,
}

pub(crate) async fn import(
    app: &App,
    caller: Caller<'_>,
    rows: &[ImportRow],
    verify_existing: bool,
) -> Result<Answer<Vec<ImportedRow>>, Error> {
    let mut verified = vec![false; rows.len()];
    if verify_existing && !is_answered(app, caller.clone()).await? {
        let steps: Vec<_> = rows.iter().map(|row| verify(app, caller.clone(), row)).collect();
        verified = stream::iter(steps).buffered(VERIFIED_AT_ONCE).try_collect().await?;
    }
    let attempt = || async {
        let (transaction, mut session) = Session::open(app, &caller).await?;
        if let Some(earlier) = session.recall().transpose() {
            transaction.roll_back().await;
            return Ok::<_, DbError>(earlier.map(Answer::again));
        }
        let users: Vec<User> =
            rows.iter().flatten().map(|row| row.as_user(session.context.now)).collect();
        let stored = users::import(&transaction, &users).await?;
        let results = report(rows, &verified, stored);
        session.remember(&results, None, app.settings.access.idempotency_ttl);
        session.commit(transaction).await?;
        Ok(Ok(Answer::first(results)))
    };
    db::with_retries(attempt).await?
}

/// Verifying commits by itself, so a replay or a conflict must be known before it.
async fn is_answered(app: &App, caller: Caller<'_>) -> Result<bool, Error> {
    let attempt = || async {
        let (transaction, session) = Session::open(app, &caller).await?;
        transaction.roll_back().await;
        Ok::<_, DbError>(session.recall::<Vec<ImportedRow>>().map(|earlier| earlier.is_some()))
    };
    db::with_retries(attempt).await?
}

/// Whether the row verified a user who exists. It goes through the account's own rule, which also
/// ends a change of address that a stranger may have begun.
async fn verify(app: &App, caller: Caller<'_>, row: &ImportRow) -> Result<bool, Error> {
    let Ok(NewUser { user_id, email, verified_at: Some(verified_at), .. }) = row else {
        return Ok(false);
    };
    let caller = Caller { idempotency: None, ..caller };
    transact(app, &caller, Selector::user(user_id), |session, _| {
        let account = session.parties.account.as_mut();
        let account = account.filter(|it| it.user.email.is(email) && !it.user.has_verified(email));
        let Some(account) = account else { return Ok(false) };
        account.verify(None);
        account.user.standing.verified_at = Some(*verified_at);
        Ok(true)
    })
    .await
}

impl NewUser {
    fn as_user(&self, now: Timestamp) -> User {
        let standing =
            Standing { verified_at: self.verified_at, suspended_at: self.suspended.then_some(now) };
        User { standing, ..User::new(self.user_id.clone(), self.email.clone(), now) }
    }
}

fn report(rows: &[ImportRow], verified: &[bool], stored: Vec<Imported>) -> Vec<ImportedRow> {
    let mut stored = stored.into_iter();
    let reports = rows.iter().zip(verified).map(|(row, &verified)| {
        use ImportResult::{Created, Exists, Refused, Verified};
        let (user_id, (result, code, detail)) = match row {
            Err(BadRow { user_id, code, detail }) => {
                (user_id.as_ref(), (Refused, Some(*code), Some(detail.as_str())))
            }
            Ok(user) => (
                Some(&user.user_id),
                match stored.next().expect("the function answers for each row") {
                    Imported::Created => (Created, None, None),
                    Imported::Exists => (if verified { Verified } else { Exists }, None, None),
                    Imported::ExistsElsewhere => (Exists, None, Some(KEPT_ADDRESS)),
                    Imported::EmailTaken => {
                        (Refused, Some(ErrorCode::EmailTaken), Some(TAKEN_ADDRESS))
                    }
                },
            ),
        };
        ImportedRow { user_id: user_id.cloned(), result, code, detail: detail.map(Into::into) }
    });
    reports.collect()
}
