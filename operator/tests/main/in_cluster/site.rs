//! A namespace with the chart in it, and a PostgreSQL server of its own.
//!
//! The operator runs under the chart's service account, with the arguments of the chart's pod. So
//! each test also shows that the chart's rights and admission policies let it work.

use std::io;
use std::thread;

use regrant_testcontainers::postgres::{PASSWORD, Server};
use serde_json::{Value, json};
use tokio_postgres::NoTls;

use super::operator::{Operator, eventually};
use super::release::{Release, policy, request};

pub const SHOP: &str = "accesspolicy/shop";

/// The server lacks the role `oncall` and its grant.
pub const POLICY: &str = "
version: 1
postgres:
  app:
    url_env: DATABASE_URL
    roles:
      oncall: { members: [], requestable: { by: [bob], max: 4h } }
    grants:
      - { to: oncall, privileges: [select], tables: [public.orders] }
";

/// Drift from that policy.
pub const REVOKE: &str = "REVOKE SELECT ON orders FROM oncall";

const SETUP: &str = "
    CREATE TABLE orders (id int);
    CREATE ROLE bob LOGIN PASSWORD 'bob';
    CREATE ROLE ann LOGIN PASSWORD 'ann';
";

pub struct Site<'a> {
    pub release: Release<'a>,
    pub server: Server,
}

impl<'a> Site<'a> {
    /// The Secret `shop-admin` has the server's URL. bob and ann may make requests.
    pub fn new(name: &str) -> Self {
        Self::with_values(name, &[])
    }

    pub fn with_values(name: &str, values: &[&str]) -> Self {
        let values = [&["listen.host=127.0.0.1"], values].concat();
        Self::with_release(Release::install(name, &values))
    }

    pub fn with_release(release: Release<'a>) -> Self {
        let site = Self {
            release,
            server: Server::start().unwrap(),
        };
        site.sql(SETUP);
        site.set_secret("shop-admin", json!({ "DATABASE_URL": site.url() }));
        site.release.bind("requester", "bob");
        site.release.bind("requester", "ann");
        site
    }

    pub fn url(&self) -> String {
        self.server.admin_url("postgres")
    }

    /// The pod's arguments, with any free port.
    pub fn arguments(&self) -> Vec<String> {
        let arguments = self.release.arguments().into_iter();
        arguments.map(|it| it.replace(":9090", ":0")).collect()
    }

    pub fn start_operator(&self) -> Operator {
        Operator::start(&self.release.kubeconfig(), &self.arguments(), &[])
    }

    /// Starts the operator, and waits until it has applied [`POLICY`].
    pub fn start_applying(&self) -> Operator {
        let operator = self.start_operator();
        self.set_policy("shop", json!({ "mode": "apply" }));
        self.wait_for(SHOP, "InSync");
        operator
    }

    /// Runs kubectl in the namespace. The arguments are separated by spaces.
    pub fn try_kubectl(&self, line: &str) -> io::Result<String> {
        let mut arguments = vec!["--namespace", &self.release.name];
        arguments.extend(line.split(' '));
        self.release.cluster.kubectl(&arguments)
    }

    #[track_caller]
    pub fn kubectl(&self, line: &str) -> String {
        self.try_kubectl(line).unwrap()
    }

    pub fn try_apply(&self, mut resource: Value) -> io::Result<()> {
        resource["metadata"]["namespace"] = json!(self.release.name);
        self.release.cluster.apply(&resource.to_string())
    }

    pub fn set_secret(&self, name: &str, keys: Value) {
        self.try_apply(secret(name, keys)).unwrap();
    }

    /// Creates or replaces a policy. Unless `spec` says otherwise, it is [`POLICY`] with the Secret
    /// `shop-admin`, and only a change leads to another run.
    pub fn try_set_policy(&self, name: &str, spec: Value) -> io::Result<()> {
        let mut resource = policy(name, "observe");
        resource["spec"] = json!({
            "policy": POLICY,
            "envFrom": [{ "secretRef": { "name": "shop-admin" } }],
            "interval": "1h",
        });
        self.try_apply(with_spec(resource, spec))
    }

    #[track_caller]
    pub fn set_policy(&self, name: &str, spec: Value) {
        self.try_set_policy(name, spec).unwrap();
    }

    /// Makes a request in its person's name. Unless `spec` says otherwise, it is bob's for `oncall`.
    pub fn try_ask(&self, name: &str, spec: Value) -> io::Result<String> {
        let resource = with_spec(request(name, "bob"), spec);
        let person = resource["spec"]["person"].as_str().unwrap();
        let arguments = ["create", "-f-", "-n", &self.release.name, "--as", person];
        let cluster = self.release.cluster;
        cluster.kubectl_with_input(&arguments, &resource.to_string())
    }

