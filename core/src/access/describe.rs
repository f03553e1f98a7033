//! Routes in words for people, and as [`Access`] for programs.

use serde::Serialize;

use super::holding::Basis;
use super::route::{Detour, Route};
use super::statement::statements;
use super::trace::TracedRoute;
use crate::diff::TargetDiff;
use crate::model::{Granted, ObjectId, PrincipalId, Privileges, State};

/// A kind with no more privileges than this has them spelled out, even where all are held.
const MOST_SPELLED_OUT: usize = 3;

/// One privilege that a principal has on one object, by one path.
///
/// Being in a role is the privilege `member` on an object of the kind `role`, and the right to
/// grant it is `admin`. An attribute is a privilege on the role that has it, with the kind
/// `attribute`.
///
/// What does not apply is left out of JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Access {
    /// The target's name.
    pub target: String,
    /// Who has it.
    pub principal: String,
    /// The privilege or level, in lower case.
    pub privilege: &'static str,
    /// The object as a policy writes it.
    pub object: String,
    /// The principal, and then each role up to the one that holds the privilege.
    pub path: Vec<String>,
    /// The object's kind.
    pub kind: &'static str,
    /// The object's database, where its name leaves that out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    /// Whether somebody can log in as the principal.
    pub login: bool,
    /// Why the last of `path` holds it: `grant`, `owner`, `superuser` or `built_in`. It is
    /// `self_grant` if the principal has to run `statement` first.
    pub via: &'static str,
    /// What is held on an outer object, if it comes from there: "admin on model admin/default".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub implied_by: Option<String>,
    /// The role that the principal has to switch to first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_role: Option<String>,
    /// What the principal lacks in order to use it: "usage on schema hr".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
    /// The file and line that give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The `reason` of each membership on the path that has one, and then that of the rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_reason: Option<String>,
    /// The views, routines and partitions on the way, from the one that the principal uses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub through_objects: Vec<String>,
    /// The object's columns that the last of those uses, unless it uses all or none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// What the principal has to run first, and may.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statement: Option<String>,
    /// Which policies limit the rows, or why none does, where the table has row security.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_security: Option<String>,
}

impl Access {
    /// All that a route says by itself. The object and the privilege are left empty.
    pub(super) fn of_route(
        diff: &TargetDiff,
        state: &State,
        route: &Route,
        chain: &[PrincipalId],
    ) -> Self {
        let mut path = Vec::with_capacity(chain.len());
        for &role in chain {
            path.push(state.name(role).to_owned());
        }
        let via = match route.holding.basis {
            _ if route.is_self_granted() => "self_grant",
            Basis::Owner => "owner",
            Basis::Superuser => "superuser",
            Basis::Everywhere => "built_in",
            Basis::Grant | Basis::OwnersRight | Basis::Power(_) => "grant",
        };
        Self {
            target: diff.name.clone(),
            principal: state.name(route.actor.principal).to_owned(),
            privilege: "",
            object: String::new(),
            path,
            kind: "",
            database: None,
            login: state.principal(route.actor.principal).can_log_in(),
            via,
            implied_by: None,
            set_role: route.set_role(state).map(str::to_owned),
            blocked_by: route.blocked_by(state),
            rule: None,
            rule_reason: diff.reasons_along(chain, None),
            through_objects: Vec::new(),
            columns: Vec::new(),
            statement: None,
            row_security: None,
        }
    }
}

/// The fewest names that say `privileges`: a ladder's highest level, `all`, or each privilege.
pub(crate) fn privilege_summary(
    state: &State,
    id: ObjectId,
    privileges: Privileges,
) -> Vec<&'static str> {
    let kind = state.kind(id);
    if kind.is_ladder() {
        let Some(highest) = privileges.highest() else {
            return Vec::new();
        };
        return kind.names(Privileges::one(highest)).collect();
    }
    let has_all = privileges == kind.all || privileges == kind.all | kind.owner_also_holds;
    if has_all && kind.all.indexes().count() > MOST_SPELLED_OUT {
        return vec!["all"];
    }
    kind.names(privileges).collect()
}

/// "select, insert"
pub(crate) fn privilege_words(state: &State, id: ObjectId, privileges: Privileges) -> String {
    privilege_summary(state, id, privileges).join(", ")
}

