//! Giving two readings of one system the same ids, so that they can be compared as the two sides of
//! a plan are.
//!
//! Principals and objects are matched by name. Say the old side has the tables `a` and `b`, and the
//! new one `b` and `c`. Both results then have `b`, `c` and `a`, in that order. In the old one `c`
//! is [absent](Presence::Absent), and in the new one `a`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::unread::{Side, Sight, Unread};
use crate::error::Result;
use crate::model::{AclId, KindId, Object, ObjectId, Presence, PrincipalId, Renumbering, State};

pub(super) struct Aligned {
    pub old: State,
    pub new: State,
}

/// One object, by its id on each side that has it.
struct Pair {
    old: Option<ObjectId>,
    new: Option<ObjectId>,
    /// The position of the pair that holds it.
    parent: Option<usize>,
}

impl Aligned {
    pub fn new(old: &State, new: &State, unread: &Unread<'_>) -> Result<Self> {
        let mut old_copy = Renumbered::new(unread.old, unread);
        let mut new_copy = Renumbered::new(unread.new, unread);

        let pairs = pair_up(old, new);
        let mut aligned_ids: Vec<Option<ObjectId>> = Vec::with_capacity(pairs.len());
        let is_needed = needed_pairs(&pairs, old, new);
        for (pair, is_needed) in pairs.iter().zip(is_needed) {
            let sample = match (pair.new, pair.old) {
                (Some(id), _) if is_needed => new.object(id),
                (_, Some(id)) if is_needed => old.object(id),
                _ => {
                    aligned_ids.push(None);
                    continue;
                }
            };
            let mut blank = sample.clone();
            blank.parent = pair.parent.and_then(|parent| aligned_ids[parent]);
            blank.owner = None;
            blank.acl = AclId::default();
            blank.presence = Presence::Absent;

            let id = if is_comparable(pair, &pairs, sample.kind, unread) {
                old_copy.add_object(pair.old, blank.clone())?;
                new_copy.add_object(pair.new, blank)?
            } else {
                old_copy.state.add_object(blank.clone());
                new_copy.state.add_object(blank)
            };
            aligned_ids.push(Some(id));
        }

        Ok(Self {
            old: old_copy.finish()?,
            new: new_copy.finish()?,
        })
    }
}

/// Every object of either side that is not just for later, each after its parent.
fn pair_up(old: &State, new: &State) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let mut positions_of_new = vec![None; new.objects().len()];
    for (id, object) in new.objects() {
        if !object.is_for_later() {
            positions_of_new[id.index()] = Some(pairs.len());
            pairs.push(Pair {
                old: None,
                new: Some(id),
                parent: object.parent.and_then(|id| positions_of_new[id.index()]),
            });
        }
    }

    let mut positions_of_old = vec![None; old.objects().len()];
    for (id, object) in old.objects() {
        if object.is_for_later() {
            continue;
        }
        let same = new.find_same_object(old, id);
        match same.and_then(|same| positions_of_new[same.index()]) {
            Some(position) if pairs[position].old.is_none() => {
                pairs[position].old = Some(id);
                positions_of_old[id.index()] = Some(position);
            }
            _ => {
                positions_of_old[id.index()] = Some(pairs.len());
                pairs.push(Pair {
                    old: Some(id),
                    new: None,
                    parent: object.parent.and_then(|id| positions_of_old[id.index()]),
                });
            }
        }
    }
    pairs
}

/// Leaves out what both sides have only on demand, or else each new table would bring a line for
/// its row type. Columns stay where a view or a routine may show some and not others.
fn needed_pairs(pairs: &[Pair], old: &State, new: &State) -> Vec<bool> {
    let needed_by_old = needed_objects(old);
    let needed_by_new = needed_objects(new);
    let mut is_needed = vec![false; pairs.len()];
    for (index, pair) in pairs.iter().enumerate().rev() {
        is_needed[index] |= pair.old.is_some_and(|id| needed_by_old[id.index()])
            || pair.new.is_some_and(|id| needed_by_new[id.index()]);
        if let Some(parent) = pair.parent {
            is_needed[parent] |= is_needed[index];
        }
    }
    is_needed
}

/// For each object, whether this side needs it.
fn needed_objects(state: &State) -> Vec<bool> {
    let mut is_needed = Vec::from_iter(state.objects().map(|(_, object)| !object.is_on_demand));
    let mut used = FxHashSet::default();
    for dependency in &state.dependencies.all {
        used.extend([dependency.dependent, dependency.object]);
    }
    for column in used.into_iter().flat_map(|id| state.columns(id)) {
        is_needed[column.index()] = true;
    }
    is_needed
}

