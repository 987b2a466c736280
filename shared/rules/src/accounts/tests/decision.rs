use super::*;
use crate::flows::Cause;
use crate::suppressions::SuppressionReason::{Bounce, Complaint, Manual};

#[test]
fn the_first_rule_that_applies_decides() {
    let mut world = World::new(true);
    world.suppressions.push((Manual, world.now));
    assert_eq!(world.ask(VERIFICATION, None).decision, Decision::AlreadyVerified);
    world.change(|account| account.set_suspended(true));
    assert_eq!(world.ask(VERIFICATION, None).decision, Decision::Suspended);
}

#[test]
fn only_what_a_verified_person_needs_passes_a_suppression() {
    for (reason, hours, verified, passing) in [
        (Bounce, 23, true, &[][..]),
        (Bounce, 24, true, &[RESET, MAGIC]),
        (Bounce, 24, false, &[]),
        (Complaint, 0, true, &[RESET, MAGIC, "account_deletion", "new_sign_in"]),
        (Complaint, 0, false, &[]),
        (Manual, 24, true, &[]),
    ] {
        let mut world = World::new(verified);
        world.suppressions.push((reason, world.now));
        world.wait(hours * 3600);
        let mut flows = vec![RESET, MAGIC, "account_deletion", "new_sign_in", "account_exists"];
        flows.retain(|flow| world.ask(flow, None).decision == Decision::Queued);
        assert_eq!(flows, passing, "{reason} after {hours} hours");
    }
}

#[test]
fn a_limit_never_leaves_a_verified_user_without_a_working_reset() {
    let mut world = World::new(true);
    for _ in 0..5 {
        world.queue(RESET, None);
        world.wait(61);
    }
    assert_eq!(world.ask(RESET, None).decision, Decision::OverLimit);
    world.change(|account| _ = account.revoke_everything(Cause::Requested));
    world.queue(RESET, None);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_requests_are_numbered_limited_and_leave_one_live_token_to_a_scope(
        verified: bool,
        requests in prop::collection::vec((kind_of_email(), prop_oneof![0..130_u64, 0..2000_u64]), 1..80),
    ) {
        let mut world = World::new(verified);
        for ((name, scope), pause) in requests {
            world.wait(pause);
            let (flow, receipt) = (world.flow(name), world.ask(name, scope));
            let of_flow = world.receipts.iter().filter(|it| it.flow == flow.name);
            prop_assert_eq!(receipt.attempt_number as usize, of_flow.count());

            let sent: Vec<_> = world.tokens.iter().filter(|it| it.flow == flow.name).collect();
            let live = sent.iter().filter(|it| it.is_live(world.now) && it.options.scope.as_deref() == scope);
            let live: Vec<_> = live.map(|token| token.receipt_id).collect();
            match receipt.decision.known().unwrap() {
                Decision::Queued => prop_assert_eq!(live, [receipt.receipt_id]),
                Decision::Cooldown => prop_assert_eq!(live.len(), 1),
                Decision::OverLimit if verified && scope.is_none() => prop_assert_eq!(live.len(), 1),
                _ => prop_assert!(live.len() <= 1),
            }
            let limit = flow.policy.limit.unwrap();
            let recent = sent.iter().filter(|it| it.created_at + limit.window > world.now).count();
            prop_assert!(recent as i64 <= limit.count || (verified && scope.is_none()));
        }
    }

    #[test]
    fn asking_again_after_the_stated_wait_is_queued(
        verified: bool,
        (flow, scope) in kind_of_email(),
        pauses in prop::collection::vec(0..130_u64, 1..60),
    ) {
        let mut world = World::new(verified);
        let mut wait = None;
        for pause in pauses {
            world.wait(pause);
            wait = world.ask(flow, scope).retry_after_seconds;
        }
        if let Some(wait) = wait {
            world.wait(wait);
            prop_assert_eq!(world.ask(flow, scope).decision, Decision::Queued);
        }
    }
}