/// "alice -> analysts -> reporting"
pub(crate) fn chain_words(state: &State, chain: &[PrincipalId]) -> String {
    names(state, chain).join(" -> ")
}

/// A `reason`, set apart from regrant's own remarks.
pub(super) fn quoted(reason: String) -> String {
    format!("\"{reason}\"")
}

pub(super) fn names<'a>(state: &'a State, principals: &[PrincipalId]) -> Vec<&'a str> {
    principals.iter().map(|&id| state.name(id)).collect()
}

impl Detour {
    /// "select on view hr.pay -> hr.all_pay": what is held at the start, and where it leads before
    /// the last step.
    pub fn words(&self, state: &State) -> String {
        let privileges = privilege_words(state, self.held_on, self.held);
        let mut words = format!("{privileges} on {}", state.describe(self.held_on));
        for &id in &self.through[1..] {
            words += &format!(" -> {}", state.path(id));
        }
        words
    }

    fn column_names(&self, state: &State) -> Vec<String> {
        let mut names = Vec::new();
        for column in self.columns.iter().flatten() {
            names.push(state.vocabulary.spell(column).into_owned());
        }
        names
    }
}

impl Route {
    /// What a reader should know of a route to the object `id`, besides its chain of roles.
    pub(crate) fn remarks(&self, state: &State, id: ObjectId) -> Vec<String> {
        let mut remarks = Vec::from_iter(self.basis_words());
        if let Some(outer) = self.implied_by(state, id) {
            remarks.push(format!("from {outer}"));
        }
        if let Some(role) = self.set_role(state) {
            remarks.push(format!("only after SET ROLE {role}"));
        }
        if let Some(lacked) = self.blocked_by(state) {
            remarks.push(format!("blocked: lacks {lacked}"));
        }
        remarks
    }

    pub(super) fn basis_words(&self) -> Option<String> {
        match self.holding.basis {
            Basis::Grant => None,
            Basis::Owner | Basis::OwnersRight => Some("as owner".to_owned()),
            Basis::Superuser => Some("as superuser".to_owned()),
            Basis::Everywhere => Some("built in".to_owned()),
            // The outer object is named with the privilege that is held on it.
            Basis::Power(_) if self.holding.outer.is_some() => None,
            Basis::Power(power) => Some(format!("by {}", power.name)),
        }
    }

    /// The object that the holding is on, for a route to the object `id`.
    fn held_on(&self, id: ObjectId) -> ObjectId {
        match &self.detour {
            Some(detour) => detour.held_on,
            None => id,
        }
    }

    /// "admin on model admin/default"
    fn implied_by(&self, state: &State, id: ObjectId) -> Option<String> {
        let outer = self.holding.outer?;
        // The other bases hold on every object, so it tells nothing to name an outer one.
        if matches!(self.holding.basis, Basis::Superuser | Basis::Everywhere) {
            return None;
        }
        let id = self.held_on(id);
        let mut held = outer.privileges;
        if state.is_column(id) && state.object(id).parent == Some(outer.object) {
            if self.is_self_granted() {
                return None;
            }
            // Of all that is held on the table, only what reaches the column is named.
            held = state.translate(self.holding.privileges, id, outer.object);
        }
        let privileges = privilege_words(state, outer.object, held);
        Some(format!("{privileges} on {}", state.describe(outer.object)))
    }

    pub(super) fn set_role<'a>(&self, state: &'a State) -> Option<&'a str> {
        if !self.actor.has_switched() {
            return None;
        }
        Some(state.name(self.actor.acting_as))
    }

    /// "usage on schema hr"
    fn blocked_by(&self, state: &State) -> Option<String> {
        let container = self.blocked_at?;
        let kind = state.kind(container);
        let needed = kind.names(kind.needed_to_enter).next()?;
        Some(format!("{needed} on {}", state.describe(container)))
    }
}

