//! From a controller to the section that describes it.
//!
//! Each object that the login administers gets a rule with its users' levels. The rules are
//! exclusive, so that applying the policy later takes away whatever was granted since.

mod groups;
mod patterns;

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::Result;
use regrant_core::backend::{Draft, ObjectId, Presence, PrincipalId, Reading, State, some_of};
use serde_json::{Map, Value, json};

use self::groups::MemberLists;
use crate::MAX_EXAMPLES;
use crate::effective::EffectiveLevels;
use crate::facts::{Facts, hides_everyone_on};
use crate::flavour::Flavour;
use crate::kinds::{self, AUDIT_LOG, CONTROLLER, LOGIN, Level};
use crate::names::{self, EVERYONE, ObjectName};
use crate::section::keys::EXCLUSIVE;
use crate::section::{draft_members, draft_rule, draft_user};
use crate::state::{CAN_LOG_IN, has_entry, holder_names, object_name};

/// Writes the section for what was read into `draft`, with a note for all that it leaves out.
pub(crate) fn write(facts: &Facts, reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
    let state = reading.state;
    let flavour = facts.flavour;
    let importer = Importer {
        state,
        facts,
        flavour,
        levels: EffectiveLevels::new(state, flavour),
        chosen: reading.chosen(|pattern| flavour.fold_pattern(pattern))?,
    };
    // The rules leave the login out, so another login's apply must not take its access away.
    if let Some(login) = state.login {
        draft
            .keys
            .insert("ignore".to_owned(), json!([state.name(login)]));
    }
    if importer.chosen.is_some() {
        draft.keys.insert(EXCLUSIVE.to_string(), json!(false));
    }

    let mut objects_by_name = BTreeMap::new();
    for (id, _) in state.objects() {
        objects_by_name.insert(object_name(state, id), id);
    }
    importer.import_users(draft);
    let mut member_lists = importer.member_lists(draft);
    let mut rules = BTreeMap::new();
    for (name, &id) in &objects_by_name {
        rules.insert(name.clone(), importer.import_object(name, id, draft));
    }
    if reading.wants_patterns() {
        patterns::shorten(&mut rules, facts, draft);
    }
    let mut written = Vec::new();
    for (name, rule) in rules {
        written.extend(rule.map(|rule| (name, rule)));
    }
    // With only some users, no rule is exclusive.
    let exclusive = written.iter_mut().filter(|_| importer.chosen.is_none());
    groups::introduce(
        exclusive.map(|(name, rule)| (&*name, rule)),
        &mut member_lists,
        draft,
    );
    for (group, members) in member_lists {
        draft_members(draft, &group, members);
    }
    for (name, rule) in written {
        draft_rule(draft, &name, rule);
    }
    Ok(())
}

/// The keys of one object's rule.
type Rule = Map<String, Value>;

/// The principals under each of a rule's levels.
type LevelLists<'a> = BTreeMap<Option<Level>, BTreeSet<&'a str>>;

struct Importer<'a> {
    state: &'a State,
    facts: &'a Facts,
    flavour: Flavour,
    levels: EffectiveLevels<'a>,
    /// The principals to adopt, if the user asked for only some.
    chosen: Option<BTreeSet<PrincipalId>>,
}

impl<'a> Importer<'a> {
    /// Writes the local users who can log in. A disabled one would be enabled again.
    fn import_users(&self, draft: &mut Draft) {
        for user in self.facts.account_names() {
            if !names::is_external(user)
                && !self.facts.is_disabled(user)
                && can_name_principal(user)
                && self
                    .state
                    .find_principal(user)
                    .is_some_and(|id| self.is_adopted(id))
            {
                draft_user(draft, user);
            }
        }
    }

    fn member_lists(&self, draft: &mut Draft) -> MemberLists {
        let mut lists = MemberLists::new();
        for (group, members) in &self.facts.groups {
            if !self
                .state
                .find_principal(group)
                .is_some_and(|id| self.is_adopted(id))
            {
                continue;
            }
            let is_unfit =
                |name: &&String| !can_name_principal(name) || self.facts.is_missing(name);
            match members.iter().chain([group]).find(is_unfit) {
                Some(name) => draft.note(format!(
                    "the members of {group} are left out, since a policy cannot name {name}"
                )),
                None => {
                    lists.insert(group.clone(), json!(members));
                }
            }
        }
        lists
    }

    fn import_object(
        &self,
        name: &'a ObjectName,
        object: ObjectId,
        draft: &mut Draft,
    ) -> Option<Rule> {
        let presence = self.state.object(object).presence;
        if !self.facts.can_manage(name) {
            return None;
        }
        if name.kind == AUDIT_LOG {
            let viewers = some_of(holder_names(self.state, object), MAX_EXAMPLES);
            draft.note(format!(
                "a policy has no words for who may read the audit log: {viewers}"
            ));
        } else if presence == Presence::ExactOnly {
            draft.note(format!(
                "{name} is left out, since listing only some of its users would revoke the others"
            ));
        } else if !can_name_object(name) {
            draft.note(format!("{name} is left out, since a policy cannot name it"));
        } else {
            return self.rule(name, object, draft);
        }
        None
    }

