//! Presenting a link or a code: the one path behind consume, confirm, redeem and inspect.

use counterfoil_rules::accounts::presentation::{
    Attempt, Grant, Honoured, Presenter, REPEAT_WINDOW,
};
use counterfoil_rules::addresses::Address;
use counterfoil_rules::events::{Event, EventType};
use counterfoil_rules::flows::Flow;
use counterfoil_rules::limits::Quota;
use counterfoil_rules::tokens::{LinkToken, OneTimeCode, Reason, Token};
use counterfoil_rules::users::UserId;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::app::App;
use super::error::Error;
use super::idempotency::{Answer, Idempotency};
use super::session::{Session, transact};
use crate::store::accounts::{ForCredential, TokenLookup};
use counterfoil_rules::accounts::presentation;

#[derive(Serialize)]
pub(crate) enum Credential {
    Link(LinkToken),
    CodeOfUser(OneTimeCode, UserId),
    CodeOfAddress(OneTimeCode, Address),
}

pub(crate) struct Presentation<'a> {
    pub correlation_id: Uuid,
    pub idempotency: Option<&'a Idempotency>,
    pub flow: &'a Flow,
    pub credential: Credential,
    pub presenter: Presenter<'a>,
    /// Answers as a use would, without using the token.
    pub only_looking: bool,
}

/// `Ok(None)` is the replay of a public success, which names nothing and so needs no token.
pub(crate) type Verdict = Result<Option<Grant>, Refusal>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub reason: Reason,
    pub user_id: Option<UserId>,
    pub receipt_id: Option<Uuid>,
    pub correlation_id: Uuid,
}

impl Refusal {
    pub fn of_nobody(reason: Reason, correlation_id: Uuid) -> Self {
        Self { reason, user_id: None, receipt_id: None, correlation_id }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Remembered {
    Accepted,
    Granted,
    Refused(Refusal),
}

impl Presentation<'_> {
    pub async fn present(&self, app: &App) -> Result<Answer<Verdict>, Error> {
        let selector = self.selector(app);
        let answer = transact(
            app,
            self.correlation_id,
            self.idempotency,
            selector,
            |session, receipt_id| {
                let token = session
                    .account
                    .as_ref()
                    .zip(receipt_id)
                    .and_then(|(account, id)| account.token(id).cloned());
                match session.recall()? {
                    Some(Remembered::Accepted) => Ok(Answer::again(Ok(None))),
                    Some(Remembered::Refused(refusal)) => Ok(Answer::again(Err(refusal))),
                    Some(Remembered::Granted) => self.grant_again(app, session, token),
                    None => Ok(self.decide(app, session, token)),
                }
            },
        )
        .await?;
        if let Ok(Some(Grant { queued: Some(receipt_id), .. })) = answer.value {
            app.wake_sender(receipt_id, None).await;
        }
        Ok(answer)
    }

    fn selector(&self, app: &App) -> ForCredential<'_> {
        let newest_code_of = &self.flow.name;
        let by = match &self.credential {
            Credential::Link(token) => TokenLookup::Link { token_hash: token.hash() },
            Credential::CodeOfUser(_, user_id) => {
                TokenLookup::CodeOfUser { user_id, newest_code_of }
            }
            Credential::CodeOfAddress(_, address) => {
                let (address, limit) = (address.normalized(), app.settings.access.account_limit);
                let count = Quota::new(&app.keys, limit, "code tries", &address);
                TokenLookup::CodeOfAddress { address, newest_code_of, count }
            }
        };
        ForCredential { flow: &self.flow.name, by }
    }

    fn decide(&self, app: &App, session: &mut Session, token: Option<Token>) -> Answer<Verdict> {
        let grant = match self.honour(session, token.clone()) {
            Ok(grant) => grant,
            Err(reason) => return self.refuse(app, session, token.as_ref(), reason),
        };
        let (ttl, is_repeat) = (self.flow.policy.ttl, grant.honoured == Honoured::Repeat);
        let replayed = match self.presenter {
            Presenter::Public { .. } => {
                session.remember(&Remembered::Accepted, None, ttl);
                false
            }
            Presenter::Application { .. } => {
                session.remember(
                    &Remembered::Granted,
                    Some(grant.token.receipt_id),
                    ttl.min(REPEAT_WINDOW),
                );
                is_repeat
            }
        };
        if is_repeat && !self.only_looking {
            self.cap_events(app, session);
        }
        Answer { value: Ok(Some(grant)), replayed }
    }

    fn honour(&self, session: &mut Session, token: Option<Token>) -> Result<Grant, Reason> {
        let account = session.account.as_mut().ok_or(Reason::Unknown)?;
        let missing =
            if account.user.is_suspended() { Reason::UserSuspended } else { Reason::Unknown };
        let code = match &self.credential {
            Credential::Link(_) => None,
            Credential::CodeOfUser(code, _) | Credential::CodeOfAddress(code, _) => Some(code),
        };
        let Self { flow, presenter, only_looking, .. } = *self;
        presentation::present(
            account,
            token.ok_or(missing)?,
            Attempt { flow, code, presenter, only_looking },
        )
    }

    fn grant_again(
        &self,
        app: &App,
        session: &mut Session,
        token: Option<Token>,
    ) -> Result<Answer<Verdict>, Error> {
        let (account, token) =
            session.account.as_ref().zip(token).ok_or(Error::NotFound("receipt any more"))?;
        Ok(match presentation::grant_again(account, token.clone(), self.flow) {
            Ok(grant) => Answer::again(Ok(Some(grant))),
            Err(reason) => self.refuse(app, session, Some(&token), reason),
        })
    }

    fn refuse(
        &self,
        app: &App,
        session: &mut Session,
        token: Option<&Token>,
        reason: Reason,
    ) -> Answer<Verdict> {
        let mut refusal = Refusal::of_nobody(reason, self.correlation_id);
        let user_id = session.account.as_ref().map(|account| account.user.user_id.clone());
        if let Some(token) = token {
            (refusal.user_id, refusal.receipt_id) = (user_id.clone(), Some(token.receipt_id));
        }
        session.refusal_event = Some(Event {
            user_id,
            flow: Some(token.map_or(&self.flow.name, |token| &token.flow).clone()),
            receipt_id: refusal.receipt_id,
            reason: Some(reason.to_string()),
            ..session.context.event(EventType::VerificationRejected)
        });
        if token.is_some_and(|token| !token.is_live(session.context.now)) {
            self.cap_events(app, session);
        }
        session.remember(&Remembered::Refused(refusal.clone()), None, self.flow.policy.ttl);
        Answer::first(Err(refusal))
    }

    /// A dead link is never refused for being presented too often, but it stops filling the feed.
    fn cap_events(&self, app: &App, session: &mut Session) {
        if let (Credential::Link(_), Some(account)) = (&self.credential, &session.account) {
            session.event_cap = Quota::new(
                &app.keys,
                app.settings.access.account_limit,
                "dead links",
                account.user.user_id.as_str(),
            );
        }
    }
}
