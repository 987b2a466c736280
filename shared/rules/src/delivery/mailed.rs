//! The link and the code that an email shows. They are derived here, and exist nowhere else.

use super::Job;
use crate::redirects::{in_ascii, with_token};
use crate::tokens::{External, LinkToken, OneTimeCode};

pub struct Mailed {
    pub link: Option<String>,
    pub code: Option<String>,
}

impl Mailed {
    /// `public_url` is that of the email's brand.
    pub fn of(job: &Job, public_url: &str) -> Self {
        let options = &job.delivery.options;
        let Some(from) = &job.derivation else {
            // A notice may point somewhere, but has no token to add.
            return Self { link: options.link_url.as_deref().map(in_ascii), code: None };
        };
        let token = LinkToken::derive(&from.key, from.nonce, &job.flow, options);
        let link = options.method.has_link().then(|| match &options.link_url {
            Some(url) => with_token(url, token.reveal()),
            None => format!("{public_url}/confirm?token={}", token.reveal()),
        });
        let code = match &options.sealed {
            Some(sealed) => External::open(sealed, &token).and_then(|external| external.code),
            None => options
                .method
                .has_code()
                .then(|| OneTimeCode::derive(&from.key, from.nonce).reveal().to_owned()),
        };
        Self { link, code }
    }
}
