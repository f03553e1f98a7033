//! `who` against the server's own `has_*_privilege`, on random estates.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{Estate, list};

const ROLES: [&str; 7] = ["r0", "r1", "r2", "r3", "r4", "r5", "r6"];
const ON_TABLES: &[&str] = &["SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "ALL"];

/// How GRANT names each object, and what may be granted on it. Only those with `true` have an owner
/// of their own.
const OBJECTS: [(&str, bool, &[&str]); 12] = [
    (
        "DATABASE postgres",
        true,
        &["CONNECT", "CREATE", "TEMPORARY"],
    ),
    ("SCHEMA s1", true, &["USAGE", "CREATE"]),
    ("SCHEMA s1", true, &["USAGE"]),
    ("SCHEMA s2", true, &["USAGE", "CREATE"]),
    ("TABLE s1.t", true, ON_TABLES),
    ("TABLE s1.u", true, ON_TABLES),
    ("TABLE s2.v", true, ON_TABLES),
    (
        "TABLE s1.t",
        false,
        &["SELECT (a)", "UPDATE (a)", "INSERT (b)", "REFERENCES (b)"],
    ),
    ("TABLE s2.v", false, &["SELECT (a)"]),
    ("SEQUENCE s2.q", true, &["USAGE", "SELECT", "UPDATE"]),
    ("FUNCTION s1.f()", true, &["EXECUTE"]),
    ("TYPE s2.e", true, &["USAGE"]),
];

const FRESH: &str = "
    DROP SCHEMA IF EXISTS s1, s2 CASCADE;
    ALTER DATABASE postgres OWNER TO postgres;
    UPDATE pg_database SET datacl = NULL WHERE datname = 'postgres';
    DELETE FROM pg_shdepend WHERE classid = 'pg_database'::regclass;
    DROP ROLE IF EXISTS r0, r1, r2, r3, r4, r5, r6;
    CREATE SCHEMA s1; CREATE SCHEMA s2;
    CREATE TABLE s1.t (a int, b int); CREATE TABLE s1.u (a int); CREATE VIEW s2.v AS SELECT 1 AS a;
    CREATE SEQUENCE s2.q; CREATE TYPE s2.e AS ENUM (); CREATE FUNCTION s1.f() RETURNS int LANGUAGE sql AS 'SELECT 1';";

/// Each role, privilege and object: held as the role itself, usable so, and usable as any role that
/// it can become.
const TRUTH: &str = "
    WITH objects (name, kind, id, container, attribute) AS (
        SELECT 'postgres', 'd', oid, NULL::oid, NULL::name FROM pg_database WHERE datname = 'postgres'
        UNION ALL SELECT nspname, 'n', oid, NULL, NULL FROM pg_namespace WHERE nspname IN ('s1', 's2')
        UNION ALL SELECT oid::regclass::text, CASE relkind WHEN 'S' THEN 's' ELSE 'r' END, oid, relnamespace, NULL
                  FROM pg_class WHERE relnamespace::regnamespace::text IN ('s1', 's2')
        UNION ALL SELECT attrelid::regclass || '.' || attname, 'c', attrelid, relnamespace, attname
                  FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
                  WHERE attnum > 0 AND attrelid IN (SELECT attrelid FROM pg_attribute WHERE attacl IS NOT NULL)
                    AND relnamespace::regnamespace::text IN ('s1', 's2')
        UNION ALL SELECT 's1.f()', 'f', 's1.f'::regproc, 's1'::regnamespace, NULL
        UNION ALL SELECT 's2.e', 'T', 's2.e'::regtype, 's2'::regnamespace, NULL
    ), privileges AS (
        SELECT objects.*, lower(privilege_type) AS privilege
        FROM objects, aclexplode(acldefault(replace(kind, 'c', 'r')::\"char\", 10))
        WHERE grantee = 10 AND (kind <> 'c' OR privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'REFERENCES'))
    ), held AS (
        SELECT r.oid AS holder, rolname, privileges.*,
               container IS NULL OR has_schema_privilege(r.oid, container, 'usage') AS can_enter
        FROM pg_roles r, privileges
        WHERE CASE kind WHEN 'd' THEN has_database_privilege(r.oid, id, privilege)
                        WHEN 'n' THEN has_schema_privilege(r.oid, id, privilege)
                        WHEN 'r' THEN has_table_privilege(r.oid, id, privilege)
                        WHEN 's' THEN has_sequence_privilege(r.oid, id, privilege)
                        WHEN 'c' THEN has_column_privilege(r.oid, id, attribute, privilege)
                        WHEN 'f' THEN has_function_privilege(r.oid, id, privilege)
                        ELSE has_type_privilege(r.oid, id, privilege) END
    )
    SELECT concat_ws(' ', 'holds', rolname, privilege, name) FROM held
    UNION SELECT concat_ws(' ', CASE r.oid WHEN holder THEN how ELSE 'reaches' END, r.rolname, privilege, name)
    FROM held, pg_roles r, unnest(ARRAY['uses', 'reaches']) AS how
    WHERE can_enter AND pg_has_role(r.oid, holder, :'switch')
      AND (kind = 'd' OR has_database_privilege(r.oid, 'postgres', 'connect'))";

/// One statement: its sort, two things that it names, a privilege, and two options.
type Step = (u8, Index, Index, Index, bool, bool);

fn statement(&(sort, first, second, privilege, inherit, set): &Step, major: u32) -> String {
    let built_in = |roles: &'static [&'static str]| if major >= 14 { roles } else { &[] };
    let with = |others: &[&'static str]| [&ROLES[..], others].concat();
    let &(object, has_owner, privileges) = first.get(&OBJECTS);
    let privilege = privilege.get(privileges);
    let holders = with(built_in(&["pg_database_owner"]));
    let grantees = [&holders[..], &["PUBLIC"]].concat();
    match sort {
        0..=2 => {
            // A member comes before its role, so that there is no cycle.
            let (roles, member) = (
                with(built_in(&["pg_read_all_data", "pg_write_all_data"])),
                first.index(ROLES.len() - 1),
            );
            let options = if major >= 16 {
                format!("WITH INHERIT {inherit}, SET {set}")
            } else {
                String::new()
            };
            format!(
                "GRANT {} TO {} {options};",
                second.get(&roles[member + 1..]),
                ROLES[member]
            )
        }
        3 if has_owner && object.starts_with("DATABASE") => {
            format!("ALTER {object} OWNER TO {};", second.get(&ROLES))
        }
        3 if has_owner => format!("ALTER {object} OWNER TO {};", second.get(&holders)),
        4 => format!(
            "REVOKE {privilege} ON {object} FROM {};",
            second.get(&grantees)
        ),
        5 if inherit => format!("REVOKE ALL ON {object} FROM PUBLIC;"),
        5 if set => format!("ALTER DATABASE postgres OWNER TO {};", second.get(&ROLES)),
        _ => format!(
            "GRANT {privilege} ON {object} TO {};",
            second.get(&grantees)
        ),
    }
}

fn claims(estate: &Estate) -> BTreeSet<String> {
    let mut claims = BTreeSet::new();
    for pattern in ["postgres", "s?", "s?.*", "s?.*.*"] {
        for access in list(
            &estate
                .run(0, &format!("who {pattern} --format json"))
                .json()["access"],
        ) {
            // No function of the server tells of these. Logging in and trying judges them.
            if access["via"] == "self_grant" {
                continue;
            }
            let [who, privilege, object] =
                ["principal", "privilege", "object"].map(|key| access[key].as_str().unwrap());
            let (is_own, is_open) = (access["set_role"].is_null(), access["blocked_by"].is_null());
            let hows = [
                ("holds", is_own),
                ("uses", is_own && is_open),
                ("reaches", is_open),
            ];
            let hows = hows
                .into_iter()
                .filter(|&(_, is_so)| is_so && who != "public");
            claims.extend(hows.map(|(how, _)| format!("{how} {who} {privilege} {object}")));
        }
    }
    claims
}

#[test]
fn who_agrees_with_postgres_for_every_role_and_object() {
    let estate = Estate::start(
        "",
        "version: 1\npostgres:\n  app:\n    roles:\n      postgres: { external: true }\n",
    );
    let major = estate.server.major();
    let attributes = [
        prop::bool::weighted(0.7),
        prop::bool::weighted(0.08),
        prop::bool::weighted(0.5),
    ];
    let step = (
        0..10_u8,
        any::<Index>(),
        any::<Index>(),
        any::<Index>(),
        prop::bool::weighted(0.6),
        prop::bool::weighted(0.7),
    );
    let estates = (
        prop::collection::vec(attributes, ROLES.len()),
        prop::collection::vec(step, 10..45),
    );
    let config = Config {
        cases: 30,
        max_shrink_iters: 60,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&estates, |(attributes, steps)| {
        let role = |(name, flags): (&&str, [bool; 3])| {
            let [inherit, superuser, login] = flags.map(|is_on| if is_on { "" } else { "NO" });
            format!("CREATE ROLE {name} {inherit}INHERIT {superuser}SUPERUSER {login}LOGIN;")
        };
        let statements = ROLES
            .iter()
            .zip(attributes)
            .map(role)
            .chain(steps.iter().map(|step| statement(step, major)));
        let script = statements.collect::<Vec<_>>().join("\n");
        estate.sql(&format!(
            "{FRESH}\n{script}\nGRANT UPDATE (a) ON s1.t TO r6;"
        ));
        let truth = estate.sql(&format!(
            "\\set switch {}\n{TRUTH}",
            if major >= 16 { "SET" } else { "MEMBER" }
        ));
        let (truth, claims): (BTreeSet<_>, _) =
            (truth.lines().map(str::to_owned).collect(), claims(&estate));
        let (missed, invented): (Vec<_>, Vec<_>) = (
            truth.difference(&claims).collect(),
            claims.difference(&truth).collect(),
        );
        prop_assert!(truth.len() > 100);
        prop_assert!(
            missed.is_empty() && invented.is_empty(),
            "{script}\nmissed {missed:?}\ninvented {invented:?}"
        );
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
