//! Every kind of object that has an ACL, and what each major version lacks.

use regrant_core::backend::{Feature, Kind, KindId, Place, Privileges, Selector, Vocabulary};

pub(crate) const DATABASE: KindId = KindId(0);
pub(crate) const SCHEMA: KindId = KindId(1);
pub(crate) const TABLE: KindId = KindId(2);
pub(crate) const VIEW: KindId = KindId(3);
pub(crate) const MATERIALIZED_VIEW: KindId = KindId(4);
pub(crate) const SEQUENCE: KindId = KindId(5);
pub(crate) const COLUMN: KindId = KindId(6);
pub(crate) const FUNCTION: KindId = KindId(7);
pub(crate) const PROCEDURE: KindId = KindId(8);
pub(crate) const TYPE: KindId = KindId(9);
pub(crate) const DOMAIN: KindId = KindId(10);
pub(crate) const LANGUAGE: KindId = KindId(11);
pub(crate) const WRAPPER: KindId = KindId(12);
pub(crate) const SERVER: KindId = KindId(13);
pub(crate) const LARGE_OBJECT: KindId = KindId(14);
pub(crate) const TABLESPACE: KindId = KindId(15);
pub(crate) const PARAMETER: KindId = KindId(16);

/// The kinds that ALL TABLES covers.
pub(crate) const RELATIONS: [KindId; 3] = [TABLE, VIEW, MATERIALIZED_VIEW];

/// The oldest major version that is supported.
pub(crate) const OLDEST: u32 = 13;

const ON_RELATIONS: &[&str] = &[
    "select",
    "insert",
    "update",
    "delete",
    "truncate",
    "references",
    "trigger",
    "maintain",
];

/// Each kind in the order of its id: its name, plural, place, privileges, and keyword in GRANT.
const KINDS: [(&str, &str, Place, &[&str], &str); 17] = [
    (
        "database",
        "databases",
        Place::Top,
        &["connect", "create", "temporary"],
        "DATABASE",
    ),
    (
        "schema",
        "schemas",
        Place::Database,
        &["usage", "create"],
        "SCHEMA",
    ),
    ("table", "tables", Place::Schema, ON_RELATIONS, "TABLE"),
    ("view", "views", Place::Schema, ON_RELATIONS, "TABLE"),
    (
        "materialized view",
        "materialized views",
        Place::Schema,
        ON_RELATIONS,
        "TABLE",
    ),
    (
        "sequence",
        "sequences",
        Place::Schema,
        &["usage", "select", "update"],
        "SEQUENCE",
    ),
    (
        "column",
        "columns",
        Place::Table,
        &["select", "insert", "update", "references"],
        "TABLE",
    ),
    (
        "function",
        "functions",
        Place::Schema,
        &["execute"],
        "ROUTINE",
    ),
    (
        "procedure",
        "procedures",
        Place::Schema,
        &["execute"],
        "ROUTINE",
    ),
    ("type", "types", Place::Schema, &["usage"], "TYPE"),
    ("domain", "domains", Place::Schema, &["usage"], "TYPE"),
    (
        "language",
        "languages",
        Place::Database,
        &["usage"],
        "LANGUAGE",
    ),
    (
        "foreign data wrapper",
        "foreign data wrappers",
        Place::Database,
        &["usage"],
        "FOREIGN DATA WRAPPER",
    ),
    (
        "foreign server",
        "foreign servers",
        Place::Database,
        &["usage"],
        "FOREIGN SERVER",
    ),
    (
        "large object",
        "large objects",
        Place::Database,
        &["select", "update"],
        "LARGE OBJECT",
    ),
    (
        "tablespace",
        "tablespaces",
        Place::Top,
        &["create"],
        "TABLESPACE",
    ),
    (
        "parameter",
        "parameters",
        Place::Standalone,
        &["set", "alter system"],
        "PARAMETER",
    ),
];

