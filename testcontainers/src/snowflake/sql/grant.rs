//! Parses `GRANT` and `REVOKE`.

use super::{CurrentGrants, Cursor, Memberships, Name, Privileges, Target, Write};
use crate::snowflake::error::Result;
use crate::snowflake::kinds::{DATABASE, DATABASE_ROLE, ROLE, SCHEMA};

impl Cursor<'_> {
    /// What follows `GRANT`: roles, ownership or privileges.
    pub(super) fn grant(&mut self) -> Result<Write> {
        if let Some(roles) = self.roles()? {
            self.expect("TO")?;
            let grantee = self.grantee()?;
            return Ok(Write::GrantRoles(Memberships {
                roles,
                grantee,
                grant_option: self.eat("WITH GRANT OPTION"),
            }));
        }
        if self.eat("OWNERSHIP ON") {
            let target = self.target()?;
            self.expect("TO")?;
            let owner = self.grantee()?;
            let current = if self.eat("COPY CURRENT GRANTS") {
                Some(CurrentGrants::Copy)
            } else if self.eat("REVOKE CURRENT GRANTS") {
                Some(CurrentGrants::Revoke)
            } else {
                None
            };
            return Ok(Write::Transfer {
                target,
                owner,
                current,
            });
        }
        let mut privileges = self.privileges("TO")?;
        privileges.grant_option = self.eat("WITH GRANT OPTION");
        Ok(Write::Grant(privileges))
    }

    /// What follows `REVOKE`: roles or privileges.
    pub(super) fn revoke(&mut self) -> Result<Write> {
        let grant_option = self.eat("GRANT OPTION FOR");
        if let Some(roles) = self.roles()? {
            self.expect("FROM")?;
            return Ok(Write::RevokeRoles(Memberships {
                roles,
                grantee: self.grantee()?,
                grant_option,
            }));
        }
        let privileges = self.privileges("FROM")?;
        let cascade = self.eat_any(&["CASCADE", "RESTRICT"]) == Some("CASCADE");
        Ok(Write::Revoke(Privileges {
            grant_option,
            cascade,
            ..privileges
        }))
    }

    /// The roles of a `GRANT ROLE` or `REVOKE ROLE`, or `None` if the statement is about
    /// privileges.
    fn roles(&mut self) -> Result<Option<Vec<Name>>> {
        let Some(kind) = self.eat_kind(&[DATABASE_ROLE, ROLE]) else {
            return Ok(None);
        };
        let roles = self.separated(|cursor| cursor.name_of(kind))?;
        Ok(Some(roles))
    }

    /// From the privileges to the grantee. `preposition` is `TO` or `FROM`.
    fn privileges(&mut self, preposition: &str) -> Result<Privileges> {
        let all = self.eat_any(&["ALL PRIVILEGES", "ALL"]).is_some();
        let names = if all {
            None
        } else {
            Some(self.separated(Self::privilege)?)
        };
        self.expect("ON")?;
        let target = self.target()?;
        self.expect(preposition)?;
        Ok(Privileges {
            names,
            target,
            grantee: self.grantee()?,
            grant_option: false,
            cascade: false,
        })
    }

    /// One privilege, which may be several words, as in `CREATE SNOWFLAKE.ML.FORECAST`.
    fn privilege(&mut self) -> Result<String> {
        let mut privilege = self.word()?;
        while !self.at("ON") && !self.at_symbol(',') {
            privilege.push(if self.eat_symbol('.') { '.' } else { ' ' });
            privilege.push_str(&self.word()?);
        }
        Ok(privilege)
    }

    /// What follows `ON`: one object, or `ALL` or `FUTURE` objects of a kind in a container.
    fn target(&mut self) -> Result<Target> {
        let Some(quantifier) = self.eat_any(&["ALL", "FUTURE"]) else {
            return self.object().map(Target::Object);
        };
        let kind = self.plural()?;
        self.expect("IN")?;
        let container = if kind == SCHEMA || self.at("DATABASE") {
            DATABASE
        } else {
            SCHEMA
        };
        self.expect(container.keyword)?;
        let container = self.name_of(container)?;
        Ok(if quantifier == "ALL" {
            Target::All(kind, container)
        } else {
            Target::Future(kind, container)
        })
    }
}
