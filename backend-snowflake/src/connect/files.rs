//! Snowflake's own `connections.toml` and `config.toml`.

use std::path::{Path, PathBuf};

use regrant_core::backend::did_you_mean;
use regrant_core::{Environment, Error, ErrorKind, Result};
use toml::{Table, Value};

/// One connection from those files.
pub(super) struct NamedConnection {
    pub name: String,
    pub keys: Table,
}

/// Finds the connection called `name`, or else the default one.
pub(super) fn connection(name: Option<&str>, environment: &Environment) -> Result<NamedConnection> {
    if environment.is_sealed() {
        return Err(no_files(name));
    }
    let folder = config_folder(environment);
    let mut config = read_table(folder.as_deref(), "config.toml", environment)?.unwrap_or_default();
    // If there is a `connections.toml`, the connections in `config.toml` do not count.
    let mut connections = match read_table(folder.as_deref(), "connections.toml", environment)? {
        Some(connections) => connections,
        None => take_table(&mut config, "connections").unwrap_or_default(),
    };

    let stated = name
        .or(environment.get("SNOWFLAKE_DEFAULT_CONNECTION_NAME"))
        .or(config
            .get("default_connection_name")
            .and_then(Value::as_str));
    let name = stated.unwrap_or("default");
    if let Some(keys) = take_table(&mut connections, name) {
        return Ok(NamedConnection {
            name: name.to_owned(),
            keys,
        });
    }

    let path = folder
        .unwrap_or("~/.snowflake".into())
        .join("connections.toml");
    let suggestion = did_you_mean(name, connections.keys());
    Err(no_such_connection(stated, &path, suggestion))
}

fn no_files(name: Option<&str>) -> Error {
    let message = match name {
        Some(_) => "`connection` needs Snowflake's own files, and this policy may read no files",
        None => "nothing says which Snowflake account to use",
    };
    Error::new(ErrorKind::Input, message).help(
        "give the target `account`, `user` and a credential, or give the policy SNOWFLAKE_ACCOUNT \
         and the like",
    )
}

fn no_such_connection(stated: Option<&str>, path: &Path, suggestion: Option<String>) -> Error {
    let path = path.display();
    let message = match stated {
        Some(name) => format!("there is no connection `{name}` in {path}"),
        None => "nothing says which Snowflake account to use".to_owned(),
    };
    let help = match stated {
        Some(name) => format!("add a `[{name}]` table there"),
        None => format!(
            "set SNOWFLAKE_ACCOUNT, SNOWFLAKE_USER and a credential, or name a `connection` \
             from {path}"
        ),
    };
    Error::new(ErrorKind::Input, message).help(suggestion.unwrap_or(help))
}

fn take_table(table: &mut Table, key: &str) -> Option<Table> {
    match table.remove(key)? {
        Value::Table(inner) => Some(inner),
        _ => None,
    }
}

/// The folder in which Snowflake's own clients look.
fn config_folder(environment: &Environment) -> Option<PathBuf> {
    if let Some(folder) = environment.get("SNOWFLAKE_HOME") {
        return Some(expand_home(folder, environment));
    }
    let is_folder = |path: &Path| environment.file_info(path).is_ok_and(|info| info.is_folder);
    let usual = in_home(".snowflake", environment);
    if usual.as_deref().is_some_and(is_folder) {
        return usual;
    }
    if let Some(settings) = platform_settings_folder(environment) {
        let folder = settings.join("snowflake");
        if is_folder(&folder) {
            return Some(folder);
        }
    }
    usual
}

fn platform_settings_folder(environment: &Environment) -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        in_home("Library/Application Support", environment)
    } else if cfg!(windows) {
        in_home("AppData/Local", environment)
    } else if let Some(folder) = environment.get("XDG_CONFIG_HOME") {
        Some(folder.into())
    } else {
        in_home(".config", environment)
    }
}

fn in_home(path: &str, environment: &Environment) -> Option<PathBuf> {
    Some(environment.home()?.join(path))
}

/// Puts the home folder in the place of a leading `~/`.
pub(super) fn expand_home(path: &str, environment: &Environment) -> PathBuf {
    environment.expand_home(path).unwrap_or_else(|| path.into())
}

/// Parses `file` in `folder`, if both exist.
fn read_table(
    folder: Option<&Path>,
    file: &str,
    environment: &Environment,
) -> Result<Option<Table>> {
    let Some(folder) = folder else {
        return Ok(None);
    };
    let path = folder.join(file);
    if !environment.has_file(&path) {
        return Ok(None);
    }
    let text = environment.read_file(&path)?;
    match text.parse() {
        Ok(table) => Ok(Some(table)),
        Err(error) => Err(invalid_toml(&path, &text, &error)),
    }
}

/// The parser's error quotes the line, which may hold a password. So only its short message and
/// the line's number are passed on, and it is not kept as a cause.
fn invalid_toml(path: &Path, text: &str, error: &toml::de::Error) -> Error {
    let offset = error.span().unwrap_or_default().start;
    let line = 1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count();
    let message = format!(
        "{}:{line} is not valid TOML: {}",
        path.display(),
        error.message()
    );
    Error::new(ErrorKind::Input, message)
}
