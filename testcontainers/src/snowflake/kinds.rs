//! The one table of object kinds.

/// What holds the objects of a kind. A table is at the schema level, and only the account itself is
/// at the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Root,
    Account,
    Database,
    Schema,
}

/// What a listing does about many rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paging {
    /// Takes `LIMIT .. FROM`, and fails beyond the cap without it.
    Required,
    /// Takes `LIMIT .. FROM`, and is silently cut at the cap without it.
    Optional,
    /// Takes `LIMIT .. FROM`, and has no cap.
    Uncapped,
    /// Takes no `LIMIT`, and is silently cut at the cap.
    Unavailable,
}

/// A kind of object, and how statements treat it.
#[derive(Debug)]
pub struct Kind {
    pub keyword: &'static str,
    pub plural: &'static str,
    pub level: Level,
    /// Kinds in one namespace cannot share a name.
    pub namespace: &'static str,
    pub paging: Paging,
    /// Whether `GRANT .. ON ALL` takes this kind.
    pub on_all: bool,
    /// Whether `GRANT .. ON FUTURE` takes this kind.
    pub on_future: bool,
    /// Whether `GRANT OWNERSHIP` takes this kind.
    pub transferable: bool,
    /// The spelling in `SHOW GRANTS`, if it is not the keyword.
    alias: Option<&'static str>,
    /// Separated by commas. A schema also has a CREATE privilege for each kind that it can hold.
    privileges: &'static str,
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.keyword == other.keyword
    }
}

/// The namespace that tables and views of every kind share.
const RELATION: &str = "TABLE";

/// A kind with the usual traits. Only what is in a schema takes `ON ALL` and `ON FUTURE`.
const fn kind(
    level: Level,
    keyword: &'static str,
    plural: &'static str,
    privileges: &'static str,
) -> Kind {
    let bulk = matches!(level, Level::Schema);
    Kind {
        keyword,
        plural,
        level,
        namespace: keyword,
        paging: Paging::Unavailable,
        on_all: bulk,
        on_future: bulk,
        transferable: true,
        alias: None,
        privileges,
    }
}

const fn in_account(keyword: &'static str, plural: &'static str, privileges: &'static str) -> Kind {
    kind(Level::Account, keyword, plural, privileges)
}

const fn in_schema(keyword: &'static str, plural: &'static str, privileges: &'static str) -> Kind {
    kind(Level::Schema, keyword, plural, privileges)
}

/// A kind of table or view.
const fn relation(keyword: &'static str, plural: &'static str, privileges: &'static str) -> Kind {
    Kind {
        namespace: RELATION,
        paging: Paging::Required,
        ..in_schema(keyword, plural, privileges)
    }
}

const fn policy(keyword: &'static str, plural: &'static str) -> Kind {
    Kind {
        on_future: false,
        ..in_schema(keyword, plural, "APPLY")
    }
}

pub const ACCOUNT: &Kind = &kind(
    Level::Root,
    "ACCOUNT",
    "ACCOUNTS",
    "APPLY MASKING POLICY,APPLY ROW ACCESS POLICY,APPLY SESSION POLICY,APPLY TAG,ATTACH POLICY,\
     AUDIT,BIND SERVICE ENDPOINT,CREATE ACCOUNT,CREATE COMPUTE POOL,CREATE DATABASE,\
     CREATE EXTERNAL VOLUME,CREATE INTEGRATION,CREATE LISTING,CREATE NETWORK POLICY,CREATE ROLE,\
     CREATE SHARE,CREATE USER,CREATE WAREHOUSE,EXECUTE ALERT,EXECUTE MANAGED TASK,EXECUTE TASK,\
     IMPORT SHARE,MANAGE GRANTS,MANAGE WAREHOUSES,MONITOR EXECUTION,MONITOR USAGE,\
     OVERRIDE SHARE RESTRICTIONS,RESOLVE ALL",
);
pub const DATABASE: &Kind = &in_account(
    "DATABASE",
    "DATABASES",
    "USAGE,MONITOR,MODIFY,CREATE SCHEMA,CREATE DATABASE ROLE,APPLYBUDGET",
)
.paged(Paging::Uncapped);
pub const ROLE: &Kind = &in_account("ROLE", "ROLES", "").paged(Paging::Uncapped);
pub const USER: &Kind = &in_account(
    "USER",
    "USERS",
    "MONITOR,IMPERSONATE,MODIFY PROGRAMMATIC AUTHENTICATION METHODS",
)
.paged(Paging::Uncapped);
pub const WAREHOUSE: &Kind = &in_account(
    "WAREHOUSE",
    "WAREHOUSES",
    "USAGE,OPERATE,MONITOR,MODIFY,APPLYBUDGET",
);
pub const DATABASE_ROLE: &Kind =
    &kind(Level::Database, "DATABASE ROLE", "DATABASE ROLES", "").paged(Paging::Uncapped);
