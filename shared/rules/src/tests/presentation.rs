use std::collections::HashSet;

use proptest::sample::Index;

use super::*;
use crate::accounts::Honoured;

#[test]
fn a_redeem_is_repeated_only_to_its_binding_for_a_minute_and_until_a_revocation() {
    let bound = |flow, secret| {
        let presenter = Presenter::Application { binding: Some(Digest::of(secret)), scope: None };
        Attempt { presenter, ..redeem(flow, None) }
    };
    let flow = World::new(true).flow(MAGIC);
    for (secret, seconds, revoked, expected) in [
        ("mine", 59, false, Ok(Honoured::Repeat)),
        ("mine", 60, false, Err(Reason::Used)),
        ("mine", 0, true, Err(Reason::Used)),
        ("another", 0, false, Err(Reason::Used)),
    ] {
        let mut world = World::new(true);
        let email = world.queue(MAGIC, PLAIN);
        assert!(world.present(email, bound(&flow, "mine")).is_ok());
        world.wait(seconds);
        if revoked {
            world.change(|account| _ = account.revoke_everything(Cause::Requested));
        }
        assert_eq!(world.present(email, bound(&flow, secret)).map(|it| it.honoured), expected);
    }
}

#[test]
fn a_reset_verifies_but_inspecting_it_does_not() {
    let mut world = World::new(false);
    let (flow, email) = (world.flow(RESET), world.queue(RESET, PLAIN));
    for purpose in [Purpose::Look, Purpose::Use] {
        assert!(
            world
                .present(email, Attempt { purpose, ..redeem(&flow, None) })
                .unwrap()
                .newly_verified
        );
        assert_eq!(world.user.standing.verified_at.is_some(), purpose == Purpose::Use);
    }
}

#[test]
fn a_verified_user_may_present_any_link_for_their_present_address() {
    let mut world = World::new(false);
    let superseded = world.queue(VERIFICATION, PLAIN);
    world.wait(61);
    let expired = world.queue(VERIFICATION, PLAIN);
    world.wait(25 * 3600);
    world.change(|account| account.verify(None));
    assert_eq!([superseded, expired].map(|it| world.refusal(it, None, ANYBODY)), [None; 2]);
    world.change(|account| {
        account.change_address(&"new@example.com".parse().unwrap(), None);
        account.verify(None);
    });
    assert_eq!(world.refusal(expired, None, ANYBODY), Some(Reason::Expired));
}

#[derive(Clone, Debug)]
enum Step {
    Ask((&'static str, Option<&'static str>)),
    Wait(u64),
    Revoke,
    Suspend(bool),
    /// One of the emails, in its own flow and scope unless others are given.
    Redeem {
        email: Index,
        claim: Option<(&'static str, Option<&'static str>)>,
        by_code: bool,
        looks: bool,
    },
}

fn step() -> impl Strategy<Value = Step> {
    let redeem = (any::<(Index, bool, bool)>(), prop::option::weighted(0.3, kind_of_email()));
    prop_oneof![
        6 => kind_of_email().prop_map(Step::Ask),
        2 => (0..700_u64).prop_map(Step::Wait),
        1 => Just(Step::Revoke),
        1 => prop::bool::weighted(0.3).prop_map(Step::Suspend),
        10 => redeem.prop_map(|((email, by_code, looks), claim)| Step::Redeem { email, claim, by_code, looks }),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_credential_is_granted_once_and_only_as_it_was_issued(steps in prop::collection::vec(step(), 1..80)) {
        let mut world = World::new(false);
        // Those that were used, or were there when everything was revoked.
        let mut finished = HashSet::new();
        for step in steps {
            let mut revokes = matches!(step, Step::Revoke | Step::Suspend(true));
            match step {
                Step::Ask((flow, scope)) => drop(world.ask(flow, scope)),
                Step::Wait(seconds) => world.wait(seconds),
                Step::Revoke => world.change(|it| _ = it.revoke_everything(Cause::Requested)),
                Step::Suspend(suspended) => world.change(|it| it.set_suspended(suspended)),
                Step::Redeem { .. } if world.tokens.is_empty() => {}
                Step::Redeem { email, claim, by_code, looks } => {
                    let (token, user) = (email.get(&world.tokens).clone(), world.user.clone());
                    let (id, own) = (token.receipt_id, (token.flow.as_str(), token.options.scope.as_deref()));
                    let (name, scope) = claim.unwrap_or(own);
                    let (flow, code) = (world.flow(name), by_code.then(|| world.code(id)));
                    let purpose = if looks { Purpose::Look } else { Purpose::Use };
                    let verdict = world.present(id, Attempt { code: code.as_ref(), purpose, ..redeem(&flow, scope) });

                    let is_due = (name, scope) == own
                        && token.is_live(world.now)
                        && !user.is_suspended()
                        && (!by_code || token.code_expires_at > Some(world.now));
                    prop_assert_eq!(verdict.is_ok(), is_due);
                    prop_assert!(!(is_due && finished.contains(&id)));
                    if is_due && !looks {
                        prop_assert!(world.token(id).is_used());
                        let is_verified = user.standing.verified_at.is_some() || name != STEP_UP;
                        prop_assert_eq!(world.user.standing.verified_at.is_some(), is_verified);
                        finished.insert(id);
                        revokes = name == RESET;
                    } else {
                        prop_assert_eq!((&world.user, &world.token(id).ending), (&user, &token.ending));
                    }
                }
            }
            let is_ended = |token: &&Token| revokes && token.flow.as_str() != VERIFICATION;
            finished.extend(world.tokens.iter().filter(is_ended).map(|token| token.receipt_id));
        }
    }
}
