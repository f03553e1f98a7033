//! A state's entries, sorted by what one rule could say of them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::facts::{self, Fact, Held, is_packaged};
use super::{ImportedRoles, Reading};
use crate::draft::{Draft, RuleList};
use crate::model::{Entry, KindId, ObjectId, Ownership, Presence, PrincipalId, State};
use crate::words::some_of;

/// What one selector finds in one container: `tables` in the schema `sales`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SelectorGroup {
    /// The selector's index in the vocabulary.
    pub selector: usize,
    pub container: Option<ObjectId>,
}

/// A fact within one group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GroupFact {
    pub group: SelectorGroup,
    pub fact: Fact,
}

/// A fact about some columns of one table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ColumnFact {
    pub selector: usize,
    pub table: ObjectId,
    pub fact: Fact,
}

/// What a fact is true of.
#[derive(Default)]
pub(super) struct Extent {
    /// The objects that a rule has to reach, in the order of their ids.
    pub objects: Vec<ObjectId>,
    /// The defaults for future objects that it has to set.
    pub futures: Vec<ObjectId>,
    /// The stand-in for an inherited grant or a future owner, which takes a rule of its own.
    pub stand_in: Option<ObjectId>,
}

#[derive(Default)]
pub(super) struct Holdings {
    /// The objects in scope.
    pub groups: FxHashMap<SelectorGroup, Vec<ObjectId>>,
    pub facts: BTreeMap<GroupFact, Extent>,
    pub columns: BTreeMap<ColumnFact, Vec<ObjectId>>,
    /// One sample for each managed role that has access out of scope.
    pub out_of_scope_grants: BTreeMap<PrincipalId, ObjectId>,
}

/// Also makes external each role that holds something which no rule can state.
pub(super) fn gather(
    reading: &Reading<'_>,
    imported: &mut ImportedRoles,
    draft: &mut Draft,
) -> Holdings {
    let state = reading.state;
    let mut selectors = Vec::new();
    for kind in 0..state.vocabulary.kinds.len() {
        selectors.push(widest_selector(state, KindId(kind as u16)));
    }

    let mut holdings = Holdings::default();
    let mut omissions = Omissions::default();
    for (id, object) in state.objects() {
        if !reading.scope.is_in_scope(id) {
            holdings.add_out_of_scope(state, id);
            continue;
        }
        // A column is named through its table.
        let table = if state.is_column(id) {
            object.parent
        } else {
            None
        };
        let selector = selectors[usize::from(state.object(table.unwrap_or(id)).kind.0)];
        if let Some(selector) = selector
            && table.is_none()
            && !object.is_stand_in()
        {
            holdings
                .groups
                .entry(SelectorGroup {
                    selector,
                    container: object.parent,
                })
                .or_default()
                .push(id);
        }

        for fact in facts::of_object(state, imported, id) {
            if let Some(selector) = selector
                && fact.can_be_stated(state, imported, id, &state.vocabulary.selectors[selector])
            {
                holdings.add(state, selector, fact, id);
                continue;
            }
            if fact.list == RuleList::Grants || object.is_future_owner() {
                let what = format!("its privileges on {}", state.describe_fully(id));
                imported.make_external(state, fact.who, &what, draft);
            }
            omissions.without_words.insert(state.describe_fully(id));
        }
        omissions.add(state, imported, id);
    }

    holdings
        .out_of_scope_grants
        .retain(|who, _| imported.managed.contains(who));
    omissions.note(draft);
    holdings
}

/// The first of the selectors with the most kinds that finds `kind`, so that each object has one.
fn widest_selector(state: &State, kind: KindId) -> Option<usize> {
    let mut widest = None;
    let mut width = 0;
    for (index, selector) in state.vocabulary.selectors.iter().enumerate() {
        if selector.kinds.contains(&kind) && selector.kinds.len() > width {
            widest = Some(index);
            width = selector.kinds.len();
        }
    }
    widest
}

/// The entries on an object that somebody granted to others than its owner.
fn grants_on(state: &State, id: ObjectId) -> impl Iterator<Item = &Entry> {
    let owner = state.object(id).owner;
    state
        .entries(id)
        .iter()
        .filter(move |entry| Some(entry.grantee) != owner && !entry.is_system_granted)
}

impl Holdings {
    fn add(&mut self, state: &State, selector: usize, fact: Fact, id: ObjectId) {
        let object = state.object(id);
        if let Some(table) = object.parent
            && state.is_column(id)
        {
            self.columns
                .entry(ColumnFact {
                    selector,
                    table,
                    fact,
                })
                .or_default()
                .push(id);
            return;
        }
        let group = SelectorGroup {
            selector,
            container: object.parent,
        };
        let extent = self.facts.entry(GroupFact { group, fact }).or_default();
        if object.is_future() {
            extent.futures.push(id);
        } else if object.is_stand_in() {
            extent.stand_in = Some(id);
        } else {
            extent.objects.push(id);
        }
    }

    fn add_out_of_scope(&mut self, state: &State, id: ObjectId) {
        // An extension's partition only has what its parent has.
        if state.object(id).presence != Presence::Follower {
            for entry in grants_on(state, id) {
                self.out_of_scope_grants.entry(entry.grantee).or_insert(id);
            }
        }
    }
}

/// What the policy will not say of the state, in words.
#[derive(Default)]
struct Omissions {
    without_words: BTreeSet<String>,
    passed_on: BTreeSet<String>,
    weak_owners: BTreeSet<String>,
    everyone_on_packaged: BTreeSet<String>,
}

impl Omissions {
    fn add(&mut self, state: &State, imported: &ImportedRoles, id: ObjectId) {
        let object = state.object(id);
        let kind = state.kind(id);
        if is_packaged(state, id)
            && let Some(everyone) = imported.everyone(state)
            && Held::by(state, id, everyone).privileges != kind.everyone_gets
        {
            self.everyone_on_packaged.insert(state.describe_fully(id));
        }
        for entry in grants_on(state, id) {
            if entry.grantor.is_some() && imported.chosen.contains(&entry.grantee) {
                self.passed_on.insert(format!(
                    "{} on {}",
                    state.name(entry.grantee),
                    state.describe_fully(id)
                ));
            }
        }
        if let Some(owner) = object.owner
            && state.vocabulary.ownership == Ownership::Listed
            && !state.is_column(id)
            && object.presence == Presence::Ordinary
            && imported.chosen.contains(&owner)
            && !Held::by(state, id, owner).privileges.contains(kind.all)
        {
            self.weak_owners.insert(state.describe_fully(id));
        }
    }

    fn note(self, draft: &mut Draft) {
        note_some(
            draft,
            "a policy has no words for some of the access to",
            self.without_words,
        );
        note_some(
            draft,
            "a policy names no grantor, so a grant that a role passed on would come back as the \
             owner's:",
            self.passed_on,
        );
        note_some(
            draft,
            "a policy cannot say that an owner gave up privileges of its own, as on",
            self.weak_owners,
        );
        note_some(
            draft,
            "what everyone holds or lacks on the members of extensions is not stated, nor restored:",
            self.everyone_on_packaged,
        );
    }
}

fn note_some(draft: &mut Draft, lead: &str, examples: BTreeSet<String>) {
    if !examples.is_empty() {
        draft.note(format!("{lead} {}", some_of(examples, 10)));
    }
}
