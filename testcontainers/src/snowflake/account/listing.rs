//! Which objects a `SHOW` lists: scope, filters, paging and the row cap.

use std::collections::BTreeSet;

use super::access::Actor;
use super::{Account, Id, ROOT};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{Level, Paging, SHARE, TABLE, USER};
use crate::snowflake::sql::{Listing, ListingKind};

/// SQL's `LIKE`, ignoring case as `SHOW` does.
///
/// It tracks which prefixes of the name match the pattern so far. For `A%C` against `ABC`, they are
/// `A` after the first symbol, then `A`, `AB` and `ABC` after `%`, then `ABC` alone. The name
/// matches if the whole of it is among them at the end.
pub fn like(pattern: &str, name: &str) -> bool {
    let name: Vec<char> = name.to_uppercase().chars().collect();
    // `matched[n]` says whether the pattern so far matches the first n characters.
    let mut matched = vec![false; name.len() + 1];
    matched[0] = true;
    let pattern = pattern.to_uppercase();
    let mut symbols = pattern.chars();
    while let Some(symbol) = symbols.next() {
        if symbol == '%' {
            for n in 1..matched.len() {
                matched[n] |= matched[n - 1];
            }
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

impl Listing {
    /// Whether a name passes `LIKE` and `STARTS WITH`.
    pub(super) fn admits(&self, name: &str) -> bool {
        self.like.as_ref().is_none_or(|pattern| like(pattern, name))
            && self
                .starts_with
                .as_ref()
                .is_none_or(|prefix| name.starts_with(prefix))
    }
}

impl Account {
    /// Runs a listing. Without `IN`, it covers the session's current schema or database.
    pub(super) fn list(&self, actor: &Actor, listing: &Listing) -> Result<Rows> {
        if listing.kind == ListingKind::Kind(SHARE) {
            return self.list_shares(actor, listing);
        }
        let level = listing.kind.level();
        let container = match (&listing.within, level) {
            (Some(name), _) => self
                .resolve(actor, name)
                .map_err(|_| SqlError::cannot_perform())?,
            (None, Level::Schema) => actor.schema.or(actor.database).unwrap_or(ROOT),
            (None, Level::Database) => actor.database.unwrap_or(ROOT),
            (None, _) => ROOT,
        };
        let namespace = if let ListingKind::Kind(kind) = listing.kind {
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
        found.retain(|&id| self.is_listed(actor, listing, id));
        // A listing that takes its scope from the session shows each name once.
        if listing.within.is_none() && container != ROOT {
            let mut seen = BTreeSet::new();
            found.retain(|&id| seen.insert(self[id].key()));
        }
        Ok(self.describe(actor, listing, self.page(listing, &found)?))
    }

    /// Whether the object is of the listed kind, is visible, and passes the listing's filters.
    fn is_listed(&self, actor: &Actor, listing: &Listing, id: Id) -> bool {
        let object = &self[id];
        let is_of_kind = match listing.kind {
            ListingKind::Objects => true,
            ListingKind::HybridTables => object.has("HYBRID"),
            ListingKind::Kind(kind) => {
                self.is_of_kind(id, kind) && kind.is_view() == object.kind.is_view()
            }
        };
        // Every role is told the name of every user.
        let is_public = object.kind == USER || self.builtin_routines.contains(&id);
        is_of_kind
            && listing.admits(&object.name)
            && (is_public || self.is_visible_with_containers(actor, id))
    }

    /// Where the page after `FROM 'cursor'` starts. The cursor is a bare name, so across schemas it
    /// stops at the first object of that name, as Snowflake's does.
    fn index_after(&self, found: &[Id], cursor: &str) -> usize {
        if let Some(index) = found.iter().position(|&id| self[id].name == cursor) {
            return index + 1;
        }
        let next = found.iter().position(|&id| self[id].name.as_str() > cursor);
        next.unwrap_or(found.len())
    }

    /// The part of `found` that `LIMIT .. FROM` and the row cap leave.
    pub(super) fn page<'a>(&self, listing: &Listing, found: &'a [Id]) -> Result<&'a [Id]> {
        let start = match &listing.from {
            Some(cursor) => self.index_after(found, cursor),
            None => 0,
        };
        let rest = &found[start..];
        let length = match (listing.kind.paging(), listing.limit) {
            (Paging::Uncapped, limit) => limit.unwrap_or(rest.len()),
            (_, Some(limit)) if limit <= self.options.row_cap => limit,
            (Paging::Required, None) if rest.len() <= self.options.row_cap => rest.len(),
            (Paging::Optional | Paging::Unavailable, None) => self.options.row_cap,
            _ => return Err(SqlError::too_many_rows(self.options.row_cap)),
        };
        Ok(&rest[..length.min(rest.len())])
    }
}
