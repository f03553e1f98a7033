//! What all databases of a server share: its version and limits, roles, databases, tablespaces and parameters.

use std::sync::Arc;

use futures_util::future::{join, join3};
use regrant_core::backend::{Entry, Object, Presence, State, did_you_mean};
use regrant_core::{Error, ErrorKind, Result};
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::catalogs::Closed;
use super::objects::Builder;
use super::{Fetched, ReadContext, passwords, query, replica, roles};
use crate::attributes::SETTINGS;
use crate::facts::Facts;
use crate::facts::catalogs::OF_SERVER;
use crate::kinds::{self, DATABASE, OLDEST, PARAMETER};
use crate::password::Hashing;
use crate::providers;

/// The bootstrap superuser, which owns the system's objects.
pub(super) const BOOTSTRAP: u32 = 10;

const SERVER: &str = "
    SELECT current_setting('server_version_num')::int / 10000, current_database()::text, session_user::text, current_user::text,
           current_setting('default_transaction_read_only')::bool OR pg_is_in_recovery(),
           current_setting('max_locks_per_transaction')::int8
             * (current_setting('max_connections')::int + current_setting('max_prepared_transactions')::int
                + current_setting('max_worker_processes')::int + current_setting('max_wal_senders')::int
                + coalesce(current_setting('autovacuum_worker_slots', true), current_setting('autovacuum_max_workers'))::int),
           has_function_privilege('pg_control_system()', 'execute'), has_column_privilege('pg_authid', 'rolpassword', 'select'),
           getdatabaseencoding()::text, current_setting('password_encryption') = 'md5',
           current_setting('scram_iterations', true)::int, extract(epoch FROM pg_postmaster_start_time())::text";

/// Runs `opening`, which leaves a transaction open, and reads. The inner error is for a server that is too old.
pub(super) async fn read(
    login: ReadContext<'_>,
    client: &Client,
    opening: &str,
) -> Fetched<Result<Builder>> {
    let replica = replica::catch_up(client).await?;
    let (opened, server, closed) = join3(
        client.batch_execute(opening),
        client.query_typed_one(SERVER, &[]),
        Closed::find(client),
    )
    .await;
    let (server, closed) = (opened.and(server)?, closed?);
    let major = server.try_get::<_, i32>(0)?.unsigned_abs();
    if major < OLDEST {
        let message =
            format!("the server is PostgreSQL {major}, and regrant needs {OLDEST} or later");
        return Ok(Err(Error::new(ErrorKind::Connection, message)));
    }
    // The table has room for two holders of each lock. Ours have one, so taking this many leaves about a third of it
    // free. That was measured up to version 18.
    let table_size = usize::try_from(server.try_get::<_, i64>(5)?).unwrap_or(usize::MAX);
    let lock_budget = if major <= 18 {
        table_size
    } else {
        table_size / 3 * 2
    };
    let hashing = Hashing::new(server.try_get(9)?, server.try_get(10)?);
    let facts = Facts {
        major,
        is_read_only: server.try_get(4)?,
        lock_budget,
        replica,
        hashing,
        ..Facts::default()
    };
    let mut builder = Builder::new(State::new(Arc::new(kinds::vocabulary(major))), facts);

    builder.passwords.hashing = hashing;
    builder.facts.logs_in_by_password =
        login.settings.has_password() || login.context.for_login.is_some();
    let has_passwords = server.try_get(7)? && passwords::are_stated(login.rules);
    let reading = roles::Reading {
        closed: &closed,
        major,
        encoding: server.try_get(8)?,
        has_passwords,
    };
    // It may use savepoints, so nothing else is sent meanwhile.
    let roles = roles::fetch(client, reading).await?;
    let system = if server.try_get(6)? {
        "SELECT system_identifier::text FROM pg_control_system()"
    } else {
        "SELECT NULL::text"
    };
    let (shared, system) = join(
        query::shared(client, &closed, major),
        client.query_typed_one(system, &[]),
    )
    .await;
    let (shared, system) = (shared?, system?);
    builder.add_closed(&closed, OF_SERVER, None);
    builder.closed_catalogs = closed;
    builder.add_roles(&roles)?;
    builder.add_objects(None, &shared)?;

    let (state, database) = (&mut builder.state, server.try_get::<_, &str>(1)?);
    state.description = format!(
        "PostgreSQL {major}, database {database}{}",
        replica.map_or("", |_| ", a replica")
    );
    let (address, system) = (
        login.settings.address(),
        system.try_get::<_, Option<&str>>(0)?,
    );
    let by_address = format!(
        "{address}/{database} (system {})",
        system.unwrap_or("unknown")
    );
    state.identity = system.map_or(by_address.clone(), |system| {
        format!("{database} (system {system})")
    });
    state.is_identity_hidden = system.is_none();
    state.earlier_identity = Some(by_address);
    // A restored copy has its source's system identifier, and is another server all the same.
    state.server = Some(format!(
        "{} since {}",
        system.unwrap_or(&address),
        server.try_get::<_, &str>(11)?
    ));
    state.default_database = state.find(None, DATABASE, database);
    state.login = state.find_principal(server.try_get(2)?);
    builder.facts.current_role = state.find_principal(server.try_get(3)?);
    if let Some(name) = &login.context.for_login
        && let Err(error) = judge_for(name, state, &mut builder.facts)
    {
        return Ok(Err(error));
    }
    builder.facts.is_superuser = builder
        .facts
        .current_role
        .is_some_and(|acting| state.principal(acting).is("superuser"));
    for id in state.children(None).to_vec() {
        if state.object(id).kind == DATABASE
            && providers::is_reserved_database(state.object(id).name())
        {
            state.object_mut(id).presence = Presence::System;
        }
    }
    parameters(login, client, &mut builder).await?;
    Ok(Ok(builder))
}

