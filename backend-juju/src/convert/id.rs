//! The provider's import IDs, of which only a model's holds its users.

use regrant_core::backend::{Draft, Record};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::json;

use super::directory::is_uuid;
use super::{Converter, offer_name};

pub(super) fn convert(id: &str, converter: &mut Converter, draft: &mut Draft) -> Result<()> {
    let refuse = |why: &str| Error::new(ErrorKind::Input, why);
    let typed = id
        .split_once(' ')
        .filter(|(address, _)| address.starts_with("juju_"));
    let id = typed.map_or(id, |(_, id)| id.trim());
    match id.split(':').collect::<Vec<_>>().as_slice() {
        _ if id.contains('|') => Ok(()),
        [uuid, access, users] if is_uuid(uuid) => Err(refuse(
            "this ID has its model's UUID, and a policy needs the name",
        )
        .help(format!(
            "`juju models --uuid` shows it; convert 'OWNER/MODEL:{access}:{users}'"
        ))),
        [model, access, users] if !users.is_empty() => {
            let attributes = json!({ "model": model, "access": access, "users": users.split(',').collect::<Vec<_>>() });
            let converted = converter.model(Record(&attributes), draft);
            converted
                .map_err(|why| refuse(&why).help("a model's ID is 'OWNER/MODEL:ACCESS:USER,USER'"))
        }
        [_] if typed.is_none() && offer_name(id).is_err() => Ok(()),
        _ => Err(refuse("this Juju ID does not say who has the access")
            .help("convert the state: terraform state pull | regrant convert terraform -")),
    }
}
