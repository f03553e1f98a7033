//! The account's own shares, and the accounts that they go to.
//!
//! SHOW SHARES leaves out, without a word, those that the role does not own. So a share is also
//! known by its grant on a database, and one that the policy names is asked for by that name.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use regrant_core::Result;
use regrant_core::backend::{Coverage, Membership, ObjectId, State};

use super::Reader;
use super::queries::{Query, Subject};
use crate::connect::{Failure, Rows};
use crate::kinds::{SCHEMA, SHARE, TABLE, VIEW};
use crate::names::{Grantee, SHARE_PREFIX, ShownName};
use crate::users::COMMENT;

/// SHOW SHARES names no more consumers of one share than this.
const MOST_LISTED_CONSUMERS: usize = 3;

/// What is known of each share, by its exact name, before its grants are read.
#[derive(Default)]
pub(super) struct Shares(IndexMap<String, Share>);

#[derive(Default)]
struct Share {
    is_listed: bool,
    /// The databases on which it was seen to hold something.
    databases: BTreeSet<ObjectId>,
    consumers: BTreeSet<String>,
}

impl Shares {
    /// Puts each consumer in its shares. No policy manages that.
    pub fn add_consumers(&self, state: &mut State) {
        for (name, share) in &self.0 {
            let Some(role) = Grantee::Share(name.clone()).find_in(state) else {
                continue;
            };
            for account in &share.consumers {
                let consumer = Grantee::Consumer(account.to_ascii_uppercase());
                let member = state.add_principal(&consumer.principal());
                state.principal_mut(member).kind = consumer.kind();
                let mut row = Membership::new(role, member);
                row.is_system_granted = true;
                row.comes_with_account = true;
                state.memberships.push(row);
            }
        }
    }
}

impl Reader<'_> {
    /// The name of the share in a cell, which older releases print after its account's.
    pub(super) fn share_in_cell(&self, cell: &str) -> String {
        if !self.shares.0.contains_key(cell)
            && let Some(mut name) = ShownName::plain(cell)
            && let Some(last) = name.parts.pop()
        {
            return last.text.into_owned();
        }
        cell.to_owned()
    }

    /// Records that a share holds something on a database, or one of that database's roles.
    pub(super) fn note_share(&mut self, cell: &str, database: Option<ObjectId>) {
        let name = self.share_in_cell(cell);
        self.shares
            .0
            .entry(name)
            .or_default()
            .databases
            .extend(database);
    }

    /// Takes in the answer to SHOW SHARES.
    pub(super) fn add_shares(&mut self, rows: &Rows) -> Result<()> {
        let name = rows.required("name")?;
        let kind = rows.required("kind")?;
        let to = rows.optional(&["to"]);
        let comment = rows.optional(&["comment"]);
        let listing = rows.optional(&["listing_global_name"]);
        let is_strict = rows.optional(&["secure_objects_only"]);
        for row in rows.iter().filter(|row| row.get(kind) == "OUTBOUND") {
            let name = row.get(name);
            let id = self.add_principal(&Grantee::Share(name.to_owned()));
            self.find_or_add_child(None, SHARE, name, None);
            let principal = self.state.principal_mut(id);
            if !row.get(comment).is_empty() {
                principal.set(COMMENT, row.get(comment));
            }
            if row.is_true(is_strict) {
                self.facts.strict_shares.insert(principal.name.to_string());
            }
            if !row.get(listing).is_empty() {
                self.blind_spots.note(format!(
                    "{} goes to whoever gets the listing {}, and those accounts are not read",
                    principal.name,
                    row.get(listing)
                ));
            }
            let share = self.shares.0.entry(name.to_owned()).or_default();
            share.is_listed = true;
            for account in row.get(to).split(',').map(str::trim) {
                if !account.is_empty() {
                    share.consumers.insert(account.to_owned());
                }
            }
        }
        Ok(())
    }

    /// What to ask about each share that was seen or that the policy names.
    pub(super) fn share_queries(&mut self) -> Vec<Query> {
        for principal in self.context.rules.principals() {
            if principal.starts_with(SHARE_PREFIX)
                && let Ok(Grantee::Share(name)) = Grantee::parse(principal)
            {
                self.shares.0.entry(name).or_default();
            }
        }
        let mut queries = Vec::new();
        for (name, share) in &self.shares.0 {
            let grantee = Grantee::Share(name.clone());
            let id = self.state.intern(&grantee.principal());
            let subject = Subject { id, grantee };
            let is_in_use = !share.databases.is_empty();
            if share.consumers.len() >= MOST_LISTED_CONSUMERS || (is_in_use && !share.is_listed) {
                self.blind_spots.note(format!(
                    "{} may go to more accounts than are shown: Snowflake lists at most \
                     {MOST_LISTED_CONSUMERS} to a share's owner, and otherwise only those that \
                     have made a database of it",
                    self.state.name(id)
                ));
                queries.push(Query::Consumers(subject.clone()));
            }
            queries.push(Query::ToShare(subject));
        }
        queries
    }

    /// Takes in the answer to SHOW GRANTS OF SHARE.
    pub(super) fn add_consumers(&mut self, share: &Grantee, rows: &Rows) -> Result<()> {
        let account = rows.required("grantee_name")?;
        let share = self
            .shares
            .0
            .entry(share.own_name().to_owned())
            .or_default();
        for row in rows.iter() {
            share.consumers.insert(row.get(account).to_owned());
        }
        Ok(())
    }

    /// A share whose grants cannot be read is yet to be created, unless it has been seen.
    pub(super) fn handle_unread_share(&mut self, share: &Subject, failure: &Failure) {
        let Some(seen) = self.shares.0.get(share.grantee.own_name()) else {
            return;
        };
        let is_seen = seen.is_listed || !seen.databases.is_empty();
        if failure.is_missing() && !is_seen {
            return;
        }
        let name = share.grantee.principal();
        let sentence = format!("the grants of {name} cannot be read: {failure}");
        if seen.databases.is_empty() {
            self.blind_spots.note(sentence.clone());
        }
        for &database in &seen.databases {
            self.blind_spots.hide(Some(database), sentence.clone());
        }
        self.add_principal(&share.grantee);
        self.facts.hidden_shares.insert(name);
    }

    /// A share takes only secure views, unless it says otherwise.
    pub(super) fn note_plain_views(&mut self) {
        if self.shares.0.is_empty() && self.context.request.coverage != Coverage::Snapshot {
            return;
        }
        for view in &self.definitions.all {
            if view.kind == VIEW
                && !view.is_secure
                && let Some(schema) = self.state.find(Some(view.database), SCHEMA, &view.schema)
                && let Some(id) = self.find_child(Some(schema), TABLE, &view.name, None)
            {
                self.facts.plain_views.insert(id);
            }
        }
    }
}
