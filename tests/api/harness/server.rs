//! One running `counterfoil serve`.

use std::process::ExitStatus;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reqwest::Method;
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::process::{Child, Command};

use super::call::Call;
use super::command::{API_KEY, Launcher, Outcome};
use super::wait::{DEADLINE, eventually};

pub struct Server {
    /// `host:port`
    pub address: String,
    process: Child,
    log: NamedTempFile,
}

impl Server {
    pub async fn start(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let sink = || log.as_file().try_clone().unwrap();
        let process = command.stdout(sink()).stderr(sink()).spawn().unwrap();
        let mut server = Self { address: String::new(), process, log };
        server.address = eventually("the server to listen", async || {
            assert_eq!(server.process.try_wait().unwrap(), None, "the server ended");
            let lines = server.log_lines();
            let line = lines.iter().find(|line| line["message"] == "listening")?;
            Some(line["address"].as_str()?.to_owned())
        })
        .await;
        server
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    pub fn log_lines(&self) -> Vec<Value> {
        self.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.process.id().unwrap() as i32), signal).unwrap();
    }

    pub async fn ended(&mut self) -> ExitStatus {
        let status = tokio::time::timeout(DEADLINE, self.process.wait()).await;
        status.expect("the server did not end").unwrap()
    }

    pub async fn stop(&mut self) {
        self.signal(Signal::SIGTERM);
        assert!(self.ended().await.success());
    }

    /// Runs a command that knows only this server's URL and a key.
    pub async fn cli(&self, arguments: &[&str]) -> Outcome {
        let url = format!("http://{}", self.address);
        Launcher::bare().run(arguments, &[("PUBLIC_URL", &url), ("API_KEY", API_KEY)]).await
    }

    /// A request with no key and no body.
    pub fn request(&self, method: Method, path: &str) -> Call {
        Call::new(method, format!("http://{}{path}", self.address))
    }

    pub fn get(&self, path: &str) -> Call {
        self.request(Method::GET, path).bearer(API_KEY)
    }

    pub fn post(&self, path: &str, body: Value) -> Call {
        self.public(path, body).bearer(API_KEY)
    }

    pub fn put(&self, path: &str, body: Value) -> Call {
        self.request(Method::PUT, path).json(&body).bearer(API_KEY)
    }

    pub fn delete(&self, path: &str) -> Call {
        self.request(Method::DELETE, path).bearer(API_KEY)
    }

    pub fn public(&self, path: &str, body: Value) -> Call {
        self.request(Method::POST, path).json(&body)
    }

    pub fn open(&self, path: &str) -> Call {
        self.request(Method::GET, path)
    }

    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Call {
        let body = serde_urlencoded::to_string(fields).unwrap();
        self.request(Method::POST, path).body("application/x-www-form-urlencoded", body)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let log = self.log();
        if std::thread::panicking() {
            let lines: Vec<_> = log.lines().collect();
            let last = lines[lines.len().saturating_sub(12)..].join("\n");
            eprintln!("the log of {} ends:\n{last}", self.address);
        } else {
            assert!(!log.contains("panicked"), "{log}");
        }
    }
}
