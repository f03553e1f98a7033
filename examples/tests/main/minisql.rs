//! A backend of one's own: it passes the conformance suite, and gets the rest of regrant for free.

use std::path::PathBuf;

use regrant_core::backend::{Backend, async_trait};
use regrant_core::{Consent, Environment, ErrorKind, Options, Plan, Policy, Snapshots};
use regrant_examples::minisql::server::{Grant, Server};
use regrant_examples::minisql::{FILE_VARIABLE, MiniSql};
use regrant_testcontainers::conformance::{self, Fixture, Object, Principal, Result};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Site {
    folder: TempDir,
    /// The `roles` of the conformance suite's policy.
    roles: Value,
}

impl Site {
    fn new(server: Value) -> Self {
        let site = Self {
            folder: tempfile::tempdir().unwrap(),
            roles: Value::Null,
        };
        std::fs::write(site.file(), server.to_string()).unwrap();
        site
    }

    fn for_conformance(roles: Value) -> Self {
        let server = json!({
            "id": "one",
            "databases": { "Shop": ["First", "Second"], "Other": ["Outside"] },
            "roles": { "Managed": {}, "Outsider": {} },
        });
        Self {
            roles,
            ..Self::new(server)
        }
    }

    /// Two tables whose names differ only in case, and a role with a grant on the whole database.
    fn shop() -> Self {
        Self::new(json!({
            "id": "one",
            "databases": { "Shop": ["Orders", "orders", "Pay`roll"] },
            "roles": {
                "Audit": { "grants": [{ "privilege": "select", "database": "Shop" }] },
                "Reporting": { "grants": [{ "privilege": "select", "database": "Shop", "table": "orders" }] },
                "alice": { "login": true, "member_of": { "Audit": { "admin": true } } },
            },
        }))
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("server.json")
    }

    fn options(&self) -> Options {
        Options::new(self.environment())
    }

    async fn plan(&self, section: &str) -> Plan {
        policy(section)
            .unwrap()
            .plan(&self.options())
            .await
            .unwrap()
    }
}

fn policy(section: &str) -> regrant_core::Result<Policy> {
    Policy::parse(
        "regrant.yaml",
        format!("version: 1\nminisql:\n  main: {{ {section} }}"),
        &[&MiniSql],
    )
}

fn statements(plan: &Plan) -> Vec<&str> {
    plan.targets()[0].statements().collect()
}

fn select_on(object: Object) -> Grant {
    let database = if object == Object::Outside {
        "Other"
    } else {
        "Shop"
    };
    Grant {
        privilege: "select".to_owned(),
        database: database.to_owned(),
        table: Some(format!("{object:?}")),
    }
}

#[async_trait]
impl Fixture for Site {
    fn backend(&self) -> &dyn Backend {
        &MiniSql
    }

    fn environment(&self) -> Environment {
        Environment::default().with(FILE_VARIABLE, self.file().to_str().unwrap())
    }

    fn policy(&self, objects: &[Object]) -> String {
        let mut grants = Vec::new();
        for object in objects {
            grants.push(json!({ "to": "Managed", "privileges": "select", "tables": format!("Shop.{object:?}") }));
        }
        let target =
            json!({ "scope": { "databases": "Shop" }, "roles": self.roles, "grants": grants });
        json!({ "version": 1, "minisql": { "main": target } }).to_string()
    }

    async fn set(&self, principal: Principal, object: Object, is_held: bool) -> Result<()> {
        let mut server = Server::load(&self.file())?;
        let grants = &mut server
            .roles
            .get_mut(&format!("{principal:?}"))
            .unwrap()
            .grants;
        if is_held {
            grants.insert(select_on(object));
        } else {
            grants.remove(&select_on(object));
        }
        Ok(server.save(&self.file())?)
    }

