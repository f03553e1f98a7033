//! Reading roles, with their attributes, settings, passwords and open connections.

use std::collections::BTreeMap;

use jiff::Timestamp;
use regrant_core::backend::{Origin, Sessions};
use rustc_hash::FxHashMap;
use tokio::join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::builder::{BOOTSTRAP_SUPERUSER, Builder};
use super::closed_catalogs::{ClosedCatalogs, Parameter};
use super::text::Text;
use super::{QueryResult, memberships, only_if};
use crate::attributes::FLAGS;
use crate::facts::SettingSpelling;
use crate::names::PUBLIC;
use crate::providers;
use crate::role_settings::{SettingKey, is_secret_setting, parameter, setting_value};

const ROLES: &str = include_str!("sql/roles/roles.sql");
const ROLE_SETTINGS: &str = include_str!("sql/roles/settings.sql");
const SESSIONS: &str = include_str!("sql/roles/sessions.sql");
const PASSWORD_HASHES: &str = include_str!("sql/roles/password_hashes.sql");
const NOT_ASCII: &str = include_str!("sql/roles/not_ascii.sql");
const TRY_SENDING: &str = include_str!("sql/roles/try_sending.sql");

/// In these encodings the server sends any bytes. In the others it fails on those that stand for
/// no character.
const LENIENT_ENCODINGS: [&str; 3] = ["UTF8", "SQL_ASCII", "LATIN1"];

/// What decides which queries are sent about roles.
pub(super) struct RoleQueries<'a> {
    pub major: u32,
    /// That of the connected database.
    pub encoding: &'a str,
    pub reads_passwords: bool,
}

/// What the server answered about roles.
pub(super) struct RoleRows {
    roles: Vec<Row>,
    memberships: Vec<Row>,
    settings: Vec<Row>,
    sessions: Vec<Row>,
    /// `None` if they were not asked for.
    password_hashes: Option<Vec<Row>>,
    /// By oid, the stored names of the roles whose name or comment the server cannot send.
    unsendable: BTreeMap<u32, Vec<u8>>,
}

impl RoleQueries<'_> {
    pub async fn fetch(&self, client: &Client, closed: &ClosedCatalogs) -> QueryResult<RoleRows> {
        let mut unsendable = BTreeMap::new();
        if !LENIENT_ENCODINGS.contains(&self.encoding) {
            unsendable = find_unsendable(client, closed).await?;
        }
        let oids: Vec<u32> = unsendable.keys().copied().collect();
        let parameters: [Parameter; 1] = [(&oids, Type::OID_ARRAY)];
        let (roles, memberships, settings, sessions, hashes) = join!(
            closed.query(client, ROLES, &parameters),
            closed.query(client, memberships::query(self.major), &[]),
            closed.query(client, ROLE_SETTINGS, &[]),
            closed.query(client, SESSIONS, &[]),
            only_if(
                self.reads_passwords,
                client.query_typed(PASSWORD_HASHES, &[])
            ),
        );
        Ok(RoleRows {
            roles: roles?,
            memberships: memberships?,
            settings: settings?,
            sessions: sessions?,
            password_hashes: if self.reads_passwords {
                Some(hashes?)
            } else {
                None
            },
            unsendable,
        })
    }
}

/// Finds the roles that would make the query for all roles fail. SQL has no way to ask whether a
/// conversion would fail, so each role that is not plain ASCII is tried under a savepoint.
async fn find_unsendable(
    client: &Client,
    closed: &ClosedCatalogs,
) -> QueryResult<BTreeMap<u32, Vec<u8>>> {
    let mut unsendable = BTreeMap::new();
    for row in closed.query(client, NOT_ASCII, &[]).await? {
        let oid: u32 = row.try_get("oid")?;
        client.batch_execute("SAVEPOINT sending").await?;
        let sent = client.query_typed(TRY_SENDING, &[(&oid, Type::OID)]).await;
        client
            .batch_execute("ROLLBACK TO sending; RELEASE sending")
            .await?;
        if sent.is_err() {
            unsendable.insert(oid, row.try_get("stored_name")?);
        }
    }
    Ok(unsendable)
}

impl Builder {
    /// Adds PUBLIC and every role, with all that was read of them but their settings.
    pub fn add_roles(&mut self, rows: &RoleRows) -> QueryResult<()> {
        let everyone = self.state.add_principal(PUBLIC);
        self.state.principal_mut(everyone).origin = Origin::BuiltIn;
        self.state.everyone = Some(everyone);
        self.role_ids.insert(0, everyone);

        for row in &rows.roles {
            self.add_role(row, &rows.unsendable)?;
        }
        self.mark_providers_roles();
        for row in &rows.memberships {
            self.add_membership(row)?;
        }
        if let Some(hashes) = &rows.password_hashes {
            self.add_password_hashes(hashes)?;
        }
        self.add_sessions(&rows.sessions)?;
        self.add_predefined_roles();
        Ok(())
    }

