//! Reading what all databases share: the server's version and limits, its roles, and the list of
//! its databases, tablespaces and parameters.

use std::sync::Arc;

use regrant_core::backend::{IdentitySource, Presence, State};
use regrant_core::{Error, ErrorKind, Result};
use tokio::join;
use tokio_postgres::{Client, Row};

use super::builder::Builder;
use super::closed_catalogs::ClosedCatalogs;
use super::roles::RoleQueries;
use super::{QueryResult, ReadContext, for_login, object_query, parameters, replica};
use crate::facts::{Facts, Replica};
use crate::kinds::{DATABASE, OLDEST};
use crate::password::Hashing;
use crate::powers;
use crate::providers;

const OVERVIEW: &str = include_str!("sql/server/overview.sql");
const SYSTEM_IDENTIFIER: &str = include_str!("sql/server/system_identifier.sql");

/// The row of `overview.sql`.
struct Overview {
    major: u32,
    database: String,
    login: String,
    current_role: String,
    is_read_only: bool,
    lock_table_size: usize,
    may_read_identifier: bool,
    may_read_passwords: bool,
    may_share_snapshot: bool,
    encoding: String,
    hashing: Hashing,
    /// When the server was started, in seconds since 1970.
    started: String,
}

impl Overview {
    fn from_row(row: &Row) -> QueryResult<Self> {
        let major: i32 = row.try_get("major")?;
        let lock_table_size: i64 = row.try_get("lock_table_size")?;
        Ok(Self {
            major: major.unsigned_abs(),
            database: row.try_get("database")?,
            login: row.try_get("login")?,
            current_role: row.try_get("acting_role")?,
            is_read_only: row.try_get("is_read_only")?,
            lock_table_size: usize::try_from(lock_table_size).unwrap_or(usize::MAX),
            may_read_identifier: row.try_get("may_read_identifier")?,
            may_read_passwords: row.try_get("may_read_passwords")?,
            may_share_snapshot: row.try_get("may_share_snapshot")?,
            encoding: row.try_get("encoding")?,
            hashing: Hashing::new(row.try_get("makes_md5")?, row.try_get("scram_iterations")?),
            started: row.try_get("started")?,
        })
    }

    /// How many locks one transaction may take.
    ///
    /// The lock table has room for two holders of each lock. Ours have one, so taking as many as
    /// its size leaves about a third of it free. That was measured up to version 18.
    fn lock_budget(&self) -> usize {
        if self.major <= 18 {
            self.lock_table_size
        } else {
            self.lock_table_size / 3 * 2
        }
    }
}

/// A read whose transaction is open, on a server that is new enough.
pub(super) struct Begun {
    overview: Overview,
    replica: Option<Replica>,
    closed: ClosedCatalogs,
}

impl Begun {
    /// Whether the login may let another connection read from the same snapshot.
    pub fn may_share_snapshot(&self) -> bool {
        self.overview.may_share_snapshot
    }
}

/// Runs `begin`, which leaves a transaction open. The inner error is for a server that is too old.
pub(super) async fn begin(client: &Client, begin: &str) -> QueryResult<Result<Begun>> {
    let replica = replica::catch_up(client).await?;
    let (closed, overview) = join!(
        ClosedCatalogs::begin_and_find(client, begin),
        client.query_typed_one(OVERVIEW, &[]),
    );
    let closed = closed?;
    let overview = Overview::from_row(&overview?)?;
    let major = overview.major;
    if major < OLDEST {
        let message =
            format!("the server is PostgreSQL {major}, and regrant needs {OLDEST} or later");
        return Ok(Err(Error::new(ErrorKind::Connection, message)));
    }
    Ok(Ok(Begun {
        overview,
        replica,
        closed,
    }))
}

