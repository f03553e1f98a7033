//! The state's dependencies, indexed by both of their ends.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Dependency, ObjectId, Rights, State};
use crate::words::some_of;

/// How many routines a sentence names.
pub(super) const MOST_NAMED: usize = 5;

/// Which objects use which.
pub(super) struct Uses<'a> {
    by_dependent: Index<'a>,
    by_object: Index<'a>,
}

type Index<'a> = FxHashMap<ObjectId, Vec<&'a Dependency>>;

impl<'a> Uses<'a> {
    pub fn new(state: &'a State) -> Self {
        let mut uses = Self {
            by_dependent: Index::default(),
            by_object: Index::default(),
        };
        for dependency in &state.dependencies.all {
            let made = uses.by_dependent.entry(dependency.dependent).or_default();
            made.push(dependency);
            let received = uses.by_object.entry(dependency.object).or_default();
            received.push(dependency);
        }
        uses
    }

    /// What the object does to others.
    pub fn made_by(&self, dependent: ObjectId) -> &[&'a Dependency] {
        look_up(&self.by_dependent, dependent)
    }

    /// What others do to the object.
    pub fn of(&self, object: ObjectId) -> &[&'a Dependency] {
        look_up(&self.by_object, object)
    }
}

fn look_up<'i, 'a>(index: &'i Index<'a>, id: ObjectId) -> &'i [&'a Dependency] {
    match index.get(&id) {
        Some(dependencies) => dependencies,
        None => &[],
    }
}

/// The blind spot of the routines that build their SQL as they run, with other rights than those of
/// whoever sets them off.
pub(crate) fn opaque_routines(state: &State) -> Option<String> {
    let opaque = &state.dependencies.opaque;
    if opaque.is_empty() {
        return None;
    }
    let mut pending = Vec::new();
    for dependency in &state.dependencies.all {
        if matches!(dependency.rights, Rights::Definer | Rights::Stored) {
            pending.push(dependency.object);
        }
    }
    let uses = Uses::new(state);
    let mut run_for_others = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if run_for_others.insert(id) {
            pending.extend(uses.made_by(id).iter().map(|next| next.object));
        }
    }

    let mut names = BTreeSet::new();
    for (&id, &rights) in opaque {
        if rights != Rights::Caller || run_for_others.contains(&id) {
            names.insert(state.describe_fully(id));
        }
    }
    if names.is_empty() {
        return None;
    }
    Some(format!(
        "these run SQL that cannot be followed, such as what is built at run time, with an owner's \
         rights: {}",
        some_of(names, MOST_NAMED)
    ))
}
