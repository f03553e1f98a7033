//! Fills an estate from YAML.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::Deserialize;

use super::estate::{Estate, Settings, User};
use super::names::{self, EVERYONE, OfferUrl};
use super::tuples::Tuple;
use super::{ADMIN, CLIENT_ID, Error, Object, PASSWORD, Version};

const DEFAULT_MAX_PAGE_SIZE: usize = 100;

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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UserSeed {
    password: Option<String>,
    display_name: String,
    access: Option<String>,
    disabled: bool,
    removed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ServiceAccountSeed {
    secret: Option<String>,
    access: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ObjectSeed {
    users: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OfferSeed {
    users: BTreeMap<String, String>,
    relations: Vec<String>,
}

pub(super) fn load(version: Version, yaml: Option<&str>) -> Result<Estate, Error> {
    let yaml = yaml.unwrap_or(match version {
        Version::Jaas => include_str!("seeds/jaas.yaml"),
        _ => include_str!("seeds/juju.yaml"),
    });
    let seed: Seed =
        serde_saphyr::from_str(yaml).map_err(|error| Error::Seed(error.to_string()))?;
    seed.build(version).map_err(Error::Seed)
}

impl Seed {
    fn build(mut self, version: Version) -> Result<Estate, String> {
        let is_plain =
            self.service_accounts.is_empty() && self.groups.is_empty() && self.roles.is_empty();
        if version != Version::Jaas && !(is_plain && self.tuples.is_empty()) {
            return Err("service_accounts, groups, roles and tuples need version jaas".into());
        }
        let settings = Settings {
            changes_blocked: self.changes_blocked,
            strict_offer_revoke: self.strict_offer_revoke,
            vary_offer_users: self.vary_offer_users,
            max_page_size: self
                .max_page_size
                .map_or(DEFAULT_MAX_PAGE_SIZE, NonZeroUsize::get),
        };
        let mut estate = Estate::new(version, settings);
        self.add_accounts(&mut estate)?;
        self.add_groups_and_roles(&mut estate)?;
        self.add_objects(&mut estate)?;
        for tuple in &self.tuples {
            let grant = tuple.resolve(&estate)?;
            estate.set_tuple(&grant.holder, &grant.target, grant.level, true);
        }
        // Last, so that the seed's own grants cannot suspend them.
        for (url, offer) in &self.offers {
            for user in &offer.relations {
                let user = estate.admit(user)?;
                estate.relate(user, &Object::offer(url));
            }
        }
        estate.history.clear();
        Ok(estate)
    }

    fn add_accounts(&mut self, estate: &mut Estate) -> Result<(), String> {
        let is_jaas = estate.version == Version::Jaas;
        let first_access = match is_jaas {
            true => {
                &mut self
                    .service_accounts
                    .entry(CLIENT_ID.into())
                    .or_default()
                    .access
            }
            false => &mut self.users.entry(ADMIN.into()).or_default().access,
        };
        first_access.get_or_insert_with(|| "superuser".into());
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
            if estate.users.insert(estate.key(name), user).is_some() {
                return Err(format!("user {name:?} is declared twice"));
            }
            // JAAS lets in whoever its identity provider knows, so it stores no `login`.
            let access = seed.access.as_deref().unwrap_or("login");
            if !(seed.removed || is_jaas && access == "login") {
                assign(estate, name, &Object::Controller, access)?;
            }
        }
        Ok(())
    }

    fn add_groups_and_roles(&self, estate: &mut Estate) -> Result<(), String> {
        let groups = self
            .groups
            .iter()
            .map(|(name, members)| (Object::group(name), members, "member"));
        let roles = self
            .roles
            .iter()
            .map(|(name, members)| (Object::role(name), members, "assignee"));
        let sets: Vec<_> = groups.chain(roles).collect();
        for (set, ..) in &sets {
            create_labelled(estate, set)?;
        }
        for (set, members, level) in &sets {
            members
                .iter()
                .try_for_each(|member| assign(estate, member, set, level))?;
        }
        Ok(())
    }

    fn add_objects(&self, estate: &mut Estate) -> Result<(), String> {
        for (name, seed) in &self.clouds {
            let cloud = Object::cloud(name);
            create_labelled(estate, &cloud)?;
            assign_all(estate, &cloud, &seed.users)?;
        }
        for (path, seed) in &self.models {
            let model = Object::model(path);
            create_model(estate, &model)?;
            assign_all(estate, &model, &seed.users)?;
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
            create_model(estate, &Object::model(format!("{owner}/{model}")))?;
            let offer = Object::offer(url);
            estate.create(offer.clone());
            assign(estate, owner, &offer, "admin")?;
            assign(estate, EVERYONE, &offer, "read")?;
            assign_all(estate, &offer, &seed.users)?;
        }
        Ok(())
    }
}

fn create_labelled(estate: &mut Estate, object: &Object) -> Result<(), String> {
    if !names::is_label(object.name()) {
        return Err(format!("{object} has an invalid name"));
    }
    estate.create(object.clone());
    Ok(())
}

fn create_model(estate: &mut Estate, model: &Object) -> Result<(), String> {
    let (owner, name) = model.owner_and_name();
    if !names::is_model(name) {
        return Err(format!("{:?} is not a valid owner/model", model.name()));
    }
    if estate.contains(model) {
        return Ok(());
    }
    estate.create(model.clone());
    assign(estate, owner, model, "admin")
}

fn assign_all(
    estate: &mut Estate,
    object: &Object,
    users: &BTreeMap<String, String>,
) -> Result<(), String> {
    users
        .iter()
        .try_for_each(|(holder, level)| assign(estate, holder, object, level))
}

fn assign(estate: &mut Estate, holder: &str, object: &Object, level: &str) -> Result<(), String> {
    estate.assign(holder, object, Some(level).filter(|level| *level != "none"))
}
