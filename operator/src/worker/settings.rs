//! From a policy's spec to what its watch is asked to do.

use std::collections::BTreeSet;
use std::time::Duration;

use regrant_core::watch::{self, Assignment, PolicySource, parse_duration};
use regrant_core::{Consent, Control, Environment, Options};

use crate::resources::{AccessPolicy, Mode, PolicySpec, is_deleted};

/// PostgreSQL refuses a limit of much more.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// The assignment without its requests, its approval and its last good policy.
///
/// A spec that cannot be used counts as a policy that does not load.
pub fn assignment(policy: &AccessPolicy, environment: Environment) -> Assignment {
    let spec = &policy.spec;
    let options = Options::new(environment).name_controls(field_for);
    let mut assignment = Assignment::new(source(&spec.policy), options);
    assignment.mode = match spec.mode {
        _ if spec.suspend == Some(true) || is_deleted(policy) => watch::Mode::Suspended,
        Mode::Observe => watch::Mode::Observe,
        Mode::Approve => watch::Mode::Approve(BTreeSet::new()),
        Mode::Apply => watch::Mode::Apply,
    };
    assignment.consent = consent(spec);
    if let Err(why) = set_times(&mut assignment, spec) {
        assignment.policy = PolicySource::Unavailable(why);
    }
    assignment
}

pub fn source(text: &str) -> PolicySource {
    PolicySource::Text {
        name: "spec.policy".to_owned(),
        text: text.into(),
    }
}

fn consent(spec: &PolicySpec) -> Consent {
    let mut consent = Consent::default();
    for hazard in &spec.allow {
        consent = consent.allow(hazard);
    }
    if let Some(limit) = spec.max_revokes {
        consent = consent.max_revokes(usize::try_from(limit).unwrap_or(usize::MAX));
    }
    consent
}

fn set_times(assignment: &mut Assignment, spec: &PolicySpec) -> Result<(), String> {
    if let Some(text) = &spec.interval {
        assignment.interval =
            parse_duration(text).map_err(|why| format!("spec.interval: {why}"))?;
    }
    if let Some(text) = &spec.lock_timeout {
        assignment.options.lock_timeout = parse_timeout("spec.lockTimeout", text)?;
    }
    if let Some(text) = &spec.timeout {
        assignment.options.timeout = parse_timeout("spec.timeout", text)?;
    }
    Ok(())
}

fn parse_timeout(field: &str, text: &str) -> Result<Duration, String> {
    match parse_duration(text) {
        Ok(time) if time <= LONGEST_TIMEOUT => Ok(time),
        _ => Err(format!("{field}: `{text}` is not a time from 1s to 24h")),
    }
}

/// What advice calls `control`. What has no field can be done once with the CLI.
fn field_for(control: Control<'_>) -> String {
    let name = match control {
        Control::Allow(hazard) => return format!("`{hazard}` in spec.allow"),
        Control::MaxRevokes => "spec.maxRevokes",
        Control::LockTimeout => "spec.lockTimeout",
        Control::Timeout => "spec.timeout",
        Control::Targets => "`regrant apply --target`",
        Control::KeepGoing => "`regrant apply --keep-going`",
        Control::OnlyOffboarded => "`regrant apply --only offboarded`",
        Control::RotatePassword => "`regrant apply --rotate-password`",
        other => return other.rust_name(),
    };
    name.to_owned()
}
