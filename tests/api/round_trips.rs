//! The busy routes stay cheap when the database is a network away.

use std::time::Duration;

use crate::support::call::Call;
use crate::support::relay::{Link, Relay};
use crate::support::*;

/// The process's own clock decides this, and a test cannot move that.
const TRUSTED_WHILE_IDLE: Duration = Duration::from_secs(10);

/// The fewest of three runs, since opening a connection costs trips too.
async fn trips(relay: &Relay, status: u16, call: impl Fn(usize) -> Call) -> usize {
    let mut fewest = usize::MAX;
    for run in 0..3 {
        relay.take_round_trips();
        call(run).await.is(status);
        fewest = fewest.min(relay.take_round_trips());
    }
    fewest
}

#[tokio::test]
async fn consume_and_asking_take_two_round_trips_and_the_rate_counter_one() {
    let app = App::start().await;
    let mut tokens = Vec::new();
    for n in 0..6 {
        tokens.push(app.sign_up(&format!("user-{n}")).await.token());
    }
    let relay = Relay::to(app.db().url()).await;
    let url = ("DATABASE_URL", relay.url.as_str());
    let unlimited = app.stage.serve("api", &[url]).await;
    let limited = app.stage.serve("api", &[url, ("IP_LIMIT", "3/1h")]).await;
    relay.set(Link::Distant);

    let consume =
        trips(&relay, 200, |n| unlimited.consume(&tokens[n]).idempotent(&n.to_string())).await;
    assert!((1..=2).contains(&consume), "{consume}");
    let ask = trips(&relay, 201, |n| unlimited.ask(RESET, &format!("user-{n}"), PLAIN)).await;
    assert!((1..=2).contains(&ask), "{ask}");
    assert!(trips(&relay, 200, |n| limited.consume(&tokens[3 + n])).await <= consume + 1);
    assert_eq!(trips(&relay, 429, |_| limited.consume(&tokens[0])).await, 0, "a flood is free");
}

#[tokio::test]
async fn with_the_clients_count_a_consume_takes_one_trip_and_asking_or_redeeming_two() {
    let app = App::start().await;
    let (mut verifications, mut resets) = (Vec::new(), Vec::new());
    for n in 0..4 {
        verifications.push(app.sign_up(&format!("user-{n}")).await.token());
        app.create(&n.to_string(), json!({"email": format!("other{n}@acme.test")})).await;
        resets.push(app.send(RESET, &n.to_string(), PLAIN).await.token());
    }
    let relay = Relay::to(app.db().url()).await;
    let settings = [("DATABASE_URL", relay.url.as_str()), ("IP_LIMIT", "100/1h")];
    let api = app.stage.serve("api", &settings).await;
    relay.set(Link::Distant);

    let consume = |n: usize| api.consume(&verifications[n]).idempotent(&n.to_string());
    assert_eq!(trips(&relay, 200, consume).await, 1);
    let client = json!({"client_ip": "192.0.2.1"});
    assert_eq!(trips(&relay, 201, |n| api.ask(MAGIC, &n.to_string(), client.clone())).await, 2);
    let redeem = |n: usize| merged(json!({"flow": RESET, "token": resets[n]}), client.clone());
    assert_eq!(trips(&relay, 200, |n| api.post(REDEEM, redeem(n))).await, 2);
    assert_eq!(app.db().count("rate_counters WHERE hits IN (3, 6)").await, 2);

    tokio::time::sleep(TRUSTED_WHILE_IDLE).await;
    relay.take_round_trips();
    consume(3).await.is(200);
    assert_eq!(relay.take_round_trips(), 1, "after a pause");
}

#[tokio::test]
async fn a_connection_that_died_during_a_pause_is_replaced_within_the_request() {
    let app = App::start().await;
    let token = app.sign_up("ann").await.token();
    let relay = Relay::to(app.db().url()).await;
    let api = app.stage.serve("api", &[("DATABASE_URL", relay.url.as_str())]).await;
    api.user("ann").await;
    relay.set(Link::Forgetful);
    tokio::time::sleep(TRUSTED_WHILE_IDLE).await;
    api.consume(&token).await.is(200);
    assert_eq!(app.count_events("verification_consumed").await, 1);
}
