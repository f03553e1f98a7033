//! The report, in a real browser.

use std::process::Command;

use serde_json::{Value, json};

use super::{Estate, POLICY, staff};

/// What every probe can use. It reports through the page's title.
const HELPERS: &str = r##"
    const all = (selector) => [...document.querySelectorAll(selector)];
    const texts = (selector) => all(selector).map((element) => element.textContent);
    const type = (id, value) => Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event("input"));
    const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const objects = () => all("#matrix tbody th").map((heading) => heading.lastChild.textContent);
    const headings = () => texts("#matrix thead b");
    const pictures = () => all("dialog[open] .path").map((path) => [...path.querySelectorAll("code")].map((box) => box.textContent));
    const words = (element) => element.textContent.trim().replace(/\s+/g, " ");
    const findings = () => Object.fromEntries(all(".findings > details").map((finding) => [
        finding.querySelector("summary").firstChild.textContent.trim(),
        [...finding.querySelectorAll(".items > li > div")].map((item) => {
            for (const list of item.querySelectorAll(".names")) list.replaceWith(` [${list.children.length}]`);
            return words(item);
        }),
    ]));
    const report = (value) => { document.title = encodeURIComponent(JSON.stringify(value)); };"##;

/// Writes the report, and runs `probe` in it after the page's own script.
pub fn browse(estate: &Estate, probe: &str) -> Value {
    estate.run(0, "report --out review.html");
    browse_written(estate, probe)
}

/// The same, for a report that has been written to `review.html`.
pub fn browse_written(estate: &Estate, probe: &str) -> Value {
    estate.write(
        "probed.html",
        &format!(
            "{}<script type=module>{HELPERS}{probe}</script>",
            estate.read("review.html")
        ),
    );
    let output =
        Command::new(std::env::var_os("REGRANT_TEST_CHROMIUM").unwrap_or("chromium".into()))
            // The sandbox does not start for root, and the only page is ours.
            .args([
                "--headless",
                "--no-sandbox",
                "--disable-background-networking",
                "--disable-component-update",
            ])
            .args([
                "--host-resolver-rules=MAP * ~NOTFOUND",
                "--no-proxy-server",
                "--no-first-run",
                "--dump-dom",
            ])
            .arg(format!(
                "--user-data-dir={}",
                estate.path("profile").display()
            ))
            .arg(estate.path("probed.html"))
            .output()
            .expect("these tests need `chromium` on PATH, or a browser in REGRANT_TEST_CHROMIUM");
    let page = String::from_utf8(output.stdout).unwrap();
    let title = page
        .split("<title>")
        .nth(1)
        .and_then(|rest| rest.split('<').next())
        .unwrap_or_default();
    let reported = percent_encoding::percent_decode_str(title)
        .decode_utf8()
        .unwrap();
    serde_json::from_str(&reported)
        .unwrap_or_else(|_| panic!("no report: {}", String::from_utf8_lossy(&output.stderr)))
}

#[test]
fn the_matrix_can_be_searched_and_a_path_opened_by_keyboard() {
    let estate = staff();
    estate.sql(
        "SELECT format('CREATE TABLE hr.many_%s ()', n) FROM generate_series(100, 219) n \\gexec",
    );
    let seen = browse(
        &estate,
        r##"const seen = {};
        type("objects", "table MANY");
        seen.first = [objects().length, texts("#status")[0]];
        document.getElementById("next").click();
        document.getElementById("next").click();
        seen.last = [objects()[0], texts("#status")[0], document.getElementById("next").disabled];
        type("objects", "table");
        type("people", "bob carol");
        seen.reached = [objects(), headings(), all("#matrix tbody button > *").map((cell) => cell.className)];
        all("#matrix [tabindex='0']")[0].focus();
        press("ArrowRight");
        document.activeElement.click();
        seen.opened = [texts("dialog[open] h2"), texts("dialog[open] figure > p"), pictures(), all("#matrix [tabindex='0']").length];
        type("objects", "no such thing");
        seen.none = texts("#status");
        seen.requests = performance.getEntriesByType("resource").length;
        report(seen);"##,
    );
    let expected = json!({
        "first": [50, "1 to 50 of 120"],
        "last": ["hr.many_200", "101 to 120 of 120", true],
        "reached": [["public.t1"], ["bob", "carol"], ["held", "switched"]],
        "opened": [
            ["carol on table public.t1 (app)"],
            ["select after SET ROLE", "only after SET ROLE reporting; regrant.yaml:10"],
            [["carol", "reporting", "public.t1"]],
            1,
        ],
        "none": ["Nothing matches"],
        "requests": 0,
    });
    assert_eq!(seen, expected);
}

