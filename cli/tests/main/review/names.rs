//! Names stay text in every format, whatever they contain.

use serde_json::json;

use super::page::browse;
use super::{Estate, list};

const NAMES: [&str; 7] = [
    "</script><img src=x onerror=document.body.remove()>",
    "<!--<script>",
    "=1+1",
    "@team, \"quoted\" & 'single'",
    "a\n```\n</details>[link](x)",
    "````",
    "b\u{1b}[31m\u{202e}\r",
];

/// A login and a table for each name. The policy is about to give all those tables to all those
/// logins.
fn estate() -> Estate {
    let quoted = NAMES.map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    let sql: String = quoted
        .iter()
        .map(|name| format!("CREATE ROLE {name} LOGIN; CREATE TABLE {name} ();"))
        .collect();
    let policy = json!({ "version": 1, "postgres": { "`<b>app": {
        "roles": { "readers": { "members": NAMES } },
        "grants": [{ "to": "readers", "privileges": "select", "tables": "public.*" }],
    }}});
    Estate::start(&sql, &policy.to_string())
}

fn escaped(name: &str) -> String {
    name.replace('\n', "\\n")
        .replace('\r', "\\r")
        .replace('\u{1b}', "\\u{1b}")
        .replace('\u{202e}', "\\u{202e}")
}

#[test]
fn in_markdown() {
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};
    let comment = estate().run(0, "plan --format markdown").stdout;
    let (mut code, mut rest, mut is_in_code) = (String::new(), String::new(), false);
    for event in Parser::new(&comment) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            Event::Text(text) if is_in_code => code += &text,
            Event::Code(text) => code += &text,
            other => rest += &format!("{other:?}"),
        }
    }
    for name in NAMES.into_iter().chain(["`<b>app"]) {
        assert!(code.contains(&escaped(name)), "{name:?} in {comment}");
    }
    for part in ["img", "script", "link", "@team", "<b>", "`"] {
        assert!(!rest.contains(part), "{part} in {rest}");
    }
}

#[test]
fn in_the_terminal_json_and_csv() {
    let estate = estate();
    let plan = estate.run(0, "apply --yes -v").stdout;
    let who = estate.run(0, "who public.* -v").stdout;
    let table = estate.run(0, "who public.* --format csv").stdout;
    for text in [&plan, &who, &table] {
        assert!(
            !text.contains(['\u{1b}', '\u{202e}', '\r']) && !text.contains("\n```"),
            "{text}"
        );
    }
    let rows: Vec<_> = csv::Reader::from_reader(table.as_bytes())
        .into_records()
        .map(Result::unwrap)
        .collect();
    assert!(
        rows.iter()
            .flatten()
            .all(|cell| !cell.starts_with(['=', '@', '+', '-']))
    );
    for name in NAMES {
        assert!(
            who.contains(&format!("  {} -> readers: select on table", escaped(name))),
            "{who}"
        );
        assert!(
            rows.iter()
                .any(|row| row[1].strip_prefix('\'').unwrap_or(&row[1]) == escaped(name)),
            "{name:?}"
        );
        let answer = estate.ask(0, "access --format json", name).json();
        let tables: Vec<_> = list(&answer["access"])
            .iter()
            .filter(|access| access["kind"] == "table")
            .collect();
        assert_eq!(tables.len(), NAMES.len());
        assert_eq!(tables[0]["path"], json!([name, "readers"]));
        let object = format!("public.\"{}\"", name.replace('"', "\"\""));
        assert_eq!(
            estate.ask(0, "who --format json", &object).json()["access"][0]["object"],
            object
        );
    }
}

#[test]
fn in_the_page() {
    let estate = estate();
    estate.run(0, "apply --yes");
    estate.sql(
        "SELECT format('GRANT DELETE ON %I TO readers, PUBLIC', relname) FROM pg_class WHERE relname ~ '^<' \\gexec",
    );
    let seen = browse(
        &estate,
        r##"type("objects", "onerror");
        all("#matrix thead button")[0].click();
        const people = texts("dialog li");
        all("#matrix tbody button")[0].click();
        report({ people, subject: texts("#subject")[0], boxes: texts(".webs title"), drift: texts(".drift td"),
            images: document.images.length, scripts: document.scripts.length });"##,
    );
    assert_eq!([&seen["images"], &seen["scripts"]], [0, 4]);
    for name in NAMES {
        assert!(
            list(&seen["people"]).contains(&json!(escaped(name))),
            "{seen:#}"
        );
        assert!(
            seen["boxes"][0].as_str().unwrap().contains(&escaped(name)),
            "{seen:#}"
        );
    }
    assert!(
        seen["subject"]
            .as_str()
            .unwrap()
            .ends_with(&format!("on table public.\"{}\" (`<b>app)", NAMES[0]))
    );
    assert!(
        list(&seen["drift"]).contains(&json!(format!("on table public.\"{}\"", NAMES[0]))),
        "{seen:#}"
    );
}
