//! Puts what SES reports, through SNS, on the receipt of the email.

use std::process::ExitCode;

use counterfoil_lambda::{run, serve_events, start};
use counterfoil_shared::settings::DatabaseSettings;
use counterfoil_shared::settings::needs::FeedbackTopic;
use counterfoil_shared::use_cases::report;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Notifications {
    records: Vec<SnsRecord>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SnsRecord {
    sns: Notification,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Notification {
    topic_arn: String,
    message: String,
}

fn main() -> ExitCode {
    run(async {
        let (settings, (database, FeedbackTopic(topic))) = start::<(DatabaseSettings, _)>()?;
        let db = database.pool()?;
        serve_events(&settings, async |notifications: Notifications, _| {
            let mut applied = 0;
            for SnsRecord { sns } in notifications.records {
                applied +=
                    usize::from(report::receive(&db, &topic, &sns.topic_arn, &sns.message).await?);
            }
            Ok(json!({ "applied": applied }))
        })
        .await
    })
}
