use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::Blame::*;
use super::Step::*;
use super::*;

const STEPS: &[Step] = &[Greeting, Helo, Login, Mail, Rcpt, Data, Message];

#[track_caller]
fn assert_verdicts(expected: Blame, replies: &[(Step, &str)]) {
    for &(step, reply) in replies {
        let (code, text) = reply.split_once(' ').unwrap_or((reply, ""));
        assert_eq!(
            SmtpRefusal::classify(step, code.parse().unwrap(), text).verdict,
            expected,
            "{reply}"
        );
    }
}

#[test]
fn a_missing_mailbox_or_domain_bounces() {
    assert_verdicts(
        NoMailbox,
        &[
            (Rcpt, "550 5.1.1 <a@b.com>: User unknown in relay recipient table"),
            (Rcpt, "550 No such user <sender@b.com>"),
            (Rcpt, "550 5.1.1 Postfach nicht vorhanden"),
            (Rcpt, "556 5.1.10 Domain b.com takes no mail"),
            (Rcpt, "553 5.3.0 No such user here"),
            (Rcpt, "550 Sorry: mailbox unavailable"),
            (Rcpt, "550 5.4.4 b.example: no such domain"),
            (Rcpt, "550 5.4.1 Recipient address rejected: Access denied. AS(1)"),
            (Message, "550 5.1.1 <a@b.com> is gone"),
            (Rcpt, "551 Sorry, that is not our user"),
            (Rcpt, "551 User not local; please try <a@c.com>"),
            (Rcpt, "550 This host accepts no mail"),
            (Rcpt, "550 5.3.2 b.com does not accept mail"),
        ],
    );
}

#[test]
fn a_full_mailbox_is_refused_without_a_bounce() {
    assert_verdicts(
        RecipientRefused,
        &[
            (Rcpt, "552 5.2.2 Mailbox full"),
            (Rcpt, "550 5.1.1 This mailbox is over quota"),
            (Rcpt, "552 5.7.1 Quota exceeded (mailbox for user is full)"),
        ],
    );
}

#[test]
fn a_throttled_recipient_is_waited_for() {
    assert_verdicts(
        RecipientBusy,
        &[
            (Rcpt, "450 4.1.1 <a@b.com>: User unknown"),
            (Rcpt, "450 4.7.1 Client host rejected: greylisted for 300 seconds"),
            (Message, "451 4.7.1 Greylisting in action"),
            (Rcpt, "452 4.2.2 Over quota"),
            (Rcpt, "550 mailbox unavailable\nTry again later"),
            (Rcpt, "451"),
            (Message, "452 Insufficient storage"),
            (Rcpt, "550 5.2.1 This user is receiving mail at a rate that prevents delivery"),
            (Rcpt, "550 5.2.1 Mail for this user arrives too fast"),
        ],
    );
}

#[test]
fn a_disliked_email_may_take_another_transport() {
    assert_verdicts(
        Blocked,
        &[
            (Rcpt, "550 5.7.1 Unknown policy"),
            (Rcpt, "550 <unknown@b.com> looks like spam"),
            (Rcpt, "550 5.1.1 Mailbox unavailable, since your IP is on a blocklist"),
            (Rcpt, "550 5.7.1 Mailbox unavailable"),
            (Rcpt, "550 5.7.1 User unknown"),
            (Rcpt, "550 Mailbox unavailable or not local"),
            (Rcpt, "554 No"),
            (Rcpt, "550 5.2.1 The account is switched off"),
            (Rcpt, "550 Mailbox unavailable: account suspended"),
            (Rcpt, "550 Account disabled"),
            (Message, "552 Quota exceeded"),
            (Message, "554 5.7.1 Account blocked"),
            (Rcpt, "550"),
            (Rcpt, "550 We do not accept mail with links"),
            (Rcpt, "551 5.7.1 User not local"),
            (Message, "550 Request failed; Mailbox unavailable"),
            (Message, "550 Unknown user"),
            (Message, "552 5.3.4 Too big"),
        ],
    );
}

#[test]
fn our_own_faults_end_no_email() {
    assert_verdicts(
        TransportFault,
        &[
            (Greeting, "554 No service"),
            (Login, "535 5.7.8 Wrong password"),
            (Mail, "550 5.1.1 No such user"),
            (Rcpt, "550 5.1.0 <us@b.com>: Sender address rejected: User unknown"),
            (Rcpt, "554 5.7.1 <a@b.com>: Relay access denied"),
            (Rcpt, "550 5.7.1 Unable to relay"),
            (Rcpt, "504 5.5.2 <box>: need a fully qualified name"),
            (Rcpt, "530 5.7.0 Log in first"),
            (Rcpt, "550 5.1.1 You have written to too many recipients today"),
            (Rcpt, "550 Hourly quota exceeded"),
            (Rcpt, "550 Too many requests"),
            (Message, "550 Too many requests"),
            (Data, "550 You have reached your daily email sending quota."),
            (Message, "550 Quota exceeded (daily)"),
            (Rcpt, "551 User not local, and we don't relay"),
            (Rcpt, "451 4.3.0 Lookup failure"),
            (Rcpt, "451 4.3.5 Server configuration problem"),
            (Rcpt, "451 Temporary local problem - please try later"),
            (Rcpt, "451 4.7.500 Server busy. Please try again later"),
            (Rcpt, "450 4.1.1 host mx.b.com said: 421 too many connections"),
            (Rcpt, "554 5.7.1 <a@b.com>: Recipient address rejected: Quota exceeded"),
            (Rcpt, "550 Your account has been suspended"),
            (Message, "550 5.7.13 Account disabled"),
            (Rcpt, "421 4.4.2 Closing"),
            (Message, "451 Local error"),
            (Message, "554 Message rejected: Email address is not verified."),
            (Message, "550 5.4.5 That is enough for one day"),
            (Message, "554 5.2.0 Exception:SubmissionQuotaExceededException; not sent"),
            (Message, "554 Access denied: app is not authorized to perform ses:SendRawEmail"),
        ],
    );
}

