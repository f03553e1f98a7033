//! Finding a controller, trusting it, logging in, and keeping secrets.

use std::cell::RefCell;
use std::error::Error;
use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

use regrant_core::{ErrorKind, Policy};
use regrant_juju::Juju;
use regrant_testcontainers::juju::{self, Fault, Object, PASSWORD, Version};

use crate::rig::{JUJU, Rig, any_hazard, assert_has, commands, document, only, script, text};

const SEED: &str = "users: { bob@ex.com: {} }\nmodels: { own@ex.com/db: {} }";
const GRANT: &str = "models: { own@ex.com/db: { read: bob@ex.com } }";

fn write_client_files(folder: &Path, rig: &Rig, account: &str) {
    let (address, uuid) = (
        rig.sim.address(),
        rig.sim.uuid(&Object::Controller).unwrap(),
    );
    let ca: String = rig
        .sim
        .ca_pem()
        .lines()
        .map(|line| format!("      {line}\n"))
        .collect();
    let entry = |name: &str, uuid: &str| {
        format!(
            "  {name}:\n    uuid: {uuid}\n    api-endpoints: ['{address}']\n    cloud: aws\n    ca-cert: |\n{ca}"
        )
    };
    let controllers = format!(
        "controllers:\n{}{}current-controller: prod\n",
        entry("prod", &uuid),
        entry("rebuilt", "0-old")
    );
    fs::create_dir_all(folder).unwrap();
    fs::write(
        folder.join("controllers.yaml"),
        format!("\u{feff}{}", controllers.replace('\n', "\r\n")),
    )
    .unwrap();
    fs::write(
        folder.join("accounts.yaml"),
        format!("controllers:\n  prod: {account}\n  rebuilt: {account}\n"),
    )
    .unwrap();
}

#[tokio::test]
async fn the_clients_files_are_found_where_the_client_keeps_them() {
    let home = tempfile::tempdir().unwrap();
    let (data_home, folder) = (
        home.path().join(".local/share"),
        home.path().join(".local/share/juju"),
    );
    let mut rig = Rig::start(Version::V3_6, SEED).await;
    write_client_files(
        &folder,
        &rig,
        &format!("{{ user: admin, password: {PASSWORD} }}"),
    );
    for (variable, path) in [
        ("HOME", home.path()),
        ("XDG_DATA_HOME", &data_home),
        ("JUJU_DATA", &folder),
    ] {
        rig = only(rig, &[(variable, path.to_str().unwrap())]);
        for keys in ["", "controller: prod\n"] {
            assert_eq!(
                commands(&rig.plan(&format!("{keys}{GRANT}")).await),
                ["juju grant -c prod bob@ex.com read own@ex.com/db"]
            );
        }
    }
    assert_has(
        &rig.refusal("controller: prd").await,
        "did you mean `prod`?",
    );
    assert_has(
        &rig.refusal("controller: rebuilt").await,
        "answered where 0-old was expected",
    );
    assert_has(
        &rig.refusal("controller: prod\nuser: bob").await,
        "there is no password for Juju user bob",
    );
    assert_has(
        &only(rig, &[]).refusal(GRANT).await,
        "no Juju controller is named",
    );
}

#[tokio::test]
async fn a_named_controller_never_gets_the_ambient_password() {
    let folder = tempfile::tempdir().unwrap();
    let rig = Rig::start(Version::V3_6, SEED).await;
    write_client_files(folder.path(), &rig, "{ user: admin }");
    let rig = only(
        rig,
        &[
            ("JUJU_DATA", folder.path().to_str().unwrap()),
            ("JUJU_PASSWORD", PASSWORD),
        ],
    );
    assert_has(
        &rig.refusal("controller: prod").await,
        "saved login for admin has expired, or is missing",
    );
    assert_eq!(rig.sim.calls(), []);
    rig.plan("controller: prod\npassword_env: JUJU_PASSWORD")
        .await;
    rig.plan(GRANT).await;
}

