//! Limits by client address and by submitted address.

use crate::harness::*;

async fn status_from(server: &Server, forwarded_for: &str) -> u16 {
    server.resend("ann@acme.test").header("x-forwarded-for", forwarded_for).await.status
}

#[tokio::test]
async fn the_ip_limit_holds_across_instances_and_ignores_an_untrusted_header() {
    let app = App::with(&[("IP_LIMIT", "10/1h"), ("TRUSTED_PROXY_HOPS", "0")]).await;
    let other = app.stage.serve("api", &[]).await;
    let answers = race(32, |n| {
        let call = [&app.server, &other][n % 2].resend(&format!("user-{n}@acme.test"));
        call.header("x-forwarded-for", &format!("192.0.2.{n}"))
    })
    .await;
    assert_eq!((count_status(&answers, 202), count_status(&answers, 429)), (10, 22));

    let token = app.sign_up("ann").await.token();
    let refused = app.consume(&token).await;
    refused.problem(429, "rate_limited");
    assert!((3000..=3600).contains(&refused.header("retry-after").parse::<u32>().unwrap()));
    assert_eq!(app.user("ann").await["state"], "unverified");
}

#[tokio::test]
async fn the_ip_limit_opens_again() {
    let app = App::with(&[("IP_LIMIT", "1/1s")]).await;
    for status in [429, 202] {
        until("the limit to turn", async || app.resend("ann@acme.test").await.status == status)
            .await;
    }
}

#[tokio::test]
async fn people_behind_a_private_proxy_are_counted_apart_by_default() {
    for hops in ["", "auto"] {
        let app = App::with(&[("IP_LIMIT", "1/1h"), ("TRUSTED_PROXY_HOPS", hops)]).await;
        for (header, status) in [
            ("192.0.2.1", 202),
            ("192.0.2.2, 10.0.0.1", 202),
            ("198.51.100.9, 192.0.2.1, 10.0.0.1", 429),
        ] {
            assert_eq!(status_from(&app, header).await, status, "{header}");
        }
    }
}

#[tokio::test]
async fn forwarded_for_is_trusted_only_as_far_as_the_hops() {
    let app = App::with(&[("IP_LIMIT", "1/1h"), ("TRUSTED_PROXY_HOPS", "2")]).await;
    for (header, status) in [
        ("192.0.2.1, 10.0.0.1", 202),
        ("192.0.2.1, 10.0.0.2", 429),
        ("198.51.100.9, 192.0.2.1, 10.0.0.1", 429),
        ("::ffff:192.0.2.1, 10.0.0.1", 429),
        ("192.0.2.2, 10.0.0.1", 202),
        ("2001:db8:0:1::1, 10.0.0.1", 202),
        ("2001:db8:0:1:ffff::2, 10.0.0.1", 429),
        ("2001:db8:0:2::1, 10.0.0.1", 202),
        ("nonsense, 10.0.0.1", 202),
        ("other nonsense, 10.0.0.1", 429),
    ] {
        assert_eq!(status_from(&app, header).await, status, "{header}");
    }
}

#[tokio::test]
async fn client_ip_counts_on_the_server_api() {
    let app = App::with(&[("IP_LIMIT", "2/1h")]).await;
    let from = json!({"client_ip": "192.0.2.1"});
    app.create("ann", PLAIN).await;
    let token = app.send(RESET, "ann", from.clone()).await.token();
    app.ask(RESET, "ann", from.clone()).await.is(201);
    app.ask(RESET, "ann", from.clone()).await.problem(429, "rate_limited");
    app.post(REDEEM, merged(from, json!({"flow": RESET, "token": token})))
        .await
        .problem(429, "rate_limited");
    assert_eq!(app.receipts("ann").await.len(), 2);
    app.post(REDEEM, json!({"flow": RESET, "token": token, "client_ip": "192.0.2.2"}))
        .await
        .is(200);
}

#[tokio::test]
async fn the_account_limit_counts_resends_and_codes_apart_and_never_refuses_a_link() {
    let app = App::with(&[("ACCOUNT_LIMIT", "2/1h")]).await;
    let other = app.stage.serve("api", &[]).await;
    let token = app.sign_up("ann").await.token();
    for email in ["ann@acme.test", "nobody@acme.test"] {
        let spelling = |n: usize| [email.to_owned(), email.to_uppercase()][n % 2].clone();
        let resends = race(6, |n| [&app.server, &other][n / 3].resend(&spelling(n))).await;
        assert_eq!((count_status(&resends, 202), count_status(&resends, 429)), (2, 4));
        let tries =
            race(6, |n| [&app.server, &other][n / 3].consume_code(&spelling(n), "000000")).await;
        assert_eq!((count_status(&tries, 400), count_status(&tries, 429)), (2, 4));
    }
    app.consume(&token).await.is(200);
}

#[tokio::test]
async fn dead_links_write_a_bounded_number_of_events() {
    let app = App::with(&[("ACCOUNT_LIMIT", "3/1h"), ("EMAIL_VERIFICATION_COOLDOWN", "0s")]).await;
    let dead = app.sign_up("ann").await.token();
    let live = app.send(VERIFICATION, "ann", PLAIN).await.token();
    assert_eq!(count_status(&race(10, |_| app.consume(&dead)).await, 400), 10);
    assert_eq!(app.count_events("verification_rejected").await, 3);
    assert_eq!(app.redeem(RESET, &live).await.reason(), "wrong_flow");
    assert_eq!(app.count_events("verification_rejected").await, 4, "a live link is not capped");
    assert_eq!(count_status(&race(10, |_| app.consume(&live)).await, 200), 10);
    assert_eq!(app.count_events("verification_consumed").await, 1);
    assert!(app.count_events("verification_replayed").await <= 3);
}

#[tokio::test]
async fn a_client_is_counted_as_itself_with_brackets_or_a_port() {
    let app = App::with(&[("IP_LIMIT", "1/1h"), ("TRUSTED_PROXY_HOPS", "1")]).await;
    for (header, status) in [
        ("[2001:db8:1::1]", 202),
        ("[2001:db8:2::1]", 202),
        ("[2001:db8:1::1]:4711", 429),
        ("2001:db8:2::1", 429),
    ] {
        assert_eq!(status_from(&app, header).await, status, "{header}");
    }
    app.create("ann", PLAIN).await;
    for (client_ip, status) in [
        ("192.0.2.1:4711", 201),
        ("192.0.2.1:4712", 429),
        ("[2001:db8:3::1]:4711", 201),
        ("[2001:db8:3::1]", 429),
    ] {
        app.ask(VERIFICATION, "ann", json!({"client_ip": client_ip})).await.is(status);
    }
}

#[tokio::test]
async fn unknown_tokens_from_one_client_stop_leaving_events() {
    let app = App::with(&[("ACCOUNT_LIMIT", "3/1h"), ("TRUSTED_PROXY_HOPS", "1")]).await;
    for (client, events) in [("192.0.2.1", 3), ("[2001:db8:1::1]", 6)] {
        for n in 0..6 {
            app.consume(&format!("cfev{n:048}")).header("x-forwarded-for", client).await.is(400);
        }
        assert_eq!(app.count_events("verification_rejected").await, events);
    }
}
