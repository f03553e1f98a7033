//! GRANT, REVOKE and ALTER DEFAULT PRIVILEGES, with many objects and roles to a statement.
//!
//! A run of changes is gathered in two passes. Say that `a` and `b` each get SELECT on the tables
//! `t1` and `t2`, and `c` gets it on `t1`. The first pass lists the objects for each grantee. The
//! second joins the grantees whose lists are the same:
//!
//! ```sql
//! GRANT SELECT ON TABLE t1, t2 TO a, b;
//! GRANT SELECT ON TABLE t1 TO c;
//! ```

use indexmap::IndexMap;
use regrant_core::backend::{Action, KindId, ObjectId, Presence, PrincipalId, State};
use rustc_hash::FxBuildHasher;

use super::object_authority::AsOwner;
use super::order::PlannedChange;
use super::{Writer, as_role};
use crate::kinds::{
    COLUMN, DATABASE, FUNCTION, MATERIALIZED_VIEW, PROCEDURE, RELATIONS, SCHEMA, SEQUENCE, TABLE,
    VIEW, keyword,
};
use crate::script::group::{StepGroup, WholeSchemaForm};
use crate::script::steps::{Operation, PrivilegeCommand, PrivilegeTarget, Verb};

/// A statement takes no more changes once it has this many objects.
const OBJECTS_PER_STATEMENT: usize = 1000;

/// A map that keeps the order of the plan.
type OrderedMap<K, V> = IndexMap<K, V, FxBuildHasher>;

/// What objects must have in common to be in one statement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct StatementKey {
    pub operation: Operation,
    /// Whose entries a revoke takes, if not the owner's.
    pub grantor: Option<PrincipalId>,
    /// The role to switch to in order to act for the owner.
    pub owner_role: Option<PrincipalId>,
    keyword: &'static str,
    parent: Option<ObjectId>,
    /// A default for future objects shares its statement with no other.
    default: Option<ObjectId>,
}

/// One grantee's share of a statement, before grantees are joined.
#[derive(PartialEq, Eq, Hash)]
struct GranteeKey {
    statement: StatementKey,
    grantee: PrincipalId,
}

/// The objects of one statement, and the changes that they come from.
#[derive(Default)]
struct Chunk {
    objects: Vec<ObjectId>,
    changes: Vec<usize>,
}

/// Statements that differ only in their objects, with one list of objects for each.
#[derive(PartialEq, Eq, Hash)]
struct Series {
    statement: StatementKey,
    object_lists: Vec<Vec<ObjectId>>,
}

/// Whom a [`Series`] is for.
#[derive(Default)]
struct Recipients {
    grantees: Vec<PrincipalId>,
    /// The changes behind each of its statements.
    change_lists: Vec<Vec<usize>>,
}

impl<'a> Writer<'a> {
    /// Writes a run of grants, or one of revokes.
    pub(super) fn change_privileges(&mut self, run: &[PlannedChange<'a>]) {
        let mut by_grantee = OrderedMap::default();
        for &planned in run {
            self.list_objects(planned, &mut by_grantee);
        }
        self.missing_rights.end_object();
        for (series, recipients) in join_grantees(by_grantee) {
            let key = series.statement;
            let grantees = &recipients.grantees;
            let mut groups = Vec::new();
            for (objects, changes) in series.object_lists.iter().zip(&recipients.change_lists) {
                groups.push(self.privilege_group(key, objects, grantees, changes));
            }
            if let Some(form) = whole_schema_form(&self.state, key, grantees, &groups) {
                for group in &mut groups {
                    group.whole_schema_form = Some(form.clone());
                }
            }
            self.groups.append(&mut groups);
        }
    }

    /// Adds each object of the change to its grantee's statements.
    fn list_objects(
        &mut self,
        planned: PlannedChange<'a>,
        by_grantee: &mut OrderedMap<GranteeKey, Vec<Chunk>>,
    ) {
        let change = planned.change;
        let Some(operation) = operation_of(&change.action) else {
            return;
        };
        let grantor = match change.action {
            Action::Revoke { grantor, .. } => grantor,
            _ => None,
        };
        for &id in &change.objects {
            self.missing_rights.begin_object(id);
            let key = GranteeKey {
                statement: self.statement_key(operation, grantor, id),
                grantee: change.principal,
            };
            let chunks = by_grantee.entry(key).or_default();
            // A change on a database runs with the changes within it, so each database has its own
            // statement.
            let is_database = self.state.object(id).kind == DATABASE;
            match chunks.last_mut() {
                Some(chunk) if !is_database && chunk.has_room_for(planned.index) => {
                    chunk.add(id, planned.index);
                }
                _ => chunks.push(Chunk {
                    objects: vec![id],
                    changes: vec![planned.index],
                }),
            }
        }
    }

    /// The key for `operation` on one object. This is where the right to run it is checked, unless
    /// it is a revoke that another grantor has to run.
    fn statement_key(
        &mut self,
        operation: Operation,
        grantor: Option<PrincipalId>,
        id: ObjectId,
    ) -> StatementKey {
        let owner_role = if grantor.is_some() {
            None
        } else if operation.is_grant() {
            self.role_for_owner(id, AsOwner::OrByGrantOption(operation.privileges))
        } else {
            self.role_for_owner(id, AsOwner::Required)
        };
        let object = self.state.object(id);
        StatementKey {
            operation,
            grantor,
            owner_role,
            keyword: keyword(object.kind),
            parent: object.parent,
            default: if object.is_future() { Some(id) } else { None },
        }
    }

    /// One GRANT or REVOKE, with whatever has to run around it.
    fn privilege_group(
        &mut self,
        key: StatementKey,
        objects: &[ObjectId],
        grantees: &[PrincipalId],
        changes: &[usize],
    ) -> StepGroup {
        let commands = if key.operation.is_grant() {
            as_role(
                key.owner_role,
                vec![key.operation.on(objects, grantees).into()],
            )
        } else {
            self.revoke(key, objects, grantees)
        };
        let mut group = StepGroup::new(commands, changes);
        group.database = self.state.database_of(objects[0]);
        // From version 18 a GRANT or REVOKE locks each object that it names, or a column's table.
        let first = self.state.object(objects[0]);
        if self.input.facts.major >= 18 && !first.is_future() {
            group.locked_objects = match first.kind {
                COLUMN => Vec::from_iter(first.parent),
                _ => objects.to_vec(),
            };
        }
        group
    }
}

impl Chunk {
    /// A change is never cut, so one that has begun here always has room.
    fn has_room_for(&self, change: usize) -> bool {
        self.objects.len() < OBJECTS_PER_STATEMENT || self.changes.last() == Some(&change)
    }

