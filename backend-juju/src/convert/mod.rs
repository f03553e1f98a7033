//! From the resources of terraform-provider-juju to the section that gives the same access.
//!
//! A function here that cannot convert something gives the reason as a plain string. That becomes a
//! note in the drafted policy, and the conversion goes on.

mod directory;
mod id;

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::Result;
use regrant_core::backend::{Draft, Foreign, ForeignValue, KindId, Resource};
use serde_json::{Map, json};

use self::directory::{Directory, parse_offer_url};
use crate::kinds::{self, CLOUD, CONTROLLER, Level, MODEL, OFFER};
use crate::names::{self, JAAS_GROUP, JAAS_ROLE, ObjectName};
use crate::section::keys::{EXCLUSIVE, KEEP_HIGHER};
use crate::section::{draft_members, draft_rule, draft_user};

/// Writes what `foreign` says about Juju into `draft`, if it says anything.
pub(crate) fn write(foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
    draft.connection = Some(|target| ("controller", target.to_owned()));
    let mut converter = Converter::default();
    if let Foreign::Id(id) = foreign {
        id::convert(id, &mut converter, draft)?;
    }
    if let Foreign::Resources(resources) = foreign {
        converter.directory = Directory::from_resources(resources);
        for resource in *resources {
            if resource.kind == "juju_user" {
                // Its password is not read, and stays as it is.
                resource.convert_without_secrets(draft, |attributes, draft| {
                    draft_user(draft, &parse_local_user(attributes.require("name")?)?);
                    Ok(())
                });
            } else if resource.kind.starts_with("juju_access_")
                || resource.kind.starts_with("juju_jaas_access_")
            {
                resource.convert(draft, |attributes, draft| {
                    converter.add_resource(resource, attributes, draft)
                });
            }
        }
    }
    for (group, members) in &converter.members {
        draft_members(draft, group, json!(members));
    }
    converter.write_rules(draft);
    Ok(())
}

/// Gathers the access that the resources give.
#[derive(Default)]
struct Converter {
    directory: Directory,
    /// Each principal's highest level on each object.
    levels: BTreeMap<ObjectName, BTreeMap<String, Level>>,
    /// The members of JAAS's groups and roles.
    members: BTreeMap<String, BTreeSet<String>>,
}

impl Converter {
    fn add_resource(
        &mut self,
        resource: &Resource,
        attributes: ForeignValue<'_>,
        draft: &mut Draft,
    ) -> Result<(), String> {
        // A plan leaves these as they are.
        for name in attributes.texts("idp_groups") {
            let reason = format!("a policy cannot name the identity provider's group {name}");
            note_skipped_part(resource, &reason, draft);
        }
        match resource.kind.as_str() {
            "juju_access_offer" => self.add_offer_access(attributes),
            "juju_access_model" => self.add_model_access(attributes, draft),
            "juju_jaas_access_group" => self.add_members(JAAS_GROUP, "group_id", attributes),
            "juju_jaas_access_role" => self.add_members(JAAS_ROLE, "role_id", attributes),
            _ => self.add_jaas_access(resource, attributes, draft),
        }
    }

    /// The resource has a list of users for each level. One invalid name skips all of it.
    fn add_offer_access(&mut self, attributes: ForeignValue<'_>) -> Result<(), String> {
        let offer = parse_offer_url(attributes.require("offer_url")?)?;
        let mut users_by_level = Vec::new();
        for key in kinds::levels(OFFER) {
            users_by_level.push(parse_users(attributes, key)?);
        }
        for (level, users) in users_by_level.into_iter().enumerate() {
            for user in users {
                self.grant(&offer, user, level);
            }
        }
        Ok(())
    }

    /// The resource has one level and its users. One invalid name skips all of it.
    fn add_model_access(
        &mut self,
        attributes: ForeignValue<'_>,
        draft: &mut Draft,
    ) -> Result<(), String> {
        let level = parse_level(MODEL, attributes.require("access")?, kinds::levels(MODEL))?;
        let users = parse_users(attributes, "users")?;
        // Older releases of the provider give the model's name, and newer ones its UUID.
        let name_or_uuid = match attributes.text("model") {
            Some(name) => name,
            None => attributes.require("model_uuid")?,
        };
        let model = self.directory.model(name_or_uuid, draft)?;
        for user in users {
            self.grant(&model, user, level);
        }
        Ok(())
    }

