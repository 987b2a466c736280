//! What one user or one client can pile up.

use crate::support::*;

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
