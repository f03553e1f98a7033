//! Gathers a login's settings from the policy, `SNOWFLAKE_*` variables and Snowflake's own files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regrant_core::backend::{SecretSource, did_you_mean, printable};
use regrant_core::{Environment, Error, Result};
use toml::Value;

use super::credential::Authenticator;
use super::files::{self, NamedConnection};
use super::known_settings::{self, SESSION_PARAMETERS, SettingName, UNSUPPORTED};
use super::settings::{Settings, invalid};

/// The settings that each prove who is logging in.
const CREDENTIALS: &[&str] = &[
    "password",
    "token",
    "token_file_path",
    "private_key",
    "private_key_file",
    "session_token",
    "master_token",
    "workload_identity_provider",
];

/// The settings that belong to a credential, and so are replaced along with it.
const BESIDE_A_CREDENTIAL: &[&str] = &["authenticator", "passcode", "passcode_in_password"];

/// The secrets that are given either themselves or by a file's path.
const TEXT_OR_FILE: [[&str; 2]; 2] = [
    ["private_key", "private_key_file"],
    ["token", "token_file_path"],
];

/// What a target's section says about connecting.
#[derive(Clone, Default)]
pub(crate) struct ConnectionKeys {
    /// The name of a connection in Snowflake's own files.
    pub connection: Option<String>,
    /// The settings that are no secret, by name.
    pub plain: BTreeMap<&'static str, String>,
    /// Where each of the others is kept, by name.
    pub secrets: BTreeMap<&'static str, SecretSource>,
    pub private_key_file: Option<PathBuf>,
}

impl ConnectionKeys {
    /// Whether they say which account is meant.
    pub fn name_an_account(&self) -> bool {
        self.connection.is_some() || self.plain.contains_key("account")
    }

    pub fn role(&self) -> Option<&str> {
        self.plain.get("role").map(String::as_str)
    }

    pub fn use_a_browser(&self) -> bool {
        self.plain
            .get("authenticator")
            .is_some_and(|name| Authenticator::parse(name) == Some(Authenticator::Browser))
    }
}

/// Lays the policy's keys over a named connection or the `SNOWFLAKE_*` variables. A policy that
/// names its account borrows nothing from those variables, which may be meant for another.
pub(super) fn resolve<'a>(
    keys: &ConnectionKeys,
    environment: &'a Environment,
) -> Result<Settings<'a>> {
    let mut settings = if let Some(name) = &keys.connection {
        from_connection(Some(name), environment)?
    } else if keys.name_an_account() {
        Settings::empty(environment)
    } else {
        from_defaults(environment)?
    };
    let stated = from_policy(keys, environment)?;
    if stated.has_credential() || keys.use_a_browser() {
        settings.remove_credential();
    }
    settings.override_with(stated);
    settings.check()?;
    Ok(settings)
}

/// The variables if they name an account. Otherwise the default connection, with the variables for
/// what it leaves out, as in Snowflake's CLI.
fn from_defaults(environment: &Environment) -> Result<Settings<'_>> {
    let mut settings = from_variables("SNOWFLAKE_", environment)?;
    if settings.has("account") || settings.has("account_name") {
        return Ok(settings);
    }
    // The profile may be for another account than the default connection.
    if environment.get("SNOWFLAKE_PROFILE").is_some() {
        return Err(invalid(
            "SNOWFLAKE_PROFILE names a profile of Terraform's, which regrant does not read",
        )
        .help("set SNOWFLAKE_ACCOUNT and the like, or name a `connection` in the policy"));
    }
    let connection = from_connection(None, environment)?;
    // A variable that was meant for another account must not draw this one's credential there.
    for setting in ["url", "host", "region"] {
        if settings.has(setting) && !connection.has(setting) {
            let message = format!("a `SNOWFLAKE_*` variable gives a `{setting}`, but no account");
            return Err(invalid(message).help(
                "set SNOWFLAKE_ACCOUNT too, or unset that variable to use the default connection",
            ));
        }
    }
    if connection.has_credential() {
        // No file can keep a passcode, so the variable's goes with the connection's password.
        let passcode = settings.values.remove_entry("passcode");
        settings.remove_credential();
        settings.values.extend(passcode);
    }
    settings.override_with(connection);
    Ok(settings)
}

/// A connection from Snowflake's files. A variable such as `SNOWFLAKE_CONNECTIONS_PROD_PASSWORD`
/// overrides its key there.
fn from_connection<'a>(name: Option<&str>, environment: &'a Environment) -> Result<Settings<'a>> {
    let connection = files::connection(name, environment)?;
    let mut settings = Settings::empty(environment);
    let mut errors = Vec::new();
    for (key, value) in &connection.keys {
        if let Err(error) = settings.add_key(&connection, key, value) {
            errors.push(error);
        }
    }
    Error::all(errors)?;
    let prefix = format!("SNOWFLAKE_CONNECTIONS_{}_", connection.name);
    settings.override_with(from_variables(&prefix, environment)?);
    Ok(settings)
}

