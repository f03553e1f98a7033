//! The objects' facts as a snapshot's file has them: with levels by name, since a later release
//! may number them otherwise.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{KindId, Privileges};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{ObjectFacts, Relation};
use crate::kinds;
use crate::names::ObjectName;

type Levels = BTreeMap<String, Privileges>;
type LevelNames = BTreeMap<String, Vec<String>>;

#[derive(Serialize, Deserialize)]
struct StoredObject {
    uuid: Option<String>,
    is_administered: bool,
    levels: LevelNames,
    maybe_inherited: LevelNames,
    is_truncated: bool,
    relations: Option<Vec<Relation>>,
    #[serde(default)]
    hosts: BTreeSet<ObjectName>,
    #[serde(default)]
    ssh_keys: Option<Vec<String>>,
}

pub(super) fn serialize<S: Serializer>(
    objects: &BTreeMap<ObjectName, ObjectFacts>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut stored = BTreeMap::new();
    for (name, object) in objects {
        let object = StoredObject {
            uuid: object.uuid.clone(),
            is_administered: object.is_administered,
            levels: to_names(name.kind, &object.levels),
            maybe_inherited: to_names(name.kind, &object.maybe_inherited),
            is_truncated: object.is_truncated,
            relations: object.relations.clone(),
            hosts: object.hosts.clone(),
            ssh_keys: object.ssh_keys.clone(),
        };
        stored.insert(name, object);
    }
    stored.serialize(serializer)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<ObjectName, ObjectFacts>, D::Error> {
    let mut objects = BTreeMap::new();
    for (name, stored) in BTreeMap::<ObjectName, StoredObject>::deserialize(deserializer)? {
        let object = ObjectFacts {
            uuid: stored.uuid,
            is_administered: stored.is_administered,
            levels: from_names(name.kind, stored.levels)?,
            maybe_inherited: from_names(name.kind, stored.maybe_inherited)?,
            is_truncated: stored.is_truncated,
            relations: stored.relations,
            hosts: stored.hosts,
            ssh_keys: stored.ssh_keys,
        };
        objects.insert(name, object);
    }
    Ok(objects)
}

fn to_names(kind: KindId, by_holder: &Levels) -> LevelNames {
    let mut named = LevelNames::new();
    for (holder, &levels) in by_holder {
        let names = kinds::kind(kind).names(levels);
        named.insert(holder.clone(), names.map(String::from).collect());
    }
    named
}

fn from_names<E: Error>(kind: KindId, named: LevelNames) -> Result<Levels, E> {
    let mut by_holder = Levels::new();
    for (holder, names) in named {
        let levels = by_holder.entry(holder).or_default();
        for name in names {
            match kinds::kind(kind).find(&name) {
                Some(level) => *levels |= level,
                None => return Err(E::custom(format!("unknown level `{name}`"))),
            }
        }
    }
    Ok(by_holder)
}
