//! The busy routes stay cheap when the database is a network away.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::Request;
use counterfoil_shared::http::{all_routes, router};
use counterfoil_shared::settings::Settings;
use counterfoil_shared::use_cases;
use tower::ServiceExt;

use crate::harness::call::Call;
use crate::harness::proxy::{Link, Proxy};
use crate::harness::*;

/// The service inside this process, whose clock a test can move.
fn in_process(app: &App, proxy: &Proxy) -> Router {
    let variables = app.stage.launcher.variables(&[("DATABASE_URL", proxy.url.as_str())]);
    let (settings, core) = Settings::load(variables).unwrap();
    router(&Arc::new(use_cases::app::App::new(settings, core).unwrap()), all_routes())
}

async fn consume_after_a_pause(service: &Router, token: &str) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_mins(1)).await;
    tokio::time::resume();
    let request = Request::post(CONSUME).header("content-type", "application/json");
    let request = request.body(json!({"token": token}).to_string()).unwrap();
    assert_eq!(service.clone().oneshot(request).await.unwrap().status(), 200);
}

/// The fewest of three runs, since opening a connection costs trips too.
async fn trips(proxy: &Proxy, status: u16, call: impl Fn(usize) -> Call) -> usize {
    let mut fewest = usize::MAX;
    for run in 0..3 {
        proxy.take_round_trips();
        call(run).await.is(status);
        fewest = fewest.min(proxy.take_round_trips());
    }
    fewest
}

#[tokio::test]
async fn with_the_clients_count_the_short_paths_take_one_trip_and_the_others_two() {
    let app = App::start().await;
    let (mut verifications, mut resets) = (Vec::new(), Vec::new());
    for n in 0..3 {
        verifications.push(app.sign_up(&format!("user-{n}")).await.token());
        app.create(&n.to_string(), json!({"email": format!("other{n}@acme.test")})).await;
        resets.push(app.send(RESET, &n.to_string(), PLAIN).await.token());
    }
    let proxy = Proxy::to(app.db().url()).await;
    let settings = [("DATABASE_URL", proxy.url.as_str()), ("IP_LIMIT", "100/1h")];
    let api = app.stage.serve("api", &settings).await;
    proxy.set(Link::Distant);

    let consume = |n: usize| api.consume(&verifications[n]).idempotent(&n.to_string());
    assert_eq!(trips(&proxy, 200, consume).await, 1);
    let client = json!({"client_ip": "192.0.2.1"});
    assert_eq!(trips(&proxy, 201, |n| api.ask(MAGIC, &n.to_string(), client.clone())).await, 2);
    let redeem = |n: usize| merged(json!({"flow": RESET, "token": resets[n]}), client.clone());
    assert_eq!(trips(&proxy, 200, |n| api.post(REDEEM, redeem(n))).await, 2);
    assert_eq!(app.db().count("rate_counters WHERE hits IN (3, 6)").await, 2);

    let sign_up = |n: usize| {
        let fields = merged(json!({"email": format!("new{n}@acme.test")}), client.clone());
        api.ask(VERIFICATION, &format!("new-{n}"), fields).idempotent(&n.to_string())
    };
    assert_eq!(trips(&proxy, 201, sign_up).await, 1);
    let external = |n: usize| {
        api.ask_address(RESET, &format!("new{n}@acme.test"), json!({"external_link": LANDING}))
    };
    assert_eq!(trips(&proxy, 201, external).await, 1);

    let limited = app.stage.serve("api", &[settings[0], ("IP_LIMIT", "1/1h")]).await;
    assert_eq!(trips(&proxy, 429, |_| limited.consume("cfev0")).await, 0, "a flood is free");
}

#[tokio::test]
async fn a_pause_costs_no_trip_and_a_connection_that_died_in_it_is_replaced_within_the_request() {
    let app = App::start().await;
    let mut tokens = Vec::new();
    for user_id in ["ann", "bob", "cat"] {
        tokens.push(app.sign_up(user_id).await.token());
    }
    let proxy = Proxy::to(app.db().url()).await;
    let service = in_process(&app, &proxy);
    consume_after_a_pause(&service, &tokens[0]).await;
    proxy.set(Link::Distant);
    consume_after_a_pause(&service, &tokens[1]).await;
    assert_eq!(proxy.take_round_trips(), 1);
    proxy.set(Link::Forgetful);
    consume_after_a_pause(&service, &tokens[2]).await;
    assert_eq!(app.count_events("verification_consumed").await, 3);
}
