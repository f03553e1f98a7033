//! libpq's parameters, gathered from the connection string, then the service file, then the
//! variables.

use std::collections::BTreeMap;

use regrant_core::{Environment, Error, Result};

use super::syntax::{self, Parameter};
use super::{invalid, service_file};

/// The parameters that an environment variable can set, each with its variable.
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

/// The other parameters that regrant uses.
const WITHOUT_VARIABLE: &[&str] = &[
    "fallback_application_name",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "tcp_user_timeout",
];

/// psql accepts these, so regrant does too. Ignoring them makes no connection less safe.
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

/// A parameter that asks for a protection which regrant cannot give.
struct Unsupported {
    key: &'static str,
    /// The values that ask for no protection.
    harmless_values: &'static [&'static str],
    /// The nearest thing that regrant can do.
    alternative: &'static str,
}

const UNSUPPORTED: &[Unsupported] = &[
    Unsupported {
        key: "gssencmode",
        harmless_values: &["disable", "prefer"],
        alternative: "use sslmode=verify-full",
    },
    Unsupported {
        key: "require_auth",
        harmless_values: &[],
        alternative: "use channel_binding=require, which allows only SCRAM over TLS",
    },
    Unsupported {
        key: "requirepeer",
        harmless_values: &[],
        alternative: "keep the socket in a folder that only the server can write to",
    },
    Unsupported {
        key: "sslcertmode",
        harmless_values: &["disable", "allow"],
        alternative: "have the server ask for the certificate, with clientcert in pg_hba.conf",
    },
    Unsupported {
        key: "sslcrldir",
        harmless_values: &[],
        alternative: "join the lists into one file, and name it in sslcrl",
    },
];

/// The value of each parameter that is set. It has no `Debug`, since one may be a password.
pub(super) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    /// The connection string wins over the service file, which wins over the variables.
    pub(super) fn gather(text: Option<&str>, environment: &Environment) -> Result<Self> {
        let mut parameters = Self(BTreeMap::new());
        if let Some(text) = text {
            // The last mention counts in a string, and the first in a service file.
            let written = check_keys(syntax::parse(text)?, "the connection string")?;
            for parameter in written.into_iter().rev() {
                parameters.set_if_absent(parameter);
            }
        }
        for parameter in parameters.of_service(environment)? {
            parameters.set_if_absent(parameter);
        }
        for &(key, variable) in VARIABLES {
            if let Some(value) = environment.get(variable) {
                parameters.set_if_absent(Parameter::new(key, value));
            }
        }
        if let Some(value) = environment.get("PGREQUIRESSL")
            && value.starts_with('1')
        {
            parameters.set_if_absent(sslmode_for_requiressl(value));
        }
        parameters.refuse_unsupported()?;
        Ok(parameters)
    }

    fn set_if_absent(&mut self, parameter: Parameter) {
        self.0.entry(parameter.key).or_insert(parameter.value);
    }

    /// The parameters of the service that the connection string or PGSERVICE names, if one does.
    fn of_service(&self, environment: &Environment) -> Result<Vec<Parameter>> {
        let service = match self.0.get("service") {
            Some(service) => service,
            None => environment.get("PGSERVICE").unwrap_or_default(),
        };
        if service.is_empty() {
            return Ok(Vec::new());
        }
        let written = service_file::lookup(service, environment)?;
        check_keys(written, &format!("the service {service}"))
    }

    fn refuse_unsupported(&self) -> Result<()> {
        for unsupported in UNSUPPORTED {
            if let Some(value) = self.get(unsupported.key)
                && !unsupported.harmless_values.contains(&value)
            {
                let key = label(unsupported.key);
                let message = format!("{key} asks for a protection that regrant cannot give");
                let advice = format!("remove it and {}", unsupported.alternative);
                return Err(invalid(message).help(advice));
            }
        }
        Ok(())
    }

    /// An empty value reads as not set. It still hides the service's value and the variable's.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        let value = self.0.get(key)?;
        if value.is_empty() { None } else { Some(value) }
    }

    /// The items of a value that has commas between them.
    pub(super) fn list(&self, key: &str) -> Vec<&str> {
        match self.get(key) {
            Some(list) => list.split(',').map(str::trim).collect(),
            None => Vec::new(),
        }
    }

    /// The meaning of a value that has to be one of the named `choices`. An empty value is an error
    /// here, since the default may be weaker than the value that it hides.
    pub(super) fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.0.get(key) else {
            return Ok(None);
        };
        let mut names = Vec::new();
        for &(name, meaning) in choices {
            if name.eq_ignore_ascii_case(value.trim()) {
                return Ok(Some(meaning));
            }
            names.push(name);
        }
        Err(invalid(format!(
            "{} must be one of {}",
            label(key),
            names.join(", ")
        )))
    }

    /// A whole number. As in libpq, a negative one reads as zero.
    pub(super) fn number(&self, key: &str) -> Result<Option<u32>> {
        let Some(value) = self.get(key) else {
            return Ok(None);
        };
        match value.trim().parse::<i32>() {
            Ok(number) => Ok(Some(u32::try_from(number).unwrap_or(0))),
            Err(_) => Err(invalid(format!("{} must be a whole number", label(key)))),
        }
    }
}

/// Names a parameter with its variable, as in "`port` (or PGPORT)". A message cannot quote the
/// value, so this is how the reader finds where it came from.
pub(super) fn label(key: &str) -> String {
    match variable_of(key) {
        Some(variable) => format!("`{key}` (or {variable})"),
        None => format!("`{key}`"),
    }
}

fn variable_of(key: &str) -> Option<&'static str> {
    for &(name, variable) in VARIABLES {
        if name == key {
            return Some(variable);
        }
    }
    None
}

fn is_known(key: &str) -> bool {
    variable_of(key).is_some() || WITHOUT_VARIABLE.contains(&key) || IGNORED.contains(&key)
}

/// Refuses a key that psql does not know, and turns `requiressl` into `sslmode`. `origin` says
/// where the parameters were written.
fn check_keys(written: Vec<Parameter>, origin: &str) -> Result<Vec<Parameter>> {
    let mut checked = Vec::new();
    for parameter in written {
        if parameter.key == "requiressl" {
            checked.push(sslmode_for_requiressl(&parameter.value));
        } else if is_known(&parameter.key) {
            checked.push(parameter);
        } else {
            return Err(unknown_key(&parameter.key, checked.last(), origin));
        }
    }
    Ok(checked)
}

/// A key that follows a password is not quoted. In `password=a b=c`, it is part of the password.
fn unknown_key(key: &str, previous: Option<&Parameter>, origin: &str) -> Error {
    if previous.is_some_and(Parameter::is_secret) {
        invalid(format!(
            "{origin} has an unknown parameter after the password"
        ))
        .help("if it is part of the password, quote the password, or in a URL percent-encode it")
    } else {
        invalid(format!("{origin} has the unknown parameter `{key}`"))
            .help("correct or remove it: regrant takes the parameters that psql takes")
    }
}

/// `requiressl` is the forerunner of `sslmode`.
fn sslmode_for_requiressl(value: &str) -> Parameter {
    let mode = if value.starts_with('1') {
        "require"
    } else {
        "prefer"
    };
    Parameter::new("sslmode", mode)
}
