//! Telling a blocked account from a recipient's own block.

use super::*;

fn blocked(_: usize, _: &str) -> SendResult {
    SendResult::Blocked(reason())
}

fn only_d9_is_taken(_: usize, domain: &str) -> SendResult {
    if domain == "d9.test" { ACCEPTED } else { SendResult::Blocked(reason()) }
}

#[test]
fn blocks_from_three_domains_pause_the_transport_and_lose_nothing_however_far_apart() {
    let mut world = World::new(1, &[]);
    for domain in 0..3 {
        assert!(!world.is_paused("a"));
        world.ask(domain);
        world.run(60 * MINUTE, blocked);
    }
    assert!(world.is_paused("a"));
    assert_eq!(world.states(), ["pending"; 3]);
    assert!(world.tries.len() < 80, "the probes slow down: {}", world.tries.len());
    world.run(60 * MINUTE, |_, _| ACCEPTED);
    assert_eq!(world.states(), ["sent"; 3]);
}

#[test]
fn a_block_is_not_tried_again_and_fails_once_later_mail_is_taken() {
    let mut world = World::new(1, &[]);
    for domain in [0, 9, 1, 9, 2, 9] {
        world.ask(domain);
        world.run(MINUTE, only_d9_is_taken);
        assert!(!world.is_paused("a"));
    }
    assert_eq!(world.states(), ["failed", "sent"].repeat(3));
    assert_eq!((world.tries.len(), &world.emails[0]["reason"]), (6, &json!("smtp_500")));
}

#[test]
fn a_block_with_no_later_mail_is_no_backlog_and_fails_when_it_expires() {
    let mut world = World::new(1, &[(0, 0)]);
    world.run(600 * MINUTE, blocked);
    assert!(moment(&world.emails[0]["excused_until"]) >= world.now);
    world.run(900 * MINUTE, blocked);
    assert_eq!((world.states(), world.tries.len()), (vec!["failed"], 1));
}

#[test]
fn three_own_blocks_pause_a_transport_only_once() {
    let mut world = World::new(1, &[(0, 0), (1, 0), (2, 0)]);
    world.run(MINUTE, only_d9_is_taken);
    assert!(world.is_paused("a"));
    for _ in 0..2 {
        world.ask(9);
        world.run(2 * MINUTE, only_d9_is_taken);
        assert!(!world.is_paused("a"));
    }
    assert_eq!(world.states(), ["failed", "failed", "failed", "sent", "sent"]);
}

#[test]
fn a_spare_is_not_paused_by_the_emails_that_the_first_transport_blocked() {
    let mut world = World::new(2, &[]);
    for domain in [0, 9, 1, 9, 2, 9] {
        world.ask(domain);
        world.run(MINUTE, only_d9_is_taken);
    }
    assert!(!world.is_paused("b"));
    assert_eq!(world.states(), ["failed", "sent"].repeat(3));
}

#[test]
fn two_transports_that_block_everything_lose_nothing() {
    for recovered in 0..2 {
        let mut world = World::new(2, &[]);
        for domain in 0..8 {
            world.ask(domain);
            world.run(MINUTE, blocked);
        }
        assert!(world.is_paused("a") && world.is_paused("b"));
        world.run(10 * MINUTE, |at, it| if at == recovered { ACCEPTED } else { blocked(at, it) });
        assert_eq!(world.states(), ["sent"; 8]);
    }
}

#[test]
fn many_blocks_at_one_domain_lose_nothing_and_pause_nothing() {
    let mut world = World::new(1, &[(0, 0); 20]);
    world.run(MINUTE / 6, blocked);
    assert!(!world.is_paused("a"));
    assert_eq!(world.recover(MINUTE).len(), 20);
}

#[test]
fn only_a_later_acceptance_shows_that_a_block_was_the_recipients() {
    let mut world = World::new(1, &[(9, 0), (0, 0)]);
    world.claim();
    world.finish(1, Some(SendResult::Blocked(reason())));
    world.finish(0, Some(ACCEPTED));
    world.ask(1);
    world.run(MINUTE, |_, _| SendResult::Bounced(reason()));
    assert_eq!(world.states(), ["sent", "pending", "bounced"]);
}
