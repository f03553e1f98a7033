//! People against objects, as data for the page's script.
//!
//! Whatever repeats is stored once, and referred to by its index: an object has a row, a row has
//! cells, and a cell has paths. So 10,000 tables with the same grants cost one row.
//! `templates/review.js` declares the same types.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Serialize, Serializer};

use crate::access::{
    Route, TracedRoute, Tracer, group_by_access, lookup, privilege_summary, privilege_words,
};
use crate::diff::TargetDiff;
use crate::model::{KindId, ObjectId, Place, PrincipalId, Privileges, State};
use crate::people::People;
use crate::plan::TargetPlan;
use crate::source::Span;
use crate::views::effects::full_name;
use crate::words::printable;

#[derive(Default, Serialize)]
pub(super) struct Matrix {
    /// The headings of the columns.
    people: Vec<String>,
    objects: Vec<ListedObject>,
    targets: Vec<String>,
    /// Each row is a list of indexes into `cells`.
    rows: Vec<Vec<usize>>,
    cells: Vec<Cell>,
    paths: Vec<Path>,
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

/// What one person has on an object.
#[derive(Serialize)]
struct Cell {
    person: usize,
    label: String,
    mark: Usability,
    paths: Vec<usize>,
}

/// One way in which a person has it.
#[derive(Serialize)]
struct Path {
    privileges: String,
    roles: Vec<String>,
    remarks: Vec<String>,
}

/// How usable access is, the best first. Each is a class in the style sheet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Usability {
    Held,
    Switched,
    Blocked,
}

impl Usability {
    fn of(state: &State, route: &Route) -> Self {
        let id = route.actor.principal;
        let is_locked = !state.principal(id).can_log_in() && Some(id) != state.everyone;
        if route.is_blocked() || is_locked {
            Self::Blocked
        } else if route.actor.has_switched() {
            Self::Switched
        } else {
            Self::Held
        }
    }
}

/// The heading of a column. Columns are in this order, and targets share those that are equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Heading<'a> {
    /// One of the policy's people.
    Person(&'a str),
    OtherLogin(&'a str),
    Everyone(&'a str),
}

impl<'a> Heading<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Person(name) | Self::OtherLogin(name) | Self::Everyone(name) => name,
        }
    }
}

/// The principals of one target that get a column.
fn headings<'a>(people: &'a People, diff: &'a TargetDiff) -> FxHashMap<PrincipalId, Heading<'a>> {
    let state = &diff.before;
    let mut headings = FxHashMap::default();
    for (id, principal) in state.principals() {
        if principal.can_log_in() {
            headings.insert(id, Heading::OtherLogin(state.name(id)));
        }
    }
    for person in people.names() {
        if let Some(account) = lookup::account(diff, people, person) {
            headings.insert(account, Heading::Person(person));
        }
    }
    if let Some(everyone) = state.everyone {
        headings.insert(everyone, Heading::Everyone(state.name(everyone)));
    }
    headings
}

impl Matrix {
    pub fn new(people: &People, plans: &[TargetPlan]) -> Self {
        let mut headings_by_target = Vec::new();
        let mut all_headings: IndexSet<Heading<'_>, FxBuildHasher> = IndexSet::default();
        for plan in plans {
            let headings = headings(people, &plan.diff);
            all_headings.extend(headings.values().copied());
            headings_by_target.push(headings);
        }
        all_headings.sort();

        let mut matrix = Self::default();
        for heading in &all_headings {
            matrix.people.push(printable(heading.name()).into_owned());
        }
        let mut other_objects = Vec::new();
        for (plan, headings) in plans.iter().zip(headings_by_target) {
            let mut columns = FxHashMap::default();
            for (id, heading) in headings {
                if let Some(column) = all_headings.get_index_of(&heading) {
                    columns.insert(id, column);
                }
            }
            matrix.add_target(&plan.diff, columns, &mut other_objects);
        }
        matrix.objects.append(&mut other_objects);
        matrix
    }

    /// Lists the target's objects that hold data, which people look for first, and leaves the rest
    /// in `other_objects`.
    fn add_target(
        &mut self,
        diff: &TargetDiff,
        columns: FxHashMap<PrincipalId, usize>,
        other_objects: &mut Vec<ListedObject>,
    ) {
        let state = &diff.before;
        let shown = lookup::listed_objects(state).filter(|&id| !lookup::is_plain_column(state, id));
        let mut builder = RowBuilder::new(self, diff, columns);
        let mut objects = Vec::new();
        for group in group_by_access(state, &diff.wanted, shown) {
            let row = builder.row(&group);
            for &id in group.iter() {
                objects.push(ObjectRow { id, row });
            }
        }
        objects.sort_by_cached_key(|object| state.sort_key(Some(object.id)));

        let target = push(&mut self.targets, printable(&diff.name).into_owned());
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
}

struct ObjectRow {
    id: ObjectId,
    row: usize,
}

fn holds_data(state: &State, id: ObjectId) -> bool {
    state.is_schema(id)
        || state.vocabulary.lies_beside_tables(state.object(id).kind)
        || state.is_column(id)
        || state.kind(id).place == Place::Standalone
}

/// Adds the rows, cells and paths of one target to a matrix, each only once.
struct RowBuilder<'a> {
    matrix: &'a mut Matrix,
    diff: &'a TargetDiff,
    tracer: Tracer<'a>,
    columns: FxHashMap<PrincipalId, usize>,
    known_paths: FxHashMap<PathKey, usize>,
    /// By their paths.
    known_cells: FxHashMap<Vec<usize>, usize>,
    /// By their cells.
    known_rows: FxHashMap<Vec<usize>, usize>,
}

