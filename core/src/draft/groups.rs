//! A draft's groups of people, and their names.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use serde_json::Value;

use super::sharing::{Lists, find_groups};
use super::{Draft, unused_name};
use crate::people::GROUP_PREFIX;

/// The most characters that a group's name takes from one label.
const LONGEST_LABEL: usize = 40;

/// People who have one thing in common, in a place where a policy takes `group:NAME`.
#[derive(Clone, Debug)]
pub struct PeopleList {
    /// What they have, such as a role's name. Groups are named after it.
    pub label: String,
    /// Their accounts, as a group would list them.
    pub people: BTreeSet<String>,
}

impl Draft {
    /// Adds a group for each set of people who share some of `lists`, and puts `group:NAME` in
    /// their place there. Each list then stands for exactly the people that it had.
    pub fn group_people(&mut self, lists: &mut [PeopleList]) {
        let original = lists.to_vec();
        let people = Vec::from_iter(original.iter().map(|list| &list.people));
        let mut groups = Vec::from_iter(find_groups(&people));
        // Of groups that want one name, the one that has least besides gets it.
        groups.sort_by_key(|(shared, _)| shared.len());
        for (shared, people) in groups {
            let name = group_name(&original, &shared, people.len());
            let name = unused_name(&name, |name| self.groups.contains_key(name));
            let people = BTreeSet::from_iter(people.into_iter().map(str::to_owned));
            for index in shared {
                let entries = &mut lists[index].people;
                for person in &people {
                    entries.remove(person);
                }
                entries.insert(format!("{GROUP_PREFIX}{name}"));
            }
            self.groups.insert(name, people);
        }
    }

    /// Moves its groups to `all`, which are those of the whole policy, under names that start with
    /// `target`.
    ///
    /// A group of one target must never take in the people of another. With that start, it cannot
    /// even where imports are saved apart and then included in one policy.
    pub(crate) fn move_groups(
        &mut self,
        target: &str,
        all: &mut BTreeMap<String, BTreeSet<String>>,
    ) {
        let mut renamed = BTreeMap::new();
        for (old, people) in take(&mut self.groups) {
            let new = unused_name(&format!("{}-{old}", word(target)), |name| {
                all.contains_key(name)
            });
            renamed.insert(
                format!("{GROUP_PREFIX}{old}"),
                format!("{GROUP_PREFIX}{new}"),
            );
            all.insert(new, people);
        }
        for role in self.roles.values_mut() {
            for list in role.members.iter_mut().chain(&mut role.users) {
                for (name, options) in take(list) {
                    list.insert(renamed.get(&name).cloned().unwrap_or(name), options);
                }
            }
        }
        for value in self.keys.values_mut() {
            rename_in_lists(value, &renamed);
        }
    }
}

/// The label of the smallest of the `shared` lists, which says most about who these people are. If
/// that list has others too, the next label tells them apart.
fn group_name(lists: &[PeopleList], shared: &Lists, size: usize) -> String {
    let mut shared = Vec::from_iter(shared.iter().map(|&index| &lists[index]));
    shared.sort_by_key(|list| (list.people.len(), &list.label));
    let mut words = Vec::new();
    for list in shared.into_iter().take(2) {
        words.push(word(&list.label));
        if list.people.len() == size {
            break;
        }
    }
    words.join("_and_")
}

/// `label` in lower case, with `_` for whatever is no letter or digit.
fn word(label: &str) -> String {
    let lower = label.to_lowercase();
    let mut parts = Vec::from_iter(lower.split(|character: char| !character.is_alphanumeric()));
    parts.retain(|part| !part.is_empty());
    if parts.is_empty() {
        return "people".to_owned();
    }
    parts.join("_").chars().take(LONGEST_LABEL).collect()
}

fn rename_in_lists(value: &mut Value, renamed: &BTreeMap<String, String>) {
    match value {
        Value::Object(map) => {
            for inner in map.values_mut() {
                rename_in_lists(inner, renamed);
            }
        }
        Value::Array(items) => {
            for item in items {
                if let Some(new) = item.as_str().and_then(|name| renamed.get(name)) {
                    *item = new.as_str().into();
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn list(label: &str, people: &str) -> PeopleList {
        PeopleList {
            label: label.to_owned(),
            people: people.split(' ').map(str::to_owned).collect(),
        }
    }

    #[test]
    fn each_step_finds_its_groups() {
        let mut lists = [
            list("staff", "ann bob cat dan eve"),
            list("Sales (EU)", "ann bob cat"),
            list("hr", "dan eve"),
            list("oncall", "cat eve"),
            list("audit", "dan fay"),
            list("ann's own", "ann"),
        ];
        let mut draft = Draft::default();
        draft.group_people(&mut lists);
        assert_eq!(
            json!(draft.groups),
            json!({ "hr": ["dan", "eve"], "sales_eu": ["ann", "bob", "cat"] })
        );
        assert_eq!(
            json!(lists.map(|list| list.people)),
            json!([
                ["group:hr", "group:sales_eu"],
                ["group:sales_eu"],
                ["group:hr"],
                ["cat", "eve"],
                ["dan", "fay"],
                ["ann"]
            ])
        );
    }

    #[test]
    fn the_groups_of_two_targets_stay_apart() {
        let mut all = BTreeMap::new();
        let mut used = Vec::new();
        for (target, people) in [("a.b", "ann bob cat"), ("a-b", "dan eve fay")] {
            let mut lists = [list("staff", people)];
            let mut draft = Draft::default();
            draft.group_people(&mut lists);
            draft
                .keys
                .insert("model".into(), json!({ "read": lists[0].people }));
            draft.role("staff").users = Some([("group:staff".into(), [].into())].into());
            draft.move_groups(target, &mut all);
            let name = draft.keys["model"]["read"][0].as_str().unwrap().to_owned();
            assert_eq!(json!(draft.roles["staff"].users), json!({ &name: {} }));
            assert_eq!(all[&name[GROUP_PREFIX.len()..]], list("", people).people);
            used.push(name);
        }
        assert_eq!(used, ["group:a_b-staff", "group:a_b-staff_2"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn each_list_keeps_exactly_its_people_and_has_each_once(
            sets in prop::collection::vec(prop::collection::btree_set("[a-l]", 0..12), 0..7),
        ) {
            let mut lists = Vec::new();
            for people in sets.clone() {
                lists.push(PeopleList { label: "same".to_owned(), people });
            }
            let mut draft = Draft::default();
            draft.group_people(&mut lists);
            for (list, before) in lists.into_iter().zip(sets) {
                let mut after = Vec::new();
                for entry in list.people {
                    match entry.strip_prefix(GROUP_PREFIX) {
                        Some(name) => after.extend(draft.groups[name].clone()),
                        None => after.push(entry),
                    }
                }
                after.sort();
                prop_assert_eq!(after, Vec::from_iter(before));
            }
        }
    }
}
