//! How much of an account to read.
//!
//! A plan reads what is in the policy's scope, and whatever a `forbid` rule may be about, since
//! those rules are judged whatever the scope. A database that is either is called judged here.

use std::collections::BTreeSet;

use regrant_core::backend::{Coverage, KindId, ObjectId, Presence, PrincipalId, Rules, State};
use rustc_hash::FxHashSet;

use super::listing::Listing;
use super::queries::{Query, Subject};
use super::{Reader, for_login};
use crate::catalog;
use crate::kinds::{
    self, ACCOUNT, DATABASE, DATABASE_ROLE, FUNCTION, PACKAGES_POLICY, PROCEDURE, ROLE, SCHEMA,
    SHARE, STAGE, TABLE, USER,
};
use crate::names::Grantee;

/// Each user costs a statement. Where more than this many are of no concern to the policy, only
/// those of them who are seen to hold something are read.
const MOST_OTHER_USERS: usize = 20;

/// The kinds that every read lists first, in this order.
pub(super) const OUTLINE: [KindId; 4] = [ROLE, USER, DATABASE, SCHEMA];

/// Whether a database's contents are the policy's to manage.
pub(super) fn is_in_scope(rules: &Rules, state: &State, database: ObjectId) -> bool {
    let database = state.object(database);
    if database.presence == Presence::ExactOnly {
        return false;
    }
    let is_system = database.presence == Presence::System;
    rules.covers_database(database.name(), !is_system, is_system)
}

pub(super) fn is_judged(rules: &Rules, state: &State, database: ObjectId) -> bool {
    let name = state.object(database).name();
    let needs_exact_name = state.object(database).presence != Presence::Ordinary;
    is_in_scope(rules, state, database)
        || rules.watches_database(name, !needs_exact_name, needs_exact_name)
}

/// The names of the databases whose roles the policy names.
pub(super) fn databases_of_named_roles(rules: &Rules) -> FxHashSet<String> {
    let mut databases = FxHashSet::default();
    for principal in rules.principals() {
        if let Ok(Grantee::DatabaseRole { database, .. }) = Grantee::parse(principal) {
            databases.insert(database);
        }
    }
    databases
}

pub(super) fn kinds_to_list(rules: &Rules, coverage: Coverage) -> BTreeSet<KindId> {
    // Only their listing tells internal stages from external ones.
    let mut namespaces = BTreeSet::from([STAGE]);
    for kind in kinds::all() {
        if coverage == Coverage::Snapshot || rules.names_of(kind).next().is_some() {
            namespaces.insert(kinds::namespace(kind));
        }
    }
    // A routine's name in the old form can have several readings. The listing settles which is
    // right, and an import must settle it as the plan of its policy will.
    if coverage != Coverage::Policy {
        namespaces.extend([FUNCTION, PROCEDURE]);
    }
    namespaces
}

