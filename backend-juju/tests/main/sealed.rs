//! A sealed environment, in which a policy has its own variables and nothing else.

use std::fs;

use regrant_core::{Environment, ErrorKind, Loader, Options, Plan, Result};
use regrant_juju::Juju;
use regrant_testcontainers::juju::{Fault, PASSWORD, Version};

use crate::rig::{Rig, assert_has, document};

const SEED: &str = "users: { bob@ex.com: {} }";

async fn plan(body: &str, environment: &Environment) -> Result<Plan> {
    let sealed = environment.clone().sealed();
    let loader = Loader::new(&[&Juju]).environment(sealed.clone());
    let policy = loader.parse("tenant/policy", document(body))?;
    policy.plan(&Options::new(sealed)).await
}

async fn refusal(body: &str, environment: &Environment) -> String {
    let error = plan(body, environment).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input, "{error}");
    error.to_string()
}

#[tokio::test]
async fn a_file_is_the_variable_of_that_name_and_never_one_on_disk() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    let environment = Environment::default()
        .with("ca.crt", rig.sim.ca_pem())
        .with("admin.password", PASSWORD);
    let body = format!(
        "addresses: ['{}']\nuser: admin\nca_cert_file: ca.crt\npassword_file: admin.password",
        rig.sim.address()
    );
    let folder = tempfile::tempdir().unwrap();
    for name in ["ca.crt", "admin.password"] {
        let path = folder.path().join(name);
        let body = body.replace(name, path.to_str().unwrap());
        let without = refusal(&body, &environment).await;
        assert_has(&without, "may read no files");
        fs::write(&path, environment.get(name).unwrap()).unwrap();
        assert_eq!(refusal(&body, &environment).await, without);
    }
    assert_eq!(rig.sim.calls(), []);
    assert!(plan(&body, &environment).await.unwrap().is_empty());
}

#[tokio::test]
async fn the_clients_files_are_not_read() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("controllers.yaml"), "[not a map").unwrap();
    let environment = Environment::default().with("JUJU_DATA", folder.path().to_str().unwrap());
    assert_has(
        &refusal("controller: prod", &environment).await,
        "may read no files",
    );
    assert_has(
        &refusal("user: admin\npassword_env: X", &environment).await,
        "no Juju controller is named",
    );
}

#[tokio::test]
async fn no_advice_points_to_the_clients_login() {
    for (version, advice) in [
        (Version::V3_6, "use a local Juju user"),
        (
            Version::Jaas,
            "JAAS takes `client_id` and `client_secret_env`",
        ),
    ] {
        let rig = Rig::start(version, SEED).await;
        if version != Version::Jaas {
            rig.sim.inject(1, Fault::DemandDischarge);
        }
        let environment = Environment::default()
            .with("ca.crt", rig.sim.ca_pem())
            .with("PASSWORD", PASSWORD);
        let body = format!(
            "addresses: ['{}']\nuser: admin\nca_cert_file: ca.crt\npassword_env: PASSWORD",
            rig.sim.address()
        );
        let error = plan(&body, &environment).await.unwrap_err();
        assert_eq!(error.advice(), [advice], "{error}");
    }
}
