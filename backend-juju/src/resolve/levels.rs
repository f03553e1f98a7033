//! The level that each principal is to have on the objects of one rule.

use std::collections::BTreeMap;

use regrant_core::backend::{Entry, ObjectId, PrincipalId, Problem, some_of};

use super::{Resolver, mistakes};
use crate::MAX_EXAMPLES;
use crate::facts::{ObjectFacts, Obstacle};
use crate::flavour::Flavour;
use crate::kinds::{self, CONTROLLER, LOGIN, Level};
use crate::matching::{AppliedRule, Decision};
use crate::names::{EVERYONE, ObjectName};
use crate::section::Assignment;
use crate::state::{find_or_add_principal, object_id};

/// One of the objects that a rule is about.
struct RuleObject<'a> {
    id: ObjectId,
    /// As the server spells it.
    name: &'a ObjectName,
    facts: &'a ObjectFacts,
    /// Those whom an exclusive rule leaves as they are.
    spared: Vec<PrincipalId>,
}

/// A principal, and what the rule says of them.
struct Subject<'a> {
    id: PrincipalId,
    name: &'a str,
    decision: Decision<'a>,
}

impl Subject<'_> {
    /// Whether they have more than the rule gives or gave, and `keep_higher` lets them keep it.
    fn keeps_higher_level(&self, object: &RuleObject<'_>) -> bool {
        let Decision { in_force, expired } = self.decision;
        let held = object.facts.level(self.name);
        !self.decision.is_under_none()
            && expired
                .or(in_force)
                .is_some_and(|given| given.keeps_higher && held > given.level)
    }
}

impl<'a> Resolver<'a> {
    pub fn set_levels(&mut self, rule: &AppliedRule<'a>) {
        let mut objects = Vec::new();
        for &name in &rule.objects {
            if let Some(id) = object_id(&self.baseline, name) {
                objects.push(RuleObject {
                    id,
                    name,
                    facts: &self.facts.objects[name],
                    spared: Vec::new(),
                });
            }
        }
        if let [controller] = &objects[..]
            && controller.name.kind == CONTROLLER
        {
            self.settle_inherited_levels(controller, rule);
        }

        for (name, &decision) in &rule.decisions {
            let id = find_or_add_principal(&mut self.baseline, self.facts, name);
            if !self.wanted.is_offboarded(id) && self.will_exist(name) {
                self.set_levels_of(&Subject { id, name, decision }, rule, &mut objects);
            }
        }
        if rule.is_exclusive {
            for object in objects {
                self.make_exclusive(rule, object);
            }
        }
    }

