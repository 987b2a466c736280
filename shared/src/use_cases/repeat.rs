//! Sending a receipt's email again, for support.

use counterfoil_rules::audit::{AuditAction, Concerned};
use counterfoil_rules::receipts::Receipt;
use counterfoil_rules::requests::{EmailRequest, RecipientFacts};
use uuid::Uuid;

use super::app::App;
use super::ask::{announce, language};
use super::caller::Caller;
use super::error::Error;
use super::idempotency::Answer;
use super::session::transact;
use crate::store::accounts::{Opened, Selector};
use crate::store::receipts;

pub(crate) async fn repeat(
    app: &App,
    caller: Caller<'_>,
    receipt_id: Uuid,
) -> Result<Answer<Receipt>, Error> {
    let cannot = |cause| Error::Invalid("receipt_id", cause);
    let earlier =
        receipts::stored(&app.db, receipt_id).await?.filter(|it| caller.sees(&it.receipt));
    let earlier = earlier.ok_or(Error::NotFound("receipt"))?;
    if caller.identity.brand().is_some()
        && (earlier.receipt.user_id.is_some() || earlier.options.sign_up)
    {
        return Err(cannot(
            "is of an email about an account, which a key with a brand cannot send",
        ));
    }
    let theme = app.brand(earlier.options.brand.as_deref()).await?;
    let request =
        EmailRequest::repeating(&earlier, &app.allowed(theme.as_deref())).map_err(cannot)?;
    let is_replaced =
        !request.flow.is_notice() && receipts::has_successor(&app.db, receipt_id).await?;

    let selector = Selector::email(&request, &app.settings.policy).with_receipt(receipt_id);
    let answer = transact(app, &caller, selector, |session, opened| {
        let Opened { holder, history, receipt, .. } = opened;
        let is_replay = session.recall::<()>()?.is_some();
        let read = receipt.ok_or(Error::NotFound("receipt any more"))?;
        if is_replay {
            return Ok(Answer::again(read.receipt));
        }
        request.check_repeat(&earlier, &session.parties).map_err(cannot)?;
        if is_replaced {
            return Err(cannot(EmailRequest::REPLACED));
        }
        let facts = RecipientFacts {
            holder,
            first_address_holder: None,
            history: history.unwrap_or_default(),
        };
        let language = theme.as_ref().map(|it| language(it, request.flow, &request.options));
        let new = request
            .decide(&mut session.parties, session.context, facts, language)
            .map_err(Error::Unmet)?;
        session.audit = Some(caller.audit(AuditAction::Resend).about(Concerned {
            user_id: new.user_id.clone(),
            receipt_id: Some(receipt_id),
            new_receipt_id: Some(new.receipt_id),
            ..Concerned::default()
        }));
        session.remember(&(), Some(new.receipt_id), request.flow.policy.ttl);
        Ok(Answer::first(new))
    })
    .await?;
    announce(app, Some(&answer.value).filter(|_| !answer.replayed), None).await;
    Ok(answer)
}
