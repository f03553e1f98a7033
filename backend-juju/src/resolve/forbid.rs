//! Whom and what each `forbid` rule is about, and what keeps it from being verified.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{
    Edge, NearNames, ObjectId, PrincipalId, Privileges, Problem, Prohibition, RoleGraph, State,
    some_of,
};

use super::{Resolver, mistakes};
use crate::MAX_EXAMPLES;
use crate::effective::EffectiveLevels;
use crate::kinds::{self, CONSUME, CONTROLLER, Level, OFFER};
use crate::names::{self, EVERYONE, ObjectName};
use crate::section::{ForbidRule, Holder};
use crate::state::object_id;

/// An object, with the lowest level that is forbidden on it.
struct Watched<'a> {
    name: &'a ObjectName,
    level: Level,
}

impl<'a> Resolver<'a> {
    /// It comes last, since `"*"` is about everyone whom the other rules bring in.
    pub fn resolve_forbid(&mut self) {
        let rules = &self.policy.forbid;
        if rules.is_empty() {
            return;
        }
        let mut after = self.baseline.clone();
        after.apply(&self.wanted.preview(&self.baseline));
        let superusers = self.superusers(&after);
        let graph = RoleGraph::of(&after);
        let with_access = NearNames::from_iter(self.facts.principals_with_access());
        for rule in rules {
            let mut named = self.existing_principals(&rule.who, rule, &with_access);
            // To name a JAAS group is to name everyone in it, as with the policy's own groups.
            let mut groups = Vec::from_iter(named.iter().copied());
            groups.retain(|&id| names::is_group(self.baseline.name(id)));
            named.extend(graph.members_of(groups, Edge::Any).iter());
            let unless_via = self.existing_principals(&rule.unless_via, rule, &with_access);
            let watched = self.watched_objects(rule);
            for why in self.blind_spots(rule, &named, &watched) {
                self.cannot_verify_forbid(rule, &why);
            }

            // `"*"` spares each object's owner, so objects are judged owner by owner.
            let mut by_spared: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for each in &watched {
                let owner = each.name.owner().filter(|_| rule.is_about_all);
                by_spared
                    .entry((each.name.kind == CONTROLLER, owner))
                    .or_default()
                    .push(each);
            }
            for objects in by_spared.into_values() {
                let mut who = named.clone();
                if rule.is_about_all {
                    who.extend(self.everyone_ordinary(objects[0].name, &superusers));
                }
                self.wanted.forbid(Prohibition {
                    span: rule.span,
                    who: who.into_iter().collect(),
                    objects: objects
                        .iter()
                        .filter_map(|each| self.forbidden_on(each))
                        .collect(),
                    unless_via: unless_via.clone(),
                });
            }
        }
    }

    fn superusers(&self, after: &State) -> BTreeSet<PrincipalId> {
        let mut superusers = BTreeSet::new();
        if let Some(controller) = object_id(after, &ObjectName::controller()) {
            let levels = EffectiveLevels::new(after, self.facts.flavour);
            let ids = after.principals().map(|(id, _)| id);
            superusers.extend(ids.filter(|&id| levels.is_admin(id, controller)));
        }
        superusers
    }

    /// Whom `"*"` is about on an object. A rule about the controller itself is there to find
    /// superusers, and so does not spare them. Nor is `everyone@external` ever spared.
    fn everyone_ordinary(
        &self,
        object: &ObjectName,
        superusers: &BTreeSet<PrincipalId>,
    ) -> Vec<PrincipalId> {
        let mut ordinary = Vec::new();
        for (id, principal) in self.baseline.principals() {
            let is_spared = (object.kind != CONTROLLER && superusers.contains(&id))
                || *principal.name == self.facts.login.name
                || self.facts.is_owner(&principal.name, object);
            if (!is_spared || *principal.name == *EVERYONE) && self.will_exist(&principal.name) {
                ordinary.push(id);
            }
        }
        ordinary
    }

    fn forbidden_on(&self, watched: &Watched<'_>) -> Option<(ObjectId, Privileges)> {
        let all = Privileges::first(kinds::levels(watched.name.kind).len());
        let that_or_higher = all - Privileges::first(watched.level);
        Some((object_id(&self.baseline, watched.name)?, that_or_higher))
    }

