//! The provider's import IDs. Only a model's says who has the access: `admin/db:write:ann,bob`.

use regrant_core::backend::{Draft, ForeignValue};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::json;

use super::Converter;
use super::directory::parse_offer_url;
use crate::names::is_uuid;

/// Converts an ID, which may follow a resource's address as it does after `terraform import`.
///
/// Every backend is offered the ID, so one that does not look like Juju's is passed over.
pub(super) fn convert(text: &str, converter: &mut Converter, draft: &mut Draft) -> Result<()> {
    let after_address = without_juju_address(text);
    let id = after_address.unwrap_or(text);
    // Snowflake's IDs have this separator, and may hold colons too.
    if id.contains('|') {
        return Ok(());
    }

    let parts: Vec<&str> = id.split(':').collect();
    match parts[..] {
        [model, access, users] if is_uuid(model) => {
            let message = "this ID has its model's UUID, and a policy needs the name";
            Err(Error::new(ErrorKind::Input, message).help(format!(
                "`juju models --uuid` shows it; convert 'OWNER/MODEL:{access}:{users}'"
            )))
        }
        [model, access, users] if !users.is_empty() => {
            let users: Vec<&str> = users.split(',').collect();
            let attributes = json!({ "model": model, "access": access, "users": users });
            converter
                .add_model_access(ForeignValue(&attributes), draft)
                .map_err(|reason| {
                    Error::new(ErrorKind::Input, reason)
                        .help("a model's ID is 'OWNER/MODEL:ACCESS:USER,USER'")
                })
        }
        [_] if after_address.is_none() && parse_offer_url(id).is_err() => Ok(()),
        _ => Err(Error::new(
            ErrorKind::Input,
            "this Juju ID does not say who has the access",
        )
        .help("convert the state: terraform state pull | regrant convert terraform -")),
    }
}

/// The ID in `juju_access_model.db ID`, if the text starts with such an address.
fn without_juju_address(text: &str) -> Option<&str> {
    match text.split_once(' ') {
        Some((address, id)) if address.starts_with("juju_") => Some(id.trim()),
        _ => None,
    }
}
