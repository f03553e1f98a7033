//! The search for every object whose use leads to a given one.
//!
//! It starts at the table and works outward. Say that `etl` may read `hr.salaries`, and:
//!
//! ```sql
//! CREATE VIEW hr.mine WITH (security_invoker) AS SELECT id, salary FROM hr.salaries;
//! CREATE VIEW hr.ids AS SELECT id FROM hr.mine;
//! CREATE FUNCTION api.pay() ... SECURITY DEFINER ... SELECT salary FROM hr.mine;  -- owned by etl
//! ```
//!
//! Asked about the column `salary`, it finds these [`Way`]s:
//!
//! | Using         | Works for                    | Why                                      |
//! |---------------|------------------------------|------------------------------------------|
//! | `hr.salaries` | all                          | It is the start.                         |
//! | `hr.mine`     | readers of `id` and `salary` | An invoker view checks its caller.       |
//! | `api.pay()`   | all                          | Its owner is the caller, and is a reader.|
//!
//! `hr.ids` is no way, since the one column that it takes is a plain copy of `id`.
//!
//! Who may use a way's own object is not asked here. Many chains can lead to one object, so a way
//! is kept only if it works for someone for whom the earlier ones do not.

use rustc_hash::FxHashMap;

use super::callers::{Callers, Checker, Verdict};
use super::reach::EffectiveAccess;
use super::route::Detour;
use crate::model::{Dependency, ObjectId, PrincipalId, Privileges, Rights, State};

/// The columns of a way's object that show what was asked about.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Showing {
    Only(String),
    AllBut(Vec<String>),
}

impl Showing {
    const ALL: Self = Self::AllBut(Vec::new());

    pub fn includes(&self, column: &str) -> bool {
        match self {
            Self::Only(name) => name == column,
            Self::AllBut(names) => !names.iter().any(|name| name == column),
        }
    }

    /// Whether a dependency that takes these `columns` takes any of them.
    fn is_touched_by(&self, columns: Option<&[String]>) -> bool {
        match columns {
            None => true,
            // Counting rows reads a table, but none of its columns.
            Some([]) => *self == Self::ALL,
            Some(columns) => columns.iter().any(|column| self.includes(column)),
        }
    }
}

/// What using one object does to the object that was asked about.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Effect {
    pub object: ObjectId,
    /// Any of these on `object` sets it off.
    pub upon: Privileges,
    /// What is then done to the table. `None` for the table itself and its relatives, where each
    /// privilege stands for itself.
    pub gives: Option<Privileges>,
    pub showing: Showing,
    /// Whose rights the last statement has, if not the caller's.
    pub reader: Option<PrincipalId>,
    /// Whether the table that the last statement names has row security.
    is_secured: bool,
    /// Whether [`Way::checked_for_caller`] has anything.
    needs_callers_rights: bool,
}

/// One chain of objects that leads to the object that was asked about.
#[derive(Clone)]
pub(super) struct Way<'a> {
    pub effect: Effect,
    pub verdict: Verdict,
    /// The dependency that leads on, with the index of the way that it leads to.
    pub next: Option<Step<'a>>,
    /// The dependencies on the way for which the caller itself needs the rights.
    pub checked_for_caller: Vec<&'a Dependency>,
}

#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub dependency: &'a Dependency,
    pub way: usize,
}

/// Whether the tables that share the rows of the one asked about are ways to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Relatives {
    Followed,
    /// The caller asks about each of them itself.
    Ignored,
    /// The same, and this table is asked about only for the sake of a table that it inherits from.
    StandsForParent,
}

/// Finds the ways to one object.
pub(super) struct WayFinder<'f, 'a> {
    access: &'f EffectiveAccess<'a>,
    pub checker: Checker<'f, 'a>,
    /// The first is the object itself. Shorter ways come before longer ones.
    pub ways: Vec<Way<'f>>,
    covered: FxHashMap<Effect, Callers>,
}

impl<'f, 'a> WayFinder<'f, 'a> {
    /// Starts at the object, which may be a column, and at its relatives. A `repairer` is taken to
    /// make every check pass that it can.
    pub fn new(
        access: &'f EffectiveAccess<'a>,
        id: ObjectId,
        relatives: Relatives,
        repairer: Option<PrincipalId>,
    ) -> Self {
        let state = access.state;
        let mut table = id;
        let mut showing = Showing::ALL;
        if let Some(its_table) = access.holdings.table_of(id) {
            table = its_table;
            showing = Showing::Only(state.object(id).name().to_owned());
        }
        let mut tables = vec![table];
        if relatives == Relatives::Followed {
            tables.extend(state.partitions.relatives(table));
        }

        let mut ways = Vec::new();
        for object in tables {
            let mut showing = showing.clone();
            if let Some(own_columns) = state.dependencies.own_columns.get(&object)
                && showing == Showing::ALL
                && (relatives == Relatives::StandsForParent
                    || state.partitions.ancestors(object).contains(&table))
            {
                showing = Showing::AllBut(own_columns.clone());
            }
            ways.push(Way {
                effect: Effect {
                    object,
                    upon: Privileges::first(state.kind(object).privileges.len()),
                    gives: None,
                    showing,
                    reader: None,
                    is_secured: state.row_security.contains_key(&object),
                    needs_callers_rights: false,
                },
                verdict: Verdict::ALL,
                next: None,
                checked_for_caller: Vec::new(),
            });
        }
        Self {
            access,
            checker: Checker::new(access, repairer),
            ways,
            covered: FxHashMap::default(),
        }
    }

    /// Follows the state's dependencies outward from each way, the new ones included.
    pub fn follow_all(&mut self, from: usize) {
        let mut next = from;
        while let Some(way) = self.ways.get(next) {
            for &dependency in self.access.uses().of(way.effect.object) {
                self.follow(dependency, next);
            }
            next += 1;
        }
    }

