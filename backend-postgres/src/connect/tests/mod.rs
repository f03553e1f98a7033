mod resolving;
mod sealed;
mod server;
mod tls;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use regrant_core::{Environment, ErrorKind, Options, Result};
use tempfile::TempDir;
use tokio_postgres::SimpleQueryMessage;

use super::failure::Refusal;
use super::silence::Timeout;
use super::{Connection, Settings, login};

impl Settings {
    /// Logs in without a pool, to `database` or else to the configured one.
    pub(crate) async fn connect(&self, database: Option<&str>) -> Result<Connection> {
        let timeout = Timeout::of(&Options::default());
        login::connect(self, database, &timeout)
            .await
            .map_err(Refusal::into_error)
    }
}

/// A home folder of the test's own.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn environment(&self) -> Environment {
        Environment::default()
            .with("HOME", self.path())
            .with("PGSYSCONFDIR", self.path())
    }

    /// Writes a private file, and returns its path.
    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        self.chmod(name, 0o600);
        path.to_str().unwrap().to_owned()
    }

    fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.0.path().join(name), fs::Permissions::from_mode(mode)).unwrap();
    }
}

async fn connect(text: &str, environment: &Environment) -> Result<Connection> {
    Settings::resolve(Some(text), environment)?
        .connect(None)
        .await
}

async fn value(connection: &Connection, query: &str) -> String {
    let first = |message| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
        _ => None,
    };
    connection
        .simple_query(query)
        .await
        .unwrap()
        .into_iter()
        .find_map(first)
        .unwrap()
}

/// Asserts a failure to connect: one line with `cause`, and one with `help`.
#[track_caller]
fn assert_refused(outcome: Result<Connection>, cause: &str, help: &str) {
    let error = outcome.unwrap_err();
    let text = error.to_string();
    let lines: Vec<_> = text.lines().collect();
    let source = format!("{:?}", std::error::Error::source(&error));
    assert!(
        !source.contains(regrant_testcontainers::postgres::PASSWORD) && !source.contains("s3cr"),
        "{source}"
    );
    assert_eq!(error.kind(), ErrorKind::Connection, "{text}");
    assert!(
        lines.len() == 2 && lines[0].contains(cause) && lines[1].contains(help),
        "{text}"
    );
    assert!(
        !text.contains(regrant_testcontainers::postgres::PASSWORD) && !text.contains("s3cr"),
        "{text}"
    );
}

#[track_caller]
fn assert_invalid(text: &str, environment: &Environment, cause: &str) {
    let error = Settings::resolve(Some(text), environment).unwrap_err();
    let shown = format!("{error:?}");
    assert_eq!(error.kind(), ErrorKind::Input, "{shown}");
    assert!(
        shown.contains(cause) && !shown.contains("s3cr"),
        "{text}: {shown}"
    );
}
