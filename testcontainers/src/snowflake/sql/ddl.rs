//! Parses `CREATE`, `DROP`, `ALTER` and `COMMENT`.

use super::lexer::Token;
use super::{Alteration, Create, Cursor, Properties, Write};
use crate::snowflake::error::Result;
use crate::snowflake::kinds::{ACCOUNT, KINDS, Kind};

/// Words before a kind that do not change how it is granted.
const MODIFIERS: &[&str] = &[
    "TRANSIENT",
    "SECURE",
    "RECURSIVE",
    "HYBRID",
    "DATA METRIC",
    "EXTERNAL ACCESS",
    "EXTERNAL",
    "API",
    "CATALOG",
    "NOTIFICATION",
    "SECURITY",
    "STORAGE",
];

/// The clauses that are kept as properties with an empty value.
const CLAUSES: &[&str] = &["MANAGED ACCESS", "FROM SHARE", "COPY GRANTS"];

impl Cursor<'_> {
    /// Any of the four statements. `COMMENT ON` becomes the `ALTER` that has the same effect.
    /// `text` is the statement as it was written.
    pub(super) fn ddl(&mut self, text: &str) -> Result<Write> {
        match self.eat_any(&["CREATE", "DROP", "ALTER", "COMMENT"]) {
            Some("CREATE") => self.create(text).map(Write::Create),
            Some("DROP") => {
                let kind = self.modified_kind(&mut Properties::new())?;
                let if_exists = self.eat("IF EXISTS");
                let name = self.reference_to(kind)?;
                self.eat_any(&["CASCADE", "RESTRICT"]);
                Ok(Write::Drop { name, if_exists })
            }
            Some("ALTER") if self.at("ACCOUNT SET") || self.at("ACCOUNT UNSET") => {
                Ok(Write::Alter {
                    name: self.object()?,
                    if_exists: false,
                    change: self.alteration(ACCOUNT)?,
                })
            }
            Some("ALTER") => {
                let kind = self.modified_kind(&mut Properties::new())?;
                let if_exists = self.eat("IF EXISTS");
                Ok(Write::Alter {
                    name: self.reference_to(kind)?,
                    if_exists,
                    change: self.alteration(kind)?,
                })
            }
            Some(_) => {
                let if_exists = self.eat("IF EXISTS");
                self.expect("ON")?;
                let name = self.object()?;
                self.expect("IS")?;
                let change = Alteration::Set([("COMMENT".to_owned(), self.text()?)].into());
                Ok(Write::Alter {
                    name,
                    if_exists,
                    change,
                })
            }
            None => Err(self.unexpected()),
        }
    }

    /// A kind, after any modifiers. Those are recorded in `properties`.
    fn modified_kind(&mut self, properties: &mut Properties) -> Result<&'static Kind> {
        while !KINDS.iter().any(|kind| self.at(kind.keyword)) {
            let modifier = self.expect_any(MODIFIERS)?;
            properties.insert(modifier.to_owned(), String::new());
        }
        self.kind()
    }

    /// What follows `CREATE`.
    fn create(&mut self, text: &str) -> Result<Create> {
        let or_replace = self.eat("OR REPLACE");
        let mut properties = Properties::new();
        let kind = self.modified_kind(&mut properties)?;
        let if_not_exists = !or_replace && self.eat("IF NOT EXISTS");
        let mut name = self.name_of(kind)?;
        let mut signature = None;
        if kind.is_routine() {
            let parsed = self.signature(&mut properties)?;
            name.types = Some(parsed.types());
            signature = Some(parsed);
        } else if kind.is_role() {
            // Roles are what a reconciler creates, so nothing after their name is taken on trust.
            if self.eat("COMMENT") {
                self.expect_symbol('=')?;
                properties.insert("COMMENT".to_owned(), self.text()?);
            }
            self.finish()?;
        } else if matches!(self.rest.first(), Some(Token::Symbol(symbol)) if *symbol != '(') {
            return Err(self.unexpected());
        }
        properties.extend(self.properties());
        Ok(Create {
            name,
            or_replace,
            if_not_exists,
            signature,
            properties,
            text: text.to_owned(),
        })
    }

    /// What follows the name in an `ALTER`.
    fn alteration(&mut self, kind: &'static Kind) -> Result<Alteration> {
        if self.eat("RENAME TO") {
            self.name_of(kind).map(Alteration::Rename)
        } else if self.eat("ENABLE MANAGED ACCESS") {
            Ok(Alteration::Set(
                [("MANAGED ACCESS".to_owned(), String::new())].into(),
            ))
        } else if self.eat("DISABLE MANAGED ACCESS") {
            Ok(Alteration::Unset(vec!["MANAGED ACCESS".to_owned()]))
        } else if self.eat("SET SECURE") {
            Ok(Alteration::Set(
                [("SECURE".to_owned(), String::new())].into(),
            ))
        } else if self.eat("UNSET") {
            self.separated(Self::word).map(Alteration::Unset)
        } else {
            self.expect("SET")?;
            let mut properties = Properties::new();
            while properties.is_empty() || !self.rest.is_empty() {
                let key = self.word()?;
                self.expect_symbol('=')?;
                properties.insert(key, self.property_value().ok_or_else(|| self.unexpected())?);
                self.eat_symbol(',');
            }
            Ok(Alteration::Set(properties))
        }
    }

    /// One token, or a list in parentheses.
    fn property_value(&mut self) -> Option<String> {
        let length = match self.rest.first()? {
            Token::Symbol('(') => {
                self.rest
                    .iter()
                    .position(|token| matches!(token, Token::Symbol(')')))?
                    + 1
            }
            _ => 1,
        };
        let (value, rest) = self.rest.split_at(length);
        self.rest = rest;
        Some(value.iter().map(Token::spelling).collect())
    }

    /// Takes the rest of a statement. Columns and bodies have no bearing on access, and are not
    /// checked.
    pub(super) fn properties(&mut self) -> Properties {
        let mut properties = Properties::new();
        while !self.rest.is_empty() && !self.at("AS") {
            if let Some(clause) = self.eat_any(CLAUSES) {
                properties.insert(clause.to_owned(), String::new());
            } else if let [Token::Word(key), Token::Symbol('='), rest @ ..] = self.rest {
                self.rest = rest;
                if let Some(value) = self.property_value() {
                    properties.insert(key.clone(), value);
                }
            } else {
                self.advance();
            }
        }
        self.rest = &[];
        properties
    }
}
