//! What the person who applies has agreed to.

use std::sync::atomic::Ordering;

use super::Plan;
use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::plan::{MASS_REVOKE, TargetPlan};

/// What an apply may do. The default allows no hazard, and any number of revokes.
///
/// ```
/// use regrant_core::Consent;
///
/// let consent = Consent::default().allow("ownership").max_revokes(50);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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

    fn allows(&self, hazard: &str) -> bool {
        self.allowed
            .iter()
            .any(|allowed| allowed == hazard || allowed == "all")
    }

    /// Why `target` must not be applied.
    pub(super) fn objections(&self, target: &TargetPlan, options: &Options) -> Vec<Error> {
        let mut objections = target.refusals();
        for refusal in &target.script.apply_refusals {
            objections.push(refusal.clone().in_target(target.name()));
        }
        objections.extend(target.new_breaches());
        for hazard in target.hazards() {
            if self.allows(hazard.name) {
                continue;
            }
            let message = format!(
                "the hazard `{}` is not allowed: {}",
                hazard.name, hazard.message
            );
            let allow = options.name_of(Control::Allow(hazard.name));
            let help = format!("nothing was changed; if this is meant, apply with {allow}");
            objections.push(
                Error::new(ErrorKind::Refused, message)
                    .help(help)
                    .in_target(target.name()),
            );
        }
        objections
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

        let mut consent = consent.clone();
        // Somebody has seen each revoke of a saved plan.
        if self.handover.is_reviewed.load(Ordering::Relaxed) {
            consent = consent.allow(MASS_REVOKE);
        }

        let mut objections = Vec::new();
        for target in &self.targets {
            objections.extend(consent.objections(target, &self.options));
        }
        let losses: usize = self.targets.iter().map(TargetPlan::losses).sum();
        if let Some(limit) = consent.max_revokes
            && losses > limit
        {
            let message =
                format!("the plan revokes {losses}, which is more than the limit of {limit}");
            let control = self.options.name_of(Control::MaxRevokes);
            let help =
                format!("nothing was changed; review the plan, and raise {control} if it is right");
            objections.push(Error::new(ErrorKind::Refused, message).help(help));
        }
        Error::all(objections)
    }
}