    fn set_levels_of(
        &mut self,
        subject: &Subject<'_>,
        rule: &AppliedRule<'_>,
        objects: &mut [RuleObject<'a>],
    ) {
        let mut blocked: BTreeMap<Obstacle, Vec<&ObjectName>> = BTreeMap::new();
        let mut spared_as_admin = Vec::new();
        for object in objects {
            let level = self.level_to_store(subject.decision, object.name);
            if subject.keeps_higher_level(object) {
                object.spared.push(subject.id);
            } else if self.spares_admin(subject, rule, object) {
                object.spared.push(subject.id);
                spared_as_admin.push(object.name);
            } else if let Some(obstacle) = self.obstacle(subject.name, object.name, level) {
                object.spared.push(subject.id);
                blocked.entry(obstacle).or_default().push(object.name);
            } else {
                self.want_level(subject, object, level);
            }
        }
        self.report_spared_expiry(subject, &spared_as_admin);
        for (obstacle, names) in blocked {
            self.report_obstacle(subject, obstacle, &names);
        }
    }

    /// What the server is to store for a decision.
    fn level_to_store(&self, decision: Decision<'_>, object: &ObjectName) -> Option<Level> {
        let level = decision.level();
        if object.kind != CONTROLLER {
            return level;
        }
        // Anyone may log in to JAAS, so there `login` is not stored: it is the absence of any level.
        if self.facts.flavour == Flavour::Jaas {
            return level.filter(|&level| level != LOGIN);
        }
        // Being a superuser no more locks nobody out.
        let was_superuser = decision
            .expired
            .is_some_and(|expired| expired.level > Some(LOGIN));
        if was_superuser && decision.in_force.is_none() {
            return Some(LOGIN);
        }
        level
    }

    /// Whether the rule is a pattern that would demote the object's owner, or the login in use. One
    /// that gives a team `read` everywhere is not meant to take their own models.
    fn spares_admin(
        &self,
        subject: &Subject<'_>,
        rule: &AppliedRule<'_>,
        object: &RuleObject<'_>,
    ) -> bool {
        rule.is_by_pattern
            && !subject.decision.is_under_none()
            && object.facts.level(subject.name) == Some(kinds::admin_level(object.name.kind))
            && (self.facts.is_owner(subject.name, object.name)
                || subject.name == self.facts.login.name)
    }

    /// Nothing shows whether the admin that was spared is their own, or came from the entry.
    fn report_spared_expiry(&mut self, subject: &Subject<'_>, objects: &[&ObjectName]) {
        if let Some(expired) = subject.decision.expired
            && let Some(first) = objects.first()
            && expired.level == Some(kinds::admin_level(first.kind))
        {
            let why = format!(
                "an expiry leaves {} an admin of {}, since a pattern does not demote an \
                 owner or the login in use; remove the entry, or name that object exactly",
                subject.name,
                some_of(objects, MAX_EXAMPLES)
            );
            self.wanted.cannot_verify(expired.holder.span, why);
        }
    }

    /// What holds for a missing or disabled user ends when the plan creates or enables them.
    fn obstacle(&self, user: &str, object: &ObjectName, level: Option<Level>) -> Option<Obstacle> {
        if self.arriving.contains(user) {
            return None;
        }
        self.facts.obstacle(user, object, level)
    }

    fn want_level(&mut self, subject: &Subject<'_>, object: &RuleObject<'_>, level: Option<Level>) {
        if let Some(expired) = subject.decision.expired {
            let span = expired.holder.span;
            self.wanted.expire_level(object.id, subject.id, level, span);
        }
        let Some(Assignment { holder, .. }) = subject.decision.in_force else {
            return;
        };
        self.wanted
            .set_level(object.id, subject.id, level, holder.span);
        let lets_anyone_log_in =
            object.name.kind == CONTROLLER && self.facts.flavour == Flavour::Jaas;
        if lets_anyone_log_in && subject.decision.is_under_none() {
            self.problems
                .warning(mistakes::none_on_jaas(subject.name, holder));
        }
    }

    /// Reports that a level cannot be set, except where the principal is known to have it anyway.
    /// Rendering reports a `none` that is left undone.
    fn report_obstacle(&mut self, subject: &Subject<'_>, obstacle: Obstacle, on: &[&ObjectName]) {
        let Subject { name, decision, .. } = *subject;
        let mut unset = Vec::new();
        let mut unexpired = Vec::new();
        for &object in on {
            let mut shown = self.facts.level(name, object);
            if self.facts.is_login_in_use(name) {
                shown = Some(kinds::admin_level(object.kind));
            }
            // A disabled user who is shown with nothing can use nothing. A grant to
            // `everyone@external` may be hidden and still in force, so what is shown proves nothing.
            let is_hidden = obstacle == Obstacle::HiddenGrant;
            if is_hidden || shown != decision.level() {
                unset.push(object);
            }
            if is_hidden || self.facts.level(name, object) > decision.level() {
                unexpired.push(object);
            }
        }

        let sentence = |objects| {
            let objects = some_of(objects, MAX_EXAMPLES);
            format!("{name} is left as it is on {objects}: {obstacle}")
        };
        if let Some(expired) = decision.expired
            && !unexpired.is_empty()
        {
            let why = format!(
                "an expiry cannot be finished, since {}",
                sentence(unexpired)
            );
            self.wanted.cannot_verify(expired.holder.span, why);
        } else if let Some(stated) = decision.in_force
            && stated.level.is_some()
            && !unset.is_empty()
        {
            self.problems
                .warning(Problem::new(stated.holder.span, sentence(unset)));
        }
    }

    /// Takes the object from everyone whom the rule does not name, except for those who are spared
    /// and those who are always left alone.
    fn make_exclusive(&mut self, rule: &AppliedRule<'_>, mut object: RuleObject<'_>) {
        for holder in object.facts.holders() {
            let is_left_alone = holder == EVERYONE
                || holder == self.facts.login.name
                || self.facts.is_owner(holder, object.name)
                || self.ignored.contains(holder);
            if is_left_alone {
                object.spared.extend(self.baseline.find_principal(holder));
            }
        }
        // Being left out of the controller's rule takes `superuser` away, but locks nobody out.
        let keeps_login = object.name.kind == CONTROLLER && self.facts.flavour != Flavour::Jaas;
        let floor = if keeps_login { Some(LOGIN) } else { None };
        self.wanted
            .make_exclusive(object.id, floor, &object.spared, rule.span);
    }

    /// Prepares the controller's entries for a rule that lowers `everyone@external`.
    ///
    /// Say that has `login`, and Juju 4 therefore shows `login` for Ann and Bob, who may or may not
    /// have grants of their own. The rule gives Ann `login` and puts `everyone@external` under
    /// `none`. The safe guess differs for the two. Ann's entry is dropped, so that the plan grants
    /// it. Bob's becomes an ordinary one, so that the plan can revoke it.
    fn settle_inherited_levels(&mut self, controller: &RuleObject<'_>, rule: &AppliedRule<'_>) {
        let Some(everyone) = rule.decisions.get(EVERYONE) else {
            return;
        };
        if everyone.level() >= controller.facts.level(EVERYONE) {
            return;
        }

        let mut entries = Vec::new();
        for entry in self.baseline.entries(controller.id) {
            let user = self.baseline.name(entry.grantee);
            let Some(&shown) = controller.facts.maybe_inherited.get(user) else {
                entries.push(*entry);
                continue;
            };
            let is_to_keep_it = rule
                .decisions
                .get(user)
                .is_some_and(|own| own.level() >= shown.highest());
            if !is_to_keep_it || self.wanted.is_offboarded(entry.grantee) {
                entries.push(Entry::new(entry.grantee, shown));
            }
        }
        self.baseline.object_mut(controller.id).acl = self.baseline.add_acl(entries);
    }
}
