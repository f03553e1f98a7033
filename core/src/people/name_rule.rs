//! A rule that turns one name into another, such as `Ann.Lee@example.com` into `ann_lee`.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::problems::Problem;
use crate::yaml::{Fields, Key};

const BEFORE: Key = Key::text(
    "before",
    "Keeps only what comes before this text, such as `@`.",
);
const LOWERCASE: Key = Key::flag("lowercase", "Puts the name in lower case.");
const REPLACE: Key = Key::text("replace", "What takes its place, which may be `\"\"`.")
    .by_name("Characters to replace.");
const PREFIX: Key = Key::text("prefix", "Goes in front of the name.");
const SUFFIX: Key = Key::text("suffix", "Goes after the name, such as `@external`.");

/// No text of a rule is longer, so that it cannot multiply the size of a policy.
const LONGEST_TEXT: usize = 64;

/// Its steps run in the order of its fields.
#[derive(Default)]
pub(crate) struct NameRule {
    before: Option<String>,
    is_lowercase: bool,
    replacements: FxHashMap<char, String>,
    prefix: String,
    suffix: String,
}

impl NameRule {
    /// Reads the rule under `key`, if there is one.
    pub fn read(parent: &mut Fields<'_>, key: Key) -> Option<Self> {
        let problems = parent.problems();
        let mut fields = parent.get(key)?.fields("a rule for names", problems);
        let mut rule = Self {
            before: short_text(&mut fields, BEFORE),
            is_lowercase: fields.is_on(LOWERCASE),
            prefix: short_text(&mut fields, PREFIX).unwrap_or_default(),
            suffix: short_text(&mut fields, SUFFIX).unwrap_or_default(),
            ..Self::default()
        };
        for (written, node) in fields.entries(REPLACE) {
            match (written.value.parse::<char>(), node.as_text()) {
                (Ok(character), Some(text)) if text.chars().count() <= 2 => {
                    rule.replacements.insert(character, text.to_owned());
                }
                _ => {
                    let message = "`replace` turns one character into at most two";
                    let help = "write it as `replace: { \".\": _, \"'\": \"\" }`";
                    problems.error(Problem::new(written.span, message).help(help));
                }
            }
        }
        Some(rule)
    }

    /// The new name. It is empty if nothing of `name` is left.
    pub fn apply<'a>(&self, name: &'a str) -> Cow<'a, str> {
        let mut name = name;
        if let Some(end) = &self.before
            && let Some((start, _)) = name.split_once(end.as_str())
        {
            name = start;
        }
        let mut name = Cow::Borrowed(name);
        if self.is_lowercase {
            name = name.to_lowercase().into();
        }
        if !self.replacements.is_empty() {
            name = self.replace(&name).into();
        }
        if name.is_empty() || (self.prefix.is_empty() && self.suffix.is_empty()) {
            return name;
        }
        format!("{}{name}{}", self.prefix, self.suffix).into()
    }

    /// Whether it is only the rule's own lower case that makes one name of these two.
    pub fn joins_by_case(&self, one: &str, other: &str) -> bool {
        self.is_lowercase && one.to_lowercase() == other.to_lowercase()
    }

    fn replace(&self, name: &str) -> String {
        let mut replaced = String::with_capacity(name.len());
        for character in name.chars() {
            match self.replacements.get(&character) {
                Some(text) => replaced.push_str(text),
                None => replaced.push(character),
            }
        }
        replaced
    }
}

fn short_text(fields: &mut Fields<'_>, key: Key) -> Option<String> {
    let text = fields.text(key)?;
    if text.value.len() > LONGEST_TEXT {
        let message = format!("`{key}` is longer than {LONGEST_TEXT} bytes");
        fields.problems().error(Problem::new(text.span, message));
        return None;
    }
    Some(text.value.to_owned())
}
