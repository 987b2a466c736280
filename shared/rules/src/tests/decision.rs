use super::*;
use crate::accounts::decision::MOST_LIVE_TOKENS;
use crate::addresses::{DomainPolicy, listed_domain};
use crate::flows::OnResend;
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
        world.queue(RESET, PLAIN);
        world.wait(61);
    }
    assert_eq!(world.ask(RESET, None).decision, Decision::OverLimit);
    world.change(|account| _ = account.revoke_everything(Cause::Requested));
    world.queue(RESET, PLAIN);
}

#[test]
fn a_limit_lets_a_verified_user_ask_again_once_the_link_is_used_or_expired() {
    let mut world = World::new(true);
    world.to_neighbours = vec![world.now; 9];
    world.set(MAGIC, |it| (it.cooldown, it.limit.as_mut().unwrap().count) = (Duration::ZERO, 1));
    let first = world.queue(MAGIC, PLAIN);
    assert_eq!(world.decision(MAGIC, PLAIN), Decision::OverLimit);
    world.use_link(first);
    world.queue(MAGIC, PLAIN);
    assert_eq!(world.decision(MAGIC, PLAIN), Decision::OverLimit);
    world.wait(16 * 60);
    world.queue(MAGIC, PLAIN);
}

#[test]
fn the_cooldown_is_only_for_the_same_usable_email() {
    let mut world = World::new(true);
    world.set(MAGIC, |policy| policy.limit = None);
    let used = world.queue(MAGIC, PLAIN);
    world.use_link(used);
    let bound = |letter: &str| json!({"binding": letter.repeat(22)});
    let moving = |to| (CHANGE, json!({"new_email": to}));
    let links = [PLAIN, json!({"method": "both"}), bound("a"), bound("b")].map(|it| (MAGIC, it));
    for (flow, fields) in links.into_iter().chain(["a@b.test", "c@b.test"].map(moving)) {
        world.queue(flow, fields.clone());
        assert_eq!(world.decision(flow, fields), Decision::Cooldown);
    }
}

#[test]
fn each_flow_has_its_own_lifetime_prefix_and_attempt_numbers() {
    let (mut world, mut prefixes) = (World::new(false), HashMap::new());
    for (flow, minutes) in [(VERIFICATION, 24 * 60), (RESET, 60), (MAGIC, 15), (CHANGE, 60)] {
        let email = world.queue(flow, json!({"new_email": (flow == CHANGE).then_some("a@b.test")}));
        let Token { created_at, expires_at, attempt_number, options, .. } = world.token(email);
        assert_eq!(
            (expires_at.duration_since(*created_at).as_mins(), *attempt_number),
            (minutes, 1)
        );
        let link = crate::tokens::LinkToken::derive(
            world.keys.current(),
            world.nonces[&email],
            &world.flow(flow),
            options,
        );
        assert_eq!(link.reveal().len(), 4 + 192 / 4);
        assert_eq!(prefixes.insert(link.reveal()[..4].to_owned(), flow), None);
    }
}

#[test]
fn keep_leaves_a_hundred_links_to_one_address_valid_until_one_is_used() {
    let mut world = World::new(true);
    for flow in [MAGIC, CHANGE] {
        world.set(flow, |it| {
            (it.on_resend, it.cooldown, it.limit) = (OnResend::Keep, Duration::ZERO, None)
        });
    }
    let links: Vec<_> = (0..=MOST_LIVE_TOKENS).map(|_| world.queue(MAGIC, PLAIN)).collect();
    assert_eq!(world.receipts[1].supersedes_receipt_id, None);
    let used = [0, 1, 2].map(|place| world.use_link(links[place]));
    assert_eq!(used, [Some(Reason::Superseded), None, Some(Reason::Revoked)]);
    let [mistyped, _] =
        ["a@b.test", "c@b.test"].map(|to| world.queue(CHANGE, json!({"new_email": to})));
    assert_eq!(world.use_link(mistyped), Some(Reason::Superseded));
}

#[test]
fn a_list_of_domains_covers_their_subdomains_and_spares_a_verified_address() {
    let listed = |names: &[&str]| names.iter().map(|it| listed_domain(it).unwrap()).collect();
    let blocking = DomainPolicy {
        only_send_to: Vec::new(),
        blocked: listed(&["Spam.test", "bücher.test"]),
        block_disposable: true,
        allowed: Vec::new(),
    };
    let allowing = DomainPolicy { allowed: listed(&["acme.test"]), ..Default::default() };
    for (domains, refused, queued) in [
        (
            blocking,
            "spam.test MAIL.spam.test bücher.test mailinator.com x.mailinator.com",
            "notspam.test spam.test.acme.test gmail.com",
        ),
        (allowing, "notacme.test", "acme.test"),
        (DomainPolicy::default(), "", "mailinator.com"),
    ] {
        for domain in refused.split_whitespace().chain(queued.split(' ')) {
            let mut world = World::new(true);
            world.policy.domains = domains.clone();
            world.queue(RESET, PLAIN);
            let receipt = world.request(CHANGE, json!({"new_email": format!("a@{domain}")}));
            let is_refused = refused.split(' ').any(|it| it == domain);
            assert_eq!(
                receipt.decision,
                if is_refused { Decision::AddressPolicy } else { Decision::Queued }
            );
            assert_eq!(
                json!(receipt.policy_snapshot)["facts"]["disposable"],
                domain.contains("mailinator")
            );
        }
    }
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
