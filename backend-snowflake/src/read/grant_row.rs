//! One row of SHOW GRANTS TO or of SHOW FUTURE GRANTS TO.

use regrant_core::Result;

use crate::connect::{Column, Row, Rows};

/// What the rows of an answer are grants on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum GrantsOn {
    ExistingObjects,
    FutureObjects,
}

pub(super) struct Columns {
    granted_by: Column,
    privilege: Column,
    granted_on: Column,
    name: Column,
    grant_option: Column,
    is_inherited: Column,
    inherited_from_database: Column,
    inherited_from_schema: Column,
}

/// One row, as Snowflake words it.
pub(super) struct Grant<'a> {
    pub privilege: &'a str,
    /// The object's kind.
    pub granted_on: &'a str,
    pub name: &'a str,
    pub with_option: bool,
    /// Empty for a future grant, and for much that Snowflake itself granted.
    pub granted_by: &'a str,
    pub is_inherited: bool,
    pub inherited_from_database: &'a str,
    pub inherited_from_schema: &'a str,
}

impl Columns {
    pub fn of(rows: &Rows, on: GrantsOn) -> Result<Self> {
        let is_future = on == GrantsOn::FutureObjects;
        Ok(Self {
            granted_by: if is_future {
                Column::ABSENT
            } else {
                rows.required("granted_by")?
            },
            privilege: rows.required("privilege")?,
            granted_on: rows.required(if is_future { "grant_on" } else { "granted_on" })?,
            name: rows.required("name")?,
            grant_option: rows.required("grant_option")?,
            is_inherited: rows.optional(&["is_inherited"]),
            inherited_from_database: rows.optional(&["inherited_from_database"]),
            inherited_from_schema: rows.optional(&["inherited_from_schema"]),
        })
    }

    pub fn grant<'a>(&self, row: Row<'a>) -> Grant<'a> {
        Grant {
            privilege: row.get(self.privilege),
            granted_on: row.get(self.granted_on),
            name: row.get(self.name),
            with_option: row.is_true(self.grant_option),
            granted_by: row.get(self.granted_by),
            is_inherited: row.is_true(self.is_inherited),
            inherited_from_database: row.get(self.inherited_from_database),
            inherited_from_schema: row.get(self.inherited_from_schema),
        }
    }
}

impl Grant<'_> {
    pub fn is_ownership(&self) -> bool {
        self.privilege == "OWNERSHIP"
    }

    /// The grant in words: "SELECT on TABLE SALES.MART.*".
    pub fn describe(&self) -> String {
        let mut text = format!("{} on {} ", self.privilege, self.granted_on);
        for container in [self.inherited_from_database, self.inherited_from_schema] {
            if !container.is_empty() {
                text.push_str(container);
                text.push('.');
            }
        }
        text.push_str(if self.name.is_empty() { "*" } else { self.name });
        text
    }
}
