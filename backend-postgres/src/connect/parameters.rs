//! libpq's parameters, gathered from the connection string, then the service file, then the variables.

use std::collections::BTreeMap;
use std::time::Duration;

use regrant_core::{Environment, Result};

use super::{files, invalid, syntax};

/// Parameters that have a variable.
const VARIABLES: &[(&str, &str)] = &[
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("gssencmode", "PGGSSENCMODE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("user", "PGUSER"),
];

const WITHOUT_VARIABLE: &[&str] = &[
    "fallback_application_name",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "tcp_user_timeout",
];

/// psql accepts these, and nothing is less safe without them.
const IGNORED: &[&str] = &[
    "client_encoding",
    "gssdelegation",
    "gsslib",
    "krbsrvname",
    "load_balance_hosts",
    "max_protocol_version",
    "min_protocol_version",
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_issuer",
    "oauth_scope",
    "replication",
    "scram_client_key",
    "scram_server_key",
    "sslcompression",
    "sslkeylogfile",
    "sslpassword",
];

/// Protections that regrant cannot give: the parameter, the values that ask for none, and the nearest alternative.
const REFUSED: &[(&str, &[&str], &str)] = &[
    (
        "gssencmode",
        &["disable", "prefer"],
        "use sslmode=verify-full",
    ),
    (
        "require_auth",
        &[],
        "use channel_binding=require, which allows only SCRAM over TLS",
    ),
    (
        "requirepeer",
        &[],
        "keep the socket in a folder that only the server can write to",
    ),
    (
        "sslcertmode",
        &["disable", "allow"],
        "have the server ask for the certificate, with clientcert in pg_hba.conf",
    ),
    (
        "sslcrldir",
        &[],
        "join the lists into one file, and name it in sslcrl",
    ),
];

pub(super) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub(super) fn gather(text: Option<&str>, environment: &Environment) -> Result<Self> {
        let mut parameters = Self(BTreeMap::new());
        if let Some(text) = text {
            // The last mention counts in a string, and the first in a service file.
            parameters.fill(
                known(syntax::parse(text)?, "the connection string")?
                    .into_iter()
                    .rev(),
            );
        }
        let service = parameters
            .0
            .get("service")
            .map(String::as_str)
            .or(environment.get("PGSERVICE"));
        if let Some(service) = service.filter(|name| !name.is_empty()) {
            let pairs = known(
                files::service(service, environment)?,
                &format!("the service {service}"),
            )?;
            parameters.fill(pairs);
        }
        let variable =
            |(key, name): &(&str, &str)| Some((key.to_string(), environment.get(name)?.to_owned()));
        parameters.fill(VARIABLES.iter().filter_map(variable));
        parameters.fill(
            environment
                .get("PGREQUIRESSL")
                .filter(|value| value.starts_with('1'))
                .map(requiressl),
        );

        for (key, harmless, alternative) in REFUSED {
            if parameters
                .get(key)
                .is_some_and(|value| !harmless.contains(&value))
            {
                let message = format!(
                    "{} asks for a protection that regrant cannot give",
                    label(key)
                );
                return Err(invalid(message).help(format!("remove it and {alternative}")));
            }
        }
        Ok(parameters)
    }

    fn fill(&mut self, pairs: impl IntoIterator<Item = (String, String)>) {
        for (key, value) in pairs {
            self.0.entry(key).or_insert(value);
        }
    }

    /// An empty value hides the service's and the variable's, and leaves the default.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0
            .get(key)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub(super) fn list(&self, key: &str) -> Vec<&str> {
        self.get(key)
            .map(|list| list.split(',').map(str::trim).collect())
            .unwrap_or_default()
    }

    /// An empty value is an error here, since the default may be weaker than what it hides.
    pub(super) fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.0.get(key) else {
            return Ok(None);
        };
        let chosen = choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(value.trim()));
        chosen.map(|(_, choice)| Some(*choice)).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            invalid(format!(
                "{} must be one of {}",
                label(key),
                names.join(", ")
            ))
        })
    }

    /// libpq takes a negative number as zero.
    pub(super) fn number(&self, key: &str) -> Result<Option<u32>> {
        let Some(value) = self.get(key) else {
            return Ok(None);
        };
        let number: i32 = value
            .trim()
            .parse()
            .map_err(|_| invalid(format!("{} must be a whole number", label(key))))?;
        Ok(Some(number.max(0).unsigned_abs()))
    }

    pub(super) fn seconds(&self, key: &str) -> Result<Option<Duration>> {
        Ok(self
            .number(key)?
            .map(|seconds| Duration::from_secs(seconds.into())))
    }
}

/// Names a parameter with its variable, since a message cannot quote the value.
pub(super) fn label(key: &str) -> String {
    match VARIABLES.iter().find(|(name, _)| *name == key) {
        Some((_, variable)) => format!("`{key}` (or {variable})"),
        None => format!("`{key}`"),
    }
}

fn known(pairs: syntax::Pairs, origin: &str) -> Result<syntax::Pairs> {
    let mut checked = syntax::Pairs::new();
    for (key, value) in pairs {
        let mut names = VARIABLES
            .iter()
            .map(|(name, _)| name)
            .chain(WITHOUT_VARIABLE)
            .chain(IGNORED);
        if key == "requiressl" {
            checked.push(requiressl(&value));
        } else if names.any(|name| *name == key) {
            checked.push((key, value));
        } else if checked
            .last()
            .is_some_and(|(previous, _)| syntax::is_secret(previous))
        {
            return Err(invalid(format!(
                "{origin} has an unknown parameter after the password"
            ))
            .help(
                "if it is part of the password, quote the password, or in a URL percent-encode it",
            ));
        } else {
            return Err(
                invalid(format!("{origin} has the unknown parameter `{key}`"))
                    .help("correct or remove it: regrant takes the parameters that psql takes"),
            );
        }
    }
    Ok(checked)
}

/// The forerunner of `sslmode`.
fn requiressl(value: &str) -> (String, String) {
    (
        "sslmode".to_owned(),
        if value.starts_with('1') {
            "require"
        } else {
            "prefer"
        }
        .to_owned(),
    )
}
