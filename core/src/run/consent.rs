//! What the person who applies has agreed to.

use std::sync::atomic::Ordering;

use crate::error::{Error, ErrorKind, Result};
use crate::plan::{MASS_REVOKE, Plan, TargetPlan};

/// What an apply may do. The default allows no hazard, and any number of revokes.
#[derive(Clone, Debug, Default)]
pub struct Consent {
    allowed: Vec<String>,
    max_revokes: Option<usize>,
}

impl Consent {
    /// Allows the hazard called `name`, or with `all`, every one.
    pub fn allow(mut self, name: impl Into<String>) -> Self {
        self.allowed.push(name.into());
        self
    }

    /// Refuses a plan that takes away more than `limit` things, counted by object and grantee.
    pub fn max_revokes(mut self, limit: usize) -> Self {
        self.max_revokes = Some(limit);
        self
    }

    /// Why `target` must not be applied.
    pub(super) fn objections(&self, target: &TargetPlan) -> Vec<Error> {
        let is_allowed = |name: &str| {
            self.allowed
                .iter()
                .any(|allowed| allowed == name || allowed == "all")
        };
        let hazards = target
            .hazards()
            .iter()
            .filter(|hazard| !is_allowed(hazard.name))
            .map(|hazard| {
                Error::new(
                    ErrorKind::Refused,
                    format!(
                        "the hazard `{}` is not allowed: {}",
                        hazard.name, hazard.message
                    ),
                )
                .help(format!(
                    "nothing was changed; if this is meant, apply with `--allow {}`",
                    hazard.name
                ))
                .in_target(target.name())
            });
        let wants = target
            .script
            .apply_refusals
            .iter()
            .map(|refusal| refusal.clone().in_target(target.name()));
        target
            .refusals()
            .chain(wants)
            .chain(target.new_breaches())
            .chain(hazards)
            .collect()
    }
}

impl Plan {
    /// Why [`Plan::apply`] would refuse, so that nobody is asked to confirm a plan that cannot run.
    pub fn check(&self, consent: &Consent) -> Result<()> {
        if !self.options.for_logins.is_empty() {
            return Err(
                Error::new(ErrorKind::Refused, "the plan was made for another login")
                    .help("save it, and apply it as that login"),
            );
        }
        // Somebody has seen each revoke of a saved plan.
        let is_reviewed = self.is_reviewed.load(Ordering::Relaxed);
        let consent = &if is_reviewed {
            consent.clone().allow(MASS_REVOKE)
        } else {
            consent.clone()
        };
        let losses: usize = self.targets.iter().map(TargetPlan::losses).sum();
        let too_many =
            consent
                .max_revokes
                .filter(|&limit| losses > limit)
                .map(|limit| {
                    Error::new(
                ErrorKind::Refused,
                format!("the plan revokes {losses}, which is more than the limit of {limit}"),
            )
            .help("nothing was changed; review the plan, and raise --max-revokes if it is right")
                });
        Error::all(
            self.targets
                .iter()
                .flat_map(|target| consent.objections(target))
                .chain(too_many),
        )
    }
}
