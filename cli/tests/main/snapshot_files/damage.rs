//! Files that are no snapshots, and snapshots that were cut, converted or edited.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::sink;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use regrant_core::{Environment, Options, Policy, Result, Snapshots, views};
use regrant_service::backends;
use serde_json::{Value, json};

use super::{BARE_POLICY, fixture, offline};

const QUESTION: &str = "who admin/db --target ops --from access.json";

#[test]
fn a_cut_foreign_later_or_oversized_file_gets_a_clear_error() {
    let whole = fixture("snapshot.json");
    let later = whole.replacen("\"format_version\":1", "\"format_version\":2", 1);
    let crowded = whole.replacen(
        "\"targets\":[",
        &format!("\"x\":[{}0],\"targets\":[", "0,".repeat(5_000_000)),
        1,
    );
    let nested = whole.replacen(
        "\"targets\":[",
        &format!("\"targets\":{}", "[".repeat(100_000)),
        1,
    );
    let (before, after) = whole.rsplit_once("\"names\":[").unwrap();
    let populous = format!("{before}\"names\":[{}{after}", "\"\",".repeat(2_000_000));
    let project = offline(BARE_POLICY, "");
    for (bytes, error) in [
        (&b""[..], "access.json is empty"),
        (&whole.as_bytes()[..12], "access.json is cut short"),
        (
            &whole.as_bytes()[..whole.len() / 2],
            "access.json is cut short",
        ),
        (
            &whole.as_bytes()[..whole.len() - 2],
            "access.json is cut short",
        ),
        (
            include_bytes!("../../fixtures/plan-1.json"),
            "access.json is not a snapshot",
        ),
        (b"[1, 2]", "access.json is not a snapshot"),
        (BARE_POLICY.as_bytes(), "access.json is not a snapshot"),
        (
            b"\x1f\x8b\x08\x00\xff\xfe\x1b[2J",
            "access.json is not a snapshot",
        ),
        (
            later.as_bytes(),
            "is a snapshot of format 2, and this release reads 1",
        ),
        (
            crowded.as_bytes(),
            "holds more than the limit of 5000000 values",
        ),
        (populous.as_bytes(), "at most 2000000 objects of one target"),
        (nested.as_bytes(), "the snapshot is damaged"),
        (whole.repeat(2).as_bytes(), "the snapshot is damaged"),
    ] {
        fs::write(project.path("access.json"), bytes).unwrap();
        project.run(1, QUESTION).says(error);
    }

    let sparse = File::create(project.path("access.json")).unwrap();
    sparse.set_len(3 << 30).unwrap();
    for command in [QUESTION, "plan --from access.json", "diff access.json"] {
        project
            .run(1, command)
            .says("larger than the limit of 256 MiB");
    }
    let failed = project.run(1, "diff missing.json --format json").json();
    assert!(
        failed["errors"][0]
            .to_string()
            .contains("cannot read missing.json")
    );

    project.write("access.json", &whole);
    project
        .run(1, "apply access.json --yes")
        .says("not a saved plan");
    project
        .run(1, "report --from access.json --out ./access.json")
        .says("--out would overwrite the snapshot");
}

#[test]
fn a_file_that_was_reformatted_or_converted_still_opens() {
    let whole = fixture("snapshot.json");
    let project = offline(BARE_POLICY, &whole);
    let answer = project.run(0, QUESTION).stdout;

    let mut sorted: Value = serde_json::from_str(&whole).unwrap();
    sorted.sort_all_objects();
    let text = format!("\u{feff}{sorted:#}").replace('\n', "\r\n");
    let little = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let big = Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes));
    for bytes in [text.as_bytes(), &little, &big] {
        fs::write(project.path("access.json"), bytes).unwrap();
        assert_eq!(project.run(0, QUESTION).stdout, answer);
    }
}

/// The JSON pointer of every value, by its shape: `/memberships/*/role` stands for all of those.
fn add_pointers(
    value: &Value,
    pointer: String,
    shape: String,
    all: &mut BTreeMap<String, Vec<String>>,
) {
    if let Some(items) = value.as_array() {
        for (index, item) in items.iter().enumerate() {
            add_pointers(
                item,
                format!("{pointer}/{index}"),
                format!("{shape}/*"),
                all,
            );
        }
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        let is_field = key.chars().all(|it| it.is_ascii_lowercase() || it == '_');
        let step = if is_field && !shape.ends_with("contexts") {
            key
        } else {
            "*"
        };
        let key = key.replace('~', "~0").replace('/', "~1");
        add_pointers(
            item,
            format!("{pointer}/{key}"),
            format!("{shape}/{step}"),
            all,
        );
    }
    all.entry(shape).or_default().push(pointer);
}

/// An id that the snapshot lacks, as the value or as one of its keys.
fn with_unknown_id(value: &Value) -> Option<Value> {
    if value.is_number() {
        return Some(json!(u32::MAX - 1));
    }
    let (key, item) = value.as_object()?.iter().next()?;
    key.parse::<u32>().ok()?;
    Some(json!({ (u32::MAX - 1).to_string(): item }))
}

