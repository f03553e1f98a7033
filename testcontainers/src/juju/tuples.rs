//! The store as JAAS shows it: relation tuples.
//!
//! A tuple reads as a sentence. `group-dba#member`, `reader`, `model-admin/sales` says that the
//! members of the group dba can read that model. Its first part is the holder, though JAAS calls it
//! the object.

use serde::{Deserialize, Serialize};

use super::level::Level;
use super::store::Store;
use super::{Object, names};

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

/// How a tag names a model, offer, group or role.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TagForm {
    Name,
    Uuid,
}

impl Tuple {
    fn new(object: String, relation: &str, target_object: &str) -> Self {
        Self {
            object,
            relation: relation.into(),
            target_object: target_object.into(),
        }
    }

    /// Looks up the tuple's tags, and checks that its relation exists on its target.
    pub fn resolve(&self, store: &Store) -> Result<Grant, String> {
        let target = target(store, &self.target_object)?;
        let level = target
            .levels_ascending(store.version)
            .iter()
            .copied()
            .find(|level| level.relation() == self.relation);
        let level = level
            .ok_or_else(|| format!("relation {:?} is not valid for {target}", self.relation))?;
        Ok(Grant {
            holder: holder(store, &self.object)?,
            level,
            target,
        })
    }
}

/// The object that a tag names, by UUID or by name.
pub(super) fn target(store: &Store, tag: &str) -> Result<Object, String> {
    let named = match tag.split_once('-') {
        Some(("controller", "jimm")) => Object::Controller,
        Some(("cloud", name)) => Object::cloud(name),
        Some(("model", name)) => Object::model(name),
        Some(("applicationoffer", name)) => Object::offer(name),
        Some(("group", name)) => Object::group(name),
        Some(("role", name)) => Object::role(name),
        _ => return Err(format!("failed to parse tag {tag:?}")),
    };
    match store.with_uuid(named.name()) {
        Some(object) if object.kind() == named.kind() => Ok(object.clone()),
        _ if store.contains(&named) => Ok(named),
        _ => Err(format!("{named} not found")),
    }
}

/// The holder that the `object` of a tuple names.
pub(super) fn holder(store: &Store, tag: &str) -> Result<String, String> {
    if let Some(name) = tag.strip_prefix("user-") {
        if let Some(user) = names::user(name) {
            return Ok(user.to_owned());
        }
    } else if let Some((object_tag, relation)) = tag.split_once('#') {
        let object = target(store, object_tag)?;
        if matches!(
            (&object, relation),
            (Object::Group(_), "member") | (Object::Role(_), "assignee")
        ) {
            return Ok(object.as_holder());
        }
    }
    Err(format!("failed to parse tuple object key {tag:?}"))
}

/// An object's tag. A cloud and the controller have only the one form.
fn target_tag(store: &Store, object: &Object, form: TagForm) -> String {
    let id = if form == TagForm::Name {
        object.name()
    } else {
        store.uuid(object)
    };
    match object {
        Object::Controller => "controller-jimm".into(),
        Object::Cloud(name) => format!("cloud-{name}"),
        Object::Offer(_) => format!("applicationoffer-{id}"),
        _ => format!("{}-{id}", object.kind()),
    }
}

/// A holder as a tuple names it: `user-alice`, `group-dba#member` or `role-ops#assignee`.
pub(super) fn holder_tag(store: &Store, holder: &str, form: TagForm) -> String {
    match Object::from_holder(holder) {
        Some(group @ Object::Group(_)) => format!("{}#member", target_tag(store, &group, form)),
        Some(role) => format!("{}#assignee", target_tag(store, &role, form)),
        None => format!("user-{holder}"),
    }
}

/// The direct tuples on an object, with the structural one that ties it to its parent.
pub(super) fn on(store: &Store, object: &Object, form: TagForm) -> Vec<Tuple> {
    let target = target_tag(store, object, form);
    let mut tuples = Vec::new();
    if let Some(model) = object.hosting_model() {
        tuples.push(Tuple::new(
            target_tag(store, &model, form),
            "model",
            &target,
        ));
    } else if matches!(object, Object::Model(_) | Object::Cloud(_)) {
        let controller = match form {
            TagForm::Name => "simulated",
            TagForm::Uuid => store.uuid(&Object::Controller),
        };
        tuples.push(Tuple::new(
            format!("controller-{controller}"),
            "controller",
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
