//! Parses `SHOW`.

use super::{Cursor, GrantsQuery, Listing, ListingKind, Name, Read};
use crate::snowflake::error::Result;
use crate::snowflake::kinds::{DATABASE, DATABASE_ROLE, Level, Paging, SCHEMA, TABLE};

impl ListingKind {
    pub fn paging(self) -> Paging {
        match self {
            Self::Objects => Paging::Optional,
            Self::HybridTables => TABLE.paging,
            Self::Kind(kind) => kind.paging,
        }
    }

    pub fn level(self) -> Level {
        if let Self::Kind(kind) = self {
            kind.level
        } else {
            Level::Schema
        }
    }
}

impl Cursor<'_> {
    /// What follows `SHOW`.
    pub(super) fn show(&mut self) -> Result<Read> {
        if self.eat("PARAMETERS") {
            let like = self.text_after("LIKE")?;
            let mut of = None;
            if self.eat_any(&["IN", "FOR"]).is_some() && !self.eat("SESSION") {
                of = Some(self.object_among(&["ACCOUNT", "USER"])?);
            }
            return Ok(Read::Parameters { like, of });
        }
        let subject = if self.eat("GRANTS TO") {
            GrantsQuery::To(self.object_among(&["ROLE", "DATABASE ROLE", "USER"])?)
        } else if self.eat("GRANTS OF") {
            GrantsQuery::Of(self.object_among(&["ROLE", "DATABASE ROLE"])?)
        } else if self.eat("GRANTS ON") {
            GrantsQuery::On(self.object()?)
        } else if self.eat("GRANTS") {
            GrantsQuery::CurrentUser
        } else if self.eat("FUTURE GRANTS IN") {
            GrantsQuery::FutureIn(self.object_among(&["DATABASE", "SCHEMA"])?)
        } else if self.eat("FUTURE GRANTS TO") {
            GrantsQuery::FutureTo(self.object_among(&["ROLE", "DATABASE ROLE"])?)
        } else {
            return self.listing().map(Read::List);
        };
        Ok(Read::Grants {
            subject,
            limit: self.limit()?,
        })
    }

    /// An object whose kind is one of `keywords`.
    fn object_among(&mut self, keywords: &[&str]) -> Result<Name> {
        if keywords.iter().any(|keyword| self.at(keyword)) {
            self.object()
        } else {
            Err(self.unexpected())
        }
    }

    fn text_after(&mut self, phrase: &str) -> Result<Option<String>> {
        if !self.eat(phrase) {
            return Ok(None);
        }
        self.text().map(Some)
    }

    fn limit(&mut self) -> Result<Option<usize>> {
        if !self.eat("LIMIT") {
            return Ok(None);
        }
        self.number().map(Some)
    }

    /// A listing's clauses, in the one order that Snowflake takes them.
    fn listing(&mut self) -> Result<Listing> {
        let terse = self.eat("TERSE");
        let user_only =
            (self.at("USER FUNCTIONS") || self.at("USER PROCEDURES")) && self.eat("USER");
        let listed = match self.eat_any(&["OBJECTS", "HYBRID TABLES"]) {
            Some("OBJECTS") => ListingKind::Objects,
            Some(_) => ListingKind::HybridTables,
            None => ListingKind::Kind(self.plural()?),
        };
        let like = self.text_after("LIKE")?;
        if listed == ListingKind::Kind(DATABASE_ROLE) && !self.at("IN DATABASE") {
            return Err(self.unexpected());
        }
        let within = if self.eat("IN") {
            Some(self.container(listed.level())?)
        } else {
            None
        };
        let builtins = !user_only && matches!(listed, ListingKind::Kind(kind) if kind.is_routine());
        let mut listing = Listing {
            kind: listed,
            terse,
            builtins,
            like,
            within,
            starts_with: None,
            limit: None,
            from: None,
        };
        if listed.paging() != Paging::Unavailable {
            listing.starts_with = self.text_after("STARTS WITH")?;
            listing.limit = self.limit()?;
            if listing.limit.is_some() {
                listing.from = self.text_after("FROM")?;
            }
        }
        Ok(listing)
    }

    /// What follows `IN`. It has to be able to hold objects of this level.
    fn container(&mut self, level: Level) -> Result<Name> {
        if self.eat("ACCOUNT") {
            Ok(Name::account())
        } else if level == Level::Account || (level == Level::Database && self.at("SCHEMA")) {
            Err(self.unexpected())
        } else if self.eat("DATABASE") || level == Level::Database {
            self.name_of(DATABASE)
        } else {
            self.eat("SCHEMA");
            self.name_of(SCHEMA)
        }
    }
}