    /// Adds the way that `dependency` makes of the one at `index`, if it says something new.
    pub fn follow(&mut self, dependency: &'f Dependency, index: usize) {
        let state = self.access.state;
        let inner = &self.ways[index];
        let used = dependency.privileges & inner.effect.upon;
        if used.is_empty()
            || dependency.is_only_checked
            || !inner
                .effect
                .showing
                .is_touched_by(dependency.columns.as_deref())
            || (is_generated_column(dependency) && inner.effect.showing == Showing::ALL)
            || self.access.avoided.objects.contains(&dependency.dependent)
        {
            return;
        }

        let mut checked_for_caller = inner.checked_for_caller.clone();
        match dependency.rights {
            Rights::Caller => checked_for_caller.push(dependency),
            Rights::Definer | Rights::Stored | Rights::Cascade => checked_for_caller.clear(),
            Rights::Owner | Rights::Unchecked => {}
        }
        let effect = Effect {
            object: dependency.dependent,
            upon: dependency.upon,
            gives: inner.effect.gives.or(Some(used)),
            showing: shown_by(state, dependency, &inner.effect.showing),
            reader: reader_of(state, dependency, inner),
            is_secured: inner.effect.is_secured,
            needs_callers_rights: !checked_for_caller.is_empty(),
        };
        let verdict = self.checker.through(dependency, inner.verdict.clone());
        let verdict = verdict.and(self.checker.works(dependency.dependent, dependency.upon));

        // A way that works for nobody is kept too, once: a materialized view above it still shows
        // the rows that it stored while the way worked.
        let covered = match self.covered.get(&effect) {
            Some(covered) if covered.covers(&verdict.callers) => return,
            Some(covered) => covered.or(&verdict.callers),
            None => verdict.callers.clone(),
        };
        self.covered.insert(effect.clone(), covered);
        self.ways.push(Way {
            effect,
            verdict,
            next: Some(Step {
                dependency,
                way: index,
            }),
            checked_for_caller,
        });
    }
}

/// Whether it only leads from one column of a table to another, which is no news about the table.
fn is_generated_column(dependency: &Dependency) -> bool {
    dependency.dependent == dependency.object && dependency.upon == dependency.privileges
}

/// The columns of the dependent object that may show `inner`, which are columns of what it uses.
fn shown_by(state: &State, dependency: &Dependency, inner: &Showing) -> Showing {
    let Some(copies) = state.dependencies.copied_columns.get(&dependency.dependent) else {
        return Showing::ALL;
    };
    if dependency.filters.iter().any(|name| inner.includes(name)) {
        return Showing::ALL;
    }
    // What a write sets off elsewhere may draw on any column.
    let is_reading = state.kind(dependency.dependent).find("select") == Some(dependency.upon);
    if !is_reading && !copies.iter().any(|copy| copy.object == dependency.object) {
        return Showing::ALL;
    }
    let mut showing_others = Vec::new();
    for copy in copies {
        if copy.object != dependency.object || !inner.includes(&copy.source) {
            showing_others.push(copy.name.clone());
        }
    }
    Showing::AllBut(showing_others)
}

/// Whose rights the last statement has, once `dependency` stands before the `inner` way.
fn reader_of(state: &State, dependency: &Dependency, inner: &Way<'_>) -> Option<PrincipalId> {
    let owner = state.object(dependency.dependent).owner;
    match dependency.rights {
        _ if inner.effect.reader.is_some() => inner.effect.reader,
        Rights::Definer | Rights::Stored => owner,
        Rights::Cascade => state.object(dependency.object).owner,
        // A view's owner counts only for what the view itself names.
        Rights::Owner if inner.next.is_none() => owner,
        Rights::Owner | Rights::Caller | Rights::Unchecked => None,
    }
}

/// The detour to the object `id` that the way at `index` makes for a holding on `held_on`, which is
/// the way's object or one of its columns. What is held is left empty.
pub(super) fn detour_of(
    state: &State,
    id: ObjectId,
    ways: &[Way<'_>],
    index: usize,
    held_on: ObjectId,
) -> Detour {
    let mut columns = None;
    if state.is_column(held_on) {
        columns = Some(vec![state.object(held_on).name().to_owned()]);
    }
    let mut through = Vec::new();
    let mut last = &ways[index];
    while let Some(step) = last.next {
        through.push(last.effect.object);
        columns = sources_of(state, step.dependency, columns).or(step.dependency.columns.clone());
        last = &ways[step.way];
    }
    let table = last.effect.object;
    if table != ways[0].effect.object {
        through.push(table);
    }
    // A rule or a generated column leads from an object to that same object.
    through.dedup();
    if through.len() > 1 && through.last() == Some(&ways[0].effect.object) {
        through.pop();
    }
    Detour {
        through,
        held_on,
        held: Privileges::NONE,
        columns: columns.filter(|_| !state.is_column(id)),
        table,
        reader: ways[index].effect.reader,
    }
}

/// The columns of the dependency's object that these columns of a view are copied from. `None` if
/// one of them is no plain copy.
fn sources_of(
    state: &State,
    dependency: &Dependency,
    columns: Option<Vec<String>>,
) -> Option<Vec<String>> {
    let copies = state
        .dependencies
        .copied_columns
        .get(&dependency.dependent)?;
    let mut sources = Vec::new();
    for column in columns? {
        let copy = copies.iter().find(|copy| copy.name == column)?;
        if copy.object == dependency.object && !sources.contains(&copy.source) {
            sources.push(copy.source.clone());
        }
    }
    for name in &dependency.filters {
        if !sources.contains(name) {
            sources.push(name.clone());
        }
    }
    Some(sources)
}
