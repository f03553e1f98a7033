//! The names behind the UUIDs in a state.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Draft, Resource};

use super::{Converted, offer_name};
use crate::kinds::MODEL;
use crate::names::{self, Name};

#[derive(Default)]
pub(super) struct Directory {
    /// Models, groups and roles by their UUID. A model has its owner in front where the state shows that.
    names: BTreeMap<String, String>,
    /// The provider's own user, who owns the models that it creates.
    creator: Option<String>,
    guessed: BTreeSet<String>,
}

impl Directory {
    pub fn of(resources: &[Resource]) -> Self {
        let (mut directory, mut created) = (Self::default(), BTreeSet::new());
        let of_kind = |kinds: &'static [&str]| {
            resources
                .iter()
                .filter(|resource| kinds.contains(&&*resource.kind))
        };
        for resource in of_kind(&["juju_model", "juju_jaas_group", "juju_jaas_role"]) {
            let attributes = resource.attributes();
            let Some((uuid, name)) = attributes
                .text("uuid")
                .or(attributes.text("id"))
                .zip(attributes.text("name"))
            else {
                continue;
            };
            let name = attributes
                .text("owner")
                .map_or(name.to_owned(), |owner| format!("{owner}/{name}"));
            created.extend(resource.is_managed.then(|| name.clone()));
            directory.names.insert(uuid.to_owned(), name);
        }
        for offer in of_kind(&["juju_offer"]).map(Resource::attributes) {
            let Some(model) = offer
                .text("url")
                .and_then(|url| offer_name(url).ok()?.host())
            else {
                continue;
            };
            let uuid = offer.text("model_uuid");
            let bare = uuid
                .and_then(|uuid| directory.names.get(uuid))
                .map(String::as_str)
                .or(offer.text("model"));
            if bare.is_some_and(|bare| created.contains(bare)) {
                directory.creator = model.owner().map(str::to_owned);
            }
            directory.names.extend(
                uuid.or(offer.text("model"))
                    .map(|key| (key.to_owned(), model.text)),
            );
        }
        directory
    }

    /// The model with this UUID or name.
    pub fn model(&mut self, text: &str, draft: &mut Draft) -> Converted<Name> {
        let name = match self.names.get(text) {
            Some(name) => name,
            None if is_uuid(text) => return Err(unknown("model", text)),
            None => text,
        };
        if name.contains('/') {
            return Name::parse(MODEL, name);
        }
        let model = Name::parse(
            MODEL,
            &format!("{}/{name}", self.creator.as_deref().unwrap_or("admin")),
        )?;
        if self.creator.is_none() && self.guessed.insert(name.to_owned()) {
            draft.note(format!(
                "nothing says who owns model {name}; if `juju models` shows another owner, correct {}",
                model.text
            ));
        }
        Ok(model)
    }

    /// The JAAS group or role with this UUID.
    pub fn set(&self, prefix: &str, uuid: &str) -> Converted<String> {
        let name = self
            .names
            .get(uuid)
            .ok_or_else(|| unknown("group or role", uuid))?;
        names::principal(&format!("{prefix}{name}"))
    }
}

pub(super) fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

fn unknown(what: &str, uuid: &str) -> String {
    format!("the state does not name the {what} {uuid}; a data source for it would")
}
