//! Fetching listings of objects, whole in spite of the cap on their rows.
//!
//! Say a database has 25,000 tables, nearly all in one schema. `SHOW OBJECTS IN DATABASE` reaches
//! the cap and cannot be paged, so it is asked again for each schema. The large schema's listing
//! reaches the cap too, but within a schema it can go on with `LIMIT 10000 FROM 'last name'`.

use futures_util::{StreamExt, stream};
use regrant_core::Result;
use regrant_core::backend::{KindId, ObjectId, Presence, State};

use super::Reader;
use super::coverage::databases_of_named_roles;
use crate::connect::{CONCURRENCY, Connection, Failure, Rows};
use crate::facts::ShortListing;
use crate::kinds::{self, DATABASE, DATABASE_ROLE, FUNCTION, PROCEDURE, ROLE, SCHEMA, TABLE, USER};
use crate::{catalog, names};

/// Some listings fail beyond this many rows, and others stop there without a word.
pub(super) const ROW_CAP: usize = 10_000;

/// A request for the objects of one [namespace](kinds::namespace) in the account, a database or a
/// schema.
pub(super) struct Listing {
    pub kind: KindId,
    /// The database or the schema, or `None` for the whole account.
    container: Option<ObjectId>,
    /// The parts of the container's name.
    pub path: Vec<String>,
}

/// What came of a listing.
enum Pages {
    Complete(Vec<Rows>),
    /// There are more rows than Snowflake gives, and no way to page them in this container.
    Truncated(Rows),
    Refused(Failure),
}

struct Fetched {
    listing: Listing,
    pages: Pages,
}

impl Listing {
    pub fn in_account(kind: KindId) -> Self {
        Self {
            kind,
            container: None,
            path: Vec::new(),
        }
    }

    pub fn in_container(kind: KindId, state: &State, container: ObjectId) -> Self {
        let mut path = Vec::new();
        for level in state.self_and_containers(container) {
            path.push(state.object(level).name().to_owned());
        }
        path.reverse();
        Self {
            kind,
            container: Some(container),
            path,
        }
    }

    /// Whether the objects lie directly in its container, so that no narrower listing exists.
    fn is_narrowest(&self) -> bool {
        self.path.len() == kinds::containers(self.kind).len()
    }

    fn sql(&self) -> String {
        let plural = match self.kind {
            TABLE => "OBJECTS".to_owned(),
            FUNCTION | PROCEDURE => format!("USER {}", kinds::plural_keyword(self.kind)),
            kind => kinds::plural_keyword(kind),
        };
        let container = names::qualified(self.path.iter().map(String::as_str));
        match self.path.len() {
            0 if self.is_narrowest() => format!("SHOW {plural}"),
            0 => format!("SHOW {plural} IN ACCOUNT"),
            1 => format!("SHOW {plural} IN DATABASE {container}"),
            _ => format!("SHOW {plural} IN SCHEMA {container}"),
        }
    }

    fn short(&self, blind_spot: String) -> ShortListing {
        ShortListing {
            kind: kinds::info(self.kind).name.to_owned(),
            database: self.path.first().cloned(),
            is_refused: false,
            blind_spot,
        }
    }

    /// The SQL for the page that follows the object called `cursor`, or for the first page.
    fn page_sql(&self, cursor: Option<&str>) -> String {
        let sql = format!("{} LIMIT {ROW_CAP}", self.sql());
        match cursor {
            Some(name) => format!("{sql} FROM {}", names::literal(name)),
            None => sql,
        }
    }

    async fn fetch(self, connection: &Connection) -> Result<Fetched> {
        let pages = self.fetch_pages(connection).await?;
        Ok(Fetched {
            listing: self,
            pages,
        })
    }

    async fn fetch_pages(&self, connection: &Connection) -> Result<Pages> {
        // The cursor is a bare name, so it means something only within one container.
        let can_page = kinds::info(self.kind).is_paged && self.is_narrowest();
        let mut sql = self.sql();
        let mut pages = Vec::new();
        let mut cursor = None;
        loop {
            let is_first = pages.is_empty();
            let rows = match connection.query(&sql).await {
                Ok(rows) if rows.len() != ROW_CAP => {
                    pages.push(rows);
                    return Ok(Pages::Complete(pages));
                }
                Ok(rows) => rows,
                Err(failure) if failure.is_too_many_rows() && is_first => Rows::default(),
                Err(failure) if failure.is_sql_error() => return Ok(Pages::Refused(failure)),
                Err(failure) => return Err(failure.while_reading(&sql)),
            };
            let last_name = last_name(&rows)?;
            // A server that ignores the cursor would give the same page for ever.
            let is_stuck = !is_first && last_name == cursor;
            if !can_page || is_stuck {
                return Ok(Pages::Truncated(rows));
            }
            cursor = last_name;
            sql = self.page_sql(cursor.as_deref());
            pages.push(rows);
        }
    }
}