    fn add(&mut self, object: ObjectId, change: usize) {
        self.objects.push(object);
        if self.changes.last() != Some(&change) {
            self.changes.push(change);
        }
    }
}

fn operation_of(action: &Action) -> Option<Operation> {
    match *action {
        Action::Grant {
            privileges,
            with_option,
            ..
        } => {
            let verb = if with_option {
                Verb::GrantWithOption
            } else {
                Verb::Grant
            };
            Some(Operation::new(verb, privileges))
        }
        Action::Revoke {
            privileges,
            option_only,
            ..
        } => {
            let verb = if option_only {
                Verb::RevokeOption
            } else {
                Verb::Revoke
            };
            Some(Operation::new(verb, privileges))
        }
        _ => None,
    }
}

/// Lets the roles that get the same on the same objects share their statements.
fn join_grantees(by_grantee: OrderedMap<GranteeKey, Vec<Chunk>>) -> OrderedMap<Series, Recipients> {
    let mut joined: OrderedMap<Series, Recipients> = OrderedMap::default();
    for (key, chunks) in by_grantee {
        let mut object_lists = Vec::new();
        let mut change_lists = Vec::new();
        for chunk in chunks {
            object_lists.push(chunk.objects);
            change_lists.push(chunk.changes);
        }
        let series = Series {
            statement: key.statement,
            object_lists,
        };
        let recipients = joined.entry(series).or_default();
        recipients.grantees.push(key.grantee);
        recipients
            .change_lists
            .resize(change_lists.len(), Vec::new());
        for (all, more) in recipients.change_lists.iter_mut().zip(change_lists) {
            all.extend(more);
        }
    }
    joined
}

/// The `ALL ... IN SCHEMA` form of a series, if its groups take locks and together are on exactly
/// what that form covers.
fn whole_schema_form(
    state: &State,
    key: StatementKey,
    grantees: &[PrincipalId],
    groups: &[StepGroup],
) -> Option<WholeSchemaForm> {
    let first = *groups[0].locked_objects.first()?;
    let schema = key.parent?;
    // Only part of a system schema is read, so what else it holds is not known.
    if state.object(schema).kind != SCHEMA || state.object(schema).presence == Presence::System {
        return None;
    }
    let covered: &[KindId] = match state.object(first).kind {
        TABLE | VIEW | MATERIALIZED_VIEW => &RELATIONS,
        SEQUENCE => &[SEQUENCE],
        FUNCTION | PROCEDURE => &[FUNCTION, PROCEDURE],
        _ => return None,
    };
    let mut named = 0;
    for group in groups {
        if group.sole_privilege_command()?.cascades {
            return None;
        }
        named += group.locked_objects.len();
    }
    if named != count_in_schema(state, schema, covered) {
        return None;
    }
    let command = PrivilegeCommand {
        operation: key.operation,
        target: PrivilegeTarget::AllInSchema {
            kind: covered[0],
            schema,
        },
        grantees: grantees.to_vec(),
        cascades: false,
    };
    Some(WholeSchemaForm { schema, command })
}

fn count_in_schema(state: &State, schema: ObjectId, kinds: &[KindId]) -> usize {
    let mut count = 0;
    for &id in state.children(Some(schema)) {
        let object = state.object(id);
        if kinds.contains(&object.kind) && !object.is_future() {
            count += 1;
        }
    }
    count
}
