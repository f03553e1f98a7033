//! From a controller to the section that describes it.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::Result;
use regrant_core::backend::{Draft, ObjectId, Presence, PrincipalId, Reading, State, some_of};
use serde_json::{Map, Value, json};

use crate::SHOWN;
use crate::connect::Flavour;
use crate::kinds::{self, AUDIT_LOG, CLOUD, CONTROLLER, LOGIN, OFFER};
use crate::names::{self, EVERYONE, Name};
use crate::read::{flavour_of, name_of};
use crate::script::Effective;
use crate::section::{CONTROLLER_KEY, OBJECT_KEYS};

pub(crate) fn write(reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
    let state = reading.state;
    let flavour = flavour_of(state);
    let chosen = reading.chosen(|pattern| flavour.fold(pattern))?;
    let importer = Importer {
        state,
        flavour,
        effective: Effective::new(state, flavour),
        chosen,
    };
    draft.keys.extend(
        state
            .login
            .map(|login| ("ignore".to_owned(), json!([state.name(login)]))),
    );
    draft.keys.extend(
        importer
            .chosen
            .is_some()
            .then(|| ("exclusive".to_owned(), json!(false))),
    );

    let objects: BTreeMap<Name, ObjectId> = state
        .objects()
        .map(|(id, _)| (name_of(state, id), id))
        .collect();
    for (name, id) in objects
        .into_iter()
        .filter(|(_, id)| state.object(*id).presence != Presence::Unreadable)
    {
        if name.kind == AUDIT_LOG {
            let viewers = state
                .entries(id)
                .iter()
                .map(|entry| state.name(entry.grantee));
            draft.note(format!(
                "a policy has no words for who may read the audit log: {}",
                some_of(viewers, SHOWN)
            ));
        } else if state.object(id).presence == Presence::ExactOnly {
            draft.note(format!(
                "{name} is left out, since listing only some of its users would revoke the others"
            ));
        } else if Name::parse(name.kind, &name.text).is_ok_and(|read| read == name) {
            let Some(listing) = importer.listing(&name, id, draft) else {
                continue;
            };
            match OBJECT_KEYS.iter().find(|(_, kind)| *kind == name.kind) {
                Some((key, _)) => {
                    draft.keys.entry(*key).or_insert_with(|| json!({}))[&name.text] = listing
                }
                None => drop(draft.keys.insert(CONTROLLER_KEY.to_owned(), listing)),
            }
        } else {
            draft.note(format!("{name} is left out, since a policy cannot name it"));
        }
    }
    if state.memberships.iter().any(|row| !row.is_fixed) {
        draft.note("a policy does not set the members of JAAS's groups and roles");
    }
    Ok(())
}

struct Importer<'a> {
    state: &'a State,
    flavour: Flavour,
    effective: Effective<'a>,
    /// Whom `--role` asks for, if not everyone.
    chosen: Option<BTreeSet<PrincipalId>>,
}

impl Importer<'_> {
    fn listing(&self, name: &Name, object: ObjectId, draft: &mut Draft) -> Option<Value> {
        let state = self.state;
        let is_written = |id: &PrincipalId| {
            Some(*id) != state.login
                && self
                    .chosen
                    .as_ref()
                    .is_none_or(|chosen| chosen.contains(id))
        };
        let mut levels: BTreeMap<Option<usize>, BTreeSet<&str>> = BTreeMap::new();
        let mut is_whole = true;
        for entry in state
            .entries(object)
            .iter()
            .filter(|entry| !entry.is_fixed && is_written(&entry.grantee))
        {
            let holder = state.name(entry.grantee);
            if can_name(holder) {
                levels
                    .entry(entry.privileges.highest())
                    .or_default()
                    .insert(holder);
            } else {
                is_whole = false;
                draft.note(format!(
                    "{name} is not exclusive, since a policy cannot name {holder}"
                ));
            }
        }
        if self.chosen.is_none() {
            // JAAS has no `login` to take away, and says "no administrator" that way.
            let nothing =
                (name.kind == CONTROLLER && self.flavour == Flavour::Jaas).then_some(LOGIN);
            for user in self.kept_out(name, object) {
                // A `none` would say that they have no access.
                if nothing.is_some() || !self.has_access(user, object) {
                    levels.entry(nothing).or_default().insert(user);
                } else {
                    draft.note(format!(
                        "{user} reaches {name} without a grant, and so is not under `none`"
                    ));
                }
            }
        } else if levels.is_empty() {
            return None;
        }
        let lists = levels
            .into_iter()
            .rev()
            .map(|(level, users)| (kinds::level_name(name.kind, level).to_owned(), json!(users)));
        let mut listing: Map<String, Value> = lists.collect();
        listing.extend((!is_whole).then(|| ("exclusive".to_owned(), json!(false))));
        Some(listing.into())
    }

    /// Whether the user reaches the object by any way, such as being a superuser.
    fn has_access(&self, user: &str, object: ObjectId) -> bool {
        let known = self.state.find_principal(&self.flavour.fold(user));
        let stand_in = self
            .state
            .find_principal(EVERYONE)
            .filter(|_| names::is_external(user));
        known
            .or(stand_in)
            .is_some_and(|id| self.effective.level(id, object).is_some())
    }

    /// Those who hold nothing on an object, and from whom leaving them out would not take a later grant.
    fn kept_out<'a>(&'a self, name: &'a Name, object: ObjectId) -> impl Iterator<Item = &'a str> {
        let state = self.state;
        let hides_everyone = self.flavour == Flavour::Juju4 && matches!(name.kind, OFFER | CLOUD);
        let has_floor = name.kind == CONTROLLER && self.flavour != Flavour::Jaas;
        let accounts = state
            .principals()
            .filter(move |(_, known)| has_floor && known.exists && known.is("login"));
        let spared = name
            .owner()
            .into_iter()
            .chain((!hides_everyone).then_some(EVERYONE));
        let is_accounted_for = move |user: &str| {
            let id = state.find_principal(&self.flavour.fold(user));
            id == state.login
                || state
                    .entries(object)
                    .iter()
                    .any(|entry| Some(entry.grantee) == id)
        };
        spared
            .chain(accounts.map(|(_, known)| &*known.name))
            .filter(move |user| can_name(user) && !is_accounted_for(user))
    }
}

fn can_name(principal: &str) -> bool {
    names::principal(principal).is_ok_and(|read| read == principal)
}
