//! `reason`, in plans, records and reviews.

use serde_json::Value;

use super::start_company;

const POLICY: &str = "\
version: 1
postgres:
  app:
    roles:
      oncall:
        members:
          - ann
          - role: bob
            reason: >
              Incident
              12
    grants:
      - { to: oncall, privileges: select, tables: public.pay, reason: Audit <b>2030</b> }
";

/// The `rule_reason` of the first of `items` that is about `principal` and `object`.
fn reason<'a>(items: &'a Value, principal: &str, object: &str) -> Option<&'a str> {
    let mut items = items.as_array().unwrap().iter();
    let item = items.find(|item| item["principal"] == principal && item["object"] == object);
    item.unwrap()["rule_reason"].as_str()
}

#[test]
fn a_reason_shows_wherever_its_entry_does() {
    let company = start_company(POLICY, "CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN");
    company
        .run(0, "plan --out plan.json")
        .prints("regrant.yaml:8 \"Incident 12\"");
    company
        .run(0, "plan --format markdown")
        .prints("Incident 12");

    // To reword one leaves a saved plan valid.
    company.write("regrant.yaml", &POLICY.replace("2030", "2031"));
    let record = company.run(0, "apply plan.json --yes --format json").json();
    let changes = &record["targets"][0]["changes"];
    assert_eq!(reason(changes, "bob", "oncall"), Some("Incident 12"));
    assert_eq!(reason(changes, "ann", "oncall"), None);
    assert_eq!(
        reason(changes, "oncall", "public.pay"),
        Some("Audit <b>2031</b>")
    );

    let answer = company.run(0, "who public.pay --format json").json();
    let both = "Incident 12; Audit <b>2031</b>";
    assert_eq!(reason(&answer["access"], "bob", "public.pay"), Some(both));
    assert_eq!(
        reason(&answer["access"], "ann", "public.pay"),
        Some("Audit <b>2031</b>")
    );
    for question in [
        "access bob",
        "who public.pay --format csv",
        "why bob select public.pay",
    ] {
        company.run(0, question).prints(both);
    }
    company
        .run(0, "who oncall")
        .prints("bob -> oncall: member of role oncall (\"Incident 12\")");

    // Ann and Bob have the same roles, and so would share one path but for his reason.
    company.run(0, "report --out review.html");
    let page = company.read("review.html");
    assert!(page.contains("Incident 12; Audit") && page.contains("\\\"Audit"));
    assert!(!page.contains("<b>2031"));
}

#[test]
fn a_violation_has_the_reason_of_the_forbid_rule() {
    let forbid =
        "    forbid: { who: ann, privileges: select, tables: public.pay, reason: Not hers }\n";
    let setup = "CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN";
    let company = start_company(&format!("{POLICY}{forbid}"), setup);
    let plan = company.run(3, "plan --format json").json();
    assert_eq!(
        reason(&plan["targets"][0]["violations"], "ann", "public.pay"),
        Some("Not hers")
    );
    company
        .run(1, "apply --yes")
        .says("regrant.yaml:14 \"Not hers\"");
}
