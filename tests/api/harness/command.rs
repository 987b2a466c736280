//! Running the `counterfoil` binary with nothing inherited from the machine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::Command;

use super::wait::DEADLINE;

pub const API_KEY: &str = "api-key-for-tests-0123456789abcdefghij";
pub const SUPPORT_KEY: &str = "support-key-for-tests-0123456789abcdef";
pub const ADMIN_KEY: &str = "admin-key-for-tests-0123456789abcdefgh";
pub const TOKEN_KEY: &str = "token-key-for-tests-0123456789abcdefgh";
/// Has a path, as behind a proxy. Nothing connects to it.
pub const PUBLIC_URL: &str = "https://id.acme.test/auth";

/// Names without the `COUNTERFOIL_` prefix. An empty value unsets one.
pub type Settings<'a> = &'a [(&'a str, &'a str)];

pub struct Launcher {
    pub dir: TempDir,
    settings: BTreeMap<String, String>,
}

impl Launcher {
    pub fn bare() -> Self {
        Self { dir: tempfile::tempdir().unwrap(), settings: BTreeMap::new() }
    }

    pub fn set(&mut self, settings: Settings) {
        for (name, value) in settings {
            self.settings.insert(name.to_string(), value.to_string());
        }
    }

    /// Writes a file under the directory in which commands run.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn command(&self, arguments: &[&str], settings: Settings) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_counterfoil"));
        command.args(arguments).current_dir(&self.dir).env_clear();
        command.stdin(Stdio::null()).kill_on_drop(true);
        // Should a fault make the product reach for AWS, it finds no account and leaves no machine.
        command.envs([
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_REGION", "us-east-1"),
        ]);
        command.env("AWS_ENDPOINT_URL", format!("http://{}", super::smtp::closed_port()));
        command.envs(self.variables(settings));
        command
    }

    /// With `more` in place of those of the same name.
    pub fn variables(&self, more: Settings) -> BTreeMap<String, String> {
        let own = self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        own.chain(more.iter().copied())
            .map(|(name, value)| (format!("COUNTERFOIL_{name}"), value.into()))
            .collect()
    }

    pub async fn run(&self, arguments: &[&str], settings: Settings<'_>) -> Outcome {
        Outcome::of(&mut self.command(arguments, settings)).await
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub async fn of(command: &mut Command) -> Self {
        let output = tokio::time::timeout(DEADLINE, command.output()).await;
        let output = output.unwrap_or_else(|_| panic!("{command:?} did not end")).unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// The standard output of a command that worked.
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    /// All that was printed by a command that gave up, without a panic or a signal.
    #[track_caller]
    pub fn failed(self) -> String {
        assert!(self.code.is_some_and(|code| code != 0), "{self:#?}");
        assert!(!self.stderr.contains("panicked"), "{self:#?}");
        self.stdout + &self.stderr
    }
}