    fn add_role(&mut self, row: &Row, unsendable: &BTreeMap<u32, Vec<u8>>) -> QueryResult<()> {
        let oid: u32 = row.try_get("oid")?;
        let stored_name = unsendable.get(&oid);
        let name = match stored_name {
            Some(bytes) => Text::from_bytes(bytes),
            None => row.try_get("name")?,
        };
        // If the name is ASCII, it is only the comment that the server cannot send.
        if !name.is_valid() || (stored_name.is_some() && !name.is_ascii()) {
            self.facts.invalid_names.insert(name.to_string());
        }
        let id = self.state.add_principal(&name);
        self.role_ids.insert(oid, id);

        let role = self.state.principal_mut(id);
        let is_built_in = oid == BOOTSTRAP_SUPERUSER || name.starts_with("pg_");
        role.origin = if is_built_in {
            Origin::BuiltIn
        } else {
            Origin::Ordinary
        };
        for key in ["connection_limit", "valid_until", "comment"] {
            let value: Option<Text> = row.try_get(key)?;
            if let Some(value) = value {
                role.set(key, &*value);
            }
        }
        for flag in FLAGS {
            let is_on: bool = row.try_get(flag)?;
            role.set(flag, is_on);
        }
        Ok(())
    }

    /// Marks the roles that a managed service keeps for itself. Which service it is shows in the
    /// other roles, so all of them have to be there.
    fn mark_providers_roles(&mut self) {
        let state = &mut self.state;
        let mut reserved = Vec::new();
        for (id, role) in state.principals() {
            if providers::is_reserved(&role.name, |name| state.find_principal(name).is_some()) {
                reserved.push(id);
            }
        }
        for id in reserved {
            state.principal_mut(id).origin = Origin::Reserved;
        }
    }

    /// Adds the settings of every role. The databases have to be there.
    pub fn add_role_settings(&mut self, rows: &RoleRows) -> QueryResult<()> {
        self.facts.has_database_settings = true;
        for row in &rows.settings {
            self.add_settings(row)?;
        }
        Ok(())
    }

    fn add_settings(&mut self, row: &Row) -> QueryResult<()> {
        let role = self.role(row.try_get("role")?);
        let oid: u32 = row.try_get("database")?;
        let database = self
            .database(oid)
            .map(|id| self.state.object(id).name().to_owned());
        // An apply reads back with a new view for each query, and a database may go in between.
        if oid != 0 && database.is_none() {
            return Ok(());
        }
        let settings: Option<Vec<Text>> = row.try_get("settings")?;
        for setting in settings.unwrap_or_default() {
            let Some((stored_name, value)) = setting.split_once('=') else {
                continue;
            };
            let name = parameter(stored_name);
            if is_secret_setting(&name) {
                self.facts.has_other_settings.insert(role);
                continue;
            }
            if name.contains('.') && name != stored_name {
                let name = stored_name.to_owned();
                self.facts.setting_spellings.push(SettingSpelling {
                    role,
                    database: database.clone(),
                    name,
                });
            }
            let key = SettingKey::new(database.as_deref(), &name).attribute();
            self.state
                .principal_mut(role)
                .set(&key, setting_value(&name, value));
        }
        Ok(())
    }

    fn add_password_hashes(&mut self, rows: &[Row]) -> QueryResult<()> {
        let mut hashes = FxHashMap::default();
        for row in rows {
            let role = self.role(row.try_get("role")?);
            hashes.insert(self.state.name(role).to_owned(), row.try_get("hash")?);
        }
        self.passwords.hashes = Some(hashes);
        Ok(())
    }

    fn add_sessions(&mut self, rows: &[Row]) -> QueryResult<()> {
        let mut open_sessions = BTreeMap::new();
        for row in rows {
            let count: i64 = row.try_get("sessions")?;
            let count = count.unsigned_abs() as usize;
            // A dropped role's connections go on under its oid.
            let Some(&role) = self.role_ids.get(&row.try_get("role")?) else {
                self.facts.sessions_of_dropped_roles += count;
                continue;
            };
            let oldest = match row.try_get("oldest_microsecond")? {
                Some(microsecond) => Timestamp::from_microsecond(microsecond).ok(),
                None => None,
            };
            open_sessions.insert(role, Sessions { count, oldest });
        }
        self.state.open_sessions = Some(open_sessions);
        Ok(())
    }
}
