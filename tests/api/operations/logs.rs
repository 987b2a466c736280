//! A standard output that nobody reads.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::wait::DEADLINE;
use crate::harness::*;

async fn keeps_serving_and_stops(close_the_pipe: bool) {
    let stage = Stage::new().await;
    let mut command = stage.launcher.command(&["serve"], &[]);
    let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let address = loop {
        let line: Value = serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap();
        if line["message"] == "listening" {
            break text(&line["address"]).to_owned();
        }
    };
    let _unread = (!close_the_pipe).then_some(lines);

    let client = reqwest::Client::builder().no_proxy().timeout(DEADLINE).build().unwrap();
    let get = async |path: &str| {
        let answer = client.get(format!("http://{address}{path}")).bearer_auth(API_KEY).send();
        answer.await.unwrap().error_for_status().unwrap().text().await.unwrap()
    };
    // More than the queue and the pipe hold together.
    for _ in 0..if close_the_pipe { 100 } else { 5000 } {
        get("/livez").await;
    }
    until("lines to be dropped", async || {
        !get("/metrics").await.contains("_log_lines_dropped_total 0")
    })
    .await;
    assert!(get("/metrics").await.contains("_log_lines_dropped_total "));
    get("/healthz").await;

    kill(Pid::from_raw(process.id().unwrap() as i32), Signal::SIGTERM).unwrap();
    let ended = tokio::time::timeout(DEADLINE, process.wait()).await;
    assert!(ended.expect("the server did not end").unwrap().success());
}

#[tokio::test]
async fn a_reader_that_stalls_costs_only_log_lines() {
    keeps_serving_and_stops(false).await;
}

#[tokio::test]
async fn a_reader_that_has_gone_costs_only_log_lines() {
    keeps_serving_and_stops(true).await;
}
