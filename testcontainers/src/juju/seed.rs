//! Fills a controller's store from YAML.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::Deserialize;

use super::names::{self, EVERYONE, OfferUrl};
use super::store::{Settings, Store, User};
use super::tuples::Tuple;
use super::{ADMIN, CLIENT_ID, Error, Object, PASSWORD, Version};

const DEFAULT_MAX_PAGE_SIZE: usize = 100;

/// The seed file, as `docs/simulator-juju.md` describes it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Seed {
    users: BTreeMap<String, UserSeed>,
    clouds: BTreeMap<String, ObjectSeed>,
    models: BTreeMap<String, ObjectSeed>,
    offers: BTreeMap<String, OfferSeed>,
    service_accounts: BTreeMap<String, ServiceAccountSeed>,
    groups: BTreeMap<String, Vec<String>>,
    roles: BTreeMap<String, Vec<String>>,
    tuples: Vec<Tuple>,
    max_page_size: Option<NonZeroUsize>,
    changes_blocked: bool,
    strict_offer_revoke: bool,
    vary_offer_users: bool,
}

/// A user. `access` is the level on the controller.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UserSeed {
    password: Option<String>,
    display_name: String,
    access: Option<String>,
    disabled: bool,
    removed: bool,
}

/// A JAAS service account, which is stored as the user `ID@serviceaccount`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ServiceAccountSeed {
    secret: Option<String>,
    access: Option<String>,
}

/// A cloud or a model, with each holder's level.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ObjectSeed {
    users: BTreeMap<String, String>,
}

/// An offer, with each holder's level and the users who have a relation to it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OfferSeed {
    users: BTreeMap<String, String>,
    relations: Vec<String>,
}

/// Builds a store from a seed, or from the version's default one.
pub(super) fn load(version: Version, yaml: Option<&str>) -> Result<Store, Error> {
    let yaml = yaml.unwrap_or(match version {
        Version::Jaas => include_str!("seeds/jaas.yaml"),
        _ => include_str!("seeds/juju.yaml"),
    });
    let seed: Seed =
        serde_saphyr::from_str(yaml).map_err(|error| Error::Seed(error.to_string()))?;
    seed.build(version).map_err(Error::Seed)
}

impl Seed {
    fn build(mut self, version: Version) -> Result<Store, String> {
        if version != Version::Jaas && self.needs_jaas() {
            return Err("service_accounts, groups, roles and tuples need version jaas".into());
        }
        let settings = Settings {
            changes_blocked: self.changes_blocked,
            strict_offer_revoke: self.strict_offer_revoke,
            vary_offer_users: self.vary_offer_users,
            max_page_size: match self.max_page_size {
                Some(size) => size.get(),
                None => DEFAULT_MAX_PAGE_SIZE,
            },
        };
        let mut store = Store::new(version, settings);
        self.add_accounts(&mut store)?;
        self.add_groups_and_roles(&mut store)?;
        self.add_objects(&mut store)?;
        for tuple in &self.tuples {
            let grant = tuple.resolve(&store)?;
            store.add_tuple(&grant.holder, &grant.target, grant.level);
        }
        // Relations come last, so that the seed's own grants cannot suspend them.
        for (url, offer) in &self.offers {
            for user in &offer.relations {
                let user = store.holder_key(user)?;
                store.relate(user, &Object::offer(url));
            }
        }
        store.history.clear();
        Ok(store)
    }

    fn needs_jaas(&self) -> bool {
        !self.service_accounts.is_empty()
            || !self.groups.is_empty()
            || !self.roles.is_empty()
            || !self.tuples.is_empty()
    }