    /// A misspelt name would leave the real one unjudged, so it is an error.
    fn existing_principals(
        &mut self,
        holders: &[Holder],
        rule: &ForbidRule,
        with_access: &NearNames<'_>,
    ) -> BTreeSet<PrincipalId> {
        let fold = |holder: &Holder| self.facts.flavour.fold(&holder.principal);
        let names = BTreeSet::from_iter(holders.iter().map(fold));

        let mut ids = BTreeSet::new();
        for holder in holders {
            let name = self.facts.flavour.fold(&holder.principal);
            // A directory makes no typos, and many of its people have no account.
            let exists = self.will_exist(&name);
            if !exists && !holder.is_from_directory {
                self.report(
                    mistakes::missing_principal(self.facts, &name, holder),
                    rule.is_optional,
                );
                continue;
            }
            // Nothing shows that an external user with no access exists, so only a near name can
            // reveal a slip.
            if !exists || (name != EVERYONE && self.facts.is_unknown_external_user(&name)) {
                let mut similar = with_access.of(&name);
                similar.retain(|&other| !names.contains(other) && other != EVERYONE);
                if let Some(problem) = may_be_misspelt(holder, similar) {
                    self.report(problem, rule.is_optional);
                }
            }
            if exists {
                ids.insert(self.principal(&name));
            }
        }
        ids
    }

    fn watched_objects(&mut self, rule: &ForbidRule) -> Vec<Watched<'a>> {
        let mut watched = Vec::new();
        for objects in &rule.objects {
            let mut found = Vec::new();
            let mut gaps = Vec::new();
            if objects.name.is_pattern() {
                let search = self.search(&objects.name, objects.span, rule.is_optional);
                (found, gaps) = (search.found, search.gaps);
            } else {
                found.extend(self.facts.find_object(&objects.name));
                gaps.extend(self.why_unreadable(&objects.name));
                if found.is_empty() && gaps.is_empty() {
                    let problem = mistakes::missing_object(self.facts, &objects.name, objects.span);
                    self.report(problem, rule.is_optional);
                }
            }
            for gap in gaps {
                self.cannot_verify_forbid(rule, &gap);
            }
            let level = objects.level;
            watched.extend(found.into_iter().map(|name| Watched { name, level }));
        }
        watched
    }

    /// What could hide a violation, though the objects themselves were read.
    fn blind_spots(
        &self,
        rule: &ForbidRule,
        named: &BTreeSet<PrincipalId>,
        watched: &[Watched<'_>],
    ) -> Vec<String> {
        let facts = self.facts;
        let mut blind_spots = Vec::new();
        if !facts.login.is_superuser {
            let login = facts.limiting_login();
            blind_spots.push(format!(
                "{login} is no superuser, and cannot see who is one"
            ));
        }

        let names = Vec::from_iter(named.iter().map(|&id| self.baseline.name(id)));
        for user in &self.arriving {
            if facts.is_disabled(user) && (rule.is_about_all || names.contains(&user.as_str())) {
                blind_spots.push(format!(
                    "the grants that return when {user} is enabled are hidden"
                ));
            }
        }

        let is_about_external =
            rule.is_about_all || names.iter().any(|name| names::is_external(name));
        let mut truncated = Vec::new();
        let mut open_to_everyone = Vec::new();
        for &Watched { name, level } in watched {
            if facts.objects[name].is_truncated {
                truncated.push(name);
            }
            if let Some(model) = name.offering_model()
                && let Some(unread) = facts.why_users_are_unknown(&model)
            {
                blind_spots.push(unread.to_string());
            }
            // No login could see this grant. It counts where there is reason to expect it: every new
            // offer comes with `read`, and on a cloud it shows as each external user's level.
            let is_likely = match name.kind {
                OFFER => level < CONSUME || names.contains(&EVERYONE),
                _ => facts.level_that_may_be_inherited(name) >= Some(level),
            };
            if is_about_external && is_likely && facts.hides_grant(EVERYONE, name) {
                open_to_everyone.push(name);
            }
        }
        if !truncated.is_empty() {
            let offers = some_of(truncated, MAX_EXAMPLES);
            blind_spots.push(format!("the controller cuts short the users of {offers}"));
        }
        if !open_to_everyone.is_empty() {
            blind_spots.push(format!(
                "Juju 4 does not show what {EVERYONE} has on {}",
                some_of(open_to_everyone, MAX_EXAMPLES)
            ));
        }
        blind_spots
    }

    fn cannot_verify_forbid(&mut self, rule: &ForbidRule, why: &str) {
        let sentence = format!("a `forbid` rule cannot be verified: {why}");
        self.wanted.cannot_verify(rule.span, sentence);
    }
}

fn may_be_misspelt(holder: &Holder, similar: Vec<&str>) -> Option<Problem> {
    if similar.is_empty() {
        return None;
    }
    let message = format!(
        "`forbid` names {}, who is unknown here, while {} has access",
        holder.principal,
        some_of(similar, MAX_EXAMPLES)
    );
    let help = "correct the name; if they are different people, add `optional: true` to the rule";
    Some(Problem::new(holder.span, message).help(help))
}
