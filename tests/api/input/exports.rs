//! What other systems export, with their own titles and their own ways of writing values.

use crate::harness::*;
use crate::import::{import, states};

/// Loads `export`, whose users are verified, unverified and blocked in that order.
async fn load(app: &App, export: &str, user_ids: [&str; 3]) -> String {
    let outcome = import(app, export, &[]).await;
    let said = outcome.stderr.clone();
    assert_eq!(outcome.succeeded(), "3 created, 0 already there, 0 refused.\n");
    assert_eq!(states(app, &user_ids).await, ["verified", "unverified", "suspended"], "{export}");
    said
}

#[tokio::test]
async fn auth0_guards_every_text_with_an_apostrophe() {
    let app = App::start().await;
    let csv = "user_id,email,email_verified,blocked\n\
        \"'auth0|1\",\"'o'brien@example.com\",true,\n\
        \"'auth0|2\",\"''t.hooft@example.com\",false,false\n\
        \"'auth0|64a1\",\"'ada@example.com\",true,true\n";
    load(&app, csv, ["auth0|1", "auth0|2", "auth0|64a1"]).await;
    assert_eq!(app.user("auth0|64a1").await["email"], "ada@example.com");
    assert_eq!(app.user("auth0|1").await["email"], "o'brien@example.com");
    assert_eq!(app.user("auth0|2").await["email"], "'t.hooft@example.com");

    let said = import(&app, "user_id,email\n4,'s@example.com\n", &[]).await.stderr;
    assert!(said.contains("line 2: `email` starts with an apostrophe"), "{said}");
    assert_eq!(app.user("4").await["email"], "'s@example.com");
}

#[tokio::test]
async fn supabase_has_bans_that_end_and_phones_that_are_confirmed() {
    let app = App::start().await;
    let csv = "instance_id,id,email,email_confirmed_at,confirmation_token,confirmation_sent_at,phone_confirmed_at,confirmed_at,email_change_confirm_status,banned_until\n\
        0,a,a@example.com,2024-01-02 03:04:05.6+00,,,,2024-01-02 03:04:05.6+00,0,2024-02-01 00:00:00+00\n\
        0,b,b@example.com,null,x,,2024-01-02 03:04:05+00,2024-01-02 03:04:05+00,0,null\n\
        0,c,c@example.com,,,,,,0,2124-01-01 00:00:00+00\n";
    let said = load(&app, csv, ["a", "b", "c"]).await;
    assert!(said.contains("Bans with an end: 1.") && !said.contains("Warning"), "{said}");
    assert_eq!(app.user("a").await["verified_at"], "2024-01-02T03:04:05.6Z");

    import(&app, "id,email,banned_until\nd,d@example.com,infinity\n", &[]).await.succeeded();
    assert_eq!(states(&app, &["d"]).await, ["suspended"]);
}

#[tokio::test]
async fn better_auth_keeps_banned_true_after_a_ban_has_ended() {
    let csv = "id,name,email,emailVerified,createdAt,twoFactorEnabled,banned,banReason,banExpires\n\
        a,A,a@example.com,1,1704164645000,0,1,spam,1704164645000\n\
        b,B,b@example.com,0,1704164645000,0,0,,\n\
        c,C,c@example.com,1,1704164645000,1,1,spam,\n";
    assert!(!load(&App::start().await, csv, ["a", "b", "c"]).await.contains("Warning"));
}

#[tokio::test]
async fn django_blocks_by_is_active_and_knows_no_verification() {
    let app = App::start().await;
    let csv = "id,password,last_login,is_superuser,username,email,is_staff,is_active,date_joined\n\
        1,!,,f,a,a@example.com,f,t,2024-01-02\n2,!,,f,b,b@example.com,f,f,2024-01-02\n";
    assert!(import(&app, csv, &[]).await.stderr.contains("every new user is unverified"));
    let dumpdata = r#"[{"model": "auth.user", "pk": 3, "fields": {"email": "c@example.com", "is_active": false, "groups": []}}]"#;
    import(&app, dumpdata, &[]).await.succeeded();
    // django-allauth's table of addresses has an `id` of its own.
    import(&app, "id,email,verified,primary,user_id\n9,d@example.com,t,t,4\n", &[])
        .await
        .succeeded();
    let expected = ["unverified", "suspended", "suspended", "verified"];
    assert_eq!(states(&app, &["1", "2", "3", "4"]).await, expected);
}

