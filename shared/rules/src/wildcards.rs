//! A `*.` at the start of a host, which stands for exactly one label.

use url::Url;

/// Whether an entry's wildcard, if it has one, is well placed and lets in no stranger.
pub fn check(entry: &Url) -> Result<(), &'static str> {
    let host = entry.host_str().unwrap_or_default();
    let is_web = matches!(entry.scheme(), "http" | "https");
    let parent = host.strip_prefix("*.").filter(|_| is_web);
    if parent.unwrap_or(host).contains('*') || entry.path().contains('*') {
        return Err(
            "may have a wildcard only at the start of a web host, as in https://*.example.com",
        );
    }
    let Some(parent) = parent.filter(|&parent| parent != "localhost") else { return Ok(()) };
    // Asked of a name below it, since the list has wildcards of its own.
    let below = format!("x.{parent}");
    let has_one_owner = psl::domain_str(&below).is_some_and(|domain| domain.len() <= parent.len());
    if has_one_owner && parent.split('.').all(is_label) {
        Ok(())
    } else {
        Err("has a wildcard under which strangers can register names, by the Public Suffix List")
    }
}

/// Both are hosts, or both are origins, as a browser writes them.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((before, after)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).is_some_and(is_label)
}

fn is_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
