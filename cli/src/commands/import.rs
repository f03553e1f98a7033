//! `regrant import`

use clap::builder::PossibleValuesParser;
use regrant_core::backend::Backend;
use regrant_core::{Drafted, Error, ErrorKind, Result};

use crate::global::Global;
use crate::output::{self, Stream};
use crate::{Exit, backends};

/// Variables that say where a system is, by its key.
const ADDRESSES: [(&str, &[&str]); 3] = [
    (
        "postgres",
        &[
            "DATABASE_URL",
            "PGHOST",
            "PGHOSTADDR",
            "PGPORT",
            "PGDATABASE",
            "PGSERVICE",
        ],
    ),
    (
        "snowflake",
        &["SNOWFLAKE_ACCOUNT", "SNOWFLAKE_DEFAULT_CONNECTION_NAME"],
    ),
    ("juju", &["JUJU_CONTROLLER_ADDRESSES", "JUJU_CONTROLLER"]),
];

/// Print a policy that describes a live system, and change nothing
#[derive(clap::Args)]
#[command(after_help = "\
It reads no policy, and connects by the system's usual variables and files. --target names the new policy's target.

Examples:
  regrant import postgres > regrant.yaml    Adopt every role
  regrant import --role 'app_*'             Adopt some, and leave the rest alone")]
pub struct Import {
    /// The system; by default, the one whose variables are set
    #[arg(value_parser = PossibleValuesParser::new(backends::ALL.iter().map(|backend| backend.key())))]
    system: Option<String>,
    /// Adopt only the roles or users that match; may be repeated
    #[arg(long = "role", value_name = "PATTERN")]
    roles: Vec<String>,
    /// Write patterns wherever they are shorter; they also grant on what is created later
    #[arg(long)]
    patterns: bool,
}

impl Import {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        if global.targets.len() > 1 {
            return Err(Error::new(
                ErrorKind::Input,
                "an import writes one target, so it takes one --target",
            ));
        }
        let mut options = global.options()?;
        options.imports_patterns = self.patterns;
        let is_meant = |backend: &&&dyn Backend| match &self.system {
            Some(system) => system == backend.key(),
            None => ADDRESSES.iter().any(|(key, names)| {
                *key == backend.key()
                    && names
                        .iter()
                        .any(|name| options.environment.get(name).is_some())
            }),
        };
        let [backend] = Vec::from_iter(backends::ALL.iter().filter(is_meant))[..] else {
            let keys: Vec<_> = backends::ALL.iter().map(|backend| backend.key()).collect();
            return Err(Error::new(
                ErrorKind::Input,
                "the variables that are set do not point to just one system",
            )
            .help(format!("name it: regrant import {}", keys.join("|"))));
        };
        print(
            &regrant_core::import(
                *backend,
                global.targets.first().map(String::as_str),
                &self.roles,
                &options,
            )
            .await?,
        )
    }
}

pub fn print(policy: &Drafted) -> Result<Exit> {
    Stream::Results.write(|out| out.write_all(policy.text().as_bytes()))?;
    policy
        .notes()
        .iter()
        .for_each(|note| output::message(&format!("warning: {note}")));
    Ok(Exit::Done)
}
