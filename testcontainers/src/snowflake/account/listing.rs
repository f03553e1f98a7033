//! Which objects a `SHOW` lists: scope, filters, paging and the row cap.

use std::collections::BTreeSet;

use super::access::Actor;
use super::{Account, Id, ROOT};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{Level, Paging, TABLE};
use crate::snowflake::sql::{Listed, Listing};

/// SQL's `LIKE`, ignoring case as `SHOW` does.
pub fn like(pattern: &str, name: &str) -> bool {
    let name: Vec<char> = name.to_uppercase().chars().collect();
    // `matched[n]` says whether the pattern so far matches the first n characters.
    let mut matched = vec![false; name.len() + 1];
    matched[0] = true;
    let pattern = pattern.to_uppercase();
    let mut symbols = pattern.chars();
    while let Some(symbol) = symbols.next() {
        if symbol == '%' {
            (1..matched.len()).for_each(|n| matched[n] |= matched[n - 1]);
            continue;
        }
        let literal = if symbol == '\\' {
            symbols.next().unwrap_or(symbol)
        } else {
            symbol
        };
        for n in (0..name.len()).rev() {
            matched[n + 1] = matched[n] && (symbol == '_' || name[n] == literal);
        }
        matched[0] = false;
    }
    matched[name.len()]
}

impl Account {
    pub(super) fn list(&self, actor: &Actor, listing: &Listing) -> Result<Rows> {
        let level = listing.listed.level();
        let container = match (&listing.within, level) {
            (Some(name), _) => self
                .resolve(actor, name)
                .map_err(|_| SqlError::cannot_perform())?,
            (None, Level::Schema) => actor.schema.or(actor.database).unwrap_or(ROOT),
            (None, Level::Database) => actor.database.unwrap_or(ROOT),
            (None, _) => ROOT,
        };
        let namespace = if let Listed::Kind(kind) = listing.listed {
            kind.namespace
        } else {
            TABLE.namespace
        };
        let mut found = if listing.builtins {
            self.builtin_routines.clone()
        } else {
            Vec::new()
        };
        found.extend(self.descendants(container, level, namespace));
        found.retain(|&id| {
            let name = &self[id].name;
            self.is_listed(listing.listed, id)
                && (self.builtin_routines.contains(&id)
                    || self.is_visible_with_containers(actor, id))
                && listing
                    .like
                    .as_ref()
                    .is_none_or(|pattern| like(pattern, name))
                && listing
                    .starts_with
                    .as_ref()
                    .is_none_or(|prefix| name.starts_with(prefix))
        });
        if listing.within.is_none() && container != ROOT {
            let mut seen = BTreeSet::new();
            found.retain(|&id| seen.insert(self[id].key()));
        }
        Ok(self.describe(actor, listing, self.page(listing, &found)?))
    }

    fn is_listed(&self, listed: Listed, id: Id) -> bool {
        let actual = self[id].kind;
        match listed {
            Listed::Objects => true,
            Listed::HybridTables => self[id].has("HYBRID"),
            Listed::Kind(kind) => kind.reaches(actual) && kind.is_view() == actual.is_view(),
        }
    }

    fn page<'a>(&self, listing: &Listing, found: &'a [Id]) -> Result<&'a [Id]> {
        // The cursor is a bare name, so across schemas it stops at the first of that name, as Snowflake's does.
        let start = listing.from.as_ref().map_or(0, |cursor| {
            let after_match = found
                .iter()
                .position(|&id| self[id].name == *cursor)
                .map(|index| index + 1);
            after_match
                .or_else(|| found.iter().position(|&id| self[id].name > *cursor))
                .unwrap_or(found.len())
        });
        let rest = &found[start..];
        let length = match (listing.listed.paging(), listing.limit) {
            (Paging::Uncapped, limit) => limit.unwrap_or(rest.len()),
            (_, Some(limit)) if limit <= self.row_cap => limit,
            (Paging::Required, None) if rest.len() <= self.row_cap => rest.len(),
            (Paging::Optional | Paging::Unavailable, None) => self.row_cap,
            _ => return Err(SqlError::too_many_rows(self.row_cap)),
        };
        Ok(&rest[..length.min(rest.len())])
    }
}
