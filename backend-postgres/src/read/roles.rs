//! Roles, their attributes and their memberships.

use futures_util::future::try_join4;
use regrant_core::backend::{Implied, MemberOptions, Membership, Origin};
use tokio_postgres::{Client, Row};

use super::Fetched;
use super::objects::Builder;
use super::server::BOOTSTRAP;
use crate::attributes::{FLAGS, SETTINGS, is_secret_setting, parameter, setting_value};
use crate::kinds::{RELATIONS, SCHEMA, SEQUENCE};
use crate::names::PUBLIC;
use crate::providers;

/// The flags are in the order of [`FLAGS`].
const ROLES: &str = r#"
    SELECT r.oid, rolname::text, rolconnlimit::text,
           CASE WHEN isfinite(rolvaliduntil) THEN to_char(rolvaliduntil AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
                ELSE coalesce(rolvaliduntil::text, 'infinity') END,
           description, rolcanlogin, rolsuper, rolcreatedb, rolcreaterole, rolreplication, rolbypassrls, rolinherit
    FROM pg_roles r LEFT JOIN pg_shdescription d ON d.objoid = r.oid AND d.classoid = 'pg_authid'::regclass"#;
const MEMBERS: &str = "SELECT roleid, member, grantor, admin_option, inherit_option, set_option FROM pg_auth_members";
/// Before version 16 a membership's grantor means nothing, and the member's own attribute decides about inheriting.
const OLD_MEMBERS: &str = "SELECT roleid, member, 10::oid, admin_option, NULL::bool, true FROM pg_auth_members";
const ROLE_SETTINGS: &str = "SELECT setrole, setdatabase <> 0, setconfig FROM pg_db_role_setting WHERE setrole <> 0";
const VERIFIERS: &str = "SELECT rolname::text, rolpassword FROM pg_authid WHERE rolpassword IS NOT NULL";

pub(super) struct RoleRows {
    roles: Vec<Row>,
    members: Vec<Row>,
    settings: Vec<Row>,
    verifiers: Option<Vec<Row>>,
}

pub(super) async fn fetch(client: &Client, major: u32, reads_passwords: bool) -> Fetched<RoleRows> {
    let query = |sql| client.query_typed(sql, &[]);
    let verifiers = async { if reads_passwords { query(VERIFIERS).await.map(Some) } else { Ok(None) } };
    let members = if major >= 16 { MEMBERS } else { OLD_MEMBERS };
    let (roles, members, settings, verifiers) =
        try_join4(query(ROLES), query(members), query(ROLE_SETTINGS), verifiers).await?;
    Ok(RoleRows { roles, members, settings, verifiers })
}

impl Builder {
    pub fn add_roles(&mut self, rows: &RoleRows) -> Fetched<()> {
        let everyone = self.state.add_principal(PUBLIC);
        self.state.principal_mut(everyone).origin = Origin::BuiltIn;
        self.state.everyone = Some(everyone);
        self.roles.insert(0, everyone);
        for row in &rows.roles {
            let (oid, name): (u32, &str) = (row.try_get(0)?, row.try_get(1)?);
            let id = self.state.add_principal(name);
            self.roles.insert(oid, id);
            let role = self.state.principal_mut(id);
            role.origin = if oid == BOOTSTRAP || name.starts_with("pg_") { Origin::BuiltIn } else { Origin::Ordinary };
            for (at, key) in ["connection_limit", "valid_until", "comment"].into_iter().enumerate() {
                row.try_get::<_, Option<&str>>(2 + at)?.into_iter().for_each(|value| role.set(key, value));
            }
            for (at, flag) in FLAGS.into_iter().enumerate() {
                role.set(flag, row.try_get::<_, bool>(5 + at)?);
            }
        }
        let has_role = |name: &str| self.state.find_principal(name).is_some();
        let reserved: Vec<_> = self
            .state
            .principals()
            .filter(|(_, role)| providers::is_reserved(&role.name, has_role))
            .map(|(id, _)| id)
            .collect();
        reserved.into_iter().for_each(|id| self.state.principal_mut(id).origin = Origin::Reserved);
        rows.members.iter().try_for_each(|row| self.add_membership(row))?;
        rows.settings.iter().try_for_each(|row| self.add_settings(row))?;
        if let Some(rows) = &rows.verifiers {
            self.facts.verifiers =
                Some(rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect::<Fetched<_>>()?);
        }
        self.add_predefined();
        Ok(())
    }

    fn add_membership(&mut self, row: &Row) -> Fetched<()> {
        let mut membership = Membership::new(self.role(row.try_get(0)?), self.role(row.try_get(1)?));
        let (role, member) = (self.state.principal(membership.role), self.state.principal(membership.member));
        let inherit = row.try_get::<_, Option<bool>>(4)?.unwrap_or(member.inherits());
        membership.options = MemberOptions::new(row.try_get(3)?, inherit, row.try_get(5)?);
        // An upgraded server can have rows whose grantor is gone.
        membership.grantor =
            Some(row.try_get(2)?).filter(|&oid| oid != BOOTSTRAP).and_then(|oid| self.roles.get(&oid).copied());
        let is_creators = membership.grantor.is_none()
            && membership.options == MemberOptions::new(true, false, false)
            && member.is("createrole");
        membership.is_fixed = is_creators
            || (role.name.starts_with("pg_") && member.name.starts_with("pg_") && !membership.options.admin);
        self.state.memberships.push(membership);
        Ok(())
    }

    fn add_settings(&mut self, row: &Row) -> Fetched<()> {
        let (role, is_per_database) = (self.role(row.try_get(0)?), row.try_get::<_, bool>(1)?);
        for (stored, value) in
            row.try_get::<_, Option<Vec<&str>>>(2)?.into_iter().flatten().filter_map(|setting| setting.split_once('='))
        {
            let name = parameter(stored);
            if is_per_database || is_secret_setting(&name) {
                self.facts.has_other_settings.insert(role);
            } else {
                let has_capitals = name.contains('.') && name != stored;
                self.facts.setting_spellings.extend(has_capitals.then(|| (role, stored.to_owned())));
                self.state.principal_mut(role).set(&format!("{SETTINGS}{name}"), setting_value(&name, value));
            }
        }
        Ok(())
    }

    /// The roles whose access is built into the server's checks.
    fn add_predefined(&mut self) {
        let state = &mut self.state;
        let powers: [(&str, &[&str], &[&str]); 3] = [
            ("pg_read_all_data", &["select"], &["usage"]),
            ("pg_write_all_data", &["insert", "update", "delete"], &["usage"]),
            ("pg_maintain", &["maintain"], &[]),
        ];
        for (name, on_relations, on_schemas) in powers {
            let Some(holder) = state.find_principal(name) else { continue };
            for (kind, names) in
                RELATIONS.into_iter().chain([SEQUENCE]).map(|kind| (kind, on_relations)).chain([(SCHEMA, on_schemas)])
            {
                let privileges = state.vocabulary.kind(kind).set(names);
                state.implied.extend((!privileges.is_empty()).then_some(Implied::Everywhere {
                    holder,
                    kind,
                    privileges,
                }));
            }
        }
        state.implied.extend(state.find_principal("pg_database_owner").map(Implied::DatabaseOwnerIn));
    }
}
