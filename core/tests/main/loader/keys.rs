//! The keys that a backend asks for are those that load, and those of the JSON Schema.

use std::sync::Arc;

use regrant_core::backend::*;
use regrant_core::{Options, Policy, Result};
use serde_json::{Value, json};

const HOST: Key = Key::text("host", "Its address.");
const TLS: Key = Key::map("tls", "How to encrypt.");
const VERIFY: Key = Key::flag("verify", "Whether to check the certificate.");
const QUEUES: Key = Key::map("queues", "One queue.").by_name("Queues by name.");
const READERS: Key = Key::texts("readers", "Those who may read it.");
const FALLBACK: Key = Key::map("fallback", "Another queue.");

/// A system with roles and grants, but with no schemas, owners or defaults. It is never reached.
struct Flat;

impl Backend for Flat {
    fn key(&self) -> &'static str {
        "flat"
    }

    fn target(&self, mut section: Section<'_>) -> AnyTarget {
        let problems = section.fields.problems();
        section.fields.describe("One flat server.");
        section.fields.require(HOST);
        if let Some(node) = section.fields.get(TLS) {
            node.fields("`tls`", problems).boolean(VERIFY);
        }
        for (_, node) in section.fields.entries(QUEUES) {
            read_queue(node, problems);
        }
        Rules::read(&mut section, Arc::new(Flat));
        AnyTarget::new(Flat)
    }
}

fn read_queue(node: &Node, problems: &Problems) {
    let mut fields = node.fields("a queue", problems);
    fields.texts(READERS);
    if let Some(fallback) = fields.get(FALLBACK) {
        read_queue(fallback, problems);
    }
}

impl Dialect for Flat {
    fn vocabulary(&self) -> Arc<Vocabulary> {
        let mut table = Kind::new("table", "tables", Place::Top, &["select"]);
        table.has_owner = false;
        let mut vocabulary = Vocabulary::default();
        vocabulary.kinds = vec![table];
        vocabulary.selectors = vec![Selector::new("tables", &[KindId(0)])];
        vocabulary.admin_key = "admin";
        Arc::new(vocabulary)
    }

    fn principal(&self, text: &str) -> Result<String, String> {
        Ok(text.to_owned())
    }

    fn is_external(&self, _: &str) -> bool {
        false
    }

    fn signature(&self, text: &str) -> Result<String, String> {
        Ok(text.to_owned())
    }

    fn attributes(&self, _: &mut Fields<'_>) -> Attributes {
        Attributes::new()
    }
}

#[async_trait]
impl Target for Flat {
    type Facts = ();
    type Steps = ();
    type Session = Self;

    async fn connect(&self, _: Context) -> Result<Self> {
        unreachable!()
    }

    fn vocabulary(&self, _: &()) -> Arc<Vocabulary> {
        unreachable!()
    }

    fn resolve(&self, _: &Snapshot<()>, _: &Options, _: &Problems) -> Resolution {
        unreachable!()
    }

    fn render(&self, _: &(), _: &Difference<'_>, _: &Options) -> Rendered<()> {
        unreachable!()
    }
}

#[async_trait]
impl Session for Flat {
    type Facts = ();
    type Steps = ();

    async fn read(&mut self, _: &ReadRequest) -> Result<Snapshot<()>> {
        unreachable!()
    }

    async fn apply(&mut self, _: &Job<'_>, _: &(), _: &(), _: &mut Outcome) -> Result<()> {
        unreachable!()
    }
}

fn keys(map: &Value) -> String {
    let keys: Vec<&str> = map["properties"]
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect();
    keys.join(" ")
}

#[test]
fn the_schema_has_the_keys_that_a_backend_asks_for_at_any_depth() {
    let schema = Policy::schema(&[&Flat]);
    let target = &schema["properties"]["flat"]["additionalProperties"];
    assert_eq!(target["description"], "One flat server.");
    assert_eq!(target["additionalProperties"], false);
    assert_eq!(target["properties"]["host"]["description"], "Its address.");
    assert_eq!(keys(&target["properties"]["tls"]), "verify");

    let queues = &target["properties"]["queues"];
    assert_eq!(queues["description"], "Queues by name.");
    let queue = &queues["additionalProperties"];
    assert_eq!(queue["description"], "One queue.");
    assert_eq!(keys(queue), "readers fallback");
    assert_eq!(keys(&queue["properties"]["fallback"]), "readers fallback");

    // An included file may hold a part of a target, but never a part of a rule.
    assert_eq!(target["required"], Value::Null);
    assert_eq!(
        schema["definitions"]["flat-grant"]["required"],
        json!(["to"])
    );
}

#[test]
fn keys_that_mean_nothing_in_a_system_are_neither_offered_nor_read() {
    let schema = Policy::schema(&[&Flat]);
    let target = &schema["properties"]["flat"]["additionalProperties"];
    assert_eq!(
        keys(target),
        "extends vars identity account_names host tls queues scope roles grants revoke forbid"
    );
    assert_eq!(
        keys(&target["properties"]["scope"]),
        "roles except_roles except unlisted"
    );
    assert_eq!(
        keys(&target["properties"]["roles"]["additionalProperties"]),
        "external absent member_of members requestable"
    );
    assert_eq!(
        keys(&schema["definitions"]["flat-grant"]),
        "optional reason to except expires grant_option privileges tables"
    );

    let policy = json!({ "version": 1, "flat": { "app": {
        "host": "db",
        "scope": { "schemas": ["a"] },
        "profiles": {},
        "roles": { "r": { "for_schemas": ["a"] } },
        "grants": [{ "to": "r", "profile": "read", "tables": ["*"], "future": true }],
        "owners": [],
    } } });
    let error = Policy::from_json(&policy, &[&Flat])
        .unwrap_err()
        .to_string();
    for key in [
        "schemas",
        "profiles",
        "for_schemas",
        "profile",
        "future",
        "owners",
    ] {
        assert!(
            error.contains(&format!("unknown key `{key}`")),
            "{key}: {error}"
        );
    }
}
