//! How the wait between tries grows.

use super::*;

#[test]
fn a_week_of_refusals_is_under_250_tries_an_hour_apart_at_most_and_then_fails() {
    const WEEK: Duration = Duration::from_hours(7 * 24);
    for result in [
        SendResult::Deferred(reason()),
        SendResult::Faulted(reason(), Suspect::TransportOrDomain),
        SendResult::Faulted(reason(), Suspect::Transport),
    ] {
        let mut world = World::new(1, &[(0, 0)]);
        (world.jitter, world.emails[0]["expires_at"]) = (1.0, json!(START + WEEK));
        while is_unfinished(&world.emails[0]) {
            // Other mail is being taken.
            world.circuits.clear();
            world.run(Duration::from_secs(1), |_, _| result.clone());
            let due_at = moment(&world.emails[0]["due_at"]);
            assert!(due_at <= world.now + 60 * MINUTE);
            world.now = due_at;
        }
        assert!(world.tries.len() < 250, "{result:?}: {}", world.tries.len());
        assert_eq!((world.states(), world.now), (vec!["failed"], START + WEEK));
    }
}

#[test]
fn a_passing_outage_after_hours_of_deferrals_is_retried_soon() {
    let mut world = World::new(1, &[(0, 0)]);
    world.run(600 * MINUTE, |_, _| SendResult::Deferred(reason()));
    world.now = moment(&world.emails[0]["due_at"]);
    assert_eq!(moment(&world.emails[0]["excused_until"]), world.now);
    world.run(Duration::from_secs(1), |_, _| SendResult::Faulted(reason(), Suspect::Transport));
    assert_eq!(world.recover(Duration::from_secs(15)).len(), 1);
}
