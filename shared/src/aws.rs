//! The one configuration behind every AWS client.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::{Builder, Connector};

/// Lambda drops a frozen instance's connections without closing them. The SDK would wait 90 s.
const KEPT_WHILE_IDLE: Duration = Duration::from_secs(5);
/// The SDK's second would outlast the response floor, within which a push has to end.
const FIRST_BACKOFF: Duration = Duration::from_millis(25);

/// A call is tried three times within `timeout`, which the SDK would not set by itself. A call that
/// must not be repeated, such as SES's `SendEmail`, has to turn that off.
pub async fn config(timeout: Duration) -> SdkConfig {
    let timeouts = TimeoutConfig::builder()
        .connect_timeout((timeout / 2).min(Duration::from_secs(3)))
        .operation_timeout(timeout);
    // As the SDK builds its own. `build_https` would lose `HTTPS_PROXY`.
    let http = Builder::new().build_with_connector_fn(|settings, components| {
        let mut connector = Connector::builder()
            .tls_provider(Provider::Rustls(CryptoMode::Ring))
            .proxy_config(ProxyConfig::from_env())
            .pool_idle_timeout(KEPT_WHILE_IDLE);
        connector.set_connector_settings(settings.cloned());
        connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
        connector.build()
    });
    aws_config::defaults(BehaviorVersion::latest())
        .http_client(http)
        .retry_config(RetryConfig::standard().with_initial_backoff(FIRST_BACKOFF))
        .timeout_config(timeouts.build())
        .load()
        .await
}
