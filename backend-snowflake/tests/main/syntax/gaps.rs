//! What Snowflake documents and sqlfluff's dialect lacks.
//!
//! Each gap is a matter of words. The statement is still judged, with words that sqlfluff knows.

struct Gap {
    reason: &'static str,
    /// The words around it, with `_` for its place.
    context: &'static str,
    /// The phrases that sqlfluff lacks there, with commas between them.
    lacked: &'static str,
    known: &'static str,
}

const GAPS: &[Gap] = &[
    Gap {
        reason: "its list of kinds that take grants is short",
        context: "ON _",
        lacked: "AGENT, ALERT, AUTHENTICATION POLICY, COMPUTE POOL, CONNECTION, CONTACT, DATASET, \
                 EVENT TABLE, EXPERIMENT, FAILOVER GROUP, GATEWAY, ICEBERG TABLE, \
                 IMAGE REPOSITORY, INTERACTIVE TABLE, JOIN POLICY, MODEL MONITOR, NETWORK POLICY, \
                 NETWORK RULE, ONLINE FEATURE TABLE, PACKAGES POLICY, PASSWORD POLICY, \
                 PRIVACY POLICY, REPLICATION GROUP, SERVICE, SNAPSHOT, SNOWFLAKE INTELLIGENCE, \
                 STORAGE LIFECYCLE POLICY, TAG, TYPE",
        known: "TABLE",
    },
    Gap {
        reason: "its list of kinds that take future grants is short",
        context: "FUTURE _ IN",
        lacked: "AGENTS, ALERTS, AUTHENTICATION POLICIES, CONTACTS, CORTEX SEARCH SERVICES, \
                 DATASETS, EVENT TABLES, IMAGE REPOSITORIES, INTERACTIVE TABLES, MODEL MONITORS, \
                 ONLINE FEATURE TABLES, PASSWORD POLICIES, PRIVACY POLICIES, SERVICES, TYPES",
        known: "TABLES",
    },
    Gap {
        reason: "its list of kinds that SHOW lists is short",
        context: "SHOW _",
        lacked: "AGENTS, ALERTS, AUTHENTICATION POLICIES, COMPUTE POOLS, CONNECTIONS, CONTACTS, \
                 DATABASE ROLES, DATASETS, DYNAMIC TABLES, EXPERIMENTS, FAILOVER GROUPS, GATEWAYS, \
                 IMAGE REPOSITORIES, JOIN POLICIES, MODEL MONITORS, MODELS, NETWORK RULES, \
                 NOTEBOOKS, PRIVACY POLICIES, REPLICATION GROUPS, ROW ACCESS POLICIES, SERVICES, \
                 SESSION POLICIES, SNAPSHOTS, SNOWFLAKE INTELLIGENCES, TAGS, TYPES, \
                 USER PROCEDURES",
        known: "TABLES",
    },
    Gap {
        reason: "its list of privileges is short",
        context: "_",
        lacked: "APPLYBUDGET, EVOLVE SCHEMA, FAILOVER, IMPERSONATE, \
                 MODIFY PROGRAMMATIC AUTHENTICATION METHODS, REPLICATE",
        known: "MONITOR",
    },
    Gap {
        reason: "it cannot alter a database role",
        context: "ALTER _",
        lacked: r#"DATABASE ROLE "X"."X""#,
        known: r#"ROLE "X""#,
    },
    Gap {
        reason: "it cannot drop a database role",
        context: "DROP _",
        lacked: r#"DATABASE ROLE IF EXISTS "X"."X""#,
        known: r#"ROLE IF EXISTS "X""#,
    },
    Gap {
        reason: "its SHOW GRANTS knows no database role",
        context: "GRANTS TO _",
        lacked: r#"DATABASE ROLE "X"."X""#,
        known: r#"ROLE "X""#,
    },
    Gap {
        reason: "its SHOW GRANTS knows no database role",
        context: "GRANTS OF _",
        lacked: r#"DATABASE ROLE "X"."X""#,
        known: r#"ROLE "X""#,
    },
    Gap {
        reason: "it knows no application role",
        context: "_",
        lacked: r#"APPLICATION ROLE "X"."X""#,
        known: r#"ROLE "X""#,
    },
    Gap {
        reason: "its list of what SHOW lists is short",
        context: "SHOW _",
        lacked: "APPLICATION ROLES IN APPLICATION, CALLER GRANTS TO ROLE, USER KEY PAIRS FOR USER",
        known: "GRANTS TO ROLE",
    },
    Gap {
        reason: "it sets a share's comment only together with its accounts",
        context: r#"ALTER _ "X" SET COMMENT"#,
        lacked: "SHARE",
        known: "ROLE",
    },
    Gap {
        reason: "it knows no VECTOR among a routine's arguments",
        context: r#""X"."X"."X"(_ , 8) ,"#,
        lacked: "VECTOR(FLOAT",
        known: "NUMBER(38",
    },
];

/// One phrase of one gap, in its context and with a space at either end.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Substitution {
    pub lacked: String,
    pub known: String,
    pub reason: &'static str,
}

/// In the order in which they are made, so that FAILOVER GROUP is not taken for a privilege.
pub fn substitutions() -> Vec<Substitution> {
    let mut all = Vec::new();
    for gap in GAPS {
        let in_context = |words| format!(" {} ", gap.context.replace('_', words));
        for lacked in gap.lacked.split(", ") {
            all.push(Substitution {
                lacked: in_context(lacked),
                known: in_context(gap.known),
                reason: gap.reason,
            });
        }
    }
    all
}
