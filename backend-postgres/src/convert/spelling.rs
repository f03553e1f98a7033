//! Spells another tool's names as a policy does.
//!
//! Both tools quote every name in their SQL, so a name is exact: it keeps its case, and a `*` or a
//! `.` in it is just a character.

use regrant_core::backend::{Dialect, can_name};

use super::{Converted, VOCABULARY};
use crate::names::{PUBLIC, check_length};
use crate::section::Spelling;

/// The name of a role, if a policy that writes it means that role.
pub(super) fn role_name(name: &str) -> Converted<&str> {
    let spelling = Spelling::default();
    if can_name(&spelling, name) && name != PUBLIC && spelling.check_managed(name).is_ok() {
        Ok(name)
    } else {
        Err(format!("a policy cannot name a role `{name}`"))
    }
}

/// One part of an object's name, in quotes if a policy would misread it without.
pub(super) fn name_part(name: &str) -> Converted<String> {
    check_length(name)?;
    Ok(VOCABULARY.spell(name).into_owned())
}

/// The full name of an object in a schema.
pub(super) fn object_name(schema: &str, name: &str) -> Converted<String> {
    Ok(format!("{}.{}", name_part(schema)?, name_part(name)?))
}

/// The full name of a routine. If `name` has arguments, as in `add(int, int)`, they are SQL.
pub(super) fn routine_name(schema: &str, name: &str) -> Converted<String> {
    if let Some(unclosed) = name.strip_suffix(')')
        && let Some((bare_name, arguments)) = unclosed.split_once('(')
        && !bare_name.is_empty()
    {
        let routine = object_name(schema, bare_name)?;
        return Ok(format!(
            "{routine}({})",
            Spelling::default().signature(arguments)?
        ));
    }
    object_name(schema, name)
}

/// The pattern for all that a schema holds.
pub(super) fn all_in(schema: &str) -> Converted<String> {
    Ok(format!("{}.*", name_part(schema)?))
}
