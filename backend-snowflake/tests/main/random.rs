//! Random estates and policies, judged by the simulator's own state.

use fastrand::Rng;
use regrant_testcontainers::snowflake::Options;

use crate::account::{Access, Account};

pub const ROLES: [&str; 4] = ["a", "b", "c", "db.d"];
pub const THINGS: [(&str, &str, &str, &str); 6] = [
    ("SELECT", "TABLE", "tables", "db.s.t"),
    ("INSERT", "TABLE", "tables", "db.s.t"),
    ("SELECT", "VIEW", "views", "db.s.\"v.1\""),
    ("USAGE", "PROCEDURE", "procedures", "db.s.p(int, text)"),
    ("READ", "STAGE", "stages", "db.s.files"),
    ("MONITOR", "SCHEMA", "schemas", "db.s"),
];
pub const ESTATE: &str = r#"CREATE DATABASE db; CREATE SCHEMA db.s; CREATE TABLE db.s.t (a INT); CREATE VIEW db.s."v.1" AS SELECT 1;
    CREATE PROCEDURE db.s.p(x INT, y TEXT DEFAULT 'y') RETURNS INT AS 'x'; CREATE STAGE db.s.files;
    CREATE ROLE a; CREATE ROLE b; CREATE ROLE c; CREATE DATABASE ROLE db.d;
    GRANT USAGE ON DATABASE db TO ROLE public; GRANT USAGE ON SCHEMA db.s TO ROLE public;"#;

fn in_sql(role: &str) -> String {
    format!(
        "{}ROLE {role}",
        if role.contains('.') { "DATABASE " } else { "" }
    )
}

/// Chains of grant options and moved owners. What the simulator refuses is simply left out.
pub fn tangle(account: &Account, random: &mut Rng) {
    for _ in 0..60 {
        let ((privilege, kind, _, name), role) = (
            THINGS[random.usize(..THINGS.len())],
            in_sql(ROLES[random.usize(..4)]),
        );
        let grantor = ["accountadmin", "a", "b", "c"][random.usize(..4)];
        let sql = match random.u8(..20) {
            0 => format!("GRANT OWNERSHIP ON {kind} {name} TO {role} COPY CURRENT GRANTS"),
            1 => format!(
                "GRANT {privilege} ON FUTURE {kind}S IN DATABASE db TO {role} WITH GRANT OPTION"
            ),
            2..6 => format!("USE ROLE {grantor}; GRANT {privilege} ON {kind} {name} TO {role}"),
            _ => format!(
                "USE ROLE {grantor}; GRANT {privilege} ON {kind} {name} TO {role} WITH GRANT OPTION"
            ),
        };
        account.execute(&sql).ok();
    }
}

/// `REGRANT_TEST_ESTATES` sets how many cases run.
pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("REGRANT_TEST_ESTATES").map_or(20, |count| count.parse().unwrap())
}

#[tokio::test]
async fn any_policy_on_any_estate_converges_to_exactly_its_access_without_a_gap() {
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        let account = Account::with(Options::default().legacy_names(random.bool()), ESTATE).await;
        tangle(&account, &mut random);
        let (mut policy, mut wanted) = (
            "roles: { a: , b: , c: , db.d: }\n".to_owned(),
            Vec::<Access>::new(),
        );
        if random.bool() {
            policy += &format!(
                "owners: [{{ to: {}, tables: db.s.t }}]\n",
                ROLES[random.usize(..4)]
            );
        }
        policy += "grants:\n  - { to: public, privileges: usage, databases: db }\n";
        let pairs = || {
            ROLES
                .into_iter()
                .flat_map(|role| THINGS.map(|thing| (role, thing)))
        };
        for (role, (privilege, kind, key, name)) in pairs() {
            if random.bool() {
                let option = random.u8(..3) == 0;
                policy += &format!(
                    "  - {{ to: {role}, privileges: {privilege}, {key}: '{name}', grant_option: {option} }}\n"
                );
                wanted.push((role, privilege, kind, name));
            }
        }
        let gaps = account.watch(&Vec::from_iter(
            wanted.iter().copied().filter(|&access| account.has(access)),
        ));
        let shown = account.converge(&policy).await;
        assert_eq!(
            *gaps.lock().unwrap(),
            [""; 0],
            "seed {seed}\n{policy}\n{shown}"
        );
        for (role, (privilege, kind, _, name)) in pairs() {
            let access = (role, privilege, kind, name);
            let is_due = wanted.contains(&access) || account.has((role, "OWNERSHIP", kind, name));
            assert_eq!(
                account.has(access),
                is_due,
                "seed {seed}: {access:?}\n{policy}\n{shown}"
            );
        }
    }
}

#[tokio::test]
async fn any_tangle_of_memberships_converges_without_a_gap() {
    const MEMBERS: [&str; 3] = ["a", "b", "c"];
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        let account =
            Account::new("CREATE ROLE a; CREATE ROLE b; CREATE ROLE c; CREATE ROLE prize").await;
        for _ in 0..8 {
            let (grantor, member) = (
                ["accountadmin", "a", "b", "c"][random.usize(..4)],
                MEMBERS[random.usize(..3)],
            );
            let option = if random.u8(..4) > 0 {
                "WITH GRANT OPTION"
            } else {
                ""
            };
            account
                .execute(&format!(
                    "USE ROLE {grantor}; GRANT ROLE prize TO ROLE {member} {option}"
                ))
                .ok();
        }
        let wanted: Vec<_> = MEMBERS.into_iter().filter(|_| random.u8(..3) > 0).collect();
        let links = wanted
            .iter()
            .map(|member| format!("{{ role: {member}, grant_option: {} }}", random.bool()));
        let policy = format!(
            "roles: {{ prize: {{ members: [{}] }} }}",
            links.collect::<Vec<_>>().join(", ")
        );
        let access = |member| (member, "USAGE", "ROLE", "prize");
        let gaps = account.watch(&Vec::from_iter(
            wanted
                .iter()
                .copied()
                .map(access)
                .filter(|&had| account.has(had)),
        ));
        let shown = account.converge(&policy).await;
        assert_eq!(
            *gaps.lock().unwrap(),
            [""; 0],
            "seed {seed}\n{policy}\n{shown}"
        );
        assert_eq!(
            Vec::from_iter(
                MEMBERS
                    .into_iter()
                    .filter(|&member| account.has(access(member)))
            ),
            wanted
        );
    }
}
