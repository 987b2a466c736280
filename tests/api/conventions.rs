//! What holds for every route: keys, errors, sizes and paging.

use reqwest::Method;

use crate::harness::*;

const RECEIPT: &str = "/v1/receipts/7d444840-9dc0-41d1-b245-5ffdce74fad2";
const SUPPRESSION: &str = "/v1/suppressions/7d444840-9dc0-41d1-b245-5ffdce74fad2";

const READING: [(Method, &str); 11] = [
    (Method::GET, "/v1/users/ann"),
    (Method::GET, "/v1/users/ann/timeline"),
    (Method::GET, RECEIPT),
    (Method::GET, "/v1/events"),
    (Method::GET, "/v1/suppressions"),
    (Method::GET, "/v1/stats"),
    (Method::GET, "/v1/doctor"),
    (Method::GET, "/metrics"),
    (Method::POST, "/v1/search"),
    (Method::POST, "/v1/users/lookup"),
    (Method::DELETE, SUPPRESSION),
];
const WRITING: [(Method, &str); 7] = [
    (Method::PUT, "/v1/users/ann"),
    (Method::DELETE, "/v1/users/ann"),
    (Method::POST, "/v1/users/batch"),
    (Method::POST, "/v1/users/ann/revoke"),
    (Method::POST, AUTH_EMAILS),
    (Method::POST, REDEEM),
    (Method::POST, INSPECT),
];

#[tokio::test]
async fn every_server_route_needs_a_real_key() {
    let app = App::start().await;
    let wrong_keys = [&API_KEY[..API_KEY.len() - 1], &format!("{API_KEY}x"), TOKEN_KEY];
    for (method, path) in READING.into_iter().chain(WRITING) {
        let call = || app.request(method.clone(), path).json(&json!({}));
        call().await.problem(401, "unauthorized");
        call()
            .header("authorization", &format!("Basic {API_KEY}"))
            .await
            .problem(401, "unauthorized");
        for key in wrong_keys {
            let answer = call().bearer(key).await;
            answer.problem(401, "unauthorized");
            assert!(!answer.body.contains(key));
        }
    }
}

#[tokio::test]
async fn a_support_key_reads_and_lifts_suppressions_but_writes_nothing_else() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    for (method, path) in WRITING {
        app.request(method, path)
            .json(&json!({}))
            .bearer(SUPPORT_KEY)
            .await
            .problem(403, "forbidden");
    }
    for (method, path) in READING {
        let call = app.request(method, path).bearer(SUPPORT_KEY);
        match path {
            "/v1/search" => call.json(&json!({"query": "ann"})).await.is(200),
            "/v1/users/lookup" => call.json(&json!({"email": "ann@acme.test"})).await.is(200),
            RECEIPT | SUPPRESSION => call.await.is(404),
            _ => call.await.is(200),
        };
    }
}

#[tokio::test]
async fn a_repeated_user_id_must_be_the_one_in_the_path() {
    let app = App::start().await;
    let ann = app.create("ann", PLAIN).await;
    let export = [(Method::GET, "/v1/users/ann/export")];
    let routes = READING.into_iter().chain(WRITING).chain(export);
    for (method, path) in routes.filter(|(_, path)| path.contains("/ann")) {
        for other in ["ann%3Fx", "ann#x", "Ann", "ann%FF", ""] {
            let call = app.request(method.clone(), path).bearer(API_KEY).header("x-user-id", other);
            call.json(&json!({"suspended": true})).await.blames("X-User-Id");
        }
    }
    assert_eq!(app.user("ann").await, ann);

    let put = || app.put("/v1/users/a%7C%C3%A9+", json!({"email": "bo@acme.test"}));
    put().header("x-user-id", "a%7c%c3%a9%2B").await.is(201);
    put().header("x-user-id", "a|%C3%A9+").await.is(200);
    put().header("x-user-id", "a|%C3%A9+").header("x-user-id", "ann").await.blames("X-User-Id");
}

