//! A target's `extra_privileges`.

use regrant_core::backend::{Fields, Key, Problem};

use crate::kinds::{self, ExtraPrivileges};

pub(crate) const EXTRA_PRIVILEGES: Key = Key::map(
    kinds::EXTRA_PRIVILEGES_KEY,
    "Privileges that Snowflake has and regrant does not know, by kind of object.",
);

pub(super) fn read(target: &mut Fields<'_>) -> ExtraPrivileges {
    let mut extra = ExtraPrivileges::default();
    let problems = target.problems();
    let Some(node) = target.get(EXTRA_PRIVILEGES) else {
        return extra;
    };
    let mut fields = node.fields("`extra_privileges`", problems);
    for selector in &kinds::vocabulary().selectors {
        let key = Key::texts(selector.key, "Further privileges on that kind of object.");
        for name in fields.texts(key).unwrap_or_default() {
            if let Err(message) = extra.add(selector.kinds[0], name.value) {
                let help = "write it as SHOW GRANTS does, as in `[create widget]`";
                problems.error(Problem::new(name.span, message).help(help));
            }
        }
    }
    extra
}
