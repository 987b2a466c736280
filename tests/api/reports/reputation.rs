//! The doctor's warning of rates at which providers stop a sender.

use super::*;

impl App {
    async fn had(&self, count: u32, event: &str, reason: &str, ago: &str) {
        let row = format!("date_trunc('hour', now() - interval '{ago}'), '{event}', '{reason}'");
        self.db().change(&format!("INSERT INTO hourly_counts VALUES ({row}, -1, {count})")).await;
    }

    async fn warning(&self, name: &str) -> Option<String> {
        let report = self.get("/v1/doctor").await.json(200);
        let check = report["checks"].as_array().unwrap().iter().find(|it| it["name"] == name)?;
        assert_eq!(check["status"], "warning");
        Some(text(&check["detail"]).to_owned())
    }
}

#[tokio::test]
async fn it_warns_once_reported_bounces_reach_one_in_twenty() {
    let app = App::with(HEARING).await;
    app.had(95, "delivery_sent", "", "2 hours").await;
    app.had(50, "delivery_bounced", "transient_mailbox_full", "2 hours").await;
    app.had(50, "delivery_bounced", "permanent_general", "8 days").await;
    for number in 0..5 {
        assert_eq!(app.warning("bounce_rate").await, None);
        let email = app.sent(&format!("user{number}")).await;
        app.report(NEUTRAL, neutral(&email, "bounced")).await;
    }
    let detail = app.warning("bounce_rate").await.unwrap();
    assert!(detail.contains("5 of the 100") && detail.contains("5.00%"), "{detail}");
    assert_eq!(app.warning("complaint_rate").await, None);
}

#[tokio::test]
async fn a_good_week_does_not_hide_a_bad_day() {
    let app = App::start().await;
    app.had(100_000, "delivery_sent", "", "3 days").await;
    app.had(2000, "delivery_sent", "", "2 hours").await;
    app.had(1, "delivery_complained", "complaint_abuse", "2 hours").await;
    assert_eq!(app.warning("complaint_rate").await, None);
    app.had(1, "delivery_complained", "reported_complaint", "2 hours").await;
    assert!(app.warning("complaint_rate").await.unwrap().contains("24 hours"));
}