#[tokio::test]
async fn any_of_several_api_keys_works() {
    let second = "a-second-api-key-0123456789abcdefghij";
    let app = App::with(&[("API_KEYS", &format!("{API_KEY}, {second}"))]).await;
    app.open("/v1/events").bearer(API_KEY).await.is(200);
    app.open("/v1/events").bearer(second).await.is(200);
}

#[tokio::test]
async fn unknown_paths_and_methods_are_problems_and_serve_has_no_inbox() {
    let app = App::start().await;
    for path in ["/v1/nothing", "/v2/events", "/inbox", "/inbox/messages", "/previews", RECEIPT] {
        app.get(path).await.problem(404, "not_found");
    }
    app.get(CONSUME).await.problem(405, "method_not_allowed");
    app.get(AUTH_EMAILS).await.problem(405, "method_not_allowed");
    app.delete("/v1/events").await.problem(405, "method_not_allowed");
    app.put("/confirm", json!({})).await.problem(405, "method_not_allowed");
}

#[tokio::test]
async fn a_malformed_body_is_refused_on_every_route_and_changes_nothing() {
    let app = App::start().await;
    let nested = "[".repeat(1500);
    let bodies: [&[u8]; 9] = [
        b"{",
        b"[]",
        b"null",
        b"7",
        b"\"text\"",
        b"{} {}",
        b"\xff\xfe{}",
        br#"{"email":"\ud800"}"#,
        nested.as_bytes(),
    ];
    let posts = [
        CONSUME,
        RESEND,
        AUTH_EMAILS,
        REDEEM,
        INSPECT,
        "/v1/search",
        "/v1/users/lookup",
        "/v1/users/batch",
    ];
    for path in posts {
        let call = || app.request(Method::POST, path).bearer(API_KEY);
        for body in bodies {
            call().body("application/json", body.to_vec()).await.problem(400, "invalid_request");
        }
        call().body("text/plain", "{}").await.problem(415, "unsupported_media_type");
        app.post(path, json!({"surprise": 1})).await.blames("surprise");
    }
    assert_eq!(app.db().count("users").await + app.db().count("events").await, 0);
}

#[tokio::test]
async fn a_missing_or_mistyped_field_is_named() {
    let app = App::start().await;
    app.public(RESEND, json!({})).await.blames("email");
    app.public(RESEND, json!({"email": null})).await.blames("email");
    app.public(RESEND, json!({"email": 5})).await.blames("email");
    app.public(CONSUME, json!({})).await.blames("token");
    app.public(CONSUME, json!({"email": "ann@acme.test"})).await.blames("code");
    app.public(CONSUME, json!({"email": "ann@acme.test", "code": 123456})).await.blames("code");
    app.post(AUTH_EMAILS, json!({"user_id": "ann"})).await.blames("flow");
    app.post(AUTH_EMAILS, json!({"flow": VERIFICATION})).await.blames("user_id");
    app.post(REDEEM, json!({"token": "abc"})).await.blames("flow");
    app.post(REDEEM, json!({"flow": RESET})).await.blames("token");
    app.post(REDEEM, json!({"flow": RESET, "code": "123456"})).await.blames("user_id");
    app.post("/v1/search", json!({})).await.blames("query");
    app.put("/v1/users/ann", json!({"verified": true})).await.blames("email");
    app.put("/v1/users/ann", json!({"verified": "yes"})).await.blames("verified");
}

#[tokio::test]
async fn null_means_absent_and_a_charset_is_welcome() {
    let app = App::start().await;
    let body = json!({"flow": VERIFICATION, "user_id": "ann", "email": "ann@acme.test", "method": null,
        "new_email": null, "link_url": null, "locale": null, "variables": null, "binding": null, "client_ip": null});
    let call = app.request(Method::POST, AUTH_EMAILS).bearer(API_KEY);
    call.body("application/json; charset=utf-8", body.to_string()).await.is(201);
    let user = app.update("ann", json!({"email": null, "verified": null, "suspended": null})).await;
    assert_eq!(user["email"], "ann@acme.test");
}

