//! The forms that a setting's value can take.

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use counterfoil_rules::limits::Limit;
use counterfoil_rules::wildcards;
use lettre::message::Mailbox;
use secrecy::SecretString;
use url::Url;

/// Keeps every sum of a time and a duration representable, here and in PostgreSQL.
const LONGEST: Duration = Duration::from_hours(100 * 366 * 24);

pub fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err("must be at most 100 years".into()),
        Err(_) => Err("must be a duration such as 250ms, 15m or 90d".into()),
    }
}

pub fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| "must be longer than zero".into())
}

pub fn limit(text: &str) -> Result<Option<Limit>, String> {
    if text.eq_ignore_ascii_case("off") {
        return Ok(None);
    }
    let parsed = text.split_once('/').and_then(|(count, window)| {
        let count = count.trim().parse().ok().filter(|&count: &i64| count > 0)?;
        Some(Limit { count, window: positive_duration(window.trim()).ok()? })
    });
    parsed
        .map(Some)
        .ok_or_else(|| "must be a count above zero and a duration, such as 60/1m, or off".into())
}

pub fn number(range: RangeInclusive<usize>) -> impl Fn(&str) -> Result<usize, String> {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| {
            format!("must be a whole number from {} to {}", range.start(), range.end())
        })
    }
}

pub fn switch(text: &str) -> Result<bool, String> {
    text.to_ascii_lowercase().parse().map_err(|_| "must be true or false".into())
}

pub fn secret(text: &str) -> Result<SecretString, String> {
    if text.chars().count() < 32 {
        return Err("must have at least 32 characters; `counterfoil keygen` makes one".into());
    }
    Ok(text.into())
}

pub fn line(text: &str) -> Result<String, String> {
    if text.contains(char::is_control) {
        Err("must be one line of text".into())
    } else {
        Ok(text.to_owned())
    }
}

pub fn socket(text: &str) -> Result<SocketAddr, String> {
    text.parse().map_err(|_| "must be an IP address and a port, such as 127.0.0.1:8080".into())
}

pub fn folder(text: &str) -> Result<PathBuf, String> {
    std::fs::read_dir(text).map(|_| text.into()).map_err(|error| format!("cannot be read: {error}"))
}

pub fn sender(text: &str) -> Result<Mailbox, String> {
    let sender = text.parse().ok().or_else(|| with_unquoted_name(text));
    let sender = sender.filter(|sender| sender.email.to_string().is_ascii());
    sender.ok_or_else(|| "must be an ASCII address, alone or as `Name <address>`".into())
}

/// A header would need quotes around `Acme, Inc.`, but a setting holds one sender and so does not.
fn with_unquoted_name(text: &str) -> Option<Mailbox> {
    let (name, address) = text.strip_suffix('>')?.rsplit_once('<')?;
    let is_a_list = name.split_once('@').is_some_and(|(_, rest)| rest.contains([',', ';', '>']));
    let address = address.trim().parse().ok()?;
    (!is_a_list && !name.contains(char::is_control))
        .then(|| Mailbox::new(Some(name.trim().to_owned()), address))
}

pub fn web_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "must be an http:// or https:// URL".into())
}

/// Without a final slash, ready for a path to be appended.
pub fn base_url(text: &str) -> Result<String, String> {
    let url = web_url(text)?;
    if url.query().is_some() || url.fragment().is_some() || url.authority().contains('@') {
        return Err("must have no query, fragment or user name".into());
    }
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

pub fn origin(text: &str) -> Result<String, String> {
    if text == "*" {
        return Ok(text.to_owned());
    }
    let bare = Url::parse(text).ok().filter(|url| {
        url.has_host()
            && matches!(url.path(), "" | "/")
            && url.query().is_none()
            && !url.authority().contains('@')
    });
    let url = bare.ok_or("must be an origin such as https://app.example.com, or *")?;
    wildcards::check(&url)?;
    Ok(format!("{}://{}", url.scheme(), url.authority()))
}

#[cfg(test)]
mod tests {
    use lettre::Message;
    use mailparse::MailHeaderMap;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_name_with_punctuation_reaches_a_mail_program_as_one_sender(
            name in r"[A-Zé\[(]([a-zü,.:;()\[\]&']{1,6} ?){1,3}[a-z.)\]]"
        ) {
            let from = sender(&format!("{name} <a@example.com>")).unwrap();
            let message = Message::builder().from(from.clone()).to(from).body(String::new());
            let written = message.unwrap().formatted();
            let (headers, _) = mailparse::parse_headers(&written).unwrap();
            let read = mailparse::addrparse_header(headers.get_first_header("From").unwrap());
            let read = read.unwrap().extract_single_info().unwrap();
            prop_assert_eq!((read.display_name, read.addr), (Some(name), "a@example.com".into()));
        }
    }
}
