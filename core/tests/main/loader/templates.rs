//! Templates and variables, judged by what a policy renders as.

use insta::assert_snapshot;
use regrant_core::{Loader, Policy};

use crate::memory::World;

const ALL_TARGETS: [&str; 0] = [];

/// The policy without its heading and version, or else the error.
fn render_with(text: &str, variables: &[(&str, &str)], targets: &[&str]) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("regrant.yaml");
    std::fs::write(&path, format!("version: 1\n{text}")).unwrap();
    let backend = World::default().backend();
    let mut loader = Loader::new(&[&backend]);
    for (name, value) in variables {
        loader = loader.var(*name, *value);
    }
    let prefix = format!("{}/", folder.path().display());
    let rendered = loader.render(&path, targets);
    let rendered = rendered.map_err(|error| error.to_string().replace(&prefix, ""))?;

    std::fs::write(&path, &rendered).unwrap();
    let again = Loader::new(&[&backend]).render(&path, &ALL_TARGETS);
    assert_eq!(again.unwrap(), rendered, "it does not load as it is");
    Ok(rendered.split_once("version: 1\n\n").unwrap().1.to_owned())
}

fn render(text: &str) -> String {
    render_with(text, &[], &[]).unwrap()
}

fn error(text: &str) -> String {
    render_with(text, &[], &[]).unwrap_err()
}

