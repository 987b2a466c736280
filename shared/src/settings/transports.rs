//! Where mail goes, and how fast.

use std::net::SocketAddr;
use std::time::Duration;

use counterfoil_rules::limits::Limit;

use super::reader::Reader;
use super::values;
use crate::mail::transports::ses::{SesOptions, SesSuppression};
use crate::mail::transports::{self, ParsedEntry, SharedOptions, TransportConfig, smtp};

const MOST_TRANSPORTS: usize = 8;
const MOST_CONNECTIONS: usize = 256;

pub(crate) struct TransportSettings {
    /// In order of preference. There is at least one.
    pub entries: Vec<TransportEntry>,
    pub send_timeout: Duration,
    /// For `doctor`, in place of the system's.
    pub dns_resolver: Option<SocketAddr>,
}

pub(crate) struct TransportEntry {
    pub name: String,
    pub config: Box<dyn TransportConfig>,
    /// The outer `None` leaves it to the transport; the inner one is `off`.
    pub rate: Option<Option<Limit>>,
    pub connections: usize,
    /// Whether the entry gave that number itself. It may be the server's limit, so it is never passed.
    pub is_capped: bool,
}

impl TransportSettings {
    pub fn names(&self) -> Vec<&str> {
        self.entries.iter().map(|entry| entry.name.as_str()).collect()
    }
}

pub(super) fn read(reader: &mut Reader) -> TransportSettings {
    let shared = read_shared(reader);
    let rate = reader.get("SEND_RATE", values::limit);
    let connections = reader.get("SEND_CONCURRENCY", values::number(1..=MOST_CONNECTIONS));
    let entry = |text: &str| {
        let ParsedEntry { config, usual_name, options } = transports::parse(text, &shared)?;
        let cap = options.one("connections", values::number(1..=MOST_CONNECTIONS))?;
        Ok(TransportEntry {
            name: options.one("name", name)?.unwrap_or(usual_name),
            config,
            rate: options.one("rate", values::limit)?.or(rate),
            connections: cap.or(connections).unwrap_or(16),
            is_capped: cap.is_some(),
        })
    };
    let only = reader.get("SMTP_URL", entry);
    let listed = reader.get("TRANSPORTS", |text| {
        if only.is_some() {
            return Err(
                "cannot be set together with COUNTERFOIL_SMTP_URL; list that URL here".into()
            );
        }
        list(text, entry)
    });
    let entries = listed
        .unwrap_or_else(|| vec![only.or_else(|| entry("ses").ok()).expect("it has no options")]);
    TransportSettings {
        entries,
        dns_resolver: reader.get("DNS_RESOLVER", |text| {
            text.parse().map(|ip| SocketAddr::new(ip, 53)).or_else(|_| values::socket(text))
        }),
        send_timeout: reader
            .get("SEND_TIMEOUT", values::positive_duration)
            .unwrap_or(Duration::from_secs(10)),
    }
}

fn list(
    text: &str,
    parse: impl Fn(&str) -> Result<TransportEntry, String>,
) -> Result<Vec<TransportEntry>, String> {
    let mut entries: Vec<TransportEntry> = Vec::new();
    for (text, place) in text.split(',').map(str::trim).filter(|it| !it.is_empty()).zip(1..) {
        if place > MOST_TRANSPORTS {
            return Err(format!("has more than {MOST_TRANSPORTS} entries"));
        }
        let entry = parse(text).map_err(|cause| format!("entry {place} {cause}"))?;
        if let Some(twin) = entries.iter().position(|earlier| earlier.name == entry.name) {
            let twin = twin + 1;
            return Err(format!(
                "entries {twin} and {place} have the same name; give one a `name` option"
            ));
        }
        entries.push(entry);
    }
    if entries.is_empty() { Err("has no entries".into()) } else { Ok(entries) }
}

fn name(text: &str) -> Result<String, String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if (1..=64).contains(&text.len()) && text.bytes().all(is_allowed) {
        Ok(text.to_owned())
    } else {
        Err("must be 1 to 64 letters, digits, dots, hyphens or underscores".into())
    }
}

fn read_shared(reader: &mut Reader) -> SharedOptions {
    // The brand's settings complain of these two.
    let public_url = reader.get("PUBLIC_URL", |text| Ok(values::web_url(text).ok())).flatten();
    let mail_from = reader.get("MAIL_FROM", |text| Ok(values::sender(text).ok())).flatten();
    let public_host = public_url.as_ref().and_then(|url| url.host_str());
    let bare_address = |text: &str| {
        let address = text.parse().ok().filter(|_| text.is_ascii());
        address.ok_or_else(|| "must be an ASCII address, without a display name".to_owned())
    };
    SharedOptions {
        ses: SesOptions {
            configuration_set: reader.get("SES_CONFIGURATION_SET", values::line),
            suppression_list: reader
                .get("SES_SUPPRESSION_LIST", str::parse)
                .unwrap_or(SesSuppression::Account),
        },
        helo: smtp::default_helo(
            public_host.into_iter().chain(mail_from.as_ref().map(|from| from.email.domain())),
        ),
        return_path: reader.get("RETURN_PATH", bare_address),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_option_of_any_transport_is_named() {
        for (option, value) in [("rate", "fast"), ("connections", "0"), ("name", "")] {
            let url = format!("smtp://mail.test?{option}={value}");
            let mut reader = Reader::new([("COUNTERFOIL_SMTP_URL".into(), url)]);
            read(&mut reader);
            assert!(reader.finish().unwrap_err().to_string().contains(&format!("`{option}`")));
        }
    }
}
