//! Each minute, posts the webhooks that are due.

use std::process::ExitCode;

use counterfoil_lambda::{run, serve_events, start};
use counterfoil_shared::settings::DatabaseSettings;
use counterfoil_shared::use_cases::notify::Notifier;
use serde_json::{Value, json};

fn main() -> ExitCode {
    run(async {
        let (settings, database) = start::<DatabaseSettings>()?;
        let db = database.pool()?;
        let notifier = settings.webhook.clone().map(|webhook| Notifier::new(db, webhook));
        serve_events(&settings, async |_: Value, deadline| {
            let tried = match &notifier {
                Some(notifier) => notifier.notify_due(deadline).await?,
                None => 0,
            };
            Ok(json!({ "tried": tried }))
        })
        .await
    })
}
