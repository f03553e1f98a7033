//! A real OpenLDAP and a real SCIM server, from the command line to the database.

use regrant_testcontainers::staff::Staff;
use regrant_testcontainers::{ldap, scim};

use super::{POLICY, start_company};

fn policy(ldap: &ldap::Server, scim: &scim::Server) -> String {
    let directories = format!(
        "directories:
  corp: {{ {} }}
  idp: {{ {}, person_names: {{ before: '@' }} }}
groups:
  eng: {{ from: corp, group: '{}' }}
  sales: {{ from: idp, group: Sales }}
  finance: [group:eng, group:sales]
postgres:",
        ldap.keys(),
        scim.keys(),
        ldap::group_dn("eng")
    );
    let (_, targets) = POLICY.split_once("postgres:").unwrap();
    format!("version: 1\n{directories}{targets}")
}

#[test]
fn leaving_a_directory_ends_the_login_and_a_directory_that_fails_takes_nothing() {
    let engineers = Staff::default()
        .group("sre", ["bob"])
        .group("eng", ["ann", "group:sre"]);
    let ldap = ldap::Server::start(&engineers).unwrap();
    let sellers = Staff::default().group(
        "Sales",
        ["ann@example.com", "cy@example.com", "dee@example.com"],
    );
    let scim = scim::Server::start(&sellers).unwrap();
    let text = policy(&ldap, &scim);
    let company = start_company(&text, "");

    let applied = company.run(0, "apply --yes --trace");
    let applied = applied
        .prints("group:finance > eng from corp")
        .prints("> sales from idp");
    assert!(!(applied.stdout + &applied.stderr).contains("s3cret"));
    assert_eq!(company.readers(), "ann bob cy dee");

    ldap.disable("bob").unwrap();
    scim.disable("cy@example.com").unwrap();
    company.run(0, "apply --yes");
    assert_eq!(company.readers(), "ann dee");

    company.write("misspelt.yaml", &text.replace("cn=eng", "cn=egn"));
    company
        .run(1, "apply --yes --allow all -f misspelt.yaml")
        .says("directory corp")
        .says("cn=egn");

    company.run(0, "snapshot --out access.json");
    assert!(!company.read("access.json").contains("s3cret"));
    drop(ldap);
    let failure = company
        .run(1, "apply --yes --allow all --format json")
        .says("directory corp");
    assert!(
        failure.json()["errors"][0]["message"]
            .as_str()
            .unwrap()
            .starts_with("directory corp")
    );
    assert_eq!(company.readers(), "ann dee");

    drop(scim);
    company.run(0, "plan --exit-code --from access.json");
    company
        .run(0, "access dee --from access.json")
        .prints("public.pay");
    company.run(0, "report --out review.html --from access.json");
    company.run(0, "diff access.json --exit-code");
}

#[test]
fn a_saved_plan_holds_what_the_directory_said_and_gives_nothing_to_someone_who_left_since() {
    let company = start_company(POLICY, "");
    company.employ(&["ann", "bob"]);
    company
        .run(1, "plan --out staff.csv")
        .says("part of the policy");
    let plan = company.run(0, "plan --out plan.json --format json").json();
    assert_eq!(
        plan["directories"][0]["groups"]["Finance"],
        serde_json::json!(["ann", "bob"])
    );

    company.employ(&["ann"]);
    company
        .run(1, "apply plan.json --yes")
        .says("since it was saved, `Finance` in hr has lost bob");
    assert_eq!(company.readers(), "-");

    company.employ(&["bob", "ann"]);
    company.run(0, "apply plan.json --yes");
    assert_eq!(company.readers(), "ann bob");
}
