//! The two ways to ask for an email: the application's request, and anybody's resend.

mod short_path;

use std::sync::Arc;
use std::time::Duration;

use counterfoil_rules::accounts::EncryptedContent;
use counterfoil_rules::accounts::decision::{Ask, decide};
use counterfoil_rules::addresses::Address;
use counterfoil_rules::flows::Flow;
use counterfoil_rules::limits::Quota;
use counterfoil_rules::receipts::{Decision, Options, Receipt};
use counterfoil_rules::requests::{EmailRequest, RecipientFacts};
use tokio::time::Instant;

use super::app::App;
use super::caller::Caller;
use super::error::Error;
use super::idempotency::Answer;
use super::session::transact;
use crate::mail::encryption::encrypt;
use crate::mail::templates::Theme;
use crate::store::accounts::{Opened, Selector};

const MAIL_SERVERS_RETRY_FOR: Duration = Duration::from_hours(5 * 24);

/// `floor` is when the caller answers, if it hides how long the work took.
pub(crate) async fn ask(
    app: &App,
    mut caller: Caller<'_>,
    request: &EmailRequest<'_>,
    theme: &Theme,
    floor: Option<Instant>,
) -> Result<Answer<Receipt>, Error> {
    if let Some(receipt) = short_path::queue(app, &mut caller, request, theme).await? {
        announce(app, Some(&receipt), floor).await;
        return Ok(Answer::first(receipt));
    }
    let flow = request.flow;
    let selector = Selector::email(request, &app.settings.policy);
    let encrypted: Option<Arc<[u8]>> =
        request.content.as_ref().map(|content| encrypt(app.keys.current(), content).into());
    let answer = transact(app, &caller, selector, |session, opened| {
        let Opened { holder, first_address_holder, history, receipt, .. } = opened;
        if session.recall::<()>()?.is_some() {
            return receipt
                .map(|it| Answer::again(it.receipt))
                .ok_or(Error::NotFound("receipt any more"));
        }
        let facts =
            RecipientFacts { holder, first_address_holder, history: history.unwrap_or_default() };
        let language = encrypted.is_none().then(|| language(theme, flow, &request.options));
        let receipt = request
            .decide(&mut session.parties, session.context, facts, language)
            .map_err(Error::Unmet)?;
        let (receipt_id, is_queued) = (receipt.receipt_id, receipt.decision == Decision::Queued);
        session.content = encrypted
            .clone()
            .filter(|_| is_queued)
            .map(|bytes| EncryptedContent { receipt_id, bytes });
        // Without an id, a message may be another that only says the same.
        if request.options.relayed && request.content.as_ref().is_some_and(|it| it.has_message_id) {
            session.remember_for(&(), Some(receipt_id), MAIL_SERVERS_RETRY_FOR);
        } else {
            session.remember(&(), Some(receipt_id), flow.policy.ttl);
        }
        Ok(Answer::first(receipt))
    })
    .await?;
    announce(app, Some(&answer.value).filter(|_| !answer.replayed), floor).await;
    Ok(answer)
}

/// The receipt is for the log alone: the caller is told nothing about it.
pub(crate) async fn resend(
    app: &App,
    caller: Caller<'_>,
    address: &Address,
    floor: Option<Instant>,
) -> Result<Answer<Option<Receipt>>, Error> {
    let limit = app.settings.access.account_limit;
    let count = Quota::new(&app.keys, limit, "resends", &address.normalized());
    let (mut caller, mut pass) = (caller, Resend { address, brand: None, count });
    let answer = loop {
        match pass.run(app, &caller).await? {
            Ok(answer) => break answer,
            // The request has been counted by now.
            Err(OfBrand(brand)) => (pass.brand, pass.count, caller.uncounted) = (brand, None, None),
        }
    };
    announce(app, answer.value.as_ref(), floor).await;
    Ok(answer)
}

/// A resend has the brand of the request that it repeats, which shows only under the lock. So it
/// assumes one, and starts again if that was wrong.
struct Resend<'a> {
    address: &'a Address,
    brand: Option<String>,
    count: Option<Quota>,
}

struct OfBrand(Option<String>);

impl Resend<'_> {
    async fn run(
        &self,
        app: &App,
        caller: &Caller<'_>,
    ) -> Result<Result<Answer<Option<Receipt>>, OfBrand>, Error> {
        let theme = app.brand(self.brand.as_deref()).await?;
        let theme = theme.unwrap_or_else(|| app.templates.theme_or_default(None));
        let (flow, rules) = (app.flows().verification(), &theme.brand.rules);
        let budgets = app.settings.policy.budgets(rules.budget());
        let selector = Selector::resend(flow, self.address, budgets, self.count);
        transact(app, caller, selector, |session, opened| {
            if session.recall::<()>()?.is_some() {
                return Ok(Ok(Answer::again(None)));
            }
            let mut options =
                opened.receipt.map(|last| last.options.for_resend()).unwrap_or_default();
            if options.brand != self.brand {
                return Ok(Err(OfBrand(options.brand)));
            }
            session.remember(&(), None, flow.policy.ttl);
            // A host that has left the allow list since may be someone else's by now.
            options.link_url.take_if(|url| rules.redirects.check_link(url).is_err());
            options.redirect_url.take_if(|url| rules.redirects.check_redirect(url).is_err());
            Ok(Ok(Answer::first(session.parties.account.as_mut().map(|account| {
                let address = account.user.email.clone();
                let who = account.circumstances(&address, None);
                let ask = Ask {
                    flow,
                    address,
                    language: Some(language(&theme, flow, &options)),
                    options,
                    binding: None,
                    brand_budget: rules.budget(),
                    external: None,
                    content: None,
                    is_resend: true,
                    history: &opened.history.unwrap_or_default(),
                };
                decide(&mut account.subject, who, ask)
            }))))
        })
        .await
    }
}

pub(super) fn language(theme: &Theme, flow: &Flow, options: &Options) -> String {
    theme.language_of(&flow.name, options.locale.as_deref())
}

pub(super) async fn announce(app: &App, receipt: Option<&Receipt>, floor: Option<Instant>) {
    if let Some(receipt) = receipt.filter(|receipt| receipt.decision == Decision::Queued) {
        app.wake_sender(receipt.receipt_id, floor).await;
    }
}