#[test]
fn people_with_the_same_access_share_a_column_and_empty_rows_fold() {
    let estate = staff();
    estate.sql(
        "SELECT format('CREATE ROLE p%s LOGIN IN ROLE analysts', n) FROM generate_series(100, 249) n \\gexec
         CREATE ROLE direct LOGIN; GRANT SELECT ON t1 TO direct;
         -- The cells of these two have the same label, and other privileges.
         GRANT SELECT, INSERT ON t2 TO p100; GRANT SELECT, UPDATE ON t2 TO p101",
    );
    let seen = browse(
        &estate,
        r##"const seen = {};
        type("objects", "table");
        seen.folded = [objects(), headings(), texts("#folded:not([hidden]) span")];
        all("#matrix [tabindex='0']")[0].focus();
        document.activeElement.click();
        seen.paths = [pictures(), all("dialog[open] .names li").length];
        document.getElementById("dialog").close();
        press("ArrowUp");
        document.activeElement.click();
        seen.column = [texts("dialog[open] h2"), texts("dialog[open] li").includes("p249")];
        document.getElementById("dialog").close();
        document.getElementById("empty").click();
        seen.unfolded = objects();
        type("objects", "t1");
        seen.narrowed = headings();
        type("people", "P249");
        seen.person = headings();
        type("people", "alice bob");
        seen.named = headings();
        type("people", "analysts");
        seen.role = texts("#matrix thead button > *");
        report(seen);"##,
    );
    let expected = json!({
        "folded": [
            ["public.t1", "public.t2"],
            ["151 logins", "carol", "p100", "p101", "postgres"],
            ["3"],
        ],
        "paths": [
            [
                ["alice, bob and 148 more", "analysts", "reporting", "public.t1"],
                ["direct", "public.t1"],
            ],
            150,
        ],
        "column": [["151 logins with the same access"], true],
        "unfolded": ["hr.salaries", "public.t1", "public.t2", "pg_default", "pg_global"],
        "narrowed": ["153 logins", "carol", "postgres"],
        "person": ["p249"],
        "named": ["2 people"],
        "role": ["152 logins", "analysts"],
    });
    assert_eq!(seen, expected);
}

#[test]
fn the_page_has_findings_roles_and_drift() {
    let estate = staff();
    estate.sql(
        "GRANT SELECT ON t2 TO PUBLIC; GRANT DELETE ON t1 TO reporting; CREATE ROLE stray; GRANT UPDATE ON t1 TO stray",
    );
    let soon =
        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(20 * 24)).strftime("%Y-%m-%d");
    estate.write(
        "regrant.yaml",
        &POLICY.replace("public.t1", &format!("public.t1, expires: {soon}")),
    );
    let seen = browse(
        &estate,
        r##"report({ ...findings(), boxes: texts(".webs text"), arrows: all(".webs path").length, drift: texts(".drift td") });"##,
    );
    let has = |finding: &str, item: &str| {
        assert!(
            super::list(&seen[finding]).contains(&json!(item)),
            "{seen:#}"
        )
    };
    has("Superusers", "postgres can log in");
    has("Grants to everyone", "public: select on table public.t2");
    has(
        "Unmanaged roles with access",
        "public, stray (holds access in scope)",
    );
    has(
        "Expiring within 30 days",
        &format!("{soon} 00:00 UTC: a rule for reporting (regrant.yaml:10)"),
    );
    assert_eq!(
        seen["boxes"],
        json!(["alice, bob", "analysts", "carol", "reporting"])
    );
    assert_eq!(seen["arrows"], 3);
    assert_eq!(
        seen["drift"],
        json!([
            "revoke",
            "reporting",
            "delete",
            "on table public.t1",
            "not in the policy"
        ])
    );
}

#[test]
fn the_page_shows_who_gained_and_lost_what_since_a_snapshot() {
    let estate = staff();
    estate.run(0, "snapshot --out old.json");
    let mut old: Value = serde_json::from_str(&estate.read("old.json")).unwrap();
    old["taken_at"] = json!("2020-03-01T09:00:00Z");
    estate.write("old.json", &old.to_string());
    estate.sql(
        r#"CREATE VIEW "<b>pay" AS SELECT amount FROM hr.salaries; GRANT SELECT ON "<b>pay" TO alice;
           REVOKE analysts FROM bob"#,
    );
    estate.run(0, "snapshot --out new.json");
    estate.run(0, "report --out review.html --since old.json");
    let seen = browse_written(
        &estate,
        r##"report({ times: texts("#changes > p b"), verdicts: texts("#changes h3"),
            rows: all(".changes tbody tr").map((row) => [...row.querySelectorAll("code, li > div")].map(words)) });"##,
    );
    assert_eq!(seen["verdicts"], json!(["app access changed"]));
    let rows = json!([
        [
            "alice",
            r#"gains select on view public."<b>pay""#,
            r#"gains select on table hr.salaries (through view public."<b>pay"; only amount)"#,
        ],
        ["postgres", r#"gains all on view public."<b>pay""#],
        ["bob", "loses select on table public.t1"],
    ]);
    assert_eq!(seen["rows"], rows);

    assert_eq!(seen["times"][0], "2020-03-01 09:00:00 UTC");

    // Between two files it needs no server.
    let new: Value = serde_json::from_str(&estate.read("new.json")).unwrap();
    let new: jiff::Timestamp = new["taken_at"].as_str().unwrap().parse().unwrap();
    let new = new.strftime("%Y-%m-%d %H:%M:%S UTC");
    let Estate { server, project } = estate;
    drop(server);
    project.run(
        0,
        "report --out review.html --since old.json --from new.json",
    );
    let page = project.read("review.html");
    assert!(page.contains(&format!(
        "from <b>2020-03-01 09:00:00 UTC</b> to <b>{new}</b>"
    )));
    assert!(page.contains("loses select on table public.t1"));

    project.run(0, "report --out same.html --since new.json --from new.json");
    assert!(project.read("same.html").contains(">no change<"));
    project.write(
        "other.json",
        &project.read("old.json").replacen("\"app\"", "\"gone\"", 1),
    );
    project.run(
        0,
        "report --out other.html --since other.json --from new.json",
    );
    assert_eq!(
        project.read("other.html").matches(">not compared<").count(),
        2
    );

    for (arguments, complaint) in [
        (
            "--out x.html --since new.json --from old.json",
            "new.json was taken after",
        ),
        (
            "--out old.json --since old.json",
            "would overwrite the snapshot",
        ),
        ("--out x.html --since review.html", "review.html"),
    ] {
        project
            .run(1, &format!("report {arguments}"))
            .says(complaint);
    }
    assert!(!project.path("x.html").exists());
}
