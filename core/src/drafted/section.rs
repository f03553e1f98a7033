//! From a draft to the keys of its target, in the order in which they are written.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::join::{JoinedRule, join};
use crate::draft::{Draft, DraftFuture, DraftMemberships, DraftRole, DraftRule, RuleList};

pub(super) fn keys_of(mut draft: Draft) -> Map<String, Value> {
    let mut section = Map::new();
    if let Some(creators) = take_common_creators(&mut draft.rules) {
        section.insert("created_by".to_owned(), json!(creators));
    }
    section.extend(draft.keys);
    if !draft.roles.is_empty() {
        let mut roles = Map::new();
        for (name, role) in draft.roles {
            roles.insert(name, role_value(role));
        }
        section.insert("roles".to_owned(), roles.into());
    }
    let mut lists = Map::new();
    for joined in join(draft.rules) {
        let list = lists.entry(list_key(joined.rule.list)).or_insert(json!([]));
        if let Value::Array(rules) = list {
            rules.push(rule_value(joined));
        }
    }
    section.extend(lists);
    section
}

/// If all the rules that have `created_by` agree on it, it is said once, for the target.
fn take_common_creators(rules: &mut [DraftRule]) -> Option<BTreeSet<String>> {
    let first = rules.iter().find(|rule| !rule.created_by.is_empty())?;
    let common = first.created_by.clone();
    if rules
        .iter()
        .any(|rule| !rule.created_by.is_empty() && rule.created_by != common)
    {
        return None;
    }
    for rule in rules {
        rule.created_by.clear();
    }
    Some(common)
}

/// A role with nothing to say has no value, as in `reader:`.
fn role_value(role: DraftRole) -> Value {
    let mut body = Value::Null;
    if !role.is_managed {
        body["external"] = json!(true);
    }
    if !role.for_schemas.is_empty() {
        body["for_schemas"] = json!(role.for_schemas);
    }
    if !role.for_databases.is_empty() {
        body["for_databases"] = json!(role.for_databases);
    }
    for (key, value) in role.attributes {
        body[key] = value;
    }
    if !role.member_of.is_empty() {
        body["member_of"] = memberships_value(role.member_of);
    }
    if let Some(members) = role.members {
        body["members"] = memberships_value(members);
    }
    if let Some(users) = role.users {
        body["users"] = memberships_value(users);
    }
    body
}

fn memberships_value(memberships: DraftMemberships) -> Value {
    let mut items = Vec::new();
    for (name, options) in memberships {
        if options.is_empty() {
            items.push(json!(name));
            continue;
        }
        let mut long_form = json!({ "role": name });
        for (option, is_on) in options {
            long_form[option] = json!(is_on);
        }
        items.push(long_form);
    }
    Value::Array(items)
}

fn list_key(list: RuleList) -> &'static str {
    match list {
        RuleList::Grants => "grants",
        RuleList::Revoke => "revoke",
        RuleList::Owners => "owners",
    }
}

fn rule_value(joined: JoinedRule) -> Value {
    let JoinedRule { rule, principals } = joined;
    let mut body = json!({});
    let principals_key = match rule.list {
        RuleList::Grants | RuleList::Owners => "to",
        RuleList::Revoke => "from",
    };
    body[principals_key] = match principals.as_slice() {
        [only] => json!(only),
        several => json!(several),
    };
    if let Some(profile) = rule.profile {
        body["profile"] = json!(profile);
    }
    if !rule.privileges.is_empty() {
        body["privileges"] = json!(rule.privileges);
    }
    body[rule.key] = if rule.names.is_empty() {
        json!(true)
    } else {
        json!(rule.names)
    };
    set_flag(&mut body, "partitions", rule.has_partitions);
    set_list(&mut body, "columns", rule.columns);
    set_list(&mut body, "except", rule.except);
    set_list(&mut body, "in", rule.databases);
    set_flag(&mut body, "grant_option", rule.grant_option);
    match rule.future {
        DraftFuture::No => {}
        DraftFuture::Too => body["future"] = json!(true),
        DraftFuture::Only => body["future"] = json!("only"),
    }
    set_flag(&mut body, "inherited", rule.is_inherited);
    set_list(&mut body, "created_by", rule.created_by);
    set_flag(&mut body, "optional", rule.is_optional);
    body
}

/// A flag that is off is left out.
fn set_flag(body: &mut Value, key: &str, value: bool) {
    if value {
        body[key] = json!(true);
    }
}

/// A list that is empty is left out.
fn set_list(body: &mut Value, key: &str, items: BTreeSet<String>) {
    if !items.is_empty() {
        body[key] = Value::from_iter(items);
    }
}
