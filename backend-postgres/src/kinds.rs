//! Every kind of object that has an ACL, the policy's keys for them, and what each major version
//! of PostgreSQL lacks.

use regrant_core::backend::{
    Defaults, Feature, Kind, KindId, Memberships, Naming, Ownership, Partitioning, Place, Selector,
    Vocabulary,
};

// Each id is an index into `KINDS`. A container comes before what it contains.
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
/// Stands for a version that has everything, where no server has been asked yet.
pub(crate) const ANY_VERSION: u32 = u32::MAX;
/// The version that brought the privilege MAINTAIN.
const MAINTAIN_SINCE: u32 = 17;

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

/// One kind of object, as the newest version has it.
struct KindSpec {
    name: &'static str,
    plural: &'static str,
    place: Place,
    privileges: &'static [&'static str],
    /// Its word in GRANT and REVOKE.
    keyword: &'static str,
}

const KINDS: [KindSpec; 17] = [
    KindSpec {
        name: "database",
        plural: "databases",
        place: Place::Top,
        privileges: &["connect", "create", "temporary"],
        keyword: "DATABASE",
    },
    KindSpec {
        name: "schema",
        plural: "schemas",
        place: Place::In(DATABASE),
        privileges: &["usage", "create"],
        keyword: "SCHEMA",
    },
    KindSpec {
        name: "table",
        plural: "tables",
        place: Place::In(SCHEMA),
        privileges: ON_RELATIONS,
        keyword: "TABLE",
    },
    KindSpec {
        name: "view",
        plural: "views",
        place: Place::In(SCHEMA),
        privileges: ON_RELATIONS,
        keyword: "TABLE",
    },
    KindSpec {
        name: "materialized view",
        plural: "materialized views",
        place: Place::In(SCHEMA),
        privileges: ON_RELATIONS,
        keyword: "TABLE",
    },
    KindSpec {
        name: "sequence",
        plural: "sequences",
        place: Place::In(SCHEMA),
        privileges: &["usage", "select", "update"],
        keyword: "SEQUENCE",
    },
    KindSpec {
        name: "column",
        plural: "columns",
        place: Place::In(TABLE),
        privileges: &["select", "insert", "update", "references"],
        keyword: "TABLE",
    },
    KindSpec {
        name: "function",
        plural: "functions",
        place: Place::In(SCHEMA),
        privileges: &["execute"],
        keyword: "ROUTINE",
    },
    KindSpec {
        name: "procedure",
        plural: "procedures",
        place: Place::In(SCHEMA),
        privileges: &["execute"],
        keyword: "ROUTINE",
    },
    KindSpec {
        name: "type",
        plural: "types",
        place: Place::In(SCHEMA),
        privileges: &["usage"],
        keyword: "TYPE",
    },
    KindSpec {
        name: "domain",
        plural: "domains",
        place: Place::In(SCHEMA),
        privileges: &["usage"],
        keyword: "TYPE",
    },
    KindSpec {
        name: "language",
        plural: "languages",
        place: Place::In(DATABASE),
        privileges: &["usage"],
        keyword: "LANGUAGE",
    },
    KindSpec {
        name: "foreign data wrapper",
        plural: "foreign data wrappers",
        place: Place::In(DATABASE),
        privileges: &["usage"],
        keyword: "FOREIGN DATA WRAPPER",
    },
    KindSpec {
        name: "foreign server",
        plural: "foreign servers",
        place: Place::In(DATABASE),
        privileges: &["usage"],
        keyword: "FOREIGN SERVER",
    },
    KindSpec {
        name: "large object",
        plural: "large objects",
        place: Place::In(DATABASE),
        privileges: &["select", "update"],
        keyword: "LARGE OBJECT",
    },
    KindSpec {
        name: "tablespace",
        plural: "tablespaces",
        place: Place::Top,
        privileges: &["create"],
        keyword: "TABLESPACE",
    },
    KindSpec {
        name: "parameter",
        plural: "parameters",
        place: Place::Standalone,
        privileges: &["set", "alter system"],
        keyword: "PARAMETER",
    },
];

/// A feature that came after the oldest supported version.
struct Addition {
    feature: Feature,
    since: u32,
    /// The start of a sentence that goes on with "PostgreSQL 15".
    subject: &'static str,
}

