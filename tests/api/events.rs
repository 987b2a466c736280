//! The feed: filters, paging, and missing nothing.

use std::cell::Cell;

use crate::harness::*;

/// Follows the unfiltered feed.
#[derive(Default)]
struct Reader {
    after: String,
    seen: Vec<Value>,
}

impl Reader {
    async fn catch_up(&mut self, server: &Server) {
        loop {
            let page = server.get(&format!("/v1/events?limit=7{}", self.after)).await.json(200);
            self.after = format!("&after={}", text(&page["next_cursor"]));
            match page["events"].as_array().unwrap().as_slice() {
                [] => return,
                events => self.seen.extend_from_slice(events),
            }
        }
    }
}

#[tokio::test]
async fn events_tell_a_verification_in_order_and_can_be_filtered() {
    let app = App::start().await;
    app.create("bob", json!({"suspended": true})).await;
    let email = app.sign_up("ann").await;
    app.settle("ann").await;
    let consumed = app.consume(&email.token()).await;

    let events = app.events("user_id=ann").await;
    let kinds =
        ["verification_requested", "delivery_sent", "verification_consumed", "user_verified"];
    assert_eq!(column(&events.clone().into(), "type"), kinds);
    assert_eq!(events[0]["reason"], "queued");
    for event in &events[..3] {
        assert!(
            event["flow"] == VERIFICATION && event["receipt_id"] == email.receipt_id(),
            "{event}"
        );
        assert!(
            event["id"].is_string() && time(&event["created_at"]) >= time(&events[0]["created_at"])
        );
    }
    assert_eq!(app.events(&format!("correlation_id={}", consumed.request_id())).await, events[2..]);
    assert_eq!(app.events("type=user_verified&user_id=ann").await, events[3..]);
    assert!(app.events("type=user_verified&user_id=bob").await.is_empty());
}

#[tokio::test]
async fn an_event_that_commits_after_a_later_one_was_read_is_not_missed() {
    let app = App::start().await;
    let mut reader = Reader::default();
    reader.catch_up(&app).await;
    let slow = app.db().session().await;
    slow.batch_execute(
        "BEGIN; INSERT INTO events (id, type, created_at, user_id, correlation_id)
         VALUES (gen_random_uuid(), 'user_suspended', now(), 'slow', gen_random_uuid())",
    )
    .await
    .unwrap();
    app.create("quick", PLAIN).await;
    app.update("quick", json!({"suspended": true})).await;
    reader.catch_up(&app).await;
    assert_eq!(reader.seen.len(), 1, "an open transaction does not stall the feed");

    slow.batch_execute("COMMIT").await.unwrap();
    reader.catch_up(&app).await;
    assert_eq!(column(&reader.seen.into(), "user_id"), ["quick", "slow"]);
}

#[tokio::test]
async fn readers_racing_writers_see_every_event_once_and_each_users_in_order() {
    let app = App::start().await;
    let other = app.stage.serve("api", &[]).await;
    let writing = Cell::new(true);
    let write = async |n: usize| {
        let user_id = n.to_string();
        app.create(&user_id, PLAIN).await;
        for turn in 0..10 {
            [&app.server, &other][turn % 2]
                .update(&user_id, json!({"suspended": turn % 2 == 0}))
                .await;
        }
    };
    let writers = async {
        futures_util::future::join_all((0..10).map(write)).await;
        writing.set(false);
    };
    let follow = async |server| {
        let mut reader = Reader::default();
        while writing.get() {
            reader.catch_up(server).await;
        }
        reader.catch_up(server).await;
        reader.seen
    };
    let ((), first, second) = tokio::join!(writers, follow(&app.server), follow(&other));
    assert_eq!(first.len(), 100);
    assert_eq!(first, second);
    assert_eq!(first, app.events("").await);
    for user_id in (0..10).map(|n| n.to_string()) {
        let own: Value = first.iter().filter(|it| it["user_id"] == user_id).cloned().collect();
        assert_eq!(column(&own, "type"), ["user_suspended", "user_unsuspended"].repeat(5));
    }

    app.update("0", json!({"verified": true})).await;
    assert_eq!(column(&app.get("/v1/events").await.json(200)["events"], "id").len(), 100);
}

#[tokio::test]
async fn a_timeline_shows_its_newest_events_behind_more_than_a_reader_can_place() {
    let app = Stage::new().await.start_as("api", &[]).await;
    app.db()
        .change(
            "INSERT INTO events (id, type, created_at, correlation_id)
             SELECT gen_random_uuid(), 'verification_rejected', now(), gen_random_uuid()
             FROM generate_series(1, 20001)",
        )
        .await;
    app.queue("ann").await;
    let receipts = app.receipts("ann").await;
    assert_eq!(column(&receipts[0]["events"], "type"), ["verification_requested"]);
    assert!(app.db().count("events WHERE position IS NULL").await > 0);
}