    /// The keys of the object's rule. There is no rule if none of the chosen principals has access.
    fn rule(&self, name: &'a ObjectName, object: ObjectId, draft: &mut Draft) -> Option<Rule> {
        let mut lists = LevelLists::new();
        let maybe_inherited = self.facts.level_that_may_be_inherited(name);
        let mut names_every_holder = true;
        let mut maybe_heirs = Vec::new();
        for entry in self.state.entries(object) {
            if entry.is_system_granted || !self.is_adopted(entry.grantee) {
                continue;
            }
            let holder = self.state.name(entry.grantee);
            if names::is_external(holder) && entry.privileges.highest() <= maybe_inherited {
                maybe_heirs.push(holder);
            } else if can_name_principal(holder) {
                lists
                    .entry(entry.privileges.highest())
                    .or_default()
                    .insert(holder);
            } else {
                names_every_holder = false;
                draft.note(format!(
                    "{name} is not exclusive, since a policy cannot name {holder}"
                ));
            }
        }
        if !maybe_heirs.is_empty() {
            names_every_holder = false;
            draft.note(format!(
                "{name} is not exclusive and leaves out {}, since Juju 4 does not show whether their \
                 `{}` is their own or that of {EVERYONE}",
                some_of(maybe_heirs, MAX_EXAMPLES),
                kinds::level_name(name.kind, maybe_inherited)
            ));
        }
        if self.chosen.is_none() {
            self.add_users_without_access(name, object, &mut lists, draft);
        } else if lists.is_empty() {
            return None;
        }

        let mut rule = Map::new();
        for (level, principals) in lists.into_iter().rev() {
            rule.insert(
                kinds::level_name(name.kind, level).to_owned(),
                json!(principals),
            );
        }
        if !names_every_holder {
            rule.insert(EXCLUSIVE.to_string(), json!(false));
        }
        Some(rule)
    }

    fn is_adopted(&self, principal: PrincipalId) -> bool {
        if Some(principal) == self.state.login {
            return false;
        }
        match &self.chosen {
            Some(chosen) => chosen.contains(&principal),
            None => true,
        }
    }

    /// Puts under `none` those who hold nothing now, and from whom an exclusive rule would not take
    /// a later grant unless it named them.
    fn add_users_without_access(
        &self,
        name: &'a ObjectName,
        object: ObjectId,
        lists: &mut LevelLists<'a>,
        draft: &mut Draft,
    ) {
        for user in self.spared_unless_named(name) {
            if !can_name_principal(user) || self.is_login_or_holder(user, object) {
                continue;
            }
            if name.kind == CONTROLLER && self.flavour == Flavour::Jaas {
                // JAAS has no `login` to take away. There that level means "not a superuser".
                lists.entry(Some(LOGIN)).or_default().insert(user);
            } else if self.has_access(user, object) {
                // A `none` would say that they have no access, which is not so.
                draft.note(format!(
                    "{user} reaches {name} without a grant, and so is not under `none`"
                ));
            } else {
                lists.entry(None).or_default().insert(user);
            }
        }
    }

    /// The object's owner and `everyone@external`, whom an exclusive rule leaves alone, and on a
    /// Juju controller every enabled user, since such a rule does not take `login`.
    fn spared_unless_named(&self, name: &'a ObjectName) -> Vec<&'a str> {
        let mut users = Vec::new();
        // Only a superuser could tell that an owner is no superuser, and so vouch for their `none`.
        users.extend(name.owner().filter(|_| self.facts.login.is_superuser));
        if !hides_everyone_on(self.flavour, name.kind) {
            users.push(EVERYONE);
        }
        if name.kind == CONTROLLER && self.flavour != Flavour::Jaas {
            for (_, principal) in self.state.principals() {
                if principal.exists && principal.is(CAN_LOG_IN) {
                    users.push(&principal.name);
                }
            }
        }
        users
    }

    fn is_login_or_holder(&self, user: &str, object: ObjectId) -> bool {
        let Some(id) = self.state.find_principal(&self.flavour.fold(user)) else {
            return false;
        };
        Some(id) == self.state.login || has_entry(self.state, id, object)
    }

    /// Whether the user reaches the object by any way, such as being a superuser.
    fn has_access(&self, user: &str, object: ObjectId) -> bool {
        let mut principal = self.state.find_principal(&self.flavour.fold(user));
        // An external user whom the server does not know has what `everyone@external` has.
        if principal.is_none() && names::is_external(user) {
            principal = self.state.find_principal(EVERYONE);
        }
        principal.is_some_and(|id| self.levels.level(id, object).is_some())
    }
}

/// Whether a policy that wrote this name would be read back as the same name.
fn can_name_object(name: &ObjectName) -> bool {
    ObjectName::parse(name.kind, &name.text).as_ref() == Ok(name)
}

fn can_name_principal(principal: &str) -> bool {
    names::parse_principal(principal).as_deref() == Ok(principal)
}
