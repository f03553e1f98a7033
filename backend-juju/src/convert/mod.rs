//! From the resources of terraform-provider-juju to the section that gives the same access.

mod directory;
mod id;

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::Result;
use regrant_core::backend::{Draft, Foreign, KindId, Record, Resource};
use serde_json::{Map, Value, json};

use self::directory::Directory;
use crate::kinds::{self, CLOUD, CONTROLLER, MODEL, OFFER};
use crate::names::{self, JAAS_GROUP, JAAS_ROLE, Name};
use crate::section::{CONTROLLER_KEY, OBJECT_KEYS};

/// A part of a conversion, or why it cannot be made.
type Converted<T = ()> = std::result::Result<T, String>;

pub(crate) fn write(foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
    draft.connection = Some(|target| ("controller", target.to_owned()));
    let resources = if let Foreign::Resources(resources) = foreign {
        *resources
    } else {
        &[]
    };
    let mut converter = Converter {
        directory: Directory::of(resources),
        levels: BTreeMap::new(),
    };
    if let Foreign::Id(id) = foreign {
        id::convert(id, &mut converter, draft)?;
    }
    let is_access = |resource: &&Resource| {
        ["juju_access_", "juju_jaas_access_"]
            .iter()
            .any(|kind| resource.kind.starts_with(kind))
    };
    for resource in resources.iter().filter(is_access) {
        resource.convert(draft, |attributes, draft| {
            converter.resource(resource, attributes, draft)
        });
    }
    converter.finish(draft);
    Ok(())
}

struct Converter {
    directory: Directory,
    /// Each principal's highest level on each object.
    levels: BTreeMap<Name, BTreeMap<String, usize>>,
}

impl Converter {
    fn resource(
        &mut self,
        resource: &Resource,
        attributes: Record<'_>,
        draft: &mut Draft,
    ) -> Converted {
        let object = match resource.kind.as_str() {
            "juju_access_offer" => return self.offer(attributes),
            "juju_access_model" => return self.model(attributes, draft),
            "juju_jaas_access_offer" => offer_name(attributes.require("offer_url")?)?,
            "juju_jaas_access_model" => self
                .directory
                .model(attributes.require("model_uuid")?, draft)?,
            "juju_jaas_access_cloud" => Name::parse(CLOUD, attributes.require("cloud_name")?)?,
            "juju_jaas_access_controller" => Name::controller(),
            "juju_jaas_access_group" | "juju_jaas_access_role" => {
                return Err(
                    "a policy does not set the members of JAAS's groups and roles".to_owned(),
                );
            }
            _ => return Err("a policy has no words for it".to_owned()),
        };
        let level = level(object.kind, attributes.require("access")?, kinds::relations)?;
        let users = attributes.texts("users").into_iter().map(names::user);
        let accounts = attributes.texts("service_accounts").into_iter().map(|id| {
            names::user(&format!(
                "{}@serviceaccount",
                id.strip_suffix("@serviceaccount").unwrap_or(id)
            ))
        });
        let sets = [("groups", JAAS_GROUP), ("roles", JAAS_ROLE)]
            .into_iter()
            .flat_map(|(key, prefix)| {
                attributes
                    .texts(key)
                    .into_iter()
                    .map(move |uuid| (prefix, uuid))
            })
            .map(|(prefix, uuid)| self.directory.set(prefix, uuid));
        let foreign = attributes.texts("idp_groups").into_iter();
        let foreign = foreign.map(|name| {
            Err(format!(
                "a policy cannot name the identity provider's group {name}"
            ))
        });
        for holder in users
            .chain(accounts)
            .chain(sets)
            .chain(foreign)
            .collect::<Vec<_>>()
        {
            match holder {
                Ok(holder) => self.give(&object, holder, level),
                Err(why) => draft.note(format!("skipped a part of {}: {why}", resource.address)),
            }
        }
        Ok(())
    }

    fn offer(&mut self, attributes: Record<'_>) -> Converted {
        let (object, mut holders) = (offer_name(attributes.require("offer_url")?)?, Vec::new());
        for (level, key) in kinds::levels(OFFER).iter().enumerate() {
            for user in attributes.texts(key) {
                holders.push((names::user(user)?, level));
            }
        }
        holders
            .into_iter()
            .for_each(|(user, level)| self.give(&object, user, level));
        Ok(())
    }

    fn model(&mut self, attributes: Record<'_>, draft: &mut Draft) -> Converted {
        let level = level(MODEL, attributes.require("access")?, kinds::levels)?;
        let users = attributes
            .texts("users")
            .into_iter()
            .map(names::user)
            .collect::<Converted<Vec<_>>>()?;
        let model = attributes
            .text("model")
            .map_or_else(|| attributes.require("model_uuid"), Ok)?;
        let object = self.directory.model(model, draft)?;
        users
            .into_iter()
            .for_each(|user| self.give(&object, user, level));
        Ok(())
    }

    fn give(&mut self, object: &Name, holder: String, level: usize) {
        let held = self
            .levels
            .entry(object.clone())
            .or_default()
            .entry(holder)
            .or_default();
        *held = level.max(*held);
    }

    fn finish(self, draft: &mut Draft) {
        // A state holds only the users that it was told of.
        draft
            .keys
            .extend((!self.levels.is_empty()).then(|| ("exclusive".to_owned(), json!(false))));
        for (name, holders) in self.levels {
            let mut levels: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
            holders
                .into_iter()
                .for_each(|(holder, level)| _ = levels.entry(level).or_default().insert(holder));
            let list = |(level, holders)| {
                (
                    kinds::level_name(name.kind, Some(level)).to_owned(),
                    json!(holders),
                )
            };
            let listing = Value::Object(levels.into_iter().rev().map(list).collect::<Map<_, _>>());
            match OBJECT_KEYS.iter().find(|(_, kind)| *kind == name.kind) {
                Some((key, _)) => {
                    draft.keys.entry(*key).or_insert_with(|| json!({}))[&name.text] = listing
                }
                None => drop(draft.keys.insert(CONTROLLER_KEY.to_owned(), listing)),
            }
        }
    }
}

/// An offer's URL may start with its controller.
fn offer_name(url: &str) -> Converted<Name> {
    Name::parse(
        OFFER,
        url.split_once(':')
            .filter(|(controller, _)| !controller.contains('/'))
            .map_or(url, |(_, rest)| rest),
    )
}

fn level(
    kind: KindId,
    word: &str,
    words: fn(KindId) -> &'static [&'static str],
) -> Converted<usize> {
    words(kind)
        .iter()
        .position(|known| *known == word)
        .ok_or_else(|| match kind {
            CONTROLLER => format!("a policy has no words for `{word}` on the controller"),
            _ => format!("`{word}` is not one of {}", words(kind).join(", ")),
        })
}
