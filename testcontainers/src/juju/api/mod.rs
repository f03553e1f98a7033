//! Routes a call to its facade.

mod access;
mod admin;
mod clouds;
mod groups;
mod models;
mod offers;
mod relations;
mod users;
mod wire;

use std::net::SocketAddr;

use serde_json::{Value, json};

pub(super) use admin::{Session, discharge_request};
use wire::ApiError;
pub(super) use wire::{Fields, Reply};

use super::estate::Estate;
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

pub(super) fn answer(
    estate: &mut Estate,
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
    if !estate
        .version
        .facades()
        .iter()
        .any(|(name, versions)| name == facade && versions.contains(version))
    {
        let message = format!("unknown version {version} for facade type {facade:?}");
        return Err(ApiError::new("not implemented", message));
    }
    if facade == "Admin" {
        return admin::answer(estate, endpoint, session, call);
    }
    let request = &Request {
        caller: session.caller(method)?,
        facade_version: *version,
        params,
    };
    let is_jaas = estate.version == Version::Jaas;
    estate.listings += usize::from(facade == "ApplicationOffers");
    match (facade.as_str(), method.as_str()) {
        ("Pinger", "Ping") => Ok(json!({})),
        ("ApplicationOffers", "ListApplicationOffers") => offers::list(estate, request),
        ("ApplicationOffers", "FindApplicationOffers") => offers::find(estate, request),
        ("ApplicationOffers", "ApplicationOffers") => offers::by_url(estate, request),
        ("ApplicationOffers", "ModifyOfferAccess") => {
            Ok(access::modify(estate, request, offers::target))
        }
        ("ModelManager", "ListModels") => models::list(estate, request),
        ("ModelManager", "ListModelSummaries") => models::summaries(estate, request),
        ("ModelManager", "ModelInfo") => Ok(models::info(estate, request)),
        ("ModelManager", "ModifyModelAccess") => {
            Ok(access::modify(estate, request, models::target))
        }
        ("Cloud", "Clouds") => Ok(clouds::list(estate, request)),
        ("Cloud", "CloudInfo") => Ok(clouds::info(estate, request)),
        ("Cloud", "ModifyCloudAccess") => Ok(access::modify(estate, request, clouds::target)),
        ("Controller", "GetControllerAccess") => Ok(users::controller_access(estate, request)),
        ("Controller", "ControllerAPIInfoForModels") => Ok(models::api_info(endpoint, request)),
        ("Controller", "ModifyControllerAccess") if !is_jaas => {
            Ok(access::modify(estate, request, access::controller))
        }
        ("UserManager", "UserInfo") => Ok(users::info(estate, request)),
        ("UserManager", "ModelUserInfo") if *version >= 3 => models::user_info(estate, request),
        ("UserManager", "AddUser") => users::add(estate, request),
        ("UserManager", "RemoveUser") => users::change_each(estate, request, users::remove),
        ("UserManager", "DisableUser") => users::change_each(estate, request, users::disable),
        ("UserManager", "EnableUser") => users::change_each(estate, request, users::enable),
        ("JIMM", "AddRelation") => relations::write(estate, request, true),
        ("JIMM", "RemoveRelation") => relations::write(estate, request, false),
        ("JIMM", "ListRelationshipTuples") => relations::list(estate, request),
        ("JIMM", "ListGroups") => groups::list(estate, request),
        ("JIMM", "AddGroup") => groups::add(estate, request, Object::Group),
        ("JIMM", "GetGroup") => groups::get(estate, request, Object::Group),
        ("JIMM", "RenameGroup") => groups::rename(estate, request, Object::Group),
        ("JIMM", "RemoveGroup") => groups::remove(estate, request, Object::Group),
        ("JIMM", "AddRole") => groups::add(estate, request, Object::Role),
        ("JIMM", "GetRole") => groups::get(estate, request, Object::Role),
        ("JIMM", "RenameRole") => groups::rename(estate, request, Object::Role),
        ("JIMM", "RemoveRole") => groups::remove(estate, request, Object::Role),
        _ => Err(no_such_method(call)),
    }
}

fn no_such_method(
    Call {
        facade,
        version,
        method,
        ..
    }: &Call,
) -> ApiError {
    ApiError::new(
        "not implemented",
        format!("no such request - method {facade}({version}).{method} is not implemented"),
    )
}

/// A row of a `users` list.
fn user_row(estate: &Estate, key: &str, shown_as: &str, access: &str) -> Value {
    let display_name = estate.user(key).map_or("", |user| &user.display_name);
    json!({"user": shown_as, "display-name": display_name, "access": access})
}

/// Whether Juju's own listings can show this holder at all.
fn is_listed(estate: &Estate, holder: &str) -> bool {
    Object::from_holder(holder).is_none()
        && !(estate.version == Version::V4_0 && estate.is_disabled(holder))
}
