//! The queries for objects and their ACLs.
//!
//! Most objects share their ACL with many others, so the server groups them by it and explodes each ACL once.

use regrant_core::backend::{KindId, Rules};
use tokio::join;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::catalogs::Closed;
use super::server::BOOTSTRAP;
use super::{Fetched, leavers, partitions};
use crate::kinds::*;

/// What sets a group of objects apart, as the queries give it.
pub(super) mod flag {
    pub const ROW_SECURED: i32 = 1;
    /// A table's own type.
    pub const ROW_TYPE: i32 = 2;
    pub const MULTIRANGE: i32 = 3;
    pub const FUTURE: i32 = 4;
    pub const SYSTEM: i32 = 8;
    /// A database that the login cannot connect to. It may be added to `SYSTEM`.
    pub const CLOSED: i32 = 16;
    /// The same, for one that nobody can connect to.
    pub const SHUT: i32 = 32;
}
use flag::*;

const SYSTEM_SCHEMAS: &str = "('pg_catalog', 'information_schema')";

/// How much of a database is read.
#[derive(Default)]
pub(crate) struct Extent {
    major: u32,
    /// The only schemas whose contents are read.
    schemas: Option<Vec<String>>,
    /// The only kinds that are read, besides schemas and defaults.
    kinds: Option<Vec<KindId>>,
    /// Of a system schema that is not named here, only objects with an ACL or an ordinary owner are read.
    named_schemas: Vec<String>,
    /// Columns and row types are read if they have an ACL, or are named here.
    columns: Vec<String>,
    tables_with_columns: Vec<String>,
    types: Vec<String>,
    /// Large objects can number millions, so those without an ACL are read only if a rule may mean them.
    has_large_objects: bool,
    has_owner_changes: bool,
    gives_insert: bool,
    leavers: Vec<u32>,
}

impl Extent {
    pub fn of_rules(rules: &Rules, major: u32, leavers: Vec<u32>, reads_everything: bool) -> Self {
        let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
        let (columns, tables) = rules.columns();
        Self {
            major,
            named_schemas: owned(rules.named_schemas().collect()),
            columns: owned(columns),
            tables_with_columns: owned(tables),
            types: owned(rules.names_of(TYPE).flatten().collect()),
            has_large_objects: rules.names_of(LARGE_OBJECT).next().is_some(),
            has_owner_changes: !reads_everything && (rules.sets_owners() || !leavers.is_empty()),
            gives_insert: rules.gives("insert"),
            leavers,
            ..Self::default()
        }
    }

    /// Every object of `kinds` that a plan can have touched in `schemas`.
    pub fn of_changes(rules: &Rules, major: u32, schemas: Vec<String>, kinds: Vec<KindId>) -> Self {
        let whole = Self::of_rules(rules, major, Vec::new(), true);
        Self {
            named_schemas: schemas.clone(),
            schemas: Some(schemas),
            kinds: Some(kinds),
            ..whole
        }
    }

    fn has(&self, kinds: &[KindId]) -> bool {
        self.kinds
            .as_ref()
            .is_none_or(|wanted| kinds.iter().any(|kind| wanted.contains(kind)))
    }
}

#[derive(Default)]
pub(super) struct Rows {
    pub objects: Vec<Row>,
    /// An object's catalog and oid, and then a serial or identity sequence's table, a foreign server's wrapper, or
    /// nothing for an extension's member.
    /// With no catalog, a table and how many more locks a change of its owner takes.
    pub ties: Vec<Row>,
    /// A partition or an inheriting table, and its parent.
    pub partitions: Vec<Row>,
    pub policies: Vec<Row>,
    /// The catalog and oid of an object that acts with its owner's rights, and a relation that it uses, if that is known.
    pub deputies: Vec<Row>,
    /// A table, and a sequence that a column of it draws on.
    pub drawn_sequences: Vec<Row>,
    pub remnants: Vec<Row>,
    pub possessions: Vec<Row>,
    pub closed: Closed,
    pub start: Vec<Row>,
    pub signatures: Vec<(String, String)>,
}

