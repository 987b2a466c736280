use super::*;
use crate::fault::FaultKind::{Invalid, NotAnAddress, UrlNotAllowed};

#[test]
fn each_kind_of_request_names_the_field_that_it_cannot_take() {
    let variables = |count| (0..count).map(|n: usize| (format!("v{n}"), "é")).collect::<Value>();
    let deep = (0..10).fold(json!({}), |inner, _| json!({"a": inner}));
    let (x, policy) = (|length| "x".repeat(length), Policy::default());
    let cases = json!([
        [{"flow": RESET, "user_id": 1, "redirect_url": LANDING, "binding": x(22), "variables": variables(20)}, {
            "flow": ["email_change_undo", "invite"], "user_id": [null], "binding": [x(21)],
            "new_email": [ANN], "redirect_url": [null], "variables": [variables(21)], "scope": ["a"]
        }],
        [{"flow": CHANGE, "user_id": 1, "new_email": ANN}, {"new_email": [null], "binding": [x(22)]}],
        [{"flow": STEP_UP, "user_id": 1, "scope": "a"}, {"scope": [null, "", x(201), "a\nb"]}],
        [{"flow": "invitation", "email": ANN, "redirect_url": LANDING}, {
            "brand": ["globex"], "data": [[1], {"a": x(2048)}, deep], "ttl_seconds": [0, 2_592_001],
            "user_id": [1], "email": [null], "sign_up": [true], "hand_over": [true], "verified": [true]
        }],
        [{"flow": "new_sign_in", "user_id": 1}, {
            "method": ["link"], "binding": [x(22)], "redirect_url": [LANDING]
        }],
        [{"flow": RESET, "email": ANN, "external_link": LANDING}, {
            "user_id": [1], "email": [null], "method": ["link"], "binding": [x(22)],
            "link_url": [LANDING], "redirect_url": [LANDING], "external_code": ["123"], "external": [false]
        }],
    ]);
    for (sound, faults) in
        serde_json::from_value::<Vec<(Value, HashMap<String, Vec<Value>>)>>(cases).unwrap()
    {
        assert!(check(&policy, sound.clone()).is_ok(), "{sound}");
        for (field, value) in
            faults.iter().flat_map(|(field, all)| all.iter().map(move |it| (field, it)))
        {
            let fault = check(&policy, merged(sound.clone(), json!({field: value}))).err();
            assert_eq!(
                fault.map(|it| (it.kind, it.field)),
                Some((Invalid, &**field)),
                "{sound} {value}"
            );
        }
    }
}

#[test]
fn every_address_and_url_is_checked_and_not_quoted() {
    let change = json!({"flow": CHANGE, "user_id": 1, "new_email": ANN});
    let urls = ["link_url", "undo_link_url", "redirect_url"].map(|it| (&change, it, UrlNotAllowed));
    let addresses = ["email", "new_email"].map(|it| (&change, it, NotAnAddress));
    let external = [(&json!({"flow": RESET, "email": ANN}), "external_link", UrlNotAllowed)];
    for (body, field, kind) in [&urls[..], &addresses, &external].concat() {
        let body = merged(body.clone(), json!({field: "https://evil.test"}));
        let fault = check(&Policy::default(), body).err().unwrap();
        assert_eq!((fault.kind, fault.field, fault.cause.contains("evil")), (kind, field, false));
    }
}