/// Reads what all databases share. The inner error is for a server that lacks the login to plan for.
pub(super) async fn read(
    read: ReadContext<'_>,
    client: &Client,
    begun: Begun,
) -> QueryResult<Result<Builder>> {
    let Begun {
        overview,
        replica,
        closed,
    } = begun;
    let major = overview.major;
    let role_queries = RoleQueries {
        major,
        encoding: &overview.encoding,
        reads_passwords: overview.may_read_passwords
            && !read.passwords.is_empty()
            && !read.is_for_snapshot(),
    };
    // It may use savepoints, so nothing else is sent meanwhile.
    let roles = role_queries.fetch(client, &closed).await?;
    let objects_query = object_query::for_server(major);
    let (objects, system_identifier) = join!(
        closed.query(client, &objects_query, &[]),
        fetch_system_identifier(client, &overview),
    );
    let objects = objects?;
    let system_identifier = system_identifier?;

    let facts = Facts {
        major,
        replica,
        lock_budget: overview.lock_budget(),
        is_read_only: overview.is_read_only,
        logs_in_by_password: read.settings.has_password(),
        hashing: overview.hashing,
        ..Facts::default()
    };
    let state = State::new(Arc::new(powers::vocabulary(major)));
    let mut builder = Builder::new(state, facts, closed.clone());
    builder.add_closed_catalogs(&closed, None);
    builder.add_roles(&roles)?;
    builder.add_objects(None, &objects)?;
    builder.add_role_settings(&roles)?;
    builder.mark_providers_databases();
    builder.set_identity(
        &overview,
        &read.settings.address(),
        system_identifier.as_deref(),
    );
    builder.set_login(&overview);
    if read.is_for_snapshot() {
        parameters::Named::all().read(&mut builder, client).await?;
        return Ok(Ok(builder));
    }
    if let Some(name) = &read.request.for_login
        && let Err(error) = for_login::switch(name, &mut builder.state, &mut builder.facts)
    {
        return Ok(Err(error));
    }
    let named = parameters::Named::in_rules(read.rules);
    named.read(&mut builder, client).await?;
    Ok(Ok(builder))
}

/// `None` if the login may not read it.
async fn fetch_system_identifier(
    client: &Client,
    overview: &Overview,
) -> QueryResult<Option<String>> {
    if !overview.may_read_identifier {
        return Ok(None);
    }
    client
        .query_typed_one(SYSTEM_IDENTIFIER, &[])
        .await?
        .try_get(0)
}

impl Builder {
    /// Treats the databases that a managed service keeps for itself as the system's.
    fn mark_providers_databases(&mut self) {
        for id in self.state.children(None).to_vec() {
            let object = self.state.object_mut(id);
            if object.kind == DATABASE && providers::is_reserved_database(object.name()) {
                object.presence = Presence::System;
            }
        }
    }

    /// Says what the server is, and what tells it from any other.
    fn set_identity(
        &mut self,
        overview: &Overview,
        address: &str,
        system_identifier: Option<&str>,
    ) {
        let Overview {
            major,
            database,
            started,
            ..
        } = overview;
        let state = &mut self.state;
        state.default_database = state.find(None, DATABASE, database);
        state.description = format!("PostgreSQL {major}, database {database}");
        if self.facts.replica.is_some() {
            state.description += ", a replica";
        }

        let system = system_identifier.unwrap_or("unknown");
        let by_address = format!("{address}/{database} (system {system})");
        if system_identifier.is_some() {
            state.identity.text = format!("{database} (system {system})");
        } else {
            state.identity.text = by_address.clone();
            state.identity.source = IdentitySource::Address;
        }
        state.identity.in_earlier_plans = Some(by_address);
        // A restored copy has its source's system identifier, and is another server all the same.
        let cluster = system_identifier.unwrap_or(address);
        state.identity.cluster = Some(format!("{cluster} since {started}"));
    }

    /// Says who is logged in, and whose privileges its statements run with.
    fn set_login(&mut self, overview: &Overview) {
        self.state.login = self.state.find_principal(&overview.login);
        self.facts.current_role = self.state.find_principal(&overview.current_role);
        if let Some(role) = self.facts.current_role {
            self.facts.is_superuser = self.state.principal(role).is("superuser");
        }
    }
}
