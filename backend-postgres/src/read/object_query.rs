//! Putting together the query for objects and their ACLs.
//!
//! Each catalog has a file in `sql/objects`, and `grouped.sql` there describes their columns. The
//! placeholders stand for ids of kinds, for [`flag`]s, and for conditions on what is read.

use super::extent::{Extent, Purpose};
use crate::kinds::{
    COLUMN, DATABASE, DOMAIN, FUNCTION, LANGUAGE, LARGE_OBJECT, MATERIALIZED_VIEW, PARAMETER,
    PROCEDURE, SCHEMA, SEQUENCE, SERVER, TABLE, TABLESPACE, TYPE, VIEW, WRAPPER,
};

/// The values of the column `flag`, which says what sets a group of objects apart.
pub(super) mod flag {
    /// A table with row security.
    pub const ROW_SECURED: i32 = 1;
    /// A table's own type.
    pub const ROW_TYPE: i32 = 2;
    pub const MULTIRANGE: i32 = 3;
    /// Default privileges, which stand for the objects that do not exist yet.
    pub const FUTURE: i32 = 4;
    /// A partitioned table with row security.
    pub const ROW_SECURED_PARENT: i32 = 5;
    /// A system schema or a template database.
    pub const SYSTEM: i32 = 8;
    /// A database that the login cannot connect to. This bit may be added to `SYSTEM`.
    pub const CLOSED_TO_LOGIN: i32 = 16;
    /// A database that nobody can connect to. This bit may be added to `SYSTEM`.
    pub const CLOSED_TO_ALL: i32 = 32;
}

/// The query for what all databases share. It has no parameters.
pub(super) fn for_server(major: u32) -> String {
    let mut sources = vec![
        format!(
            include_str!("sql/objects/databases.sql"),
            database = DATABASE.0,
            system = flag::SYSTEM,
            closed_to_all = flag::CLOSED_TO_ALL,
            closed_to_login = flag::CLOSED_TO_LOGIN,
        ),
        format!(
            include_str!("sql/objects/tablespaces.sql"),
            tablespace = TABLESPACE.0
        ),
    ];
    if major >= 15 {
        sources.push(format!(
            include_str!("sql/objects/parameters.sql"),
            parameter = PARAMETER.0
        ));
    }
    grouped(&sources)
}

/// The query for one database. Its parameters are the lists of names in `extent`,
/// as are those of its two halves.
pub(super) fn for_database(extent: &Extent) -> String {
    grouped(&[first_sources(extent), second_sources(extent)].concat())
}

/// A database's schemas and relations, and what it has little of.
pub(super) fn first_half(extent: &Extent) -> String {
    grouped(&first_sources(extent))
}

/// Its columns, routines and types. Few of them are read, but the server has to scan them all, which
/// takes about as long as the first half.
pub(super) fn second_half(extent: &Extent) -> String {
    grouped(&second_sources(extent))
}

fn second_sources(extent: &Extent) -> Vec<String> {
    let mut sources = Vec::new();
    if extent.includes_any(&[COLUMN]) {
        sources.push(columns(extent));
    }
    if extent.includes_any(&[FUNCTION, PROCEDURE]) {
        sources.push(routines(extent));
    }
    if extent.includes_any(&[TYPE, DOMAIN]) {
        sources.push(types(extent));
    }
    sources
}

fn first_sources(extent: &Extent) -> Vec<String> {
    let mut sources = vec![schemas(), default_privileges()];
    // A column is found through its table, so that has to be read with it.
    if extent.includes_any(&[TABLE, VIEW, MATERIALIZED_VIEW, SEQUENCE, COLUMN]) {
        sources.push(relations(extent));
    }
    if extent.includes_any(&[LANGUAGE]) {
        sources.push(format!(
            include_str!("sql/objects/languages.sql"),
            language = LANGUAGE.0
        ));
    }
    if extent.includes_any(&[WRAPPER]) {
        sources.push(format!(
            include_str!("sql/objects/foreign_data_wrappers.sql"),
            wrapper = WRAPPER.0
        ));
    }
    if extent.includes_any(&[SERVER]) {
        sources.push(format!(
            include_str!("sql/objects/foreign_servers.sql"),
            server = SERVER.0
        ));
    }
    if extent.includes_any(&[LARGE_OBJECT]) {
        sources.push(large_objects(extent));
    }
    sources
}

