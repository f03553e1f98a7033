//! What `plan` shares with `apply` and `snapshot`.

use regrant_core::{Error, ErrorKind, Options, Policy, Removal, Result};

use crate::global::Global;

// A doc comment here would replace the description of each command that has these flags.
#[derive(clap::Args)]
pub struct Planning {
    /// Set this role's password even where it cannot be compared; may be repeated
    #[arg(long, value_name = "ROLE")]
    rotate_password: Vec<String>,
    /// Go on with the targets that work, and exit with 1
    #[arg(long)]
    pub keep_going: bool,
    /// Do nothing but these removals, even where other rules do not fit the server
    #[arg(
        long,
        value_enum,
        value_name = "REMOVAL",
        value_delimiter = ',',
        conflicts_with = "rotate_password"
    )]
    only: Vec<Only>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Only {
    /// What a rule or a membership gave until it expired
    Expired,
    /// All that those who have left still have
    Offboarded,
}

impl Planning {
    /// The options of a run, with these flags added to the global ones. Call it only once.
    pub fn options(&self, global: &Global) -> Result<Options> {
        let mut options = global.options()?;
        options.rotate_passwords = self.rotate_password.clone();
        options.keep_going = self.keep_going;
        for only in &self.only {
            options.only.push(match only {
                Only::Expired => Removal::Expired,
                Only::Offboarded => Removal::Offboarded,
            });
        }
        Ok(options)
    }
}

#[derive(clap::Args)]
pub struct ForLogins {
    /// Judge authority for the login that will apply; TARGET=NAME names one for each target
    #[arg(long, value_name = "NAME")]
    for_login: Vec<String>,
}

impl ForLogins {
    /// Checks the target in each `--for-login TARGET=NAME`. If a misspelt one were ignored, the
    /// real target's plan would be judged for the wrong login.
    pub fn checked(&self, policy: &Policy) -> Result<Vec<String>> {
        for entry in &self.for_login {
            let Some((target, _login)) = entry.split_once('=') else {
                continue;
            };
            if !policy.targets().any(|known| known == target) {
                let message = format!("--for-login names `{target}`, which is no target");
                return Err(Error::new(ErrorKind::Input, message)
                    .help("write NAME for every target, or TARGET=NAME for one"));
            }
        }
        Ok(self.for_login.clone())
    }
}

/// Fails with the errors of all the `results` that failed, so that one does not hide another.
pub fn all_succeeded(results: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    Error::all(results.into_iter().filter_map(Result::err))
}
