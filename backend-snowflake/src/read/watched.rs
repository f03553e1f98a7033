//! What has to be read beyond the scope, since `forbid` is judged whatever the scope.

use regrant_core::Result;
use regrant_core::backend::{ObjectId, Presence, PrincipalId};
use rustc_hash::FxHashSet;

use super::Reader;
use super::grants::Question;
use super::objects::is_imported;
use crate::kinds::DATABASE;
use crate::names::Grantee;

impl Reader<'_> {
    /// Whether the database's contents are in scope, or a `forbid` rule may be about them.
    fn is_judged(&self, database: ObjectId) -> bool {
        let object = self.state.object(database);
        let needs_exact_name = object.presence != Presence::Ordinary;
        self.is_in_scope(database)
            || self
                .rules
                .watches_database(object.name(), !needs_exact_name, needs_exact_name)
    }

    pub(super) fn judged_databases(&self) -> Vec<ObjectId> {
        self.databases().filter(|&id| self.is_judged(id)).collect()
    }

    /// A database role holds nothing outside its database, and matters there only if someone holds the role. So
    /// those that no listing gave are read as they turn up, at one statement each.
    pub(super) async fn ask_unlisted_database_roles(&mut self) -> Result<()> {
        let mut seen = FxHashSet::default();
        loop {
            let mut questions = Vec::new();
            for row in &self.joined {
                if !self.listed.contains_key(&row.role) && seen.insert(row.role) {
                    questions.extend(self.question_for(row.role));
                }
            }
            if questions.is_empty() {
                return Ok(());
            }
            self.ask(questions).await?;
        }
    }

    fn question_for(&self, id: PrincipalId) -> Option<Question> {
        let role = Grantee::parse(self.state.name(id)).ok()?;
        let Grantee::DatabaseRole { database: name, .. } = &role else {
            return None;
        };
        let database = self
            .state
            .find(None, DATABASE, name)
            .filter(|&it| !is_imported(&self.state, it))?;
        // A rule may also be about the database itself.
        let may_be_named = self
            .rules
            .names_of(DATABASE)
            .any(|named| named.is_none_or(|named| named == name));
        (may_be_named || self.is_judged(database)).then_some(Question::ToUnlisted {
            id,
            role,
            database,
        })
    }
}
