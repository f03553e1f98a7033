//! Fills a controller's store from YAML.

mod file;

use std::collections::BTreeMap;

use file::{Seed, ServiceAccountSeed, UserSeed};

use super::store::{ModelSettings, Settings, Store, User};
use super::tuples::{Resolved, Tuple};
use super::{ADMIN, CLIENT_ID, Error, Object, PASSWORD, Version, names, tags};

const DEFAULT_MAX_PAGE_SIZE: usize = 100;

/// Builds a store from a seed, or from the version's default one.
pub(super) fn load(version: Version, yaml: Option<&str>) -> Result<Store, Error> {
    let yaml = yaml.unwrap_or(match version {
        Version::Jaas => include_str!("jaas.yaml"),
        _ => include_str!("juju.yaml"),
    });
    let seed: Seed =
        serde_saphyr::from_str(yaml).map_err(|error| Error::Seed(error.to_string()))?;
    seed.build(version).map_err(Error::Seed)
}

impl Seed {
    fn build(mut self, version: Version) -> Result<Store, String> {
        if version != Version::Jaas && self.needs_jaas() {
            return Err(
                "service accounts, groups, roles, controllers and tuples need version jaas".into(),
            );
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
        self.add_backing_controllers(&mut store)?;
        self.add_tuples(&mut store)?;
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
            || !self.controllers.is_empty()
            || !self.tuples.is_empty()
            || !self.stale_tuples.is_empty()
            || self.models.values().any(|model| model.controller.is_some())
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
        for (original_name, seed) in std::mem::take(&mut self.users) {
            let name = if is_jaas {
                names::rewritten(&original_name)
            } else {
                original_name.clone()
            };
            let name =
                names::user(&name).ok_or_else(|| format!("{name:?} is not a valid user name"))?;
            let user = User {
                name: name.into(),
                original_name,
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
                assign(store, assignee, &Object::role(name), "member")?;
            }
        }
        Ok(())
    }

    /// Adds clouds, models and offers.
    fn add_objects(&self, store: &mut Store) -> Result<(), String> {
        for (name, seed) in &self.clouds {
            let cloud = Object::cloud(name);
            create_labelled(store, &cloud)?;
            assign_all(store, &cloud, &seed.users)?;
        }
        for (path, seed) in &self.models {
            let model = Object::model(path);
            store.create_model(&model)?;
            assign_all(store, &model, &seed.users)?;
            let settings = ModelSettings {
                broken_credential: seed.broken_credential,
                offer_listing_fails: seed.offer_listing_fails,
                ssh_keys: seed.ssh_keys.clone(),
            };
            store.model_settings.insert(model, settings);
        }
        for (url, seed) in &self.offers {
            let offer = Object::offer(url);
            store.create_offer(&offer)?;
            assign_all(store, &offer, &seed.users)?;
        }
        Ok(())
    }

    /// Adds the controllers behind JAAS. One that a model or a tuple names need not be declared.
    fn add_backing_controllers(&self, store: &mut Store) -> Result<(), String> {
        for (name, seed) in &self.controllers {
            let controller = store.ensure_backing_controller(name)?;
            assign_all(store, &controller, &seed.users)?;
            if seed.down {
                store.down.insert(controller);
            }
        }
        for (path, seed) in &self.models {
            if let Some(name) = &seed.controller {
                store.place(&Object::model(path), name)?;
            }
        }
        for tuple in &self.tuples {
            if let Some(name) = tuple.target_object.strip_prefix("controller-")
                && name != "jimm"
                && !names::is_uuid(name)
            {
                store.ensure_backing_controller(name)?;
            }
        }
        store.place_the_rest()
    }

    fn add_tuples(&self, store: &mut Store) -> Result<(), String> {
        for tuple in &self.tuples {
            let resolved = tuple.resolve(store).map_err(|error| error.to_string())?;
            resolved.add(store);
        }
        for written in &self.stale_tuples {
            let tuple = Tuple {
                object: tags::from_openfga(&written.object),
                relation: written.relation.clone(),
                target_object: tags::from_openfga(&written.target_object),
            };
            match tuple.resolve(store).map_err(|error| error.to_string())? {
                stale @ Resolved::Stale(_) => stale.add(store),
                Resolved::Live(grant) => {
                    return Err(format!(
                        "the stale tuple on {} names nothing that has gone",
                        grant.target
                    ));
                }
            }
        }
        Ok(())
    }
}

/// Creates a cloud, group or role. JAAS's rule for names has changed over time, so a seed may hold
/// one that `AddGroup` would refuse.
fn create_labelled(store: &mut Store, object: &Object) -> Result<(), String> {
    if !names::is_label(object.name()) {
        return Err(format!("{object} has an invalid name"));
    }
    store.create(object.clone());
    Ok(())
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
