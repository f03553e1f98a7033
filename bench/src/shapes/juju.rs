//! The shapes on the Juju simulator. In each, `u1@example.com` is to consume the offer `o1`.

use anyhow::Result;
use regrant_testcontainers::juju::{Options, Simulator, Version};
use serde_json::json;

use super::{Design, Shape, Site, numbered};
use crate::juju::variables;

const OFFERS: usize = 10;

pub const SHAPES: &[Shape] = &[
    Shape {
        name: "juju-users",
        usual_size: 500,
        about: "users, each on ten offers",
        design: Design::Juju(|users| Estate {
            version: Version::V3_6,
            users,
        }),
    },
    Shape {
        name: "jaas-users",
        usual_size: 500,
        about: "users, each on ten offers",
        design: Design::Juju(|users| Estate {
            version: Version::Jaas,
            users,
        }),
    },
];

pub struct Estate {
    version: Version,
    users: usize,
}

impl Estate {
    pub(super) async fn start(self) -> Result<Site> {
        let mut users = numbered("u", self.users);
        for user in &mut users {
            user.push_str("@example.com");
        }
        let mut seed = json!({});
        let mut offers = json!({});
        for offer in numbered("own@example.com/m.o", OFFERS) {
            seed["offers"][&offer] = json!({});
            offers[offer] = json!({ "consume": "group:staff" });
        }
        let options = Options::default().version(self.version);
        let controller = Simulator::start(options.seed(seed.to_string())).await?;
        Ok(Site {
            backend: "juju",
            policy: json!({
                "version": 1,
                "groups": { "staff": users },
                "juju": { "ops": { "offers": offers } },
            }),
            variables: variables(&controller, self.version),
            principal: "u1@example.com",
            privilege: "consume",
            object: "own@example.com/m.o1",
            _server: Box::new(controller),
        })
    }
}