    async fn holds(&self, principal: Principal, object: Object) -> Result<bool> {
        let server = Server::load(&self.file())?;
        Ok(server.roles[&format!("{principal:?}")]
            .grants
            .contains(&select_on(object)))
    }
}

#[tokio::test]
async fn minisql_conforms() {
    conformance::run(&Site::for_conformance(json!({ "Managed": {} })))
        .await
        .unwrap();
}

#[tokio::test]
async fn the_suite_catches_too_much_authority() {
    let site = Site::for_conformance(json!({ "Managed": {}, "Outsider": {} }));
    let failures = conformance::run(&site).await.unwrap_err();
    assert_eq!(
        failures.checks().collect::<Vec<_>>(),
        ["authority"],
        "{failures}"
    );
}

#[tokio::test]
async fn the_suite_catches_too_little_authority() {
    let site = Site::for_conformance(json!({ "Managed": { "external": true } }));
    let failures = conformance::run(&site).await.unwrap_err();
    assert_eq!(
        failures.checks().collect::<Vec<_>>(),
        ["removal", "drift", "authority", "saved plan"],
        "{failures}"
    );
}

const TIDY: &str = r#"
    roles: { Reporting: { members: [Bob] }, Bob: { login: true } },
    grants: [{ to: Reporting, privileges: select, tables: ["Shop.O*", 'Shop."Pay`roll"'] }]"#;

#[tokio::test]
async fn names_keep_their_case_and_have_no_schema() {
    let site = Site::shop();
    let plan = site.plan(TIDY).await;
    assert_eq!(
        statements(&plan),
        [
            "CREATE USER `Bob`;",
            "GRANT `Reporting` TO `Bob`;",
            "GRANT SELECT ON `Shop`.`Orders` TO `Reporting`;",
            "GRANT SELECT ON `Shop`.`Pay``roll` TO `Reporting`;",
            "REVOKE SELECT ON `Shop`.`orders` FROM `Reporting`;",
        ]
    );
    plan.apply(&Consent::default()).await.unwrap();
    assert!(site.plan(TIDY).await.is_empty());
}

#[test]
fn what_the_system_lacks_is_a_mistake() {
    let grant = "roles: { a: {} }, grants: [{ to: a, privileges: select";
    for (section, expected) in [
        (
            format!("{grant}, tables: Shop.main.Orders }}]"),
            "`database.name`",
        ),
        (
            format!("{grant}, tables: 'Shop.*', future: true }}]"),
            "future",
        ),
        ("scope: { schemas: main }".to_owned(), "schemas"),
        (
            "roles: { '{schema}_ro': { for_schemas: '*' } }".to_owned(),
            "for_schemas",
        ),
        (
            "roles: { a: {} }, owners: [{ to: a, tables: Shop.Orders }]".to_owned(),
            "owner",
        ),
    ] {
        let mistakes = policy(&section).unwrap_err().mistakes();
        assert!(
            mistakes
                .iter()
                .any(|mistake| mistake.message.contains(expected)),
            "{mistakes:?}"
        );
    }
}

#[tokio::test]
async fn who_and_forbid_follow_a_grant_on_the_database() {
    let site = Site::shop();
    let forbidding = "forbid: [{ who: alice, privileges: select, tables: Shop.Orders }]";
    assert!(site.plan(forbidding).await.has_violations());

    let review = policy(forbidding)
        .unwrap()
        .review(&site.options())
        .await
        .unwrap();
    let answer = review.who("Shop.Orders").unwrap();
    let paths: Vec<_> = answer
        .iter()
        .map(|access| access.path.join(" -> "))
        .collect();
    assert_eq!(paths, ["Audit", "alice -> Audit"]);
}

#[tokio::test]
async fn an_import_is_in_sync() {
    let site = Site::shop();
    let drafted = regrant_core::import(&MiniSql, None, &[], &site.options())
        .await
        .unwrap();
    let policy = Policy::parse("regrant.yaml", drafted.text(), &[&MiniSql]).unwrap();
    assert!(
        policy.plan(&site.options()).await.unwrap().is_in_sync(),
        "{}",
        drafted.text()
    );
    assert!(drafted.text().contains("Shop.orders"), "{}", drafted.text());
}

