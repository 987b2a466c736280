/// `MailboxFull` as `mailbox_full`; `None` for anything that is more than a name.
pub(super) fn snake_case(name: &str) -> Option<String> {
    if !(1..=48).contains(&name.len())
        || !name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
    {
        return None;
    }
    let mut snake = String::new();
    for (before, letter) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if letter.is_ascii_uppercase() && before.is_ascii_lowercase() {
            snake.push('_');
        }
        snake.push(if letter == '-' { '_' } else { letter.to_ascii_lowercase() });
    }
    Some(snake)
}
