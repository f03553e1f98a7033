//! Snowflake and Juju in one watch, on their simulators.

use regrant_testcontainers::{juju, snowflake};

use super::OFTEN;
use super::watcher::Watcher;
use crate::project::Project;

const SNOWFLAKE_PASSWORD: &str = "hunter2-very-secret";
const POLICY: &str = "
version: 1
snowflake:
  dw:
    roles: { analyst: { users: ann } }
    grants: [{ to: analyst, privileges: usage, databases: db }]
juju:
  ops:
    offers: { admin/db.pg: { consume: ann } }
";

#[tokio::test]
async fn drift_is_mended_on_both_and_no_secret_is_printed() {
    let account = snowflake::Simulator::start(snowflake::Options::default());
    let account = account.await.unwrap();
    account
        .execute("CREATE DATABASE db; CREATE USER ann")
        .unwrap();
    let seed = "users: { ann: {} }\noffers: { admin/db.pg: { users: { ann: read } } }";
    let controller = juju::Simulator::start(juju::Options::default().seed(seed));
    let controller = controller.await.unwrap();
    let address = controller.address().to_string();
    let project = Project::new(POLICY)
        .with("SNOWFLAKE_URL", &account.url())
        .with("SNOWFLAKE_ACCOUNT", "test")
        .with("SNOWFLAKE_USER", "ci")
        .with("SNOWFLAKE_PASSWORD", SNOWFLAKE_PASSWORD)
        .with("JUJU_CONTROLLER_ADDRESSES", &address)
        .with("JUJU_CA_CERT", controller.ca_pem())
        .with("JUJU_USERNAME", juju::ADMIN)
        .with("JUJU_PASSWORD", juju::PASSWORD);
    let offer = juju::Object::offer("admin/db.pg");
    let ann_has = |privilege| account.has_privilege("user:ann", privilege, "DATABASE", "db");
    let is_as_wanted = || {
        ann_has("USAGE")
            && !ann_has("MONITOR")
            && controller.level("ann", &offer) == Some("consume")
    };

    let mut watch = Watcher::start(&project, &format!("{OFTEN} --yes --allow all --trace"));
    watch.wait_for_run("dw", "in_sync");
    watch.wait_for_run("ops", "in_sync");
    assert!(is_as_wanted());

    account
        .execute("GRANT MONITOR ON DATABASE db TO ROLE analyst")
        .unwrap();
    controller.set_level("ann", &offer, Some("admin")).unwrap();
    watch.wait_until("four applies", || watch.records().len() == 4);
    watch.stop();
    assert!(is_as_wanted());

    let mut backends = Vec::new();
    for record in watch.records() {
        let target = &record["targets"][0];
        assert_eq!(target["status"], "applied");
        backends.push(target["backend"].as_str().unwrap().to_owned());
    }
    backends.sort();
    assert_eq!(backends, ["juju", "juju", "snowflake", "snowflake"]);
    let printed = watch.all_printed();
    assert!(!printed.contains(SNOWFLAKE_PASSWORD) && !printed.contains(juju::PASSWORD));
}
