//! Large policies load, and hostile ones are refused at once.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use regrant_core::Policy;
use regrant_core::backend::is_unprintable;

use super::load;
use crate::memory::{World, policy};

const HEAD: &str = "version: 1\nmemory: { app: {} }\n";

fn refusal(files: &[(&str, &str)]) -> String {
    let error = load(&World::default(), files).unwrap_err();
    assert!(error.len() < 4000, "the error quotes too much");
    error
}

fn headline(text: &str) -> String {
    refusal(&[("regrant.yaml", text)])
        .lines()
        .next()
        .unwrap()
        .to_owned()
}

/// `count` items, in which `#` stands for each one's number.
fn numbered(item: &str, count: usize) -> String {
    (0..count)
        .map(|at| item.replace('#', &at.to_string()))
        .collect::<Vec<_>>()
        .join(", ")
}

/// A short text that counts as a little more than `thousands` thousand values.
fn ballast(thousands: usize) -> String {
    format!(
        "x-a: &a [{}]\nx-b: [{}]\n",
        numbered("a", 999),
        numbered("*a", thousands)
    )
}

/// Loads a policy that includes `pattern`, from a folder that `fill` prepares.
fn load_including(pattern: &str, fill: impl FnOnce(&Path)) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    fill(folder.path());
    let text = format!("{HEAD}include: {pattern}");
    let policy = Policy::parse(
        folder.path().join("regrant.yaml"),
        text,
        &[&World::default().backend()],
    );
    let policy = policy.map_err(|error| error.to_string())?;
    Ok(policy
        .files()
        .skip(1)
        .map(|path| path.strip_prefix(&folder).unwrap().display().to_string())
        .collect())
}

#[test]
fn an_included_file_that_is_empty_is_an_error() {
    let root = format!("{HEAD}include: teams/*.yaml");
    for empty in [
        "",
        " \r\n\n",
        "# Nothing yet.\n",
        "\u{feff}",
        "---\n",
        "---\n...\n---\n",
        "null",
        "~",
        "{}",
        "--- {}\n",
    ] {
        let error = refusal(&[
            ("regrant.yaml", &root),
            ("teams/a.yaml", "groups: { a: b }"),
            ("teams/b.yaml", empty),
        ]);
        assert!(
            error.starts_with("error: the included file teams/b.yaml is empty"),
            "{empty:?}: {error}"
        );
        assert!(error.contains("write `version: 1` in it"), "{error}");
    }
    load(
        &World::default(),
        &[("regrant.yaml", &*root), ("teams/b.yaml", "version: 1")],
    )
    .unwrap();
}

