//! The groups that an import of PostgreSQL writes.

use super::Newcomer;

#[test]
fn people_with_the_same_roles_stand_in_one_group() {
    let mut sql =
        "CREATE ROLE staff; CREATE ROLE sales; CREATE ROLE hr; CREATE ROLE eng;".to_owned();
    for number in 0..150 {
        let team = ["sales", "hr", "eng"][number % 3];
        sql += &format!("CREATE ROLE p{number:03} LOGIN IN ROLE staff, {team};");
    }
    let shop = Newcomer::start(&sql);
    let policy = shop.adopt("import").stdout;
    for number in 0..150 {
        // One is its declaration, by which it stays managed.
        assert_eq!(policy.matches(&format!("p{number:03}")).count(), 2);
    }
    assert!(policy.contains("members: [group:shop-eng, group:shop-hr, group:shop-sales]"));
    assert_eq!(shop.project.run(0, "import").stdout, policy);
    shop.survives(&["GRANT hr TO p000", "REVOKE staff FROM p001"]);

    // To leave the group is to leave its roles.
    let without = policy.replace("[p000, ", "[");
    shop.project.write("regrant.yaml", &without);
    shop.project.run(0, "apply --yes");
    let roles = "SELECT count(*) FROM pg_auth_members WHERE member = 'p000'::regrole";
    assert_eq!(shop.sql(roles).trim(), "0");
}

const TEAMS: &str = r#"
    CREATE ROLE staff; CREATE ROLE "Sales EU"; CREATE ROLE oncall; CREATE ROLE closed;
    CREATE ROLE "group:odd" LOGIN IN ROLE closed; CREATE ROLE nested IN ROLE staff;
    CREATE ROLE ann LOGIN; CREATE ROLE "Bob, Jr" LOGIN NOINHERIT; CREATE ROLE cat LOGIN;
    CREATE ROLE dan LOGIN; CREATE ROLE eve LOGIN; CREATE ROLE fay LOGIN IN ROLE oncall;
    GRANT staff TO ann, "Bob, Jr", cat, dan, eve; GRANT "Sales EU" TO ann, "Bob, Jr", cat;
    GRANT "Sales EU" TO dan, eve WITH ADMIN OPTION; GRANT oncall TO cat;
    GRANT closed, pg_monitor TO ann, "Bob, Jr";"#;

/// The policy's groups and roles.
fn people(policy: &str) -> String {
    let (_, from_groups) = policy.split_once("\ngroups:\n").unwrap();
    let (groups, _) = from_groups.split_once("postgres:\n").unwrap();
    let (_, from_roles) = policy.split_once("    roles:\n").unwrap();
    let roles = from_roles
        .lines()
        .take_while(|line| line.starts_with("      "));
    format!(
        "groups:\n{groups}roles:\n{}",
        Vec::from_iter(roles).join("\n")
    )
}

#[test]
fn a_group_has_one_set_of_options_and_stands_only_in_managed_roles() {
    let shop = Newcomer::start(TEAMS);
    let whole = shop.adopt("import").stdout;
    shop.survives(&[
        r#"GRANT "Sales EU" TO ann WITH ADMIN OPTION"#,
        r#"REVOKE ADMIN OPTION FOR "Sales EU" FROM dan"#,
        "REVOKE staff FROM nested",
        "GRANT staff TO fay",
    ]);
    let chosen = shop.adopt("import --role Sales* --role staff --role ann --target eu");
    insta::assert_snapshot!(format!(
        "{}\n\n# With --role\n{}",
        people(&whole),
        people(&chosen.stdout)
    ));

    // Imports that are saved apart fit in one policy.
    for (target, policy) in [("shop", whole), ("eu", chosen.stdout)] {
        let key = format!("\n  {target}:\n");
        let connected = policy.replace(&key, &format!("{key}    url_env: DATABASE_URL\n"));
        shop.project.write(&format!("{target}.yaml"), &connected);
    }
    let both = "version: 1\ninclude: [shop.yaml, eu.yaml]";
    shop.project.write("regrant.yaml", both);
    shop.project.run(0, "plan --exit-code");
}

#[test]
fn a_role_for_each_schema_keeps_its_people() {
    let mut sql = "CREATE ROLE staff; CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN;
        CREATE ROLE cat LOGIN; GRANT staff TO ann, bob, cat;"
        .to_owned();
    for tenant in ["tenant_a", "tenant_b", "tenant_c"] {
        sql += &format!(
            "CREATE SCHEMA {tenant} CREATE TABLE t (); CREATE ROLE {tenant}_reader ROLE ann, bob;
             GRANT USAGE ON SCHEMA {tenant} TO {tenant}_reader;
             GRANT SELECT ON {tenant}.t TO {tenant}_reader;"
        );
    }
    let shop = Newcomer::start(&sql);
    let policy = shop.adopt("import --patterns").stdout;
    assert!(policy.contains("{schema}_reader") && policy.contains("group:shop-staff"));
    shop.sql("CREATE SCHEMA tenant_d");
    shop.project.run(0, "apply --yes");
    let members = "SELECT count(*) FROM pg_auth_members WHERE roleid = 'tenant_d_reader'::regrole";
    assert_eq!(shop.sql(members).trim(), "0");
}
