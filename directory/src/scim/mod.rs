//! SCIM 2.0.
//!
//! Providers keep to very different parts of the standard. So only `eq` filters are sent, no answer
//! is taken on trust, and what a provider can do is learned from its answers.

mod client;
mod groups;
mod http;
mod page;
mod paging;
mod resource;
mod settings;
mod unlisted;
mod walk;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use regrant_core::backend::{Directory, Fields};
use regrant_core::{Options, Result};

use self::settings::Settings;
use crate::address;

pub(crate) use self::settings::KEYS;

pub(crate) fn read(fields: &mut Fields<'_>, folder: &Path) -> Option<Arc<dyn Directory>> {
    Some(Arc::new(Settings::read(fields, folder)?))
}

#[async_trait]
impl Directory for Settings {
    fn identity(&self) -> String {
        format!("{}, {}", address::shown(&self.url), self.name_attribute)
    }

    async fn members(&self, groups: &[&str], options: &Options) -> Result<Vec<Vec<String>>> {
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        walk::members(self, groups, options).await
    }
}
