//! MongoDB's extended JSON, which wraps a plain value in an object that names its type.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use csv::ByteRecord;
use jiff::Timestamp;
use serde_json::Value;
use uuid::Uuid;

/// The record with each such cell as its plain value. The cells of a CSV file can hold them too.
pub fn unwrapped(record: ByteRecord) -> ByteRecord {
    if record.iter().all(|cell| plain(cell).is_none()) {
        return record;
    }
    record
        .iter()
        .map(|cell| plain(cell).map_or_else(|| cell.to_vec(), String::into_bytes))
        .collect()
}

fn plain(cell: &[u8]) -> Option<String> {
    let cell = cell.trim_ascii();
    // As `mongoexport` writes an id in CSV.
    if let Some(id) = cell.strip_prefix(b"ObjectId(").and_then(|rest| rest.strip_suffix(b")")) {
        return Some(str::from_utf8(id).ok()?.trim_matches(['"', '\'']).to_owned());
    }
    cell.starts_with(b"{").then(|| inner(&serde_json::from_slice(cell).ok()?))?
}

fn inner(value: &Value) -> Option<String> {
    let (kind, inside) = value.as_object().filter(|it| it.len() == 1)?.iter().next()?;
    match (kind.as_str(), inside) {
        (
            "$oid" | "$uuid" | "$symbol" | "$date" | "$numberInt" | "$numberLong" | "$numberDouble"
            | "$numberDecimal",
            Value::String(text),
        ) => Some(text.clone()),
        ("$date", _) => time(inside.as_i64().or_else(|| inner(inside)?.parse().ok())?),
        ("$timestamp", _) => time(inside["t"].as_i64()?.checked_mul(1000)?),
        // In the older subtype 3, the order of the bytes depends on the driver that wrote them.
        ("$binary", _) if matches!(inside["subType"].as_str()?, "04" | "4") => {
            let bytes = BASE64_STANDARD.decode(inside["base64"].as_str()?).ok()?;
            Some(Uuid::from_slice(&bytes).ok()?.to_string())
        }
        ("$undefined", _) => Some(String::new()),
        _ => None,
    }
}

fn time(milliseconds: i64) -> Option<String> {
    let in_range = milliseconds.min(Timestamp::MAX.as_millisecond());
    Some(Timestamp::from_millisecond(in_range).ok()?.to_string())
}
