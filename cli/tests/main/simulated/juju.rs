use std::thread::sleep;
use std::time::Duration;

use regrant_testcontainers::juju::{ADMIN, Fault, Object, Options, PASSWORD, Simulator, Version};

use super::everything_shown;
use crate::project::Project;

/// Ann goes down to `consume` and keeps her relation, and Bob goes up.
async fn start() -> (Simulator, Project) {
    let seed = "users: { ann: {}, bob: {} }\noffers: { admin/db.pg: { users: { ann: admin, bob: read }, relations: [ann] } }";
    let controller = Simulator::start(Options::default().seed(seed))
        .await
        .unwrap();
    let project = Project::new(
        "version: 1\njuju: { ops: { offers: { admin/db.pg: { consume: [ann, bob] } } } }",
    )
    .with(
        "JUJU_CONTROLLER_ADDRESSES",
        &controller.address().to_string(),
    )
    .with("JUJU_CA_CERT", controller.ca_pem());
    (
        controller,
        project
            .with("JUJU_USERNAME", ADMIN)
            .with("JUJU_PASSWORD", PASSWORD),
    )
}

#[tokio::test]
async fn a_level_changes_in_one_step_and_no_secret_is_shown() {
    let (_controller, project) = start().await;
    let mut shown = everything_shown(&project);
    assert!(
        shown.contains("admin -> consume") && shown.contains("juju revoke ann admin admin/db.pg"),
        "{shown}"
    );
    shown += &project
        .with("JUJU_USERNAME", "nobody")
        .run(1, "plan")
        .says("cannot log in as nobody")
        .stderr;
    assert!(!shown.contains(PASSWORD), "{shown}");
}

#[tokio::test]
async fn a_blind_spot_that_targets_share_is_said_once() {
    const SHARED: &str = "Juju 3 may cut an offer";
    let (eu, project) = start().await;
    let (us, _) = start().await;
    let mut policy = "version: 1\njuju:\n".to_owned();
    for (name, controller) in [("eu", &eu), ("us", &us)] {
        project.write(name, controller.ca_pem());
        policy += &format!(
            "  {name}: {{ addresses: ['{}'], ca_cert_file: {name}, \
             user: {ADMIN}, password_env: JUJU_PASSWORD, \
             offers: {{ admin/db.pg: {{ admin: ann, read: bob }} }} }}\n",
            controller.address()
        );
    }
    project.write("regrant.yaml", &policy);
    for (command, naming) in [
        ("plan", "On each of eu, us:\n  blind spot: "),
        ("access ann", "On each of eu, us:\n  blind spot: "),
        ("plan --format markdown", "  on eu, us: "),
    ] {
        let printed = project.run(0, command).prints(naming).stdout;
        assert_eq!(printed.matches(SHARED).count(), 1, "{printed}");
    }
    let beside_csv = project
        .run(0, "access ann --format csv")
        .says("in eu, us: ")
        .stderr;
    assert_eq!(beside_csv.matches(SHARED).count(), 1, "{beside_csv}");
    project.run(0, "plan").prints(" 1 blind spot.");
    project.run(0, "report --out review.html");
    assert_eq!(project.read("review.html").matches(SHARED).count(), 1);

    let plan = project.run(0, "plan --format json").json();
    for index in 0..2 {
        let blind_spots = plan["targets"][index]["blind_spots"].to_string();
        assert!(blind_spots.contains(SHARED), "{plan:#}");
    }
    let alone = project.run(0, "plan --target us").prints(SHARED).stdout;
    assert!(!alone.contains("On each of"), "{alone}");
}

#[tokio::test]
async fn a_kill_at_any_request_leaves_no_gap_and_the_next_run_finishes() {
    let (controller, project) = start().await;
    project.run(0, "apply --yes");
    for last in 1..=controller.calls().len() {
        let (controller, project) = start().await;
        controller.inject(last, Fault::NeverAnswer);
        let mut child = project.command("apply --yes").spawn().unwrap();
        while controller.calls().len() < last {
            assert_eq!(child.try_wait().unwrap(), None);
            sleep(Duration::from_millis(2));
        }
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None);

        project.run(0, "apply --yes");
        project.run(0, "plan --exit-code");
        let history = |user| controller.history(user, &Object::offer("admin/db.pg"));
        assert_eq!(
            history("ann"),
            [Some("admin"), Some("consume")],
            "killed at request {last}"
        );
        assert_eq!(
            history("bob"),
            [Some("read"), Some("consume")],
            "killed at request {last}"
        );
        assert_eq!(controller.suspended_relations(), []);
    }
}

#[tokio::test]
async fn a_void_removal_exits_4_and_a_new_superuser_needs_consent() {
    let (_controller, project) = start().await;
    project.write(
        "regrant.yaml",
        "version: 1\njuju: { ops: { controller_access: { superuser: bob } } }",
    );
    project.run(1, "apply --yes").says("--allow superuser");
    project.run(0, "apply --yes --allow superuser");
    project.write(
        "regrant.yaml",
        "version: 1\njuju: { ops: { offers: { admin/db.pg: { admin: ann, none: bob } } } }",
    );
    project
        .run(4, "apply --yes")
        .prints("bob still has admin on offer admin/db.pg as superuser");
}

#[tokio::test]
async fn after_juju_login_an_import_and_a_plan_need_no_password() {
    for &version in Version::ALL {
        let controller = Simulator::start(Options::default().version(version))
            .await
            .unwrap();
        let user = match version {
            Version::Jaas => "alice@example.com",
            _ => ADMIN,
        };
        let folder = tempfile::tempdir().unwrap();
        controller.save_login(folder.path(), "prod", user).unwrap();
        let project = Project::new("").with("JUJU_DATA", folder.path().to_str().unwrap());

        project.write("regrant.yaml", &project.run(0, "import juju").stdout);
        project.run(0, "plan --exit-code").prints("in sync");
        controller.expire_logins();
        project.run(1, "plan").says("juju login -c prod");
    }
}
