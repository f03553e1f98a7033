//! Role names with `{schema}` in them, which a read has to match before they are resolved.

use regrant_core::backend::{PrincipalId, State};

pub(super) const SCHEMA_PLACEHOLDER: &str = "{schema}";

/// The existing roles that a name in the policy may stand for.
///
/// Which schemas a template applies to is not known until the policy is resolved. So
/// `app_{schema}_ro` gives every role that starts with `app_` and ends with `_ro`.
pub(super) fn may_expand_to(written: &str, state: &State) -> Vec<PrincipalId> {
    let mut roles = Vec::new();
    if let Some((prefix, _)) = written.split_once(SCHEMA_PLACEHOLDER)
        && let Some((_, suffix)) = written.rsplit_once(SCHEMA_PLACEHOLDER)
    {
        for (id, role) in state.principals() {
            if role.exists && role.name.starts_with(prefix) && role.name.ends_with(suffix) {
                roles.push(id);
            }
        }
    } else if let Some(id) = state.find_principal(written)
        && state.principal(id).exists
    {
        roles.push(id);
    }
    roles
}
