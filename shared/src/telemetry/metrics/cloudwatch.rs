//! CloudWatch's embedded metric format.

use serde_json::{Map, Value, json};

use super::{OLDEST_DUE, Total};

/// What was counted since the last call, as a log line.
pub fn take_embedded(namespace: &str, oldest_due_seconds: Option<f64>) -> Option<Value> {
    let values: Vec<_> = (Total::all().map(|total| (total, total.take())))
        .filter(|&(_, count)| count > 0)
        .map(|(total, count)| (total.name(), "Count", count as f64))
        .chain(oldest_due_seconds.map(|age| (OLDEST_DUE.to_owned(), "Seconds", age)))
        .collect();
    if values.is_empty() {
        return None;
    }
    let definitions: Vec<_> =
        values.iter().map(|(name, unit, _)| json!({ "Name": name, "Unit": unit })).collect();
    let mut line: Map<_, _> =
        values.into_iter().map(|(name, _, value)| (name, value.into())).collect();
    let directive = json!({ "Namespace": namespace, "Dimensions": [[]], "Metrics": definitions });
    let now = jiff::Timestamp::now().as_millisecond();
    line.insert("_aws".into(), json!({ "Timestamp": now, "CloudWatchMetrics": [directive] }));
    Some(line.into())
}
