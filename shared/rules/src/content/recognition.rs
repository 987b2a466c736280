//! `[[recognize]]`: telling the flow of an email from software that knows nothing of flows.

use std::str::FromStr;
use std::time::Duration;

use url::Url;

use crate::flows::FlowName;
use crate::redirects::AllowedRedirects;

/// It has a link, a subject or both.
#[derive(Clone)]
pub struct Recognition {
    pub link: Option<LinkPattern>,
    pub subject: Option<String>,
    pub flow: FlowName,
    pub ttl: Duration,
}

/// As an entry of `ALLOWED_REDIRECTS`, with parameters that the link must have.
#[derive(Clone)]
pub struct LinkPattern {
    below: AllowedRedirects,
    /// One without a value may have any.
    parameters: Vec<(String, String)>,
}

impl FromStr for LinkPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains(['#', '*']) {
            return Err(
                "must have no fragment or wildcard; it covers every path below its own".into()
            );
        }
        let (entry, query) = text.split_once('?').unwrap_or((text, ""));
        Ok(Self {
            below: AllowedRedirects(vec![AllowedRedirects::entry(entry)?]),
            parameters: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        })
    }
}

impl LinkPattern {
    fn covers(&self, link: &str) -> bool {
        let has = |url: &Url, (name, value): &(String, String)| {
            url.query_pairs()
                .any(|given| given.0 == *name && (value.is_empty() || given.1 == *value))
        };
        self.below.check_external(link).is_ok()
            && Url::parse(link).is_ok_and(|url| self.parameters.iter().all(|it| has(&url, it)))
    }
}

impl Recognition {
    /// The first of `rules` that matches, with its link. `links` holds the HTML's targets and then
    /// the text's links, which a stranger's name could have added to.
    pub(super) fn first<'r>(
        rules: &'r [Self],
        subject: &str,
        links: &[Vec<String>],
    ) -> Option<(&'r Self, Option<String>)> {
        let subject = subject.to_lowercase();
        let has_the_subject =
            |rule: &&Self| rule.subject.iter().all(|part| subject.contains(&part.to_lowercase()));
        rules.iter().filter(has_the_subject).find_map(|rule| {
            let Some(pattern) = &rule.link else { return Some((rule, None)) };
            // Of a link to a page and a link with a token for it, the second is the longer.
            let link = links.iter().find_map(|links| {
                links.iter().rev().filter(|link| pattern.covers(link)).max_by_key(|link| link.len())
            });
            Some((rule, Some(link?.clone())))
        })
    }
}
