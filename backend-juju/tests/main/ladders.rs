//! Every move on every ladder, in every version.

use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{Rig, commands, script, text};

/// Each ladder: how a seed or a policy lists its object, the object, and its levels.
fn ladders() -> [(&'static str, Object, &'static [&'static str]); 4] {
    [
        (
            "offers: { own@ex.com/db.pg: BODY }",
            Object::offer("own@ex.com/db.pg"),
            &["none", "read", "consume", "admin"],
        ),
        (
            "models: { own@ex.com/web: BODY }",
            Object::model("own@ex.com/web"),
            &["none", "read", "write", "admin"],
        ),
        (
            "clouds: { aws: BODY }",
            Object::cloud("aws"),
            &["none", "add-model", "admin"],
        ),
        (
            "controller_access: BODY",
            Object::Controller,
            &["none", "login", "superuser"],
        ),
    ]
}

#[tokio::test]
async fn each_move_is_one_item_and_passes_through_no_other_level() {
    for (&version, (listing, object, levels)) in Version::ALL
        .iter()
        .flat_map(|version| ladders().map(|ladder| (version, ladder)))
    {
        // JAAS has no local users, and stores no `login`.
        let is_jaas = version == Version::Jaas;
        let stored = |level: &'static str| {
            Some(level).filter(|&level| level != "none" && !(is_jaas && level == "login"))
        };
        let mut moves = Vec::new();
        for (&from, &to) in levels
            .iter()
            .flat_map(|from| levels.iter().map(move |to| (from, to)))
        {
            let domains = ["", "@ex.com"].into_iter().skip(usize::from(is_jaas));
            moves.extend(domains.map(|domain| (format!("{from}.to.{to}{domain}"), from, to)));
        }
        let users: String = moves
            .iter()
            .map(|(user, ..)| format!("  {user}: {{}}\n"))
            .collect();
        let objects = if object == Object::Controller {
            String::new()
        } else {
            listing.replace("BODY", "{}")
        };
        let rig = Rig::start(version, &format!("users:\n{users}{objects}")).await;
        moves
            .iter()
            .for_each(|(user, from, _)| rig.sim.set_level(user, &object, stored(from)).unwrap());
        rig.sim.reset_history();

        let at = |level| {
            moves
                .iter()
                .filter(|(.., to)| to == level)
                .map(|(user, ..)| user)
                .collect::<Vec<_>>()
        };
        let lists: Vec<_> = levels
            .iter()
            .map(|level| format!("{level}: {:?}", at(level)))
            .collect();
        rig.converge(&listing.replace("BODY", &format!("{{ {} }}", lists.join(", "))))
            .await;

        let transcript = rig.transcript();
        for (user, from, to) in &moves {
            let case = format!("{version:?}: {user} on {object}");
            let mut history = vec![stored(from), stored(to)];
            history.dedup();
            assert_eq!(rig.sim.history(user, &object), history, "{case}");
            assert_eq!(
                rig.sim.levels(user, &object),
                Vec::from_iter(stored(to)),
                "{case}"
            );
            let items = if is_jaas {
                history.iter().flatten().count()
            } else {
                1
            };
            assert_eq!(
                transcript.matches(&format!("\"user-{user}\"")).count(),
                items * (history.len() - 1),
                "{case}"
            );
        }
        assert_eq!(
            rig.sim.changed().len(),
            moves
                .iter()
                .filter(|(_, from, to)| stored(from) != stored(to))
                .count()
        );
    }
}

#[tokio::test]
async fn the_calls_are_in_bulk_and_give_before_they_take() {
    let seed = "
users: { ann@ex.com: { access: superuser }, bob@ex.com: {}, cat@ex.com: {}, dan@ex.com: {} }
clouds: { aws: { users: { ann@ex.com: admin, bob@ex.com: add-model } } }
models: { own@ex.com/db: { users: { ann@ex.com: admin, bob@ex.com: read } } }
offers:
  own@ex.com/db.pg: { users: { ann@ex.com: admin, bob@ex.com: read, dan@ex.com: read } }
  own@ex.com/db.redis: {}
";
    let policy = "
controller_access: { superuser: cat@ex.com }
clouds: { aws: { add-model: ann@ex.com, admin: cat@ex.com } }
models: { own@ex.com/db: { write: [ann@ex.com, bob@ex.com] } }
offers:
  own@ex.com/db.pg: { read: ann@ex.com, consume: [bob@ex.com, cat@ex.com] }
  own@ex.com/db.redis: { consume: cat@ex.com }
";
    for &version in Version::ALL {
        let rig = Rig::start(version, seed).await;
        let plan = rig.plan(policy).await;
        assert_eq!((rig.writes(), rig.sim.logins()), (vec![], 1));
        let shown = format!("{}\n{}", text(&plan), script(&plan));
        rig.converge(policy).await;
        insta::assert_snapshot!(
            format!("{version:?}"),
            format!("{shown}\n{}", rig.transcript())
        );
    }
}

#[tokio::test]
async fn a_large_plan_is_split_into_calls_of_a_hundred_items() {
    let urls: Vec<String> = (0..130)
        .map(|number| format!("own@ex.com/db.o{number}"))
        .collect();
    let listed = |body: &str| {
        format!(
            "offers:\n{}",
            urls.iter()
                .map(|url| format!("  {url}: {body}\n"))
                .collect::<String>()
        )
    };
    for version in [Version::V3_6, Version::Jaas] {
        let rig = Rig::start(version, &listed("{ users: { bob@ex.com: admin } }")).await;
        let policy = listed("{ consume: bob@ex.com }");
        let per_offer = if version == Version::Jaas { 2 } else { 1 };
        assert_eq!(commands(&rig.plan(&policy).await).len(), 130 * per_offer);
        rig.converge(&policy).await;
        assert_eq!(rig.writes().len(), 2 * per_offer);
    }
}
