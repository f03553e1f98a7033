//! Parses the statements about users. A reconciler writes these, so nothing is taken on trust.

use super::lexer::Token;
use super::{Alteration, Cursor, Properties};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::USER;

/// The value of a property that was set to `NULL`.
pub const NULL: &str = "NULL";

/// `DEFAULT_SECONDARY_ROLES = ('ALL')`, as it is kept and shown.
pub const ALL_SECONDARY_ROLES: &str = r#"["ALL"]"#;

/// A user's own properties, and the commoner parameters that can be set on one.
const USER_PROPERTIES: &[&str] = &[
    "COMMENT",
    "DAYS_TO_EXPIRY",
    "DEFAULT_NAMESPACE",
    "DEFAULT_ROLE",
    "DEFAULT_SECONDARY_ROLES",
    "DEFAULT_WAREHOUSE",
    "DISABLED",
    "DISPLAY_NAME",
    "EMAIL",
    "FIRST_NAME",
    "LAST_NAME",
    "LOGIN_NAME",
    "MIDDLE_NAME",
    "MINS_TO_BYPASS_MFA",
    "MINS_TO_UNLOCK",
    "MUST_CHANGE_PASSWORD",
    "NETWORK_POLICY",
    "PASSWORD",
    "QUERY_TAG",
    "QUOTED_IDENTIFIERS_IGNORE_CASE",
    "ROWS_PER_RESULTSET",
    "RSA_PUBLIC_KEY",
    "RSA_PUBLIC_KEY_2",
    "STATEMENT_TIMEOUT_IN_SECONDS",
    "TIMESTAMP_TYPE_MAPPING",
    "TIMEZONE",
    "TYPE",
];

const KEY_PAIR_PROPERTIES: &[&str] = &[
    "PUBLIC_KEY",
    "ROLE_RESTRICTION",
    "DAYS_TO_EXPIRY",
    "COMMENT",
];

/// A name that came as text, which folds to upper case unless it is in quotes.
pub fn fold(name: &str) -> String {
    if let Some(rest) = name.strip_prefix('"')
        && let Some(quoted) = rest.strip_suffix('"')
    {
        return quoted.replace("\"\"", "\"");
    }
    name.to_uppercase()
}

impl Cursor<'_> {
    /// What follows the name in `CREATE USER`.
    pub(super) fn new_user_properties(&mut self) -> Result<Properties> {
        self.eat("WITH");
        self.known_properties(USER_PROPERTIES)
    }

    /// What follows the name in `ALTER USER`.
    pub(super) fn user_alteration(&mut self) -> Result<Alteration> {
        if self.eat("RENAME TO") {
            return self.name_of(USER).map(Alteration::Rename);
        }
        if self.eat("ADD KEY PAIR") {
            return Ok(Alteration::AddKeyPair {
                name: self.identifier()?,
                properties: self.known_properties(KEY_PAIR_PROPERTIES)?,
            });
        }
        if self.eat("REMOVE KEY PAIR") {
            return self.identifier().map(Alteration::RemoveKeyPair);
        }
        if self.eat("UNSET") {
            return self
                .separated(|cursor| cursor.known_key(USER_PROPERTIES))
                .map(Alteration::Unset);
        }
        self.expect("SET")?;
        if self.rest.is_empty() {
            return Err(self.unexpected());
        }
        self.known_properties(USER_PROPERTIES).map(Alteration::Set)
    }

    fn known_key(&mut self, known: &[&str]) -> Result<String> {
        let key = self.word()?;
        if !known.contains(&key.as_str()) {
            let detail = format!("invalid property '{key}' for 'USER'");
            return Err(SqlError::compilation("001420", "22023", detail));
        }
        Ok(key)
    }

    /// `KEY = value` pairs to the end of the statement, with commas between them or without.
    fn known_properties(&mut self, known: &[&str]) -> Result<Properties> {
        let mut properties = Properties::new();
        while !self.rest.is_empty() {
            let key = self.known_key(known)?;
            self.expect_symbol('=')?;
            let value = self.user_value(&key)?;
            properties.insert(key, value);
            self.eat_symbol(',');
        }
        Ok(properties)
    }

    /// A property's value, in the form in which `SHOW USERS` prints it.
    fn user_value(&mut self, key: &str) -> Result<String> {
        match key {
            "DEFAULT_ROLE" | "DEFAULT_WAREHOUSE" => match self.literal() {
                Some(text) => Ok(fold(&text)),
                None => self.identifier(),
            },
            "DEFAULT_NAMESPACE" if !matches!(self.rest.first(), Some(Token::Text(_))) => {
                self.dotted(USER)
            }
            "DEFAULT_SECONDARY_ROLES" => self.secondary_roles(key),
            "RSA_PUBLIC_KEY" | "RSA_PUBLIC_KEY_2" | "PUBLIC_KEY" => self.text(),
            "TYPE" => self.choice(
                key,
                &["PERSON", "SERVICE", "SERVICE_AGENT", "LEGACY_SERVICE", NULL],
            ),
            "DISABLED" => self.choice(key, &["TRUE", "FALSE"]),
            _ => self.property_value().ok_or_else(|| self.unexpected()),
        }
    }

    fn choice(&mut self, key: &str, choices: &[&str]) -> Result<String> {
        let value = self
            .property_value()
            .ok_or_else(|| self.unexpected())?
            .to_uppercase();
        if !choices.contains(&value.as_str()) {
            return Err(SqlError::invalid_value(key, &value));
        }
        Ok(value)
    }

    fn secondary_roles(&mut self, key: &str) -> Result<String> {
        if self.eat(NULL) {
            return Ok(String::new());
        }
        match self.bracketed(Self::text)?.as_slice() {
            [] => Ok("[]".to_owned()),
            [only] if only.eq_ignore_ascii_case("ALL") => Ok(ALL_SECONDARY_ROLES.to_owned()),
            roles => Err(SqlError::invalid_value(key, &roles.join(", "))),
        }
    }
}
