//! The provider's import IDs.
//!
//! An ID joins its parts with `_`. Only a membership's ID, such as `ann_readers_false`, holds all
//! of its access. For the others, the error says to convert the state instead.

use regrant_core::backend::Draft;
use regrant_core::{Error, ErrorKind, Result};

use crate::convert::Converted;
use crate::convert::roles::MembershipOptions;
use crate::convert::spelling::role_name;

/// The ID of a grant has one of these after its role and its database.
const OBJECT_TYPES: [&str; 11] = [
    "database",
    "schema",
    "table",
    "column",
    "sequence",
    "function",
    "procedure",
    "routine",
    "type",
    "wrapper",
    "server",
];

/// Leaves the draft empty if the ID is not one of this provider's.
pub(in crate::convert) fn write_id(text: &str, draft: &mut Draft) -> Result<()> {
    // Other providers join their parts with these.
    if text.contains(['|', ':', '/']) {
        return Ok(());
    }
    // As for `terraform import`, the resource's address may come first.
    let converted = match text.split_once(' ') {
        Some((address, id)) if address.starts_with("postgresql_") => {
            convert(address.split('.').next(), id.trim(), draft)
        }
        _ => convert(None, text, draft),
    };
    converted.map_err(|reason| {
        Error::new(ErrorKind::Input, reason)
            .help("convert the state: terraform state pull | regrant convert terraform -")
    })
}

fn convert(resource_type: Option<&str>, id: &str, draft: &mut Draft) -> Converted {
    if resource_type == Some("postgresql_role") {
        draft.role(role_name(id)?);
        draft.note(format!(
            "{id} is external, since its ID says nothing of its access"
        ));
        return Ok(());
    }
    let parts: Vec<&str> = id.split('_').collect();
    let names_object_type = parts.iter().skip(2).any(|part| OBJECT_TYPES.contains(part));
    match parts[..] {
        [member, role, admin @ ("true" | "false")] if !member.is_empty() => {
            let member = role_name(member)?;
            let role = role_name(role)?.to_owned();
            let options = MembershipOptions {
                admin: admin == "true",
                inherit: None,
            };
            draft.role(member).member_of.insert(role, options.keys());
            Ok(())
        }
        [_, _, _, .., "true" | "false"] => Err(
            "this ID joins two roles with `_`, and nothing shows where the first ends".to_owned(),
        ),
        _ if resource_type.is_some() || names_object_type => {
            Err("the ID of a PostgreSQL grant does not hold its privileges".to_owned())
        }
        _ => Ok(()),
    }
}
