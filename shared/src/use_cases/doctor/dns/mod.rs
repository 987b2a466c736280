//! Whether the senders' domains have the records that receivers look for.

mod dmarc;
mod lookups;
mod spf;

use std::time::Duration;

use futures_util::future::join_all;
use lettre::Address;
use tokio::time::timeout;

use dmarc::Dmarc;
use lookups::{Dns, Unreachable};

use super::Check;
use super::senders::Senders;
use crate::settings::Settings;
use crate::settings::transports::TransportEntry;

pub(super) const PATIENCE: Duration = Duration::from_secs(5);
const MOST_DOMAINS: usize = 20;

/// By the first label of the domain, since most have one in many countries.
const MAILBOX_PROVIDERS: [&str; 18] = [
    "aol",
    "comcast",
    "fastmail",
    "gmail",
    "gmx",
    "googlemail",
    "hotmail",
    "icloud",
    "live",
    "me",
    "msn",
    "outlook",
    "proton",
    "protonmail",
    "qq",
    "yahoo",
    "yandex",
    "ymail",
];

pub(super) async fn examine(settings: &Settings, senders: &Senders) -> Vec<Check> {
    let (server, transports) = (settings.transports.dns_resolver, &settings.transports.entries);
    let mut senders = senders.by_domain();
    // Only a resolver of one's own could know these.
    senders
        .retain(|sender| server.is_some() || !is_reserved(&sender.domain().to_ascii_lowercase()));
    let left_out = senders.len().saturating_sub(MOST_DOMAINS);
    senders.truncate(MOST_DOMAINS);
    if senders.is_empty() {
        return Vec::new();
    }
    let dns = Dns::new(server).ok();
    let of_sender = async |sender: &Address| {
        let (domain, mut faults) = (sender.domain().to_ascii_lowercase(), Vec::new());
        let looking = async {
            look(dns.as_ref().ok_or(Unreachable)?, sender, &domain, transports, &mut faults).await
        };
        if !matches!(timeout(PATIENCE, looking).await, Ok(Ok(()))) {
            let detail = format!(
                "DNS gave no answer, so the doctor could not look at the records of {domain}."
            );
            faults.push(Check::warning(
                "dns",
                detail,
                "Run this again, or name another resolver in COUNTERFOIL_DNS_RESOLVER.",
            ));
        }
        faults
    };
    let mut checks: Vec<_> =
        join_all(senders.into_iter().map(of_sender)).await.into_iter().flatten().collect();
    if left_out > 0 {
        checks.push(Check::ok(
            "dns",
            format!("{left_out} domains of older brands were not looked at."),
        ));
    } else if checks.is_empty() {
        checks
            .push(Check::ok("dns", "The senders' domains have the records that were looked for."));
    }
    checks
}

async fn look(
    dns: &Dns,
    sender: &Address,
    domain: &str,
    transports: &[TransportEntry],
    faults: &mut Vec<Check>,
) -> Result<(), Unreachable> {
    let dmarc = dmarc::of(dns, domain).await?;
    if is_a_mailbox_provider(domain) {
        // Its records are not the operator's to mend.
        let is_sent_elsewhere = transports.iter().any(|entry| !entry.config.logs_in_as(sender));
        faults.extend((matches!(dmarc, Dmarc::Strict) && is_sent_elsewhere).then(|| {
            Check::warning("dns_sender", format!("The DMARC policy of {domain} lets only its own servers send from it, so this mail is refused or goes to spam."), "Send from a domain of your own, and give that mailbox as COUNTERFOIL_REPLY_TO.")
        }));
        return Ok(());
    }
    let record = "TXT \"v=DMARC1; p=none\"";
    faults.extend(match dmarc {
        Dmarc::Missing => Some(Check::warning(
            "dns_dmarc",
            format!("{domain} has no DMARC record, which large mailbox providers ask for."),
            &format!("Add: _dmarc.{domain} {record}"),
        )),
        Dmarc::Broken(name, cause) => Some(Check::warning(
            "dns_dmarc",
            format!("The DMARC record at {name} {cause}, so receivers do not use it."),
            &format!("Have just this one: {name} {record}"),
        )),
        Dmarc::Lenient | Dmarc::Strict => None,
    });
    if !dns.takes_mail(domain).await? {
        let remedy = format!(
            "Add a record that names your incoming mail server, in place of any null MX: {domain} MX 10 mail.{domain}."
        );
        faults.push(Check::warning(
            "dns_mx",
            format!(
                "{domain} cannot take replies, and many receivers refuse mail from such a domain."
            ),
            &remedy,
        ));
    }
    faults.extend(spf::fault(dns, domain).await?);
    for TransportEntry { name, config, .. } in transports {
        let selectors = config.dkim_selectors();
        if !selectors.is_empty() && !has_dkim(dns, domain, selectors).await? {
            let remedy = format!(
                "Unless you chose another selector, add {}._domainkey.{domain}, with the TXT or CNAME value that the provider shows for the domain.",
                selectors[0]
            );
            faults.push(Check::warning(
                "dns_dkim",
                format!("{domain} has no DKIM key for the transport {name}."),
                &remedy,
            ));
        }
    }
    Ok(())
}

/// A signature of the parent domain satisfies DMARC too.
async fn has_dkim(dns: &Dns, domain: &str, selectors: &[&str]) -> Result<bool, Unreachable> {
    let is_a_key = |text: &String| {
        text.replace(' ', "").split(';').any(|tag| tag.len() > 2 && tag.starts_with("p="))
    };
    for owner in [domain].into_iter().chain(psl::domain_str(domain)) {
        for selector in selectors {
            if dns.texts(&format!("{selector}._domainkey.{owner}")).await?.iter().any(is_a_key) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn is_a_mailbox_provider(domain: &str) -> bool {
    let is_listed = domain.split('.').next().is_some_and(|name| MAILBOX_PROVIDERS.contains(&name));
    (is_listed && psl::domain_str(domain) == Some(domain))
        || ["mail.com", "mail.ru", "web.de"].contains(&domain)
}

/// By RFC 2606.
fn is_reserved(domain: &str) -> bool {
    matches!(domain.rsplit('.').next(), Some("test" | "example" | "invalid" | "localhost"))
        || matches!(psl::domain_str(domain), Some("example.com" | "example.net" | "example.org"))
}
