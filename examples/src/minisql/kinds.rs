//! What MiniSQL has, and how a policy spells it.

use std::sync::Arc;

use regrant_core::backend::{
    Attributes, Dialect, Fields, Folding, Key, Kind, KindId, Place, Selector, Vocabulary,
};

pub(super) const DATABASE: KindId = KindId(0);
pub(super) const TABLE: KindId = KindId(1);

pub(super) const PRIVILEGES: &[&str] = &["select", "insert", "update", "delete"];

pub(super) const LOGIN: Key =
    Key::flag("login", "Whether it can log in. Left alone unless stated.");

pub(super) fn vocabulary() -> Arc<Vocabulary> {
    let mut vocabulary = Vocabulary::default();
    vocabulary.kinds = vec![
        Kind::new("database", "databases", Place::Top, PRIVILEGES),
        Kind::new("table", "tables", Place::In(DATABASE), PRIVILEGES),
    ];
    for kind in &mut vocabulary.kinds {
        kind.has_owner = false;
    }
    vocabulary.selectors = vec![
        Selector::new("databases", &[DATABASE]),
        Selector::new("tables", &[TABLE]),
    ];
    vocabulary.database = Some(DATABASE);
    vocabulary.folding = Folding::Preserve;
    vocabulary.admin_key = "admin";
    Arc::new(vocabulary)
}

pub(super) struct Spelling;

impl Dialect for Spelling {
    fn vocabulary(&self) -> Arc<Vocabulary> {
        vocabulary()
    }

    fn principal(&self, text: &str) -> Result<String, String> {
        Ok(text.to_owned())
    }

    fn is_external(&self, _: &str) -> bool {
        false
    }

    fn signature(&self, _: &str) -> Result<String, String> {
        Err("MiniSQL has no routines".to_owned())
    }

    fn attributes(&self, role: &mut Fields<'_>) -> Attributes {
        role.describe("A role. It is created if it is missing.");
        let mut attributes = Attributes::new();
        if let Some(login) = role.boolean(LOGIN) {
            attributes.insert("login".into(), login.to_string());
        }
        attributes
    }
}
