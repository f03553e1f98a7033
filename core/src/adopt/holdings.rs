//! A state's entries, sorted by what one rule could say of them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{Cast, Reading};
use crate::draft::{Draft, RuleList};
use crate::model::Ownership;
use crate::model::{
    Entry, KindId, Object, ObjectId, Place, Presence, PrincipalId, Privileges, State,
};
use crate::words::some_of;

/// What one selector finds in one container: the selector's place in the vocabulary, and the container.
pub(super) type Shelf = (usize, Option<ObjectId>);

/// One thing that is true of a principal on some objects.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fact {
    pub list: RuleList,
    pub who: PrincipalId,
    pub with_option: bool,
    /// Empty for ownership.
    pub privilege: &'static str,
}

#[derive(Default)]
pub(super) struct Extent {
    /// The objects that a rule has to reach.
    pub objects: Vec<ObjectId>,
    /// The defaults for future objects that it has to set.
    pub futures: Vec<ObjectId>,
}

#[derive(Default)]
pub(super) struct Holdings {
    /// The objects in scope.
    pub shelves: FxHashMap<Shelf, Vec<ObjectId>>,
    pub facts: BTreeMap<(Shelf, Fact), Extent>,
    /// The columns by their table and its selector.
    pub columns: BTreeMap<(usize, ObjectId, Fact), Vec<ObjectId>>,
}

/// What `who` holds by all its entries that `counts`, and the part that it may pass on.
pub(super) fn held(
    entries: &[Entry],
    who: PrincipalId,
    counts: impl Fn(&Entry) -> bool,
) -> (Privileges, Privileges) {
    let own = entries[entries.partition_point(|entry| entry.grantee < who)..].iter();
    let own = own
        .take_while(|entry| entry.grantee == who)
        .filter(|entry| counts(entry));
    own.fold(Default::default(), |(all, grantable), entry| {
        (all | entry.privileges, grantable | entry.grantable)
    })
}

/// The widest selector for a kind, so that each object has one.
fn selector_of(state: &State, kind: KindId) -> Option<usize> {
    let selectors = state
        .vocabulary
        .selectors
        .iter()
        .enumerate()
        .filter(|(_, selector)| selector.kinds.contains(&kind));
    selectors
        .min_by_key(|(_, selector)| std::cmp::Reverse(selector.kinds.len()))
        .map(|(at, _)| at)
}

/// What everyone has on the object from its creation, unless a default or a revoke took it.
fn built_in(state: &State, object: &Object) -> Privileges {
    match (object.is_future(), state.everyone) {
        (true, Some(everyone)) => state
            .unset_future(object)
            .iter()
            .filter(|entry| entry.grantee == everyone)
            .map(|entry| entry.privileges)
            .collect(),
        _ => state.vocabulary.kind(object.kind).everyone_gets,
    }
}

/// Whether the object came with a package. Patterns also skip what is only a part of an ordinary object.
fn is_packaged(state: &State, id: ObjectId) -> bool {
    let is_passed = |id| state.object(id).presence == Presence::ExactOnly;
    is_passed(id)
        && state.kind(id).place != Place::Top
        && state.owner_follows.get(&id).copied().is_none_or(is_passed)
}

/// Each fact of one object that a rule has to state.
fn facts(state: &State, cast: &Cast, id: ObjectId) -> Vec<Fact> {
    let (object, kind, entries) = (state.object(id), state.kind(id), state.entries(id));
    let is_ordinary = !is_packaged(state, id);
    let mut facts = Vec::new();
    let mut add = |list, who, with_option, privileges| {
        facts.extend(kind.names(privileges).map(|privilege| Fact {
            list,
            who,
            with_option,
            privilege,
        }));
    };
    let mut grantees: Vec<_> = entries.iter().map(|entry| entry.grantee).collect();
    grantees.dedup();
    for who in grantees
        .into_iter()
        .filter(|who| cast.chosen.contains(who) && Some(*who) != object.owner)
    {
        let (mut privileges, grantable) = held(entries, who, |entry| !entry.is_system_granted);
        // An extension decides what everyone and the built-in roles have on its members.
        if !is_ordinary && state.principal(who).origin == crate::model::Origin::BuiltIn {
            continue;
        }
        // Stated as a pattern, these would undo the revoke in every later migration. A database is named exactly.
        if Some(who) == state.everyone && Some(object.kind) != state.vocabulary.database {
            privileges -= built_in(state, object);
        }
        add(RuleList::Grants, who, false, privileges - grantable);
        add(RuleList::Grants, who, true, grantable);
    }
    if let Some(everyone) = state
        .everyone
        .filter(|everyone| is_ordinary && cast.chosen.contains(everyone))
    {
        let is_database =
            Some(object.kind) == state.vocabulary.database && !kind.everyone_gets.is_empty();
        let usual = if is_database {
            kind.all
        } else {
            built_in(state, object)
        };
        add(
            RuleList::Revoke,
            everyone,
            false,
            usual - held(entries, everyone, |_| true).0,
        );
    }
    let has_own_owner =
        kind.has_owner && !state.is_column(id) && !state.owner_follows.contains_key(&id);
    let owner = object.owner.filter(|owner| {
        has_own_owner && object.presence == Presence::Ordinary && cast.chosen.contains(owner)
    });
    facts.extend(owner.map(|who| Fact {
        list: RuleList::Owners,
        who,
        with_option: false,
        privilege: "",
    }));
    facts
}

