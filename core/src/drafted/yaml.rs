//! Writing YAML as people write policies: a line for each role and rule.
//!
//! Down to a target's keys, and its maps and lists of roles and rules, everything is a block. What
//! lies within is written in flow style, and broken up only if its line would be too long:
//!
//! ```yaml
//! postgres:
//!   app:
//!     scope: { databases: [shop] }
//!     grants:
//!       - { to: reader, privileges: [select], tables: ["sales.*"] }
//!       - to: writer
//!         privileges: [insert]
//!         tables: [sales.orders, sales.returns, ...,
//!           sales.stock]
//! ```
//!
//! `serde-saphyr`'s serializer cannot do this. It does not wrap a flow collection, drops a comment
//! on a map, and leaves unquoted some names that the loader would refuse, such as `//x`. Even in
//! double quotes it does not escape the characters that reorder a line of text.

use std::mem;

use serde_json::{Map, Value};

use crate::yaml::{escape, flow, scalar};

const WIDTH: usize = 120;
/// The indentation of a target's keys.
const TARGET_INDENT: usize = 4;

/// The text of `root`, under a comment with the `heading` and a list of the `notes`.
pub(crate) fn document(heading: &str, notes: &[String], root: &Value) -> String {
    let mut writer = Writer::default();
    writer.line(&format!("# {}", escape(heading, &[])));
    if !notes.is_empty() {
        writer.line("#");
    }
    for note in notes {
        writer.wrap("# -", "#  ", escape(note, &[]).split(' '));
    }
    if let Value::Object(top) = root {
        for (index, (key, value)) in top.iter().enumerate() {
            if index > 0 {
                writer.line("");
            }
            writer.value(&format!("{key}:"), 0, value);
        }
    }
    writer.text
}

#[derive(Default)]
struct Writer {
    text: String,
}

impl Writer {
    fn line(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }

    /// Writes `value` after `head`, which is a line up to a key's colon or an item's dash. `indent`
    /// is the column of that key or dash.
    fn value(&mut self, head: &str, indent: usize, value: &Value) {
        match value {
            Value::Object(map) if is_block_map(map, indent) => self.block_map(head, indent, map),
            Value::Array(items) if is_block_list(items, indent) => {
                self.block_list(head, indent, items)
            }
            _ => self.flow_if_it_fits(head, indent, value),
        }
    }

    fn flow_if_it_fits(&mut self, head: &str, indent: usize, value: &Value) {
        let line = format!("{head} {}", flow(value));
        if line.len() <= WIDTH {
            self.line(line.trim_end());
            return;
        }
        match value {
            Value::Object(map) if !map.is_empty() => self.block_map(head, indent, map),
            Value::Array(items) if !items.is_empty() => self.wrapped_list(head, indent, items),
            _ => self.line(&line),
        }
    }

    fn block_map(&mut self, head: &str, indent: usize, map: &Map<String, Value>) {
        let margin = " ".repeat(indent + 1);
        // The first key of an item in a list shares the line of its dash.
        let mut start = head;
        if !head.ends_with('-') {
            self.line(head);
            start = &margin;
        }
        for (key, value) in map {
            self.value(&format!("{start} {}:", scalar(key)), indent + 2, value);
            start = &margin;
        }
    }

    fn block_list(&mut self, head: &str, indent: usize, items: &[Value]) {
        self.line(head);
        let dash = format!("{}-", " ".repeat(indent + 2));
        for item in items {
            self.value(&dash, indent + 2, item);
        }
    }

    /// A list in brackets, over several lines.
    fn wrapped_list(&mut self, head: &str, indent: usize, items: &[Value]) {
        let mut words = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            let before = if index == 0 { "[" } else { "" };
            let after = if index + 1 == items.len() { "]" } else { "," };
            words.push(format!("{before}{}{after}", flow(item)));
        }
        self.wrap(
            head,
            &" ".repeat(indent + 1),
            words.iter().map(String::as_str),
        );
    }

    /// Writes `words` after `head`, each after a space, and goes on after `margin` when a line is
    /// full.
    fn wrap<'a>(&mut self, head: &str, margin: &str, words: impl Iterator<Item = &'a str>) {
        let mut line = head.to_owned();
        for (index, word) in words.enumerate() {
            if index > 0 && line.len() + 1 + word.len() > WIDTH {
                self.line(&mem::replace(&mut line, margin.to_owned()));
            }
            line.push(' ');
            line.push_str(word);
        }
        self.line(&line);
    }
}

/// Systems and targets are blocks, and so are a target's maps of maps, such as `roles`.
fn is_block_map(map: &Map<String, Value>, indent: usize) -> bool {
    if indent < TARGET_INDENT {
        return !map.is_empty();
    }
    indent == TARGET_INDENT
        && map
            .values()
            .any(|inner| inner.is_object() || inner.is_null())
}

/// A target's lists of rules are blocks.
fn is_block_list(items: &[Value], indent: usize) -> bool {
    indent == TARGET_INDENT && items.iter().any(Value::is_object)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::policy::Loader;
    use crate::problems::Problems;

    fn awkward() -> impl Strategy<Value = String> {
        let pieces = [
            "a", "no", "null", "~", "7", " ", "\t", "\n", "\r", "#", ":", ",", "-", "'", "\"",
            "\\", "*", "{", "]", "$", "${a}",
        ];
        let piece = prop_oneof![
            3 => prop::sample::select(pieces.to_vec()).prop_map(str::to_owned),
            1 => any::<char>().prop_map(String::from),
        ];
        prop::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(6),
            failure_persistence: None,
            cases: 1000,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_reads_back_the_same(
            name in awkward(),
            names in prop::collection::vec(awkward(), 0..30),
        ) {
            let target = json!({
                "roles": { &name: { "comment": name, "members": names } },
                "grants": [{ "to": name, "tables": names }],
            });
            let root = json!({ "system": { "target": target } });
            let text = document(&name, &names, &root);
            let read = Loader::new(&[]).tree("policy".as_ref(), text.clone(), &Problems::default());
            prop_assert_eq!(read.ok().map(|tree| tree.root().to_json()), Some(root), "{}", text);
        }
    }
}
