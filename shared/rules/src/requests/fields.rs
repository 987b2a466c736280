//! The form and the limits of each field, whatever the flow.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::fault::FaultKind::Invalid;
use crate::fault::FieldFault;
use crate::keys::Digest;
use crate::scalar::Scalar;
use crate::text::{cut, is_visible, one_line};
use crate::tokens::hash_binding;

const MOST_VARIABLES: usize = 20;
const LONGEST_VARIABLE: usize = 2000;
const LONGEST_PREFERENCE: usize = 256;
const LARGEST_DATA: usize = 2048;
const DEEPEST_DATA: usize = 10;
pub const LONGEST_TTL_SECONDS: u64 = 30 * 24 * 3600;

fn checked<T>(
    value: T,
    is_sound: impl FnOnce(&T) -> bool,
    field: &'static str,
    cause: &str,
) -> Result<T, FieldFault> {
    Some(value).filter(is_sound).ok_or_else(|| Invalid.of(field, cause))
}

/// A `locale` or a `time_zone`. One that cannot be read means the default, so none is refused.
pub(super) fn preference(text: String) -> Option<String> {
    Some(cut(one_line(&text).trim(), LONGEST_PREFERENCE).to_owned()).filter(|it| !it.is_empty())
}

/// Values come from people, so they are made to fit. `action` is what a person approves, and a
/// part of that could mean something else.
pub(super) fn variables(
    given: BTreeMap<String, Option<Scalar>>,
) -> Result<BTreeMap<String, String>, FieldFault> {
    let refuse = |cause| Err(Invalid.of("variables", cause));
    let mut variables = BTreeMap::new();
    for (name, value) in given {
        let Some(value) = value.map(|value| one_line(&String::from(value))) else { continue };
        if name.chars().count() > 200 || name.contains(char::is_control) {
            return refuse("must have names of at most 200 characters, without control characters");
        } else if name == "action" && value.chars().count() > 200 {
            return refuse("must have an `action` of at most 200 characters");
        } else if variables.len() == MOST_VARIABLES {
            return refuse("must have at most 20 entries");
        }
        variables.insert(name, cut(&value, LONGEST_VARIABLE).to_owned());
    }
    Ok(variables)
}

pub(super) fn binding(text: String) -> Result<Digest, FieldFault> {
    hash_binding(&text).ok_or_else(|| Invalid.of("binding", "must have at least 22 characters"))
}

pub fn scope(text: String) -> Result<String, FieldFault> {
    let is_sound = |text: &String| {
        (1..=200).contains(&text.chars().count()) && is_visible(text) && !text.trim().is_empty()
    };
    checked(text, is_sound, "scope", "must have 1 to 200 visible characters")
}

pub(super) fn external_code(text: String) -> Result<String, FieldFault> {
    let is_sound = |text: &String| {
        (4..=64).contains(&text.chars().count()) && is_visible(text) && text.trim() == text
    };
    checked(text, is_sound, "external_code", "must have 4 to 64 visible characters")
}

pub(super) fn ttl_seconds(seconds: u64) -> Result<u64, FieldFault> {
    checked(
        seconds,
        |seconds| (1..=LONGEST_TTL_SECONDS).contains(seconds),
        "ttl_seconds",
        "must be from 1 to 2592000, which is 30 days",
    )
}

/// As compact JSON, which is how its size is counted.
pub(super) fn data(raw: &RawValue) -> Result<String, FieldFault> {
    let too_large = || Invalid.of("data", "must be at most 2,048 bytes of JSON");
    // Parsed, nested JSON takes a hundred times its size.
    let raw = Some(raw.get()).filter(|raw| raw.len() <= 8 * LARGEST_DATA).ok_or_else(too_large)?;
    let too_deep = || Invalid.of("data", "must be valid JSON, nested at most 10 deep");
    let value = serde_json::from_str(raw).ok().filter(|value| depth(value) <= DEEPEST_DATA);
    let value = value.ok_or_else(too_deep)?;
    let text = checked(value, Value::is_object, "data", "must be a JSON object")?.to_string();
    Some(text).filter(|text| text.len() <= LARGEST_DATA).ok_or_else(too_large)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(given: Value) -> Result<Value, String> {
        let read = variables(serde_json::from_value(given).unwrap());
        read.map(|it| json!(it)).map_err(|fault| fault.cause)
    }

    #[test]
    fn variables_are_made_to_fit() {
        let given = json!({
            "name": null, "seats": 7, "price": 1.5, "team": "A\tB\r\nC\u{0}\u{7}", "bio": "é".repeat(2001),
        });
        let fitted =
            json!({"seats": "7", "price": "1.5", "team": "A B C", "bio": "é".repeat(2000)});
        assert_eq!(read(given), Ok(fitted));
    }

    #[test]
    fn an_action_is_never_cut() {
        let action = |length| json!({"action": "a".repeat(length)});
        assert_eq!(read(action(200)), Ok(action(200)));
        assert!(read(action(201)).unwrap_err().contains("`action`"));
    }
}