/// `sources` each give: kind, `acldefault`'s letter, parent, oid, name, signature, owner, flag and ACL.
fn grouped(sources: &[String]) -> String {
    format!(
        "SELECT kind, parent, owner, flag, oids, names, signatures, entries.*
         FROM (SELECT kind, letter, parent, owner, flag, acl, array_agg(oid) AS oids, array_agg(name) AS names,
                      array_agg(signature) FILTER (WHERE signature IS NOT NULL) AS signatures
               FROM ({}) AS objects (kind, letter, parent, oid, name, signature, owner, flag, acl)
               GROUP BY acl, parent, kind, letter, owner, flag) AS groups,
         LATERAL (SELECT array_agg(grantee), array_agg(grantor), array_agg(privilege_type), array_agg(is_grantable)
                  FROM aclexplode(CASE WHEN acl IS NULL THEN acldefault(letter::\"char\", owner)
                                       WHEN cardinality(acl) > 0 THEN acl END)) AS entries",
        sources.join(" UNION ALL ")
    )
}

/// A catalog whose objects have no parent, signature or flag, by the prefix of its columns.
fn simple(kind: KindId, letter: char, catalog: &str, prefix: &str) -> String {
    format!(
        "SELECT {}, '{letter}', 0::oid, oid, {prefix}name::text, NULL, {prefix}owner, 0, {prefix}acl FROM {catalog}",
        kind.0
    )
}

pub(super) async fn shared(client: &Client, closed: &Closed, major: u32) -> Fetched<Vec<Row>> {
    let mut sources = vec![
        format!(
            "SELECT {}, 'd', 0::oid, oid, datname::text, NULL::text, datdba,
                    {SYSTEM} * datistemplate::int
                      + CASE WHEN NOT datallowconn OR datconnlimit = -2 THEN {SHUT}
                             WHEN NOT has_database_privilege(oid, 'connect') THEN {CLOSED} ELSE 0 END,
                    datacl
             FROM pg_database",
            DATABASE.0
        ),
        simple(TABLESPACE, 't', "pg_tablespace", "spc"),
    ];
    if major >= 15 {
        sources.push(format!(
            "SELECT {}, 'p', 0::oid, oid, parname, NULL, 10::oid, 0, paracl FROM pg_parameter_acl",
            PARAMETER.0
        ));
    }
    closed.query(client, &grouped(&sources), &[]).await
}

/// Whether an object of a catalog with this prefix is in a schema that is read, and worth reading there.
fn is_read(prefix: &str, extent: &Extent) -> String {
    match extent.schemas {
        Some(_) => format!("{prefix}namespace IN (SELECT oid FROM pg_namespace WHERE nspname = ANY($1))"),
        // What initdb made has an oid below 16384, but so may what was made in single-user mode.
        None => format!(
            "(oid >= 16384 OR {prefix}acl IS NOT NULL OR {prefix}owner <> {BOOTSTRAP} OR {prefix}namespace <> ALL (ARRAY(
                SELECT oid FROM pg_namespace WHERE nspname IN {SYSTEM_SCHEMAS} AND nspname <> ALL($1))))"
        ),
    }
}

