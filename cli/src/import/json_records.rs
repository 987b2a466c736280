//! Exports in JSON, laid out as a table whose header is every key that some user has.

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use csv::ByteRecord;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};

/// The text is held in memory, since the header is known only after the last user.
const LARGEST: u64 = 512 * 1024 * 1024;
/// Each user becomes a record with a cell for every key.
const MOST_KEYS: usize = 500;

/// What Firebase and Cognito wrap their users in.
#[derive(Deserialize)]
struct UserPage<'a> {
    #[serde(borrow, alias = "Users")]
    users: Vec<&'a RawValue>,
}

/// A title such as `[Confidential]` is not.
pub fn is_json(head: &[u8]) -> bool {
    let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), Some(b'"')) | (Some(b'['), Some(b'{' | b']'))
    )
}

/// The header, and each user with the line on which it starts.
pub fn read<R: Read>(
    file: R,
) -> Result<(ByteRecord, impl Iterator<Item = Result<(u64, ByteRecord)>> + use<R>)> {
    let mut text = String::new();
    file.take(LARGEST + 1).read_to_string(&mut text).context("cannot read the JSON")?;
    ensure!(text.len() as u64 <= LARGEST, "a JSON file may have 512 MiB; split it, or export CSV");
    let users = find_users(&text)?;
    let mut keys = BTreeSet::new();
    for (line, span) in &users {
        keys.extend(attributes(&text[span.clone()], *line)?.into_iter().map(|(key, _)| key));
        ensure!(keys.len() <= MOST_KEYS, "the users have more than {MOST_KEYS} different keys");
    }
    let header = keys.iter().collect();
    let records = users.into_iter().map(move |(line, span)| {
        let user = attributes(&text[span], line)?;
        let cells = keys.iter().map(|key| match user.get(key) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        });
        Ok((line, cells.collect()))
    });
    Ok((header, records))
}

/// The text is any number of users, arrays of users and pages of users.
fn find_users(text: &str) -> Result<Vec<(u64, Range<usize>)>> {
    let (mut found, mut line, mut counted) = (Vec::new(), 1, 0);
    for value in Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.context("the JSON is broken")?;
        let users = serde_json::from_str(value.get())
            .or_else(|_| serde_json::from_str(value.get()).map(|page: UserPage| page.users))
            .unwrap_or_else(|_| vec![value]);
        for user in users {
            let start = user.get().as_ptr().addr() - text.as_ptr().addr();
            line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            found.push((line, start..start + user.get().len()));
        }
    }
    Ok(found)
}

/// Django keeps a user's columns in `fields`, and Cognito in a list of names and values.
fn attributes(text: &str, line: u64) -> Result<Map<String, Value>> {
    let user = serde_json::from_str(text).ok();
    let mut user: Map<String, Value> =
        user.with_context(|| format!("line {line}: a user must be a JSON object"))?;
    if let Some(Value::Object(fields)) = user.remove("fields") {
        user.extend(fields);
    }
    if let Some(Value::Array(pairs)) = user.remove("Attributes") {
        let named = pairs
            .iter()
            .filter_map(|pair| Some((pair["Name"].as_str()?.to_owned(), pair["Value"].clone())));
        user.extend(named);
    }
    Ok(user)
}
