//! Reading `settings` and `settings_in` from a policy.

use regrant_core::backend::{Attributes, Fields, Key, Node, Problem, Problems, Spanned};

use super::{
    SETTINGS, SETTINGS_IN, SettingKey, is_secret_setting, loads_nameless_library, parameter,
    setting_value,
};
use crate::names::parse_database;

const SETTINGS_KEY: Key = Key::texts(SETTINGS, "A parameter's value.")
    .by_name("All of its settings that hold in every database.");
const SETTINGS_IN_KEY: Key = Key::map(
    SETTINGS_IN,
    "All of its settings for this database, by parameter.",
)
.by_name("Its settings for one database only, by database. Other databases are left alone.");

/// Adds the settings of `role` to its `attributes`, and the databases that they name to
/// `databases`.
pub(crate) fn read(
    role: &mut Fields<'_>,
    attributes: &mut Attributes,
    databases: &mut Vec<Spanned<String>>,
) {
    let problems = role.problems();
    if let Some(list) = role.get(SETTINGS_KEY) {
        read_list(list, None, problems, attributes);
    }
    for (Spanned { value: text, span }, list) in role.entries(SETTINGS_IN_KEY) {
        let database = match parse_database(text) {
            Ok(database) => database,
            Err(message) => {
                let help = "`settings_in` takes no pattern; write a name with a dot or a quote as \
                            SQL does, such as '\"shop.eu\"'";
                problems.error(Problem::new(span, message).help(help));
                continue;
            }
        };
        if attributes.contains_key(&*SettingKey::new(Some(&database), "").list()) {
            let message = format!("database `{database}` stands twice under `settings_in`");
            problems.error(Problem::new(span, message).help("join the two"));
        } else if list.is_empty() || list.as_text().is_some() {
            let message = format!("`{text}` under `settings_in` needs a map of settings");
            let help = "write `DATABASE: { work_mem: 8MB }`, or `DATABASE: {}` to reset them all";
            problems.error(Problem::new(span, message).help(help));
        } else {
            read_list(list, Some(&database), problems, attributes);
            databases.push(Spanned {
                value: database,
                span,
            });
        }
    }
}

fn read_list(
    list: &Node,
    database: Option<&str>,
    problems: &Problems,
    attributes: &mut Attributes,
) {
    attributes.insert(SettingKey::new(database, "").list().into(), String::new());
    for (written, node) in list.entries(problems) {
        let name = parameter(written.value);
        // Its attribute would stand for a list, and never be set.
        if name.is_empty() || name.ends_with('.') {
            let message = format!("`{name}` is not a parameter's name");
            problems.error(Problem::new(written.span, message));
            continue;
        }
        if is_secret_setting(&name) {
            let message = format!("`{name}` looks like a secret, and a policy holds none");
            let help = "set it by other means: a setting with such a name is never read or changed";
            problems.error(Problem::new(written.span, message).help(help));
            continue;
        }
        let value = read_setting_value(node, problems);
        if loads_nameless_library(&name, &value) {
            let message = format!(
                "the server would take an empty `{name}` for a file's name, and refuse the login"
            );
            problems.error(Problem::new(written.span, message).help("leave the setting out"));
        }
        let key = SettingKey::new(database, &name).attribute();
        attributes.insert(key.into(), setting_value(&name, &value));
    }
}

/// A text or a list of texts. Unlike most values of a policy, it may be empty.
fn read_setting_value(node: &Node, problems: &Problems) -> String {
    if node.as_text() == Some("") {
        return String::new();
    }
    let items: Vec<&str> = node.texts(problems).iter().map(|text| text.value).collect();
    items.join(", ")
}
