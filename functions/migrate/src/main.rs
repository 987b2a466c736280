//! Brings the schema up to date: during a deploy, as a custom resource, or when invoked with `{}`.

mod cloudformation;
mod owner;

use std::process::ExitCode;

use counterfoil_lambda::{Error, run};
use counterfoil_shared::settings::{self, DatabaseSettings, Settings};
use counterfoil_shared::store::schema;
use lambda_runtime::{LambdaEvent, service_fn};
use serde_json::{Value, json};

fn main() -> ExitCode {
    run(lambda_runtime::run(service_fn(async |event: LambdaEvent<Value>| {
        let outcome = match serde_json::from_value::<cloudformation::Request>(event.payload) {
            Ok(request) => request.answer(migrate()).await,
            Err(_) => migrate().await,
        };
        println!(
            "{}",
            outcome
                .as_ref()
                .map_or_else(|error| json!({ "error": error.to_string() }), Value::clone)
        );
        outcome
    })))
}

/// The settings are read here and not at start, where a bad one would leave CloudFormation waiting
/// for an answer. It fails the deploy instead, as does a broken template.
async fn migrate() -> Result<Value, Error> {
    let (settings, database) = Settings::load::<DatabaseSettings>(settings::environment())?;
    settings.templates()?;
    database.pool()?;
    let application = database.address;
    let owner = match &settings.process.admin_secret_arn {
        Some(arn) => owner::fetch(arn, &application).await?,
        None => application.clone(),
    };
    let applied = schema::migrate(&owner, Some(&application)).await?;
    Ok(json!({ "applied": applied, "version": schema::version() }))
}
