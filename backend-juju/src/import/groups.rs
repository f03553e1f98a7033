//! Writing the users who have the same levels and JAAS groups as a group of the policy.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Draft, PeopleList};
use serde_json::{Value, json};

use super::Rule;
use crate::kinds;
use crate::names::{self, EVERYONE, ObjectName};
use crate::section::keys::EXCLUSIVE;

/// The members of each JAAS group and role, by its name with the prefix.
pub(super) type MemberLists = BTreeMap<String, Value>;

/// Puts `group:NAME` in the lists of `rules` and in `member_lists`.
///
/// A rule that is not exclusive keeps its names, since whoever left a group would keep their level
/// there. So does `none`, whose users have nothing in common but what they lack.
pub(super) fn introduce<'a>(
    rules: impl Iterator<Item = (&'a ObjectName, &'a mut Rule)>,
    member_lists: &'a mut MemberLists,
    draft: &mut Draft,
) {
    let mut places = Vec::new();
    let mut lists = Vec::new();
    for (group, members) in member_lists {
        let name = group.split_once(':').map_or(&**group, |(_, name)| name);
        lists.push(take_people(name.to_owned(), members));
        places.push(members);
    }
    for (object, rule) in rules {
        if rule.contains_key(EXCLUSIVE.name()) {
            continue;
        }
        for (level, holders) in rule {
            if kinds::levels(object.kind).contains(&level.as_str()) {
                lists.push(take_people(label(object, level), holders));
                places.push(holders);
            }
        }
    }

    draft.group_people(&mut lists);
    for (place, list) in places.into_iter().zip(lists) {
        let mut entries = list.people;
        entries.extend(names_in(place));
        *place = json!(entries);
    }
}

/// "db write" for a level on the model `admin/db`, and only the level for the controller.
fn label(object: &ObjectName, level: &str) -> String {
    if object.kind == kinds::CONTROLLER {
        return level.to_owned();
    }
    let name = object.text.rsplit('/').next().unwrap_or_default();
    format!("{name} {level}")
}

/// Takes the users out of a list, and leaves what a group cannot hold.
fn take_people(label: String, list: &mut Value) -> PeopleList {
    let (others, people): (BTreeSet<String>, BTreeSet<String>) =
        names_in(list).partition(|name| name == EVERYONE || names::is_group(name));
    *list = json!(others);
    PeopleList { label, people }
}

fn names_in(list: &Value) -> impl Iterator<Item = String> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(Value::as_str).map(str::to_owned)
}
