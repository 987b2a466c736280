use super::*;

const PROOF: &str = "account_deletion";

impl World {
    fn put_address(&mut self, address: &str) {
        self.change(|account| account.change_address(&address.parse().unwrap(), None));
    }

    fn use_new_link(&mut self, flow: &str) {
        self.wait(61);
        let email = self.queue(flow, PLAIN);
        assert_eq!(self.use_link(email), None);
    }

    /// Gives the undo email.
    fn move_to(&mut self, address: &str) -> Uuid {
        let change = self.queue(CHANGE, json!({"new_email": address}));
        assert_eq!(self.use_link(change), None);
        self.tokens.last().unwrap().receipt_id
    }

    fn undergo(&mut self, cause: Cause) {
        match cause {
            Cause::PasswordReset => self.use_new_link(RESET),
            Cause::BecameVerified => self.change(|account| account.verify(None)),
            Cause::AddressChanged => {
                [ANN, "away@example.com", ANN].into_iter().for_each(|it| self.put_address(it))
            }
            Cause::Suspended => {
                self.change(|it| [true, false].into_iter().for_each(|is| it.set_suspended(is)))
            }
            _ => self.change(|account| _ = account.revoke_everything(cause)),
        }
    }
}

#[test]
fn each_cause_ends_its_flows_for_good_with_one_receipt_each() {
    let all = [VERIFICATION, MAGIC, CHANGE, PROOF];
    for (cause, ended) in [
        (Cause::Requested, &all[..]),
        (Cause::Suspended, &all),
        (Cause::AddressChanged, &all),
        (Cause::PasswordReset, &[MAGIC, CHANGE, PROOF]),
        (Cause::BecameVerified, &[CHANGE]),
    ] {
        for flow in all {
            let mut world = World::new(false);
            let email =
                world.queue(flow, json!({"new_email": (flow == CHANGE).then_some("a@b.test")}));
            world.undergo(cause);
            let receipts =
                world.receipts.iter().filter(|it| it.supersedes_receipt_id == Some(email));
            let told: Vec<_> = receipts
                .map(|it| json!([it.decision, it.attempt_number, it.policy_snapshot]))
                .collect();
            let expected =
                ended.contains(&flow).then(|| json!(["invalidated", 2, {"cause": cause}]));
            assert_eq!(
                world.use_link(email),
                expected.as_ref().map(|_| Reason::Revoked),
                "{cause} {flow}"
            );
            assert_eq!(told, Vec::from_iter(expected));
        }
    }
}

#[test]
fn whatever_ends_a_magic_link_ends_a_sign_up_link_and_a_reset_ends_a_hand_over() {
    let ends: [fn(&mut World); 6] = [
        |world| world.undergo(Cause::Requested),
        |world| world.undergo(Cause::Suspended),
        |world| world.undergo(Cause::AddressChanged),
        |world| world.undergo(Cause::PasswordReset),
        |world| world.use_new_link(MAGIC),
        |world| world.change(|it| _ = it.revoke_flows(&[crate::flows::FlowName::new(MAGIC)])),
    ];
    for end in ends {
        let mut world = World::new(false);
        let link = world.queue(MAGIC, json!({"user_id": null, "email": ANN, "sign_up": true}));
        end(&mut world);
        assert_eq!(world.use_link(link), Some(Reason::Revoked));
    }
    let mut world = World::new(false);
    let link = world.queue(VERIFICATION, json!({"hand_over": true, "redirect_url": LANDING}));
    world.undergo(Cause::PasswordReset);
    assert_eq!(world.use_link(link), Some(Reason::Revoked));
}

#[test]
fn whoever_registered_an_address_first_cannot_take_it_back() {
    for (flow, verified, is_ended) in [
        (MAGIC, false, true),
        (RESET, false, true),
        (VERIFICATION, false, true),
        (MAGIC, true, false),
        (RESET, true, true),
    ] {
        let mut world = World::new(verified);
        let planted = world.queue(CHANGE, json!({"new_email": "squatter@evil.test"}));
        world.use_new_link(flow);
        assert_eq!(
            world.use_link(planted),
            is_ended.then_some(Reason::Revoked),
            "{flow} {verified}"
        );
    }
}

#[test]
fn the_owners_undo_outlives_everything_that_a_thief_can_do() {
    let mut world = World::new(true);
    let (owners, thiefs) = (world.move_to("thief@evil.test"), world.move_to("second@evil.test"));
    assert_eq!(world.use_link(thiefs), None);
    world.undergo(Cause::PasswordReset);
    world.undergo(Cause::Requested);
    world.put_address("put@evil.test");
    world.change(|account| account.set_suspended(true));
    world.wait(7 * 24 * 3600 - 120);
    assert_eq!(world.use_link(owners), None);
    assert!(world.user.email.as_str() == ANN && world.user.is_suspended());
}

#[test]
fn the_owners_undo_ends_everything_of_the_thiefs() {
    let mut world = World::new(true);
    let (owners, undo) = (world.move_to("thief@evil.test"), world.move_to("second@evil.test"));
    let change = world.queue(CHANGE, json!({"new_email": "third@evil.test"}));
    let thiefs = [undo, change, world.queue(RESET, PLAIN), world.queue(MAGIC, PLAIN)];
    assert_eq!(world.use_link(owners), None);
    assert_eq!(thiefs.map(|email| world.use_link(email)), [Some(Reason::Revoked); 4]);
    assert_eq!(world.user.email.as_str(), ANN);
}
