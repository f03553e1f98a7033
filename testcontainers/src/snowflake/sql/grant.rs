//! Parses `GRANT` and `REVOKE`.

use std::num::NonZeroU32;

use super::{CurrentGrants, Cursor, Memberships, Name, Privileges, Sort, Target, Term, Write};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{
    APPLICATION_ROLE, DATABASE, DATABASE_ROLE, Kind, Level, ROLE, SCHEMA, SHARE, USER,
};

impl Cursor<'_> {
    /// What follows `GRANT`: roles, ownership or privileges.
    pub(super) fn grant(&mut self) -> Result<Write> {
        if let Some(roles) = self.roles()? {
            self.expect("TO")?;
            let grantee = self.grantee()?;
            let grant_option = takes_grant_option(&grantee) && self.eat("WITH GRANT OPTION");
            let mut term = None;
            if grantee.kind == USER
                && roles.iter().all(|role| role.kind == ROLE)
                && self.eat("FOR INTERVAL")
            {
                term = Some(self.term()?);
            }
            return Ok(Write::GrantRoles(Memberships {
                term,
                roles,
                grantee,
                grant_option,
                cascade: false,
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
        privileges.grant_option = privileges.sort == Sort::Direct && self.eat("WITH GRANT OPTION");
        Ok(Write::Grant(privileges))
    }

    /// What follows `REVOKE`: roles or privileges.
    pub(super) fn revoke(&mut self) -> Result<Write> {
        let grant_option = self.eat("GRANT OPTION FOR");
        if let Some(roles) = self.roles()? {
            self.expect("FROM")?;
            let grantee = self.grantee()?;
            let cascade = self.cascade(takes_grant_option(&grantee), grant_option)?;
            return Ok(Write::RevokeRoles(Memberships {
                term: None,
                roles,
                grantee,
                grant_option,
                cascade,
            }));
        }
        let privileges = self.privileges("FROM")?;
        let cascade = self.cascade(privileges.sort == Sort::Direct, grant_option)?;
        Ok(Write::Revoke(Privileges {
            grant_option,
            cascade,
            ..privileges
        }))
    }

    /// What follows `FOR INTERVAL`, such as `'24 HOURS'`.
    fn term(&mut self) -> Result<Term> {
        let interval = self.text()?.to_uppercase();
        let invalid = || SqlError::invalid_value("INTERVAL", &interval);
        let (count, unit) = interval.split_once(' ').ok_or_else(invalid)?;
        let count: NonZeroU32 = count.parse().map_err(|_| invalid())?;
        let unit_seconds = match unit.strip_suffix('S').unwrap_or(unit) {
            "MINUTE" => 60,
            "HOUR" => 60 * 60,
            "DAY" => 24 * 60 * 60,
            _ => return Err(invalid()),
        };
        Ok(Term {
            seconds: u64::from(count.get()) * unit_seconds,
            resets: self.eat("RESET EXPIRATION"),
        })
    }

    /// Whether a revoke ends in `CASCADE`. Where there can be no grant option, the syntax has
    /// neither that word, nor `RESTRICT`, nor `GRANT OPTION FOR`.
    fn cascade(&mut self, takes_option: bool, names_option: bool) -> Result<bool> {
        if names_option && !takes_option {
            return Err(SqlError::syntax("GRANT"));
        }
        Ok(takes_option && self.eat_any(&["CASCADE", "RESTRICT"]) == Some("CASCADE"))
    }

    /// The roles of a `GRANT ROLE` or `REVOKE ROLE`, or `None` if the statement is about
    /// privileges.
    fn roles(&mut self) -> Result<Option<Vec<Name>>> {
        let Some(kind) = self.eat_kind(&[DATABASE_ROLE, APPLICATION_ROLE, ROLE]) else {
            return Ok(None);
        };
        let roles = self.separated(|cursor| cursor.name_of(kind))?;
        Ok(Some(roles))
    }

    /// From the privileges to the grantee. `preposition` is `TO` or `FROM`.
    fn privileges(&mut self, preposition: &str) -> Result<Privileges> {
        let mut all = self.eat("ALL");
        let is_inherited = self.eat("INHERITED");
        let sort = if self.eat("CALLER") {
            Sort::Caller
        } else if is_inherited {
            Sort::Inherited
        } else {
            Sort::Direct
        };
        // Only a caller grant puts ALL first.
        if sort == Sort::Inherited {
            if all {
                return Err(self.unexpected());
            }
            all = self.eat("ALL");
        }
        if all {
            self.eat("PRIVILEGES");
        }
        let names = if all {
            None
        } else {
            Some(self.separated(Self::privilege)?)
        };
        self.expect("ON")?;
        let target = if is_inherited {
            self.inherited_target()?
        } else if sort == Sort::Caller {
            Target::Object(self.object()?)
        } else {
            self.target()?
        };
        self.expect(preposition)?;
        Ok(Privileges {
            sort,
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
        let container = self.database_or_schema(kind)?;
        Ok(if quantifier == "ALL" {
            Target::All(kind, container)
        } else {
            Target::Future(kind, container)
        })
    }

    /// The target of an inherited grant, whose container can also be the account.
    fn inherited_target(&mut self) -> Result<Target> {
        self.expect("ALL")?;
        let kind = self.plural()?;
        self.expect("IN")?;
        if self.eat("ACCOUNT") {
            return Ok(Target::All(kind, Name::account()));
        }
        if kind.level == Level::Account {
            return Err(self.unexpected());
        }
        Ok(Target::All(kind, self.database_or_schema(kind)?))
    }

    /// A container for objects of this kind.
    fn database_or_schema(&mut self, kind: &Kind) -> Result<Name> {
        let container = if kind == SCHEMA || self.at("DATABASE") {
            DATABASE
        } else {
            SCHEMA
        };
        self.expect(container.keyword)?;
        self.name_of(container)
    }
}

/// Whether a grant of a role to this grantee has the clause `WITH GRANT OPTION`.
fn takes_grant_option(grantee: &Name) -> bool {
    grantee.kind != USER && grantee.kind != SHARE
}
