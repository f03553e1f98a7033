//! Turns another tool's state or spec into the policy section that gives the same access.
//!
//! `terraform` and `permifrost` each read one tool's format. They build the policy's parts with
//! `roles`, `selection` and `extra_privileges`.

mod extra_privileges;
mod permifrost;
mod roles;
mod selection;
mod terraform;

use regrant_core::Result;
use regrant_core::backend::{Draft, Foreign};

use crate::section::move_shares_out_of_roles;

/// A part of a conversion, or the reason why it cannot be made.
type Converted<T = ()> = std::result::Result<T, String>;

/// Converts what `foreign` says of Snowflake. If it says nothing, the draft stays empty.
pub(crate) fn write(foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
    draft.connection = Some(|target| ("connection", target.to_owned()));
    match foreign {
        Foreign::Resources(resources) => terraform::write_state(resources, draft),
        Foreign::Id(id) => terraform::write_id(id, draft)?,
        Foreign::Spec("permifrost", spec) => permifrost::write(*spec, draft)?,
        _ => return Ok(()),
    }
    draft.tidy(&extra_privileges::spelling(draft));
    roles::list_users_under_roles(draft);
    move_shares_out_of_roles(draft);
    Ok(())
}