const ADDITIONS: [Addition; 4] = [
    Addition {
        feature: Feature::Kind(PARAMETER),
        since: 15,
        subject: "privileges on parameters need",
    },
    Addition {
        feature: Feature::MembershipOptions,
        since: 16,
        subject: "`inherit` and `set` on a single membership need",
    },
    Addition {
        feature: Feature::Privilege("maintain"),
        since: MAINTAIN_SINCE,
        subject: "the privilege `maintain` needs",
    },
    Addition {
        feature: Feature::Future(LARGE_OBJECT),
        since: 18,
        subject: "defaults for future large objects need",
    },
];

/// The word for `kind` in GRANT and REVOKE.
pub(crate) fn keyword(kind: KindId) -> &'static str {
    KINDS[usize::from(kind.0)].keyword
}

/// The vocabulary of one major version, or of [`ANY_VERSION`].
pub(crate) fn vocabulary(major: u32) -> Vocabulary {
    let mut vocabulary = Vocabulary::default();
    for (index, spec) in KINDS.iter().enumerate() {
        vocabulary
            .kinds
            .push(kind(KindId(index as u16), spec, major));
    }
    vocabulary.selectors = selectors();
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
    vocabulary.database = Some(DATABASE);
    vocabulary.schema = Some(SCHEMA);
    vocabulary.column = Some(COLUMN);
    vocabulary.partitioning = Partitioning::SeparateTables;
    vocabulary.naming = Naming::WithinDatabase;
    vocabulary.defaults = Defaults::PerCreator;
    vocabulary.ownership = Ownership::Listed;
    vocabulary.admin_key = "admin";
    vocabulary.memberships = Memberships::InheritAndSet;
    vocabulary.default_attributes = &[
        ("superuser", "false"),
        ("createdb", "false"),
        ("createrole", "false"),
        ("replication", "false"),
        ("bypassrls", "false"),
    ];
    for Addition {
        feature,
        since,
        subject,
    } in ADDITIONS
    {
        if major < since {
            let reason = format!("{subject} PostgreSQL {since}, and this server is {major}");
            vocabulary.lacks.push((feature, reason));
        }
    }
    vocabulary
}

fn kind(id: KindId, spec: &KindSpec, major: u32) -> Kind {
    let mut kind = Kind::new(spec.name, spec.plural, spec.place, spec.privileges);
    if major < MAINTAIN_SINCE {
        kind.all -= kind.set(&["maintain"]);
    }
    kind.has_signature = matches!(id, FUNCTION | PROCEDURE);
    kind.has_owner = !matches!(id, COLUMN | PARAMETER);
    match id {
        DATABASE => {
            kind.needed_to_enter = kind.set(&["connect"]);
            kind.everyone_gets = kind.set(&["connect", "temporary"]);
        }
        SCHEMA => kind.needed_to_enter = kind.set(&["usage"]),
        FUNCTION | PROCEDURE | TYPE | DOMAIN | LANGUAGE => kind.everyone_gets = kind.all,
        _ => {}
    }
    kind
}

/// The keys by which a rule selects objects.
fn selectors() -> Vec<Selector> {
    vec![
        Selector::new("databases", &[DATABASE]),
        with_future("schemas", &[SCHEMA]),
        with_future("tables", &RELATIONS),
        Selector::new("plain_tables", &[TABLE]),
        Selector::new("views", &[VIEW, MATERIALIZED_VIEW]),
        Selector::new("plain_views", &[VIEW]),
        Selector::new("materialized_views", &[MATERIALIZED_VIEW]),
        with_future("sequences", &[SEQUENCE]),
        with_future("functions", &[FUNCTION, PROCEDURE]),
        Selector::new("plain_functions", &[FUNCTION]),
        Selector::new("procedures", &[PROCEDURE]),
        with_future("types", &[TYPE, DOMAIN]),
        Selector::new("domains", &[DOMAIN]),
        Selector::new("languages", &[LANGUAGE]),
        Selector::new("foreign_data_wrappers", &[WRAPPER]),
        Selector::new("foreign_servers", &[SERVER]),
        with_future("large_objects", &[LARGE_OBJECT]),
        Selector::new("tablespaces", &[TABLESPACE]),
        Selector::new("parameters", &[PARAMETER]),
    ]
}

/// A selector that also takes `future`, since ALTER DEFAULT PRIVILEGES has a word for just its
/// kinds.
fn with_future(key: &'static str, kinds: &'static [KindId]) -> Selector {
    let mut selector = Selector::new(key, kinds);
    selector.has_future = true;
    selector
}
