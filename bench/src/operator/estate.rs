//! Twenty PostgreSQL servers of ten databases each, with a policy and a Secret for each database.

use std::net::TcpListener;

use anyhow::Result;
use regrant_testcontainers::postgres::Server;
use serde_json::{Value, json};

pub const SERVERS: usize = 20;
const DATABASES_ON_A_SERVER: usize = 10;
pub const TABLES_IN_A_DATABASE: usize = 100;

pub struct Estate {
    pub servers: Vec<Server>,
    pub policies: Vec<Policy>,
    /// The server that is down. It never answers, which costs a client more than a refusal does.
    _silent: TcpListener,
}

pub struct Policy {
    pub name: String,
    pub text: String,
    pub url: String,
    pub is_reachable: bool,
}

impl Estate {
    /// The servers have their tables and the login `bob`, and none of the policies' roles.
    pub fn start() -> Result<Self> {
        let silent = TcpListener::bind("127.0.0.1:0")?;
        let mut servers = Vec::new();
        for _ in 1..SERVERS {
            let server = Server::start()?;
            create_databases(&server)?;
            servers.push(server);
        }

        let mut policies = Vec::new();
        for number in 0..DATABASES_ON_A_SERVER {
            let database = format!("db{number}");
            // The silent server's names sort first, so that its policies get the first turns.
            policies.push(Policy {
                name: format!("down-{database}"),
                text: policy_text(&database),
                url: format!("postgres://admin:bench@{}/{database}", silent.local_addr()?),
                is_reachable: false,
            });
            for (index, server) in servers.iter().enumerate() {
                policies.push(Policy {
                    name: format!("server{index}-{database}"),
                    text: policy_text(&database),
                    url: server.admin_url(&database),
                    is_reachable: true,
                });
            }
        }
        Ok(Self {
            servers,
            policies,
            _silent: silent,
        })
    }

    /// Every Secret and policy, as one list for kubectl.
    pub fn resources(&self) -> Value {
        let mut items = Vec::new();
        for policy in &self.policies {
            items.push(json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": { "name": policy.name },
                "stringData": { "DATABASE_URL": policy.url },
            }));
            items.push(json!({
                "apiVersion": "regrant.dev/v1alpha1",
                "kind": "AccessPolicy",
                "metadata": { "name": policy.name },
                "spec": {
                    "policy": policy.text,
                    "envFrom": [{ "secretRef": { "name": policy.name } }],
                    "mode": "apply",
                },
            }));
        }
        json!({ "apiVersion": "v1", "kind": "List", "items": items })
    }
}

fn create_databases(server: &Server) -> Result<()> {
    let mut script = format!(
        r"CREATE ROLE bob LOGIN PASSWORD 'bench';
          CREATE DATABASE db0;
          \c db0
          SELECT format('CREATE TABLE t%s (id int)', n)
          FROM generate_series(1, {TABLES_IN_A_DATABASE}) AS n \gexec
          \c postgres
        "
    );
    for number in 1..DATABASES_ON_A_SERVER {
        script += &format!("CREATE DATABASE db{number} TEMPLATE db0;\n");
    }
    server.psql("postgres", &script)?;
    Ok(())
}

fn policy_text(database: &str) -> String {
    format!(
        "version: 1
postgres:
  app:
    roles:
      {database}_reader:
      {database}_oncall: {{ members: [], requestable: {{ by: [bob], max: 1h }} }}
    grants:
      - {{ to: {database}_reader, privileges: select, tables: 'public.*' }}
      - {{ to: {database}_oncall, privileges: [select, update], tables: 'public.*' }}
"
    )
}
