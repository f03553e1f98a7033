//! The names and values of parameters, in the one spelling by which they are compared.

use crate::names::{quoted_if_needed, split_list, unquote};

/// The parameters whose values are lists of names, which the server quotes one by one.
const NAME_LISTS: [&str; 4] = [
    "search_path",
    "temp_tablespaces",
    "session_preload_libraries",
    "local_preload_libraries",
];

/// A parameter's name as the server looks it up: in lowercase, and by its present name.
pub(crate) fn parameter(name: &str) -> String {
    match name.trim().to_ascii_lowercase().as_str() {
        "sort_mem" => "work_mem".to_owned(),
        "vacuum_mem" => "maintenance_work_mem".to_owned(),
        other => other.to_owned(),
    }
}

/// Whether a parameter is named like a secret. Applications keep keys in custom parameters, such
/// as `pgrst.jwt_secret`.
pub(crate) fn is_secret_setting(name: &str) -> bool {
    let mut words = name.split(['.', '_']).skip(1);
    name.contains('.')
        && words.any(|word| matches!(word, "secret" | "password" | "token" | "key" | "apikey"))
}

/// Whether a parameter's value is one of the server's spellings of "on". It takes any start of
/// `true` or `yes`, such as `t`.
pub(crate) fn is_on(value: &str) -> bool {
    let value = value.trim().to_ascii_lowercase();
    match value.as_str() {
        "" => false,
        "on" | "1" => true,
        start => "true".starts_with(start) || "yes".starts_with(start),
    }
}

/// Whether a parameter lists libraries that are loaded at login.
pub(crate) fn loads_libraries(name: &str) -> bool {
    name.ends_with("_preload_libraries")
}

/// Whether a setting has the server load a library with an empty name, which fails every login.
pub(crate) fn loads_nameless_library(name: &str, value: &str) -> bool {
    loads_libraries(name) && setting_items(name, value).iter().any(String::is_empty)
}

/// The values to give a parameter in SET: one for each name in a list of names, and otherwise one.
pub(crate) fn setting_items(name: &str, value: &str) -> Vec<String> {
    if NAME_LISTS.contains(&name) {
        split_list(value).into_iter().map(unquote).collect()
    } else {
        vec![value.to_owned()]
    }
}

/// A parameter's value in the spelling by which it is compared. For `search_path`, both
/// `"app",public` and `app, "public"` become `app, public`.
pub(crate) fn setting_value(name: &str, value: &str) -> String {
    if !NAME_LISTS.contains(&name) {
        return value.to_owned();
    }
    let mut items = setting_items(name, value);
    for item in &mut items {
        *item = quoted_if_needed(item);
    }
    items.join(", ")
}
