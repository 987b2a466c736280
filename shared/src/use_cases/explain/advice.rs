//! What the person should do now. The rules that would decide it are asked, so that it works.

use counterfoil_rules::accounts::{TRIES_PER_CODE, codes_locked_until, presentation};
use counterfoil_rules::delivery::DeliveryState;
use counterfoil_rules::flows::{Cause, Flow, FlowName, Recipient};
use counterfoil_rules::named_enum;
use counterfoil_rules::receipts::snapshot::Snapshot;
use counterfoil_rules::receipts::{Decision, Receipt, StoredReceipt};
use counterfoil_rules::requests::{EmailRequest, RecipientFacts};
use counterfoil_rules::tokens::Reason;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::credentials::{CredentialState, Credentials};
use super::wording::{capitalized, counted, time};
use super::{reasons, sending};
use crate::store::accounts::Selector;
use crate::store::db::DbError;
use crate::store::receipts::TokenState;
use crate::store::timeline::Record;
use crate::use_cases::app::App;
use crate::use_cases::session::rehearse;

/// The newest of a flow. Older ones are told in their own stories.
const ADVISED_TOPICS: usize = 5;

named_enum! {
    pub enum Remedy {
        UseLink = "use_link",
        UseCode = "use_code",
        WaitForEmail = "wait_for_email",
        AskAgain = "ask_again",
        /// And then ask again.
        LiftBlock = "lift_block",
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct Advice {
    flow: FlowName,
    action: Remedy,
    /// The email to use or to wait for, or the request to repeat.
    receipt_id: Uuid,
    /// Until then it would not work.
    not_before: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct Counsel {
    pub sentences: Vec<String>,
    pub advice: Vec<Advice>,
}

/// One flow, over the whole history.
pub(super) struct Requests<'a> {
    pub flow: &'a FlowName,
    pub count: usize,
    pub newest: &'a Record,
    /// Newest first.
    pub queued: Vec<&'a Record>,
    /// Whether older ones were queued too.
    pub has_more_queued: bool,
}

/// Emails replace one another only within a scope, and those to an address only within a brand.
fn topic_of(record: &Record) -> (Option<&String>, Option<&String>) {
    let receipt = &record.status.receipt;
    (receipt.scope.as_ref(), receipt.brand.as_ref().filter(|_| receipt.user_id.is_none()))
}

pub(super) async fn advise(app: &App, requests: &Requests<'_>) -> Result<Counsel, DbError> {
    let mut all = Counsel::default();
    let Some(flow) = app.flows().find(requests.flow.as_str()) else { return Ok(all) };
    let mut latest = vec![requests.newest];
    for email in &requests.queued {
        if latest.iter().all(|it| topic_of(it) != topic_of(email)) {
            latest.push(email);
        }
    }
    let spans_brands = latest.iter().any(|it| topic_of(it).1 != topic_of(requests.newest).1);
    for &request in latest.iter().take(ADVISED_TOPICS) {
        let mut emails = requests.queued.clone();
        emails.retain(|email| topic_of(email) == topic_of(request));
        let mut topic = Topic { app, flow, request, counsel: Counsel::default() };
        topic.advise(&emails).await?;
        let Counsel { sentences, advice } = topic.counsel;
        all.advice.extend(advice);
        let (scope, brand) = topic_of(request);
        let about = scope.map(|scope| format!("about “{scope}”"));
        let from = brand.filter(|_| spans_brands).map(|brand| format!("from the brand {brand}"));
        let heading = about.into_iter().chain(from).collect::<Vec<_>>().join(", ");
        if heading.is_empty() || sentences.is_empty() {
            all.sentences.extend(sentences);
        } else {
            all.sentences.push(format!("{}: {}", capitalized(&heading), sentences.join(" ")));
        }
    }
    if let more @ 1.. = latest.len().saturating_sub(ADVISED_TOPICS) {
        let at_least = if requests.has_more_queued { "at least " } else { "" };
        let scopes = counted(more, "more scope");
        all.sentences
            .push(format!("This leaves out {at_least}{scopes}, which the receipts tell of."));
    }
    Ok(all)
}

struct Topic<'a> {
    app: &'a App,
    flow: &'a Flow,
    /// The newest, whether or not it sent anything.
    request: &'a Record,
    counsel: Counsel,
}

impl Topic<'_> {
    fn say(&mut self, sentence: impl Into<String>) {
        self.counsel.sentences.push(sentence.into());
    }

    fn recommend(&mut self, action: Remedy, record: &Record, not_before: Option<Timestamp>) {
        let (flow, receipt_id) = (self.flow.name.clone(), record.status.receipt.receipt_id);
        self.counsel.advice.push(Advice { flow, action, receipt_id, not_before });
    }

    /// `emails` replace one another, and are newest first.
    async fn advise(&mut self, emails: &[&Record]) -> Result<(), DbError> {
        let has_arrived =
            |email: &Record| email.status.delivery.as_ref().is_some_and(sending::may_have_arrived);
        if let Some(&newest) = emails.first() {
            if let Some(delivery) = newest.status.delivery.as_ref().filter(|_| !has_arrived(newest))
            {
                let fate = sending::fate(delivery).map_or("it is being sent".into(), |it| it.0);
                self.say(format!("The newest has not arrived. {}.", capitalized(&fate)));
            }
            if self.is_settled_by(newest) {
                return Ok(());
            }
        }
        if self.flow.is_notice() {
            return Ok(());
        }
        let held: Vec<_> = emails.iter().copied().filter(|email| has_arrived(email)).collect();
        if self.finds_one_to_use(&held).await? {
            return Ok(());
        }
        match emails.first().filter(|newest| !has_arrived(newest) && is_on_its_way(newest)) {
            Some(coming) if self.obstacle(coming).await?.is_none() => {
                self.say("They should wait for the newest.");
                self.recommend(Remedy::WaitForEmail, coming, None);
                Ok(())
            }
            _ => self.ask_again().await,
        }
    }

    /// Says what became of the newest email, and whether that leaves nothing to advise.
    fn is_settled_by(&mut self, newest: &Record) -> bool {
        let Some(token) = &newest.status.token else { return false };
        let is_the_last_request = self.request.status.receipt.decision == Decision::Queued;
        let is_withdrawn = matches!(
            newest.revocation.as_ref().and_then(|snapshot| snapshot.read()),
            Some(Snapshot::Revocation { cause: Cause::Requested })
        );
        if let Some(at) = token.ended_at.filter(|_| token.state == TokenState::Used) {
            self.say(format!("The newest was used at {}.", time(at)));
            return is_the_last_request;
        }
        if self.flow.sent_to == Recipient::FormerAddress {
            if token.state == TokenState::Live {
                self.say("Its link reverses the change of address, so it is only for someone who did not make that change.");
            }
            return true;
        }
        if is_withdrawn && self.flow.unsolicited && is_the_last_request {
            self.say("The newest was withdrawn, so they should take it up with whoever sent it.");
            return true;
        }
        if let Some(at) = token.opened_at {
            self.say(format!(
                "The newest was opened at {}, and led on to the application, which alone knows whether they finished there.",
                time(at)
            ));
        }
        false
    }

    async fn finds_one_to_use(&mut self, held: &[&Record]) -> Result<bool, DbError> {
        let mut why_not = None;
        for &email in held {
            let credentials = Credentials::of(self.app, email);
            let (fault, asked_at) =
                (&credentials.code_fault, time(email.status.receipt.created_at));
            let unlocked_at = unlocked_in_time(self.app, email, &credentials);
            if credentials.work_until().or(unlocked_at).is_none() {
                why_not = why_not.or(fault.clone());
                continue;
            }
            if let Some(reason) = self.obstacle(email).await? {
                why_not = Some(reasons::refusal(reason.name()));
                break;
            }
            if let Some(until) = credentials.work_until() {
                self.say(format!(
                    "The one to use was asked for at {asked_at}, and works until {}.",
                    time(until)
                ));
                if let Some(fault) = fault {
                    self.say(format!("They need its link, as its code does not work: {fault}."));
                }
                let action =
                    if credentials.link.is_some() { Remedy::UseLink } else { Remedy::UseCode };
                self.recommend(action, email, None);
            } else if let Some(from) = unlocked_at {
                self.say(format!(
                    "After too many wrong codes (CODE_LIMIT), they must wait until {}. The code that was asked for at {asked_at} works then.",
                    time(from)
                ));
                self.recommend(Remedy::UseCode, email, Some(from));
            }
            return Ok(true);
        }
        if !held.is_empty() {
            let why = why_not.map(|why| format!(": {why}")).unwrap_or_default();
            self.say(format!("None of the links or codes that they hold works{why}."));
        }
        Ok(false)
    }

    async fn obstacle(&self, email: &Record) -> Result<Option<Reason>, DbError> {
        let receipt_id = email.status.receipt.receipt_id;
        let selector = Selector::presenting(self.flow).with_receipt(receipt_id);
        rehearse(self.app, selector, |session, _| {
            let Some(token) = session.parties.token(receipt_id) else {
                return Some(Reason::Unknown);
            };
            presentation::obstacle(&session.parties, token, self.flow, session.context.now)
        })
        .await
    }

    async fn ask_again(&mut self) -> Result<(), DbError> {
        let mut prospect = self.prospect(false).await?;
        let is_blocked =
            prospect.as_ref().is_some_and(|it| it.0.decision == Decision::Undeliverable);
        if is_blocked {
            prospect = self.prospect(true).await?;
        }
        let Some((receipt, not_before)) = prospect else { return Ok(()) };
        let is_held_back = receipt.decision != Decision::Queued;
        let why = match is_held_back {
            true => reasons::rule(&receipt),
            false => "no code works after too many wrong ones (CODE_LIMIT)".into(),
        };
        match receipt.decision.known() {
            Some(Decision::AlreadyVerified) => return Ok(()),
            Some(Decision::Suspended) => {
                self.say("No new email goes out while the user is suspended.")
            }
            _ if is_held_back && receipt.retry_after_seconds.is_none() => {
                self.say(format!("A new request would send nothing, because {why}."))
            }
            _ => {
                if is_blocked {
                    self.say("Check the address. If it is right, lift the block.");
                }
                let then = not_before.map(|until| {
                    self.say(format!("They must wait until {}, because {why}.", time(until)));
                });
                let then = if is_blocked || then.is_some() { "then " } else { "" };
                self.say(match self.flow.unsolicited {
                    true => format!("Whoever sent it should {then}send a new one."),
                    false => format!("They should {then}ask for a new email."),
                });
                let action = if is_blocked { Remedy::LiftBlock } else { Remedy::AskAgain };
                self.recommend(action, self.request, not_before);
            }
        }
        Ok(())
    }

    /// The receipt that the same request would get now, and from when it would be of use.
    async fn prospect(
        &self,
        is_lifted: bool,
    ) -> Result<Option<(Receipt, Option<Timestamp>)>, DbError> {
        let Record { status, options, .. } = self.request;
        let earlier = StoredReceipt { receipt: status.receipt.clone(), options: options.clone() };
        let Some(theme) = self.app.brand(options.brand.as_deref()).await? else { return Ok(None) };
        let request = EmailRequest::like(&earlier, self.flow, &theme.brand.rules);
        let needs_our_code = !options.method.has_link() && !options.external;
        let selector = Selector::email(&request, &self.app.settings.policy);
        rehearse(self.app, selector, |session, opened| {
            let history = opened.history.unwrap_or_default();
            let history = if is_lifted { history.lifted() } else { history };
            let facts =
                RecipientFacts { holder: opened.holder, first_address_holder: None, history };
            let receipt =
                request.decide(&mut session.parties, session.context, facts, None).ok()?;
            let wait = receipt.retry_after_seconds.map(|it| SignedDuration::from_secs(it as i64));
            let owner = session.parties.subjects().next().filter(|_| needs_our_code);
            let locked_until = owner.and_then(|owner| codes_locked_until(owner, &self.flow.name));
            let not_before = wait.map(|wait| receipt.created_at + wait).max(locked_until);
            Some((receipt, not_before))
        })
        .await
    }
}

fn is_on_its_way(email: &Record) -> bool {
    let state = email.status.delivery.as_ref().and_then(|delivery| delivery.state.known());
    matches!(state, Some(DeliveryState::Pending | DeliveryState::Sending))
        && email.status.token.as_ref().is_some_and(|token| token.state == TokenState::Live)
}

/// When `CODE_LIMIT` lets go of a code that nothing else stops, if it still lives then.
fn unlocked_in_time(app: &App, email: &Record, credentials: &Credentials) -> Option<Timestamp> {
    let (code, token) = (email.code.as_ref()?, email.status.token.as_ref()?);
    let is_locked = credentials.code.as_ref()?.state == CredentialState::Locked;
    let until = app.settings.policy.code_limit?.full_until(&code.wrong_codes)?;
    (is_locked && token.wrong_tries < TRIES_PER_CODE && until < code.expires_at).then_some(until)
}