fn sources(extent: &Extent) -> Vec<String> {
    let [
        schema,
        table,
        view,
        materialized,
        sequence,
        column,
        function,
        procedure,
        type_,
        domain,
        large,
    ] = [
        SCHEMA,
        TABLE,
        VIEW,
        MATERIALIZED_VIEW,
        SEQUENCE,
        COLUMN,
        FUNCTION,
        PROCEDURE,
        TYPE,
        DOMAIN,
        LARGE_OBJECT,
    ]
    .map(|kind| kind.0);
    let mut sources = vec![
        format!(
            "SELECT {schema}, 'n', 0::oid, oid, nspname::text, NULL::text, nspowner,
                    {SYSTEM} * (nspname IN {SYSTEM_SCHEMAS} OR nspname = 'pg_toast')::int, nspacl
             FROM pg_namespace
             WHERE (NOT starts_with(nspname, 'pg_toast') OR (nspname = 'pg_toast' AND nspacl IS NOT NULL))
               AND NOT starts_with(nspname, 'pg_temp_')"
        ),
        format!(
            "SELECT CASE defaclobjtype WHEN 'r' THEN {table} WHEN 'S' THEN {sequence} WHEN 'f' THEN {function} WHEN 'T' THEN {type_}
                                       WHEN 'n' THEN {schema} WHEN 'L' THEN {large} ELSE -1 END,
                    'r', defaclnamespace, oid, '', NULL, defaclrole, {FUTURE}, defaclacl
             FROM pg_default_acl"
        ),
    ];
    let mut add = |kinds: &[KindId], sql: String| sources.extend(extent.has(kinds).then_some(sql));
    add(
        &[TABLE, VIEW, MATERIALIZED_VIEW, SEQUENCE, COLUMN],
        format!(
            "SELECT CASE relkind WHEN 'v' THEN {view} WHEN 'm' THEN {materialized} WHEN 'S' THEN {sequence} ELSE {table} END,
                    CASE relkind WHEN 'S' THEN 's' ELSE 'r' END, relnamespace, oid, relname::text, NULL, relowner,
                    {ROW_SECURED} * relrowsecurity::int, relacl
             FROM pg_class WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'S') AND {}",
            is_read("rel", extent)
        ),
    );
    let named_columns = match extent.columns.is_empty() {
        true => "",
        false => {
            "OR attname IN (SELECT unnest($2)) OR (attnum > 0 AND attrelid IN (SELECT oid FROM pg_class WHERE relname = ANY($3)))"
        }
    };
    add(
        &[COLUMN],
        format!(
            "SELECT {column}, 'c', attrelid, attrelid, attname::text, NULL, 10::oid, 0, attacl
             FROM pg_attribute WHERE (attacl IS NOT NULL {named_columns}) AND NOT attisdropped"
        ),
    );
    add(
        &[FUNCTION, PROCEDURE],
        format!(
            "SELECT CASE prokind WHEN 'p' THEN {procedure} ELSE {function} END, 'f', pronamespace, oid, proname::text,
                    oidvectortypes(proargtypes), proowner, 0, proacl
             FROM pg_proc WHERE {}",
            is_read("pro", extent)
        ),
    );
    // Arrays follow their element type, and so do multiranges their range from version 17.
    let composites = "(SELECT oid FROM pg_class WHERE relkind = 'c')";
    add(
        &[TYPE, DOMAIN],
        format!(
            "SELECT CASE typtype WHEN 'd' THEN {domain} ELSE {type_} END, 'T', typnamespace, oid, typname::text, NULL, typowner,
                    CASE WHEN typtype = 'm' THEN {MULTIRANGE} WHEN typrelid <> 0 AND typrelid NOT IN {composites} THEN {ROW_TYPE} ELSE 0 END,
                    typacl
             FROM pg_type
             WHERE NOT (typtype = 'b' AND typlen = -1 AND typelem <> 0) AND typisdefined {} AND {}
               AND (typrelid = 0 OR typacl IS NOT NULL OR typname = ANY($4) OR typrelid IN {composites})",
            if extent.major >= 17 { "AND typtype <> 'm'" } else { "" },
            is_read("typ", extent)
        ),
    );
    add(
        &[LANGUAGE],
        simple(LANGUAGE, 'l', "pg_language WHERE lanpltrusted", "lan"),
    );
    add(
        &[WRAPPER],
        simple(WRAPPER, 'F', "pg_foreign_data_wrapper", "fdw"),
    );
    add(&[SERVER], simple(SERVER, 'S', "pg_foreign_server", "srv"));
    let with_acl = if extent.has_large_objects {
        ""
    } else {
        "WHERE lomacl IS NOT NULL"
    };
    add(
        &[LARGE_OBJECT],
        format!(
            "SELECT {large}, 'L', 0::oid, oid, oid::text, NULL, lomowner, 0, lomacl FROM pg_largeobject_metadata {with_acl}"
        ),
    );
    sources
}