pub const SCHEMA: &Kind = &Kind {
    on_all: true,
    on_future: true,
    paging: Paging::Required,
    ..kind(
        Level::Database,
        "SCHEMA",
        "SCHEMAS",
        "USAGE,MONITOR,MODIFY,ADD SEARCH OPTIMIZATION,APPLYBUDGET",
    )
};
pub const TABLE: &Kind = &relation(
    "TABLE",
    "TABLES",
    "SELECT,INSERT,UPDATE,DELETE,TRUNCATE,REFERENCES,APPLYBUDGET,EVOLVE SCHEMA,\
     SELECT ERROR TABLE,REBUILD,DELETE ERROR TABLE",
);
pub const ICEBERG_TABLE: &Kind = &relation(
    "ICEBERG TABLE",
    "ICEBERG TABLES",
    "SELECT,INSERT,UPDATE,DELETE,TRUNCATE,REFERENCES,APPLYBUDGET",
);
pub const INTERACTIVE_TABLE: &Kind = &relation(
    "INTERACTIVE TABLE",
    "INTERACTIVE TABLES",
    "SELECT,REFERENCES",
);
pub const DYNAMIC_TABLE: &Kind =
    &relation("DYNAMIC TABLE", "DYNAMIC TABLES", "SELECT,MONITOR,OPERATE");
pub const VIEW: &Kind = &relation("VIEW", "VIEWS", "SELECT,REFERENCES");
pub const MATERIALIZED_VIEW: &Kind = &relation(
    "MATERIALIZED VIEW",
    "MATERIALIZED VIEWS",
    "SELECT,REFERENCES,APPLYBUDGET",
);
pub const FUNCTION: &Kind = &in_schema("FUNCTION", "FUNCTIONS", "USAGE,MONITOR");
pub const PROCEDURE: &Kind = &in_schema("PROCEDURE", "PROCEDURES", "USAGE,MONITOR");
pub const STAGE: &Kind = &in_schema("STAGE", "STAGES", "USAGE,READ,WRITE");
pub const TAG: &Kind = &Kind {
    on_all: false,
    on_future: false,
    ..in_schema("TAG", "TAGS", "APPLY,READ")
};

