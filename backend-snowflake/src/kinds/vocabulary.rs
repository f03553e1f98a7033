//! The table of kinds in the form that the core takes.

use std::sync::{Arc, LazyLock};

use regrant_core::backend::{
    Everyone, Folding, Kind, KindId, Logins, Place, Privileges, Selector, Vocabulary,
};

use super::extra::EXTRA_PRIVILEGES_KEY;
use super::privileges::{READ_PROFILE, WRITE_PROFILE};
use super::{
    ACCOUNT, DATABASE, DYNAMIC_TABLE, EVENT_TABLE, EXTERNAL_STAGE, EXTERNAL_TABLE, FUNCTION,
    ICEBERG_TABLE, IMPORTED_PRIVILEGES, INTERACTIVE_TABLE, INTERNAL_STAGE, Level, MANAGE_GRANTS,
    MATERIALIZED_VIEW, ONLINE_FEATURE_TABLE, PROCEDURE, REFERENCE_USAGE, SCHEMA, STAGE, TABLE,
    VIEW, all, info, is_routine,
};

/// Snowflake's vocabulary, without any target's extra privileges.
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
    vocabulary.extra_privileges_key = Some(EXTRA_PRIVILEGES_KEY);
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
    kind.all = privileges_in_all(id);
    kind.comes_and_goes = info.is_relation;
    kind.has_signature = is_routine(id);
    kind.has_owner = info.is_transferable;
    classify_privileges(id, &mut kind);
    kind
}

/// Says which of the kind's privileges an owner has, which open it, and which no user can have.
pub(super) fn classify_privileges(id: KindId, kind: &mut Kind) {
    let every = Privileges::first(kind.privileges.len());
    kind.owner_also_holds = every - kind.set(&[IMPORTED_PRIVILEGES, REFERENCE_USAGE]);
    if matches!(id, DATABASE | SCHEMA) {
        kind.owner_also_holds -= kind.set(&[MANAGE_GRANTS]);
        // Snowflake asks for any privilege on a container, and not for USAGE in particular.
        kind.needed_to_enter = every - kind.set(&[REFERENCE_USAGE]);
    }
    let mut creating = kind.privileges.to_vec();
    creating.retain(|name| name.starts_with("create "));
    kind.only_for_roles = kind.set(&creating);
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
    selector.has_future_owner = info(kind).takes_future_owner();
    selector.has_inherited = info(kind).has_inherited;
    // dbt may build a model as a view today and as a table tomorrow.
    if matches!(kind, TABLE | VIEW) {
        selector.exact_kinds = all()
            .filter(|&other| other != kind && info(other).is_relation)
            .collect();
    }
    match kind {
        TABLE => {
            // Views are left out, since a common way to use them is to forbid the tables beneath.
            selector.forbidden_kinds = vec![
                DYNAMIC_TABLE,
                EVENT_TABLE,
                EXTERNAL_TABLE,
                ICEBERG_TABLE,
                INTERACTIVE_TABLE,
                ONLINE_FEATURE_TABLE,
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
        let manual = std::fs::read_to_string("../docs/snowflake-kinds.md").unwrap();
        let vocabulary = vocabulary();
        let mut table = String::new();
        for selector in &vocabulary.selectors {
            let kind = vocabulary.kind(selector.kinds[0]);
            let all = list(kind, kind.all);
            let rest = list(kind, Privileges::first(kind.privileges.len()) - kind.all);
            let mut takes = Vec::new();
            takes.extend(selector.has_future.then_some("future"));
            takes.extend(selector.has_future_owner.then_some("future owner"));
            takes.extend(selector.has_inherited.then_some("inherited"));
            let takes = takes.join(", ");
            table += &format!("| `{}` | {all} | {rest} | {takes} |\n", selector.key);
        }
        assert!(
            manual.contains(&table),
            "docs/snowflake-kinds.md should have these rows:\n{table}"
        );
    }
}
