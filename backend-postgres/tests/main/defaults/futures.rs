//! Defaults beside exceptions.

use crate::rig::{Rig, hazards};

const SCHEMAS: &str = "CREATE ROLE ann; CREATE SCHEMA hr; CREATE SCHEMA sales;";
const CREATE: &str =
    "DROP TABLE IF EXISTS hr.t, sales.t; CREATE TABLE hr.t (); CREATE TABLE sales.t ()";

#[tokio::test]
async fn a_default_for_all_schemas_leaves_out_one_that_is_excepted_in_any_way() {
    let rig = Rig::new(SCHEMAS);
    for (scope, except) in [
        ("{}", "hr"),
        ("{}", "'h*'"),
        ("{}", "'hr.*'"),
        ("{ except: 'hr.*' }", "[]"),
        ("{ schemas: sales }", "[]"),
    ] {
        let target = format!(
            "scope: {scope}\ncreated_by: postgres\nroles: {{ ann: }}
grants: {{ to: ann, privileges: select, tables: '*.*', future: true, except: {except} }}"
        );
        assert_eq!(hazards(&rig.plan(&target).await), [""; 0]);
        rig.converge(&target).await;
        rig.sql(CREATE);
        assert_eq!(rig.readable("ann"), "sales.t", "{target}");
        rig.sql("DROP OWNED BY ann");
    }
}

#[tokio::test]
async fn an_exception_that_is_added_ends_the_databases_default_for_an_external_role_too() {
    let rig = Rig::new(&format!(
        "{SCHEMAS} ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ann"
    ));
    rig.converge(
        "created_by: postgres\nroles: { ann: { external: true } }
grants: { to: ann, privileges: select, tables: '*.*', future: true, except: hr }",
    )
    .await;
    rig.sql(CREATE);
    assert_eq!(rig.readable("ann"), "sales.t");
}

#[tokio::test]
async fn ending_a_databases_default_keeps_it_only_in_the_schemas_that_are_left_out() {
    let rig = Rig::new(SCHEMAS);
    let revoke = "created_by: postgres\nroles: { ann: { external: true } }
revoke: { from: ann, privileges: select, tables: '*.*', future: true";
    for target in [
        "scope: { except: hr }\nroles: { ann: }".to_owned(),
        format!("scope: {{ schemas: sales }}\n{revoke} }}"),
        format!("{revoke}, except: hr }}"),
    ] {
        rig.sql(
            "DROP OWNED BY ann; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ann WITH GRANT OPTION;
             ALTER DEFAULT PRIVILEGES IN SCHEMA sales GRANT SELECT ON TABLES TO ann",
        );
        rig.converge(&target).await;
        rig.sql(CREATE);
        assert_eq!(rig.readable("ann"), "hr.t", "{target}");
        rig.expect("has_table_privilege('ann', 'hr.t', 'select with grant option')");
    }
}

#[tokio::test]
async fn a_single_exception_is_a_hazard_until_the_default_is_set_and_is_taken_back() {
    let rig = Rig::new(&format!("{SCHEMAS} {CREATE}"));
    let rule = "created_by: postgres\nroles: { ann: { external: true } }
grants: { to: ann, privileges: select, tables: '*.*', future: true";
    for target in [
        format!("scope: {{ except: hr.t }}\n{rule} }}"),
        format!("{rule}, except: '*.secret*' }}"),
    ] {
        assert_eq!(
            hazards(&rig.plan(&target).await),
            ["future-except"],
            "{target}"
        );
    }
    let target = format!("{rule}, except: hr.t }}");
    rig.converge(&target).await;
    rig.sql(CREATE);
    assert_eq!(hazards(&rig.plan(&target).await), [""; 0]);
    rig.converge(&target).await;
    assert_eq!(rig.readable("ann"), "sales.t");
}
