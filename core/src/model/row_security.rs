//! The policies that limit which of a table's rows a role sees and changes.

use super::{PrincipalId, Privileges};

/// The row security of a table that has it enabled.
///
/// Superusers and roles with the attribute `bypassrls` are exempt from it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RowSecurity {
    /// Whether it binds the table's owner too.
    pub is_forced: bool,
    /// Its policies, by name. `None` if they could not be read.
    pub policies: Option<Vec<RowPolicy>>,
}

/// One row security policy. A row is let through if any permissive policy and all the restrictive
/// ones allow it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RowPolicy {
    /// Its name.
    pub name: String,
    /// It applies to whoever has the privileges of one of these.
    pub roles: Vec<PrincipalId>,
    /// The privileges whose use it governs.
    pub privileges: Privileges,
    /// Whether it only takes rows away.
    pub is_restrictive: bool,
    /// The same for two policies whose conditions are, and no clue to what those say.
    pub fingerprint: String,
}
