//! The estate as JAAS shows it: relation tuples.

use serde::{Deserialize, Serialize};

use super::estate::Estate;
use super::level::Level;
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

impl Tuple {
    pub fn resolve(&self, estate: &Estate) -> Result<Grant, String> {
        let target = target(estate, &self.target_object)?;
        let level = target
            .ladder(estate.version)
            .iter()
            .copied()
            .find(|level| level.relation() == self.relation);
        let level = level
            .ok_or_else(|| format!("relation {:?} is not valid for {target}", self.relation))?;
        Ok(Grant {
            holder: holder(estate, &self.object)?,
            level,
            target,
        })
    }
}

/// The object that a tag names, by UUID or by name.
pub(super) fn target(estate: &Estate, tag: &str) -> Result<Object, String> {
    let named = match tag.split_once('-') {
        Some(("controller", "jimm")) => Object::Controller,
        Some(("cloud", name)) => Object::cloud(name),
        Some(("model", name)) => Object::model(name),
        Some(("applicationoffer", name)) => Object::offer(name),
        Some(("group", name)) => Object::group(name),
        Some(("role", name)) => Object::role(name),
        _ => return Err(format!("failed to parse tag {tag:?}")),
    };
    match estate.with_uuid(named.name()) {
        Some(object) if object.kind() == named.kind() => Ok(object.clone()),
        _ if estate.contains(&named) => Ok(named),
        _ => Err(format!("{named} not found")),
    }
}

/// The holder that the `object` of a tuple names.
pub(super) fn holder(estate: &Estate, tag: &str) -> Result<String, String> {
    let invalid = || format!("failed to parse tuple object key {tag:?}");
    if let Some(name) = tag.strip_prefix("user-") {
        return names::user(name).map(str::to_owned).ok_or_else(invalid);
    }
    let (set, relation) = tag.split_once('#').ok_or_else(invalid)?;
    match (target(estate, set)?, relation) {
        (set @ Object::Group(_), "member") | (set @ Object::Role(_), "assignee") => {
            Ok(set.as_holder())
        }
        _ => Err(invalid()),
    }
}

fn target_tag(estate: &Estate, object: &Object, by_name: bool) -> String {
    let id = if by_name {
        object.name()
    } else {
        estate.uuid(object)
    };
    match object {
        Object::Controller => "controller-jimm".into(),
        Object::Cloud(name) => format!("cloud-{name}"),
        Object::Offer(_) => format!("applicationoffer-{id}"),
        _ => format!("{}-{id}", object.kind()),
    }
}

pub(super) fn holder_tag(estate: &Estate, holder: &str, by_name: bool) -> String {
    match Object::from_holder(holder) {
        Some(group @ Object::Group(_)) => format!("{}#member", target_tag(estate, &group, by_name)),
        Some(role) => format!("{}#assignee", target_tag(estate, &role, by_name)),
        None => format!("user-{holder}"),
    }
}

/// The direct tuples on an object, with the structural one that ties it to its parent.
pub(super) fn on(estate: &Estate, object: &Object, by_name: bool) -> Vec<Tuple> {
    let target_object = target_tag(estate, object, by_name);
    let tuple = |object, relation: &str| Tuple {
        object,
        relation: relation.into(),
        target_object: target_object.clone(),
    };
    let mut tuples = Vec::new();
    if let Some(model) = object.host() {
        tuples.push(tuple(target_tag(estate, &model, by_name), "model"));
    } else if matches!(object, Object::Model(_) | Object::Cloud(_)) {
        let controller = if by_name {
            "simulated"
        } else {
            estate.uuid(&Object::Controller)
        };
        tuples.push(tuple(format!("controller-{controller}"), "controller"));
    }
    for (holder, _) in estate.grants(object) {
        let levels = estate.levels(holder, object).into_iter();
        tuples.extend(
            levels.map(|level| tuple(holder_tag(estate, holder, by_name), level.relation())),
        );
    }
    tuples
}