#[derive(PartialEq, Eq, Hash)]
struct PathKey {
    route: Route,
    rule: Option<Span>,
    kind: KindId,
}

/// One person's routes to an object, with the index of the path for each.
#[derive(Default)]
struct CellRoutes {
    routes: Vec<Route>,
    paths: Vec<usize>,
}

impl<'a> RowBuilder<'a> {
    fn new(
        matrix: &'a mut Matrix,
        diff: &'a TargetDiff,
        columns: FxHashMap<PrincipalId, usize>,
    ) -> Self {
        Self {
            matrix,
            diff,
            tracer: Tracer::new(&diff.before, &diff.wanted),
            columns,
            known_paths: FxHashMap::default(),
            known_cells: FxHashMap::default(),
            known_rows: FxHashMap::default(),
        }
    }

    /// The index of the row for a group from [`group_by_access`].
    fn row(&mut self, group: &Arc<[ObjectId]>) -> usize {
        let mut by_person: BTreeMap<usize, CellRoutes> = BTreeMap::new();
        let access = &self.tracer.access;
        let routes = access.routes(group[0], |id| self.columns.contains_key(&id));
        for route in routes {
            let person = self.columns[&route.actor.principal];
            for traced in self.tracer.trace(route, group) {
                let cell = by_person.entry(person).or_default();
                cell.paths.push(self.path(&traced));
                cell.routes.push(traced.route.clone());
            }
        }

        let mut cells = Vec::with_capacity(by_person.len());
        for (person, routes) in by_person {
            cells.push(self.cell(person, group[0], routes));
        }
        if let Some(&index) = self.known_rows.get(&cells) {
            return index;
        }
        let index = push(&mut self.matrix.rows, cells.clone());
        self.known_rows.insert(cells, index);
        index
    }

    fn cell(&mut self, person: usize, object: ObjectId, found: CellRoutes) -> usize {
        if let Some(&index) = self.known_cells.get(&found.paths) {
            return index;
        }
        let cell = Cell::new(&self.diff.before, person, object, &found);
        let index = push(&mut self.matrix.cells, cell);
        self.known_cells.insert(found.paths, index);
        index
    }

    fn path(&mut self, traced: &TracedRoute) -> usize {
        let key = PathKey {
            route: traced.route.clone(),
            rule: traced.rule,
            kind: self.diff.before.object(traced.objects[0]).kind,
        };
        if let Some(&index) = self.known_paths.get(&key) {
            return index;
        }
        let index = push(&mut self.matrix.paths, Path::new(self.diff, traced));
        self.known_paths.insert(key, index);
        index
    }
}

impl Cell {
    /// Labelled with what the most usable of its paths give: "select +2".
    fn new(state: &State, person: usize, object: ObjectId, found: &CellRoutes) -> Self {
        let mut best = Usability::Blocked;
        for route in &found.routes {
            best = best.min(Usability::of(state, route));
        }
        let mut privileges = Privileges::NONE;
        for route in &found.routes {
            if Usability::of(state, route) == best {
                privileges |= route.holding.privileges;
            }
        }
        let label = match privilege_summary(state, object, privileges).as_slice() {
            [] => String::new(),
            [only] => (*only).to_owned(),
            [first, others @ ..] => format!("{first} +{}", others.len()),
        };
        Self {
            person,
            label,
            mark: best,
            paths: found.paths.clone(),
        }
    }
}

impl Path {
    fn new(diff: &TargetDiff, traced: &TracedRoute) -> Self {
        let state = &diff.before;
        let route = &traced.route;
        let mut roles = Vec::new();
        for &role in traced.chain.iter() {
            roles.push(printable(state.name(role)).into_owned());
        }
        let mut remarks = Vec::new();
        for remark in traced.remarks(diff, state) {
            remarks.push(printable(&remark).into_owned());
        }
        if Usability::of(state, route) == Usability::Blocked && !route.is_blocked() {
            remarks.push("cannot log in".to_owned());
        }
        Self {
            privileges: privilege_words(state, traced.objects[0], route.holding.privileges),
            roles,
            remarks,
        }
    }
}

/// Appends `item`, and returns its index.
fn push<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}
