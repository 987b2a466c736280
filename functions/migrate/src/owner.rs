//! The login that owns the schema. It is fetched at each run, because RDS rotates its password.

use std::time::Duration;

use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use counterfoil_shared::aws;
use counterfoil_shared::settings::SettingsError;
use counterfoil_shared::store::db::DatabaseAddress;
use serde::Deserialize;

/// What RDS keeps. A master user's secret has no host.
#[derive(Deserialize)]
struct Login {
    username: String,
    password: String,
    host: Option<String>,
    port: Option<u16>,
}

pub async fn fetch(
    arn: &str,
    application: &DatabaseAddress,
) -> Result<DatabaseAddress, SettingsError> {
    let fault = |cause: String| SettingsError::invalid("ADMIN_SECRET_ARN", cause);
    let client = Client::new(&aws::config(Duration::from_secs(20)).await);
    let secret = client.get_secret_value().secret_id(arn).send().await.map_err(|error| {
        fault(format!(
            "cannot be read: {}",
            error.code().unwrap_or("Secrets Manager did not answer")
        ))
    })?;
    let text = secret.secret_string().unwrap_or_default().trim();
    match serde_json::from_str(text) {
        Ok(Login { username, password, host, port }) => {
            let server =
                host.map_or_else(|| application.clone(), |host| application.at(&host, port));
            Ok(server.as_user(&username, &password))
        }
        Err(_) => text.parse().map_err(|cause| {
            fault(format!(
                "holds neither a username and password in JSON, nor a URL, which {cause}"
            ))
        }),
    }
}