/// Every kind but the account.
pub const KINDS: &[&Kind] = &[
    DATABASE,
    ROLE,
    USER,
    WAREHOUSE,
    &in_account(
        "COMPUTE POOL",
        "COMPUTE POOLS",
        "USAGE,OPERATE,MONITOR,MODIFY",
    )
    .paged(Paging::Uncapped),
    &in_account("INTEGRATION", "INTEGRATIONS", "USAGE,USE_ANY_ROLE"),
    &in_account("EXTERNAL VOLUME", "EXTERNAL VOLUMES", "USAGE").displayed_as("VOLUME"),
    &in_account("RESOURCE MONITOR", "RESOURCE MONITORS", "MONITOR,MODIFY"),
    &in_account(
        "FAILOVER GROUP",
        "FAILOVER GROUPS",
        "FAILOVER,MODIFY,MONITOR,REPLICATE",
    ),
    &in_account(
        "REPLICATION GROUP",
        "REPLICATION GROUPS",
        "MODIFY,MONITOR,REPLICATE",
    ),
    &Kind {
        transferable: false,
        ..in_account("CONNECTION", "CONNECTIONS", "FAILOVER")
    },
    DATABASE_ROLE,
    SCHEMA,
    TABLE,
    ICEBERG_TABLE,
    INTERACTIVE_TABLE,
    &relation(
        "EVENT TABLE",
        "EVENT TABLES",
        "SELECT,DELETE,TRUNCATE,REFERENCES,APPLYBUDGET",
    ),
    DYNAMIC_TABLE,
    &relation("EXTERNAL TABLE", "EXTERNAL TABLES", "SELECT,REFERENCES"),
    VIEW,
    MATERIALIZED_VIEW,
    &relation(
        "SEMANTIC VIEW",
        "SEMANTIC VIEWS",
        "SELECT,REFERENCES,MONITOR",
    ),
    FUNCTION,
    PROCEDURE,
    STAGE,
    TAG,
    &in_schema("SEQUENCE", "SEQUENCES", "USAGE"),
    &in_schema("FILE FORMAT", "FILE FORMATS", "USAGE"),
    &in_schema("STREAMLIT", "STREAMLITS", "USAGE").paged(Paging::Optional),
    &Kind {
        transferable: false,
        ..in_schema("MODEL", "MODELS", "USAGE").displayed_as("MODULE")
    },
    &in_schema("MODEL MONITOR", "MODEL MONITORS", "USAGE,MODIFY").displayed_as("QUALITY_MONITOR"),
    &in_schema("AGENT", "AGENTS", "USAGE,MODIFY,MONITOR")
        .displayed_as("CORTEX_AGENT")
        .paged(Paging::Optional),
    &in_schema("MCP SERVER", "MCP SERVERS", "USAGE,MODIFY").displayed_as("CORTEX_AGENT_SERVER"),
    &in_schema("STREAM", "STREAMS", "SELECT").paged(Paging::Required),
    &in_schema("SECRET", "SECRETS", "READ,USAGE"),
    &in_schema("TASK", "TASKS", "MONITOR,OPERATE,APPLYBUDGET").paged(Paging::Required),
    &Kind {
        on_all: false,
        ..in_schema("PIPE", "PIPES", "MONITOR,OPERATE,APPLYBUDGET")
    },
    &in_schema("ALERT", "ALERTS", "MONITOR,OPERATE").paged(Paging::Required),
    &Kind {
        transferable: false,
        ..in_schema("SERVICE", "SERVICES", "MONITOR,OPERATE").paged(Paging::Optional)
    },
    &in_schema("GIT REPOSITORY", "GIT REPOSITORIES", "READ,WRITE"),
    &in_schema("IMAGE REPOSITORY", "IMAGE REPOSITORIES", "READ,WRITE"),
    &in_schema("WORKSPACE", "WORKSPACES", "READ,WRITE"),
    &Kind {
        on_future: false,
        ..in_schema("SNAPSHOT", "SNAPSHOTS", "USAGE")
    },
    &Kind {
        on_all: false,
        ..policy("MASKING POLICY", "MASKING POLICIES")
    },
    &policy("ROW ACCESS POLICY", "ROW ACCESS POLICIES"),
    &policy("AGGREGATION POLICY", "AGGREGATION POLICIES"),
    &policy("AUTHENTICATION POLICY", "AUTHENTICATION POLICIES"),
    &policy("PASSWORD POLICY", "PASSWORD POLICIES"),
    &policy("PROJECTION POLICY", "PROJECTION POLICIES"),
    &policy("SESSION POLICY", "SESSION POLICIES"),
];

impl Kind {
    const fn paged(self, paging: Paging) -> Self {
        Self { paging, ..self }
    }

    const fn displayed_as(self, alias: &'static str) -> Self {
        Self {
            alias: Some(alias),
            ..self
        }
    }

    /// The spelling in `granted_on` and `grant_on`.
    pub fn display_name(&self) -> String {
        match self.alias {
            Some(alias) => alias.to_owned(),
            None => self.keyword.replace(' ', "_"),
        }
    }

    pub fn is_role(&self) -> bool {
        self == ROLE || self == DATABASE_ROLE
    }

    pub fn is_routine(&self) -> bool {
        self == FUNCTION || self == PROCEDURE
    }

    /// Whether this is a table or a view of any kind.
    pub fn is_relation(&self) -> bool {
        self.namespace == RELATION
    }

    pub fn is_view(&self) -> bool {
        self.keyword.ends_with("VIEW")
    }

    /// Whether its listing shows the statement that created it.
    pub fn keeps_definition(&self) -> bool {
        self == VIEW || self == MATERIALIZED_VIEW || self == DYNAMIC_TABLE
    }

    /// Whether this keyword in a statement can name an object whose real kind is `actual`. For
    /// example, `ON TABLE` can name a view.
    pub fn matches(&self, actual: &Kind) -> bool {
        self == actual
            || (self == TABLE && actual.is_relation())
            || (self == VIEW && actual == MATERIALIZED_VIEW)
    }

    /// What `ALL` stands for.
    pub fn all_privileges(&self) -> Vec<String> {
        let mut all: Vec<_> = self
            .privileges
            .split_terminator(',')
            .map(str::to_owned)
            .collect();
        if self == SCHEMA {
            for kind in KINDS {
                if kind.level == Level::Schema {
                    all.push(format!("CREATE {}", kind.keyword));
                }
            }
        }
        all
    }

    /// Whether the privilege exists on this kind. A schema takes any class's, such as `CREATE
    /// SNOWFLAKE.ML.FORECAST`.
    pub fn accepts(&self, privilege: &str) -> bool {
        let is_class_privilege = self == SCHEMA && privilege.starts_with("CREATE SNOWFLAKE.");
        is_class_privilege || self.all_privileges().iter().any(|known| known == privilege)
    }
}
