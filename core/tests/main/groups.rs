//! Nested groups, people from directories, and the names of their accounts.
//!
//! The directory here is a stand-in whose groups are written in its own entry.

use std::path::Path;
use std::sync::Arc;

use insta::assert_snapshot;
use regrant_core::backend::{Directory, Fields, Key, async_trait};
use regrant_core::{Error, ErrorKind, Loader, Options, Plan, Policy, Removal, Result, Snapshots};

use crate::memory::{Memory, World, block_on, options, statements};

const HAS: Key = Key::texts("has", "Its people.").by_name("Its groups.");

struct Written(Vec<(String, Vec<String>)>);

#[async_trait]
impl Directory for Written {
    fn identity(&self) -> String {
        "a stand-in".to_owned()
    }

    async fn members(&self, groups: &[&str], _: &Options) -> Result<Vec<Vec<String>>> {
        let members = |group: &&str| match self.0.iter().find(|(name, _)| name == group) {
            Some((_, members)) => Ok(members.clone()),
            None => Err(Error::new(ErrorKind::Connection, "it is down")),
        };
        groups.iter().map(members).collect()
    }
}

fn read(fields: &mut Fields<'_>, _: &Path) -> Option<Arc<dyn Directory>> {
    let mut groups = Vec::new();
    for (name, node) in fields.entries(HAS) {
        let members = node.texts(fields.problems());
        let members = members.iter().map(|member| member.value.to_owned());
        groups.push((name.value.to_owned(), members.collect()));
    }
    Some(Arc::new(Written(groups)))
}

/// The targets `app` and `other`, which are two servers.
fn backend(world: &World) -> Memory {
    let other = World::shop("");
    other.lock().server.identity = "second".to_owned();
    Memory([("app", world.clone()), ("other", other)].into())
}

fn with_people(world: &World, text: &str, options: &Options) -> Result<Policy> {
    let backend = backend(world);
    let loader = Loader::new(&[&backend]).directories(read);
    let policy = loader.parse("regrant.yaml", format!("version: 1\n{text}"))?;
    block_on(loader.read_directories(policy, options))
}

fn plan(world: &World, text: &str, options: &Options) -> Result<Plan> {
    block_on(with_people(world, text, options)?.plan(options))
}

/// A policy in which `team` is the directory's group `g`, and is in the role `r`.
fn team_of(people: &str, target: &str, rest: &str) -> String {
    format!(
        "directories: {{ corp: {{ has: {{ g: [{people}] }} }} }}
groups: {{ team: {{ from: corp, group: g }} }}
memory: {{ app: {{ roles: {{ r: {{ members: [group:team] }} }}, {target} }} }}
{rest}"
    )
}

/// Who would join a role, on a server with alice, bob and carol.
fn joiners(text: &str) -> Vec<String> {
    let plan = plan(&World::shop("role r"), text, &options()).unwrap();
    plan.targets()[0]
        .changes()
        .map(|change| change.principal)
        .collect()
}

fn error(text: &str) -> String {
    let world = World::shop("role r; role team; join team carol");
    plan(&world, text, &options()).unwrap_err().to_string()
}

