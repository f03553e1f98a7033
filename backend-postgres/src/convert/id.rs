//! The provider's IDs. Their parts are joined by `_`, and only a membership's holds all of its access.

use regrant_core::backend::Draft;
use regrant_core::{Error, ErrorKind, Result};

use super::{options, role};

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

pub(super) fn write(id: &str, draft: &mut Draft) -> Result<()> {
    let refuse = |why: String| {
        Error::new(ErrorKind::Input, why)
            .help("convert the state: terraform state pull | regrant convert terraform -")
    };
    if id.contains(['|', ':', '/']) {
        return Ok(());
    }
    let typed = id
        .split_once(' ')
        .filter(|(kind, _)| kind.starts_with("postgresql_"));
    let parts: Vec<_> = typed.map_or(id, |(_, id)| id.trim()).split('_').collect();
    match (
        typed.map(|(address, _)| address.split('.').next().unwrap_or(address)),
        parts.as_slice(),
    ) {
        (Some("postgresql_role"), _) => {
            let name = parts.join("_");
            draft.role(role(&name).map_err(refuse)?);
            draft.note(format!(
                "{name} is external, since its ID says nothing of its access"
            ));
        }
        (_, [member, granted, admin @ ("true" | "false")]) if !member.is_empty() => {
            let (member, granted) = (
                role(member).map_err(refuse)?,
                role(granted).map_err(refuse)?,
            );
            draft
                .role(member)
                .member_of
                .insert(granted.to_owned(), options(*admin == "true", None));
        }
        (_, [_, _, _, .., "true" | "false"]) => {
            return Err(refuse(
                "this ID joins two roles with `_`, and nothing shows where the first ends"
                    .to_owned(),
            ));
        }
        (kind, _)
            if kind.is_some() || parts.iter().skip(2).any(|part| OBJECT_TYPES.contains(part)) =>
        {
            return Err(refuse(
                "the ID of a PostgreSQL grant does not hold its privileges".to_owned(),
            ));
        }
        _ => {}
    }
    Ok(())
}
