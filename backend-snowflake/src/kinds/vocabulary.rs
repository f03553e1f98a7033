//! The table of kinds in the form that the core takes.

use std::sync::{Arc, LazyLock};

use regrant_core::backend::{
    Everyone, Folding, Kind, KindId, Logins, Place, Privileges, Selector, Vocabulary,
};

use super::privileges::{READ_PROFILE, WRITE_PROFILE};
use super::{
    ACCOUNT, DATABASE, DYNAMIC_TABLE, EVENT_TABLE, EXTERNAL_STAGE, EXTERNAL_TABLE, FUNCTION,
    ICEBERG_TABLE, IMPORTED_PRIVILEGES, INTERACTIVE_TABLE, INTERNAL_STAGE, Level,
    MATERIALIZED_VIEW, PROCEDURE, SCHEMA, STAGE, TABLE, VIEW, all, info, is_routine,
};

/// Snowflake's vocabulary, which is the same for every account.
pub(crate) fn vocabulary() -> Arc<Vocabulary> {
    static VOCABULARY: LazyLock<Arc<Vocabulary>> = LazyLock::new(build);
    VOCABULARY.clone()
}

fn build() -> Arc<Vocabulary> {
    let mut vocabulary = Vocabulary::default();
    vocabulary.kinds = all().map(kind).collect();
    vocabulary.selectors = all().filter_map(selector).collect();
    vocabulary.profiles = &[("read", READ_PROFILE), ("write", WRITE_PROFILE)];
    vocabulary.synonyms = &[("create data exchange listing", "create listing")];
    vocabulary.database = Some(DATABASE);
    vocabulary.schema = Some(SCHEMA);
    vocabulary.folding = Folding::Upper;
    vocabulary.admin_key = "grant_option";
    vocabulary.logins = Logins::Users;
    vocabulary.everyone = Everyone::Role;
    Arc::new(vocabulary)
}

fn kind(id: KindId) -> Kind {
    let info = info(id);
    let place = match info.level {
        Level::Account => Place::System,
        Level::InAccount => Place::Top,
        Level::InDatabase => Place::In(DATABASE),
        Level::InSchema => Place::In(SCHEMA),
    };
    let mut kind = Kind::new(info.name, info.plural, place, info.privileges);
    kind.owner_also_holds = kind.all - kind.set(&[IMPORTED_PRIVILEGES]);
    kind.all = privileges_in_all(id);
    kind.has_signature = is_routine(id);
    kind.has_owner = info.is_transferable;
    if matches!(id, DATABASE | SCHEMA) {
        kind.needed_to_enter = kind.set(&["usage", IMPORTED_PRIVILEGES]);
    }
    kind
}

/// What `all` stands for in a policy. Snowflake's own ALL is of no use here: it differs by edition
/// and release, and is never read back as such.
fn privileges_in_all(kind: KindId) -> Privileges {
    let first_left_out = match kind {
        ACCOUNT => "apply aggregation policy",
        DATABASE => IMPORTED_PRIVILEGES,
        SCHEMA => "add search optimization",
        TABLE => "select error table",
        FUNCTION | PROCEDURE => "monitor",
        // Only integrations have this one, so the other kinds leave nothing out.
        _ => "use_any_role",
    };
    let privileges = info(kind).privileges;
    let end = privileges.iter().position(|name| *name == first_left_out);
    Privileges::first(end.unwrap_or(privileges.len()))
}

fn selector(kind: KindId) -> Option<Selector> {
    let mut selector = Selector::new(info(kind).key?, &[kind]);
    selector.has_future = info(kind).has_future;
    match kind {
        TABLE => {
            selector.exact_kinds = all()
                .filter(|&other| other != TABLE && info(other).is_relation)
                .collect();
            // Views are left out, since a common way to use them is to forbid the tables beneath.
            selector.forbidden_kinds = vec![
                DYNAMIC_TABLE,
                EVENT_TABLE,
                EXTERNAL_TABLE,
                ICEBERG_TABLE,
                INTERACTIVE_TABLE,
            ];
        }
        VIEW => selector.forbidden_kinds = vec![MATERIALIZED_VIEW],
        STAGE => selector.kinds.extend([INTERNAL_STAGE, EXTERNAL_STAGE]),
        _ => {}
    }
    Some(selector)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(kind: &Kind, privileges: Privileges) -> String {
        kind.names(privileges).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn the_manual_lists_every_kind_with_its_privileges() {
        let manual = std::fs::read_to_string("../docs/snowflake.md").unwrap();
        let vocabulary = vocabulary();
        let mut table = String::new();
        for selector in &vocabulary.selectors {
            let kind = vocabulary.kind(selector.kinds[0]);
            let all = list(kind, kind.all);
            let rest = list(kind, Privileges::first(kind.privileges.len()) - kind.all);
            let future = if selector.has_future { "yes" } else { "" };
            table += &format!("| `{}` | {all} | {rest} | {future} |\n", selector.key);
        }
        assert!(
            manual.contains(&table),
            "docs/snowflake.md should have these rows:\n{table}"
        );
    }
}