/// Puts the login that will apply in the place of the one that reads.
fn judge_for(name: &str, state: &mut State, facts: &mut Facts) -> Result<()> {
    let Some(applier) = state
        .find_principal(name)
        .filter(|&id| state.principal(id).is("login"))
    else {
        let logins = state
            .principals()
            .filter(|(_, role)| role.is("login"))
            .map(|(_, role)| &*role.name);
        return Err(Error::new(
            ErrorKind::Input,
            format!("there is no login `{name}` to plan for"),
        )
        .help(
            did_you_mean(name, logins)
                .unwrap_or("name the role that will apply; it needs LOGIN".to_owned()),
        ));
    };
    let switches_to = state.principal(applier).attributes.get("settings.role");
    facts.current_role = switches_to
        .and_then(|role| state.find_principal(role))
        .or(Some(applier));
    facts.is_read_only = false;
    state.reader = state.login.replace(applier);
    Ok(())
}

/// A parameter on which nothing was granted has no row, so those that the policy may mean are added.
async fn parameters(login: ReadContext<'_>, client: &Client, builder: &mut Builder) -> Fetched<()> {
    let rules = login.rules;
    let granted: Vec<_> = rules.names_of(PARAMETER).collect();
    let set = rules
        .attributes()
        .flat_map(|(_, attributes)| attributes.keys())
        .filter_map(|key| key.strip_prefix(SETTINGS));
    let named: Vec<&str> = granted.iter().flatten().copied().chain(set).collect();
    let has_pattern = granted.contains(&None);
    if named.is_empty() && !has_pattern {
        return Ok(());
    }
    let sql = "SELECT lower(name), context FROM pg_settings WHERE $2 OR lower(name) = ANY($1)";
    let parameters = [
        (&named as _, Type::TEXT_ARRAY),
        (&has_pattern as _, Type::BOOL),
    ];
    for row in builder
        .closed_catalogs
        .query(client, sql, &parameters)
        .await?
    {
        builder
            .facts
            .parameter_contexts
            .insert(row.try_get(0)?, row.try_get(1)?);
    }
    let owner = builder.role(BOOTSTRAP);
    let (state, known) = (
        &mut builder.state,
        builder.facts.parameter_contexts.keys().map(String::as_str),
    );
    let unset = state.add_acl(vec![Entry::new(
        owner,
        state.vocabulary.kind(PARAMETER).all,
    )]);
    for name in known
        .chain(
            granted
                .iter()
                .flatten()
                .copied()
                .filter(|name| name.contains('.')),
        )
        .filter(|_| !granted.is_empty())
    {
        if state.find(None, PARAMETER, name).is_none() {
            let mut parameter = Object::new(PARAMETER, None, name);
            (parameter.owner, parameter.acl) = (Some(owner), unset);
            state.add_object(parameter);
        }
    }
    Ok(())
}
