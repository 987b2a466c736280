//! What a receipt's email looks like, with nothing in it that works.

use std::time::Duration;

use counterfoil_rules::addresses::Address;
use counterfoil_rules::receipts::snapshot::Snapshot;
use counterfoil_rules::receipts::{Decision, StoredReceipt};

use crate::mail::templates::{EmailFacts, RenderedEmail, Theme};
use crate::use_cases::app::App;

const LINK: &str = "https://example.invalid/the-link";
const CODE: &str = "000000";

/// The error says why there is none.
pub(crate) fn render(
    app: &App,
    stored: &StoredReceipt,
    theme: Option<&Theme>,
) -> Result<RenderedEmail, &'static str> {
    let StoredReceipt { receipt, options } = stored;
    if options.finished {
        return Err("The application wrote this email, and its content is not kept");
    } else if receipt.decision == Decision::Invalidated {
        return Err("This is the receipt of a revocation, which has no email");
    }
    let flow = app.flows().find(receipt.flow.as_str()).ok_or("Its flow is no longer declared")?;
    let theme = theme.ok_or("Its brand no longer exists")?;
    let ttl = match receipt.policy_snapshot.read() {
        Some(Snapshot::Request { rules, .. }) => Duration::from_secs_f64(rules.ttl_seconds.0),
        _ => options.ttl(flow),
    };
    let code_ttl = if options.external { ttl } else { app.settings.policy.code_ttl.min(ttl) };
    let (has_link, has_code) = match flow.is_notice() {
        true => (options.link_url.is_some(), false),
        false => (options.method.has_link(), options.method.has_code()),
    };
    Ok(theme.email(&EmailFacts {
        flow: &flow.name,
        locale: options.locale.as_deref(),
        time_zone: options.time_zone.as_deref(),
        email: receipt.email.as_str(),
        new_email: options.new_email.as_ref().map(Address::as_str),
        link: has_link.then_some(LINK),
        code: has_code.then_some(CODE),
        requested_at: receipt.created_at,
        lifetime: options.lifetime(ttl, code_ttl),
        code_lifetime: code_ttl,
        variables: &options.variables,
    }))
}
