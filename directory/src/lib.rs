//! regrant's sources of people: LDAP and Active Directory, SCIM 2.0, and CSV files.
//!
//! [`read`] turns one entry of a policy's `directories` into a [`Directory`]. Whoever is missing
//! from a directory's answer loses their access, so every source fails rather than give a list that
//! it cannot vouch for.
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

// The modules are listed in layers from the ground up, and none uses one of a later layer.

// What the sources share.
mod address;
mod errors;
mod keys;
mod nesting;
mod tls;

// The sources.
mod csv;
mod ldap;
mod scim;

use std::path::Path;
use std::sync::Arc;

use regrant_core::backend::{Directory, DirectoryReader, Fields, Key, Problem};

/// One kind of directory.
struct Source {
    /// The first of these picks this source.
    keys: &'static [Key],
    read: DirectoryReader,
}

const SOURCES: [Source; 3] = [
    Source {
        keys: ldap::KEYS,
        read: ldap::read,
    },
    Source {
        keys: scim::KEYS,
        read: scim::read,
    },
    Source {
        keys: csv::KEYS,
        read: csv::read,
    },
];

/// Reads the keys of one entry of `directories`, whose files are relative to `folder`. It is a
/// [`DirectoryReader`], and opens no file and no connection.
pub fn read(fields: &mut Fields<'_>, folder: &Path) -> Option<Arc<dyn Directory>> {
    let mut chosen = Vec::new();
    for source in &SOURCES {
        if fields.has(source.keys[0]) {
            chosen.push(source);
        }
    }
    if let [source] = chosen[..] {
        refuse_keys_of_other_sources(fields, source);
        return (source.read)(fields, folder);
    }

    // This is also how the JSON Schema learns the keys.
    for key in all_keys() {
        fields.get(key);
    }
    let message = if chosen.is_empty() {
        "a directory needs one of `ldap`, `scim` and `csv`"
    } else {
        "a directory takes only one of `ldap`, `scim` and `csv`"
    };
    let problem = Problem::new(fields.span().start_only(), message);
    fields.problems().error(problem);
    None
}

/// The keys of every source, each once.
fn all_keys() -> Vec<Key> {
    let mut keys = Vec::new();
    for source in &SOURCES {
        for key in source.keys {
            if !keys.contains(key) {
                keys.push(*key);
            }
        }
    }
    keys
}

fn refuse_keys_of_other_sources(fields: &mut Fields<'_>, source: &Source) {
    for key in all_keys() {
        if fields.has(key)
            && !source.keys.contains(&key)
            && let Some(node) = fields.get(key)
        {
            let message = format!("`{key}` does not go with `{}`", source.keys[0]);
            let problem = Problem::new(node.span().start_only(), message).help("remove it");
            fields.problems().error(problem);
        }
    }
}
