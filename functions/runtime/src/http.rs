//! From an HTTP API's event to the request that `serve` would have seen.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;

use axum::http::{HeaderMap, HeaderValue, Uri};
use counterfoil_shared::http::{Peer, Route, router};
use counterfoil_shared::store::schema;
use counterfoil_shared::use_cases::app::App;
use lambda_http::aws_lambda_events::apigw::ApiGatewayV2httpRequest;
use lambda_http::request::LambdaRequest;
use lambda_http::{Adapter, Error, LambdaEvent, Request, Service, service_fn};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::timeout;

const ESCAPED_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');
/// A query arrives as it was sent, so its own escapes and separators stay.
const ESCAPED_IN_A_QUERY: &AsciiSet =
    &ESCAPED_IN_A_PATH.remove(b'%').remove(b'&').remove(b'=').remove(b'+');
const FORWARDED_FOR: &str = "x-forwarded-for";

pub async fn serve_http(app: App, routes: Vec<Route>) -> Result<(), Error> {
    // An instance has a whole core while it starts, and a seventh of one afterwards. If the
    // database is down, the first request will say so.
    let _ = timeout(crate::WARM_UP, schema::ensure_usable(&app.db)).await;
    let app = Arc::new(app);
    let router = router(&app, routes.into_iter().map(Route::behind_gateway).collect());
    crate::take_events(async |mut event: ApiGatewayV2httpRequest, context| {
        let target = take_target(&mut event);
        let peer = take_peer(&mut event);
        let mut adapter = Adapter::from(service_fn(|mut request: Request| {
            *request.uri_mut() = target.clone();
            request.extensions_mut().insert(Peer(peer));
            router.clone().call(request)
        }));
        let event = LambdaEvent::new(LambdaRequest::ApiGatewayV2(event), context);
        let response: Result<_, Infallible> = adapter.call(event).await;
        crate::publish_metrics(&app.settings, None);
        Ok(response?)
    })
    .await
}

/// The gateway has decoded the path. `lambda_http` would parse that as a URL, which turns the
/// user `a?b` into `a` and `a/../b` into `b`, and would panic on a stray character in the query or
/// the host. So it is given none of them.
fn take_target(event: &mut ApiGatewayV2httpRequest) -> Uri {
    let path = event.raw_path.replace("/".into()).unwrap_or_default();
    let query = event.raw_query_string.take().unwrap_or_default();
    event.headers.remove("host");
    event.request_context.domain_name = None;
    let path = utf8_percent_encode(&path, ESCAPED_IN_A_PATH);
    let query = utf8_percent_encode(&query, ESCAPED_IN_A_QUERY);
    // What is still too long for a URI matches no route.
    format!("{path}?{query}").parse().unwrap_or_default()
}

fn take_peer(event: &mut ApiGatewayV2httpRequest) -> IpAddr {
    let source = event.request_context.http.source_ip.as_deref().unwrap_or_default();
    drop_gateways_entry(&mut event.headers, source);
    source.parse().unwrap_or([0, 0, 0, 0].into())
}

/// The gateway appends the peer to `X-Forwarded-For`. Without that entry, `TRUSTED_PROXY_HOPS`
/// counts only the operator's own proxies, as it does under `serve`.
fn drop_gateways_entry(headers: &mut HeaderMap, source: &str) {
    let Some(list) = headers.get(FORWARDED_FOR).map(HeaderValue::as_bytes) else { return };
    let last = list.iter().rposition(|&byte| byte == b',').map_or(0, |comma| comma + 1);
    if list[last..].trim_ascii() == source.as_bytes()
        && let Ok(earlier) = HeaderValue::from_bytes(&list[..last.saturating_sub(1)])
    {
        headers.insert(FORWARDED_FOR, earlier);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decoded_path_keeps_its_meaning() {
        for (path, query, expected) in [
            ("/v1/users/auth0|7 é", "", "/v1/users/auth0%7C7%20%C3%A9?"),
            ("/v1/users/a?b#c%41", "", "/v1/users/a%3Fb%23c%2541?"),
            ("/v1/users/a/../b", "", "/v1/users/a/../b?"),
            ("/confirm", "token=a%20b+c&x=<\"#", "/confirm?token=a%20b+c&x=%3C%22%23"),
        ] {
            let mut event = ApiGatewayV2httpRequest::default();
            (event.raw_path, event.raw_query_string) = (Some(path.into()), Some(query.into()));
            assert_eq!(take_target(&mut event).to_string(), expected);
        }
    }

    #[test]
    fn only_the_gateways_own_entry_is_dropped() {
        for (given, kept) in [
            ("192.0.2.1, 203.0.113.9", "192.0.2.1"),
            ("203.0.113.9", ""),
            ("203.0.113.9, 192.0.2.1", "203.0.113.9, 192.0.2.1"),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(FORWARDED_FOR, HeaderValue::from_static(given));
            drop_gateways_entry(&mut headers, "203.0.113.9");
            assert_eq!(headers[FORWARDED_FOR], kept);
        }
    }
}
