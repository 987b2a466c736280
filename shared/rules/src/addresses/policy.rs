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
        let domain = address.parts().1.to_ascii_lowercase();
        let suffixes =
            || std::iter::successors(Some(domain.as_str()), |name| Some(name.split_once('.')?.1));
        let in_list =
            |list: &[String]| suffixes().any(|suffix| list.iter().any(|entry| entry == suffix));
        DomainFacts {
            disposable: suffixes().any(|suffix| DISPOSABLE.binary_search(&suffix).is_ok()),
            domain_allowed: self.allowed.is_empty() || in_list(&self.allowed),
            domain_blocked: in_list(&self.blocked),
        }
    }

    pub fn refuses(&self, facts: DomainFacts) -> bool {
        facts.domain_blocked || !facts.domain_allowed || (facts.disposable && self.block_disposable)
    }
}
