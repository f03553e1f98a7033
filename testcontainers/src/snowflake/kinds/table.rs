//! The one table of object kinds.

use super::{Kind, Level, Paging, in_account, in_schema, kind, policy, relation};

pub const ACCOUNT: &Kind = &kind(
    Level::Root,
    "ACCOUNT",
    "ACCOUNTS",
    "APPLY AGGREGATION POLICY,APPLY AUTHENTICATION POLICY,APPLY CONTACT,APPLY JOIN POLICY,\
     APPLY MASKING POLICY,APPLY PACKAGES POLICY,APPLY PASSWORD POLICY,APPLY PRIVACY POLICY,\
     APPLY PROJECTION POLICY,APPLY ROW ACCESS POLICY,APPLY SESSION POLICY,\
     APPLY STORAGE LIFECYCLE POLICY,APPLY TAG,ATTACH POLICY,AUDIT,BIND SERVICE ENDPOINT,\
     CANCEL QUERY,CREATE ACCOUNT,CREATE APPLICATION,CREATE APPLICATION PACKAGE,\
     CREATE COMPUTE POOL,CREATE DATABASE,CREATE EXTERNAL VOLUME,CREATE FAILOVER GROUP,\
     CREATE INTEGRATION,CREATE LISTING,CREATE NETWORK POLICY,CREATE NOTIFICATION INTEGRATION,\
     CREATE REPLICATION GROUP,CREATE ROLE,CREATE SHARE,CREATE SNOWFLAKE INTELLIGENCE,\
     CREATE STORAGE INTEGRATION,CREATE USER,CREATE WAREHOUSE,EXECUTE AGENT TASK,EXECUTE ALERT,\
     EXECUTE AUTO CLASSIFICATION,EXECUTE DATA METRIC FUNCTION,EXECUTE MANAGED ALERT,\
     EXECUTE MANAGED TASK,EXECUTE TASK,IMPORT SHARE,MANAGE ACCOUNT SUPPORT CASES,\
     MANAGE ARTIFACT PUBLICATION,MANAGE CALLER GRANTS,MANAGE EVENT SHARING,MANAGE GRANTS,\
     MANAGE LISTING AUTO FULFILLMENT,MANAGE ORGANIZATION SUPPORT CASES,MANAGE SHARE TARGET,\
     MANAGE USER SUPPORT CASES,MANAGE WAREHOUSES,MODIFY LOG LEVEL,MODIFY SESSION LOG LEVEL,\
     MODIFY SESSION TRACE LEVEL,MODIFY TRACE LEVEL,MONITOR EXECUTION,MONITOR ROLE,\
     MONITOR SECURITY,MONITOR USAGE,MONITOR USER,OVERRIDE SHARE RESTRICTIONS,\
     PURCHASE DATA EXCHANGE LISTING,READ SESSION,RESOLVE ALL,USE AI FUNCTIONS,VIEW LINEAGE",
);
pub const DATABASE: &Kind = &in_account(
    "DATABASE",
    "DATABASES",
    "USAGE,MONITOR,MODIFY,CREATE SCHEMA,CREATE DATABASE ROLE,APPLYBUDGET",
)
.paged(Paging::Required);
/// An application is also a database, and is listed among them.
pub const APPLICATION: &Kind = &Kind {
    namespace: DATABASE.namespace,
    ..in_account("APPLICATION", "APPLICATIONS", "")
        .paged(Paging::Optional)
        .no_inheritance()
};
pub const APPLICATION_ROLE: &Kind =
    &kind(Level::Database, "APPLICATION ROLE", "APPLICATION ROLES", "")
        .paged(Paging::Uncapped)
        .no_transfer()
        .no_inheritance();
pub const SHARE: &Kind = &in_account("SHARE", "SHARES", "")
    .paged(Paging::Optional)
    .no_transfer()
    .no_inheritance();
pub const ROLE: &Kind = &in_account("ROLE", "ROLES", "")
    .paged(Paging::Uncapped)
    .no_inheritance();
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
pub const DATABASE_ROLE: &Kind = &kind(Level::Database, "DATABASE ROLE", "DATABASE ROLES", "")
    .paged(Paging::Uncapped)
    .no_inheritance();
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
pub const TAG: &Kind = &in_schema("TAG", "TAGS", "APPLY,READ").no_all().no_future();
pub const IMAGE_REPOSITORY: &Kind =
    &in_schema("IMAGE REPOSITORY", "IMAGE REPOSITORIES", "READ,WRITE");
pub const WORKSPACE: &Kind = &in_schema("WORKSPACE", "WORKSPACES", "READ,WRITE");
pub const CLASS: &Kind = &in_schema("CLASS", "CLASSES", "USAGE");