#[tokio::test]
async fn the_first_address_to_answer_wins() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("secret"), format!("{PASSWORD}\n")).unwrap();
    for (version, login) in [
        (Version::V4_0, "user: admin\npassword_env: SECRET"),
        (Version::V3_6, "user: admin\npassword_file: secret"),
        (
            Version::Jaas,
            "client_id: regrant\nclient_secret_file: secret",
        ),
        (
            Version::Jaas,
            "client_id: regrant\nclient_secret_env: SECRET",
        ),
    ] {
        let rig = only(Rig::start(version, SEED).await, &[("SECRET", PASSWORD)]);
        fs::write(folder.path().join("ca.pem"), rig.sim.ca_pem()).unwrap();
        let keys = format!(
            "addresses: ['{}', '{}']\nca_cert_file: ca.pem\n{login}\n{GRANT}",
            silent.local_addr().unwrap(),
            rig.sim.address()
        );
        let policy = Policy::parse(
            folder.path().join("regrant.yaml"),
            document(&keys),
            &[&Juju],
        )
        .unwrap();
        assert!(!policy.plan(&rig.options).await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn nothing_is_sent_to_a_controller_that_the_ca_did_not_sign() {
    let other = Rig::start(Version::V3_6, SEED).await;
    let mut rig = Rig::start(Version::V3_6, SEED).await;
    for (ca, message) in [
        (other.sim.ca_pem(), "cannot trust the controller"),
        ("", "cannot trust the controller"),
        ("ca.pem", "JUJU_CA_CERT holds no PEM certificate"),
    ] {
        rig = rig.with("JUJU_CA_CERT", ca);
        assert_has(&rig.refusal(GRANT).await, message);
        assert_eq!(rig.sim.calls(), []);
    }
}

#[tokio::test]
async fn a_login_that_is_turned_down_says_why_and_is_not_repeated() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        rig.sim.inject(1, Fault::DemandDischarge);
        assert_has(
            &rig.refusal(GRANT).await,
            "sends admin to an identity provider",
        );
        let rig = rig.with("JUJU_PASSWORD", "wrong");
        assert_has(
            &rig.refusal(GRANT).await,
            "cannot log in as admin: invalid entity name or password",
        );
        assert_eq!(rig.sim.calls().len(), 1);
        assert_has(
            &rig.refusal("client_id: ci\nclient_secret_env: JUJU_PASSWORD")
                .await,
            "only JAAS takes a client id",
        );
    }
    let rig = Rig::start(Version::Jaas, SEED).await;
    assert_has(
        &rig.refusal("user: admin\npassword_env: JUJU_CLIENT_SECRET")
            .await,
        "JAAS takes `client_id`",
    );
}

#[tokio::test]
async fn a_controller_that_never_answers_is_given_up_on() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    (1..=100).for_each(|nth| rig.sim.inject(nth, Fault::CutBefore));
    assert_eq!(
        rig.try_plan(GRANT).await.unwrap_err().kind(),
        ErrorKind::Connection
    );
    assert_eq!(rig.sim.calls().len(), 5);
    assert_has(
        &rig.with("JUJU_CONNECTION_TIMEOUT", "soon")
            .refusal(GRANT)
            .await,
        "JUJU_CONNECTION_TIMEOUT is `soon`",
    );
}

