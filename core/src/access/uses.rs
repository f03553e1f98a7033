//! The state's dependencies, indexed by both of their ends.

use rustc_hash::FxHashMap;

use crate::model::{Dependency, ObjectId, State};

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
