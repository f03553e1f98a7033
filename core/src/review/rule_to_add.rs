//! The rule of a policy that would give a missing privilege.

use serde_json::{Map, Value, json};

use crate::access::MissingLink;
use crate::model::{Place, State};
use crate::yaml::flow;

/// On a ladder it is only the line to add to the object's rule.
pub(super) fn rule_for(state: &State, link: &MissingLink, privilege: &str) -> String {
    let role = state.name(link.role);
    if state.kind(link.object).is_ladder() {
        return format!("{privilege}: {}", flow(&json!([role])));
    }
    let mut rule = Map::new();
    rule.insert("to".to_owned(), json!(role));
    rule.insert("privileges".to_owned(), json!([privilege]));

    let mut named = link.object;
    let mut column = None;
    if let Some(table) = state
        .object(named)
        .parent
        .filter(|_| state.is_column(named))
    {
        column = Some(state.object(named).name());
        named = table;
    }
    let kind = state.object(named).kind;
    let selectors = &state.vocabulary.selectors;
    let own = selectors.iter().find(|selector| selector.kinds[0] == kind);
    let wider = selectors
        .iter()
        .find(|selector| selector.kinds.contains(&kind));
    let key = own
        .or(wider)
        .map_or(state.kind(named).plural, |selector| selector.key);
    let names = match state.kind(named).place {
        Place::System => json!(true),
        _ => json!([state.path(named)]),
    };
    rule.insert(key.to_owned(), names);

    if let Some(column) = column {
        rule.insert(
            "columns".to_owned(),
            json!([state.vocabulary.spell(column)]),
        );
    }
    // Without `in`, a rule holds in every database in scope.
    if let Some(database) = state.omitted_container(named)
        && has_several_databases(state)
    {
        rule.insert("in".to_owned(), json!([state.path(database)]));
    }
    flow(&Value::Object(rule))
}

fn has_several_databases(state: &State) -> bool {
    let mut read = state.children(None).to_vec();
    read.retain(|&id| state.is_database(id) && !state.children(Some(id)).is_empty());
    read.len() > 1
}
