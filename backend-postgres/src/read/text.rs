//! Text from the catalogs, which need not be valid.
//!
//! All databases share the roles, and each stores a name in its own encoding. So a role that was
//! created from a LATIN1 database may have a name that is not valid in a UTF-8 one.

use std::borrow::Cow;
use std::error::Error;
use std::ops::Deref;

use tokio_postgres::Row;
use tokio_postgres::types::{FromSql, Type};

use super::QueryResult;

/// A name or a value. An invalid byte is written as the replacement character and its value in
/// hexadecimal, so that no two names become one.
pub(super) struct Text<'a>(
    /// It is borrowed if the bytes were valid.
    Cow<'a, str>,
);

impl<'a> Text<'a> {
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        if let Ok(text) = str::from_utf8(bytes) {
            return Self(Cow::Borrowed(text));
        }
        let mut text = String::new();
        for chunk in bytes.utf8_chunks() {
            text += chunk.valid();
            for byte in chunk.invalid() {
                text += &format!("{}{byte:02X}", char::REPLACEMENT_CHARACTER);
            }
        }
        Self(Cow::Owned(text))
    }

    /// The text in a column that is never NULL.
    pub fn string_from(row: &Row, column: &str) -> QueryResult<String> {
        let text: Text = row.try_get(column)?;
        Ok(text.0.into_owned())
    }

    /// Whether a statement can spell it.
    pub fn is_valid(&self) -> bool {
        matches!(self.0, Cow::Borrowed(_))
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'a> FromSql<'a> for Text<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self::from_bytes(raw))
    }

    fn accepts(column_type: &Type) -> bool {
        <&str as FromSql>::accepts(column_type)
    }
}