/// Whether a rule can state `fact` of the object under `selector`.
fn can_state(
    reading: &Reading<'_>,
    cast: &Cast,
    id: ObjectId,
    selector: usize,
    fact: Fact,
) -> bool {
    let (state, object) = (reading.state, reading.state.object(id));
    let selector = &state.vocabulary.selectors[selector];
    let name = object.name();
    let survives = !name.contains(['*', '?', '"']) && state.vocabulary.fold(name.trim()) == name;
    let kind = state.vocabulary.kind(selector.kinds[0]);
    let is_worded = match state.kind(id) {
        column if state.is_column(id) => kind.takes_columns(column),
        _ => fact.privilege.is_empty() || kind.find(fact.privilege).is_some(),
    };
    match object.is_future() {
        true => {
            let has_creator = object
                .owner
                .is_none_or(|creator| cast.named.contains(&creator));
            is_worded && selector.has_future && selector.kinds[0] == object.kind && has_creator
        }
        false => is_worded && (state.kind(id).place != Place::Standalone || survives),
    }
}

pub(super) fn gather(reading: &Reading<'_>, cast: &mut Cast, draft: &mut Draft) -> Holdings {
    let state = reading.state;
    let selectors: Vec<_> = (0..state.vocabulary.kinds.len())
        .map(|kind| selector_of(state, KindId(kind as u16)))
        .collect();
    let mut holdings = Holdings::default();
    let mut strays = BTreeMap::new();
    let [
        mut unstated,
        mut passed_on,
        mut weak_owners,
        mut passed_over,
    ] = [const { BTreeSet::new() }; 4];
    for (id, object) in state.objects() {
        let (kind, entries) = (state.kind(id), state.entries(id));
        let others = || {
            entries
                .iter()
                .filter(|entry| Some(entry.grantee) != object.owner && !entry.is_system_granted)
        };
        if !reading.scope.is_in_scope(id) {
            let others = others().filter(|_| object.presence != Presence::Follower);
            for entry in others.filter(|entry| cast.managed.contains(&entry.grantee)) {
                strays.entry(entry.grantee).or_insert(id);
            }
            continue;
        }
        let table = object.parent.filter(|_| state.is_column(id));
        let selector = selectors[usize::from(state.object(table.unwrap_or(id)).kind.0)];
        if let Some(selector) = selector.filter(|_| table.is_none() && !object.is_future()) {
            holdings
                .shelves
                .entry((selector, object.parent))
                .or_default()
                .push(id);
        }
        for fact in facts(state, cast, id) {
            match (
                selector.filter(|&selector| can_state(reading, cast, id, selector, fact)),
                table,
            ) {
                (Some(selector), Some(table)) => holdings
                    .columns
                    .entry((selector, table, fact))
                    .or_default()
                    .push(id),
                (Some(selector), None) => {
                    let extent = holdings
                        .facts
                        .entry(((selector, object.parent), fact))
                        .or_default();
                    if object.is_future() {
                        &mut extent.futures
                    } else {
                        &mut extent.objects
                    }
                    .push(id);
                }
                (None, _) => {
                    if fact.list == RuleList::Grants {
                        cast.release(
                            state,
                            fact.who,
                            &format!("its privileges on {}", state.describe_fully(id)),
                            draft,
                        );
                    }
                    unstated.insert(state.describe_fully(id));
                }
            }
        }
        let differs = |everyone| held(entries, everyone, |_| true).0 != kind.everyone_gets;
        if is_packaged(state, id)
            && state
                .everyone
                .filter(|everyone| cast.chosen.contains(everyone))
                .is_some_and(differs)
        {
            passed_over.insert(state.describe_fully(id));
        }
        let from_others = others()
            .filter(|entry| entry.grantor.is_some() && cast.chosen.contains(&entry.grantee));
        passed_on.extend(from_others.map(|entry| {
            format!(
                "{} on {}",
                state.name(entry.grantee),
                state.describe_fully(id)
            )
        }));
        let has_entries = state.vocabulary.ownership == Ownership::Listed
            && table.is_none()
            && object.presence == Presence::Ordinary;
        if object.owner.is_some_and(|owner| {
            has_entries
                && cast.chosen.contains(&owner)
                && !held(entries, owner, |_| true).0.contains(kind.all)
        }) {
            weak_owners.insert(state.describe_fully(id));
        }
    }
    cast.strays = strays
        .into_iter()
        .filter(|(who, _)| cast.managed.contains(who))
        .collect();
    for (what, sentence) in [
        (unstated, "a policy has no words for some of the access to"),
        (
            passed_on,
            "a policy names no grantor, so a grant that a role passed on would come back as the owner's:",
        ),
        (
            weak_owners,
            "a policy cannot say that an owner gave up privileges of its own, as on",
        ),
        (
            passed_over,
            "what everyone holds or lacks on the members of extensions is not stated, nor restored:",
        ),
    ] {
        draft
            .notes
            .extend((!what.is_empty()).then(|| format!("{sentence} {}", some_of(what, 10))));
    }
    holdings
}
