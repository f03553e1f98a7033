//! What a backend is handed of a policy.

use std::path::Path;

use crate::environment::Environment;
use crate::people::Accounts;
use crate::provenance::Notes;
use crate::source::Spanned;
use crate::yaml::Fields;

/// One target's part of a policy, merged from all its files and templates.
#[non_exhaustive]
pub struct Section<'a> {
    /// The target's name.
    pub name: Spanned<&'a str>,
    /// Its keys. Those that nobody asks for are reported as unknown.
    pub fields: Fields<'a>,
    /// The policy's people, as accounts on this target.
    pub accounts: Accounts<'a>,
    /// Where the `reason` and the `expires` of its entries are noted.
    pub notes: Notes<'a>,
    /// What the policy's file names are relative to.
    pub folder: &'a Path,
    /// The way to a file that is needed as the policy loads. Variables and secrets wait for the
    /// run, which has its own environment.
    pub environment: &'a Environment,
    /// Whether it is its system's only target, which may then take its connection from the usual
    /// variables.
    pub is_sole: bool,
}
