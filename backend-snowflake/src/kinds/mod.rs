//! Snowflake's kinds of object and their privileges.

mod extra;
mod privileges;
mod table;
mod vocabulary;

use regrant_core::backend::KindId;

pub(crate) use self::extra::{EXTRA_PRIVILEGES_KEY, ExtraPrivileges};
pub(crate) use self::privileges::{IMPORTED_PRIVILEGES, MANAGE_GRANTS, REFERENCE_USAGE};
use self::table::{KINDS, KindInfo, Level};
pub(crate) use self::vocabulary::vocabulary;

pub(crate) const ACCOUNT: KindId = id("account");
pub(crate) const DATABASE: KindId = id("database");
pub(crate) const SCHEMA: KindId = id("schema");
pub(crate) const TABLE: KindId = id("table");
pub(crate) const DYNAMIC_TABLE: KindId = id("dynamic table");
const EVENT_TABLE: KindId = id("event table");
pub(crate) const EXTERNAL_TABLE: KindId = id("external table");
pub(crate) const ICEBERG_TABLE: KindId = id("iceberg table");
pub(crate) const INTERACTIVE_TABLE: KindId = id("interactive table");
pub(crate) const VIEW: KindId = id("view");
pub(crate) const MATERIALIZED_VIEW: KindId = id("materialized view");
const ONLINE_FEATURE_TABLE: KindId = id("online feature table");
pub(crate) const FUNCTION: KindId = id("function");
pub(crate) const PROCEDURE: KindId = id("procedure");
/// A future stage, or one that is not known to be internal or external. Each of those two takes
/// only some of a stage's privileges.
pub(crate) const STAGE: KindId = id("stage");
pub(crate) const INTERNAL_STAGE: KindId = id("internal stage");
pub(crate) const EXTERNAL_STAGE: KindId = id("external stage");
pub(crate) const PIPE: KindId = id("pipe");
pub(crate) const TASK: KindId = id("task");
pub(crate) const PACKAGES_POLICY: KindId = id("packages policy");
pub(crate) const WAREHOUSE: KindId = id("warehouse");
pub(crate) const INTEGRATION: KindId = id("integration");
pub(crate) const SHARE: KindId = id("share");
pub(crate) const ROLE: KindId = id("role");
pub(crate) const DATABASE_ROLE: KindId = id("database role");
pub(crate) const USER: KindId = id("user");

/// The id of the kind called `name`. A name that the table lacks stops the build.
const fn id(name: &str) -> KindId {
    let mut index = 0;
    while !KINDS[index]
        .name
        .as_bytes()
        .eq_ignore_ascii_case(name.as_bytes())
    {
        index += 1;
    }
    KindId(index as u16)
}

pub(crate) fn info(kind: KindId) -> &'static KindInfo {
    &KINDS[usize::from(kind.0)]
}

pub(crate) fn all() -> impl Iterator<Item = KindId> {
    (0..KINDS.len() as u16).map(KindId)
}

/// The kind that SHOW GRANTS calls `shown`, with underscores or spaces.
pub(crate) fn from_shown(shown: &str) -> Option<KindId> {
    for kind in all() {
        let info = info(kind);
        if is_spelling_of(info.name, shown)
            || info
                .shown_as
                .is_some_and(|name| is_spelling_of(name, shown))
        {
            return Some(kind);
        }
    }
    None
}

/// Whether `shown`, such as `FILE_FORMAT`, spells `name`, such as `file format`.
fn is_spelling_of(name: &str, shown: &str) -> bool {
    name.len() == shown.len() && name.bytes().eq(shown.bytes().map(as_in_table))
}

fn as_in_table(byte: u8) -> u8 {
    if byte == b'_' {
        b' '
    } else {
        byte.to_ascii_lowercase()
    }
}

/// The kind that stands for the namespace in which objects of `kind` have their names. A view
/// cannot have the name of a table beside it, so the namespace of both is [`TABLE`].
pub(crate) fn namespace(kind: KindId) -> KindId {
    match kind {
        INTERNAL_STAGE | EXTERNAL_STAGE => STAGE,
        _ if info(kind).is_relation => TABLE,
        _ => kind,
    }
}

/// The kinds that hold an object of `kind`, from the outermost in.
pub(crate) fn containers(kind: KindId) -> &'static [KindId] {
    match info(kind).level {
        Level::Account | Level::InAccount => &[],
        Level::InDatabase => &[DATABASE],
        Level::InSchema => &[DATABASE, SCHEMA],
    }
}

/// Whether objects of `kind` lie directly in a database.
pub(crate) fn is_in_database(kind: KindId) -> bool {
    info(kind).level == Level::InDatabase
}

/// Whether objects of `kind` lie in a schema.
pub(crate) fn is_in_schema(kind: KindId) -> bool {
    info(kind).level == Level::InSchema
}

/// Whether names of `kind` take argument types.
pub(crate) fn is_routine(kind: KindId) -> bool {
    matches!(kind, FUNCTION | PROCEDURE)
}

pub(crate) fn is_stage(kind: KindId) -> bool {
    namespace(kind) == STAGE
}

/// Every kind of table and view.
pub(crate) fn relations() -> Vec<KindId> {
    all().filter(|&kind| info(kind).is_relation).collect()
}

/// Whether objects of `kind` can show a table to someone who has no grant on it, although they have
/// no definition that can be followed.
pub(crate) fn reads_for_its_users(kind: KindId) -> bool {
    const KINDS: [KindId; 12] = [
        FUNCTION,
        PROCEDURE,
        INTERACTIVE_TABLE,
        ONLINE_FEATURE_TABLE,
        id("cortex search service"),
        id("dataset"),
        id("semantic view"),
        id("stream"),
        id("streamlit"),
        id("service"),
        id("agent"),
        id("mcp server"),
    ];
    KINDS.contains(&kind)
}

/// Whether objects of `kind` run code, and so can make use of their owner's caller grants.
pub(crate) fn runs_code(kind: KindId) -> bool {
    const KINDS: [KindId; 5] = [
        FUNCTION,
        PROCEDURE,
        id("streamlit"),
        id("notebook"),
        id("service"),
    ];
    KINDS.contains(&kind)
}

/// The privileges that a share can have on objects of `kind`.
pub(crate) fn shareable_privileges(kind: KindId) -> &'static [&'static str] {
    match info(kind).name {
        "database" => &["usage", REFERENCE_USAGE],
        "schema" | "function" | "model" | "cortex search service" | "agent" => &["usage"],
        "table" => &["select", "evolve schema"],
        "semantic view" => &["select", "references"],
        "tag" => &["read"],
        _ if info(kind).is_relation => &["select"],
        _ => &[],
    }
}

/// The kind as a statement names it.
pub(crate) fn keyword(kind: KindId) -> String {
    let named = if is_stage(kind) { STAGE } else { kind };
    info(named).name.to_ascii_uppercase()
}

/// The kind as ALL, FUTURE and SHOW name it.
pub(crate) fn plural_keyword(kind: KindId) -> String {
    info(kind).plural.to_ascii_uppercase()
}
