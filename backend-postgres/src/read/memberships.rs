//! Reading memberships, and the access that comes with being in a predefined role.

use regrant_core::backend::{Implied, KindId, MemberOptions, Membership, PrincipalId};
use tokio_postgres::Row;

use super::QueryResult;
use super::builder::{BOOTSTRAP_SUPERUSER, Builder};
use crate::kinds::{RELATIONS, SCHEMA, SEQUENCE};

/// The roles that initdb puts `pg_monitor` in. Any other membership between predefined roles was
/// granted by someone.
const ROLES_OF_PG_MONITOR: [&str; 3] = [
    "pg_read_all_settings",
    "pg_read_all_stats",
    "pg_stat_scan_tables",
];

/// A role whose access is built into the server's checks, so that no ACL shows it.
struct PredefinedRole {
    name: &'static str,
    /// Its privileges on every table, view and sequence, as far as each kind has them.
    on_relations: &'static [&'static str],
    on_schemas: &'static [&'static str],
}

const PREDEFINED_ROLES: [PredefinedRole; 3] = [
    PredefinedRole {
        name: "pg_read_all_data",
        on_relations: &["select"],
        on_schemas: &["usage"],
    },
    PredefinedRole {
        name: "pg_write_all_data",
        on_relations: &["insert", "update", "delete"],
        on_schemas: &["usage"],
    },
    PredefinedRole {
        name: "pg_maintain",
        on_relations: &["maintain"],
        on_schemas: &[],
    },
];

/// The query whose rows [`Builder::add_membership`] takes.
pub(super) fn query(major: u32) -> &'static str {
    if major >= 16 {
        include_str!("sql/roles/memberships.sql")
    } else {
        include_str!("sql/roles/memberships_before_16.sql")
    }
}

impl Builder {
    pub fn add_membership(&mut self, row: &Row) -> QueryResult<()> {
        let role = self.role(row.try_get("roleid")?);
        let member = self.role(row.try_get("member")?);
        let inherit: Option<bool> = row.try_get("inherit_option")?;
        let mut membership = Membership::new(role, member);
        membership.options = MemberOptions {
            admin: row.try_get("admin_option")?,
            inherit: inherit.unwrap_or(self.state.principal(member).inherits()),
            set: row.try_get("set_option")?,
        };
        // The server records the bootstrap superuser for what any superuser grants. An upgraded
        // server can have rows whose grantor is gone.
        let grantor: u32 = row.try_get("grantor")?;
        if grantor != BOOTSTRAP_SUPERUSER {
            membership.grantor = self.role_ids.get(&grantor).copied();
        }
        membership.is_system_granted = self.is_system_granted(&membership);
        self.state.memberships.push(membership);
        Ok(())
    }

    /// Whether the server itself made `membership`: for the creator of a role, or in initdb.
    fn is_system_granted(&self, membership: &Membership) -> bool {
        let options = membership.options;
        let member = self.state.principal(membership.member);
        let is_for_creator = membership.grantor.is_none()
            && options.admin
            && !options.inherit
            && !options.set
            && member.is("createrole");
        let is_from_initdb = &*member.name == "pg_monitor"
            && ROLES_OF_PG_MONITOR.contains(&self.state.name(membership.role))
            && !options.admin;
        is_for_creator || is_from_initdb
    }

    /// Adds the access of the predefined roles that this version of the server has.
    pub fn add_predefined_roles(&mut self) {
        for predefined in PREDEFINED_ROLES {
            let Some(holder) = self.state.find_principal(predefined.name) else {
                continue;
            };
            for kind in RELATIONS {
                self.imply_everywhere(holder, kind, predefined.on_relations);
            }
            self.imply_everywhere(holder, SEQUENCE, predefined.on_relations);
            self.imply_everywhere(holder, SCHEMA, predefined.on_schemas);
        }
        if let Some(role) = self.state.find_principal("pg_database_owner") {
            self.state.implied.push(Implied::DatabaseOwnerIn(role));
        }
    }

    fn imply_everywhere(&mut self, holder: PrincipalId, kind: KindId, names: &[&str]) {
        let privileges = self.state.vocabulary.kind(kind).set(names);
        if !privileges.is_empty() {
            self.state.implied.push(Implied::Everywhere {
                holder,
                kind,
                privileges,
            });
        }
    }
}
