//! Loading the policy again, and keeping the last one that loaded.

use std::time::Duration;

use tokio::time::Instant;

use super::{Assignment, PolicySource};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::{Loader, Policy};

/// How long edited files must stay the same. An editor or a `git pull` is done by then.
const SETTLING_TIME: Duration = Duration::from_secs(1);

/// A policy, with the loader that can fill in its groups.
#[derive(Clone)]
pub(super) struct Loaded<'a> {
    pub policy: Policy,
    pub loader: Loader<'a>,
}

/// What came of loading the policy again.
pub(super) enum Reload {
    /// It is the one in force.
    Same,
    /// It differs, and is now in force.
    Changed,
    /// Its files have just been edited. Ask again at this time.
    Settling(Instant),
    Failed(Error),
}

pub(super) struct Reloader<'a> {
    loader: Loader<'a>,
    /// The latest policy that loaded.
    pub in_force: Option<Loaded<'a>>,
    edit: Option<Edit>,
}

/// A policy that has been seen once.
struct Edit {
    sha256: String,
    settles: Instant,
}

impl<'a> Reloader<'a> {
    pub fn new(loader: Loader<'a>) -> Self {
        Self {
            loader,
            in_force: None,
            edit: None,
        }
    }

    pub fn reload(&mut self, assignment: &Assignment) -> Reload {
        if self.in_force.is_none()
            && let Some(source) = &assignment.last_good
        {
            self.in_force = self.load(source, assignment).ok();
        }
        let earlier_edit = self.edit.take();
        let fresh = match self.load(&assignment.policy, assignment) {
            Ok(fresh) => fresh,
            Err(error) => return Reload::Failed(error),
        };
        let Some(in_force) = &self.in_force else {
            self.in_force = Some(fresh);
            return Reload::Changed;
        };

        // The same text can have fewer targets, by another choice among them.
        if let Err(error) = check_grants_can_end(&in_force.policy, &fresh.policy, assignment) {
            return Reload::Failed(error);
        }
        let sha256 = fresh.policy.sha256();
        if sha256 == in_force.policy.sha256()
            && fresh.policy.targets().eq(in_force.policy.targets())
        {
            self.in_force = Some(fresh);
            return Reload::Same;
        }
        if matches!(assignment.policy, PolicySource::File(_))
            && let Some(not_yet) = self.let_settle(sha256, earlier_edit)
        {
            return not_yet;
        }
        self.in_force = Some(fresh);
        Reload::Changed
    }

    fn load(&self, source: &PolicySource, assignment: &Assignment) -> Result<Loaded<'a>> {
        let environment = assignment.options.environment.clone();
        let loader = self.loader.clone().environment(environment);
        let mut policy = match source {
            PolicySource::File(path) => loader.load(path)?,
            PolicySource::Text { name, text } => loader.parse(name, &**text)?,
            PolicySource::Unavailable(why) => return Err(Error::new(ErrorKind::Input, why)),
        };
        if !assignment.targets.is_empty() {
            policy = policy.only(&assignment.targets)?;
        }
        Ok(Loaded { policy, loader })
    }

    /// `None` once the files have stayed the same for long enough.
    fn let_settle(&mut self, sha256: String, earlier: Option<Edit>) -> Option<Reload> {
        let now = Instant::now();
        let mut settles = now + SETTLING_TIME;
        let reload = match earlier {
            None => Reload::Settling(settles),
            Some(edit) if edit.sha256 == sha256 && edit.settles <= now => return None,
            Some(edit) if edit.sha256 == sha256 => {
                settles = edit.settles;
                Reload::Settling(settles)
            }
            // To wait once more would let a file that never rests put off every expiry.
            Some(_) => Reload::Failed(
                Error::new(ErrorKind::Input, "the policy's files keep changing")
                    .help("it is used once they have stayed the same for a second"),
            ),
        };
        self.edit = Some(Edit { sha256, settles });
        Some(reload)
    }
}

/// Without its target, nothing says how to reach the server on which a request must end.
fn check_grants_can_end(old: &Policy, new: &Policy, assignment: &Assignment) -> Result<()> {
    let mut errors = Vec::new();
    for request in &assignment.requests {
        let target = &request.target;
        if request.grant.is_some() && old.target(target).is_some() && new.target(target).is_none() {
            let message = format!(
                "the policy no longer has the target `{target}`, on which the request {} is open",
                request.name
            );
            let help = "withdraw the request, or wait until it ends";
            errors.push(Error::new(ErrorKind::Input, message).help(help));
        }
    }
    Error::all(errors)
}
