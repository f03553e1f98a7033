//! Answers that real servers give and that a client would not expect. Each was read from the source
//! of Juju or JIMM.

use std::fs;

use regrant_core::{ErrorKind, Policy};
use regrant_juju::Juju;
use regrant_testcontainers::juju::{self, Object, PASSWORD, Version};

use crate::rig::{
    JUJU, Rig, any_hazard, assert_has, document, hazards, incomplete, offboarding, only, parse,
    text,
};

fn prod() -> Object {
    Object::model("alice@example.com/prod")
}

#[tokio::test]
async fn a_superuser_needs_no_grant_on_a_model() {
    let seed = "users: { alice: {}, bob: {} }\nmodels: { alice/prod: { users: { eve@example.com: write } } }";
    let model = Object::model("alice/prod");
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        assert_has(
            &rig.import().await,
            "alice/prod: { admin: [alice], write: [eve@example.com]",
        );
        let record = rig.converge(&offboarding("eve@example.com")).await;
        assert!(!record.is_incomplete(), "{version:?}");
        assert_eq!(rig.sim.level("eve@example.com", &model), None);

        rig.converge("models: { alice/prod: { write: [bob] } }")
            .await;
        assert_eq!(rig.sim.level("bob", &model), Some("write"));
        assert_eq!(rig.sim.history("admin", &model), [None]);
    }
}

#[tokio::test]
async fn jaas_calls_its_superuser_an_administrator() {
    let rig = Rig::start(Version::Jaas, "groups: { oncall: [bob@example.com] }").await;
    let record = rig.converge(&offboarding("bob@example.com")).await;
    assert!(!record.is_incomplete());
    assert_eq!(rig.sim.members(&Object::group("oncall")), Some(Vec::new()));
}

#[tokio::test]
async fn an_address_and_its_rewritten_form_are_one_person() {
    const STORED: &str = "john-doe833295@example.com";
    let seed = format!(
        "models: {{ alice@example.com/prod: {{ users: {{ {STORED}: write }} }}, {STORED}/own: {{}} }}"
    );
    let rig = Rig::start(Version::Jaas, &seed).await;
    let policy = "models:
  alice@example.com/prod: { read: john_doe@example.com }
  john_doe@example.com/own: { write: bob@example.com }";
    rig.converge(policy).await;
    assert_eq!(
        rig.sim.history(STORED, &prod()),
        [Some("write"), Some("read")]
    );

    let review = parse(policy).unwrap().review(&rig.options).await.unwrap();
    assert!(
        review
            .access("john_doe@example.com")
            .unwrap()
            .iter()
            .any(|access| access.principal == STORED)
    );
    let twice = format!(
        "models: {{ alice@example.com/prod: {{ read: john_doe@example.com, write: {STORED} }} }}"
    );
    assert_has(&rig.refusal(&twice).await, "is named at two levels");

    rig.converge(&offboarding("john_doe@example.com")).await;
    assert_eq!(rig.sim.tuples_of(STORED), [""; 0]);

    for version in JUJU {
        let rig = Rig::start(version, "models: { admin/db: {} }").await;
        let refusal = rig
            .refusal("models: { admin/db: { read: john_doe@example.com } }")
            .await;
        assert_has(&refusal, "`john_doe@example.com` is not a Juju user name");
    }
}

#[tokio::test]
async fn every_tuple_of_a_leaver_goes() {
    let seed = "
models: { alice@example.com/prod: { controller: prod-1 } }
tuples:
  - { object: user-bob@example.com, relation: administrator, target_object: controller-prod-1 }
  - { object: user-cat@example.com, relation: administrator, target_object: controller-prod-1 }
stale_tuples:
  - { object: 'user:bob@example.com', relation: writer, target_object: 'model:00000000-0000-4000-8000-00000000dead' }";
    let rig = Rig::start(Version::Jaas, seed).await;
    let record = rig.converge(&offboarding("bob@example.com")).await;
    assert!(!record.is_incomplete());
    assert_eq!(rig.sim.tuples_of("bob@example.com"), [""; 0]);
    assert_eq!(
        rig.sim.tuples_of("cat@example.com"),
        ["administrator controller-prod-1"]
    );
    insta::assert_snapshot!(rig.transcript());
}

#[tokio::test]
async fn not_found_from_an_offer_listing_is_not_taken_for_no_offers() {
    let seed = "
models: { carol@external/work: { offer_listing_fails: true, users: { eve@example.com: read } } }
offers:
  carol@external/work.db: { users: { eve@example.com: consume } }
  admin/db.pg: { users: { eve@example.com: consume } }";
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        let record = rig.converge(&offboarding("eve@example.com")).await;
        assert_has(
            &record.targets()[0].incomplete().concat(),
            "the offers of model carol@external/work cannot be read",
        );
        assert_eq!(
            rig.sim
                .level("eve@example.com", &Object::offer("admin/db.pg")),
            None
        );
        assert_eq!(
            rig.sim
                .level("eve@example.com", &Object::model("carol@external/work")),
            None
        );
        assert!(
            rig.plan(&offboarding("eve@example.com"))
                .await
                .is_incomplete()
        );

        let refusal = rig.refusal("offers: { carol@external/work.db: {} }").await;
        assert_has(
            &refusal,
            "the offers of model carol@external/work cannot be read",
        );
        assert_has(&rig.import().await, "carol@external/work cannot be read");
    }
}