fn grouped(sources: &[String]) -> String {
    format!(
        include_str!("sql/objects/grouped.sql"),
        sources = sources.join("UNION ALL\n")
    )
}

fn schemas() -> String {
    format!(
        include_str!("sql/objects/schemas.sql"),
        schema = SCHEMA.0,
        system = flag::SYSTEM
    )
}

fn default_privileges() -> String {
    format!(
        include_str!("sql/objects/default_privileges.sql"),
        table = TABLE.0,
        sequence = SEQUENCE.0,
        function = FUNCTION.0,
        type_ = TYPE.0,
        schema = SCHEMA.0,
        large_object = LARGE_OBJECT.0,
        future = flag::FUTURE,
    )
}

fn relations(extent: &Extent) -> String {
    let is_read = if extent.only_relations.names.is_empty() {
        filter("rel", extent)
    } else {
        include_str!("sql/objects/filter_named_relations.sql").to_owned()
    };
    format!(
        include_str!("sql/objects/relations.sql"),
        table = TABLE.0,
        view = VIEW.0,
        materialized_view = MATERIALIZED_VIEW.0,
        sequence = SEQUENCE.0,
        row_secured = flag::ROW_SECURED,
        row_secured_parent = flag::ROW_SECURED_PARENT,
        is_read = is_read,
    )
}

/// A condition that is not needed is left out. In a new session, the server takes longer to parse
/// and plan these queries than to run them on a small database.
fn columns(extent: &Extent) -> String {
    let mut or_named = "";
    if !extent.named_columns.is_empty() {
        or_named = include_str!("sql/objects/column_is_named.sql");
    }
    let mut or_any = "";
    if extent.needs_all_columns {
        or_any = include_str!("sql/objects/column_is_listable.sql");
    }
    format!(
        include_str!("sql/objects/columns.sql"),
        column = COLUMN.0,
        or_named = or_named,
        or_any = or_any,
    )
}

fn routines(extent: &Extent) -> String {
    format!(
        include_str!("sql/objects/routines.sql"),
        function = FUNCTION.0,
        procedure = PROCEDURE.0,
        is_read = filter("pro", extent),
    )
}

fn types(extent: &Extent) -> String {
    format!(
        include_str!("sql/objects/types.sql"),
        type_ = TYPE.0,
        domain = DOMAIN.0,
        multirange = flag::MULTIRANGE,
        row_type = flag::ROW_TYPE,
        composite_types = include_str!("sql/objects/composite_types.sql"),
        multiranges_have_acls = extent.major < 17,
        reads_all_row_types = extent.needs_all_row_types,
        is_read = filter("typ", extent),
    )
}

fn large_objects(extent: &Extent) -> String {
    format!(
        include_str!("sql/objects/large_objects.sql"),
        large_object = LARGE_OBJECT.0,
        reads_all = extent.needs_all_large_objects,
    )
}

/// The condition for reading an object of a schema. `prefix` is what the columns of its catalog
/// start with, such as `rel` in `pg_class`.
fn filter(prefix: &str, extent: &Extent) -> String {
    match extent.purpose {
        Purpose::Plan => format!(
            include_str!("sql/objects/filter_built_ins.sql"),
            prefix = prefix
        ),
        Purpose::ReadBack { .. } => {
            format!(
                include_str!("sql/objects/filter_named_schemas.sql"),
                prefix = prefix
            )
        }
    }
}
