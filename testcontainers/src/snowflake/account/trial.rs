//! The defaults of a new trial account.

use super::imported::FIXED_PUBLIC_ROLES;
use super::{Account, Grantor};
use crate::snowflake::error::Result;
use crate::snowflake::kinds::{ROLE, USER};
use crate::snowflake::sql::{self, Statement};

impl Account {
    /// Runs the script, and then adds what no statement can: the rows that have no grantor.
    pub fn add_trial_defaults(&mut self) -> Result<()> {
        let mut session = self.administrator();
        for source in sql::split(include_str!("trial.sql"))? {
            if let Statement::Write(write) = sql::parse(&source, false)? {
                self.write(&mut session, write)?;
            }
        }
        self.fix_public_roles(FIXED_PUBLIC_ROLES);
        let first_user = sql::parse_whole("ADMIN", |cursor| cursor.name_of(USER))?;
        for role in ["ACCOUNTADMIN", "ORGADMIN"] {
            let role = sql::parse_whole(role, |cursor| cursor.name_of(ROLE))?;
            self.grant_role_without_grantor(&role, &first_user)?;
        }
        if !self.options.trial_defaults_have_grantor {
            self.forget_grantors_of_public();
        }
        Ok(())
    }

    fn forget_grantors_of_public(&mut self) {
        let public = self.public;
        for id in self[public].held_objects.clone() {
            for row in &mut self[id].grants {
                if row.grantee == public && row.is_revocable() {
                    row.grantor = Grantor::Unrecorded;
                }
            }
        }
    }
}