#[test]
fn maps_merge_rules_add_up_and_other_values_are_replaced() {
    let text = r#"
templates:
  base:
    scope: { except: [legacy], schemas: [sales] }
    roles:
      "svc_${env}": { login: true, member_of: [reader] }
      reader: { members: [ann] }
      old: { login: true }
    grants: { to: reader, privileges: select, tables: sales.t1 }
memory:
  app:
    extends: base
    vars: { env: prod }
    scope: { except: [hr] }
    roles:
      svc_prod: { login: false }
      reader:
      old: { absent: true }
      extra:
    grants: [{ to: extra, privileges: select, tables: sales.t2 }]
"#;
    assert_snapshot!(render(text), @r"
    memory:
      app:
        scope: { except: [hr], schemas: [sales] }
        roles:
          svc_prod: { login: false, member_of: [reader] }
          reader: { members: [ann] }
          old: { absent: true }
          extra:
        grants:
          - { to: reader, privileges: select, tables: sales.t1 }
          - { to: extra, privileges: select, tables: sales.t2 }
    ");
}

#[test]
fn a_later_template_wins_and_one_that_two_extend_counts_once() {
    let text = r#"
vars: { tier: strict }
templates:
  base: { roles: { r: { members: [a] } }, grants: { to: r, privileges: select, tables: s.t } }
  loose: { extends: base, roles: { r: { members: [b] } } }
  strict: { extends: base, roles: { r: { members: [c] } } }
memory:
  app: { extends: [loose, "${tier}"] }
"#;
    assert_snapshot!(render(text), @r"
    memory:
      app:
        roles:
          r: { members: [c] }
        grants: { to: r, privileges: select, tables: s.t }
    ");
}

#[test]
fn the_nearest_variable_wins_and_may_use_others() {
    let text = r#"
vars: { a: top, b: top, c: top, d: top }
groups: { "team_${a}": ["${d}"] }
templates:
  t:
    vars: { b: template, c: template, d: template, name: "${a}_${b}_${c}_${d}_${target}" }
    roles: { "${name}": }
memory:
  app: { extends: t, vars: { c: own, d: own } }
"#;
    assert_snapshot!(render_with(text, &[("d", "given")], &[]).unwrap(), @r"
    groups:
      team_top: [given]

    memory:
      app:
        roles:
          top_template_own_given_app:
    ");
}

#[test]
fn a_value_stays_one_text() {
    let text =
        r#"memory: { app: { roles: { r: { members: ["${who}", "$${who}", "$$${who}"] } } } }"#;
    let rendered = render_with(text, &[("who", "a, b: [${c}] # *d")], &[]).unwrap();
    assert!(
        rendered.contains(r#"members: ["a, b: [$${c}] # *d", "$${who}", "$$${who}"]"#),
        "{rendered}"
    );
}

#[test]
fn one_target_renders_without_what_people_says_of_the_others() {
    let text = "
people:
  ann: { accounts: { app: a1, other: a2 }, not_on: [] }
  bob: { not_on: other }
memory: { app: {}, other: {} }";
    assert_snapshot!(render_with(text, &[], &["app"]).unwrap(), @r"
    people:
      ann:
        accounts: { app: a1 }
      bob: {}

    memory:
      app: {}
    ");
}

#[test]
fn a_mistake_in_a_template_points_at_it_and_at_the_target() {
    let text = r#"
templates:
  base:
    roles: { "svc_${env}": { logon: true } }
    grants: { to: public, privileges: select, tables: "${schema}.t1" }
memory:
  app: { extends: base, vars: { env: a, schema: sales, unused: b } }
  other: { extends: base, vars: { env: b } }
"#;
    let fixed = text.replace("env: b }", "env: b, schema: a.b }");
    let missing = text
        .replace(" { logon: true }", "")
        .replace("sales,", "seles,");
    let missing = format!("version: 1{}", missing.split("  other").next().unwrap());
    let misfit = World::shop("").plan(&missing).unwrap_err();
    let in_json = &misfit.document()["errors"][0]["message"];
    assert_snapshot!(
        [
            error(text),
            error(&fixed),
            misfit.to_string(),
            in_json.to_string()
        ]
        .join("\n")
    );
}

#[test]
fn mistakes_in_templates_and_variables() {
    let targets = [
        "memory: { app: { extends: bsae } }\ntemplates: { base: {} }",
        "memory: { app: { extends: a } }\ntemplates: { a: { extends: b }, b: { extends: a } }",
        "memory: { app: {} }\ntemplates: { a: [b] }",
        "memory: { app: { roles: { 'svc_${ENV}': } } }",
        "memory: { app: { vars: { env: a }, roles: { 'svc_${ENV}': } } }",
        "memory: { app: { roles: { 'svc_${env': } } }",
        "memory: { app: { roles: { svc_${env}: } } }",
        "memory: { app: { vars: { a: '${b}', b: '${a}' }, roles: { '${a}': } } }",
        "memory: { app: { vars: { target: a, 'b c': d, e: [f], g: } } }",
        "memory: { app: { vars: { a: b }, roles: { '${a}': , b: } } }",
        "memory: { app: {} }\ngroups: { a: ['${target}'] }",
    ];
    assert_snapshot!(targets.map(error).join("\n"));
}

#[test]
fn a_variable_from_outside_must_be_known_and_have_a_value() {
    let text = "vars: { env: dev }\nmemory: { app: { roles: { '${role}': } } }";
    let with = |name, value| render_with(text, &[("role", "r"), (name, value)], &[]);
    assert!(with("env", "prod").is_ok());
    for (name, value, cause) in [
        ("evn", "prod", "neither defines nor uses the variable `evn`"),
        ("env", "", "the variable `env` is given no value"),
        ("target", "prod", "`target` cannot be set"),
    ] {
        let error = with(name, value).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn variables_and_templates_cannot_outgrow_the_limit() {
    let mut doubling = "vars:\n  v0: aaaaaaaaaaaaaaaa\n".to_owned();
    for level in 1..15 {
        let below = format!("${{v{}}}", level - 1).repeat(10);
        doubling += &format!("  v{level}: '{below}'\n");
    }
    doubling += "memory: { app: { roles: { '${v14}': } } }";
    assert!(error(&doubling).contains("values once its variables are filled in"));

    let names = Vec::from_iter((0..5000).map(|number| format!("s.t{number}")));
    let targets = (0..1500).map(|number| format!("t{number}: {{ extends: big }}"));
    let copies = format!(
        "version: 1\ntemplates: {{ big: {{ scope: {{ except: [{}] }} }} }}\nmemory: {{ {} }}",
        names.join(", "),
        Vec::from_iter(targets).join(", ")
    );
    let refusal = Policy::parse("p", copies, &[&World::default().backend()]).unwrap_err();
    assert!(
        refusal
            .to_string()
            .contains("values once its templates are written out")
    );
}
