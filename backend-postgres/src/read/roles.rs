//! Roles, their attributes and their memberships.

use std::collections::BTreeMap;

use regrant_core::backend::{Implied, MemberOptions, Membership, Origin};
use rustc_hash::FxHashMap;
use tokio::join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::Fetched;
use super::catalogs::Closed;
use super::objects::Builder;
use super::server::BOOTSTRAP;
use super::text::Text;
use crate::attributes::{FLAGS, SETTINGS, is_secret_setting, parameter, setting_value};
use crate::facts::SettingSpelling;
use crate::kinds::{RELATIONS, SCHEMA, SEQUENCE};
use crate::names::PUBLIC;
use crate::providers;

/// The flags are in the order of [`FLAGS`]. `$1` has the roles whose name or comment the server cannot send.
const ROLES: &str = r#"
    SELECT r.oid, CASE WHEN r.oid <> ALL($1) THEN rolname::text END, rolconnlimit::text,
           CASE WHEN isfinite(rolvaliduntil) THEN to_char(rolvaliduntil AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
                ELSE coalesce(rolvaliduntil::text, 'infinity') END,
           CASE WHEN r.oid <> ALL($1) THEN description END,
           rolcanlogin, rolsuper, rolcreatedb, rolcreaterole, rolreplication, rolbypassrls, rolinherit
    FROM pg_roles r LEFT JOIN pg_shdescription d ON d.objoid = r.oid AND d.classoid = 'pg_authid'::regclass"#;
const MEMBERS: &str =
    "SELECT roleid, member, grantor, admin_option, inherit_option, set_option FROM pg_auth_members";
/// Before version 16 a membership's grantor means nothing, and the member's own attribute decides about inheriting.
const OLD_MEMBERS: &str =
    "SELECT roleid, member, 10::oid, admin_option, NULL::bool, true FROM pg_auth_members";
const ROLE_SETTINGS: &str =
    "SELECT setrole, setdatabase <> 0, setconfig FROM pg_db_role_setting WHERE setrole <> 0";
const VERIFIERS: &str = "SELECT oid, rolpassword FROM pg_authid WHERE rolpassword IS NOT NULL";
/// Another role's `backend_start` is NULL without pg_read_all_stats or that role's privileges.
const SESSIONS: &str = "
    SELECT usesysid, count(*), (extract(epoch FROM min(backend_start)) * 1000000)::int8
    FROM pg_stat_activity WHERE usesysid IS NOT NULL AND pid <> pg_backend_pid() GROUP BY 1";

/// In these encodings the server sends any bytes. In the others it fails on those that mean nothing.
const LENIENT_ENCODINGS: [&str; 3] = ["UTF8", "SQL_ASCII", "LATIN1"];
const NOT_ASCII: &str = "
    SELECT r.oid, replace(rolname, chr(92), repeat(chr(92), 2))::bytea
    FROM pg_roles r LEFT JOIN pg_shdescription d ON d.objoid = r.oid AND d.classoid = 'pg_authid'::regclass
    WHERE encode(replace(concat(rolname, description), chr(92), '')::bytea, 'hex') ~ '^(..)*[89a-f]'";
const ONE_ROLE: &str =
    "SELECT rolname::text, shobj_description(oid, 'pg_authid') FROM pg_roles WHERE oid = $1";

/// The roles that initdb puts in `pg_monitor`. Any other membership between predefined roles was granted by someone.
const MONITORS: [&str; 3] = [
    "pg_read_all_settings",
    "pg_read_all_stats",
    "pg_stat_scan_tables",
];

pub(super) struct RoleRows {
    roles: Vec<Row>,
    /// The stored names of the roles that the server cannot send.
    unsendable: BTreeMap<u32, Vec<u8>>,
    members: Vec<Row>,
    settings: Vec<Row>,
    sessions: Vec<Row>,
    verifiers: Option<Vec<Row>>,
}

/// What is read of roles, and how.
pub(super) struct Reading<'a> {
    pub closed: &'a Closed,
    pub major: u32,
    pub encoding: &'a str,
    pub has_passwords: bool,
}

