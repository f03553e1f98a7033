//! The shapes on the Juju simulator. In each, `u1@example.com` is to consume the offer `o1`.

use anyhow::Result;
use regrant_testcontainers::juju::{Options, Simulator, Version};
use serde_json::{Value, json};

use super::{Design, Shape, Site, numbered};
use crate::juju::variables;

const OFFERS: usize = 10;
/// It is the same at each size, since every call of revokes has to read its offers' users afresh.
const LEAVING: usize = 20;

pub const SHAPES: &[Shape] = &[
    Shape {
        name: "juju-users",
        usual_size: 500,
        about: "users, each on ten offers",
        design: Design::Juju(|count| users(Version::V3_6, count)),
    },
    Shape {
        name: "jaas-users",
        usual_size: 500,
        about: "users, each on ten offers",
        design: Design::Juju(|count| users(Version::Jaas, count)),
    },
    Shape {
        name: "juju-leavers",
        usual_size: 500,
        about: "users on ten offers, and a tenth as many who are long gone",
        design: Design::Juju(|count| leavers(Version::V3_6, count)),
    },
    Shape {
        name: "jaas-leavers",
        usual_size: 500,
        about: "users on ten offers, and a tenth as many who are long gone",
        design: Design::Juju(|count| leavers(Version::Jaas, count)),
    },
];

pub struct Estate {
    version: Version,
    seed: Value,
    policy: Value,
}

impl Estate {
    pub(super) async fn start(self) -> Result<Site> {
        let options = Options::default().version(self.version);
        let controller = Simulator::start(options.seed(self.seed.to_string())).await?;
        Ok(Site {
            backend: "juju",
            policy: self.policy,
            variables: variables(&controller, self.version),
            principal: "u1@example.com",
            privilege: "consume",
            object: "own@example.com/m.o1",
            _server: Box::new(controller),
        })
    }
}

fn offers() -> Vec<String> {
    numbered("own@example.com/m.o", OFFERS)
}

fn addresses(prefix: &str, count: usize) -> Vec<String> {
    let mut users = numbered(prefix, count);
    for user in &mut users {
        user.push_str("@example.com");
    }
    users
}

fn users(version: Version, count: usize) -> Estate {
    let mut seed = json!({});
    let mut policy = json!({ "version": 1, "groups": { "staff": addresses("u", count) } });
    for offer in offers() {
        seed["offers"][&offer] = json!({});
        policy["juju"]["ops"]["offers"][&offer] = json!({ "consume": ["group:staff"] });
    }
    Estate {
        version,
        seed,
        policy,
    }
}

/// The staff have their access already. Each name that the controller does not know is checked for
/// a typo, and the policy is full of those: offboarded, expired and forbidden.
fn leavers(version: Version, count: usize) -> Estate {
    let mut estate = users(version, count);
    let leaving = addresses("leaving", LEAVING);
    let gone = addresses("gone", count / 10);
    for user in leaving.iter().chain(&gone) {
        estate.policy["people"][user] = json!({ "offboarded": true });
    }

    let mut consumers = vec![json!("group:staff")];
    let mut forbid = Vec::new();
    for user in addresses("contractor", count / 10) {
        consumers.push(json!({ "user": user, "expires": "2020-01-01" }));
        forbid.push(json!({ "who": user, "level": "consume", "offers": "own@example.com/m.*" }));
    }
    let target = &mut estate.policy["juju"]["ops"];
    target["forbid"] = json!(forbid);
    for offer in offers() {
        target["offers"][&offer]["consume"] = json!(consumers);
        for user in addresses("u", count).iter().chain(&leaving) {
            estate.seed["offers"][&offer]["users"][user] = json!("consume");
        }
    }
    estate
}
