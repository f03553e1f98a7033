//! SHOW GRANTS OF and SHOW GRANTS ON DATABASE: who holds a role, or something on a database.
//!
//! These find the grantees whose own grants are not read: shares, applications and skipped users.

use regrant_core::Result;
use regrant_core::backend::{ObjectId, PrincipalId};

use super::Reader;
use super::blind_spots::Unsupported;
use super::grantors::MembershipRow;
use super::queries::Subject;
use crate::catalog;
use crate::connect::{Column, Row, Rows};
use crate::names::Grantee;

struct Columns {
    granted_to: Column,
    grantee_name: Column,
    granted_by: Column,
    expires_on: Column,
}

impl Columns {
    fn of(rows: &Rows) -> Result<Self> {
        Ok(Self {
            granted_to: rows.required("granted_to")?,
            grantee_name: rows.required("grantee_name")?,
            granted_by: rows.required("granted_by")?,
            expires_on: rows.optional(&["expires_on"]),
        })
    }
}

/// The role or the database that an answer is about.
struct Granted {
    words: String,
    /// The database that it is, or belongs to.
    database: Option<ObjectId>,
}

impl Reader<'_> {
    /// Takes in who holds `role`.
    pub(super) fn add_members(&mut self, role: PrincipalId, rows: &Rows) -> Result<()> {
        let columns = Columns::of(rows)?;
        let home = Grantee::of(&self.state, role);
        let granted = Granted {
            words: format!("role {}", self.state.name(role)),
            database: home
                .database()
                .and_then(|name| catalog::database(&self.state, name)),
        };
        for row in rows.iter() {
            if let Some(member) = self.add_grantee(&granted, &columns, row) {
                self.membership_rows.push(MembershipRow {
                    role,
                    member: member.id,
                    grantor: self.grantors.intern(row.get(columns.granted_by)),
                    with_option: false,
                });
            }
        }
        Ok(())
    }

    /// Takes in who holds something on the database called `name`.
    pub(super) fn add_database_grantees(&mut self, name: &str, rows: &Rows) -> Result<()> {
        let columns = Columns::of(rows)?;
        let granted = Granted {
            words: format!("database {name}"),
            database: catalog::database(&self.state, name),
        };
        for row in rows.iter() {
            // Each role's own grants give its rows too.
            if row.get(columns.granted_to) == "ROLE" {
                continue;
            }
            if let Some(user) = self.add_grantee(&granted, &columns, row) {
                self.users_with_grants.insert(user.id, user.grantee);
            }
        }
        Ok(())
    }

    /// Adds a row's grantee, if that is a user or an account role.
    fn add_grantee(
        &mut self,
        granted: &Granted,
        columns: &Columns,
        row: Row<'_>,
    ) -> Option<Subject> {
        let name = row.get(columns.grantee_name);
        let grantee = match row.get(columns.granted_to) {
            "USER" => self.granted_user(name),
            "ROLE" => self.role_in_cell(name),
            // A share's own grants give this row too.
            "SHARE" => {
                self.note_share(name, granted.database);
                return None;
            }
            // A database role's own grants give this row too, and with the role's database.
            "DATABASE_ROLE" | "DATABASE ROLE" | "" => return None,
            // So do an application's, if they are read.
            "APPLICATION"
                if Grantee::Application(name.to_owned())
                    .find_in(&self.state)
                    .is_some() =>
            {
                return None;
            }
            kind => {
                let reason = Unsupported::GranteeKind(kind.to_owned());
                self.blind_spots
                    .count_grant(reason, || format!("on {} to {name}", granted.words));
                return None;
            }
        };
        let id = self.add_principal(&grantee);
        if !row.get(columns.expires_on).is_empty() {
            self.blind_spots
                .add_expiring(format!("{} in {}", self.state.name(id), granted.words));
        }
        Some(Subject { id, grantee })
    }

    /// Snowflake may print the user ANN as `USER$ANN`. A user who really has that name comes first.
    fn granted_user(&self, cell: &str) -> Grantee {
        let user = self.user_in_cell(cell);
        match cell.strip_prefix("USER$") {
            Some(name) if user.find_in(&self.state).is_none() => self.user_in_cell(name),
            _ => user,
        }
    }
}
