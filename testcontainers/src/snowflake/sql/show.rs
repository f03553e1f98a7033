//! Parses `SHOW`.

use super::{Cursor, GrantsOf, Listed, Listing, Name, Read};
use crate::snowflake::error::Result;
use crate::snowflake::kinds::{DATABASE, DATABASE_ROLE, Level, Paging, SCHEMA, TABLE};

impl Listed {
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
    pub(super) fn show(&mut self) -> Result<Read> {
        if self.eat("PARAMETERS") {
            let like = self.text_after("LIKE")?;
            self.eat_any(&["IN SESSION", "IN ACCOUNT", "FOR SESSION", "FOR ACCOUNT"]);
            return Ok(Read::Parameters { like });
        }
        let subject = if self.eat("GRANTS TO") {
            GrantsOf::To(self.object_among(&["ROLE", "DATABASE ROLE", "USER"])?)
        } else if self.eat("GRANTS OF") {
            GrantsOf::Of(self.object_among(&["ROLE", "DATABASE ROLE"])?)
        } else if self.eat("GRANTS ON") {
            GrantsOf::On(self.object()?)
        } else if self.eat("GRANTS") {
            GrantsOf::CurrentUser
        } else if self.eat("FUTURE GRANTS IN") {
            GrantsOf::FutureIn(self.object_among(&["DATABASE", "SCHEMA"])?)
        } else if self.eat("FUTURE GRANTS TO") {
            GrantsOf::FutureTo(self.object_among(&["ROLE", "DATABASE ROLE"])?)
        } else {
            return self.listing().map(Read::List);
        };
        Ok(Read::Grants {
            subject,
            limit: self.limit()?,
        })
    }

    fn object_among(&mut self, keywords: &[&str]) -> Result<Name> {
        if keywords.iter().any(|keyword| self.at(keyword)) {
            self.object()
        } else {
            Err(self.unexpected())
        }
    }

    fn text_after(&mut self, phrase: &str) -> Result<Option<String>> {
        self.eat(phrase).then(|| self.text()).transpose()
    }

    fn limit(&mut self) -> Result<Option<usize>> {
        self.eat("LIMIT").then(|| self.number()).transpose()
    }

    fn listing(&mut self) -> Result<Listing> {
        let terse = self.eat("TERSE");
        let user_only =
            (self.at("USER FUNCTIONS") || self.at("USER PROCEDURES")) && self.eat("USER");
        let listed = match self.eat_any(&["OBJECTS", "HYBRID TABLES"]) {
            Some("OBJECTS") => Listed::Objects,
            Some(_) => Listed::HybridTables,
            None => Listed::Kind(self.plural()?),
        };
        let like = self.text_after("LIKE")?;
        if listed == Listed::Kind(DATABASE_ROLE) && !self.at("IN DATABASE") {
            return Err(self.unexpected());
        }
        let within = self
            .eat("IN")
            .then(|| self.container(listed.level()))
            .transpose()?;
        let builtins = !user_only && matches!(listed, Listed::Kind(kind) if kind.is_routine());
        let mut listing = Listing {
            listed,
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
