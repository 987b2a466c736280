//! A domain's DMARC policy, by RFC 7489.

use super::lookups::{Dns, Unreachable};

pub(super) enum Dmarc {
    Missing,
    /// At this name, for this cause.
    Broken(String, &'static str),
    /// It lets mail through that fails.
    Lenient,
    Strict,
}

pub(super) async fn of(dns: &Dns, domain: &str) -> Result<Dmarc, Unreachable> {
    let organisation = psl::domain_str(domain).filter(|&it| it != domain);
    for (owner, is_inherited) in
        [(domain, false)].into_iter().chain(organisation.map(|it| (it, true)))
    {
        let name = format!("_dmarc.{owner}");
        let texts = dns.texts(&name).await?;
        let is_record = |text: &&String| {
            let first = text.split(';').next().unwrap_or_default().replace(' ', "");
            matches!(&*first, "v=DMARC1" | "V=DMARC1")
        };
        match texts.iter().filter(is_record).collect::<Vec<_>>()[..] {
            [record] => {
                return Ok(policy(record, is_inherited).unwrap_or(Dmarc::Broken(
                    name,
                    "has no policy of none, quarantine or reject",
                )));
            }
            [_, _, ..] => return Ok(Dmarc::Broken(name, "is there more than once")),
            [] if texts.iter().any(|text| text.to_ascii_lowercase().contains("dmarc1")) => {
                return Ok(Dmarc::Broken(name, "does not begin with exactly v=DMARC1;"));
            }
            [] => {}
        }
    }
    Ok(Dmarc::Missing)
}

fn policy(record: &str, is_inherited: bool) -> Option<Dmarc> {
    let record = record.to_ascii_lowercase();
    let tag = |name: &str| {
        let mut tags = record.split(';').filter_map(|tag| tag.split_once('='));
        tags.find(|(given, _)| given.trim() == name).map(|(_, value)| value.trim())
    };
    let read = |value| match value {
        "none" => Some(Dmarc::Lenient),
        "quarantine" | "reject" => Some(Dmarc::Strict),
        _ => None,
    };
    let own = read(tag("p")?)?;
    tag("sp").filter(|_| is_inherited).map_or(Some(own), read)
}
