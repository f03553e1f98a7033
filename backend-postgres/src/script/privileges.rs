//! GRANT, REVOKE and ALTER DEFAULT PRIVILEGES, with many objects and roles to a statement.

use indexmap::IndexMap;
use regrant_core::backend::{
    Action, Change, KindId, ObjectId, PrincipalId, Privileges, State, Statement,
};
use rustc_hash::FxBuildHasher;

use super::{Step, WHOLE_SCHEMA, Writer};
use crate::kinds::{COLUMN, FUNCTION, PROCEDURE, RELATIONS, SCHEMA, SEQUENCE, keyword};
use crate::names::{self, identifier};

/// A statement takes no more changes once it has this many objects.
const FULL: usize = 1000;

/// What a statement does, whomever and whatever it does it to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Verb {
    pub is_grant: bool,
    pub privileges: Privileges,
    /// A grant gives the option too, and a revoke takes only that.
    pub option: bool,
}

impl Verb {
    pub fn grant(privileges: Privileges, option: bool) -> Self {
        Self {
            is_grant: true,
            privileges,
            option,
        }
    }

    pub fn revoke(privileges: Privileges, option: bool) -> Self {
        Self {
            is_grant: false,
            privileges,
            option,
        }
    }

    /// The statement, without its semicolon. The objects share a keyword and a parent, and a default comes alone.
    pub fn text(self, state: &State, objects: &[ObjectId], roles: &[PrincipalId]) -> String {
        let first = state.object(objects[0]);
        match first.parent {
            Some(container) if first.is_future() => {
                let creator = first
                    .owner
                    .map(|creator| format!(" FOR ROLE {}", names::role(state, creator)))
                    .unwrap_or_default();
                let schema = (state.object(container).kind == SCHEMA)
                    .then(|| format!(" IN SCHEMA {}", names::object(state, container)));
                let action = self.on(
                    state,
                    objects[0],
                    "",
                    &format!("{}S", keyword(first.kind)),
                    roles,
                );
                format!(
                    "ALTER DEFAULT PRIVILEGES{creator}{} {action}",
                    schema.unwrap_or_default()
                )
            }
            Some(table) if first.kind == COLUMN => {
                let columns = format!(" ({})", names::objects(state, objects.iter().copied()));
                self.on(
                    state,
                    objects[0],
                    &columns,
                    &format!("TABLE {}", names::object(state, table)),
                    roles,
                )
            }
            _ => self.on(
                state,
                objects[0],
                "",
                &format!(
                    "{} {}",
                    keyword(first.kind),
                    names::objects(state, objects.iter().copied())
                ),
                roles,
            ),
        }
    }

    fn on(
        self,
        state: &State,
        sample: ObjectId,
        columns: &str,
        target: &str,
        roles: &[PrincipalId],
    ) -> String {
        let privileges: Vec<_> = state
            .kind(sample)
            .names(self.privileges)
            .map(|name| name.to_ascii_uppercase() + columns)
            .collect();
        let (privileges, roles) = (privileges.join(", "), names::roles(state, roles));
        match (self.is_grant, self.option) {
            (true, false) => format!("GRANT {privileges} ON {target} TO {roles}"),
            (true, true) => format!("GRANT {privileges} ON {target} TO {roles} WITH GRANT OPTION"),
            (false, false) => format!("REVOKE {privileges} ON {target} FROM {roles}"),
            (false, true) => {
                format!("REVOKE GRANT OPTION FOR {privileges} ON {target} FROM {roles}")
            }
        }
    }
}

/// What objects must share to be in one statement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub verb: Verb,
    /// Whose entries a revoke takes, if not the owner's.
    pub grantor: Option<PrincipalId>,
    /// The role to become in order to act for the owner.
    pub as_owner: Option<PrincipalId>,
    keyword: &'static str,
    parent: Option<ObjectId>,
    future: Option<ObjectId>,
}

/// The objects of one statement, and the changes that they come from.
#[derive(Default)]
struct Part {
    objects: Vec<ObjectId>,
    changes: Vec<usize>,
}

/// `texts`, run as `role`.
pub(super) fn as_role(state: &State, role: Option<PrincipalId>, texts: Vec<String>) -> Vec<String> {
    match role.filter(|_| !texts.is_empty()) {
        Some(role) => [
            vec![format!("SET LOCAL ROLE {}", identifier(state.name(role)))],
            texts,
            vec!["RESET ROLE".to_owned()],
        ]
        .concat(),
        None => texts,
    }
}

