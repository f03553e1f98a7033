//! Rows of `SHOW GRANTS` that no simulated statement can make.

/// An odd row for [`Simulator::add_raw_grant`](super::Simulator::add_raw_grant).
///
/// Its text is shown as given, so write it as Snowflake prints it. It gives no access and cannot be
/// revoked.
#[derive(Clone, Debug)]
#[must_use]
pub struct RawGrant {
    cells: Vec<RawCell>,
}

#[derive(Clone, Debug)]
struct RawCell {
    column: String,
    value: String,
}

impl RawGrant {
    /// A row listed by `SHOW GRANTS TO` its grantee, and by `SHOW GRANTS ON` or `OF` the object
    /// called `name`.
    pub fn new(
        privilege: &str,
        granted_on: &str,
        name: &str,
        granted_to: &str,
        grantee_name: &str,
    ) -> Self {
        Self { cells: Vec::new() }
            .column("privilege", privilege)
            .column("granted_on", granted_on)
            .column("name", name)
            .column("granted_to", granted_to)
            .column("grantee_name", grantee_name)
            .column("grant_option", "false")
            .column("granted_by", "ACCOUNTADMIN")
    }

    /// What `GRANT INHERITED` leaves: a row with no name under its role, and one beside each
    /// object's own grants.
    pub fn inherited(
        privilege: &str,
        granted_on: &str,
        database: &str,
        schema: Option<&str>,
        role: &str,
    ) -> Self {
        Self::new(privilege, granted_on, "", "ROLE", role)
            .column("is_inherited", "true")
            .column(
                "inherited_from",
                if schema.is_some() {
                    "SCHEMA"
                } else {
                    "DATABASE"
                },
            )
            .column("inherited_from_database", database)
            .column("inherited_from_schema", schema.unwrap_or_default())
    }

    /// Sets a cell. An unfamiliar column is appended to every result that holds this row.
    pub fn column(mut self, name: &str, value: &str) -> Self {
        self.cells.retain(|cell| cell.column != name);
        self.cells.push(RawCell {
            column: name.to_owned(),
            value: value.to_owned(),
        });
        self
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        let cell = self.cells.iter().find(|cell| cell.column == name)?;
        Some(&cell.value)
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.column.as_str())
    }
}
