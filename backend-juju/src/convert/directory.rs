//! The names behind the UUIDs in a Terraform state.
//!
//! An access resource refers to a model, a group or a role by its UUID, and another resource has
//! the name. A policy also needs a model's owner, which a state often lacks. An offer's URL can
//! supply it: if the offer `alice/db.pg` is in the model with some UUID, that model is `alice/db`.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Draft, ForeignValue, Resource};

use crate::kinds::{MODEL, OFFER};
use crate::names::{self, ObjectName, is_uuid};

/// The kinds of resource that give the name for a UUID.
const NAMING_KINDS: [&str; 3] = ["juju_model", "juju_jaas_group", "juju_jaas_role"];
/// The owner that is assumed for a model when the state shows none.
const DEFAULT_OWNER: &str = "admin";

/// What a state says about the names of models, groups and roles.
#[derive(Default)]
pub(super) struct Directory {
    /// The names by UUID, or for a model by its bare name where the state gives no UUID. A model's
    /// name has its owner in front where the state shows that.
    names: BTreeMap<String, String>,
    /// The names of the things that Terraform created, as opposed to looked up.
    created: BTreeSet<String>,
    /// The user that the provider logs in as, who owns the models that it created.
    provider_user: Option<String>,
    /// The models for which a note already says that the owner is a guess.
    guessed: BTreeSet<String>,
}

impl Directory {
    pub fn from_resources(resources: &[Resource]) -> Self {
        let mut directory = Self::default();
        for resource in resources {
            if NAMING_KINDS.contains(&resource.kind.as_str()) {
                directory.learn_name(resource);
            }
        }
        for resource in resources {
            if resource.kind == "juju_offer" {
                directory.learn_owner_from_offer(resource.attributes());
            }
        }
        directory
    }

    fn learn_name(&mut self, resource: &Resource) {
        let attributes = resource.attributes();
        let Some(uuid) = attributes.text("uuid").or(attributes.text("id")) else {
            return;
        };
        let Some(name) = attributes.text("name") else {
            return;
        };
        let name = match attributes.text("owner") {
            Some(owner) => format!("{owner}/{name}"),
            None => name.to_owned(),
        };
        if resource.is_managed {
            self.created.insert(name.clone());
        }
        self.names.insert(uuid.to_owned(), name);
    }

    fn learn_owner_from_offer(&mut self, offer: ForeignValue<'_>) {
        let Some(model) = model_in_url(offer) else {
            return;
        };
        let uuid = offer.text("model_uuid");
        let mut known_name = offer.text("model");
        if let Some(uuid) = uuid
            && let Some(name) = self.names.get(uuid)
        {
            known_name = Some(name);
        }
        if known_name.is_some_and(|name| self.created.contains(name)) {
            self.provider_user = model.owner().map(str::to_owned);
        }
        if let Some(key) = uuid.or(offer.text("model")) {
            self.names.insert(key.to_owned(), model.text);
        }
    }

    /// The model with this UUID or name. If its owner has to be guessed, `draft` gets a note.
    pub fn model(&mut self, name_or_uuid: &str, draft: &mut Draft) -> Result<ObjectName, String> {
        let name = match self.names.get(name_or_uuid) {
            Some(name) => name,
            None if is_uuid(name_or_uuid) => return Err(unknown_uuid("model", name_or_uuid)),
            None => name_or_uuid,
        };
        if name.contains('/') {
            return ObjectName::parse(MODEL, name);
        }
        let owner = self.provider_user.as_deref().unwrap_or(DEFAULT_OWNER);
        let model = ObjectName::parse(MODEL, &format!("{owner}/{name}"))?;
        if self.provider_user.is_none() && self.guessed.insert(name.to_owned()) {
            draft.note(format!(
                "nothing says who owns model {name}; if `juju models` shows another owner, correct \
                 {}",
                model.text
            ));
        }
        Ok(model)
    }

    /// The JAAS group or role with this UUID, with the policy's `prefix` for it in front.
    pub fn group(&self, prefix: &str, uuid: &str) -> Result<String, String> {
        match self.names.get(uuid) {
            Some(name) => names::parse_principal(&format!("{prefix}{name}")),
            None => Err(unknown_uuid("group or role", uuid)),
        }
    }
}

fn model_in_url(offer: ForeignValue<'_>) -> Option<ObjectName> {
    parse_offer_url(offer.text("url")?).ok()?.offering_model()
}

/// An offer's URL is its name, perhaps after a controller: `prod:admin/db.pg`.
pub(super) fn parse_offer_url(url: &str) -> Result<ObjectName, String> {
    match url.split_once(':') {
        Some((controller, name)) if !controller.contains('/') => ObjectName::parse(OFFER, name),
        _ => ObjectName::parse(OFFER, url),
    }
}

fn unknown_uuid(kind: &str, uuid: &str) -> String {
    format!("the state does not name the {kind} {uuid}; a data source for it would")
}
