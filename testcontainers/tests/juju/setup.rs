//! Starting, seeding and stopping.

use regrant_testcontainers::juju::{Error, Object, Options, Simulator, Version};

use super::client::{Client, MYSQL, start};

#[test]
fn versions_parse_from_their_names() {
    assert_eq!(
        ["2.9", "3.6", "4.0", "jaas"].map(|name| name.parse::<Version>().unwrap()),
        Version::ALL
    );
    assert!(
        "3".parse::<Version>()
            .unwrap_err()
            .to_string()
            .contains("use 2.9, 3.6, 4.0 or jaas")
    );
}

#[tokio::test]
async fn a_bad_seed_is_refused_with_the_reason() {
    for (seed, reason) in [
        ("user: {}", "unknown field"),
        ("users: { a_b: {} }", "not a valid user name"),
        ("users: { Bob: {}, bob: {} }", "declared twice"),
        ("models: { db: {} }", "not a valid owner/model"),
        ("models: { bob/db: {} }", "no user \"bob\""),
        (
            "offers: { admin/db.pg-14: {} }",
            "not a valid owner/model.offer",
        ),
        (
            "offers: { admin/db.pg: { users: { admin: write } } }",
            "no level \"write\"",
        ),
        ("groups: { ops: [] }", "need version jaas"),
        (
            "models: { admin/db: { controller: one } }",
            "need version jaas",
        ),
        ("models: { admin/db: { ssh_keys: [AAAA] } }", "is not a key"),
    ] {
        let error = Simulator::start(Options::default().seed(seed))
            .await
            .unwrap_err()
            .to_string();
        assert!(error.contains(reason), "{seed}: {error}");
    }
}

#[tokio::test]
async fn the_documented_seeds_load() {
    let page = include_str!("../../../docs/simulator-juju.md");
    let seeds: Vec<_> = page
        .split("```yaml")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    assert_eq!(seeds.len(), 2);
    for (seed, version) in seeds.into_iter().zip([Version::V3_6, Version::Jaas]) {
        Simulator::start(Options::default().version(version).seed(seed))
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn a_level_is_set_only_on_what_exists() {
    let simulator = start(Version::V3_6).await;
    for (user, url, level) in [
        ("nobody", MYSQL, "read"),
        ("bob", "admin/default.x", "read"),
        ("bob", MYSQL, "write"),
    ] {
        assert!(matches!(
            simulator.set_level(user, &Object::offer(url), Some(level)),
            Err(Error::Access(_))
        ));
    }
}

#[tokio::test]
async fn the_port_is_held_and_dropping_ends_connections() {
    let simulator = start(Version::V3_6).await;
    let same_port = Options::default().port(simulator.address().port());
    assert!(matches!(
        Simulator::start(same_port).await,
        Err(Error::Listen(_))
    ));
    let mut client = Client::user(&simulator, "admin").await;
    drop(simulator);
    assert_eq!(client.receive().await, None);
}
