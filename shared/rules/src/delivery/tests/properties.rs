//! Against any sequence of results.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn any_result() -> impl Strategy<Value = Option<SendResult>> {
    let suspect = prop_oneof![Just(Suspect::Transport), Just(Suspect::TransportOrDomain)];
    prop_oneof![
        1 => Just(None),
        1 => Just(Some(ACCEPTED)),
        1 => Just(Some(SendResult::Bounced(reason()))),
        1 => Just(Some(SendResult::Rejected(reason()))),
        1 => Just(Some(SendResult::Deferred(reason()))),
        2 => Just(Some(SendResult::Blocked(reason()))),
        1 => Just(Some(SendResult::Crowded(reason()))),
        20 => suspect.clone().prop_map(move |it| Some(SendResult::Faulted(reason(), it))),
        4 => suspect.prop_map(move |it| Some(SendResult::Unknown(reason(), it))),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn after_any_faults_every_email_ends_for_a_cause_that_its_tries_show(
        transports in 1..=3usize,
        emails in prop::collection::vec((0..4u8, 0..3i64), 1..8),
        steps in prop::collection::vec((0..12_000u64, any::<prop::sample::Index>(), any_result()), 0..50),
    ) {
        let mut world = World::new(transports, &emails);
        for (millis, which, result) in steps {
            world.now += Duration::from_millis(millis);
            world.claim();
            if !world.under_way.is_empty() {
                world.finish(which.index(world.under_way.len()), result);
            }
        }
        // A blocked email waits until later mail has shown whose fault that was.
        for _ in 0..2 {
            world.under_way.clear();
            world.run(5 * MINUTE, |_, _| ACCEPTED);
            world.ask(9);
        }
        world.recover(Duration::from_mins(3));
        for email in &world.emails {
            let tries = world.tries_of(email);
            let count = |outcome| tries.iter().filter(|tried| tried["outcome"] == outcome).count();
            prop_assert!(tries.iter().zip(1..).all(|(tried, number)| tried["number"] == number));
            prop_assert!(count("accepted") <= 1 && count("accepted") + count("unknown") <= 3);
            match (email["state"].as_str().unwrap(), email["reason"].as_str()) {
                ("sent", None) => prop_assert!(count("accepted") + count("unknown") > 0),
                ("failed", Some("outcome_unknown")) => prop_assert_eq!(count("unknown"), 3),
                ("failed" | "bounced", Some("smtp_500" | "no_transport_left")) => {
                    prop_assert!(tries.last().unwrap()["outcome"] == "refused" && count("accepted") == 0);
                }
                other => prop_assert!(false, "it ended as {other:?}"),
            }
        }
    }

    #[test]
    fn an_outage_of_any_length_ends_no_email_and_mail_resumes_within_fifteen_seconds(
        transports in 1..=3usize,
        emails in prop::collection::vec((0..4u8, 0..3i64), 1..8),
        seconds in 1..90u64,
    ) {
        let mut world = World::new(transports, &emails);
        for _ in 0..seconds {
            world.now += Duration::from_secs(1);
            world.claim();
            while !world.under_way.is_empty() {
                let down = SendResult::Faulted(KnownReason::ConnectionFailed.into(), Suspect::Transport);
                world.finish(0, Some(down));
            }
        }
        prop_assert!(world.tries.len() as u64 <= transports as u64 * (9 + seconds / 2));
        prop_assert_eq!(world.recover(Duration::from_secs(15)).len(), emails.len());
    }

    #[test]
    fn urgent_mail_goes_first_and_no_flow_waits_long_for_a_turn(
        priorities in prop::collection::vec(0..3i64, 1..20),
        has_waited: bool,
    ) {
        let emails: Vec<_> = priorities.iter().map(|&priority| (0, priority)).collect();
        let mut world = World::new(1, &emails);
        world.now += Duration::from_secs(if has_waited { 60 } else { 0 });
        let order = world.recover(Duration::ZERO);
        prop_assert_eq!(order.first(), priorities.iter().min());
        prop_assert!(has_waited || order.is_sorted());
        for priority in priorities.iter().filter(|_| has_waited) {
            prop_assert!(order.iter().take(12).any(|it| it == priority));
        }
    }
}