const TIES: &str = "
    SELECT classid, objid, NULL::oid FROM pg_depend WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
    UNION ALL
    SELECT classid, objid, refobjid FROM pg_sequence JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = seqrelid
    WHERE refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')";
const FOR_OWNER_CHANGES: &str = "
    UNION ALL
    SELECT 'pg_foreign_server'::regclass::oid, oid, srvfdw FROM pg_foreign_server
    UNION ALL
    SELECT NULL, oid, (2 * (reltoastrelid <> 0)::int + (SELECT count(*) FROM pg_index WHERE indrelid = c.oid))::oid
    FROM pg_class c WHERE relkind IN ('r', 'p', 'm') AND (relhasindex OR reltoastrelid <> 0)";

const START: &str = "
    SELECT current_user::text, current_setting('default_transaction_read_only') = 'on',
           EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D'), current_setting('lo_compat_privileges') = 'on'";
const DEPUTIES: &str = "
    SELECT 'pg_proc'::regclass::oid, oid, NULL::oid FROM pg_proc WHERE prosecdef
    UNION
    SELECT 'pg_class'::regclass::oid, ev_class, refobjid
    FROM pg_rewrite r JOIN pg_class c ON c.oid = ev_class
         JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass
    WHERE refobjid <> ev_class
      AND NOT (ev_type = '1' AND EXISTS (SELECT FROM pg_options_to_table(reloptions)
                                         WHERE CASE option_name WHEN 'security_invoker' THEN option_value::bool END))";
const DRAWN_SEQUENCES: &str = "
    SELECT DISTINCT adrelid, refobjid
    FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
    WHERE refobjid <> adrelid";

pub(super) async fn database(client: &Client, extent: &Extent) -> Fetched<Rows> {
    let closed = Closed::find(client).await?;
    let lists = [
        &extent.named_schemas,
        &extent.columns,
        &extent.tables_with_columns,
        &extent.types,
    ];
    let parameters = lists.map(|list| (list as &(dyn ToSql + Sync), Type::TEXT_ARRAY));
    let objects = grouped(&sources(extent));
    let ties = format!(
        "{TIES}{}",
        if extent.has_owner_changes {
            FOR_OWNER_CHANGES
        } else {
            ""
        }
    );
    // Reading back needs only the objects.
    let for_planning = async |sql: &str, is_needed: bool| {
        if is_needed && extent.kinds.is_none() {
            closed.query(client, sql, &[]).await
        } else {
            Ok(Vec::new())
        }
    };
    let leaver_oids = [(&extent.leavers as &(dyn ToSql + Sync), Type::OID_ARRAY)];
    let for_leavers = async |sql: &str| {
        if extent.leavers.is_empty() {
            Ok(Vec::new())
        } else {
            closed.query(client, sql, &leaver_oids).await
        }
    };
    let possessions = leavers::possessions(extent.major);
    let (
        objects,
        ties,
        partitions,
        policies,
        deputies,
        drawn_sequences,
        start,
        remnants,
        possessions,
    ) = join!(
        closed.query(client, &objects, &parameters),
        for_planning(&ties, true),
        for_planning(partitions::PARTITIONS, true),
        for_planning(partitions::POLICIES, true),
        for_planning(DEPUTIES, extent.has_owner_changes),
        for_planning(DRAWN_SEQUENCES, extent.gives_insert),
        for_planning(START, true),
        for_leavers(leavers::REMNANTS),
        for_leavers(&possessions),
    );
    Ok(Rows {
        objects: objects?,
        ties: ties?,
        partitions: partitions?,
        policies: policies?,
        deputies: deputies?,
        drawn_sequences: drawn_sequences?,
        start: start?,
        remnants: remnants?,
        possessions: possessions?,
        closed,
        signatures: Vec::new(),
    })
}