/// Every kind but the account, and the class, which only Snowflake makes.
pub const KINDS: &[&Kind] = &[
    DATABASE,
    ROLE,
    USER,
    SHARE,
    APPLICATION,
    APPLICATION_ROLE,
    &in_account(
        "APPLICATION PACKAGE",
        "APPLICATION PACKAGES",
        "DEVELOP,INSTALL",
    )
    .no_inheritance(),
    &in_account("NETWORK POLICY", "NETWORK POLICIES", "USAGE"),
    &in_account(
        "SNOWFLAKE INTELLIGENCE",
        "SNOWFLAKE INTELLIGENCES",
        "USAGE,MODIFY",
    )
    .no_inheritance(),
    WAREHOUSE,
    &in_account(
        "COMPUTE POOL",
        "COMPUTE POOLS",
        "USAGE,OPERATE,MONITOR,MODIFY",
    )
    .paged(Paging::Uncapped),
    &in_account("INTEGRATION", "INTEGRATIONS", "USAGE,USE_ANY_ROLE").no_inheritance(),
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
    &in_account("CONNECTION", "CONNECTIONS", "FAILOVER").no_transfer(),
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
    &in_schema("STREAMLIT", "STREAMLITS", "USAGE")
        .paged(Paging::Optional)
        .no_future_owner()
        .no_inheritance(),
    &in_schema("MODEL", "MODELS", "USAGE")
        .displayed_as("MODULE")
        .no_transfer(),
    &in_schema("MODEL MONITOR", "MODEL MONITORS", "USAGE,MODIFY")
        .displayed_as("QUALITY_MONITOR")
        .no_transfer(),
    &in_schema("AGENT", "AGENTS", "USAGE,MODIFY,MONITOR")
        .displayed_as("CORTEX_AGENT")
        .paged(Paging::Optional),
    &in_schema("MCP SERVER", "MCP SERVERS", "USAGE,MODIFY").displayed_as("CORTEX_AGENT_SERVER"),
    &in_schema("STREAM", "STREAMS", "SELECT").paged(Paging::Required),
    &in_schema("SECRET", "SECRETS", "READ,USAGE"),
    &in_schema("TASK", "TASKS", "MONITOR,OPERATE,APPLYBUDGET").paged(Paging::Required),
    &in_schema("PIPE", "PIPES", "MONITOR,OPERATE,APPLYBUDGET").no_all(),
    &in_schema("ALERT", "ALERTS", "MONITOR,OPERATE").paged(Paging::Required),
    &in_schema("SERVICE", "SERVICES", "MONITOR,OPERATE")
        .no_future_owner()
        .paged(Paging::Optional)
        .no_transfer(),
    &in_schema("GIT REPOSITORY", "GIT REPOSITORIES", "READ,WRITE"),
    IMAGE_REPOSITORY,
    WORKSPACE,
    &in_schema(
        "CORTEX SEARCH SERVICE",
        "CORTEX SEARCH SERVICES",
        "USAGE,OPERATE",
    )
    .paged(Paging::Optional),
    &in_schema("DBT PROJECT", "DBT PROJECTS", "USAGE,MONITOR").paged(Paging::Optional),
    &in_schema("DATASET", "DATASETS", "USAGE").paged(Paging::Optional),
    &in_schema("TYPE", "TYPES", "USAGE"),
    &in_schema(
        "ONLINE FEATURE TABLE",
        "ONLINE FEATURE TABLES",
        "SELECT,MONITOR",
    )
    .paged(Paging::Optional),
    &in_schema("CONTACT", "CONTACTS", "APPLY,MODIFY").paged(Paging::Optional),
    &in_schema("EXPERIMENT", "EXPERIMENTS", "CREATE,MODIFY,USAGE")
        .no_all()
        .no_future(),
    &in_schema("GATEWAY", "GATEWAYS", "CREATE,MODIFY,USAGE")
        .paged(Paging::Optional)
        .no_all()
        .no_future(),
    &in_schema("NOTEBOOK", "NOTEBOOKS", "USAGE")
        .paged(Paging::Optional)
        .no_future_owner(),
    &in_schema("NETWORK RULE", "NETWORK RULES", "USAGE").paged(Paging::Optional),
    &in_schema("SNAPSHOT", "SNAPSHOTS", "USAGE").no_future(),
    &in_schema("SNAPSHOT SET", "SNAPSHOT SETS", "USAGE").no_future_owner(),
    &policy("MASKING POLICY", "MASKING POLICIES")
        .no_all()
        .no_future(),
    &policy("JOIN POLICY", "JOIN POLICIES").no_all().no_future(),
    &policy("STORAGE LIFECYCLE POLICY", "STORAGE LIFECYCLE POLICIES")
        .no_all()
        .no_future(),
    &policy("ROW ACCESS POLICY", "ROW ACCESS POLICIES").no_future(),
    &policy("AGGREGATION POLICY", "AGGREGATION POLICIES").no_future(),
    &policy("PROJECTION POLICY", "PROJECTION POLICIES").no_future(),
    &policy("SESSION POLICY", "SESSION POLICIES").no_future(),
    &policy("PACKAGES POLICY", "PACKAGES POLICIES").no_future(),
    &policy("AUTHENTICATION POLICY", "AUTHENTICATION POLICIES").no_future_owner(),
    &policy("PASSWORD POLICY", "PASSWORD POLICIES").no_future_owner(),
    &policy("PRIVACY POLICY", "PRIVACY POLICIES").no_future_owner(),
    &policy("SNAPSHOT POLICY", "SNAPSHOT POLICIES").no_future_owner(),
];
