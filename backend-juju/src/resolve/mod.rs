//! What a target's policy wants of the controller that was read. Nothing here does I/O.
//!
//! Resolving also adjusts the baseline that the diff starts from, where what the server shows is
//! not what a plan can rely on.

mod leavers;
mod mistakes;

use regrant_core::Options;
use regrant_core::backend::{
    Entry, ObjectId, PrincipalId, Problem, Problems, Resolution, Snapshot, State, Wanted,
};

use crate::facts::{Facts, ObjectFacts, Obstacle};
use crate::flavour::Flavour;
use crate::kinds::{self, CONTROLLER, LOGIN};
use crate::names::{EVERYONE, ObjectName};
use crate::section::{Assignment, Assignments, ObjectRule, RepeatCheck, TargetPolicy};
use crate::state::{find_or_add_principal, object_id};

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
        baseline,
        problems,
        wanted,
    };
    // Two spellings may turn out to be one object only now that the server is known.
    let mut repeats = RepeatCheck::default();
    for rule in policy.rules_in_force(options) {
        if let Some(object) = resolver.find_object(rule) {
            resolver.resolve_rule(rule, &object);
            repeats.check(object.name, rule.span, problems);
        }
    }

    for leaver in leavers {
        leavers::forget_unrevocable_grants(leaver, facts, &mut resolver.baseline);
    }
    Resolution {
        baseline: resolver.baseline,
        wanted: resolver.wanted,
    }
}

struct Resolver<'a> {
    policy: &'a TargetPolicy,
    facts: &'a Facts,
    baseline: State,
    problems: &'a Problems,
    wanted: Wanted,
}

/// The object that a rule is about.
struct RuleObject<'a> {
    id: ObjectId,
    /// As the server spells it.
    name: &'a ObjectName,
    facts: &'a ObjectFacts,
}