fn from_variables<'a>(prefix: &str, environment: &'a Environment) -> Result<Settings<'a>> {
    let mut settings = Settings::empty(environment);
    for known in known_settings::names() {
        let variable = format!("{prefix}{}", known.name).to_ascii_uppercase();
        if let Some(value) = environment.get(&variable) {
            settings.add(known, value, &variable)?;
        }
    }
    Ok(settings)
}

fn from_policy<'a>(keys: &ConnectionKeys, environment: &'a Environment) -> Result<Settings<'a>> {
    let mut settings = Settings::empty(environment);
    for (setting, value) in &keys.plain {
        settings.values.insert(setting, value.as_str().into());
    }
    if let Some(path) = &keys.private_key_file {
        let path = path.to_string_lossy().into_owned();
        settings.values.insert("private_key_file", path.into());
    }
    for (setting, source) in &keys.secrets {
        settings.values.insert(setting, source.read(environment)?);
    }
    Ok(settings)
}

impl Settings<'_> {
    fn add_key(&mut self, connection: &NamedConnection, key: &str, value: &Value) -> Result<()> {
        let place = format!(
            "`{}` in the connection `{}`",
            printable(key),
            printable(&connection.name)
        );
        if key == SESSION_PARAMETERS {
            return self.add_session_parameters(value, &place);
        }
        if let Some(known) = known_settings::find(key) {
            return match value {
                Value::String(text) => self.add(known, text, &place),
                Value::Integer(number) => self.add(known, &number.to_string(), &place),
                Value::Boolean(is_on) => self.add(known, &is_on.to_string(), &place),
                _ => Err(invalid(format!("{place} must be text in quotes"))),
            };
        }
        if known_settings::is_irrelevant(key) {
            return Ok(());
        }
        // With `rol = "reader"` passed over, the run would have the user's default role.
        let help = did_you_mean(key, known_settings::suggestions())
            .unwrap_or("remove it, or give regrant a connection without it".to_owned());
        Err(invalid(format!("{place} is not a setting that regrant knows")).help(help))
    }

    fn add_session_parameters(&mut self, table: &Value, place: &str) -> Result<()> {
        let malformed = || invalid(format!("{place} must be a table of single values"));
        for (name, value) in table.as_table().ok_or_else(malformed)? {
            let value = match value {
                Value::String(text) => text.as_str().into(),
                Value::Integer(number) => (*number).into(),
                Value::Float(number) => (*number).into(),
                Value::Boolean(is_on) => (*is_on).into(),
                _ => return Err(malformed()),
            };
            self.session_parameters
                .insert(name.to_ascii_uppercase(), value);
        }
        Ok(())
    }

    /// Takes one value of one source. `place` says where the user wrote it.
    fn add(&mut self, known: SettingName, value: &str, place: &str) -> Result<()> {
        let setting = known.setting;
        if value.is_empty() {
            return Ok(());
        }
        if self.get(setting).is_some_and(|earlier| earlier != value) {
            let message = format!("{place} gives `{setting}` a second value, under another name");
            return Err(invalid(message).help("remove one of them"));
        }
        self.values.insert(setting, value.into());
        Ok(())
    }

    fn override_with(&mut self, stronger: Settings<'_>) {
        for forms in TEXT_OR_FILE {
            if forms.iter().any(|form| stronger.has(form)) {
                self.values.retain(|setting, _| !forms.contains(setting));
            }
        }
        self.values.extend(stronger.values);
        self.session_parameters.extend(stronger.session_parameters);
    }

    fn has_credential(&self) -> bool {
        CREDENTIALS.iter().any(|setting| self.has(setting))
    }

    fn remove_credential(&mut self) {
        for setting in CREDENTIALS.iter().chain(BESIDE_A_CREDENTIAL) {
            self.values.remove(setting);
        }
    }

    /// Refuses what cannot be done as it is stated.
    fn check(&self) -> Result<()> {
        let mut errors = Vec::new();
        for unsupported in UNSUPPORTED {
            let name = unsupported.name;
            if let Some(value) = self.get(name)
                && !unsupported
                    .harmless_values
                    .contains(&value.to_ascii_lowercase().as_str())
            {
                let message = format!("the Snowflake connection's `{name}` is not supported");
                errors.push(invalid(message).help(unsupported.help));
            }
        }
        for [text, file] in TEXT_OR_FILE {
            if self.has(text) && self.has(file) {
                let message = format!("the Snowflake connection has both `{text}` and `{file}`");
                errors.push(invalid(message).help("remove one of them"));
            }
        }
        Error::all(errors)
    }
}