#[test]
fn a_plan_says_through_which_groups_and_directory_each_member_comes() {
    let text = "
directories: { corp: { has: { Engineering: [alice] } } }
groups:
  staff: [group:office, carol, group:eng]
  office: [bob, group:eng, carol]
  eng: { from: corp, group: Engineering }
memory: { app: { roles: { r: { members: [{ role: group:staff, reason: All may read }] } } } }";
    let plan = plan(&World::shop("role r"), text, &options()).unwrap();
    let json = serde_json::to_value(&plan).unwrap();
    let changes = json["targets"][0]["changes"].as_array().unwrap().iter();
    let lines = changes.map(|change| {
        let fields = ["principal", "rule", "rule_reason", "source"];
        fields.map(|field| change[field].to_string()).join(" ")
    });
    assert_snapshot!(Vec::from_iter(lines).join("\n"), @r#"
    "alice" "regrant.yaml:8" "All may read" {"group":"staff","subgroup":"eng","directory":"corp"}
    "bob" "regrant.yaml:8" "All may read" {"group":"staff","subgroup":"office"}
    "carol" "regrant.yaml:8" "All may read" {"group":"staff"}
    "#);
    assert_snapshot!(json["directories"], @r#"[{"name":"corp","identity":"a stand-in","groups":{"Engineering":["alice"]}}]"#);
}

#[test]
fn a_rule_and_people_turn_names_into_accounts() {
    let rule = "account_names: { before: '@', lowercase: true, replace: { '.': '' }, suffix: ce }";
    let people = "people:
  bob@example.com: { accounts: { app: bob } }
  dan@example.com: { not_on: app }
  eve@example.com: { offboarded: true }";
    // `people` finds its own, in whichever case the directory has them.
    let names = "A.Li@example.com, Bob@Example.com, DAN@example.com, Eve@example.com";
    assert_eq!(joiners(&team_of(names, rule, people)), ["alice", "bob"]);
}

#[test]
fn person_names_makes_two_directories_agree() {
    let text = "
directories:
  idp: { has: { g: [Alice@example.com, alice@example.com, bob@example.com] }, person_names: { before: '@', lowercase: true } }
  hr: { has: { g: [alice] } }
groups: { a: { from: idp, group: g }, b: { from: hr, group: g } }
memory: { app: { roles: { r: { members: [group:a, group:b] } } } }";
    assert_eq!(joiners(text), ["alice", "bob"]);
}

#[test]
fn only_a_policy_itself_can_give_two_people_one_account() {
    let meant = "
groups: { team: [ann, anne] }
people: { ann: { accounts: { app: alice } }, anne: { accounts: { app: alice } } }
memory: { app: { roles: { r: { members: [group:team] } } } }";
    assert_eq!(joiners(meant), ["alice"]);

    let rule = "account_names: { before: '@' }";
    let mistakes = [
        team_of("bob@a.example, bob@b.example", rule, ""),
        team_of(
            "bob@a.example",
            rule,
            "people: { bob@b.example: { offboarded: true } }",
        ),
        team_of("bob@a.example", rule, "people: { bob: { not_on: app } }"),
        team_of(
            "alice, bob",
            "",
            "people: { alice: { accounts: { app: bob } } }",
        ),
        team_of("bob, Bob", "", ""),
    ];
    assert_snapshot!(mistakes.map(|text| error(&text)).join("\n"));
}

#[test]
fn mistakes_in_groups_and_in_what_a_directory_says() {
    let target = "\nmemory: { app: {} }";
    let mistakes = [
        format!("groups: {{ a: [group:b], b: [x, group:c], c: [group:b] }}{target}"),
        format!("groups: {{ a: [group:a] }}{target}"),
        format!("groups: {{ staff: [group:egn], eng: [x] }}{target}"),
        format!(
            "groups: {{ a: {{ from: crop, group: g }} }}\ndirectories: {{ corp: {{}} }}{target}"
        ),
        team_of("", "", ""),
        team_of(r#""bob\nalice", " bob""#, "", ""),
        team_of("'@example.com'", "account_names: { before: '@' }", ""),
        team_of("bob", "account_names: { replace: { ab: c } }", ""),
        team_of("alcie", "", ""),
        team_of("team", "", ""),
    ];
    assert_snapshot!(mistakes.map(|text| error(&text)).join("\n"));
}

#[test]
fn groups_nest_to_any_depth() {
    let chain = (0..20_000).map(|level| format!("g{level}: [group:g{}]", level + 1));
    let text = format!(
        "groups: {{ {}, g20000: [bob] }}\nmemory: {{ app: {{ roles: {{ r: {{ members: group:g0 }} }} }} }}",
        Vec::from_iter(chain).join(", ")
    );
    assert_eq!(joiners(&text), ["bob"]);
}

#[test]
fn allow_empty_excuses_emptiness_and_nothing_else() {
    let world = World::shop("role r; join r bob");
    let text = team_of("", "", "").replace("group: g", "group: g, allow_empty: true");
    assert_eq!(plan(&world, &text, &options()).unwrap().totals().revoke, 1);
    let down = plan(&world, &text.replace("g: []", "h: []"), &options()).unwrap_err();
    assert_eq!(down.to_string(), "error: directory corp: it is down");
}

#[test]
fn a_policy_whose_directory_was_not_read_is_never_planned() {
    let backend = backend(&World::shop("role r; join r bob"));
    let text = format!("version: 1\n{}", team_of("bob", "", ""));
    let unable = Policy::parse("regrant.yaml", &text, &[&backend]).unwrap_err();
    assert!(unable.to_string().contains("`Loader::directories`"));

    let policy = Loader::new(&[&backend])
        .directories(read)
        .parse("regrant.yaml", text);
    let policy = policy.unwrap();
    let snapshots = block_on(policy.snapshot(&options())).unwrap();
    for refusal in [
        block_on(policy.plan(&options())).unwrap_err(),
        block_on(policy.review(&options())).unwrap_err(),
        policy.plan_from(&snapshots, &options()).unwrap_err(),
        policy.review_from(&snapshots, &options()).unwrap_err(),
    ] {
        assert_eq!(refusal.headline(), "the directory corp has not been read");
    }
}

const DOWN: &str = "
directories: { corp: {} }
groups: { team: { from: corp, group: g } }
people: { carol: { offboarded: true } }
memory:
  app: { roles: { r: { members: [group:team] } } }
  other: { roles: { s: } }";

#[test]
fn a_directory_that_is_down_holds_up_only_what_depends_on_it() {
    let world = World::shop("role r; join r bob; join r carol");
    let stopped = plan(&world, DOWN, &options()).unwrap_err();
    assert_eq!(stopped.kind(), ErrorKind::Connection);

    let mut going_on = options();
    going_on.keep_going = true;
    let rest = plan(&world, DOWN, &going_on).unwrap();
    assert_eq!(rest.targets().len(), 1);
    assert_eq!(
        rest.failures().unwrap_err().to_string(),
        "error: target app: directory corp: it is down"
    );

    let backend = backend(&world);
    let loader = Loader::new(&[&backend]).directories(read);
    let policy = loader.parse("regrant.yaml", format!("version: 1{DOWN}"));
    let other = policy.unwrap().only(&["other"]).unwrap();
    let other = block_on(loader.read_directories(other, &options())).unwrap();
    assert_eq!(Vec::from_iter(other.targets()), ["other"]);
}

#[test]
fn a_stated_leaver_is_offboarded_while_the_directory_is_down() {
    let world = World::shop("role r; join r bob; join r carol");
    let mut options = options();
    options.only = vec![Removal::Offboarded];
    let offboarding = plan(&world, DOWN, &options).unwrap();
    let changes = Vec::from_iter(offboarding.targets()[0].changes());
    assert!(changes.len() == 2 && changes.iter().all(|change| change.principal == "carol"));
    assert!(offboarding.is_incomplete());

    // An expired membership may be one that the group still gives.
    options.only.push(Removal::Expired);
    plan(&world, DOWN, &options).unwrap_err();
}

#[test]
fn a_snapshot_holds_what_the_directory_said() {
    let world = World::shop("role r; join r carol");
    let text = team_of("alice", "", "");
    let policy = with_people(&world, &text, &options()).unwrap();
    let live = block_on(policy.plan(&options())).unwrap();
    let json = block_on(policy.snapshot(&options()))
        .unwrap()
        .to_json()
        .unwrap();

    let backend = backend(&world);
    let loader = Loader::new(&[&backend]).directories(read);
    let from = |text: &str, json: &str| {
        let snapshots = Snapshots::parse(json)?;
        let policy = loader.parse("regrant.yaml", format!("version: 1\n{text}"))?;
        loader
            .recall_directories(policy, &snapshots)?
            .plan_from(&snapshots, &options())
    };
    let later = from(&text.replace("[alice]", "[bob]"), &json).unwrap();
    assert_eq!(statements(&later), statements(&live));

    for (text, json, cause) in [
        (
            text.replace("group: g", "group: h"),
            json.clone(),
            "lacks its group `h`",
        ),
        (
            text.replace("corp", "hr"),
            json.clone(),
            "holds nothing of it",
        ),
        (
            text.clone(),
            json.replace("a stand-in", "another"),
            "is of another, and not of",
        ),
        (
            text.clone(),
            json.replace(r#"["alice"]}"#, "[]}"),
            "nobody is in the group `g`",
        ),
    ] {
        let error = from(&text, &json).unwrap_err();
        assert!(error.headline().contains(cause), "{error}");
    }
}
