use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Address;

/// Each list covers the subdomains of its entries.
#[derive(Clone, Debug, Default)]
pub struct DomainPolicy {
    pub block_disposable: bool,
    /// Empty allows every domain.
    pub allowed: Vec<String>,
    pub blocked: Vec<String>,
    /// Domains and whole addresses, in lower case. Empty is off.
    pub only_send_to: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DomainFacts {
    pub disposable: bool,
    pub domain_allowed: bool,
    pub domain_blocked: bool,
}

static DISPOSABLE: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut domains = mailchecker::blacklist();
    domains.sort_unstable();
    domains
});

impl DomainPolicy {
    pub fn examine(&self, address: &Address) -> DomainFacts {
        let domain = address.domain();
        let in_list = |list: &[String]| is_under(&domain, list);
        DomainFacts {
            disposable: suffixes(&domain).any(|suffix| DISPOSABLE.binary_search(&suffix).is_ok()),
            domain_allowed: self.allowed.is_empty() || in_list(&self.allowed),
            domain_blocked: in_list(&self.blocked),
        }
    }

    /// Unlike the other lists, this one spares nobody.
    pub fn may_send_to(&self, address: &Address) -> bool {
        let listed = &self.only_send_to;
        listed.is_empty()
            || listed.contains(&address.normalized())
            || is_under(&address.domain(), listed)
    }

    pub fn refuses(&self, facts: DomainFacts) -> bool {
        facts.domain_blocked || !facts.domain_allowed || (facts.disposable && self.block_disposable)
    }
}

fn suffixes(domain: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(domain), |name| Some(name.split_once('.')?.1))
}

fn is_under(domain: &str, list: &[String]) -> bool {
    suffixes(domain).any(|suffix| list.iter().any(|entry| entry == suffix))
}
