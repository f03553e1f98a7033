//! Finding the people who stand in the same lists, so that a group can stand for them.
//!
//! | Person | Lists | Step | Becomes |
//! |---|---|---|---|
//! | ann, bob | staff, sales | 1. those with the same lists | one group, in both lists |
//! | cat | staff, sales, oncall | 2. whoever has all of a group's lists | one of that group, and named in oncall |
//! | dan | staff, hr, audit | 3. those who share some of their lists | a group with eve, and named in audit |
//! | eve | staff, hr, oncall | | a group with dan, and named in oncall |
//!
//! A person joins a group only if they are in every one of its lists, so no list gains anybody.
//! To find the fewest groups is a hard problem, and these steps are greedy.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Some lists, by their indexes.
pub(super) type Lists = BTreeSet<usize>;

/// The people of each group, by the lists that it stands in.
pub(super) type Groups<'a> = BTreeMap<Lists, BTreeSet<&'a str>>;

/// `lists` has the people in each list.
pub(super) fn find_groups<'a>(lists: &[&'a BTreeSet<String>]) -> Groups<'a> {
    let mut finder = Finder::default();
    for (index, people) in lists.iter().enumerate() {
        // A role of one's own must not set a person apart from their team.
        if people.len() > 1 {
            for person in *people {
                finder.ungrouped.entry(person).or_default().insert(index);
            }
        }
    }
    finder.group_alike();
    finder.join_groups();
    finder.group_overlaps();
    finder.groups
}

#[derive(Default)]
struct Finder<'a> {
    /// For each person, the lists in which no group stands for them yet.
    ungrouped: BTreeMap<&'a str, Lists>,
    groups: Groups<'a>,
}

impl<'a> Finder<'a> {
    fn group_alike(&mut self) {
        let mut alike = Groups::new();
        for (person, lists) in &self.ungrouped {
            alike.entry(lists.clone()).or_default().insert(person);
        }
        for (lists, people) in alike {
            // Two people with one role in common are no team.
            let fewest = if lists.len() > 1 { 2 } else { 3 };
            if people.len() >= fewest {
                self.add(&lists, people);
            }
        }
    }

    fn join_groups(&mut self) {
        let mut largest_first = Vec::from_iter(self.groups.keys().cloned());
        largest_first.sort_by_key(|lists| Reverse(lists.len()));
        let people_by_list = self.people_by_list();
        for lists in largest_first {
            if lists.len() > 1 {
                self.add(&lists, self.in_all(&lists, &people_by_list));
            }
        }
    }

    fn group_overlaps(&mut self) {
        let people_by_list = self.people_by_list();
        let mut candidates = BTreeSet::new();
        for people in people_by_list.values() {
            if people.len() > 1 {
                candidates.insert(self.lists_of_most(people));
            }
        }
        let mut candidates = Vec::from_iter(candidates);
        candidates.retain(|lists| lists.len() > 1);
        candidates.sort_by_cached_key(|lists| {
            let names_saved = self.in_all(lists, &people_by_list).len() * (lists.len() - 1);
            Reverse(names_saved)
        });
        for lists in candidates {
            let people = self.in_all(&lists, &people_by_list);
            if people.len() > 1 {
                self.add(&lists, people);
            }
        }
    }

    /// The lists that more than half of `people` are still named in.
    fn lists_of_most(&self, people: &[&str]) -> Lists {
        let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
        for person in people {
            for &list in &self.ungrouped[person] {
                *counts.entry(list).or_default() += 1;
            }
        }
        counts.retain(|_, count| *count * 2 > people.len());
        counts.into_keys().collect()
    }

    fn people_by_list(&self) -> BTreeMap<usize, Vec<&'a str>> {
        let mut people: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        for (person, lists) in &self.ungrouped {
            for &list in lists {
                people.entry(list).or_default().push(person);
            }
        }
        people
    }

    /// Those who are still named in all of `lists`. `people_by_list` may be from before other
    /// groups were made, and only spares looking at everyone.
    fn in_all(
        &self,
        lists: &Lists,
        people_by_list: &BTreeMap<usize, Vec<&'a str>>,
    ) -> BTreeSet<&'a str> {
        let of_each = lists.iter().filter_map(|list| people_by_list.get(list));
        let mut people = BTreeSet::new();
        for &person in of_each
            .min_by_key(|people| people.len())
            .into_iter()
            .flatten()
        {
            if lists.is_subset(&self.ungrouped[person]) {
                people.insert(person);
            }
        }
        people
    }

    fn add(&mut self, lists: &Lists, people: BTreeSet<&'a str>) {
        for person in &people {
            if let Some(ungrouped) = self.ungrouped.get_mut(person) {
                ungrouped.retain(|list| !lists.contains(list));
            }
        }
        self.groups.entry(lists.clone()).or_default().extend(people);
    }
}
