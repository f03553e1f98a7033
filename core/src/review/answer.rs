//! The answer to a question about access.

use std::fmt;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Review;
use crate::access::{Access, RoleRoute, TracedRoute, Tracer, group_by_access, lookup};
use crate::diff::TargetDiff;
use crate::json::{FORMAT_VERSION, Lazy};
use crate::model::{ObjectId, PrincipalId};

/// The answer to [`Review::who`] or [`Review::access`]. It serializes as the JSON of those
/// commands.
pub struct Answer<'a> {
    pub(crate) review: &'a Review,
    pub(crate) targets: Vec<TargetAnswer<'a>>,
}

impl<'a> Answer<'a> {
    pub(super) fn new(review: &'a Review, targets: Vec<TargetAnswer<'a>>) -> Self {
        Self { review, targets }
    }
}

impl Answer<'_> {
    /// One for each path, object and privilege.
    pub fn iter(&self) -> impl Iterator<Item = Access> {
        self.targets.iter().flat_map(TargetAnswer::accesses)
    }

    /// What could not be read, and so may be missing from the answer: a target's name and a
    /// sentence each.
    pub fn blind_spots(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut blind_spots = Vec::new();
        for diff in self.review.diffs() {
            for blind_spot in &diff.before.blind_spots {
                blind_spots.push((diff.name.as_str(), blind_spot.as_str()));
            }
        }
        blind_spots.into_iter()
    }
}

impl fmt::Debug for Answer<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Answer<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut answer = serializer.serialize_struct("Answer", 6)?;
        answer.serialize_field("format_version", &FORMAT_VERSION)?;
        answer.serialize_field("access", &Lazy(|| self.iter()))?;
        self.review.serialize_circumstances(&mut answer)?;
        answer.end()
    }
}

impl Review {
    /// Adds the fields that the JSON of every answer ends with.
    pub(super) fn serialize_circumstances<S: SerializeStruct>(
        &self,
        json: &mut S,
    ) -> Result<(), S::Error> {
        let mut warnings = Vec::new();
        let mut blind_spots = Vec::new();
        for diff in self.diffs() {
            add_notes(&mut warnings, &diff.name, &diff.mistakes);
            add_notes(&mut blind_spots, &diff.name, &diff.before.blind_spots);
        }
        json.serialize_field("read_at", &format!("{:.0}", self.timestamp()))?;
        json.serialize_field("warnings", &warnings)?;
        json.serialize_field("blind_spots", &blind_spots)
    }
}

fn add_notes(notes: &mut Vec<Value>, target: &str, messages: &[String]) {
    for message in messages {
        notes.push(json!({ "target": target, "message": message }));
    }
}

/// An answer's share of one target.
pub(crate) struct TargetAnswer<'a> {
    pub diff: &'a TargetDiff,
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    pub subject: Subject,
    pub routes: Vec<TracedRoute>,
    /// What is held of roles: membership, the right to grant them, and their attributes.
    pub role_routes: Vec<RoleRoute>,
}

/// What a question was about.
pub(crate) enum Subject {
    /// Objects, or a role.
    Objects {
        /// A role that is called like the objects, and is not what the answer is about.
        #[cfg_attr(not(feature = "views"), expect(dead_code))]
        namesake: Option<PrincipalId>,
    },
    /// Empty for a person who has no account on the target.
    Accounts(#[cfg_attr(not(feature = "views"), expect(dead_code))] Vec<PrincipalId>),
}

/// What an answer shows of a column.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ColumnAccess {
    /// Also what it has from its table, since it was asked about by name.
    All,
    /// Only the grants on the column itself, since its table is in the answer too.
    OwnGrants,
}

impl<'a> TargetAnswer<'a> {
    /// Who holds what on the `named` objects and their columns, ordered by principal. Who is in
    /// `role` is told only if no other sort of object has that name.
    pub(super) fn about_objects(
        diff: &'a TargetDiff,
        named: &[ObjectId],
        role: Option<PrincipalId>,
    ) -> Self {
        let state = &diff.before;
        let mut tracer = Tracer::new(state, &diff.wanted);
        let columns = named.iter().flat_map(|&id| state.columns(id));
        let mut routes = trace(
            &mut tracer,
            diff,
            named.iter().copied(),
            ColumnAccess::All,
            None,
        );
        routes.extend(trace(
            &mut tracer,
            diff,
            columns,
            ColumnAccess::OwnGrants,
            None,
        ));
        routes.sort_by_key(|traced| state.name(traced.route.actor.principal));

        let mut role_routes = Vec::new();
        let mut namesake = None;
        // Where a role has an owner, it is an object too.
        let is_only_a_role = named
            .iter()
            .all(|&id| state.kind(id).name.ends_with("role"));
        match role {
            Some(role) if is_only_a_role => role_routes = tracer.access.routes_to_role(role),
            _ => namesake = role,
        }
        Self {
            diff,
            subject: Subject::Objects { namesake },
            routes,
            role_routes,
        }
    }

    /// All that `accounts` hold, ordered by object.
    pub(super) fn about_accounts(diff: &'a TargetDiff, accounts: Vec<PrincipalId>) -> Self {
        let mut routes = Vec::new();
        let mut role_routes = Vec::new();
        // Making a tracer walks all memberships.
        if !accounts.is_empty() {
            let mut tracer = Tracer::new(&diff.before, &diff.wanted);
            let objects = lookup::listed_objects(&diff.before);
            routes = trace(
                &mut tracer,
                diff,
                objects,
                ColumnAccess::OwnGrants,
                Some(&accounts),
            );
            for &account in &accounts {
                role_routes.extend(tracer.access.role_rights_of(account));
            }
        }
        Self {
            diff,
            subject: Subject::Accounts(accounts),
            routes,
            role_routes,
        }
    }

    fn accesses(&self) -> impl Iterator<Item = Access> {
        let state = &self.diff.before;
        let on_objects = self
            .routes
            .iter()
            .flat_map(|traced| traced.accesses(self.diff, state));
        let of_roles = self
            .role_routes
            .iter()
            .map(|route| route.access(self.diff, state));
        on_objects.chain(of_roles)
    }
}

/// The routes to `objects` from every principal, or `only` from some. Direct ones come first.
fn trace(
    tracer: &mut Tracer<'_>,
    diff: &TargetDiff,
    objects: impl Iterator<Item = ObjectId>,
    columns: ColumnAccess,
    only: Option<&[PrincipalId]>,
) -> Vec<TracedRoute> {
    let state = &diff.before;
    let is_asked = |principal| only.is_none_or(|principals| principals.contains(&principal));
    let shown =
        objects.filter(|&id| columns == ColumnAccess::All || !lookup::is_plain_column(state, id));
    let mut groups = group_by_access(state, &diff.wanted, shown);
    groups
        .sort_by_cached_key(|group| (state.object(group[0]).kind, state.sort_key(Some(group[0]))));

    let mut traced = Vec::new();
    let mut indirect = Vec::new();
    for group in groups {
        let hides_table = columns == ColumnAccess::OwnGrants && state.is_column(group[0]);
        for route in tracer.access.routes(group[0], is_asked) {
            if !hides_table || route.holding.outer.is_none() {
                traced.extend(tracer.trace(route, &group));
            }
        }
        if !hides_table {
            for &id in group.iter() {
                indirect.extend(tracer.trace_indirect(id, is_asked));
            }
        }
    }
    traced.append(&mut indirect);
    traced
}