#[tokio::test]
async fn a_stale_tuple_is_passed_over_and_paging_goes_on() {
    let seed = "
max_page_size: 2
models: { alice@example.com/prod: { users: { bob@example.com: write } } }
stale_tuples:
  - { object: 'user:alice@example.com', relation: administrator, target_object: 'model:00000000-0000-4000-8000-00000000dead' }";
    let rig = Rig::start(Version::Jaas, seed).await;
    let imported = rig.import().await;
    let (notes, policy) = imported.split_once("version: 1").unwrap();
    assert_has(notes, "dead");
    assert_has(
        policy,
        "alice@example.com/prod: { admin: [alice@example.com], write: [bob@example.com]",
    );
    assert!(!policy.contains("dead"), "{policy}");

    let plan = rig.plan(&offboarding("bob@example.com")).await;
    assert_has(&text(&plan), "JAAS has tuples about things that are gone");
    assert!(
        !rig.converge(&offboarding("bob@example.com"))
            .await
            .is_incomplete()
    );
    assert_eq!(rig.sim.level("bob@example.com", &prod()), None);
    assert_eq!(rig.sim.tuples_of("alice@example.com").len(), 2);
}

#[tokio::test]
async fn jaas_needs_an_administrator_even_for_ones_own_model() {
    let seed =
        "service_accounts: { team: { secret: s3cret } }\nmodels: { team@serviceaccount/app: {} }";
    let policy = "models: { team@serviceaccount/app: { read: [bob@example.com] } }";
    let mut rig = Rig::start(Version::Jaas, seed).await;
    rig.options.for_logins = vec!["team@serviceaccount".to_owned()];
    let for_login = rig.try_plan(policy).await.unwrap_err().to_string();
    rig.options.for_logins.clear();
    let rig = rig
        .with("JUJU_CLIENT_ID", "team")
        .with("JUJU_CLIENT_SECRET", "s3cret");
    for error in [for_login, rig.refusal(policy).await] {
        assert_has(&error, "team@serviceaccount is no JAAS administrator");
        assert!(!error.contains("does not administer"), "{error}");
    }
}

#[tokio::test]
async fn a_backing_controller_that_is_down_matters_only_for_live_relations() {
    let seed = "
controllers: { far: { down: true } }
models:
  alice@example.com/prod: { users: { bob@example.com: write } }
  alice@example.com/old: { controller: far }
offers: { alice@example.com/old.pg: { users: { cat@example.com: consume, bob@example.com: read } } }";
    let rig = Rig::start(Version::Jaas, seed).await;
    rig.import().await;
    rig.converge("offers: { '*/*.*': { admin: cat@example.com, read: bob@example.com } }")
        .await;
    assert_eq!(
        rig.count_calls("ListApplicationOffers") + rig.count_calls("ListModels"),
        0
    );
    assert!(
        !rig.converge(&offboarding("bob@example.com"))
            .await
            .is_incomplete()
    );
    assert_eq!(rig.sim.tuples_of("bob@example.com"), [""; 0]);

    let plan = rig.plan(&offboarding("cat@example.com")).await;
    assert_eq!(hazards(&plan), ["suspend-relations"]);
    assert_has(
        &text(&plan),
        "the offers of model alice@example.com/old cannot be read",
    );
    assert_eq!(incomplete(&plan), [""; 0]);
    plan.apply(&any_hazard()).await.unwrap();
    assert_eq!(rig.sim.tuples_of("cat@example.com"), [""; 0]);
}

#[tokio::test]
async fn under_a_private_ca_the_host_or_jujus_own_name_will_do() {
    let folder = tempfile::tempdir().unwrap();
    for (certified, dialled, is_trusted) in [
        ("127.0.0.1", "127.0.0.1", true),
        ("localhost", "localhost", true),
        ("juju-apiserver", "localhost", true),
        ("localhost", "127.0.0.1", false),
        ("jaas.example.com", "localhost", false),
    ] {
        let options = juju::Options::default().certificate_name(certified);
        let rig = only(
            Rig::start_with(Version::Jaas, options).await,
            &[("SECRET", PASSWORD)],
        );
        fs::write(folder.path().join("ca.pem"), rig.sim.ca_pem()).unwrap();
        let keys = format!(
            "addresses: ['{dialled}:{}']\nca_cert_file: ca.pem\nclient_id: regrant\nclient_secret_env: SECRET",
            rig.sim.address().port()
        );
        let policy = Policy::parse(
            folder.path().join("regrant.yaml"),
            document(&keys),
            &[&Juju],
        );
        match policy.unwrap().plan(&rig.options).await {
            Ok(_) => assert!(is_trusted, "{certified} for {dialled}"),
            Err(error) => {
                assert!(!is_trusted, "{certified} for {dialled}: {error}");
                assert_eq!(error.kind(), ErrorKind::Connection);
                assert_has(&error.to_string(), "cannot trust the controller");
                assert_eq!(rig.sim.calls(), []);
            }
        }
    }
}