#[test]
fn a_refusal_of_the_senders_address_is_told_from_a_fault_of_the_account() {
    for (step, code, text, blames_sender) in [
        (Mail, 550, "5.7.1 Not allowed", true),
        (Rcpt, 450, "4.1.8 Sender address rejected: Domain not found", true),
        (Message, 554, "Message rejected: Email address is not verified.", true),
        (Mail, 530, "5.7.0 Authentication required", false),
        (Mail, 550, "Daily sending limit exceeded", false),
        (Mail, 451, "Local error", false),
        (Rcpt, 550, "5.1.1 No such user", false),
    ] {
        assert_eq!(SmtpRefusal::classify(step, code, text).blames_sender, blames_sender, "{text}");
    }
}

#[test]
fn a_limit_on_connections_is_recognised() {
    assert_verdicts(
        ConnectionLimit,
        &[
            (Greeting, "421 Busy"),
            (Greeting, "554 Too many connections from you"),
            (Mail, "432 4.3.2 Concurrent connections limit exceeded"),
        ],
    );
}

#[test]
fn a_reason_has_the_codes_and_no_text() {
    for (step, text, reason) in [
        (Rcpt, "5.1.1 <a@b.com> is gone", "smtp_550_5.1.1"),
        (Rcpt, "192.0.2.1 is unwelcome", "smtp_550"),
        (Mail, "5.1.0 Sender unknown", "smtp_550"),
        (Login, "5.7.8 No", "smtp_login_failed"),
    ] {
        assert_eq!(SmtpRefusal::classify(step, 550, text).reason, reason);
    }
}

#[test]
fn a_quoted_reply_outweighs_the_status_of_its_report() {
    for (text, status, cause) in [
        ("smtp; 550 5.7.1 Go away", "5.1.1", ReplyCause::Policy),
        ("smtp; 550-5.1.1 Gone", "5.0.0", ReplyCause::NoMailbox),
        ("smtp; 550 5.0.0 Gone", "5.1.1 (bad mailbox)", ReplyCause::NoMailbox),
        ("host mx.b.com[192.0.2.1] said: 450 User unknown", "5.0.0", ReplyCause::Passing),
        ("", "5.1.2", ReplyCause::NoMailbox),
        ("Host not found", "4.4.3", ReplyCause::Passing),
    ] {
        assert_eq!(ServerReply::quoted(text, Some(status)).cause(Rcpt), cause, "{text}");
    }
}

fn wording() -> impl Strategy<Value = String> {
    let known = [phrases::NO_MAILBOX, phrases::NO_DOMAIN, &["5.1.1", "5.4.4", "4.2.0"]].concat();
    let word = prop_oneof![select(known).prop_map(str::to_owned), "\\PC{0,12}"];
    prop::collection::vec(word, 0..6).prop_map(|words| words.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5321),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn only_a_permanent_reply_about_the_recipient_ends_an_email(
        step in select(STEPS), code in 400..600_u16, text in wording(),
    ) {
        let SmtpRefusal { verdict, reason, .. } = SmtpRefusal::classify(step, code, &text);
        if matches!(verdict, NoMailbox | RecipientRefused | Blocked) {
            prop_assert!(code >= 500 && matches!(step, Rcpt | Data | Message));
        }
        let codes = reason.trim_start_matches("smtp_").trim_start_matches("login_failed");
        prop_assert!(codes.bytes().all(|byte| byte.is_ascii_digit() || b"._".contains(&byte)));
    }

    #[test]
    fn any_other_cause_rules_out_a_missing_mailbox(
        text in wording(),
        other in select([
            phrases::SENDER_SETUP, phrases::RATE, phrases::TRY_LATER, phrases::POLICY,
            phrases::MAILBOX_FULL,
        ].concat()),
    ) {
        prop_assert_ne!(SmtpRefusal::classify(Rcpt, 550, &format!("{text} x {other} x")).verdict, NoMailbox);
    }

    #[test]
    fn the_quoted_address_never_sways_the_verdict(
        text in wording(), local in select(phrases::POLICY), code in 400..600_u16,
    ) {
        let with = |local: &str| SmtpRefusal::classify(Rcpt, code, &format!("{text} <{local}@b.com>"));
        prop_assert_eq!(with(&local.replace(' ', "")), with("ann"));
    }
}

#[test]
fn fuzz_smtp_replies() {
    let samples = [
        "5.1.1 <ann@b.com>: Recipient address rejected: User unknown",
        "5.2.2 Mailbox full (#5.2.2) https://b.com/help?id=1",
        "Requested action not taken: mailbox unavailable\nTry again later",
    ];
    counterfoil_fuzz::text(&samples, |text| {
        assert!(!matches!(
            SmtpRefusal::classify(Rcpt, 450, text).verdict,
            NoMailbox | RecipientRefused | Blocked
        ));
        assert_ne!(SmtpRefusal::classify(Mail, 550, text).verdict, NoMailbox);
        let reason = SmtpRefusal::classify(Rcpt, 550, text).reason;
        let codes = reason.trim_start_matches("smtp_");
        assert!(
            codes.len() <= 14 && codes.bytes().all(|it| it.is_ascii_digit() || b"._".contains(&it))
        );
    });
}