/// Whether both sides know enough of the object for a difference to be a change.
fn is_comparable(pair: &Pair, pairs: &[Pair], kind: KindId, unread: &Unread<'_>) -> bool {
    let mut around_old = Vec::new();
    let mut around_new = Vec::new();
    let mut parent = pair.parent;
    while let Some(position) = parent {
        around_old.extend(pairs[position].old);
        around_new.extend(pairs[position].new);
        parent = pairs[position].parent;
    }
    let old_sight = unread.sight(unread.old, kind, &around_old);
    let new_sight = unread.sight(unread.new, kind, &around_new);
    let is_on_both = pair.old.is_some() && pair.new.is_some();
    let is_in_sight = match old_sight.max(new_sight) {
        Sight::Clear => true,
        Sight::Partial => is_on_both,
        Sight::None => false,
    };
    is_in_sight
        && !hides_grants(unread.old.state, pair.old)
        && !hides_grants(unread.new.state, pair.new)
}

/// An unreadable database hides only its contents, and any other object also its own grants.
fn hides_grants(state: &State, id: Option<ObjectId>) -> bool {
    id.is_some_and(|id| state.object(id).presence == Presence::Unreadable && !state.is_database(id))
}

/// One side, as it gets its new ids.
struct Renumbered<'a> {
    original: &'a State,
    unread: &'a Unread<'a>,
    state: State,
    ids: Renumbering,
    /// The principals of which the other side may have missed everything.
    out_of_sight: FxHashSet<PrincipalId>,
    acls: FxHashMap<(AclId, KindId), AclId>,
    /// The tables, by their new ids, whose columns this side has read.
    with_columns: FxHashSet<ObjectId>,
}

impl<'a> Renumbered<'a> {
    /// Starts with the principals of both sides.
    fn new(side: Side<'a>, unread: &'a Unread<'a>) -> Self {
        let original = side.state;
        let mut state = State::new(original.vocabulary.clone());
        for either in [unread.new.state, unread.old.state] {
            for (_, principal) in either.principals() {
                let id = state.intern(&principal.name);
                state.principal_mut(id).kind = principal.kind;
                state.principal_mut(id).origin = principal.origin;
            }
        }
        let mut ids = Renumbering {
            principals: Vec::new(),
            objects: vec![None; original.objects().len()],
        };
        let mut out_of_sight = FxHashSet::default();
        for (_, principal) in original.principals() {
            let id = state.intern(&principal.name);
            ids.principals.push(id);
            if unread.is_in_sight(&principal.name) {
                *state.principal_mut(id) = principal.clone();
            } else {
                out_of_sight.insert(id);
            }
        }
        Self {
            original,
            unread,
            state,
            ids,
            out_of_sight,
            acls: FxHashMap::default(),
            with_columns: FxHashSet::default(),
        }
    }

    /// Adds `blank` with what this side says of it, if it has it as `original`.
    fn add_object(&mut self, original: Option<ObjectId>, mut blank: Object) -> Result<ObjectId> {
        if let Some(id) = original {
            let object = self.original.object(id);
            blank.owner = self.ids.optional_principal(object.owner)?;
            blank.acl = self.acl(object)?;
            blank.presence = object.presence;
        } else if self.state.vocabulary.is_column(blank.kind)
            && let Some(table) = blank.parent
            && self.state.object(table).presence != Presence::Absent
            && !self.with_columns.contains(&table)
        {
            // A column with no grant need not have been read, and has what its table has.
            blank.owner = self.state.object(table).owner;
            blank.presence = Presence::Ordinary;
        }
        let added = self.state.add_object(blank);
        if let Some(id) = original {
            self.ids.objects[id.index()] = Some(added);
            if self.original.columns(id).next().is_some() {
                self.with_columns.insert(added);
            }
        }
        Ok(added)
    }

    fn acl(&mut self, object: &Object) -> Result<AclId> {
        let key = (object.acl, object.kind);
        if let Some(&acl) = self.acls.get(&key) {
            return Ok(acl);
        }
        let unread = self.unread.privileges(object.kind);
        let mut entries = self.ids.entries(self.original.acl(object.acl))?;
        entries.retain(|entry| !self.out_of_sight.contains(&entry.grantee));
        for entry in &mut entries {
            entry.privileges -= unread;
            entry.grantable -= unread;
        }
        let acl = self.state.add_acl(entries);
        self.acls.insert(key, acl);
        Ok(acl)
    }

    fn finish(mut self) -> Result<State> {
        self.state.copy_details(self.original, &self.ids)?;
        self.state.memberships.retain(|row| {
            !self.out_of_sight.contains(&row.role) && !self.out_of_sight.contains(&row.member)
        });
        // A plan says nothing of what its own login could grant itself. A diff has no such login.
        self.state.login = None;
        self.state.reader = None;
        Ok(self.state)
    }
}
