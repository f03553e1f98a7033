//! Routes a call to its facade.

mod access;
mod accounts;
mod admin;
mod authentication;
mod backing;
mod clouds;
mod groups;
mod keys;
mod models;
mod offer_details;
mod offer_names;
mod offers;
mod relations;
mod session;
mod tuple_listing;
mod users;
mod wire;

use std::net::SocketAddr;

use serde_json::{Value, json};

use access::Action;
pub(super) use authentication::discharge_request;
pub(super) use session::{Scope, Session};
pub(super) use wire::{ApiError, Fields, Reply};
use wire::{parse_tag, require};

use super::store::{HeldLevel, Store};
use super::{Call, Object, Version};

/// How clients reach this controller.
pub(super) struct Endpoint {
    pub address: SocketAddr,
    pub ca_pem: String,
}

/// A call from a user who is logged in.
struct Request<'a> {
    caller: &'a str,
    facade_version: u64,
    params: &'a Value,
}

/// Checks the facade's version and the login, and runs the method.
pub(super) fn answer(
    store: &mut Store,
    endpoint: &Endpoint,
    session: &mut Session,
    call: &Call,
) -> Reply {
    let Call {
        facade,
        version,
        method,
        params,
    } = call;
    session.check_facade(store.version, facade, *version)?;
    if facade == "Admin" {
        return admin::answer(store, endpoint, session, call);
    }
    let request = &Request {
        caller: session.caller(method)?,
        facade_version: *version,
        params,
    };
    if let Scope::Model { uuid } = &session.scope
        && facade == "KeyManager"
        && method == "ListKeys"
    {
        return keys::list(store, request, uuid);
    }
    if facade == "ApplicationOffers" {
        store.offer_listings += 1;
    }
    route(store, endpoint, request, call)
}

/// Runs a method for a user who is logged in. Each method checks the caller's access itself.
fn route(store: &mut Store, endpoint: &Endpoint, request: &Request<'_>, call: &Call) -> Reply {
    let is_jaas = store.version == Version::Jaas;
    match (call.facade.as_str(), call.method.as_str()) {
        ("Pinger", "Ping") => Ok(json!({})),
        ("ApplicationOffers", "ListApplicationOffers") => offers::list(store, request),
        ("ApplicationOffers", "FindApplicationOffers") => offers::find(store, request),
        ("ApplicationOffers", "ApplicationOffers") => offers::by_url(store, request),
        ("ApplicationOffers", "ModifyOfferAccess") => {
            Ok(access::modify(store, request, offers::target))
        }
        ("ModelManager", "ListModels") => models::list(store, request),
        ("ModelManager", "ListModelSummaries") => models::summaries(store, request),
        ("ModelManager", "ModelInfo") => Ok(models::info(store, request)),
        ("ModelManager", "ModifyModelAccess") => Ok(access::modify(store, request, models::target)),
        ("Cloud", "Clouds") => Ok(clouds::list(store, request)),
        ("Cloud", "CloudInfo") => Ok(clouds::info(store, request)),
        ("Cloud", "ModifyCloudAccess") => Ok(access::modify(store, request, clouds::target)),
        ("Controller", "GetControllerAccess") => Ok(users::controller_access(store, request)),
        ("Controller", "ControllerAPIInfoForModels") => Ok(models::api_info(endpoint, request)),
        ("Controller", "ModifyControllerAccess") if !is_jaas => {
            Ok(access::modify(store, request, access::controller))
        }
        ("UserManager", "UserInfo") => Ok(users::info(store, request)),
        ("UserManager", "ModelUserInfo") if call.version >= 3 && !is_jaas => {
            models::user_info(store, request)
        }
        ("UserManager", "AddUser") => accounts::add(store, request),
        ("UserManager", "SetPassword") => accounts::set_passwords(store, request),
        ("UserManager", "RemoveUser") => accounts::change_each(store, request, accounts::remove),
        ("UserManager", "DisableUser") => accounts::change_each(store, request, accounts::disable),
        ("UserManager", "EnableUser") => accounts::change_each(store, request, accounts::enable),
        ("JIMM", "ListControllers") => Ok(backing::list(store, request)),
        ("JIMM", "AddRelation") => relations::write(store, request, Action::Grant),
        ("JIMM", "RemoveRelation") => relations::write(store, request, Action::Revoke),
        ("JIMM", "ListRelationshipTuples") => tuple_listing::list(store, request),
        ("JIMM", "ListGroups") => groups::list(store, request, "group"),
        ("JIMM", "ListRoles") => groups::list(store, request, "role"),
        ("JIMM", "AddGroup") => groups::add(store, request, Object::Group),
        ("JIMM", "GetGroup") => groups::get(store, request, Object::Group),
        ("JIMM", "RenameGroup") => groups::rename(store, request, Object::Group),
        ("JIMM", "RemoveGroup") => groups::remove(store, request, Object::Group),
        ("JIMM", "AddRole") => groups::add(store, request, Object::Role),
        ("JIMM", "GetRole") => groups::get(store, request, Object::Role),
        ("JIMM", "RenameRole") => groups::rename(store, request, Object::Role),
        ("JIMM", "RemoveRole") => groups::remove(store, request, Object::Role),
        _ => Err(no_such_method(call)),
    }
}

fn no_such_method(call: &Call) -> ApiError {
    let message = format!(
        "no such request - method {}({}).{} is not implemented",
        call.facade, call.version, call.method
    );
    ApiError::new("not implemented", message)
}

/// Only an administrator of JAAS itself may read or change tuples, groups and roles.
fn require_jaas_admin(store: &Store, request: &Request<'_>) -> Result<(), ApiError> {
    if store.is_superuser(request.caller) {
        Ok(())
    } else {
        Err(ApiError::jaas_denied())
    }
}

/// The key of the user that a tag names. Only a superuser may ask about another.
fn user_asked_about(store: &Store, request: &Request<'_>, tag: &str) -> Result<String, ApiError> {
    let user = store.key(parse_tag("user", tag)?);
    require(user == request.caller || store.is_superuser(request.caller))?;
    Ok(user)
}

/// A row of a `users` list.
fn user_row(store: &Store, key: &str, shown_as: &str, access: &str) -> Value {
    let display_name = store.display_name(key);
    json!({"user": shown_as, "display-name": display_name, "access": access})
}

/// Whether Juju's own listings can show this holder at all. They show no group or role, and in 4.0
/// no disabled user.
fn is_listed(store: &Store, holder: &str) -> bool {
    Object::from_holder(holder).is_none()
        && !(store.version == Version::V4_0 && store.is_disabled(holder))
}

/// The stored levels on an object that Juju's own listings can show, in order of name.
fn listed_grants<'a>(store: &'a Store, object: &Object) -> Vec<HeldLevel<'a>> {
    let mut grants = store.grants(object);
    grants.retain(|held| is_listed(store, held.holder));
    grants
}
