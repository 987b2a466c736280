//! The name that an email is from, and where replies go.

use mailparse::{MailAddr, SingleInfo};
use serde::{Deserialize, Serialize};

use super::Address;
use crate::text::{cut, one_line, without_invisible};

const LONGEST_NAME: usize = 100;
const LONGEST_LIST: usize = 4096;
const MOST_ADDRESSES: usize = 10;

/// What it leaves out is the brand's. The sender's address always is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Byline {
    pub from_name: Option<String>,
    pub reply_to: Vec<NamedAddress>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct NamedAddress {
    pub name: Option<String>,
    pub email: Address,
}

impl Byline {
    /// A name is made to fit, so only `reply_to` can be at fault.
    pub fn read(from_name: Option<&str>, reply_to: Option<&str>) -> Result<Self, String> {
        const FORM: &str = "must be 1 to 10 addresses, each alone or as `Name <address>`";
        let reply_to = one_line(reply_to.unwrap_or_default());
        let list = Some(&reply_to).filter(|list| list.len() <= LONGEST_LIST);
        let list = list.and_then(|list| mailparse::addrparse(list).ok()).ok_or(FORM)?;
        let singles = list.into_inner().into_iter().flat_map(|entry| match entry {
            MailAddr::Single(single) => vec![single],
            MailAddr::Group(group) => group.addrs,
        });
        let named = |SingleInfo { display_name, addr }| {
            let email = addr.parse().map_err(|_| FORM)?;
            Ok(NamedAddress { name: display_name.as_deref().and_then(name), email })
        };
        let reply_to: Vec<_> = singles.map(named).collect::<Result<_, String>>()?;
        if reply_to.len() > MOST_ADDRESSES {
            return Err(FORM.into());
        }
        Ok(Self { from_name: from_name.and_then(name), reply_to })
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Without the marks that could turn the address beside it around.
fn name(text: &str) -> Option<String> {
    let name = without_invisible(&one_line(text));
    Some(cut(name.trim(), LONGEST_NAME).trim_end().to_owned()).filter(|name| !name.is_empty())
}
