use crate::rig::*;
use regrant_testcontainers::juju::{self, Version};
#[tokio::test]
async fn dump_calls() {
    let seed = "users: { mal: {}, eve@ex.com: {} }\nclouds: { aws: { users: { mal: admin } } }\nmodels: { admin/db: { users: { mal: write } } }\noffers: { admin/db.pg: { users: { mal: admin, eve@ex.com: admin } } }";
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        rig.sim.set_level("eve@ex.com", &juju::Object::Controller, None).unwrap();
        rig.converge("controller_access: { login: eve@ex.com }\nclouds: { aws: { admin: eve@ex.com } }\nmodels: { admin/db: { read: eve@ex.com } }\noffers: { admin/db.pg: { read: eve@ex.com } }\n---\npeople: { mal: { offboarded: true } }").await;
        let mut calls = rig.sim.calls();
        let other = Rig::start(version, seed).await.with("JUJU_USERNAME", "mal");
        other.plan("offers: { admin/db.pg: {} }").await;
        calls.extend(other.sim.calls());
        let json: Vec<_> = calls.iter().map(|c| serde_json::json!([c.facade, c.version, c.method, c.params])).collect();
        std::fs::write(format!("/tmp/juju-next/calls-{version:?}.json"), serde_json::to_string(&json).unwrap())
            .unwrap();
    }
}
#[tokio::test]
async fn measure_once() {
    let listed = |body: &str| {
        format!(
            "offers:\n{}",
            (0..1000).map(|n| format!("  own@ex.com/m{}.o{}: {body}\n", n / 10, n % 10)).collect::<String>()
        )
    };
    for &version in Version::ALL {
        let options = juju::Options::default()
            .seed(listed("{ users: { bob@ex.com: consume } }"))
            .latency(std::time::Duration::from_millis(20));
        let rig = Rig::start_with(version, options).await;
        let policy = listed("{ consume: bob@ex.com }");
        let mut times = vec![];
        for _ in 0..5 {
            rig.sim.reset_calls();
            let start = std::time::Instant::now();
            assert!(rig.plan(&policy).await.is_empty());
            times.push(start.elapsed().as_millis());
        }
        println!("{version:?} {times:?} ms, {} requests, {} logins", rig.sim.calls().len(), rig.sim.logins());
    }
}