/// Each selector's key, its kinds, and whether it takes `future`.
const SELECTORS: [(&str, &[KindId], bool); 19] = [
    ("databases", &[DATABASE], false),
    ("schemas", &[SCHEMA], true),
    ("tables", &RELATIONS, true),
    ("plain_tables", &[TABLE], false),
    ("views", &[VIEW, MATERIALIZED_VIEW], false),
    ("plain_views", &[VIEW], false),
    ("materialized_views", &[MATERIALIZED_VIEW], false),
    ("sequences", &[SEQUENCE], true),
    ("functions", &[FUNCTION, PROCEDURE], true),
    ("plain_functions", &[FUNCTION], false),
    ("procedures", &[PROCEDURE], false),
    ("types", &[TYPE, DOMAIN], true),
    ("domains", &[DOMAIN], false),
    ("languages", &[LANGUAGE], false),
    ("foreign_data_wrappers", &[WRAPPER], false),
    ("foreign_servers", &[SERVER], false),
    ("large_objects", &[LARGE_OBJECT], true),
    ("tablespaces", &[TABLESPACE], false),
    ("parameters", &[PARAMETER], false),
];

/// What came after the oldest version, and when.
const ADDITIONS: [(Feature, u32, &str); 4] = [
    (
        Feature::Kind(PARAMETER),
        15,
        "privileges on parameters need",
    ),
    (
        Feature::MembershipOptions,
        16,
        "`inherit` and `set` on a single membership need",
    ),
    (
        Feature::Privilege("maintain"),
        17,
        "the privilege `maintain` needs",
    ),
    (
        Feature::Future(LARGE_OBJECT),
        18,
        "defaults for future large objects need",
    ),
];

/// The word for `kind` in GRANT and REVOKE.
pub(crate) fn keyword(kind: KindId) -> &'static str {
    KINDS[usize::from(kind.0)].4
}

/// The vocabulary of one major version. `u32::MAX` has everything.
pub(crate) fn vocabulary(major: u32) -> Vocabulary {
    let kind = |(at, (name, plural, place, privileges, _)): (usize, (_, _, _, _, &str))| {
        let (id, mut kind) = (
            KindId(at as u16),
            Kind::new(name, plural, place, privileges),
        );
        kind.all -= if major < 17 {
            kind.set(&["maintain"])
        } else {
            Privileges::NONE
        };
        kind.has_signature = matches!(id, FUNCTION | PROCEDURE);
        kind.has_owner = !matches!(id, COLUMN | PARAMETER);
        kind.gate = if matches!(id, DATABASE | SCHEMA) {
            kind.set(&["connect", "usage"])
        } else {
            Privileges::NONE
        };
        kind.everyone_gets = match id {
            DATABASE => kind.set(&["connect", "temporary"]),
            FUNCTION | PROCEDURE | TYPE | DOMAIN | LANGUAGE => kind.all,
            _ => Privileges::NONE,
        };
        kind
    };
    let selector = |(key, kinds, has_future)| {
        let mut selector = Selector::new(key, kinds);
        selector.has_future = has_future;
        selector
    };
    let lacked = ADDITIONS.into_iter().filter(|(_, since, _)| major < *since);
    let mut vocabulary = Vocabulary::default();
    vocabulary.kinds = KINDS.into_iter().enumerate().map(kind).collect();
    vocabulary.selectors = SELECTORS.into_iter().map(selector).collect();
    vocabulary.profiles = &[
        ("read", &[("schemas", &["usage"]), ("tables", &["select"])]),
        (
            "write",
            &[
                ("schemas", &["usage"]),
                ("tables", &["select", "insert", "update", "delete"]),
                ("sequences", &["usage"]),
            ],
        ),
    ];
    vocabulary.synonyms = &[("temp", "temporary")];
    (vocabulary.database, vocabulary.schema, vocabulary.column) =
        (Some(DATABASE), Some(SCHEMA), Some(COLUMN));
    vocabulary.has_partitions = true;
    vocabulary.names_omit_database = true;
    vocabulary.future_has_creator = true;
    vocabulary.owner_has_entries = true;
    vocabulary.admin_key = "admin";
    vocabulary.has_membership_options = true;
    vocabulary.default_attributes = &[
        ("superuser", "false"),
        ("createdb", "false"),
        ("createrole", "false"),
        ("replication", "false"),
        ("bypassrls", "false"),
    ];
    vocabulary.lacks = lacked
        .map(|(feature, since, what)| {
            (
                feature,
                format!("{what} PostgreSQL {since}, and this server is {major}"),
            )
        })
        .collect();
    vocabulary
}
