//! Requests that share a transaction are answered as if each had had its own.

use futures_util::future::join;

use crate::harness::*;

#[tokio::test]
async fn requests_that_share_a_transaction_neither_mix_nor_fail_each_other() {
    let app = App::start().await;
    app.create("stuck", PLAIN).await;
    let lock = app.db().lock_user("stuck").await;
    // With these under way, what follows has to wait for company.
    let mut stuck = Vec::new();
    for waiting in 1..=3 {
        stuck.push(tokio::spawn(app.ask(RESET, "stuck", PLAIN).into_future()));
        until("it to be stuck", async || {
            app.db().sessions("wait_event_type = 'Lock'").await == waiting
        })
        .await;
    }

    let sign_up = |user_id: &str, owner: &str| {
        app.ask(VERIFICATION, user_id, json!({"email": address_of(owner)}))
    };
    let strangers = race(40, |n| sign_up(&format!("user-{n}"), &format!("user-{n}"))).await;
    assert_eq!(count_status(&strangers, 201), 40);
    let transactions = "(SELECT DISTINCT xmin::text FROM auth_email_attempts) t";
    assert!(app.db().count(transactions).await < 40, "none shared a transaction");

    let mixed = race(40, |n| match n % 5 {
        0 => sign_up("twin", "twin").idempotent("twin"),
        1 => sign_up(&format!("rival-{n}"), "wanted"),
        2 => app.ask(RESET, "nobody", PLAIN),
        3 if n == 3 => app.ask(RESET, "stuck", PLAIN),
        _ => app.ask(RESET, &format!("user-{n}"), PLAIN),
    });
    let release = async {
        until("the others", async || app.db().count("auth_email_attempts").await >= 57).await;
        lock.batch_execute("COMMIT").await.unwrap();
    };
    let (mixed, ()) = join(mixed, release).await;
    let statuses = |kind| {
        let of_kind = mixed.iter().enumerate().filter(|(n, _)| n % 5 == kind && *n != 3);
        let mut statuses: Vec<_> = of_kind.map(|(_, answer)| answer.status).collect();
        statuses.sort_unstable();
        statuses
    };
    assert_eq!(statuses(0), [201; 8]);
    assert_eq!(app.receipts("twin").await.len(), 1);
    assert_eq!(statuses(1), [201, 409, 409, 409, 409, 409, 409, 409]);
    assert_eq!(statuses(2), [404; 8]);
    assert_eq!([statuses(3), statuses(4)].concat(), [201; 15]);
}
