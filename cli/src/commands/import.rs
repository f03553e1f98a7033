//! `regrant import`

use clap::builder::PossibleValuesParser;
use regrant_core::backend::Backend;
use regrant_core::{Drafted, Environment, Error, ErrorKind, Result};
use regrant_service::backends;

use crate::exit::Exit;
use crate::global::Global;
use crate::output::{self, Stream};

/// Print a policy that describes a live system, and change nothing
#[derive(clap::Args)]
#[command(after_help = "\
It reads no policy, and connects by the system's usual variables and files. \
--target names the new policy's target.

Examples:
  regrant import postgres > regrant.yaml    Adopt every role
  regrant import --role 'app_*'             Adopt some, and leave the rest alone")]
pub struct Import {
    /// The system; by default, the one whose variables are set
    #[arg(value_parser = PossibleValuesParser::new(backends::keys()))]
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
        let target = match global.targets.as_slice() {
            [] => None,
            [name] => Some(name.as_str()),
            _ => {
                let message = "an import writes one target, so it takes one --target";
                return Err(Error::new(ErrorKind::Input, message));
            }
        };
        let mut options = global.options()?;
        options.imports_patterns = self.patterns;
        let backend = self.choose_backend(&options.environment)?;

        let policy = regrant_core::import(backend, target, &self.roles, &options).await?;
        print_policy(&policy)?;
        Ok(Exit::Done)
    }

    /// The backend of the system that was named, or else of the only one whose variables are set.
    fn choose_backend(&self, environment: &Environment) -> Result<&'static dyn Backend> {
        let mut candidates = Vec::new();
        for &backend in backends::ALL {
            let is_candidate = match &self.system {
                Some(system) => system == backend.key(),
                None => has_address(backend.key(), environment),
            };
            if is_candidate {
                candidates.push(backend);
            }
        }
        if let [backend] = candidates[..] {
            return Ok(backend);
        }
        let message = "the variables that are set do not point to just one system";
        let help = format!("name it: regrant import {}", backends::keys().join("|"));
        Err(Error::new(ErrorKind::Input, message).help(help))
    }
}

/// Whether any variable is set that says where a server of `system` is.
fn has_address(system: &str, environment: &Environment) -> bool {
    let variables: &[&str] = match system {
        "postgres" => &[
            "DATABASE_URL",
            "PGHOST",
            "PGHOSTADDR",
            "PGPORT",
            "PGDATABASE",
            "PGSERVICE",
        ],
        "snowflake" => &["SNOWFLAKE_ACCOUNT", "SNOWFLAKE_DEFAULT_CONNECTION_NAME"],
        "juju" => &["JUJU_CONTROLLER_ADDRESSES", "JUJU_CONTROLLER"],
        _ => &[],
    };
    variables.iter().any(|name| environment.get(name).is_some())
}

/// Prints a policy that was imported or converted. Its notes are comments at its top, and go to
/// standard error too, since the policy is usually redirected to a file.
pub fn print_policy(policy: &Drafted) -> Result<()> {
    Stream::Results.write(|out| out.write_all(policy.text().as_bytes()))?;
    for note in policy.notes() {
        output::message(&format!("warning: {note}"));
    }
    Ok(())
}
