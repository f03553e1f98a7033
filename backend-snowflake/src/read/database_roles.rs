//! The database roles that no listing gave, since their database is out of scope.
//!
//! Each shows in another role's grants: in those of its members, and in those of its owner. They
//! are read as they turn up, at one statement each, and one more if a `forbid` rule is about their
//! database.

use indexmap::IndexMap;
use regrant_core::Result;
use regrant_core::backend::ObjectId;
use rustc_hash::FxHashSet;

use super::Reader;
use super::queries::{Query, Subject};
use crate::catalog;
use crate::kinds::DATABASE_ROLE;
use crate::names::Grantee;

/// A database role whose grants have not been asked for.
pub(super) struct UnreadRole {
    database: ObjectId,
    /// Whether it has a member. If not, only its owner knows of it.
    is_held: bool,
}

impl Reader<'_> {
    pub(super) async fn read_unlisted_database_roles(&mut self) -> Result<()> {
        loop {
            let mut queries = Vec::new();
            for (grantee, role) in self.unread_database_roles() {
                if self.needs_database_role(&role) {
                    let id = self.add_principal(&grantee);
                    self.unlisted_roles_read.insert(id);
                    let subject = Subject { id, grantee };
                    let database = role.database;
                    // A `forbid` rule is about new objects too.
                    if self.is_judged(database) {
                        queries.push(Query::FutureToUnlisted {
                            role: subject.clone(),
                            database,
                        });
                    }
                    queries.push(Query::ToUnlisted {
                        role: subject,
                        database,
                    });
                }
            }
            if queries.is_empty() {
                return Ok(());
            }
            self.run_queries(queries).await?;
        }
    }

    /// A database role holds nothing outside its database. But a view in that database can show a
    /// table of any other, and a role that nobody holds can be taken by its owner.
    fn needs_database_role(&self, role: &UnreadRole) -> bool {
        if self.context.request.needs_dependencies || self.may_have_views() {
            return true;
        }
        let database = self.state.object(role.database).name();
        let matters = self.is_judged(role.database) || self.may_be_named_by_a_rule(database);
        matters && (role.is_held || self.context.rules.has_forbid())
    }

    /// The roles of an imported database or of an application are not among them.
    pub(super) fn unread_database_roles(&self) -> IndexMap<Grantee, UnreadRole> {
        let mut unread = IndexMap::new();
        let mut seen = FxHashSet::default();
        for row in &self.membership_rows {
            if seen.insert(row.role) {
                self.add_if_unread(Grantee::of(&self.state, row.role), true, &mut unread);
            }
        }
        for database in self.own_databases() {
            for &id in self.state.children(Some(database)) {
                if self.state.object(id).kind == DATABASE_ROLE {
                    let role = Grantee::DatabaseRole {
                        database: self.state.object(database).name().to_owned(),
                        name: self.state.object(id).name().to_owned(),
                    };
                    self.add_if_unread(role, false, &mut unread);
                }
            }
        }
        unread
    }

    fn add_if_unread(
        &self,
        role: Grantee,
        is_held: bool,
        unread: &mut IndexMap<Grantee, UnreadRole>,
    ) {
        if let Some(id) = role.find_in(&self.state)
            && (self.listed.contains_key(&id) || self.unlisted_roles_read.contains(&id))
        {
            return;
        }
        if let Some(name) = role.database()
            && let Some(database) = catalog::database(&self.state, name)
            && !catalog::is_imported(&self.state, database)
        {
            unread
                .entry(role)
                .or_insert(UnreadRole { database, is_held });
        }
    }
}
