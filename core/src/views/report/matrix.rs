//! People against objects, as data for the page's script.
//!
//! Whatever repeats is stored once, and referred to by its index. An object has a row. A row pairs
//! sets of people with the cell that each of them has. A cell has paths, which leave out the
//! person. So 10,000 tables with the same grants cost one row, and 500 members of one role cost
//! one cell in it. `templates/review.js` declares the same types.

use std::collections::BTreeMap;
use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Serialize, Serializer};

use super::accounts::{ListedAccounts, Sharing};
use super::cell::{self, Cell, Mark, Path, Way};
use super::people::{Accounts, ListedPeople, Person};
use crate::access::{TracedRoute, Tracer, group_by_access, lookup};
use crate::diff::TargetDiff;
use crate::model::{ObjectId, Place, Privileges, State};
use crate::people::People;
use crate::plan::TargetPlan;
use crate::views::effects::full_name;
use crate::words::printable;

#[derive(Default, Serialize)]
pub(super) struct Matrix {
    people: Vec<Person>,
    /// Each is a list of indexes into `people`.
    sets: Distinct<Vec<usize>>,
    objects: Vec<ListedObject>,
    targets: Vec<String>,
    rows: Distinct<Vec<SharedCell>>,
    cells: Distinct<Cell>,
    marks: Distinct<Vec<Mark>>,
    paths: Distinct<Path>,
}

/// A list that holds each value once.
struct Distinct<T>(IndexSet<T, FxBuildHasher>);

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Self(IndexSet::default())
    }
}

impl<T: Eq + Hash> Distinct<T> {
    /// Returns the value's index.
    fn add(&mut self, value: T) -> usize {
        let (index, _is_new) = self.0.insert_full(value);
        index
    }
}

impl<T: Serialize> Serialize for Distinct<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&self.0)
    }
}

struct ListedObject {
    target: usize,
    kind: &'static str,
    name: String,
    row: usize,
}

/// As an array, since the keys would take more of the page than the values.
impl Serialize for ListedObject {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.target, self.kind, &self.name, self.row).serialize(serializer)
    }
}

/// A cell, and the set of people who have it.
#[derive(PartialEq, Eq, Hash)]
struct SharedCell {
    set: usize,
    cell: usize,
}

impl Serialize for SharedCell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        [self.set, self.cell].serialize(serializer)
    }
}

struct ObjectRow {
    id: ObjectId,
    row: usize,
}

impl Matrix {
    /// `tracers` has one for each plan.
    pub fn new(people: &People, plans: &[TargetPlan], tracers: &mut [Tracer<'_>]) -> Self {
        let ListedPeople { people, accounts } = ListedPeople::new(people, plans);
        let mut matrix = Self {
            people,
            ..Self::default()
        };
        let mut other_objects = Vec::new();
        for (index, plan) in plans.iter().enumerate() {
            matrix.add_target(
                &plan.diff,
                &mut tracers[index],
                &accounts[index],
                &mut other_objects,
            );
        }
        matrix.objects.append(&mut other_objects);
        matrix
    }

    /// Lists the target's objects that hold data, which people look for first, and leaves the rest
    /// in `other_objects`.
    fn add_target(
        &mut self,
        diff: &TargetDiff,
        tracer: &mut Tracer<'_>,
        accounts: &Accounts,
        other_objects: &mut Vec<ListedObject>,
    ) {
        let state = &diff.before;
        let shown = lookup::listed_objects(state).filter(|&id| !lookup::is_plain_column(state, id));
        let listed = ListedAccounts::new(diff, &tracer.access, accounts);
        let mut objects = Vec::new();
        for group in group_by_access(state, &diff.wanted, shown) {
            let direct = listed.trace(|is_asked| {
                let mut traced = Vec::new();
                for route in tracer.access.routes(group[0], is_asked) {
                    traced.extend(tracer.trace(route, &group));
                }
                traced
            });
            // The group's objects share a row, but for those that a view or a routine leads to.
            let mut shared_row = None;
            for &id in group.iter() {
                let indirect = listed.trace(|is_asked| tracer.trace_indirect(id, is_asked));
                let row = if indirect.is_empty() {
                    *shared_row.get_or_insert_with(|| self.add_row(diff, &listed, direct.iter()))
                } else {
                    self.add_row(diff, &listed, direct.iter().chain(&indirect))
                };
                objects.push(ObjectRow { id, row });
            }
        }
        objects.sort_by_cached_key(|object| state.sort_key(Some(object.id)));

        let target = self.targets.len();
        self.targets.push(printable(&diff.name).into_owned());
        for ObjectRow { id, row } in objects {
            let listed = ListedObject {
                target,
                kind: state.kind(id).name,
                name: printable(&full_name(state, id)).into_owned(),
                row,
            };
            if holds_data(state, id) {
                self.objects.push(listed);
            } else {
                other_objects.push(listed);
            }
        }
    }

    fn add_row<'r>(
        &mut self,
        diff: &TargetDiff,
        listed: &ListedAccounts<'_>,
        routes: impl Iterator<Item = &'r TracedRoute>,
    ) -> usize {
        let mut people_by_cell: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for Sharing { people, routes } in listed.share_out(routes) {
            let cell = self.add_cell(diff, &routes);
            people_by_cell.entry(cell).or_default().extend(people);
        }
        let mut row = Vec::new();
        for (cell, mut people) in people_by_cell {
            people.sort_unstable();
            let set = self.sets.add(people);
            row.push(SharedCell { set, cell });
        }
        self.rows.add(row)
    }

    /// `routes` are one person's to one object, and are not empty.
    fn add_cell(&mut self, diff: &TargetDiff, routes: &[&TracedRoute]) -> usize {
        let state = &diff.before;
        let mut by_way: BTreeMap<Way, Privileges> = BTreeMap::new();
        let mut paths = Vec::new();
        let mut is_blanket = true;
        for traced in routes {
            let route = &traced.route;
            *by_way.entry(Way::of(state, route)).or_default() |= route.holding.privileges;
            is_blanket &= cell::is_blanket(state, route);
            let path = self.paths.add(Path::new(diff, traced));
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        let marks = cell::marks(state, routes[0].objects[0], &by_way);
        let marks = self.marks.add(marks);
        self.cells.add(Cell {
            marks,
            paths,
            is_blanket,
        })
    }
}

fn holds_data(state: &State, id: ObjectId) -> bool {
    state.is_schema(id)
        || state.vocabulary.lies_beside_tables(state.object(id).kind)
        || state.is_column(id)
        || state.kind(id).place == Place::Standalone
}