#[tokio::test]
async fn an_error_never_echoes_what_was_put_in_the_wrong_place() {
    let app = App::start().await;
    let secret = "private@acme.test";
    for answer in [
        app.put("/v1/users/ann", json!({"verified": secret})).await,
        app.post(AUTH_EMAILS, json!({"flow": secret, "user_id": "ann"})).await,
        app.post(AUTH_EMAILS, json!({"flow": RESET, "user_id": secret})).await,
        app.ask(RESET, "ann", json!({"variables": secret})).await,
        app.ask(RESET, "ann", json!({"redirect_url": format!("https://evil.test/?{secret}")}))
            .await,
        app.public(RESEND, json!(secret)).await,
        app.public(RESEND, json!({secret: true})).await,
        app.resend(&format!("Name <{secret}>")).await,
        app.get(&format!("/v1/users/{secret}")).await,
        app.get(&format!("/v1/events?type={secret}")).await,
    ] {
        assert!(!answer.is(400).body.contains(secret), "{}", answer.body);
    }
    assert!(!app.log().contains(secret));
}

#[tokio::test]
async fn bodies_are_limited_to_the_byte() {
    let app = App::start().await;
    for (path, body, most) in [
        (RESEND, json!({"email": "ann@acme.test"}), 2 << 10),
        ("/v1/suppressions/lookup", json!({"email": "ann@acme.test"}), 16 << 10),
        ("/v1/search", json!({"query": "ann"}), 256 << 10),
        ("/v1/users/batch", json!({"users": [{"user_id": "a", "email": "a@acme.test"}]}), 1 << 20),
    ] {
        let padded = |size: usize| {
            app.request(Method::POST, path).bearer(API_KEY).padded(&body.to_string(), size)
        };
        assert!(padded(most).await.status < 300);
        padded(most + 1).await.problem(413, "payload_too_large");
    }
}

#[tokio::test]
async fn a_nul_character_never_reaches_postgresql() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    for field in ["user_id", "email", "link_url", "redirect_url", "client_ip"] {
        app.ask(RESET, "ann", json!({field: "a\0b"})).await.is(400);
    }
    app.ask(RESET, "ann", json!({"variables": {"a\0": "b"}})).await.is(400);
    app.get("/v1/events?user_id=a%00b").await.is(400);
    app.get("/v1/users/a%00b").await.is(400);
    let searched = app.post("/v1/search", json!({"query": "a\0b"})).await;
    assert!(matches!(searched.status, 200 | 400), "{searched:?}");
}

#[tokio::test]
async fn lists_refuse_a_bad_limit_or_cursor() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    for list in ["/v1/events", "/v1/suppressions", "/v1/users/ann/timeline"] {
        app.get(&format!("{list}?limit=1000")).await.is(200);
        for limit in ["0", "1001", "-1", "many"] {
            app.get(&format!("{list}?limit={limit}")).await.blames("limit");
        }
        app.get(&format!("{list}?after=nonsense")).await.blames("after");
    }
    app.get("/v1/events?type=nonsense").await.blames("type");
}

#[tokio::test]
async fn health_the_api_document_and_the_console_need_no_key() {
    let app = App::start().await;
    let (first, second) = (app.open("/healthz").await, app.open("/healthz").await);
    assert_ne!(first.is(200).request_id(), second.request_id());
    assert!(!app.open("/console").await.page(200).contains(API_KEY));

    let document = app.open("/openapi.json").await.json(200);
    let public = [(Method::POST, CONSUME), (Method::POST, RESEND)];
    for (method, path) in READING.into_iter().chain(WRITING).chain(public) {
        let path = path
            .replace("/ann", "/{user_id}")
            .replace(RECEIPT, "/v1/receipts/{receipt_id}")
            .replace(SUPPRESSION, "/v1/suppressions/{id}");
        let described = document["paths"][&path][method.as_str().to_lowercase()].is_object();
        assert!(described || path == "/metrics", "{method} {path} is not described");
    }
}
