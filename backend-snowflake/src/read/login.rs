//! Who is logged in, with which roles, and on which account.

use regrant_core::{Error, ErrorKind, Result};
use serde_json::Value;

use super::Reader;
use super::queries::Subject;
use crate::connect::{Connection, Rows};
use crate::names::Grantee;

const QUERY: &str = "SELECT CURRENT_USER() AS login, CURRENT_ROLE() AS role, \
                     CURRENT_SECONDARY_ROLES() AS secondary, CURRENT_ACCOUNT() AS locator, \
                     CURRENT_REGION() AS region";

pub(super) async fn ask(connection: &Connection) -> Result<Rows> {
    let answer = connection.query(QUERY).await;
    answer.map_err(|failure| failure.while_reading("asking who is logged in"))
}

impl Reader<'_> {
    /// Takes in the answer to [`ask`], and returns the user who is logged in.
    pub(super) fn add_login(&mut self, rows: &Rows) -> Result<Subject> {
        let Some(row) = rows.iter().next() else {
            return Err(Error::new(
                ErrorKind::Connection,
                "Snowflake does not say who is logged in",
            ));
        };
        let locator = row.get(rows.required("locator")?);
        let region = row.get(rows.required("region")?);
        let user = self.user_in_cell(row.get(rows.required("login")?));
        let role = self
            .role_in_cell(row.get(rows.required("role")?))
            .principal();
        let secondary = row.get(rows.required("secondary")?);

        self.state.description = format!("Snowflake account {locator}, as {role}");
        self.state.identity.text = format!("{region}.{locator}");
        self.facts.primary_role = role;
        self.facts.key_in_use = self.context.connection.key().map(str::to_owned);
        self.facts.secondary_roles = self.secondary_roles(secondary);
        self.state.everyone = Some(self.add_principal(&Grantee::Role("PUBLIC".to_owned())));
        let id = self.add_principal(&user);
        self.state.login = Some(id);
        Ok(Subject { id, grantee: user })
    }

    /// `cell` reads like `{"roles":"ANALYST,LOADER","value":"ALL"}`.
    fn secondary_roles(&self, cell: &str) -> Vec<String> {
        let json: Value = serde_json::from_str(cell).unwrap_or_default();
        let mut roles = Vec::new();
        if let Some(names) = json["roles"].as_str() {
            for name in names.split(',') {
                roles.push(self.role_in_cell(name).principal());
            }
        }
        roles
    }
}