#[tokio::test]
async fn a_lock_of_devise_suspends_only_when_asked() {
    let app = App::start().await;
    let csv = |id| {
        format!(
            "id,email,confirmation_token,confirmed_at,unconfirmed_email,unlock_token,locked_at\n\
         {id},u{id}@example.com,x,2024-01-02 03:04:05 UTC,,y,2024-02-01 00:00:00 UTC\n"
        )
    };
    let said = import(&app, csv(1), &[]).await.stderr;
    assert_eq!(said.matches("Warning").count(), 1, "{said}");
    assert!(said.contains(r#"--column suspended_at="locked_at""#), "{said}");
    import(&app, csv(2), &["--column", "suspended_at=locked_at"]).await.succeeded();
    assert_eq!(states(&app, &["1", "2"]).await, ["verified", "suspended"]);
}

#[tokio::test]
async fn clerk_lists_the_verified_addresses() {
    let app = App::start().await;
    let csv = "id,username,primary_email_address,verified_email_addresses,unverified_email_addresses,verified_phone_numbers\n\
        user_a,,a@example.com,old@example.com|a@example.com,,\n\
        user_b,,b@example.com,bob@example.com|bb@example.com,b@example.com,+15550100\n";
    assert!(!import(&app, csv, &[]).await.stderr.contains("Warning"));
    assert_eq!(states(&app, &["user_a", "user_b"]).await, ["verified", "unverified"]);
}

#[tokio::test]
async fn cognito_lists_its_users_in_json_and_takes_them_in_csv() {
    let app = App::start().await;
    let user = |id: &str, verified: &str, enabled: bool| {
        let attributes =
            [("sub", id), ("email", &format!("{id}@example.com")), ("email_verified", verified)];
        let attributes = attributes.map(|(name, value)| json!({"Name": name, "Value": value}));
        json!({"Username": "someone", "Attributes": attributes, "Enabled": enabled, "UserStatus": "CONFIRMED"})
    };
    let listed = json!({"Users": [user("a", "true", true), user("b", "false", true), user("c", "true", false)]});
    load(&app, &format!("{listed:#}"), ["a", "b", "c"]).await;

    let csv = "name,email,email_verified,phone_number_verified,cognito:mfa_enabled,cognito:username\n\
        ,d@example.com,TRUE,FALSE,FALSE,d\n";
    assert!(!import(&app, csv, &[]).await.stderr.contains("Warning"));
    assert_eq!(states(&app, &["d"]).await, ["verified"]);
}

#[tokio::test]
async fn firebase_writes_no_header_and_leaves_out_what_is_false() {
    let app = App::start().await;
    let row = |id: &str, verified: bool, disabled: &str| {
        let providers = ",".repeat(16);
        format!(
            "{id},{id}@example.com,{verified},,,\"L, A\",,{providers}1704164645000,,,{disabled},{{\"admin\":true,\"plan\":2}},\n"
        )
    };
    let csv = [row("a", true, ""), row("b", false, "false"), row("c", true, "true")].concat();
    load(&app, &csv, ["a", "b", "c"]).await;

    let users = json!({"users": [
        {"localId": "d", "email": "d@example.com", "emailVerified": true, "providerUserInfo": []},
        {"localId": "e", "email": "e@example.com", "emailVerified": false},
        {"localId": "f", "email": "f@example.com", "emailVerified": true, "disabled": true},
    ]});
    load(&app, &format!("{users:#}"), ["d", "e", "f"]).await;
}

#[tokio::test]
async fn mongodb_wraps_its_ids_numbers_and_times() {
    let app = App::start().await;
    let uuid = json!({"$binary": {"base64": "fURIQJ3AQdGyRV/9znT60g==", "subType": "04"}});
    let users = [
        json!({"_id": {"$oid": "64a1"}, "email": "a@example.com", "verifiedAt": {"$date": "2024-01-02T03:04:05Z"}}),
        json!({"_id": {"$numberLong": "9007199254740993"}, "email": "b@example.com", "verifiedAt": {"$undefined": true}}),
        json!({"_id": uuid, "email": "c@example.com", "bannedUntil": {"$date": {"$numberLong": "253402300799999"}}}),
    ];
    let ids = ["64a1", "9007199254740993", "7d444840-9dc0-41d1-b245-5ffdce74fad2"];
    load(&app, &users.map(|user| format!("{user}\n")).concat(), ids).await;
    assert_eq!(app.user("64a1").await["verified_at"], "2024-01-02T03:04:05Z");

    let csv = "_id,email,verified_at,active\nObjectId(64a2),d@example.com,\"{\"\"$date\"\":86400000}\",\n\
        \"{\"\"$oid\"\": \"\"64a3\"\"}\",e@example.com,,\n{64A4-01},f@example.com,,false\n";
    load(&app, csv, ["64a2", "64a3", "{64A4-01}"]).await;
    assert_eq!(app.user("64a2").await["verified_at"], "1970-01-02T00:00:00Z");
}

#[tokio::test]
async fn no_object_or_list_is_taken_for_text() {
    let app = App::start().await;
    let mut users = vec![
        json!({"id": 1, "email": ["a@example.com"]}),
        json!({"id": 1, "email": "a@example.com", "verified_addresses": [{"address": "a@example.com", "verified": false}]}),
    ];
    let ids = json!([
        {}, [7], {"tenant": 1, "id": 2}, {"$oid": "64a1", "shard": 1}, {"$oid": {"$oid": "64a1"}},
        {"$binary": {"base64": "fURIQJ3AQdGyRV/9znT60g==", "subType": "03"}},
        "{'$oid': '64a1'}", "[object Object]",
    ]);
    users.extend(
        ids.as_array().unwrap().iter().map(|id| json!({"id": id, "email": "a@example.com"})),
    );
    let said = import(&app, json!(users).to_string(), &[]).await.failed();
    assert_eq!(said.matches("is an object or a list").count(), users.len(), "{said}");
    assert_eq!(app.db().count("users").await, 0);
}

#[tokio::test]
async fn asp_net_identity_lets_everyone_be_locked_out_and_locks_few() {
    let app = App::start().await;
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_mins(5);
    let csv = format!(
        "Id,UserName,Email,NormalizedEmail,EmailConfirmed,PhoneNumberConfirmed,TwoFactorEnabled,LockoutEnd,LockoutEnabled,AccessFailedCount\n\
        a,a,a@example.com,A@EXAMPLE.COM,1,0,0,NULL,1,0\n\
        b,b,b@example.com,B@EXAMPLE.COM,1,0,0,9999-12-31 23:59:59.9999999 +00:00,1,0\n\
        c,c,c@example.com,C@EXAMPLE.COM,1,0,0,9999-12-31 23:59:59.9999999 +00:00,0,0\n\
        d,d,d@example.com,D@EXAMPLE.COM,1,0,0,2024-01-02 03:04:05.1234567 +01:00,1,0\n\
        e,e,e@example.com,E@EXAMPLE.COM,1,0,0,{soon},1,5\n"
    );
    let said = import(&app, csv, &[]).await.stderr;
    assert!(said.contains("Locks that end within a day: 1."), "{said}");
    assert!(!said.contains("Warning") && !said.contains("Bans with an end"), "{said}");
    let expected = ["verified", "suspended", "verified", "verified", "verified"];
    assert_eq!(states(&app, &["a", "b", "c", "d", "e"]).await, expected);
}

#[tokio::test]
async fn a_lock_under_any_of_its_titles_suspends_whatever_a_ban_says() {
    let app = App::start().await;
    for title in ["LockoutEndDateUtc", "locked_until", "lockUntil"] {
        let csv = format!(
            "id,email,disabled,{title}\n1,a@example.com,f,2124-01-01\n2,b@example.com,f,0\n\
            3,c@example.com,t,2024-01-01\n"
        );
        let said = import(&app, csv, &["--dry-run"]).await.stderr;
        assert!(said.contains("2 suspended") && said.contains("Bans with an end: 1."), "{said}");
    }
}
