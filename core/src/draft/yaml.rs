//! Writing YAML as people write policies: a line for each role and rule.

use serde_json::Value;

use crate::words::is_unprintable;

const WIDTH: usize = 120;
/// The indentation of a target's keys. Above it every map is a block.
const TARGET_KEYS: usize = 4;

pub(super) fn document(heading: &str, notes: &[String], root: &Value) -> String {
    let mut lines = vec![format!("# {}", escape(heading, &[]))];
    lines.extend((!notes.is_empty()).then(|| "#".to_owned()));
    for note in notes {
        fill(
            &mut lines,
            "# -".to_owned(),
            "#  ",
            escape(note, &[]).split(' ').map(str::to_owned),
        );
    }
    for (at, (key, value)) in root.as_object().into_iter().flatten().enumerate() {
        lines.extend((at > 0).then(String::new));
        entry(&mut lines, format!("{key}:"), 0, value);
    }
    lines.join("\n") + "\n"
}

/// Writes `value` after `head`, which is a key or a dash at `indent`.
fn entry(lines: &mut Vec<String>, head: String, indent: usize, value: &Value) {
    let is_block = match value {
        Value::Object(map) if indent < TARGET_KEYS => !map.is_empty(),
        Value::Object(map) => {
            indent == TARGET_KEYS
                && map
                    .values()
                    .any(|inner| inner.is_object() || inner.is_null())
        }
        Value::Array(items) => indent == TARGET_KEYS && items.iter().any(Value::is_object),
        _ => false,
    };
    let (line, inner) = (format!("{head} {}", flow(value)), " ".repeat(indent + 2));
    match value {
        _ if !is_block && line.len() <= WIDTH => lines.push(line.trim_end().to_owned()),
        Value::Object(map) if !map.is_empty() => {
            // The first key of an item in a list shares the line of its dash.
            let mut dash = head.ends_with('-').then(|| format!("{head} "));
            lines.extend(dash.is_none().then_some(head));
            for (key, value) in map {
                let start = dash.take().unwrap_or_else(|| inner.clone());
                entry(lines, format!("{start}{}:", scalar(key)), indent + 2, value);
            }
        }
        Value::Array(items) if is_block => {
            lines.push(head);
            items
                .iter()
                .for_each(|item| entry(lines, format!("{inner}-"), indent + 2, item));
        }
        Value::Array(items) if !items.is_empty() => {
            let word = |(at, item)| {
                format!(
                    "{}{}{}",
                    if at == 0 { "[" } else { "" },
                    flow(item),
                    if at + 1 == items.len() { "]" } else { "," }
                )
            };
            fill(lines, head, &inner[1..], items.iter().enumerate().map(word));
        }
        _ => lines.push(line),
    }
}

/// Adds `words` to `line`, each after a space, and goes on after `margin` when a line is full.
fn fill(
    lines: &mut Vec<String>,
    mut line: String,
    margin: &str,
    words: impl Iterator<Item = String>,
) {
    for (at, word) in words.enumerate() {
        if at > 0 && line.len() + 1 + word.len() > WIDTH {
            lines.push(std::mem::replace(&mut line, margin.to_owned()));
        }
        line.extend([" ", &word]);
    }
    lines.push(line);
}

fn flow(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => scalar(text),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(flow).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(map) if !map.is_empty() => {
            let entries: Vec<_> = map
                .iter()
                .map(|(key, value)| format!("{}: {}", scalar(key), flow(value)))
                .collect();
            format!("{{ {} }}", entries.join(", "))
        }
        _ => value.to_string(),
    }
}

/// Quotes whatever any version of YAML might take for something else, since editors and linters read policies too.
fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "_.-/@$: ".contains(c))
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && !KEYWORDS
            .iter()
            .any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_plain {
        text.to_owned()
    } else if text.contains(['"', '\\']) && !text.contains(needs_escape) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        format!("\"{}\"", escape(text, &['"', '\\']))
    }
}

fn needs_escape(character: char) -> bool {
    is_unprintable(character) || matches!(character, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn escape(text: &str, special: &[char]) -> String {
    let one = |character: char| match character {
        '\n' => "\\n".to_owned(),
        _ if needs_escape(character) => format!("\\u{:04x}", u32::from(character)),
        _ if special.contains(&character) => format!("\\{character}"),
        _ => character.to_string(),
    };
    text.chars().map(one).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::problems::Problems;

    fn awkward() -> impl Strategy<Value = String> {
        let pieces = [
            "a", "no", "null", "~", "7", " ", "\t", "\n", "\r", "#", ":", ",", "-", "'", "\"",
            "\\", "*", "{", "]",
        ];
        let piece = prop_oneof![3 => prop::sample::select(pieces.to_vec()).prop_map(str::to_owned), 1 => any::<char>().prop_map(String::from)];
        prop::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, cases: 1000, ..ProptestConfig::default() })]

        #[test]
        fn any_text_reads_back_the_same(name in awkward(), names in prop::collection::vec(awkward(), 0..30)) {
            let target = json!({ "roles": { &name: { "comment": name, "members": names } }, "grants": [{ "to": name, "tables": names }] });
            let root = json!({ "system": { "target": target } });
            let (text, problems) = (document(&name, &names, &root), Problems::default());
            let read = crate::yaml::parse_one(0, &text, &mut crate::yaml::Budget::new(usize::MAX), &problems).map(|node| node.to_json());
            prop_assert_eq!(read, Some(root), "{}", text);
        }
    }
}
