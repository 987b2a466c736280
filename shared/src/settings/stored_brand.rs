//! Making a brand of values that a customer may have typed.

use counterfoil_rules::brands::BrandValues;
use counterfoil_rules::fault::FaultKind::Invalid;
use counterfoil_rules::fault::FieldFault;
use counterfoil_rules::text::{one_line, without_invisible};
use serde_json::Value;

use super::brand::{BUDGET_KEY, BrandSettings, KEYS, LIST_KEYS};
use crate::mail::templates::Brand;

const LONGEST_NAME: usize = 100;
const LONGEST_MAILBOX: usize = 360;
const LONGEST_URL: usize = 2048;
const LONGEST_LIST: usize = 50;

impl BrandSettings {
    /// The brand lacks each value that is at fault, so that one which a later release refuses does
    /// not stop its mail.
    pub fn stored(&self, name: &str, values: &BrandValues) -> (Brand, Vec<FieldFault>) {
        let (given, mut faults) = (serde_json::json!(values), Vec::new());
        let mut brand = self.inheritable.inherited(name, |key| !given[key].is_null());
        brand.rules.is_stored = true;
        for (key, set) in KEYS.into_iter().chain([BUDGET_KEY]) {
            let Some(text) = given[key].as_str() else { continue };
            let outcome = tidied(key, text).and_then(|text| set(&mut brand, &text));
            faults.extend(outcome.err().map(|cause| Invalid.of(key, cause)));
        }
        for (key, add) in LIST_KEYS {
            let entries = given[key].as_array().map_or(&[][..], Vec::as_slice);
            if entries.len() > LONGEST_LIST {
                faults.push(Invalid.of(key, format!("must have at most {LONGEST_LIST} entries")));
                continue;
            }
            for (text, place) in entries.iter().filter_map(Value::as_str).zip(1..) {
                let outcome = tidied(key, text).and_then(|text| add(&mut brand, &text));
                faults
                    .extend(outcome.err().map(|it| Invalid.of(key, format!("entry {place} {it}"))));
            }
        }
        if let (Some(from), None, Some(_)) =
            (&mut brand.mail_from, &values.mail_from, &values.product_name)
        {
            from.name.clone_from(&brand.product_name);
        }
        (brand, faults)
    }
}

/// Beyond what the operator's own values are held to.
fn tidied(key: &str, text: &str) -> Result<String, String> {
    // Direction marks could turn the words or the address beside them around.
    let text = without_invisible(text).trim().to_owned();
    let (longest, is_in_a_header) = match key {
        "product_name" => (LONGEST_NAME, true),
        "mail_from" | "reply_to" => (LONGEST_MAILBOX, true),
        _ => (LONGEST_URL, false),
    };
    let has_a_login = url::Url::parse(&text).is_ok_and(|url| url.authority().contains('@'));
    Err(if text.chars().count() > longest {
        format!("must have at most {longest} characters")
    } else if key != "footer" && one_line(&text) != text {
        "must be one line of text".into()
    } else if key == "product_name" && !text.contains(char::is_alphanumeric) {
        "must have a letter or a digit".into()
    } else if is_in_a_header && text.contains("=?") {
        "must not hold `=?`, which mail programs would decode".into()
    } else if key.ends_with("_url") && has_a_login {
        "must hold no user name or password".into()
    } else if key == "public_url" && text.contains(['*', '"', '\'', '<', '>', '{', '}', '`']) {
        "must hold no wildcard, quote or bracket".into()
    } else {
        return Ok(text);
    })
}