impl Writer<'_> {
    pub(super) fn privileges(&mut self, run: &[(usize, &Change)]) {
        let mut parts: IndexMap<(Shape, PrincipalId), Vec<Part>, FxBuildHasher> =
            IndexMap::default();
        for &(at, change) in run {
            let (verb, grantor) = match change.action {
                Action::Grant {
                    privileges,
                    with_option,
                    ..
                } => (Verb::grant(privileges, with_option), None),
                Action::Revoke {
                    privileges,
                    option_only,
                    grantor,
                    ..
                } => (Verb::revoke(privileges, option_only), grantor),
                _ => continue,
            };
            for &id in &change.objects {
                self.lacks.turn_to(Some(id));
                let as_owner = if grantor.is_none() {
                    self.act_for_owner(id, verb.is_grant.then_some(verb.privileges))
                } else {
                    None
                };
                let object = self.now.object(id);
                let shape = Shape {
                    verb,
                    grantor,
                    as_owner,
                    keyword: keyword(object.kind),
                    parent: object.parent,
                    future: object.is_future().then_some(id),
                };
                let parts = parts.entry((shape, change.principal)).or_default();
                // A database's own changes run with those within it, so each database has its own statements.
                let is_full = |part: &Part| {
                    (part.objects.len() >= FULL && part.changes.last() != Some(&at))
                        || object.kind == crate::kinds::DATABASE
                };
                if parts.last().is_none_or(is_full) {
                    parts.push(Part::default());
                }
                let last = parts.len() - 1;
                parts[last].objects.push(id);
                if parts[last].changes.last() != Some(&at) {
                    parts[last].changes.push(at);
                }
            }
        }
        self.lacks.turn_to(None);
        // Roles that get the same on the same objects share statements.
        let mut shared: IndexMap<_, (Vec<PrincipalId>, Vec<Vec<usize>>), FxBuildHasher> =
            IndexMap::default();
        for ((shape, role), parts) in parts {
            let (objects, changes): (Vec<_>, Vec<_>) = parts
                .into_iter()
                .map(|part| (part.objects, part.changes))
                .unzip();
            let (roles, all_changes) = shared
                .entry((shape, objects))
                .or_insert_with(|| (Vec::new(), vec![Vec::new(); changes.len()]));
            roles.push(role);
            all_changes
                .iter_mut()
                .zip(changes)
                .for_each(|(all, more)| all.extend(more));
        }
        for ((shape, objects), (roles, changes)) in shared {
            let first = self.steps.len();
            for (objects, changes) in objects.iter().zip(&changes) {
                self.push_privileges(shape, objects, &roles, changes);
            }
            self.offer_whole_schema(first, shape, &roles);
        }
    }

    fn push_privileges(
        &mut self,
        shape: Shape,
        objects: &[ObjectId],
        roles: &[PrincipalId],
        changes: &[usize],
    ) {
        let texts = match shape.verb.is_grant {
            true => as_role(
                &self.now,
                shape.as_owner,
                vec![shape.verb.text(&self.now, objects, roles)],
            ),
            false => self.revoke(shape, objects, roles),
        };
        let statements = texts
            .into_iter()
            .map(|text| Statement::new(text + ";", changes.iter().copied()))
            .collect();
        // From version 18 a GRANT or REVOKE locks each object that it names.
        let locks = match self.now.object(objects[0]) {
            first if self.setup.facts.major < 18 || first.is_future() => Vec::new(),
            first if first.kind == COLUMN => first.parent.into_iter().collect(),
            _ => objects.to_vec(),
        };
        self.steps.push(Step {
            database: self.now.database_of(objects[0]),
            statements,
            locks,
            ..Step::default()
        });
    }

    /// Notes the ALL ... IN SCHEMA form of the steps from `first` on, if together they are on just what that covers.
    fn offer_whole_schema(&mut self, first: usize, shape: Shape, roles: &[PrincipalId]) {
        let steps = &mut self.steps[first..];
        let Some((&sample, schema)) = steps[0].locks.first().zip(shape.parent) else {
            return;
        };
        let covered: &[KindId] = match self.now.object(sample).kind {
            _ if self.now.object(schema).kind != SCHEMA => return,
            SEQUENCE => &[SEQUENCE],
            FUNCTION | PROCEDURE => &[FUNCTION, PROCEDURE],
            kind if RELATIONS.contains(&kind) => &RELATIONS,
            _ => return,
        };
        let within = self
            .now
            .children(Some(schema))
            .iter()
            .map(|&id| self.now.object(id));
        let all = within
            .filter(|object| covered.contains(&object.kind) && !object.is_future())
            .count();
        // Only part of a system schema is read.
        let is_read_whole =
            self.now.object(schema).presence != regrant_core::backend::Presence::System;
        let is_plain = steps.iter().all(|step| {
            step.statements.len() == 1 && !step.statements[0].text.ends_with("CASCADE;")
        });
        if is_read_whole
            && is_plain
            && steps.iter().map(|step| step.locks.len()).sum::<usize>() == all
        {
            let target = format!(
                "ALL {}{WHOLE_SCHEMA}{}",
                shape.keyword,
                names::object(&self.now, schema)
            );
            let text = shape.verb.on(&self.now, sample, "", &target, roles) + ";";
            steps
                .iter_mut()
                .for_each(|step| step.whole_schema = Some((schema, text.clone())));
        }
    }
}
