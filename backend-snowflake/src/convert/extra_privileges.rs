//! The draft's `extra_privileges`: those that another tool grants and the table of kinds lacks.

use regrant_core::backend::{Draft, ForeignValue, KindId, did_you_mean};
use serde_json::{Value, json};

use super::Converted;
use crate::kinds::{self, ExtraPrivileges};
use crate::section::{EXTRA_PRIVILEGES, Spelling};

/// Lists `word` as a privilege of `kind`, whose key is `key`, and gives the policy's word for it.
/// One that is nearly a known privilege is taken for a slip.
pub(super) fn declare(
    kind: KindId,
    key: &str,
    word: &str,
    draft: &mut Draft,
) -> Converted<&'static str> {
    let info = kinds::info(kind);
    if let Some(suggestion) = did_you_mean(&word.to_ascii_lowercase(), info.privileges) {
        let plural = info.plural;
        return Err(format!(
            "a policy has no words for {word} on {plural} ({suggestion})"
        ));
    }
    let mut extra = ExtraPrivileges::default();
    let mut names = Vec::new();
    for earlier in listed(draft, key) {
        names.push(extra.add(kind, earlier)?);
    }
    let name = extra.add(kind, word)?;
    if !names.contains(&name) {
        names.push(name);
        names.sort_unstable();
        let by_key = draft.keys.entry(EXTRA_PRIVILEGES.name());
        by_key.or_insert(Value::Null)[key] = json!(names);
        draft.note(format!(
            "regrant does not know `{name}` on {}, so it is under `{EXTRA_PRIVILEGES}`; check its \
             spelling",
            info.plural
        ));
    }
    Ok(name)
}

/// How the draft's rules are spelled, with the privileges that it lists.
pub(super) fn spelling(draft: &Draft) -> Spelling {
    let mut extra = ExtraPrivileges::default();
    for selector in &kinds::vocabulary().selectors {
        for name in listed(draft, selector.key) {
            // Each was accepted when it was listed.
            extra.add(selector.kinds[0], name).ok();
        }
    }
    Spelling {
        vocabulary: extra.vocabulary(),
    }
}

fn listed<'a>(draft: &'a Draft, key: &str) -> Vec<&'a str> {
    match draft.keys.get(EXTRA_PRIVILEGES.name()) {
        Some(by_key) => ForeignValue(by_key).texts(key),
        None => Vec::new(),
    }
}