fn last_name(rows: &Rows) -> Result<Option<String>> {
    let name = rows.required("name")?;
    let Some(row) = rows.iter().next_back() else {
        return Ok(None);
    };
    Ok(Some(row.get(name).to_owned()))
}

impl Reader<'_> {
    /// Fetches listings side by side, and takes them in in order. One that is truncated is replaced
    /// by narrower ones in the next round.
    pub(super) async fn list(&mut self, mut listings: Vec<Listing>) -> Result<()> {
        let connection = self.context.connection;
        while !listings.is_empty() {
            let round = stream::iter(std::mem::take(&mut listings));
            let mut answers = round
                .map(|listing| listing.fetch(connection))
                .buffered(CONCURRENCY);
            while let Some(answer) = answers.next().await {
                let Fetched { listing, pages } = answer?;
                match pages {
                    Pages::Complete(pages) => {
                        for rows in &pages {
                            self.add_page(&listing, rows)?;
                        }
                    }
                    Pages::Truncated(rows) if listing.is_narrowest() => {
                        self.add_truncated(&listing, &rows)?
                    }
                    Pages::Truncated(_) => listings.extend(self.narrower_listings(&listing)),
                    Pages::Refused(failure) => self.handle_refused_listing(&listing, failure)?,
                }
            }
        }
        Ok(())
    }

    fn add_page(&mut self, listing: &Listing, rows: &Rows) -> Result<()> {
        if listing.is_of_definitions() {
            self.add_definitions(listing, rows)
        } else {
            self.add_objects(listing, rows)
        }
    }

    fn add_truncated(&mut self, listing: &Listing, rows: &Rows) -> Result<()> {
        self.add_page(listing, rows)?;
        if listing.is_of_definitions() {
            let sentence = format!("{} stops at {ROW_CAP} rows", listing.sql());
            self.definitions.failures.push(sentence);
            return Ok(());
        }
        self.note_short(listing.short(format!(
            "{} stops at {ROW_CAP} rows, so the rest are known only from the grants on them",
            listing.sql()
        )));
        Ok(())
    }

    fn note_short(&mut self, listing: ShortListing) {
        self.blind_spots.note(listing.blind_spot.clone());
        self.facts.short_listings.push(listing);
    }

    /// The same listing for each database of the account, or for each schema of its database.
    fn narrower_listings(&self, listing: &Listing) -> Vec<Listing> {
        let containers = match listing.container {
            None if listing.is_of_definitions() => self.own_databases(),
            None => self.judged_databases(),
            Some(database) => self.ordinary_schemas(database),
        };
        let mut listings = Vec::new();
        for container in containers {
            listings.push(Listing::in_container(listing.kind, &self.state, container));
        }
        listings
    }

    fn ordinary_schemas(&self, database: ObjectId) -> Vec<ObjectId> {
        let mut schemas = Vec::new();
        for &id in self.state.children(Some(database)) {
            let object = self.state.object(id);
            if object.kind == SCHEMA && object.presence == Presence::Ordinary {
                schemas.push(id);
            }
        }
        schemas
    }

    /// Makes a blind spot of a refusal that the read can go on after, and an error of any other.
    fn handle_refused_listing(&mut self, listing: &Listing, failure: Failure) -> Result<()> {
        let sql = listing.sql();
        let is_container_gone = listing.container.is_some() && failure.is_missing();
        if self.is_essential(listing) && !is_container_gone {
            return Err(failure.while_reading(&sql));
        }
        // Whether a share's or an application's roles can be listed is up to its provider.
        if let Some(container) = listing.container
            && catalog::is_imported(&self.state, container)
        {
            return Ok(());
        }
        // Other objects are also known from the grants on them. A user's own grants can only be
        // asked for by its name, so without the listing they are hidden.
        if listing.is_of_definitions() {
            let sentence = format!("{sql} failed, so those are not followed: {failure}");
            self.definitions.failures.push(sentence);
        } else if listing.kind == USER {
            self.blind_spots.hide(
                None,
                format!("{sql} failed, so some users may not be read: {failure}"),
            );
        } else {
            let mut short = listing.short(format!(
                "{sql} failed, so patterns may miss some: {failure}"
            ));
            short.is_refused = !is_container_gone;
            self.note_short(short);
        }
        Ok(())
    }

    /// Whether no plan can be made without the listing.
    fn is_essential(&self, listing: &Listing) -> bool {
        match listing.kind {
            DATABASE | ROLE | SCHEMA => true,
            DATABASE_ROLE => match listing.path.first() {
                Some(database) => databases_of_named_roles(self.context.rules).contains(database),
                None => false,
            },
            _ => false,
        }
    }
}
