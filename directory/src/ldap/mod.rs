//! LDAP and Active Directory.
//!
//! Each group's own entry is read, and then each entry that it lists. A search for `memberOf`, or
//! with Active Directory's rule for chains, would take fewer requests. But a server answers such a
//! search with success and nobody if the group is misspelt, or if it lacks the feature.

mod connection;
mod dn;
mod entry;
mod groups;
mod kinds;
mod listing;
mod primary_groups;
mod ranges;
mod reader;
mod search;
mod settings;
mod walk;

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::FutureExt;
use regrant_core::backend::{Directory, Fields};
use regrant_core::{Options, Result};

use self::settings::Settings;
use crate::address;
use crate::errors::about_groups;

pub(crate) use self::settings::KEYS;

pub(crate) fn read(fields: &mut Fields<'_>, folder: &Path) -> Option<Arc<dyn Directory>> {
    Some(Arc::new(Settings::read(fields, folder)?))
}

#[async_trait]
impl Directory for Settings {
    fn identity(&self) -> String {
        let url = address::shown(&self.url);
        format!("{url}, {}, {}", self.base.text(), self.name_attribute)
    }

    async fn members(&self, groups: &[&str], options: &Options) -> Result<Vec<Vec<String>>> {
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        // ldap3 panics at some malformed answers. All that was read is dropped with the panic.
        let reading = AssertUnwindSafe(walk::members(self, groups, options));
        match reading.catch_unwind().await {
            Ok(members) => members,
            Err(_) => Err(about_groups(groups, connection::malformed(self))),
        }
    }
}
