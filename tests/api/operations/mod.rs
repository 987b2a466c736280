//! An operator's bad week, and the settings that platforms and hosted databases really give.

mod database_faults;
mod database_urls;
mod logs;
mod metrics;
mod restore;
mod settings;

use crate::harness::*;

/// One of the doctor's checks.
async fn check(server: &Server, name: &str) -> Value {
    let report = server.get("/v1/doctor").await.json(200);
    let found = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {report}")).clone()
}

#[track_caller]
fn assert_fault(check: &Value, naming: &str) {
    assert!(check["status"] == "failed" && text(&check["detail"]).contains(naming), "{check}");
    assert!(!text(&check["remedy"]).is_empty());
}
