//! The ways to data that cannot be followed, gathered into a sentence for each reason.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Hidden, ObjectId, RoleGraph, State, some_of};

use crate::authority::held_roles;
use crate::definition::Name;
use crate::kinds::{self, IMPORTED_PRIVILEGES};

/// How many views a sentence names. Nothing else tells which they are.
const MOST_VIEWS: usize = 20;
/// How many objects it names where their kind tells which they are.
const MOST_EXAMPLES: usize = 3;

/// Why it is not known all that an object reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    Secure,
    NoMonitor,
    NotListed,
    Unclear,
    Unresolved,
    Function,
    Stage,
    /// Nothing of its kind is followed.
    Kind,
}

impl Reason {
    /// The words before the names.
    fn sentence(self) -> &'static str {
        match self {
            Self::Secure => "what a secure view reads is shown only to its owner",
            Self::NoMonitor => "what a dynamic table reads is shown only with MONITOR on it",
            Self::NotListed => "no listing gave the definition of these, so they are not followed",
            Self::Unclear => "these are not fully understood, and may read more than they name",
            Self::Unresolved => "these read something that cannot be found",
            Self::Function => "these call a user-defined function, which is not followed",
            Self::Stage => "these read files in a stage, which is not followed",
            Self::Kind => "are not followed to the tables that they read",
        }
    }
}

pub(super) struct Unfollowed {
    /// A sentence for each statement that failed or was cut, and so may hide a way through a view.
    failures: Vec<String>,
    objects: BTreeMap<Reason, BTreeSet<ObjectId>>,
    /// By view, the first name in it that means nothing.
    unresolved: BTreeMap<ObjectId, Name>,
}

impl Unfollowed {
    pub fn new(failures: Vec<String>) -> Self {
        Self {
            failures,
            objects: BTreeMap::new(),
            unresolved: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, reason: Reason, object: ObjectId) {
        self.objects.entry(reason).or_default().insert(object);
    }

    pub fn add_unresolved(&mut self, view: ObjectId, name: &Name) {
        self.add(Reason::Unresolved, view);
        self.unresolved.entry(view).or_insert_with(|| name.clone());
    }

    /// The state must have its entries and memberships.
    pub fn add_to(self, state: &mut State) {
        for failure in &self.failures {
            add_blind_spot(state, failure, &[None]);
        }
        for (&reason, objects) in &self.objects {
            let mut names = BTreeSet::new();
            for &id in objects {
                names.insert(self.describe(state, reason, id));
            }
            let sentence = if reason == Reason::Kind {
                let kinds = plurals(state, objects);
                let examples = some_of(names, MOST_EXAMPLES);
                format!("{kinds} {}: {examples}", reason.sentence())
            } else {
                format!("{}: {}", reason.sentence(), some_of(names, MOST_VIEWS))
            };
            let containers = match reason {
                Reason::NotListed => vec![None],
                Reason::NoMonitor => {
                    let schemas = schemas_within_reach(state, objects);
                    schemas.into_iter().map(Some).collect()
                }
                _ => Vec::new(),
            };
            add_blind_spot(state, &sentence, &containers);
        }
    }

    fn describe(&self, state: &State, reason: Reason, id: ObjectId) -> String {
        let object = state.describe(id);
        let (Reason::Unresolved, Some(name)) = (reason, self.unresolved.get(&id)) else {
            return object;
        };
        let mut parts = Vec::new();
        for part in &name.parts {
            parts.push(state.vocabulary.spell(part));
        }
        format!("{object} ({})", parts.join("."))
    }
}

/// The kinds of the objects in words: "functions, procedures and streams".
fn plurals(state: &State, objects: &BTreeSet<ObjectId>) -> String {
    let kinds: BTreeSet<&str> = objects.iter().map(|&id| state.kind(id).plural).collect();
    match Vec::from_iter(kinds).as_slice() {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        only => only.concat(),
    }
}

/// `containers` are where it may lead, with `None` for anywhere. A blind spot that a stronger role
/// would have too gets none, so that it changes no exit code.
fn add_blind_spot(state: &mut State, sentence: &str, containers: &[Option<ObjectId>]) {
    if !state.blind_spots.iter().any(|known| known == sentence) {
        state.blind_spots.push(sentence.to_owned());
    }
    let dependencies = state.dependencies_mut();
    dependencies.blind_spots.push(sentence.to_owned());
    for &container in containers {
        dependencies.hidden.push(Hidden {
            container,
            kinds: kinds::relations(),
            blind_spot: sentence.to_owned(),
        });
    }
}

/// The schemas that these dynamic tables may copy from: those in which their owners can read
/// something, directly or through views. A `forbid` rule about any other is not in doubt.
fn schemas_within_reach(state: &State, dynamic_tables: &BTreeSet<ObjectId>) -> BTreeSet<ObjectId> {
    let mut owners = Vec::new();
    for &id in dynamic_tables {
        owners.extend(state.object(id).owner);
    }
    let roles = held_roles(state, &RoleGraph::of(state), owners);
    let holds = |id: ObjectId, privilege: &str| {
        let needed = state.kind(id).set(&[privilege]);
        let mut entries = state.entries_with_implied(id).into_iter();
        entries.any(|entry| roles.contains(entry.grantee) && entry.privileges.overlaps(needed))
    };

    let mut pending = Vec::new();
    for (id, object) in state.objects() {
        if !kinds::info(object.kind).is_relation || object.is_stand_in() {
            continue;
        }
        let is_owned = object.owner.is_some_and(|owner| roles.contains(owner));
        let database = state.database_of(id);
        let is_shared = database.is_some_and(|database| holds(database, IMPORTED_PRIVILEGES));
        if is_owned || is_shared || holds(id, "select") {
            pending.push(id);
        }
    }

    let mut sources: BTreeMap<ObjectId, Vec<ObjectId>> = BTreeMap::new();
    for dependency in &state.dependencies.all {
        let of_view = sources.entry(dependency.dependent).or_default();
        of_view.push(dependency.object);
    }
    let mut schemas = BTreeSet::new();
    while let Some(id) = pending.pop() {
        schemas.extend(state.object(id).parent);
        pending.extend(sources.remove(&id).unwrap_or_default());
    }
    schemas
}
