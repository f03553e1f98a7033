//! The store as JAAS shows it: relation tuples.
//!
//! A tuple reads as a sentence. `group-dba#member`, `reader`, `model-admin/sales` says that the
//! members of the group dba can read that model. Its first part is the holder, though JAAS calls it
//! the object.

use serde::{Deserialize, Serialize};

use super::Object;
use super::level::Level;
use super::store::Store;
use super::tags::{self, TagForm, holder_tag, target_tag};

/// A tuple as it is written on the wire and in a seed.
#[derive(Clone, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(deny_unknown_fields)]
pub(super) struct Tuple {
    pub object: String,
    pub relation: String,
    pub target_object: String,
}

/// A tuple whose tags have been looked up.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Grant {
    pub holder: String,
    pub level: Level,
    pub target: Object,
}

/// A tuple as it is stored.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Resolved {
    Live(Grant),
    /// It names something that has gone. Its tags are by UUID.
    Stale(Tuple),
}

/// Why a tuple cannot be stored.
#[derive(Debug, thiserror::Error)]
pub(super) enum TupleError {
    /// JIMM cannot look a tag up. It finds this out before it writes anything.
    #[error("failed to parse tuple {part} key {tag}: {reason}")]
    Tag {
        part: &'static str,
        tag: String,
        reason: String,
    },
    /// OpenFGA's model has no place for the tuple.
    #[error("{0}")]
    Invalid(String),
}

impl Tuple {
    fn new(object: String, relation: &str, target_object: &str) -> Self {
        Self {
            object,
            relation: relation.into(),
            target_object: target_object.into(),
        }
    }

    /// Looks up the tuple's tags, and checks that its target can have that relation and holder.
    pub fn resolve(&self, store: &Store) -> Result<Resolved, TupleError> {
        let is_stale =
            tags::is_gone(store, &self.object) || tags::is_gone(store, &self.target_object);
        if is_stale && !self.object.is_empty() {
            return Ok(Resolved::Stale(self.convert(store, TagForm::Uuid)?));
        }
        let target =
            tags::target(store, &self.target_object).map_err(|reason| self.bad_target(reason))?;
        let holder = tags::holder(store, &self.object).map_err(|reason| self.bad_object(reason))?;
        let levels = target.levels_ascending(store.version);
        let Some(&level) = levels
            .iter()
            .find(|level| level.relation() == self.relation)
        else {
            let message = format!("relation {:?} is not valid for {target}", self.relation);
            return Err(TupleError::Invalid(message));
        };
        if !target.admits(&holder) {
            let message = format!("{} cannot be a member of {target}", self.object);
            return Err(TupleError::Invalid(message));
        }
        Ok(Resolved::Live(Grant {
            holder,
            level,
            target,
        }))
    }

    /// The same tuple with its tags in this form. A filter's empty `object` stays empty.
    pub fn convert(&self, store: &Store, form: TagForm) -> Result<Self, TupleError> {
        let target = tags::convert(store, &self.target_object, form)
            .map_err(|reason| self.bad_target(reason))?;
        let object = match self.object.as_str() {
            "" => String::new(),
            tag => tags::convert(store, tag, form).map_err(|reason| self.bad_object(reason))?,
        };
        Ok(Self::new(object, &self.relation, &target))
    }

    fn bad_object(&self, reason: String) -> TupleError {
        TupleError::Tag {
            part: "object",
            tag: self.object.clone(),
            reason,
        }
    }

    fn bad_target(&self, reason: String) -> TupleError {
        TupleError::Tag {
            part: "target object",
            tag: self.target_object.clone(),
            reason,
        }
    }
}

impl Resolved {
    pub fn exists(&self, store: &Store) -> bool {
        match self {
            Self::Live(grant) => store
                .levels(&grant.holder, &grant.target)
                .contains(&grant.level),
            Self::Stale(tuple) => store.stale_tuples.contains(tuple),
        }
    }

    pub fn add(self, store: &mut Store) {
        match self {
            Self::Live(grant) => store.add_tuple(&grant.holder, &grant.target, grant.level),
            Self::Stale(tuple) => {
                store.stale_tuples.insert(tuple);
            }
        }
    }

    pub fn remove(self, store: &mut Store) {
        match self {
            Self::Live(grant) => store.remove_tuple(&grant.holder, &grant.target, grant.level),
            Self::Stale(tuple) => {
                store.stale_tuples.remove(&tuple);
            }
        }
    }
}

/// The live tuples on an object, with the structural one that ties it to its parent.
pub(super) fn on(store: &Store, object: &Object, form: TagForm) -> Vec<Tuple> {
    let target = target_tag(store, object, form);
    let mut tuples = Vec::new();
    if let Some(parent) = store.parent(object) {
        let relation = match parent {
            Object::Model(_) => "model",
            _ => "controller",
        };
        tuples.push(Tuple::new(
            target_tag(store, &parent, form),
            relation,
            &target,
        ));
    }
    for held in store.grants(object) {
        for level in store.levels(held.holder, object) {
            let holder = holder_tag(store, held.holder, form);
            tuples.push(Tuple::new(holder, level.relation(), &target));
        }
    }
    tuples
}

/// Every tuple of one holder's, live or stale, with its tags by name.
pub(super) fn held_by(store: &Store, holder: &str) -> Vec<Tuple> {
    let mut tuples = Vec::new();
    let tag = holder_tag(store, holder, TagForm::Name);
    for object in store.objects() {
        for level in store.levels(holder, object) {
            let target = target_tag(store, object, TagForm::Name);
            tuples.push(Tuple::new(tag.clone(), level.relation(), &target));
        }
    }
    for stale in &store.stale_tuples {
        if let Ok(tuple) = stale.convert(store, TagForm::Name)
            && tuple.object == tag
        {
            tuples.push(tuple);
        }
    }
    tuples
}
