//! The emails that `dev` has received. They hold live links, so they stay in memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use mailparse::{MailHeaderMap, MailParseError};
use serde::Serialize;
use tokio::sync::watch;
use uuid::Uuid;

const MOST_KEPT: usize = 1000;

#[derive(Serialize)]
pub struct Message {
    pub id: u64,
    pub receipt_id: String,
    pub from: String,
    pub to: String,
    pub subject: String,
    pub link: Option<String>,
    pub code: Option<String>,
    pub text: String,
    pub html: String,
    pub received_at: Timestamp,
}

pub struct Inbox {
    /// Ids start again with each run of `dev`, so a page that waits has to say which run it saw.
    pub run: Uuid,
    /// Newest first.
    messages: watch::Sender<VecDeque<Arc<Message>>>,
    expected: Mutex<VecDeque<Expected>>,
}

/// An email that this process has rendered, and so knows the link and the code of.
struct Expected {
    text: String,
    link: Option<String>,
    code: Option<String>,
}

impl Default for Inbox {
    fn default() -> Self {
        Self { run: Uuid::new_v4(), messages: Default::default(), expected: Mutex::default() }
    }
}

impl Inbox {
    pub fn expect(&self, text: &str, link: Option<&str>, code: Option<&str>) {
        let (link, code) = (link.map(str::to_owned), code.map(str::to_owned));
        let mut expected = self.expected.lock().expect("no holder panics");
        expected.push_front(Expected { text: text.to_owned(), link, code });
        expected.truncate(MOST_KEPT);
    }

    pub fn deliver(&self, email: &str) -> Result<(), MailParseError> {
        let mut message = Message::parse(email)?;
        let expected = self.expected.lock().expect("no holder panics");
        if let Some(known) = expected.iter().find(|it| it.text.trim() == message.text.trim()) {
            (message.link, message.code) = (known.link.clone(), known.code.clone());
        }
        self.messages.send_modify(|messages| {
            message.id = messages.front().map_or(1, |newest| newest.id + 1);
            messages.push_front(Arc::new(message));
            messages.truncate(MOST_KEPT);
        });
        Ok(())
    }

    /// Those that are `wanted`, after waiting up to `patience` for the first of them.
    pub async fn find(
        &self,
        wanted: impl Fn(&Message) -> bool,
        patience: Duration,
    ) -> Vec<Arc<Message>> {
        let mut changes = self.messages.subscribe();
        let arrival = changes.wait_for(|messages| messages.iter().any(|message| wanted(message)));
        tokio::time::timeout(patience, arrival).await.ok();
        self.messages.borrow().iter().filter(|message| wanted(message)).cloned().collect()
    }
}

impl Message {
    fn parse(email: &str) -> Result<Self, MailParseError> {
        let mail = mailparse::parse_mail(email.as_bytes())?;
        let header = |name| mail.headers.get_first_value(name).unwrap_or_default();
        let body = |media_type| {
            let part = mail.parts().find(|part| part.ctype.mimetype == media_type);
            part.map_or(Ok(String::new()), |part| part.get_body())
        };
        let text = body("text/plain")?.replace("\r\n", "\n");
        Ok(Self {
            id: 0,
            receipt_id: header("X-Receipt-Id"),
            from: header("From"),
            to: header("To"),
            subject: header("Subject"),
            link: link_in(&text).map(str::to_owned),
            code: code_in(&text).map(str::to_owned),
            html: body("text/html")?,
            text,
            received_at: Timestamp::now(),
        })
    }
}

/// For an email from a function that runs beside `dev`. It may have other links, but only one has
/// a token.
fn link_in(text: &str) -> Option<&str> {
    let urls = text.split_whitespace().filter_map(|word| Some(&word[word.find("http")?..]));
    let mut urls = urls.map(|url| url.trim_end_matches(['.', ',', '>', ')', '"']));
    urls.find(|url| counterfoil_rules::tokens::holds_a_token(url))
}

/// Six digits on a line of their own come first, since a name or a variable may have six too.
fn code_in(text: &str) -> Option<&str> {
    let words = text
        .split_whitespace()
        .map(|word| word.trim_matches(|it: char| !it.is_ascii_alphanumeric()));
    let mut candidates = text.lines().map(str::trim).chain(words);
    candidates.find(|word| word.len() == 6 && word.bytes().all(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_credentials_are_told_from_other_links_and_numbers() {
        let link = format!("https://app.test/in/cfml{}#top", "0f".repeat(24));
        let text = format!("Order 123456, see https://app.test/help\n\n{link}\n\n  042917\n");
        assert_eq!((link_in(&text), code_in(&text)), (Some(link.as_str()), Some("042917")));
        assert_eq!(link_in(&format!("Open <{link}>.")), Some(link.as_str()));
        assert_eq!(code_in("Your code is 042917."), Some("042917"));
        assert_eq!(
            (link_in("https://app.test/help"), code_in("https://app.test/123456")),
            (None, None)
        );
    }
}
