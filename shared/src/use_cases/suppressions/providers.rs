//! Taking an address off the providers' own suppression lists.

use std::collections::BTreeSet;
use std::time::Duration;

use counterfoil_rules::addresses::Address;
use counterfoil_rules::delivery::DeliveryReason;
use futures_util::future::join_all;
use serde::Serialize;
use tokio::time::timeout;
use utoipa::ToSchema;

use crate::mail::transports::{self, Clearing};
use crate::settings::transports::TransportEntry;
use crate::store::suppressions::EarlierEmail;
use crate::use_cases::app::App;

const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Serialize, ToSchema)]
pub(super) struct ProviderList {
    transport: String,
    outcome: Clearing,
    /// Only SES gives one.
    #[serde(skip)]
    pub error: Option<DeliveryReason>,
}

pub(super) async fn clear(
    app: &App,
    address: &Address,
    earlier: &[EarlierEmail],
) -> Vec<ProviderList> {
    // SES's list tells upper case from lower.
    let mut spellings = vec![address];
    for email in earlier {
        spellings.extend((!spellings.contains(&&email.email)).then_some(&email.email));
    }
    let declared = app.settings.brand.all.iter().filter_map(|brand| brand.mail_from.as_ref());
    let stored = earlier.iter().filter_map(|email| email.sender.as_ref().map(Address::domain));
    let domains = declared.map(|from| from.email.domain().to_ascii_lowercase()).chain(stored);
    let domains = Vec::from_iter(domains.collect::<BTreeSet<_>>());

    let at = async |entry: &TransportEntry| {
        let lifting = async {
            let (transport, mut outcome) =
                (transports::connect(&*entry.config, PATIENCE).await, Clearing::Unsupported);
            for address in &spellings {
                outcome = outcome.max(transport.lift_suppression(address, &domains).await?);
            }
            Ok(outcome)
        };
        // A moment longer than one call may take, so that its own error comes first.
        let lifted =
            timeout(PATIENCE + PATIENCE / 10, lifting).await.unwrap_or(Ok(Clearing::Failed));
        let outcome = *lifted.as_ref().unwrap_or(&Clearing::Failed);
        ProviderList { transport: entry.name.clone(), outcome, error: lifted.err() }
    };
    join_all(app.settings.transports.entries.iter().map(at)).await
}