#[test]
fn links_that_loop_give_each_file_once() {
    let fill = |folder: &Path| {
        fs::create_dir_all(folder.join("x/.hidden")).unwrap();
        fs::create_dir(folder.join("elsewhere")).unwrap();
        for (link, target) in [
            ("a", "."),
            ("b", "."),
            ("self", "self"),
            ("out", "../elsewhere"),
        ] {
            symlink(target, folder.join("x").join(link)).unwrap();
        }
        for file in ["x/one.yaml", "x/.hidden/no.yaml", "elsewhere/two.yaml"] {
            fs::write(folder.join(file), "version: 1").unwrap();
        }
    };
    assert_eq!(
        load_including("x/**/*.yaml", fill).unwrap(),
        ["x/one.yaml", "x/out/two.yaml"]
    );
    assert_eq!(
        load_including(&format!("x/{}one.yaml", "*/".repeat(30)), fill)
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn a_device_is_not_included() {
    assert!(
        load_including("/dev/null", |_| {})
            .unwrap_err()
            .starts_with("error: /dev/null is not a regular file")
    );
}

#[test]
fn files_and_the_search_for_them_are_bounded() {
    let fill = |folder: &Path| {
        (0..=10_000).for_each(|at| fs::write(folder.join(format!("f{at}")), "").unwrap())
    };
    assert!(
        load_including("f*", fill)
            .unwrap_err()
            .starts_with("error: the policy has more than 10000 files")
    );
    let error = load_including(&format!("[{}]", numbered("f1?", 200)), fill).unwrap_err();
    assert!(
        error.contains("patterns look at more than 1000000 files and folders"),
        "{error}"
    );
}

#[test]
fn the_bytes_of_all_files_add_up() {
    let fill = |folder: &Path| {
        fs::write(
            folder.join("a"),
            format!("version: 1 #{}", "-".repeat(1 << 20)),
        )
        .unwrap();
        fs::File::create(folder.join("b"))
            .unwrap()
            .set_len(255 << 20)
            .unwrap();
    };
    let error = load_including("[a, b]", fill).unwrap_err();
    assert!(
        error.contains("/b, the policy's files are larger than the limit of 256 MiB"),
        "{error}"
    );
}

#[test]
fn the_values_of_all_files_add_up() {
    let (root, part) = (format!("{HEAD}include: part*"), ballast(2600));
    load(
        &World::default(),
        &[("regrant.yaml", &root), ("part1", &part)],
    )
    .unwrap();
    let error = refusal(&[
        ("regrant.yaml", &root),
        ("part1", &part),
        ("part2", &part),
        ("part3", &part),
    ]);
    assert!(
        error.starts_with("error: aliases make the input larger than 5000000 values\n --> part2:"),
        "{error}"
    );
    assert!(error.ends_with("the policy has 1 error"), "{error}");
}

#[test]
fn plain_values_count_by_the_room_that_they_take() {
    let merges = format!(
        "{}{{ {} }}{}",
        "{ <<: ".repeat(20),
        numbered("k#: a", 1000),
        " }".repeat(20)
    );
    for value in [
        numbered("a", 10_000),
        "a".repeat(400_000),
        "a.".repeat(30_000),
        "a?".repeat(10_000),
        merges,
    ] {
        let text = format!("{}x-c: [{value}]", ballast(4990));
        assert_eq!(
            headline(&text),
            "error: the input has more than 5000000 values"
        );
    }
    let flat = format!("x-a: [{}]", "a,".repeat(15_000_001));
    assert_eq!(
        headline(&flat),
        "error: the input has more than 15000000 lines and commas"
    );
}

#[test]
fn what_the_loader_multiplies_is_bounded() {
    let roles = policy(&format!(
        "roles: {{ {} }}",
        numbered("r#: { members: group:all }", 3000)
    ));
    let groups = format!("{roles}\ngroups: {{ all: [{}] }}", numbered("u#", 3000));
    assert!(
        headline(&groups).ends_with("more than 5000000 values once its groups are written out")
    );

    let (names, schemas) = (numbered("write", 2000), numbered("s#", 2000));
    let profiles = policy(&format!(
        "grants: {{ to: public, profile: [{names}], schemas: [{schemas}] }}"
    ));
    assert!(headline(&profiles).ends_with("once its profiles are written out"));

    let targets = |count| format!("version: 1\nmemory: {{ {} }}\n", numbered("t#: {}", count));
    let leavers = format!(
        "{}people: {{ {} }}",
        targets(2000),
        numbered("u#: { offboarded: true }", 3000)
    );
    assert!(headline(&leavers).ends_with("once its offboarded people are counted for each target"));
    assert_eq!(
        headline(&targets(2001)),
        "error: the policy has more than 2000 targets"
    );
}

#[test]
fn mistakes_that_aliases_repeat_stop_the_reading() {
    let rule = format!(
        "x-rule: &rule {{ to: public, privileges: [{}], tables: s.t }}\n",
        numbered("selec#", 1000)
    );
    let text = rule + &policy(&format!("grants: [{}]", numbered("*rule", 4000)));
    let error = load(&World::default(), &[("regrant.yaml", text)]).unwrap_err();
    assert!(
        error.contains(
            "error: reading stopped here, after more than 10000 mistakes and their repeats"
        )
    );
    assert!(
        error.ends_with("the policy has 1001 errors; the first 200 are shown"),
        "{:?}",
        error.lines().last()
    );
}

#[test]
fn a_huge_value_is_not_quoted_whole() {
    let name = format!("postgres://ann:hunter2@host/{}", "://:@".repeat(100_000));
    let error = refusal(&[(
        "regrant.yaml",
        &policy(&format!(
            "grants: {{ to: public, privileges: '{name}', tables: s.t }}"
        )),
    )]);
    assert!(
        error.contains("postgres://ann:***") && !error.contains("hunter2"),
        "{error}"
    );
}

#[test]
fn no_control_character_reaches_an_error_raw() {
    for odd in [
        '\u{1b}', '\u{7}', '\u{7f}', '\u{85}', '\u{9b}', '\u{2028}', '\u{202e}', '\u{2066}',
    ] {
        let (name, escaped) = (
            format!("part{odd}\n.yaml"),
            format!("\\u{:04x}", u32::from(odd)),
        );
        let root = format!("{HEAD}include: part*\ngroups: {{ \"a{escaped}\": b }}");
        let parts = [
            format!("groups: {{ \"a{escaped}\": c }}"),
            format!("\"key{escaped}\": 1"),
            format!("a{odd}: [b # {odd}"),
            format!("people: {{ \"{odd}\": {{ not_on: \"{odd}\" }} }}"),
            String::new(),
        ];
        for part in parts {
            let error = refusal(&[("regrant.yaml", &root), (&name, &part)]);
            assert!(
                !error.contains(|character| character != '\n' && is_unprintable(character)),
                "{error:?}"
            );
            assert!(
                error.contains(&format!("part{}\\n.yaml", odd.escape_default())),
                "{error}"
            );
        }
    }
}

#[test]
fn a_million_names_load() {
    let text = policy(&format!(
        "grants: {{ to: public, privileges: select, tables: [{}] }}",
        numbered("s.t#", 1_000_000)
    ));
    assert_eq!(
        load(&World::default(), &[("regrant.yaml", text)])
            .unwrap()
            .targets()
            .count(),
        1
    );
}

#[test]
fn a_policy_of_50_megabytes_loads() {
    let name = "a_table_with_a_name_of_the_length_that_generated_schemas_have";
    let rule = |at| {
        format!(
            "      - {{ to: public, privileges: [select], tables: [s{at}.{name}, s{at}.{name}2] }}\n"
        )
    };
    let text = policy("grants:") + &(0..270_000).map(rule).collect::<String>();
    assert!(text.len() > 50_000_000);
    assert_eq!(
        load(&World::default(), &[("regrant.yaml", text)])
            .unwrap()
            .targets()
            .count(),
        1
    );
}

#[test]
fn a_file_past_the_limit_is_not_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((256 << 20) + 1).unwrap();
    let error = Policy::load(file.path(), &[]).unwrap_err();
    assert!(
        error
            .headline()
            .ends_with("it is larger than the limit of 256 MiB"),
        "{error}"
    );
}

#[test]
fn nesting_is_bounded_through_aliases_too() {
    let chain: String = (1..3000)
        .map(|at| format!("x-{at}: &a{at} [*a{}]\n", at - 1))
        .collect();
    for text in [
        format!("x-0: &a0 a\n{chain}"),
        "- ".repeat(100_000),
        format!("{}{}", "[".repeat(100), "]".repeat(100)),
    ] {
        assert_eq!(headline(&text), "error: values nest more than 64 deep");
    }
    assert!(headline(&"[".repeat(100_000)).starts_with("error: "));
}

#[test]
fn what_aliases_add_is_bounded() {
    let level = |at: usize| {
        format!(
            "x-{at}: &a{at} [{}]\n",
            format!("*a{}, ", at - 1).repeat(10)
        )
    };
    let doubling = format!("x-0: &a0 a\n{}", (1..30).map(level).collect::<String>());
    let long = format!(
        "x-0: &a0 {}\n{}",
        "a".repeat(1 << 20),
        (1..5).map(level).collect::<String>()
    );
    for text in [doubling, long] {
        assert_eq!(
            headline(&text),
            "error: aliases make the input larger than 5000000 values"
        );
    }
    assert_eq!(
        headline("x-a: &a [*a]"),
        "error: this alias is inside its own anchor"
    );
}

#[test]
fn errors_past_the_first_200_are_counted() {
    let names: Vec<_> = (0..5000).map(|at| format!("t{at}")).collect();
    let text = policy(&format!(
        "grants: {{ to: public, privileges: select, tables: [{}] }}",
        names.join(", ")
    ));
    let error = load(&World::default(), &[("regrant.yaml", text)]).unwrap_err();
    assert!(error.ends_with("the policy has 5000 errors; the first 200 are shown"));
}
