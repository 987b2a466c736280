use super::*;
use crate::flows::OnResend;
use crate::limits::Limit;

fn by(method: &str) -> Value {
    json!({"method": method})
}

impl World {
    fn guess(&mut self, email: Uuid, times: usize) {
        let wrong = if self.code(email).reveal() == "000000" { "111111" } else { "000000" };
        for _ in 0..times {
            let refusal = self.refusal(email, OneTimeCode::parse(wrong).as_ref(), ANYBODY);
            assert_eq!(refusal, Some(Reason::WrongCode));
        }
    }

    fn enter(&mut self, email: Uuid, presenter: Presenter) -> Option<Reason> {
        self.refusal(email, Some(&self.code(email)), presenter)
    }
}

#[test]
fn the_fifth_try_may_be_right_and_the_sixth_leaves_only_the_link() {
    let mut world = World::new(true);
    for (flow, method, wrong) in [(MAGIC, "code", 4), (MAGIC, "both", 5), (RESET, "code", 5)] {
        let email = world.queue(flow, by(method));
        world.guess(email, wrong);
        assert_eq!(world.enter(email, APPLICATION), (wrong == 5).then_some(Reason::TooManyTries));
        assert!(method == "code" || world.use_link(email).is_none());
    }
    assert_eq!(world.decision(RESET, by("code")), Decision::Queued, "it holds no cooldown");
}

#[test]
fn a_used_code_stops_matching_after_five_wrong_tries_too() {
    let mut world = World::new(false);
    let email = world.queue(VERIFICATION, by("code"));
    assert_eq!([(); 2].map(|()| world.enter(email, ANYBODY)), [None; 2]);
    world.guess(email, 5);
    assert_eq!(world.enter(email, ANYBODY), Some(Reason::TooManyTries));
}

#[test]
fn a_code_expires_before_its_link() {
    let mut world = World::new(false);
    let email = world.queue(VERIFICATION, by("both"));
    world.wait(16 * 60);
    assert_eq!(world.enter(email, APPLICATION), Some(Reason::Expired));
    assert_eq!(world.use_link(email), None);
    assert_eq!(world.enter(email, ANYBODY), Some(Reason::Expired));
}

#[test]
fn a_code_that_the_code_limit_stops_holds_back_no_link_and_opens_no_flood() {
    let mut world = World::new(true);
    let twice = Some(Limit { count: 2, window: Duration::from_hours(1) });
    world.policy.code_limit = twice;
    world.set(RESET, |policy| policy.limit = twice);
    let email = world.queue(RESET, by("code"));
    world.guess(email, 2);
    let decisions = ["code", "code", "link"].map(|method| world.decision(RESET, by(method)));
    assert_eq!(decisions, [Decision::Queued, Decision::OverLimit, Decision::Queued]);
}

#[test]
fn a_kept_code_that_a_newer_one_hides_holds_no_cooldown() {
    let mut world = World::new(true);
    world.set(MAGIC, |policy| policy.on_resend = OnResend::Keep);
    for method in ["code", "both", "code"] {
        world.queue(MAGIC, by(method));
    }
    assert_eq!(world.decision(MAGIC, by("code")), Decision::Cooldown);
}
