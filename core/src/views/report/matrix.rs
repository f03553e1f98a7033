//! People against objects, as data for the page's script. Whatever repeats is stored once.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use crate::access::{Line, Tracer, account, alike, ordinary_objects, privilege_words};
use crate::model::{ObjectId, Place, PrincipalId, Privileges, State};
use crate::plan::TargetPlan;
use crate::review::Review;
use crate::words::printable;

/// An object's target, kind and name, and its place in `rows`.
type Item = (usize, &'static str, String, usize);

#[derive(Default, Serialize)]
pub(super) struct Matrix {
    pub people: Vec<String>,
    pub objects: Vec<Item>,
    targets: Vec<String>,
    /// Places in `cells`.
    rows: Vec<Vec<usize>>,
    cells: Vec<Cell>,
    paths: Vec<Path>,
}

#[derive(Serialize)]
struct Cell {
    person: usize,
    label: String,
    mark: Mark,
    paths: Vec<usize>,
}

/// How usable access is, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Mark {
    Held,
    Switched,
    Blocked,
}

#[derive(Serialize)]
struct Path {
    privileges: String,
    roles: Vec<String>,
    remarks: Vec<String>,
}

/// By principal, the heading of its column: the policy's people first, then other logins, then everyone.
fn headings<'a>(review: &'a Review, plan: &'a TargetPlan) -> FxHashMap<PrincipalId, (u8, &'a str)> {
    let state = &plan.diff.before;
    let logins = state
        .principals()
        .filter(|(_, principal)| principal.can_log_in())
        .map(|(id, _)| (id, (1, state.name(id))));
    let people =
        review.policy.people.names().filter_map(|name| {
            Some((account(&plan.diff, &review.policy.people, name)?, (0, name)))
        });
    logins
        .chain(people)
        .chain(state.everyone.map(|id| (id, (2, state.name(id)))))
        .collect()
}

fn mark(state: &State, line: &Line) -> Mark {
    let principal = line.route.actor.principal;
    let is_locked = !state.principal(principal).can_log_in() && Some(principal) != state.everyone;
    match (
        line.route.blocked_at.is_some() || is_locked,
        line.route.actor.has_switched(),
    ) {
        (true, _) => Mark::Blocked,
        (false, true) => Mark::Switched,
        (false, false) => Mark::Held,
    }
}

impl Path {
    fn new(plan: &TargetPlan, line: &Line) -> Self {
        let (state, route) = (&plan.diff.before, line.route);
        let mut remarks = line.remarks(&plan.diff, state);
        if mark(state, line) == Mark::Blocked && route.blocked_at.is_none() {
            remarks.push("cannot log in".to_owned());
        }
        Self {
            privileges: privilege_words(state, line.objects[0], route.source.privileges),
            roles: line
                .chain
                .iter()
                .map(|&id| printable(state.name(id)).into_owned())
                .collect(),
            remarks: remarks
                .iter()
                .map(|remark| printable(remark).into_owned())
                .collect(),
        }
    }
}

impl Matrix {
    pub fn new(review: &Review, plans: &[TargetPlan]) -> Self {
        let headings: Vec<_> = plans.iter().map(|plan| headings(review, plan)).collect();
        let mut people: IndexSet<_, FxBuildHasher> = headings
            .iter()
            .flat_map(|known| known.values().copied())
            .collect();
        people.sort();
        let mut matrix = Self::default();
        matrix
            .people
            .extend(people.iter().map(|(_, name)| printable(name).into_owned()));
        let mut others = Vec::new();
        for (plan, headings) in plans.iter().zip(headings) {
            let columns = headings
                .into_iter()
                .filter_map(|(id, heading)| Some((id, people.get_index_of(&heading)?)));
            matrix.add(plan, &columns.collect(), &mut others);
        }
        matrix.objects.append(&mut others);
        matrix
    }

    /// Adds the target's objects that hold data, which people look for first, and leaves the rest in `others`.
    fn add(
        &mut self,
        plan: &TargetPlan,
        columns: &FxHashMap<PrincipalId, usize>,
        others: &mut Vec<Item>,
    ) {
        let state = &plan.diff.before;
        let is_column = |id| state.is_column(id);
        let objects =
            ordinary_objects(state).filter(|&id| !is_column(id) || !state.entries(id).is_empty());
        let mut tracer = Tracer::new(state, &plan.diff.wanted);
        let (mut paths, mut cells, mut rows) = (
            FxHashMap::default(),
            FxHashMap::default(),
            FxHashMap::default(),
        );
        let mut listed: Vec<(ObjectId, usize)> = Vec::new();
        for objects in alike(state, &plan.diff.wanted, objects) {
            let mut by_person: BTreeMap<usize, (Vec<Line>, Vec<usize>)> = BTreeMap::new();
            let routes = tracer
                .reach
                .routes(objects[0], |id| columns.contains_key(&id));
            for line in routes
                .into_iter()
                .flat_map(|route| tracer.lines(route, &objects))
            {
                let key = (line.route, line.rule, state.object(objects[0]).kind);
                let path = *paths
                    .entry(key)
                    .or_insert_with(|| push(&mut self.paths, Path::new(plan, &line)));
                let (lines, paths) = by_person
                    .entry(columns[&line.route.actor.principal])
                    .or_default();
                lines.push(line);
                paths.push(path);
            }
            let cell = |(person, (lines, paths)): (usize, (Vec<Line>, Vec<usize>))| {
                let new = |paths: &Vec<usize>| {
                    push(
                        &mut self.cells,
                        Cell::new(state, &objects, person, &lines, paths),
                    )
                };
                *cells.entry(paths).or_insert_with_key(new)
            };
            let row: Vec<_> = by_person.into_iter().map(cell).collect();
            let row = *rows
                .entry(row)
                .or_insert_with_key(|row| push(&mut self.rows, row.clone()));
            listed.extend(objects.iter().map(|&id| (id, row)));
        }
        listed.sort_by_cached_key(|&(id, _)| state.sort_key(Some(id)));
        let target = push(&mut self.targets, printable(plan.name()).into_owned());
        let name = |id| printable(&(state.path(id) + &state.database_suffix(id))).into_owned();
        for (id, row) in listed {
            let holds_data = state.vocabulary.lies_beside_tables(state.object(id).kind)
                || state.is_column(id)
                || state.kind(id).place == Place::Standalone
                || Some(state.object(id).kind) == state.vocabulary.schema;
            let list = if holds_data {
                &mut self.objects
            } else {
                &mut *others
            };
            list.push((target, state.kind(id).name, name(id), row));
        }
    }
}

impl Cell {
    /// Labelled with what the most usable of its paths give.
    fn new(
        state: &State,
        objects: &[ObjectId],
        person: usize,
        lines: &[Line],
        paths: &[usize],
    ) -> Self {
        let best = lines
            .iter()
            .map(|line| mark(state, line))
            .min()
            .unwrap_or(Mark::Blocked);
        let shown = lines.iter().filter(|line| mark(state, line) == best);
        let privileges: Privileges = shown.map(|line| line.route.source.privileges).collect();
        let words = privilege_words(state, objects[0], privileges);
        let label = match words.split(", ").collect::<Vec<_>>()[..] {
            [first, ref others @ ..] if !others.is_empty() => format!("{first} +{}", others.len()),
            _ => words,
        };
        Self {
            person,
            label,
            mark: best,
            paths: paths.to_vec(),
        }
    }
}

/// Gives the item's place.
fn push<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}
