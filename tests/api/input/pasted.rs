//! Codes and addresses as keyboards and clipboards give them.

use crate::harness::*;

#[tokio::test]
async fn a_code_in_other_digits_and_an_address_among_invisible_marks_are_accepted() {
    let app = App::start().await;
    for (user_id, zero) in [("full-width", '０'), ("arabic-indic", '٠'), ("persian", '۰')] {
        let address = format!("\u{200b}\u{202a}{}\u{202c}\u{200f} ", address_of(user_id));
        let email =
            app.send(VERIFICATION, user_id, json!({"email": address, "method": "code"})).await;
        assert_eq!(email.recipients, [address_of(user_id)]);
        let digit =
            |digit: char| char::from_u32(zero as u32 + digit.to_digit(10).unwrap()).unwrap();
        app.consume_code(&address, &email.code().chars().map(digit).collect::<String>())
            .await
            .is(200);
    }
}