    #[track_caller]
    pub fn ask(&self, name: &str, spec: Value) {
        self.try_ask(name, spec).unwrap();
    }

    pub fn get(&self, resource: &str) -> Value {
        let text = self.kubectl(&format!("get {resource} --output json"));
        serde_json::from_str(&text).unwrap()
    }

    /// Waits until the status is about the latest spec, and meets `condition`.
    #[track_caller]
    pub fn wait_for_status(&self, resource: &str, condition: impl Fn(&Status) -> bool) -> Status {
        eventually(|| {
            let found = self.get(resource);
            let status = Status(found["status"].clone());
            assert!(!status.0.to_string().contains(PASSWORD), "{}", status.0);
            let is_current = status.0["observedGeneration"] == found["metadata"]["generation"];
            if is_current && condition(&status) {
                return Ok(status);
            }
            Err(format!("{resource} has {:#}", status.0))
        })
    }

    #[track_caller]
    pub fn wait_for(&self, resource: &str, reason: &str) -> Status {
        self.wait_for_status(resource, |status| status.reason() == reason)
    }

    /// Asks for a run by the annotation, and waits for its end.
    #[track_caller]
    pub fn run_now(&self, resource: &str) -> Status {
        let token = fastrand::u64(..).to_string();
        let annotation = format!("regrant.dev/reconcile-at={token}");
        self.kubectl(&format!("annotate --overwrite {resource} {annotation}"));
        self.wait_for_status(resource, |it| it.0["lastHandledReconcileAt"] == token)
    }

    #[track_caller]
    pub fn wait_for_event(&self, resource: &str, text: &str) {
        eventually(|| {
            let events = self.kubectl(&format!("events --for {resource}"));
            events.contains(text).then_some(()).ok_or(events)
        });
    }

    #[track_caller]
    pub fn sql(&self, script: &str) -> String {
        self.server.psql("postgres", script).unwrap()
    }

    #[track_caller]
    pub fn wait_for_rows(&self, query: &str, expected: &str) {
        eventually(|| {
            let rows = self.sql(query);
            (rows == expected).then_some(()).ok_or(rows)
        });
    }

    pub fn can_read_orders(&self, role: &str) -> bool {
        let query = format!(
            "SELECT has_table_privilege(oid, 'orders', 'SELECT') FROM pg_roles WHERE rolname = '{role}'"
        );
        self.sql(&query) == "t"
    }

    /// Logs bob in and makes him `oncall`, which no revoke undoes. The connection stays open until
    /// the server ends it.
    pub fn connect_bob_as_oncall(&self) {
        let url = self.server.url("bob", "bob", "postgres");
        thread::spawn(move || {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            runtime.enable_all().build().unwrap().block_on(async {
                let (client, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
                let connection = tokio::spawn(connection);
                client.batch_execute("SET ROLE oncall").await.unwrap();
                let _ = connection.await;
            });
        });
        self.wait_for_rows(BOBS_CONNECTIONS, "SET ROLE oncall");
    }

    pub fn is_bob_connected(&self) -> bool {
        !self.sql(BOBS_CONNECTIONS).is_empty()
    }
}

const BOBS_CONNECTIONS: &str = "SELECT query FROM pg_stat_activity WHERE usename = 'bob'";

pub fn secret(name: &str, keys: Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": { "name": name },
        "stringData": keys,
    })
}

fn with_spec(mut resource: Value, spec: Value) -> Value {
    for (key, value) in spec.as_object().unwrap() {
        resource["spec"][key] = value.clone();
    }
    resource
}

/// A policy's or a request's.
pub struct Status(pub Value);

impl Status {
    pub fn reason(&self) -> &str {
        self.text("/conditions/0/reason")
    }

    pub fn message(&self) -> &str {
        self.text("/conditions/0/message")
    }

    pub fn text(&self, pointer: &str) -> &str {
        let value = self.0.pointer(pointer);
        value.and_then(Value::as_str).unwrap_or_default()
    }

    /// The names of the conditions that are true.
    pub fn true_conditions(&self) -> Vec<&str> {
        let all = self.0["conditions"].as_array().unwrap().iter();
        let true_ones = all.filter(|each| each["status"] == "True");
        true_ones.map(|it| it["type"].as_str().unwrap()).collect()
    }

    #[track_caller]
    pub fn assert_says(&self, text: &str) -> &Self {
        assert!(self.message().contains(text), "{:#}", self.0);
        self
    }
}
