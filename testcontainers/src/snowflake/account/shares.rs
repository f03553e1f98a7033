//! Shares: what they can hold and in which order, and their listings.

use super::access::Actor;
use super::{ACCOUNT_LOCATOR, Account, Id, REFERENCE_USAGE, ROOT, USAGE};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{DATABASE, DATABASE_ROLE, FUNCTION, Kind, Level, SCHEMA, SHARE};
use crate::snowflake::rows::{Cell, Rows, created_on, text};
use crate::snowflake::sql::{Listing, Privileges, Target, databases_named_in};

/// `SHOW SHARES` names no more of a share's consumers than this.
const LISTED_CONSUMERS: usize = 3;

/// The privileges that a share can hold on a kind.
fn shareable(kind: &Kind) -> &'static [&'static str] {
    match kind.keyword {
        "DATABASE" => &[USAGE, REFERENCE_USAGE],
        "SCHEMA" | "FUNCTION" | "MODEL" | "CORTEX SEARCH SERVICE" => &[USAGE],
        "TABLE" => &["SELECT", "EVOLVE SCHEMA"],
        "SEMANTIC VIEW" => &["SELECT", "REFERENCES"],
        "TAG" => &["READ"],
        _ if kind.is_relation() => &["SELECT"],
        _ => &[],
    }
}

/// The privileges of a statement whose grantee is a share, if it has a form that shares take.
pub fn shared_privileges(statement: &Privileges, kind: &Kind) -> Result<Vec<String>> {
    if statement.grant_option {
        return Err(SqlError::unsupported("a grant option for a share"));
    }
    if let Target::All(_, container) = &statement.target
        && (container.kind != SCHEMA || !kind.is_relation() || kind.is_view())
    {
        return Err(SqlError::unsupported(
            "ON ALL for a share, other than for a schema's tables",
        ));
    }
    let Some(names) = &statement.names else {
        return Err(SqlError::invalid_privilege(SHARE.keyword, "ALL"));
    };
    for name in names {
        if !shareable(kind).contains(&name.as_str()) {
            return Err(SqlError::invalid_privilege(kind.keyword, name));
        }
    }
    Ok(names.clone())
}

impl Account {
    fn share_holds(&self, share: Id, privilege: &str, id: Id) -> bool {
        self[id]
            .grants
            .iter()
            .any(|row| row.grantee == share && row.privilege == privilege)
    }

    /// The one database on which the share has USAGE.
    fn shared_database(&self, share: Id) -> Option<Id> {
        let mut held = self[share].held_objects.iter().copied();
        held.find(|&id| self[id].kind == DATABASE && self.share_holds(share, USAGE, id))
    }

    /// Whether this is a database role that a share holds.
    pub(super) fn is_shared(&self, role: Id) -> bool {
        self[role].kind == DATABASE_ROLE
            && self[role]
                .grants
                .iter()
                .any(|row| self[row.grantee].kind == SHARE)
    }

    /// Checks that a privilege or a role can go to the share as it is now.
    pub(super) fn check_may_share(
        &self,
        actor: &Actor,
        share: Id,
        id: Id,
        privilege: &str,
    ) -> Result<()> {
        if !actor.manages_grants && !actor.has_role(self[share].owner) {
            return Err(self.insufficient(share));
        }
        if privilege == REFERENCE_USAGE {
            return Ok(());
        }
        match self.sharing_obstacle(share, id) {
            Some(obstacle) => Err(SqlError::unsupported(format!("sharing {obstacle}"))),
            None => Ok(()),
        }
    }

