//! Listings of objects, whole in spite of the cap on their rows.

use futures_util::{StreamExt, TryStreamExt, stream};
use regrant_core::Result;
use regrant_core::backend::{KindId, Place};

use crate::connect::{CONCURRENCY, Connection, Failure, Rows};
use crate::kinds::{self, FUNCTION, PROCEDURE, TABLE};
use crate::names;

/// Some listings fail beyond this many rows, and others stop there without a word.
pub(super) const ROW_CAP: usize = 10_000;
const TOO_MANY_ROWS: &str = "090153";

/// The objects of one family in the account, a database or a schema.
#[derive(Clone)]
pub(super) struct Listing {
    pub kind: KindId,
    pub within: Vec<String>,
}

pub(super) enum Listed {
    Whole(Vec<Rows>),
    /// There are more rows than Snowflake gives, and no way to page them in this container.
    Cut(Rows),
    Refused(Failure),
}

impl Listing {
    pub fn new(kind: KindId, within: &[&str]) -> Self {
        Self {
            kind,
            within: within.iter().map(|&part| part.to_owned()).collect(),
        }
    }

    /// How many containers an object of its kind has.
    pub fn depth(&self) -> usize {
        match kinds::vocabulary().kind(self.kind).place {
            Place::Schema => 2,
            Place::Database => 1,
            _ => 0,
        }
    }

    pub fn sql(&self) -> String {
        let plural = match self.kind {
            TABLE => "OBJECTS".to_owned(),
            FUNCTION | PROCEDURE => format!("USER {}", kinds::plural_keyword(self.kind)),
            kind => kinds::plural_keyword(kind),
        };
        let container = names::qualified(self.within.iter().map(String::as_str));
        match self.within.len() {
            0 if self.depth() == 0 => format!("SHOW {plural}"),
            0 => format!("SHOW {plural} IN ACCOUNT"),
            1 => format!("SHOW {plural} IN DATABASE {container}"),
            _ => format!("SHOW {plural} IN SCHEMA {container}"),
        }
    }

    pub async fn fetch(&self, connection: &Connection) -> Result<Listed> {
        // The cursor is a bare name, so it means something only among the children of one container.
        let can_page = kinds::row(self.kind).is_paged && self.within.len() == self.depth();
        let (mut sql, mut pages, mut cursor) = (self.sql(), Vec::new(), None);
        let mut is_paging = false;
        loop {
            let rows = match connection.query(&sql).await {
                Ok(rows) if rows.len() != ROW_CAP => {
                    return Ok(Listed::Whole(pages.into_iter().chain([rows]).collect()));
                }
                Ok(rows) => rows,
                Err(failure) if failure.code() == Some(TOO_MANY_ROWS) && !is_paging => {
                    Rows::default()
                }
                Err(failure @ Failure::Sql { .. }) => return Ok(Listed::Refused(failure)),
                Err(failure) => return Err(failure.while_reading(&sql)),
            };
            let name = rows.column("name")?;
            let last = rows
                .iter()
                .next_back()
                .map(|row| names::literal(row.get(name)));
            if !can_page || (is_paging && last == cursor) {
                return Ok(Listed::Cut(rows));
            }
            let from = last
                .as_ref()
                .map(|last| format!(" FROM {last}"))
                .unwrap_or_default();
            (sql, cursor, is_paging) =
                (format!("{} LIMIT {ROW_CAP}{from}", self.sql()), last, true);
            pages.push(rows);
        }
    }
}

/// Fetches listings side by side, and hands each to `absorb` in order. Those that it returns are fetched in turn.
pub(super) async fn fetch_all(
    connection: &Connection,
    mut listings: Vec<Listing>,
    mut absorb: impl FnMut(&Listing, Listed) -> Result<Vec<Listing>>,
) -> Result<()> {
    while !listings.is_empty() {
        let fetch = |listing: Listing| async move {
            listing
                .fetch(connection)
                .await
                .map(|listed| (listing, listed))
        };
        let mut fetched = stream::iter(std::mem::take(&mut listings))
            .map(fetch)
            .buffered(CONCURRENCY);
        while let Some((listing, listed)) = fetched.try_next().await? {
            listings.extend(absorb(&listing, listed)?);
        }
    }
    Ok(())
}