async fn stored_snapshots(site: &Site) -> Value {
    let snapshots = policy(TIDY)
        .unwrap()
        .snapshot(&site.options())
        .await
        .unwrap();
    serde_json::from_str(&snapshots.to_json().unwrap()).unwrap()
}

fn plan_offline(section: &str, stored: Value, options: &Options) -> regrant_core::Result<Plan> {
    let snapshots = Snapshots::parse(&stored.to_string())?;
    policy(section)?.plan_from(&snapshots, options)
}

#[tokio::test]
async fn a_plan_from_a_snapshot_is_the_live_one_and_can_be_applied() {
    let site = Site::shop();
    let stored = stored_snapshots(&site).await;

    let unconnected = Options::new(Environment::default());
    let offline = plan_offline(TIDY, stored.clone(), &unconnected).unwrap();
    assert_eq!(json!(offline), json!(site.plan(TIDY).await));
    assert!(!offline.is_incomplete());

    let offline = plan_offline(TIDY, stored, &site.options()).unwrap();
    offline.apply(&Consent::default()).await.unwrap();
    assert!(site.plan(TIDY).await.is_empty());
}

#[tokio::test]
async fn a_snapshot_serves_another_policy() {
    let site = Site::shop();
    let other = "scope: { unlisted: ignore }";
    assert!(site.plan(other).await.is_in_sync());

    let offline = plan_offline(other, stored_snapshots(&site).await, &site.options()).unwrap();
    assert!(offline.is_in_sync());
}

#[tokio::test]
async fn a_damaged_snapshot_is_refused() {
    let site = Site::shop();
    let stored = stored_snapshots(&site).await;
    for (pointer, value, expected) in [
        (
            "/targets/0/name",
            json!("other"),
            "has no minisql target of this name",
        ),
        ("/targets/0/facts", json!(1), "invalid type"),
        (
            "/targets/0/state/objects/acls/0/kind",
            json!("view"),
            "a kind that this release does not know",
        ),
        (
            "/targets/0/state/memberships/0/role",
            json!(99),
            "a role that it lacks",
        ),
        (
            "/targets/0/state/objects/groups/1/parent",
            json!(99),
            "not in its container",
        ),
        (
            "/targets/0/state/objects/groups/1/acl",
            json!(99),
            "grants that it lacks",
        ),
        (
            "/targets/0/state/principals/1/name",
            json!("Audit"),
            "a role twice",
        ),
    ] {
        let mut damaged = stored.clone();
        *damaged.pointer_mut(pointer).unwrap() = value;
        let error = plan_offline(TIDY, damaged, &site.options()).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Input && error.headline().contains(expected),
            "{error}"
        );
    }
}

#[tokio::test]
async fn each_target_has_a_result_and_a_failure_its_cause() {
    let site = Site::shop();
    let targets = json!({ "gone": { "file": site.folder.path().join("gone") }, "main": { "file": site.file() } });
    let policy =
        Policy::from_json(&json!({ "version": 1, "minisql": targets }), &[&MiniSql]).unwrap();
    let mut options = site.options();
    options.keep_going = true;

    let plan = policy.plan(&options).await.unwrap();

    let [gone, main] = &plan.results()[..] else {
        panic!("{:?}", plan.results())
    };
    assert_eq!([gone.name, main.name], ["gone", "main"]);
    assert!(main.plan.as_ref().unwrap().is_empty());
    let cause = std::error::Error::source(gone.plan.as_ref().unwrap_err()).unwrap();
    assert_eq!(
        cause.downcast_ref::<std::io::Error>().unwrap().kind(),
        std::io::ErrorKind::NotFound
    );
}
