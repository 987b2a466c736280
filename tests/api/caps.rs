//! What one user or one client can pile up.

use crate::support::*;

#[tokio::test]
async fn a_user_has_at_most_a_hundred_live_tokens_in_a_flow() {
    let settings = [
        ("MAGIC_LINK_ON_RESEND", "keep"),
        ("MAGIC_LINK_LIMIT", "off"),
        ("MAGIC_LINK_COOLDOWN", "0s"),
    ];
    let app = App::with(&settings).await;
    app.create_verified("ann").await;
    let oldest = app.send(MAGIC, "ann", PLAIN).await;
    for _ in 0..110 {
        assert_eq!(app.decision(MAGIC, "ann", PLAIN).await, "queued");
    }
    assert_eq!(app.db().count("email_verification_tokens WHERE expires_at > now()").await, 100);
    assert_eq!(app.redeem(MAGIC, &oldest.token()).await.reason(), "superseded");
    app.redeem(MAGIC, &app.send(MAGIC, "ann", PLAIN).await.token()).await.is(200);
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
