//! What a source of people implements, such as an LDAP server or a staff list.
//!
//! The core has no network, so the sources are in the crate `regrant-directory`.

mod roster;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

pub(crate) use self::roster::Roster;
use crate::error::Result;
use crate::options::Options;
use crate::yaml::Fields;

/// One entry of a policy's `directories`. It holds no connection.
#[async_trait]
pub trait Directory: Send + Sync + 'static {
    /// Which directory this is and what it calls people, with no secret: "ldaps://ldap.example.com,
    /// uid". What was stored of it is used only for a directory that has the same identity.
    fn identity(&self) -> String;

    /// The files that it is read from, so that no output replaces one.
    fn files(&self) -> Vec<&Path> {
        Vec::new()
    }

    /// The names of the people in each of `groups`, in the order of `groups`. That includes the
    /// people of nested groups, and leaves out disabled accounts.
    ///
    /// Whoever is not in the answer loses their access. So a group that is missing, hidden or cut
    /// short is an error, and a list is empty only if the group is known to have nobody in it.
    async fn members(&self, groups: &[&str], options: &Options) -> Result<Vec<Vec<String>>>;
}

/// Reads the keys of one entry of `directories`, whose files are relative to `folder`. It reports
/// each mistake to [`Fields::problems`], and may then give `None`.
///
/// It is also called on an empty map, since the keys that it asks for make up the JSON Schema. So
/// it must have no effect of its own.
pub type DirectoryReader = fn(fields: &mut Fields<'_>, folder: &Path) -> Option<Arc<dyn Directory>>;
