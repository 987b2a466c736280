//! Brings the schema up to date: during a deploy, as a custom resource, or when invoked with `{}`.
//! With `{"after_restore": true}` it then makes a restored backup safe.

mod cloudformation;
mod owner;

use std::process::ExitCode;

use counterfoil_lambda::{Error, run, take_events};
use counterfoil_shared::settings::{self, DatabaseSettings, Settings};
use counterfoil_shared::store::db::Db;
use counterfoil_shared::store::schema;
use counterfoil_shared::use_cases::{doctor, restore};
use serde::Deserialize;
use serde_json::{Value, json};

/// A misspelt field is refused, or the operator would take a plain migration for the safeguard.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Invocation {
    after_restore: bool,
}

fn main() -> ExitCode {
    run(take_events(async |event: Value, _| {
        let outcome = match cloudformation::Request::deserialize(&event) {
            Ok(request) => request.answer(migrate(Invocation::default())).await,
            Err(_) => match Option::<Invocation>::deserialize(&event) {
                Ok(options) => migrate(options.unwrap_or_default()).await,
                Err(_) => Err(r#"the event must be {} or {"after_restore": true}"#.into()),
            },
        };
        println!(
            "{}",
            outcome
                .as_ref()
                .map_or_else(|error| json!({ "error": error.to_string() }), Value::clone)
        );
        outcome
    }))
}

/// The settings are read here and not at start, where a bad one would leave CloudFormation waiting
/// for an answer. It fails the deploy instead, as does a broken template.
async fn migrate(options: Invocation) -> Result<Value, Error> {
    let (settings, database) = Settings::load::<DatabaseSettings>(settings::environment())?;
    settings.templates()?;
    database.pool()?;
    let application = database.address;
    let owner = match &settings.process.admin_secret_arn {
        Some(arn) => owner::fetch(arn, &application).await?,
        None => application.clone(),
    };
    let applied = schema::migrate(&owner, Some(&application)).await?;
    let mut answer = json!({ "applied": applied, "version": schema::version() });
    let db = Db::new(&owner, 1)?;
    if let Some(check) = doctor::encoding(&db).await? {
        answer["warning"] = check.detail.into();
    }
    if options.after_restore {
        answer["restored"] = json!(restore::after_restore(&db).await?);
    }
    Ok(answer)
}
