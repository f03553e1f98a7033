//! The roles and objects that every random estate has.

pub const MANAGED: [&str; 4] = ["Mana\"ged", "m=1/x,y", "current_user", NEW];
/// A managed role that is missing at first.
pub const NEW: &str = "né w'";
pub const EXTERNAL: [&str; 2] = ["ext", "E\\x;--"];
pub const UNDECLARED: [&str; 2] = ["PUBLIC ", "007"];
/// External roles that own most things, and whose new objects have defaults.
pub const OWNERS: [&str; 2] = ["owner", "Own er"];
pub const PUBLIC: &str = "public";
pub const ADMIN: &str = "admin";

pub const DATABASE: &str = "estate";
pub const OUTSIDE: &str = "outside";
pub const SCHEMAS: [&str; 3] = ["plain", "Od.d \"*", OUTSIDE];

pub const PARTITION: &str = "T 1";
/// A table and its two columns.
pub const TABLE_PARTS: usize = 3;

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn every_role() -> Vec<&'static str> {
    [&MANAGED[..], &EXTERNAL, &UNDECLARED, &OWNERS].concat()
}

#[derive(Debug, PartialEq)]
pub struct Kind {
    /// Its key in a policy.
    pub key: &'static str,
    /// Its word in GRANT.
    pub keyword: &'static str,
    /// Its word in `has_*_privilege`.
    pub judge: &'static str,
    pub privileges: &'static [&'static str],
    /// A query for an object's owner and ACL, which its name completes.
    pub catalog: &'static str,
}

pub const TABLE: Kind = Kind {
    key: "tables",
    keyword: "TABLE",
    judge: "table",
    privileges: &["select", "insert", "update", "delete"],
    catalog: "SELECT relowner, coalesce(relacl, acldefault('r', relowner)) FROM pg_class WHERE oid = regclass",
};
pub const COLUMN: Kind = Kind {
    judge: "column",
    privileges: &["select", "insert", "update"],
    catalog: "",
    ..TABLE
};
pub const SEQUENCE: Kind = Kind {
    key: "sequences",
    keyword: "SEQUENCE",
    judge: "sequence",
    privileges: &["usage", "select"],
    catalog: "SELECT relowner, coalesce(relacl, acldefault('s', relowner)) FROM pg_class WHERE oid = regclass",
};
pub const ROUTINE: Kind = Kind {
    key: "functions",
    keyword: "ROUTINE",
    judge: "function",
    privileges: &["execute"],
    catalog: "SELECT proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc WHERE oid = regprocedure",
};
pub const TYPE: Kind = Kind {
    key: "types",
    keyword: "TYPE",
    judge: "type",
    privileges: &["usage"],
    catalog: "SELECT typowner, coalesce(typacl, acldefault('T', typowner)) FROM pg_type WHERE oid = regtype",
};
pub const SCHEMA: Kind = Kind {
    key: "schemas",
    keyword: "SCHEMA",
    judge: "schema",
    privileges: &["usage", "create"],
    catalog: "SELECT nspowner, coalesce(nspacl, acldefault('n', nspowner)) FROM pg_namespace WHERE nspname =",
};
const WHOLE_DATABASE: Kind = Kind {
    key: "databases",
    keyword: "DATABASE",
    judge: "database",
    privileges: &["connect", "create", "temporary"],
    catalog: "SELECT datdba, coalesce(datacl, acldefault('d', datdba)) FROM pg_database WHERE datname =",
};
const SERVER: Kind = Kind {
    key: "foreign_servers",
    keyword: "FOREIGN SERVER",
    judge: "server",
    privileges: &["usage"],
    catalog: "SELECT srvowner, coalesce(srvacl, acldefault('S', srvowner)) FROM pg_foreign_server WHERE srvname =",
};

#[derive(Debug)]
pub struct Object {
    pub kind: &'static Kind,
    /// The schema that it is, or is in.
    pub schema: Option<&'static str>,
    /// In SQL and in a policy. A column has its table's.
    pub name: String,
    /// As the server's functions take it.
    pub lookup: String,
    /// A column's table, by its place in the list, and its name.
    pub column: Option<(usize, &'static str)>,
    /// The table that it is a partition of, or for its column, that table's.
    pub parent: Option<usize>,
    pub create: String,
}

impl Object {
    pub fn is_in_scope(&self) -> bool {
        self.schema != Some(OUTSIDE)
    }

