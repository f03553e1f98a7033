//! What a target's policy wants of the controller that was read. Nothing here does I/O.
//!
//! Resolving also adjusts the baseline that the diff starts from, where what the server shows is
//! not what a plan can rely on.

mod forbid;
mod groups;
mod leavers;
mod levels;
mod mistakes;
mod objects;
mod users;

use std::collections::BTreeSet;

use jiff::Timestamp;
use regrant_core::Options;
use regrant_core::backend::{
    Expiring, PrincipalId, Problem, Problems, Resolution, Snapshot, State, Wanted,
};

use crate::facts::Facts;
use crate::matching;
use crate::names;
use crate::section::{Holder, TargetPolicy};
use crate::state::find_or_add_principal;

/// Works out what the policy wants of the snapshot.
pub(crate) fn resolve(
    policy: &TargetPolicy,
    snapshot: &Snapshot<Facts>,
    options: &Options,
    problems: &Problems,
) -> Resolution {
    let facts = snapshot.facts();
    let mut baseline = snapshot.state().clone();
    let mut wanted = Wanted::default();
    let leavers = leavers::offboard(policy, facts, &mut baseline, &mut wanted);

    let mut resolver = Resolver {
        policy,
        facts,
        now: options.timestamp(),
        is_full_run: options.only.is_empty(),
        problems,
        baseline,
        wanted,
        ignored: policy
            .ignored
            .iter()
            .map(|holder| facts.flavour.fold(&holder.principal))
            .collect(),
        arriving: BTreeSet::new(),
    };
    if resolver.is_full_run {
        resolver.declare_users(&options.rotate_passwords);
    }
    resolver.refuse_uuids();
    resolver.resolve_member_lists();
    resolver.check_rules();
    for rule in matching::apply_rules(&policy.rules, facts, resolver.now, problems) {
        resolver.set_levels(&rule);
    }
    for leaver in leavers {
        leavers::forget_unrevocable_grants(leaver, facts, &mut resolver.baseline);
    }
    resolver.resolve_forbid();
    Resolution {
        baseline: resolver.baseline,
        wanted: resolver.wanted,
    }
}

struct Resolver<'a> {
    policy: &'a TargetPolicy,
    facts: &'a Facts,
    now: Timestamp,
    /// Otherwise the run makes only some removals, and creates and enables nobody.
    is_full_run: bool,
    problems: &'a Problems,
    baseline: State,
    wanted: Wanted,
    /// The names under `ignore`, folded.
    ignored: BTreeSet<String>,
    /// The users and groups that the plan creates or enables, before it gives them anything.
    arriving: BTreeSet<String>,
}

impl Resolver<'_> {
    /// The id for a name as the policy spells it.
    fn principal(&mut self, name: &str) -> PrincipalId {
        let folded = self.facts.flavour.fold(name);
        find_or_add_principal(&mut self.baseline, self.facts, &folded)
    }

    /// Whether the principal with this folded name is there once the plan has run.
    fn will_exist(&self, name: &str) -> bool {
        let is_valid = names::is_group(name) || names::check_user(name, self.facts.flavour).is_ok();
        is_valid && (!self.facts.is_missing(name) || self.arriving.contains(name))
    }

    /// Reports a holder who is to be given something, and does not exist.
    fn check_exists(&self, holder: &Holder) -> bool {
        let name = self.facts.flavour.fold(&holder.principal);
        let exists = self.will_exist(&name);
        if !exists {
            self.problems
                .error(mistakes::missing_principal(self.facts, &name, holder));
        }
        exists
    }

    /// Gives notice of an entry whose time will soon be up. `what` says what it gives.
    fn announce(&mut self, holder: &Holder, what: impl FnOnce() -> String) {
        if let Some(when) = holder.expires {
            let expiring = Expiring {
                when,
                what: what(),
                span: holder.span,
            };
            self.wanted.announce(expiring, self.now, self.problems);
        }
    }

    fn report(&self, problem: Problem, is_optional: bool) {
        if is_optional {
            self.problems.warning(problem);
        } else {
            self.problems.error(problem);
        }
    }
}