pub(super) async fn fetch(client: &Client, reading: Reading<'_>) -> Fetched<RoleRows> {
    let closed = reading.closed;
    let mut unsendable = BTreeMap::new();
    if !LENIENT_ENCODINGS.contains(&reading.encoding) {
        unsendable = find_unsendable(client, closed).await?;
    }
    let oids: Vec<u32> = unsendable.keys().copied().collect();
    let parameters = [(&oids as _, Type::OID_ARRAY)];
    let verifiers = async {
        if reading.has_passwords {
            client.query_typed(VERIFIERS, &[]).await.map(Some)
        } else {
            Ok(None)
        }
    };
    let (roles, members, settings, sessions, verifiers) = join!(
        closed.query(client, ROLES, &parameters),
        closed.query(
            client,
            if reading.major >= 16 {
                MEMBERS
            } else {
                OLD_MEMBERS
            },
            &[]
        ),
        closed.query(client, ROLE_SETTINGS, &[]),
        closed.query(client, SESSIONS, &[]),
        verifiers,
    );
    Ok(RoleRows {
        roles: roles?,
        members: members?,
        settings: settings?,
        sessions: sessions?,
        verifiers: verifiers?,
        unsendable,
    })
}

/// SQL has no way to ask whether a conversion would fail, so each is tried.
async fn find_unsendable(client: &Client, closed: &Closed) -> Fetched<BTreeMap<u32, Vec<u8>>> {
    let mut unsendable = BTreeMap::new();
    for row in closed.query(client, NOT_ASCII, &[]).await? {
        let oid: u32 = row.try_get(0)?;
        client.batch_execute("SAVEPOINT sending").await?;
        let is_sent = client
            .query_typed(ONE_ROLE, &[(&oid, Type::OID)])
            .await
            .is_ok();
        client
            .batch_execute("ROLLBACK TO sending; RELEASE sending")
            .await?;
        if !is_sent {
            unsendable.insert(oid, row.try_get(1)?);
        }
    }
    Ok(unsendable)
}