impl Reader<'_> {
    pub(super) fn reads_everything(&self) -> bool {
        self.context.request.coverage != Coverage::Policy
    }

    fn databases(&self) -> impl Iterator<Item = ObjectId> + '_ {
        let in_account = self.state.children(None).iter().copied();
        in_account.filter(|&id| self.state.object(id).kind == DATABASE)
    }

    pub(super) fn is_in_scope(&self, database: ObjectId) -> bool {
        is_in_scope(self.context.rules, &self.state, database)
    }

    /// A later policy may judge any of the account's own databases, so a snapshot has them all.
    pub(super) fn is_judged(&self, database: ObjectId) -> bool {
        let is_own = self.state.object(database).presence == Presence::Ordinary;
        (is_own && self.context.request.coverage == Coverage::Snapshot)
            || is_judged(self.context.rules, &self.state, database)
    }

    pub(super) fn judged_databases(&self) -> Vec<ObjectId> {
        self.databases().filter(|&id| self.is_judged(id)).collect()
    }

    /// The listings that follow those of roles, users, databases and schemas.
    pub(super) fn content_listings(&self) -> Vec<Listing> {
        let mut listings = self.database_role_listings();
        let judged = self.judged_databases();
        for kind in kinds_to_list(self.context.rules, self.context.request.coverage) {
            if matches!(
                kind,
                ACCOUNT | ROLE | USER | DATABASE | SCHEMA | DATABASE_ROLE | SHARE
            ) {
                continue;
            }
            // These can be listed only schema by schema, and their owners' grants name them all.
            if kind == PACKAGES_POLICY {
                continue;
            }
            // One listing of the account saves statements, but its tables would seldom fit in one.
            if kinds::containers(kind).is_empty() || (kind != TABLE && judged.len() > 1) {
                listings.push(Listing::in_account(kind));
                continue;
            }
            for &database in &judged {
                listings.push(Listing::in_container(kind, &self.state, database));
            }
        }
        listings
    }

    fn database_role_listings(&self) -> Vec<Listing> {
        let with_named_roles = databases_of_named_roles(self.context.rules);
        let mut listings = Vec::new();
        for database in self.databases() {
            if self.reads_everything()
                || self.is_in_scope(database)
                || with_named_roles.contains(self.state.object(database).name())
            {
                listings.push(Listing::in_container(DATABASE_ROLE, &self.state, database));
            }
        }
        listings
    }

    /// The users whose own grants are not asked for at first. See [`MOST_OTHER_USERS`].
    pub(super) fn users_to_skip(&self, login: PrincipalId) -> FxHashSet<PrincipalId> {
        let mut others = FxHashSet::default();
        let rules = self.context.rules;
        if self.reads_everything() || rules.forbids_everyone() {
            return others;
        }
        let mut named: FxHashSet<&str> = rules.subjects().collect();
        named.extend(rules.attributes().map(|(declared, _)| declared));
        let applier = self
            .context
            .request
            .for_login
            .as_deref()
            .and_then(|name| for_login::find(name, &self.state));
        for (&id, grantee) in &self.listed {
            let name = self.state.name(id);
            let is_login = id == login || Some(id) == applier;
            if grantee.is_user() && !is_login && !named.contains(name) && !rules.covers_user(name) {
                others.insert(id);
            }
        }
        if others.len() <= MOST_OTHER_USERS {
            others.clear();
        }
        others
    }

    /// What to ask about the login, each listed role and user, and each judged database.
    pub(super) fn grant_queries(
        &self,
        login: Subject,
        skipped_users: &FxHashSet<PrincipalId>,
    ) -> Vec<Query> {
        let login_id = login.id;
        let mut queries = vec![Query::To(login)];
        for (&id, grantee) in &self.listed {
            if id == login_id || skipped_users.contains(&id) {
                continue;
            }
            let subject = Subject {
                id,
                grantee: grantee.clone(),
            };
            if grantee.is_user() {
                queries.push(Query::To(subject));
            } else if catalog::provider_of(&self.state, grantee).is_some() {
                queries.push(Query::Of(subject));
            } else {
                queries.push(Query::To(subject.clone()));
                queries.push(Query::FutureTo(subject.clone()));
                queries.push(Query::Of(subject));
            }
        }
        for database in self.judged_databases() {
            if !catalog::is_imported(&self.state, database) {
                queries.push(Query::OnDatabase(
                    self.state.object(database).name().to_owned(),
                ));
            }
        }
        queries
    }

    /// The queries for those skipped users who turned out to hold something. Notes how many are
    /// left.
    pub(super) fn queries_for_skipped_users(
        &mut self,
        mut skipped: FxHashSet<PrincipalId>,
    ) -> Vec<Query> {
        let mut queries = Vec::new();
        for (id, grantee) in std::mem::take(&mut self.users_with_grants) {
            if skipped.remove(&id) {
                queries.push(Query::To(Subject { id, grantee }));
            }
        }
        if !skipped.is_empty() {
            self.blind_spots.note(format!(
                "privileges granted straight to {} users whom no rule names are not read; their \
                 roles are",
                skipped.len()
            ));
        }
        queries
    }

    /// Whether a rule may be about the database itself. One with a pattern gives no name.
    pub(super) fn may_be_named_by_a_rule(&self, database: &str) -> bool {
        let mut names = self.context.rules.names_of(DATABASE);
        names.any(|name| name.is_none() || name == Some(database))
    }
}