    fn sharing_obstacle(&self, share: Id, id: Id) -> Option<&'static str> {
        let object = &self[id];
        let database = self.shared_database(share);
        if object.kind == DATABASE {
            let is_second = database.is_some_and(|database| database != id);
            return is_second.then_some("a second database");
        }
        if object.kind.is_role() && object.kind != DATABASE_ROLE {
            Some("a role that is not a database role")
        } else if database != self.database_of(id) {
            Some("an object before its database")
        } else if object.kind.level == Level::Schema
            && !self.share_holds(share, USAGE, object.parent)
        {
            Some("an object before its schema")
        } else if self.must_be_secure(share, id) && !object.has("SECURE") {
            Some("a view or function that is not secure")
        } else if object.kind.is_view() && self.reads_unreferenced_database(share, id) {
            Some("a view that reads a database on which the share has no REFERENCE_USAGE")
        } else if !self.inherited_to(id).is_empty() || self.has_future_grants(id) {
            Some("a database role that has inherited or future grants")
        } else {
            None
        }
    }

    fn must_be_secure(&self, share: Id, id: Id) -> bool {
        let kind = self[id].kind;
        let takes_any_view = self[share]
            .properties
            .get("SECURE_OBJECTS_ONLY")
            .is_some_and(|value| value.eq_ignore_ascii_case("false"));
        kind == FUNCTION || (kind.is_view() && kind.keeps_definition() && !takes_any_view)
    }

    fn reads_unreferenced_database(&self, share: Id, view: Id) -> bool {
        let definition = self[view].definition.as_deref().unwrap_or_default();
        for name in databases_named_in(definition) {
            if let Some(database) = self.child(ROOT, DATABASE, &name, "")
                && Some(database) != self.database_of(view)
                && !self.share_holds(share, REFERENCE_USAGE, database)
            {
                return true;
            }
        }
        false
    }

    fn has_future_grants(&self, grantee: Id) -> bool {
        for &container in &self[grantee].granting_containers {
            if self[container]
                .future_grants
                .iter()
                .any(|future| future.grantee == grantee)
            {
                return true;
            }
        }
        false
    }

    /// A share that has lost its database loses what it held in there too.
    pub(super) fn empty_share_without_database(&mut self, share: Id) {
        if self.shared_database(share).is_some() {
            return;
        }
        for id in self[share].held_objects.clone() {
            if self[id].kind != DATABASE {
                self.remove_grants(id, |row| row.grantee == share);
            }
        }
    }

    /// `SHOW GRANTS OF SHARE`: every consumer.
    pub(super) fn consumers_of(&self, share: Id) -> Rows {
        let mut rows = Vec::new();
        for account in &self[share].consumers {
            rows.push(vec![
                created_on(),
                text(self.grantee_name(share)),
                text("ACCOUNT"),
                text(account.clone()),
            ]);
        }
        Rows::new("created_on share granted_to grantee_name", rows)
    }

    /// `SHOW SHARES`. There is an inbound share for each imported database.
    pub(super) fn list_shares(&self, actor: &Actor, listing: &Listing) -> Result<Rows> {
        let mut found = Vec::new();
        if self.holds(&actor.active, "IMPORT SHARE", ROOT) {
            for database in self.children_in(ROOT, DATABASE.namespace) {
                if self[database].has("FROM SHARE") {
                    found.push(database);
                }
            }
            for share in self.children_in(ROOT, SHARE.namespace) {
                if actor.has_role(Some(self.account_admin)) || actor.has_role(self[share].owner) {
                    found.push(share);
                }
            }
        }
        found.retain(|&id| listing.admits(self.share_name(id)));
        let mut rows = Vec::new();
        for &id in self.page(listing, &found)? {
            rows.push(self.share_cells(id));
        }
        let columns = "created_on kind owner_account name database_name to owner comment \
            listing_global_name";
        Ok(Rows::new(columns, rows))
    }

    /// The name of a share, or of the one that a database was imported from.
    fn share_name(&self, id: Id) -> &str {
        match self[id].properties.get("FROM SHARE") {
            Some(origin) => origin.rsplit('.').next().unwrap_or_default(),
            None => &self[id].name,
        }
    }

    fn share_cells(&self, id: Id) -> Vec<Cell> {
        let object = &self[id];
        let name = text(self.share_name(id).to_owned());
        if let Some(origin) = object.properties.get("FROM SHARE") {
            let (provider, _) = origin.rsplit_once('.').unwrap_or_default();
            return vec![
                created_on(),
                text("INBOUND"),
                text(provider.to_owned()),
                name,
                text(object.name.clone()),
                text(""),
                text(""),
                text(""),
                None,
            ];
        }
        let listed = object.consumers.len().min(LISTED_CONSUMERS);
        vec![
            created_on(),
            text("OUTBOUND"),
            text(ACCOUNT_LOCATOR),
            name,
            self.name_cell(self.shared_database(id)),
            text(object.consumers[..listed].join(", ")),
            self.name_cell(object.owner),
            text(
                object
                    .properties
                    .get("COMMENT")
                    .cloned()
                    .unwrap_or_default(),
            ),
            None,
        ]
    }
}