    /// What stands between GRANT and TO.
    pub fn clause(&self, privileges: &[&str]) -> String {
        let column = self
            .column
            .map(|(_, column)| format!(" ({})", quote(column)))
            .unwrap_or_default();
        let privileges: Vec<_> = privileges
            .iter()
            .map(|privilege| format!("{privilege}{column}"))
            .collect();
        format!(
            "{} ON {} {}",
            privileges.join(", "),
            self.kind.keyword,
            self.name
        )
    }

    pub fn hand_over(&self, heir: &str) -> String {
        format!(
            "ALTER {} {} OWNER TO {}",
            self.kind.keyword.trim_start_matches("FOREIGN "),
            self.name,
            quote(heir)
        )
    }
}

/// What each schema holds: its kind, name, arguments, and how it is made. A partition follows its
/// table.
const CONTENTS: [(&Kind, &str, &str, &str); 10] = [
    (&TABLE, "t", "", "TABLE {} (a int, \"B c\" int)"),
    (
        &TABLE,
        "T",
        "",
        "TABLE {} (a int, \"B c\" int) PARTITION BY LIST (a)",
    ),
    (
        &TABLE,
        PARTITION,
        "",
        "TABLE {} PARTITION OF {schema}.\"T\" FOR VALUES IN (1)",
    ),
    (
        &TABLE,
        "v';--",
        "",
        "VIEW {} AS SELECT 1 AS a, 2 AS \"B c\"",
    ),
    (&SEQUENCE, "select", "", "SEQUENCE {}"),
    (&TYPE, "mood", "", "TYPE {} AS ENUM ('ok')"),
    (&TYPE, "D", "", "DOMAIN {} AS int"),
    (
        &ROUTINE,
        "f",
        "(int4)",
        "FUNCTION {} RETURNS int LANGUAGE sql AS 'SELECT 1'",
    ),
    (
        &ROUTINE,
        "f",
        "(plain.mood, varchar[])",
        "FUNCTION {} RETURNS int LANGUAGE sql AS 'SELECT 1'",
    ),
    (
        &ROUTINE,
        "p(",
        "()",
        "PROCEDURE {} LANGUAGE sql AS 'SELECT 1'",
    ),
];

pub fn objects() -> Vec<Object> {
    let plain = |kind, schema, name: &str, create| Object {
        kind,
        schema,
        name: quote(name),
        lookup: name.to_owned(),
        column: None,
        parent: None,
        create,
    };
    let server =
        "CREATE FOREIGN DATA WRAPPER w; CREATE SERVER \"Far\" FOREIGN DATA WRAPPER w".to_owned();
    let mut objects = vec![
        plain(&WHOLE_DATABASE, None, DATABASE, String::new()),
        plain(&SERVER, None, "Far", server),
    ];
    for schema in SCHEMAS {
        objects.push(plain(
            &SCHEMA,
            Some(schema),
            schema,
            format!("CREATE SCHEMA {}", quote(schema)),
        ));
        for (kind, own, arguments, create) in CONTENTS {
            let (at, name) = (
                objects.len(),
                format!("{}.{}{arguments}", quote(schema), quote(own)),
            );
            let object = |kind, column, place: usize, create| Object {
                kind,
                schema: Some(schema),
                name: name.clone(),
                lookup: name.clone(),
                column,
                parent: (own == PARTITION).then(|| place - TABLE_PARTS),
                create,
            };
            let create = create
                .replace("{schema}", &quote(schema))
                .replace("{}", &name);
            objects.push(object(kind, None, at, format!("CREATE {create}")));
            if *kind == TABLE {
                for column in ["a", "B c"] {
                    objects.push(object(
                        &COLUMN,
                        Some((at, column)),
                        objects.len(),
                        String::new(),
                    ));
                }
            }
        }
    }
    objects
}