    /// The resource has one relation and its holders. An invalid name skips just that holder.
    fn add_jaas_access(
        &mut self,
        resource: &Resource,
        attributes: ForeignValue<'_>,
        draft: &mut Draft,
    ) -> Result<(), String> {
        let object = match resource.kind.as_str() {
            "juju_jaas_access_offer" => parse_offer_url(attributes.require("offer_url")?)?,
            "juju_jaas_access_model" => self
                .directory
                .model(attributes.require("model_uuid")?, draft)?,
            "juju_jaas_access_cloud" => {
                ObjectName::parse(CLOUD, attributes.require("cloud_name")?)?
            }
            "juju_jaas_access_controller" => ObjectName::controller(),
            _ => return Err("a policy has no words for it".to_owned()),
        };
        let relations = kinds::jaas_relations(object.kind);
        let level = parse_level(object.kind, attributes.require("access")?, relations)?;
        for holder in self.jaas_holders(attributes) {
            match holder {
                Ok(holder) => self.grant(&object, holder, level),
                Err(reason) => note_skipped_part(resource, &reason, draft),
            }
        }
        Ok(())
    }

    /// The provider reads every member into the state, so its list is a whole one too. One member
    /// who cannot be named skips all of it, since a list without them would remove them.
    fn add_members(
        &mut self,
        prefix: &str,
        uuid_key: &str,
        attributes: ForeignValue<'_>,
    ) -> Result<(), String> {
        let group = self
            .directory
            .group(prefix, attributes.require(uuid_key)?)?;
        let members: Result<Vec<String>, String> =
            self.jaas_holders(attributes).into_iter().collect();
        let members = members?;
        if members.iter().any(|member| member.starts_with(JAAS_ROLE)) {
            return Err("JAAS cannot make a role a member".to_owned());
        }
        self.members.entry(group).or_default().extend(members);
        Ok(())
    }

    /// Each holder in a JAAS resource as a policy names them, or why it cannot.
    fn jaas_holders(&self, attributes: ForeignValue<'_>) -> Vec<Result<String, String>> {
        let mut holders = Vec::new();
        for user in attributes.texts("users") {
            holders.push(names::parse_user(user));
        }
        for id in attributes.texts("service_accounts") {
            let id = id.strip_suffix("@serviceaccount").unwrap_or(id);
            holders.push(names::parse_user(&format!("{id}@serviceaccount")));
        }
        for uuid in attributes.texts("groups") {
            holders.push(self.directory.group(JAAS_GROUP, uuid));
        }
        for uuid in attributes.texts("roles") {
            holders.push(self.directory.group(JAAS_ROLE, uuid));
        }
        holders
    }

    fn grant(&mut self, object: &ObjectName, holder: String, level: Level) {
        let holders = self.levels.entry(object.clone()).or_default();
        let highest = holders.entry(holder).or_default();
        *highest = level.max(*highest);
    }

    fn write_rules(self, draft: &mut Draft) {
        if self.levels.is_empty() {
            return;
        }
        // A state holds only the users that it was told of, so the others must keep their access.
        draft.keys.insert(EXCLUSIVE.to_string(), json!(false));
        // And someone else may have given those that it names a higher level.
        draft.keys.insert(KEEP_HIGHER.to_string(), json!(true));
        for (name, holders) in self.levels {
            let mut holders_by_level: BTreeMap<Level, BTreeSet<String>> = BTreeMap::new();
            for (holder, level) in holders {
                holders_by_level.entry(level).or_default().insert(holder);
            }
            let mut rule = Map::new();
            for (level, holders) in holders_by_level.into_iter().rev() {
                let key = kinds::level_name(name.kind, Some(level));
                rule.insert(key.to_owned(), json!(holders));
            }
            draft_rule(draft, &name, rule);
        }
    }
}

fn note_skipped_part(resource: &Resource, reason: &str, draft: &mut Draft) {
    draft.note(format!("skipped a part of {}: {reason}", resource.address));
}

fn parse_local_user(name: &str) -> Result<String, String> {
    let user = names::parse_user(name)?;
    if names::is_external(&user) {
        return Err(format!("{user} is no local user"));
    }
    Ok(user)
}

fn parse_users(attributes: ForeignValue<'_>, key: &str) -> Result<Vec<String>, String> {
    attributes
        .texts(key)
        .into_iter()
        .map(names::parse_user)
        .collect()
}

/// `level_words` has the provider's word for each of the kind's levels.
fn parse_level(kind: KindId, word: &str, level_words: &[&str]) -> Result<Level, String> {
    if let Some(level) = level_words.iter().position(|known| *known == word) {
        return Ok(level);
    }
    // JAAS has relations to the controller that are valid, and yet are not levels.
    if kind == CONTROLLER {
        return Err(format!(
            "a policy has no words for `{word}` on the controller"
        ));
    }
    Err(format!("`{word}` is not one of {}", level_words.join(", ")))
}
