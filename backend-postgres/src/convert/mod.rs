//! Turns another tool's state or spec into the policy section that gives the same access.
//!
//! `terraform` and `pgroles` each read one tool's format. They build the policy's parts with
//! `spelling`, `roles` and `rules`.

mod pgroles;
mod roles;
mod rules;
mod spelling;
mod terraform;

use std::sync::LazyLock;

use regrant_core::Result;
use regrant_core::backend::{Draft, Foreign, Vocabulary};

use crate::{kinds, providers};

/// A part of a conversion, or the reason why it cannot be made.
type Converted<T = ()> = std::result::Result<T, String>;

/// A conversion does not know the server's version, so it takes the privileges of the newest.
static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| kinds::vocabulary(u32::MAX));

/// Converts what `foreign` says of PostgreSQL. If it says nothing, the draft stays empty.
pub(crate) fn write(foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
    draft.connection = Some(|target| ("url_env", url_variable(target)));
    match foreign {
        Foreign::Resources(resources) => terraform::write_state(resources, draft)?,
        Foreign::Id(id) => terraform::write_id(id, draft)?,
        Foreign::Spec("pgroles", document) => pgroles::write_document(*document, draft)?,
        Foreign::Documents("pgroles", documents) => pgroles::write_documents(documents, draft)?,
        _ => {}
    }
    declare_provider_roles(draft);
    Ok(())
}

/// The variable for a target's URL, when there are several: `eu-west` gets `DATABASE_URL_EU_WEST`.
fn url_variable(target: &str) -> String {
    let mut variable = "DATABASE_URL_".to_owned();
    for character in target.chars() {
        if character.is_ascii_alphanumeric() {
            variable.push(character.to_ascii_uppercase());
        } else {
            variable.push('_');
        }
    }
    variable
}

/// Declares each grantee that a managed service reserves. A role such as `anon` needs no
/// declaration on its provider's servers, but a conversion does not know the server.
fn declare_provider_roles(draft: &mut Draft) {
    for rule in &draft.rules {
        if providers::is_reserved(&rule.who, |_| true) {
            draft.roles.entry(rule.who.clone()).or_default();
        }
    }
}
