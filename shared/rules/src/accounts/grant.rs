//! What an honoured link or code gives its presenter.

use uuid::Uuid;

use crate::receipts::Options;
use crate::redirects::{with_parameter, with_token};
use crate::tokens::{External, LinkToken, Token};
use crate::users::UserId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Honoured {
    FirstUse,
    Repeat,
}

#[derive(Debug)]
pub struct Grant {
    /// `None` for an address that stands for nobody.
    pub user_id: Option<UserId>,
    pub token: Token,
    pub newly_verified: bool,
    pub honoured: Honoured,
    /// Whether the token was left as it was, for someone else to use.
    pub untouched: bool,
    /// The receipt of an email that the use queued.
    pub queued: Option<Uuid>,
}

impl Grant {
    /// Where the confirm page's button leads, if anywhere.
    pub fn next_url(&self, link: &LinkToken) -> Option<String> {
        let Options { redirect_url, link_url, sealed, .. } = &self.token.options;
        let redirect =
            |name, value: &str| redirect_url.as_ref().map(|url| with_parameter(url, name, value));
        match sealed {
            Some(sealed) => External::open(sealed, link)?.link,
            None if self.untouched => redirect("token", link.reveal())
                .or_else(|| Some(with_token(link_url.as_ref()?, link.reveal()))),
            None => redirect("receipt_id", &self.token.receipt_id.to_string()),
        }
    }
}