// In each of these, `state` is the target before or after the changes of `diff`.
impl TracedRoute {
    /// The route's remarks, what it takes and shows, and then the rule.
    pub fn remarks(&self, diff: &TargetDiff, state: &State) -> Vec<String> {
        let first = self.objects[0];
        let privileges = self.route.holding.privileges;
        let mut remarks = self.route.remarks(state, first);
        if let Some(statement) = self.statement(state, first, privileges) {
            remarks.push(format!("self-grant: {statement}"));
        }
        remarks.extend(self.row_security(state, first, privileges));
        if let Some(rule) = self.rule {
            remarks.push(diff.sources.locate(rule));
        }
        remarks.extend(diff.reasons_along(&self.chain, self.rule).map(quoted));
        remarks
    }

    /// What the principal has to run in order to use `privileges` on the object `id`.
    pub fn statement(&self, state: &State, id: ObjectId, privileges: Privileges) -> Option<String> {
        let mut wanted = Granted::Privileges(id, privileges);
        if let Some(detour) = &self.route.detour {
            wanted = Granted::Privileges(detour.held_on, detour.held);
        } else if state.is_column(id)
            && let Some(table) = state.object(id).parent
        {
            wanted = Granted::Privileges(table, state.translate(privileges, id, table));
        }
        statements(state, &self.route, &self.joins, wanted)
    }

    /// What row security does where `privileges` are used on the object `id`.
    pub fn row_security(
        &self,
        state: &State,
        id: ObjectId,
        privileges: Privileges,
    ) -> Option<String> {
        self.rows.as_ref()?.words(state, id, privileges)
    }

    /// "alice -> reporting: select on table public.t1 (regrant.yaml:14)", for `objects` in words.
    ///
    /// With a detour it is "alice: select on view hr.pay -> hr.salaries (salary)".
    pub fn sentence(&self, diff: &TargetDiff, state: &State, objects: &str) -> String {
        let first = self.objects[0];
        let privileges = privilege_words(state, first, self.route.holding.privileges);
        let access = match &self.route.detour {
            None => format!("{privileges} on {objects}"),
            Some(detour) => {
                let mut words = format!("{} -> ", detour.words(state));
                // Reading goes without saying, and so does the same as at the start.
                let held = privilege_words(state, detour.held_on, detour.held);
                if privileges != held && privileges != "select" {
                    words += &format!("{privileges} on ");
                }
                words += &state.path(first);
                let columns = detour.column_names(state);
                if !columns.is_empty() {
                    words += &format!(" ({})", columns.join(", "));
                }
                words + &state.database_suffix(first)
            }
        };
        self.with_access(diff, state, &access)
    }

    /// The chain of roles, then `access`, and then the remarks.
    pub fn with_access(&self, diff: &TargetDiff, state: &State, access: &str) -> String {
        let mut sentence = format!("{}: {access}", chain_words(state, &self.chain));
        let remarks = self.remarks(diff, state);
        if !remarks.is_empty() {
            sentence += &format!(" ({})", remarks.join("; "));
        }
        sentence
    }

    /// One for each object and privilege. They are made as they are asked for, since a large
    /// system has millions.
    pub fn accesses<'a>(
        &'a self,
        diff: &TargetDiff,
        state: &'a State,
    ) -> impl Iterator<Item = Access> + use<'a> {
        let shared = self.shared_access(diff, state);
        self.objects.iter().flat_map(move |&id| {
            let mut on_object = shared.clone();
            on_object.object = state.path(id);
            let names = state.kind(id).privileges;
            let indexes = self.route.holding.privileges.indexes();
            indexes.filter_map(move |index| {
                Some(Access {
                    privilege: names.get(index)?,
                    statement: self.statement(state, id, Privileges::one(index)),
                    row_security: self.row_security(state, id, Privileges::one(index)),
                    ..on_object.clone()
                })
            })
        })
    }

    /// What all of those have in common.
    fn shared_access(&self, diff: &TargetDiff, state: &State) -> Access {
        let first = self.objects[0];
        let mut access = Access::of_route(diff, state, &self.route, &self.chain);
        access.kind = state.kind(first).name;
        access.database = state.omitted_database(first).map(str::to_owned);
        access.implied_by = self.route.implied_by(state, first);
        access.rule = self.rule.map(|rule| diff.sources.locate(rule));
        access.rule_reason = diff.reasons_along(&self.chain, self.rule);
        if let Some(detour) = &self.route.detour {
            for &id in &detour.through {
                access.through_objects.push(state.path(id));
            }
            access.columns = detour.column_names(state);
        }
        access
    }
}
