//! Snowflake's error codes.

use std::fmt::Display;

pub(super) type Result<T> = std::result::Result<T, SqlError>;

/// A failed statement, as a client would be told of it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{code} ({sql_state}): {message}")]
#[non_exhaustive]
pub struct SqlError {
    /// Six digits, such as `002003`.
    pub code: &'static str,
    /// The SQLSTATE.
    pub sql_state: &'static str,
    /// The text, which may hold newlines.
    pub message: String,
}

impl SqlError {
    pub(super) fn new(
        code: &'static str,
        sql_state: &'static str,
        message: impl Into<String>,
    ) -> Self {
        Self {
            code,
            sql_state,
            message: message.into(),
        }
    }

    pub(super) fn compilation(
        code: &'static str,
        sql_state: &'static str,
        detail: impl Display,
    ) -> Self {
        Self::new(code, sql_state, format!("SQL compilation error:\n{detail}"))
    }

    pub(super) fn syntax(unexpected: impl Display) -> Self {
        Self::compilation(
            "001003",
            "42000",
            format!("syntax error: unexpected '{unexpected}'."),
        )
    }

    pub(super) fn exists(name: impl Display) -> Self {
        Self::compilation(
            "002002",
            "42710",
            format!("Object '{name}' already exists."),
        )
    }

    /// The one error for what does not exist and for what the role cannot see.
    pub(super) fn missing(keyword: &str, name: impl Display) -> Self {
        let kind = capitalize(keyword);
        Self::compilation(
            "002003",
            "02000",
            format!("{kind} '{name}' does not exist or not authorized."),
        )
    }

    /// The vaguer error of `USE` and of listings, which does not say what is missing.
    pub(super) fn cannot_perform() -> Self {
        Self::compilation(
            "002043",
            "02000",
            "Object does not exist, or operation cannot be performed.",
        )
    }

    pub(super) fn insufficient(keyword: &str, name: impl Display) -> Self {
        let kind = keyword.to_lowercase();
        let message = format!(
            "SQL access control error:\n\
             Insufficient privileges to operate on {kind} '{name}'"
        );
        Self::new("003001", "42501", message)
    }

    pub(super) fn invalid_privilege(keyword: &str, privilege: &str) -> Self {
        Self::compilation(
            "003008",
            "42601",
            format!("Invalid object type '{keyword}' for privilege '{privilege}'."),
        )
    }

    pub(super) fn invalid_value(key: &str, value: &str) -> Self {
        Self::compilation(
            "001008",
            "22023",
            format!("invalid value [{value}] for parameter '{key}'"),
        )
    }

    /// A refusal that Snowflake documents without giving its code.
    pub(super) fn unsupported(what: impl Display) -> Self {
        Self::new("000002", "0A000", format!("Unsupported feature '{what}'."))
    }

    pub(super) fn too_many_rows(cap: usize) -> Self {
        let message = format!(
            "The result set size exceeded the max number of rows({cap}) supported for SHOW \
             statements. Use LIMIT option to limit result set to a smaller number of rows."
        );
        Self::new("090153", "22000", message)
    }
}

/// A keyword as it opens a message: `FILE FORMAT` becomes `File format`.
pub(super) fn capitalize(keyword: &str) -> String {
    format!("{}{}", &keyword[..1], keyword[1..].to_lowercase())
}
