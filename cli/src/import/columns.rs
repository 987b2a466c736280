//! Which column is which, and from a record to a row for the batch route.

use anyhow::{Result, bail};
use csv::ByteRecord;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::values;

const NAMES: [&str; 5] = ["user_id", "email", "verified", "verified_at", "suspended"];

pub struct Columns {
    /// Where each of `NAMES` is.
    places: [Option<usize>; NAMES.len()],
    width: usize,
    /// The titles of the other columns.
    pub ignored: Vec<String>,
}

impl Columns {
    pub fn count_known(header: &ByteRecord) -> usize {
        header.iter().filter_map(recognise).count()
    }

    pub fn named_by(header: &ByteRecord) -> Result<Self> {
        let mut places = [None; NAMES.len()];
        for (place, title) in header.iter().enumerate() {
            if let Some(known) = recognise(title)
                && places[known].replace(place).is_some()
            {
                bail!("two columns stand for {}", NAMES[known]);
            }
        }
        match places {
            [None, None, ..] => bail!("the first row must name the columns user_id and email"),
            [None, ..] => bail!("the first row names no column user_id"),
            [_, None, ..] => bail!("the first row names no column email"),
            _ => {
                let others = header.iter().filter(|title| recognise(title).is_none());
                let ignored = others.map(|title| String::from_utf8_lossy(title).into()).collect();
                Ok(Self { places, width: header.len(), ignored })
            }
        }
    }

    pub fn read(&self, record: &ByteRecord) -> Result<Value, String> {
        if record.iter().skip(self.width).any(|extra| !extra.trim_ascii().is_empty()) {
            return Err(
                "has more fields than the header, so a separator is probably not in quotes".into(),
            );
        }
        let [user_id, email, verified, verified_at, suspended] = std::array::from_fn(|known| {
            let bytes = self.places[known].and_then(|place| record.get(place)).unwrap_or_default();
            let text = str::from_utf8(bytes)
                .map(str::trim)
                .map_err(|_| "is not UTF-8; save the file as CSV UTF-8");
            Field { name: NAMES[known], text }
        });
        let verified_at = match (verified.read(values::switch)?, verified_at.read(values::time)?) {
            (Some(false), Some(_)) => {
                return Err("`verified` is false, but `verified_at` has a time".into());
            }
            (Some(true), None) => Some(Timestamp::now()),
            (_, time) => time,
        };
        let user = json!({
            "user_id": user_id.read(values::id)?.ok_or("`user_id` is empty")?,
            "email": email.read(Ok)?.ok_or("`email` is empty")?,
            "verified_at": verified_at,
            "suspended": suspended.read(values::switch)?,
        });
        counterfoil_shared::http::check_batch_row(&user).map(|()| user)
    }
}

struct Field<'a> {
    name: &'static str,
    text: Result<&'a str, &'static str>,
}

impl<'a> Field<'a> {
    /// `None` for the ways in which databases write a null.
    fn read<T>(
        &self,
        parse: impl Fn(&'a str) -> Result<T, &'static str>,
    ) -> Result<Option<T>, String> {
        let parsed = self.text.and_then(|text| {
            (!matches!(text, "" | "NULL" | "null" | "\\N")).then(|| parse(text)).transpose()
        });
        parsed.map_err(|cause| format!("`{}` {cause}", self.name))
    }
}

/// `User ID`, `userId` and `E-mail` count too, and so do the usual longer names.
fn recognise(title: &[u8]) -> Option<usize> {
    let letters = |text: &[u8]| -> Vec<u8> {
        text.iter()
            .filter(|byte| byte.is_ascii_alphanumeric())
            .map(u8::to_ascii_lowercase)
            .collect()
    };
    let title = letters(title);
    let plain = match title.as_slice() {
        b"emailverified" | b"isverified" | b"isemailverified" => b"verified".as_slice(),
        b"emailverifiedat" => b"verifiedat",
        b"issuspended" => b"suspended",
        other => other,
    };
    NAMES.iter().position(|name| letters(name.as_bytes()) == plain)
}
