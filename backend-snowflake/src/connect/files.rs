//! Snowflake's own `connections.toml` and `config.toml`.

use std::path::{Path, PathBuf};

use regrant_core::backend::{did_you_mean, read_text};
use regrant_core::{Environment, Error, ErrorKind, Result};
use toml::{Table, Value};

/// The connection called `name`, or else the default one: its name and its keys.
pub(super) fn connection(name: Option<&str>, environment: &Environment) -> Result<(String, Table)> {
    let folder = folder(environment);
    let read = |file| {
        folder
            .as_ref()
            .map_or(Ok(None), |folder| read_table(&folder.join(file)))
    };
    let mut config = read("config.toml")?.unwrap_or_default();
    let mut connections = match (read("connections.toml")?, config.remove("connections")) {
        (Some(connections), _) | (None, Some(Value::Table(connections))) => connections,
        _ => Table::new(),
    };
    let default = environment
        .get("SNOWFLAKE_DEFAULT_CONNECTION_NAME")
        .or_else(|| config.get("default_connection_name")?.as_str());
    let wanted = name.or(default).unwrap_or("default");
    if let Some(Value::Table(keys)) = connections.remove(wanted) {
        return Ok((wanted.to_owned(), keys));
    }
    let file = folder
        .unwrap_or_else(|| "~/.snowflake".into())
        .join("connections.toml");
    let (message, help) = match name.or(default) {
        Some(_) => (
            format!("there is no connection `{wanted}` in {}", file.display()),
            format!("add a `[{wanted}]` table there"),
        ),
        None => (
            "nothing says which Snowflake account to use".to_owned(),
            format!(
                "set SNOWFLAKE_ACCOUNT, SNOWFLAKE_USER and a credential, or name a `connection` from {}",
                file.display()
            ),
        ),
    };
    Err(Error::new(ErrorKind::Input, message)
        .help(did_you_mean(wanted, connections.keys()).unwrap_or(help)))
}

/// Where Snowflake's own clients look.
fn folder(environment: &Environment) -> Option<PathBuf> {
    if let Some(folder) = environment.get("SNOWFLAKE_HOME") {
        return Some(expand_home(folder, environment));
    }
    let in_home = |path| environment.home().map(|home| home.join(path));
    let settings = if cfg!(target_os = "macos") {
        in_home("Library/Application Support")
    } else if cfg!(windows) {
        in_home("AppData/Local")
    } else {
        environment
            .get("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .or_else(|| in_home(".config"))
    };
    let usual = in_home(".snowflake");
    [
        usual.clone(),
        settings.map(|folder| folder.join("snowflake")),
    ]
    .into_iter()
    .flatten()
    .find(|folder| folder.is_dir())
    .or(usual)
}

pub(super) fn expand_home(path: &str, environment: &Environment) -> PathBuf {
    path.strip_prefix("~/")
        .and_then(|rest| Some(environment.home()?.join(rest)))
        .unwrap_or_else(|| path.into())
}

fn read_table(path: &Path) -> Result<Option<Table>> {
    if !path.exists() {
        return Ok(None);
    }
    let text = read_text(path)?;
    // The parser's full message quotes the line, which may hold a password.
    text.parse().map(Some).map_err(|error: toml::de::Error| {
        let line = 1 + text
            .bytes()
            .take(error.span().map_or(0, |span| span.start))
            .filter(|&byte| byte == b'\n')
            .count();
        Error::new(
            ErrorKind::Input,
            format!(
                "{}:{line} is not valid TOML: {}",
                path.display(),
                error.message()
            ),
        )
    })
}