impl<'a> Resolver<'a> {
    /// Finds the rule's object. One that is missing, or that the login does not administer, is
    /// reported.
    fn find_object(&self, rule: &ObjectRule) -> Option<RuleObject<'a>> {
        let Some(name) = self.facts.find_object(&rule.name) else {
            self.problems
                .error(mistakes::missing_object(self.facts, rule));
            return None;
        };
        let facts = &self.facts.objects[name];
        if !facts.is_administered {
            self.problems
                .error(mistakes::not_administered(self.facts, rule));
            return None;
        }
        let id = object_id(&self.baseline, name)?;
        Some(RuleObject { id, name, facts })
    }

    fn resolve_rule(&mut self, rule: &ObjectRule, object: &RuleObject<'_>) {
        let assignments = rule.pick_assignments(Some(self.facts.flavour), self.problems);
        if object.name.kind == CONTROLLER {
            self.settle_inherited_levels(object, &assignments);
        }

        // Those whom an exclusive rule leaves as they are.
        let mut spared = Vec::new();
        for (principal, assignment) in &assignments {
            let id = find_or_add_principal(&mut self.baseline, self.facts, principal);
            if self.wanted.is_offboarded(id) || !self.check_exists(principal, assignment) {
                continue;
            }
            let mut level = assignment.level;
            if self.lets_anyone_log_in(object) {
                if level.is_none() {
                    self.problems
                        .warning(mistakes::none_on_jaas(principal, assignment));
                } else if level == Some(LOGIN) {
                    level = None;
                }
            }
            if let Some(obstacle) = self.facts.obstacle(principal, object.name, level) {
                self.warn_of_obstacle(principal, assignment, object.name, obstacle);
                spared.push(id);
            } else {
                self.wanted.set_level(object.id, id, level, assignment.span);
            }
        }
        if rule.is_exclusive {
            self.make_exclusive(rule, object, spared);
        }
    }

    /// Whether the object is JAAS's controller. Anyone may log in to JAAS, so there `login` is not
    /// stored: it is the absence of any level.
    fn lets_anyone_log_in(&self, object: &RuleObject<'_>) -> bool {
        object.name.kind == CONTROLLER && self.facts.flavour == Flavour::Jaas
    }

    /// Takes the object from everyone whom the rule does not name, except for `spared` and those
    /// who are always left alone.
    fn make_exclusive(
        &mut self,
        rule: &ObjectRule,
        object: &RuleObject<'_>,
        mut spared: Vec<PrincipalId>,
    ) {
        for holder in object.facts.holders() {
            if self.is_left_alone(holder, object.name)
                && let Some(id) = self.baseline.find_principal(holder)
            {
                spared.push(id);
            }
        }
        // Being left out of the controller's rule takes `superuser` away, but locks nobody out.
        let keeps_login = object.name.kind == CONTROLLER && !self.lets_anyone_log_in(object);
        let floor = if keeps_login { Some(LOGIN) } else { None };
        self.wanted
            .make_exclusive(object.id, floor, &spared, rule.span);
    }

    /// Whether the holder keeps their level on the object unless its rule names them.
    fn is_left_alone(&self, holder: &str, name: &ObjectName) -> bool {
        let facts = self.facts;
        holder == EVERYONE
            || holder == facts.login.name
            || facts.is_owner(holder, name)
            || self
                .policy
                .ignored
                .iter()
                .any(|ignored| facts.flavour.fold(ignored) == holder)
    }

    /// Whether the principal exists. If not, that is an error unless they are to have nothing.
    fn check_exists(&self, principal: &str, assignment: &Assignment) -> bool {
        if !self.facts.is_missing(principal) {
            return true;
        }
        if assignment.level.is_some() {
            self.problems.error(mistakes::missing_principal(
                self.facts, principal, assignment,
            ));
        }
        false
    }

    /// Warns that a level cannot be set, unless the principal is known to have it anyway.
    fn warn_of_obstacle(
        &self,
        principal: &str,
        assignment: &Assignment,
        name: &ObjectName,
        obstacle: Obstacle,
    ) {
        // A `none` that is left undone is worse than a warning, and rendering reports it.
        if assignment.level.is_none() {
            return;
        }
        let shown = if self.facts.is_login_in_use(principal) {
            Some(kinds::admin_level(name.kind))
        } else {
            self.facts.level(principal, name)
        };
        // A disabled user who is shown with nothing can use nothing. A grant to `everyone@external`
        // may be hidden and still in force, so what is shown for that proves nothing.
        if shown != assignment.level || principal == EVERYONE {
            let message = format!("{principal} is left as it is on {name}: {obstacle}");
            self.problems
                .warning(Problem::new(assignment.span, message));
        }
    }

    /// Prepares the controller's entries for a rule that lowers `everyone@external`.
    ///
    /// Say that has `login`, and Juju 4 therefore shows `login` for Ann and Bob, who may or may not
    /// have grants of their own. The rule gives Ann `login` and puts `everyone@external` under
    /// `none`. The safe guess differs for the two. Ann's entry is dropped, so that the plan grants
    /// it. Bob's becomes an ordinary one, so that the plan can revoke it.
    fn settle_inherited_levels(
        &mut self,
        controller: &RuleObject<'_>,
        assignments: &Assignments<'_>,
    ) {
        let Some(everyone) = assignments.get(EVERYONE) else {
            return;
        };
        if everyone.level >= controller.facts.level(EVERYONE) {
            return;
        }

        let mut entries = Vec::new();
        for entry in self.baseline.entries(controller.id) {
            let user = self.baseline.name(entry.grantee);
            let Some(&shown) = controller.facts.maybe_inherited.get(user) else {
                entries.push(*entry);
                continue;
            };
            let is_to_keep_it = assignments
                .get(user)
                .is_some_and(|own| own.level >= shown.highest());
            if !is_to_keep_it || self.wanted.is_offboarded(entry.grantee) {
                entries.push(Entry::new(entry.grantee, shown));
            }
        }
        self.baseline.object_mut(controller.id).acl = self.baseline.add_acl(entries);
    }
}