#[tokio::test]
async fn a_plan_that_waits_for_consent_pings_and_outlives_its_connection() {
    let rig = Rig::start(Version::Jaas, SEED)
        .await
        .with("JUJU_CONNECTION_TIMEOUT", "2");
    let plan = rig.plan(GRANT).await;
    while !rig.sim.calls().iter().any(|call| call.method == "Ping") {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    drop(plan);

    let rig = Rig::start_with(
        Version::Jaas,
        juju::Options::default()
            .seed(SEED)
            .ping_deadline(Duration::from_secs(1)),
    )
    .await;
    let plan = rig.plan(GRANT).await;
    tokio::time::sleep(Duration::from_millis(1200)).await;
    plan.apply(&any_hazard()).await.unwrap();
    assert!(rig.sim.logins() >= 2);
}

#[tokio::test]
async fn no_secret_is_shown() {
    let mut shown = String::new();
    for &version in Version::ALL {
        let rig = Rig::start(version, SEED).await;
        let plan = rig.plan(GRANT).await;
        shown += &format!(
            "{:?} {plan:?} {} {} {}",
            rig.options,
            text(&plan),
            script(&plan),
            serde_json::to_string(&plan).unwrap()
        );
        let record = plan.apply(&any_hazard()).await.unwrap();
        shown += &format!("{record:?} {}", serde_json::to_string(&record).unwrap());
        let wrong = format!("{PASSWORD}-wrong");
        let rig = rig
            .with("JUJU_PASSWORD", &wrong)
            .with("JUJU_CLIENT_SECRET", &wrong);
        shown += &format!("{:?}", rig.try_plan(GRANT).await.unwrap_err());
        let rig = rig.with(
            "JUJU_CONTROLLER_ADDRESSES",
            &format!("wss://admin:{PASSWORD}@127.0.0.1:1"),
        );
        shown += &format!("{:?}", rig.try_plan(GRANT).await.unwrap_err());
    }
    let folder = tempfile::tempdir().unwrap();
    let rig = Rig::start(Version::V3_6, SEED).await;
    write_client_files(
        folder.path(),
        &rig,
        &format!("{{ user: admin, password: [{PASSWORD} }}"),
    );
    shown += &only(rig, &[("JUJU_DATA", folder.path().to_str().unwrap())])
        .refusal(GRANT)
        .await;
    assert_has(
        &shown,
        "accounts.yaml is not as the Juju client writes it at line 2",
    );
    assert!(!shown.contains(PASSWORD), "{shown}");
}

thread_local! {
    /// What this thread has logged. Simulators run on others, and a test's own runtime on this one.
    static TRACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

struct Tracer;

impl log::Log for Tracer {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        TRACE.with_borrow_mut(|trace| {
            trace
                .iter_mut()
                .for_each(|trace| *trace += &record.args().to_string())
        });
    }

    fn flush(&self) {}
}

#[tokio::test]
async fn no_secret_is_in_the_trace_of_the_libraries() {
    log::set_logger(&Tracer).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    TRACE.set(Some(String::new()));
    for version in [Version::V3_6, Version::Jaas] {
        let rig = Rig::start(version, SEED).await;
        rig.sim.inject(3, Fault::CutAfter);
        rig.converge(GRANT).await;
    }
    let rig = Rig::start(Version::V3_6, "users: { old: { disabled: true } }").await;
    let users =
        "users: { new: { password_env: JUJU_PASSWORD }, old: { password_env: JUJU_PASSWORD } }";
    rig.try_apply(users, &any_hazard()).await.unwrap();
    assert_eq!(rig.writes().len(), 3);
    let trace = TRACE.take().unwrap();
    let in_hex: String = PASSWORD.bytes().map(|byte| format!("{byte:02x}")).collect();
    assert_has(&trace, "ListModels");
    assert!(!trace.contains(PASSWORD) && !trace.contains(&in_hex));
}

#[tokio::test]
async fn an_error_keeps_its_cause() {
    let other = Rig::start(Version::V3_6, SEED).await;
    let rig = Rig::start(Version::V3_6, SEED)
        .await
        .with("JUJU_PASSWORD", "wrong");
    let error = rig.try_plan(GRANT).await.unwrap_err();
    assert_has(
        &error.source().unwrap().to_string(),
        "(unauthorized access)",
    );

    let rig = rig.with("JUJU_CA_CERT", other.sim.ca_pem());
    let error = rig.try_plan(GRANT).await.unwrap_err();
    assert!(error.source().unwrap().is::<std::io::Error>());
}