    /// Adds the users and service accounts. The administrator always exists, and is a superuser
    /// unless the seed says otherwise.
    fn add_accounts(&mut self, store: &mut Store) -> Result<(), String> {
        let is_jaas = store.version == Version::Jaas;
        let admin_access = if is_jaas {
            &mut self
                .service_accounts
                .entry(CLIENT_ID.into())
                .or_default()
                .access
        } else {
            &mut self.users.entry(ADMIN.into()).or_default().access
        };
        admin_access.get_or_insert_with(|| "superuser".into());
        for (id, ServiceAccountSeed { secret, access }) in
            std::mem::take(&mut self.service_accounts)
        {
            let user = UserSeed {
                password: secret,
                access,
                ..UserSeed::default()
            };
            self.users.insert(format!("{id}@serviceaccount"), user);
        }
        for (name, seed) in std::mem::take(&mut self.users) {
            let name =
                names::user(&name).ok_or_else(|| format!("{name:?} is not a valid user name"))?;
            let user = User {
                name: name.into(),
                display_name: seed.display_name,
                password: Some(seed.password.unwrap_or_else(|| PASSWORD.into())),
                disabled: seed.disabled,
                removed: seed.removed,
            };
            if store.users.insert(store.key(name), user).is_some() {
                return Err(format!("user {name:?} is declared twice"));
            }
            // JAAS lets in whoever its identity provider knows, so it stores no `login`.
            let access = seed.access.as_deref().unwrap_or("login");
            let is_implied = is_jaas && access == "login";
            if !seed.removed && !is_implied {
                assign(store, name, &Object::Controller, access)?;
            }
        }
        Ok(())
    }

    /// Creates all of them before it adds any member, since a member may itself be a group.
    fn add_groups_and_roles(&self, store: &mut Store) -> Result<(), String> {
        for name in self.groups.keys() {
            create_labelled(store, &Object::group(name))?;
        }
        for name in self.roles.keys() {
            create_labelled(store, &Object::role(name))?;
        }
        for (name, members) in &self.groups {
            for member in members {
                assign(store, member, &Object::group(name), "member")?;
            }
        }
        for (name, assignees) in &self.roles {
            for assignee in assignees {
                assign(store, assignee, &Object::role(name), "assignee")?;
            }
        }
        Ok(())
    }

    /// Adds clouds, models and offers. As in Juju, an offer starts with its model's owner as admin
    /// and with `everyone@external` as reader.
    fn add_objects(&self, store: &mut Store) -> Result<(), String> {
        for (name, seed) in &self.clouds {
            let cloud = Object::cloud(name);
            create_labelled(store, &cloud)?;
            assign_all(store, &cloud, &seed.users)?;
        }
        for (path, seed) in &self.models {
            let model = Object::model(path);
            create_model(store, &model)?;
            assign_all(store, &model, &seed.users)?;
        }
        for (url, seed) in &self.offers {
            let Some(OfferUrl {
                controller: None,
                owner: Some(owner),
                model,
                endpoint: None,
                ..
            }) = OfferUrl::parse(url)
            else {
                return Err(format!("{url:?} is not a valid owner/model.offer"));
            };
            create_model(store, &Object::model(format!("{owner}/{model}")))?;
            let offer = Object::offer(url);
            store.create(offer.clone());
            assign(store, owner, &offer, "admin")?;
            assign(store, EVERYONE, &offer, "read")?;
            assign_all(store, &offer, &seed.users)?;
        }
        Ok(())
    }
}

/// Creates a cloud, group or role, if its name is valid.
fn create_labelled(store: &mut Store, object: &Object) -> Result<(), String> {
    if !names::is_label(object.name()) {
        return Err(format!("{object} has an invalid name"));
    }
    store.create(object.clone());
    Ok(())
}

/// Creates a model with its owner as admin, unless it exists.
fn create_model(store: &mut Store, model: &Object) -> Result<(), String> {
    if !names::is_model(model.model_name()) {
        return Err(format!("{:?} is not a valid owner/model", model.name()));
    }
    if store.contains(model) {
        return Ok(());
    }
    store.create(model.clone());
    assign(store, model.model_owner(), model, "admin")
}

fn assign_all(
    store: &mut Store,
    object: &Object,
    users: &BTreeMap<String, String>,
) -> Result<(), String> {
    for (holder, level) in users {
        assign(store, holder, object, level)?;
    }
    Ok(())
}

/// Sets a level by name. `none` takes away one that would be there by default.
fn assign(store: &mut Store, holder: &str, object: &Object, level: &str) -> Result<(), String> {
    let level = if level == "none" { None } else { Some(level) };
    store.assign(holder, object, level)
}