impl Builder {
    pub fn add_roles(&mut self, rows: &RoleRows) -> Fetched<()> {
        let everyone = self.state.add_principal(PUBLIC);
        self.state.principal_mut(everyone).origin = Origin::BuiltIn;
        self.state.everyone = Some(everyone);
        self.roles.insert(0, everyone);
        for row in &rows.roles {
            let oid: u32 = row.try_get(0)?;
            let stored = rows.unsendable.get(&oid);
            let name =
                stored.map_or_else(|| row.try_get(1), |bytes| Ok(Text::from_bytes(bytes)))?;
            if !name.is_valid() || (stored.is_some() && !name.is_ascii()) {
                self.facts.invalid_names.insert(name.to_string());
            }
            let id = self.state.add_principal(&name);
            self.roles.insert(oid, id);
            let role = self.state.principal_mut(id);
            role.origin = if oid == BOOTSTRAP || name.starts_with("pg_") {
                Origin::BuiltIn
            } else {
                Origin::Ordinary
            };
            for (at, key) in ["connection_limit", "valid_until", "comment"]
                .into_iter()
                .enumerate()
            {
                row.try_get::<_, Option<Text>>(2 + at)?
                    .into_iter()
                    .for_each(|value| role.set(key, &*value));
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
        reserved
            .into_iter()
            .for_each(|id| self.state.principal_mut(id).origin = Origin::Reserved);
        rows.members
            .iter()
            .try_for_each(|row| self.add_membership(row))?;
        rows.settings
            .iter()
            .try_for_each(|row| self.add_settings(row))?;
        if let Some(rows) = &rows.verifiers {
            let mut verifiers = FxHashMap::default();
            for row in rows {
                let role = self.role(row.try_get(0)?);
                verifiers.insert(self.state.name(role).to_owned(), row.try_get(1)?);
            }
            self.passwords.hashes = Some(verifiers);
        }
        let mut sessions = FxHashMap::default();
        for row in &rows.sessions {
            let number = row.try_get::<_, i64>(1)?.unsigned_abs() as usize;
            // A dropped role's connections go on under its number.
            let Some(&role) = self.roles.get(&row.try_get(0)?) else {
                self.facts.sessions_of_dropped_roles += number;
                continue;
            };
            sessions.insert(role, number);
            if let Some(Ok(opened)) = row
                .try_get::<_, Option<i64>>(2)?
                .map(jiff::Timestamp::from_microsecond)
            {
                self.state.oldest_sessions.insert(role, opened);
            }
        }
        self.state.open_sessions = Some(sessions);
        self.add_predefined();
        Ok(())
    }

    fn add_membership(&mut self, row: &Row) -> Fetched<()> {
        let mut membership =
            Membership::new(self.role(row.try_get(0)?), self.role(row.try_get(1)?));
        let (role, member) = (
            self.state.principal(membership.role),
            self.state.principal(membership.member),
        );
        let inherit = row
            .try_get::<_, Option<bool>>(4)?
            .unwrap_or(member.inherits());
        membership.options = MemberOptions::new(row.try_get(3)?, inherit, row.try_get(5)?);
        // An upgraded server can have rows whose grantor is gone.
        membership.grantor = Some(row.try_get(2)?)
            .filter(|&oid| oid != BOOTSTRAP)
            .and_then(|oid| self.roles.get(&oid).copied());
        let is_creators = membership.grantor.is_none()
            && membership.options == MemberOptions::new(true, false, false)
            && member.is("createrole");
        let is_initial = &*member.name == "pg_monitor"
            && MONITORS.contains(&&*role.name)
            && !membership.options.admin;
        membership.is_fixed = is_creators || is_initial;
        self.state.memberships.push(membership);
        Ok(())
    }

    fn add_settings(&mut self, row: &Row) -> Fetched<()> {
        let (role, is_per_database) = (self.role(row.try_get(0)?), row.try_get::<_, bool>(1)?);
        let settings: Option<Vec<Text>> = row.try_get(2)?;
        for (stored, value) in settings
            .iter()
            .flatten()
            .filter_map(|setting| setting.split_once('='))
        {
            let name = parameter(stored);
            if is_per_database || is_secret_setting(&name) {
                self.facts.has_other_settings.insert(role);
            } else {
                let has_capitals = name.contains('.') && name != stored;
                self.facts
                    .setting_spellings
                    .extend(has_capitals.then(|| SettingSpelling {
                        role,
                        name: stored.to_owned(),
                    }));
                self.state
                    .principal_mut(role)
                    .set(&format!("{SETTINGS}{name}"), setting_value(&name, value));
            }
        }
        Ok(())
    }

    /// The roles whose access is built into the server's checks.
    fn add_predefined(&mut self) {
        let state = &mut self.state;
        let powers: [(&str, &[&str], &[&str]); 3] = [
            ("pg_read_all_data", &["select"], &["usage"]),
            (
                "pg_write_all_data",
                &["insert", "update", "delete"],
                &["usage"],
            ),
            ("pg_maintain", &["maintain"], &[]),
        ];
        for (name, on_relations, on_schemas) in powers {
            let Some(holder) = state.find_principal(name) else {
                continue;
            };
            for (kind, names) in RELATIONS
                .into_iter()
                .chain([SEQUENCE])
                .map(|kind| (kind, on_relations))
                .chain([(SCHEMA, on_schemas)])
            {
                let privileges = state.vocabulary.kind(kind).set(names);
                state
                    .implied
                    .extend((!privileges.is_empty()).then_some(Implied::Everywhere {
                        holder,
                        kind,
                        privileges,
                    }));
            }
        }
        state.implied.extend(
            state
                .find_principal("pg_database_owner")
                .map(Implied::DatabaseOwnerIn),
        );
    }
}