/// Any edit that may still parse. `other` has the same shape.
fn edited(value: &Value, other: &Value, random: &mut Rng) -> Value {
    match value {
        _ if random.u8(..3) == 0 && other != value => other.clone(),
        Value::Null => json!(random.u32(..30)),
        Value::Bool(is_on) => json!(!is_on),
        Value::Number(_) if random.u8(..5) == 0 => {
            json!([json!(null), json!(u64::MAX)][random.usize(..2)])
        }
        Value::Number(number) => {
            let near = number.as_u64().unwrap_or(0).saturating_sub(3) + random.u64(..7);
            json!([near, random.u64(..30)][random.usize(..2)])
        }
        Value::String(_) => {
            json!(["", "é\"\u{1b}.(", "future", "absent", "a.b.c.d"][random.usize(..5)])
        }
        Value::Array(items) if random.bool() => json!([&items[..], items].concat()),
        Value::Array(_) => json!([]),
        Value::Object(fields) => {
            let mut fields = fields.clone();
            let key = fields.keys().nth(random.usize(..=fields.len())).cloned();
            if let Some(item) = key.and_then(|key| fields.shift_remove(&key)) {
                fields.insert(random.u32(..30).to_string(), item);
            }
            json!(fields)
        }
    }
}

/// Does all that can be done with a snapshot of one target.
fn use_fully(policy: &Policy, original: &Snapshots, json: &str) -> Result<()> {
    let snapshots = Snapshots::parse(json)?;
    let options = Options::new(Environment::default());
    let text = views::Text::default();
    let planned = policy.plan_from(&snapshots, &options);
    if let Ok(plan) = &planned {
        text.plan(plan, &mut sink()).unwrap();
        serde_json::to_writer(sink(), plan).unwrap();
    }
    let review = policy.review_from(&snapshots, &options)?;
    for answer in [review.access("ann"), review.who("*.*"), review.who("*")]
        .iter()
        .flatten()
    {
        text.answer(answer, &mut sink()).unwrap();
    }
    views::report(&review, &mut sink()).unwrap();
    text.diff(&original.diff(&snapshots, backends::ALL)?, &mut sink())
        .unwrap();
    planned.map(drop)
}

/// First each kind of id is made unknown, and then random values are edited.
/// `REGRANT_TEST_ESTATES` sets how many.
fn edit_target(name: &str, usual_rounds: u64) {
    let policy = Policy::parse("later.yaml", fixture("later.yaml"), backends::ALL).unwrap();
    let policy = policy.only(&[name]).unwrap();
    let original = Snapshots::parse(&fixture("snapshot.json"))
        .unwrap()
        .only(&[name]);
    let mut file: Value = serde_json::from_str(&original.to_json().unwrap()).unwrap();
    use_fully(&policy, &original, &file.to_string()).unwrap();
    let mut by_shape = BTreeMap::new();
    add_pointers(&file, String::new(), String::new(), &mut by_shape);

    let mut edits = Vec::new();
    for pointers in by_shape.values() {
        let value = file.pointer(&pointers[0]).unwrap();
        edits.extend(with_unknown_id(value).map(|value| (&pointers[0], value)));
    }
    let rounds =
        std::env::var("REGRANT_TEST_ESTATES").map_or(usual_rounds, |it| it.parse().unwrap());
    let shapes = Vec::from_iter(by_shape.values());
    for seed in 0..rounds {
        let mut random = Rng::with_seed(seed);
        let pointers = shapes[random.usize(..shapes.len())];
        let [pointer, other] = [(); 2].map(|()| &pointers[random.usize(..pointers.len())]);
        let [value, other] = [pointer, other].map(|it| file.pointer(it).unwrap());
        edits.push((pointer, edited(value, other, &mut random)));
    }

    let mut panics = Vec::new();
    let mut refused = 0;
    for (pointer, value) in &edits {
        let before = std::mem::replace(file.pointer_mut(pointer).unwrap(), value.clone());
        let json = file.to_string();
        match catch_unwind(AssertUnwindSafe(|| use_fully(&policy, &original, &json))) {
            Ok(result) => refused += usize::from(result.is_err()),
            Err(_) => panics.push(format!("{pointer} = {:.80}", value.to_string())),
        }
        *file.pointer_mut(pointer).unwrap() = before;
    }
    assert!(panics.is_empty(), "these edits panicked: {panics:#?}");
    assert!(0 < refused && refused < edits.len(), "{refused} refused");
}

#[test]
fn no_edit_to_postgresql_makes_it_panic() {
    edit_target("app", 20);
}

#[test]
fn no_edit_to_snowflake_makes_it_panic() {
    edit_target("dw", 60);
}

#[test]
fn no_edit_to_juju_makes_it_panic() {
    edit_target("ops", 100);
}
