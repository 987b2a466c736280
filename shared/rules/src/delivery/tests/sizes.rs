use super::*;

#[test]
fn large_emails_leave_room_for_small_ones_and_a_missing_key_makes_one_wait() {
    let mut world = World::new(1, &[(0, 0); 7]);
    let sizes = [4 << 20, 4 << 20, 4 << 20, 4 << 20, 200 << 10, 20 << 10, 1];
    let known = KeyRing::of(&["key"]).current().id.clone();
    for (email, bytes) in world.emails.iter_mut().zip(sizes) {
        email["options"]["finished"] = true.into();
        email["priority"] = priority(MINUTE, bytes).into();
        email["content"] =
            json!({"bytes": bytes, "key_id": if bytes == 1 { "gone" } else { &known }});
    }
    let under_way = |world: &World| -> Vec<_> {
        world.under_way.iter().map(|job| job.delivery.receipt_id.as_u128()).collect()
    };
    let first = id(&world.emails[0]).as_u128();
    world.claim();
    assert_eq!(under_way(&world), [5, 4, 0, 1].map(|place| first + place));
    assert_eq!(world.emails[6]["reason"], "key_missing");

    world.under_way.drain(..2);
    world.claim();
    assert_eq!(under_way(&world), [first, first + 1]);
}
