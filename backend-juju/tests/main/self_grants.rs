//! What an admin already has, and what it would have to grant itself.

use regrant_core::Access;
use regrant_testcontainers::juju::Version;

use crate::rig::{JUJU, Rig, parse};

const SEED: &str = "
users: { root: { access: superuser }, mia: {}, cleo: {}, otto: {} }
clouds: { aws: { users: { cleo: admin } } }
models: { admin/db: { users: { mia: admin } }, admin/web: { users: { root: read } } }
offers: { admin/db.pg: { users: { otto: admin } } }
";

/// Each level on `object` that `user` has, or could grant itself.
async fn levels(rig: &Rig, user: &str, object: &str) -> Vec<String> {
    let policy = parse("ignore: []").unwrap();
    let review = policy.review(&rig.options).await.unwrap();
    let who = review.who(object).unwrap();
    let by_object: Vec<Access> = who.iter().filter(|way| way.principal == user).collect();
    let access = review.access(user).unwrap();
    let by_user: Vec<Access> = access.iter().filter(|way| way.object == object).collect();
    assert_eq!(by_object, by_user);

    let mut levels = Vec::new();
    for way in by_object {
        assert_eq!(way.via == "self_grant", way.statement.is_some());
        levels.push(match way.statement {
            Some(statement) => format!("{} by `{statement}`", way.privilege),
            None => way.privilege.to_owned(),
        });
    }
    levels
}

#[tokio::test]
async fn a_superuser_has_everything_and_can_grant_itself_a_level_on_a_model() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        assert_eq!(
            levels(&rig, "root", "admin/web").await,
            [
                "read",
                "read",
                "write",
                "admin",
                "write by `juju grant root write admin/web`",
                "admin by `juju grant root admin admin/web`"
            ]
        );
        assert_eq!(levels(&rig, "root", "aws").await, ["add-model", "admin"]);
        for admin in ["root", "mia"] {
            assert_eq!(
                levels(&rig, admin, "admin/db.pg").await,
                ["read", "consume", "admin"]
            );
        }
        for admin in ["cleo", "otto"] {
            assert_eq!(levels(&rig, admin, "admin/db").await, [""; 0]);
        }
    }
}

#[tokio::test]
async fn an_own_level_does_not_hide_what_everyone_can_grant_itself() {
    let seed = "
users: { everyone@external: { access: superuser } }
models: { admin/db: { users: { eve@ex.com: read } } }";
    let rig = Rig::start(Version::V3_6, seed).await;
    let levels = levels(&rig, "eve@ex.com", "admin/db").await;
    assert_eq!(
        levels.last().unwrap(),
        "admin by `juju grant eve@ex.com admin admin/db`"
    );
}

#[tokio::test]
async fn a_jaas_administrator_has_every_model_and_can_join_any_group() {
    let seed = "
groups: { analysts: [bob@ex.com] }
models: { own@ex.com/db: { users: { 'group:analysts': read } } }
tuples: [{ object: user-root@ex.com, relation: administrator, target_object: controller-jimm }]";
    let rig = Rig::start(Version::Jaas, seed).await;
    assert_eq!(
        levels(&rig, "root@ex.com", "own@ex.com/db").await,
        ["read", "write", "admin"]
    );
    let policy = parse("ignore: []").unwrap();
    let review = policy.review(&rig.options).await.unwrap();
    let who = review.who("jaas-group:analysts").unwrap();
    let way = who.iter().find(|way| way.principal == "root@ex.com");
    assert_eq!(
        way.unwrap().statement.unwrap(),
        "juju jaas add-permission user-root@ex.com member group-analysts"
    );
}

#[tokio::test]
async fn why_allows_what_an_admin_has_and_names_the_level_that_another_lacks() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    let policy = parse("ignore: []").unwrap();
    let review = policy.review(&rig.options).await.unwrap();
    for (user, level, object) in [
        ("root", "write", "admin/db"),
        ("mia", "consume", "admin/db.pg"),
    ] {
        assert!(review.why(user, level, object).unwrap().is_allowed());
    }
    let why = review.why("otto", "read", "admin/db").unwrap();
    let missing = &why.iter().next().unwrap().missing;
    assert_eq!(missing[0].rule.as_deref(), Some("read: [otto]"));
}
