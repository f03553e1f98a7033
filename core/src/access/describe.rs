//! Routes in words for people, and as [`Access`] for programs.

use serde::Serialize;

use super::holding::{Basis, translate};
use super::reach::Route;
use super::trace::TracedRoute;
use crate::diff::TargetDiff;
use crate::model::{ObjectId, PrincipalId, Privileges, State};

/// A kind with no more privileges than this has them spelled out, even where all are held.
const MOST_SPELLED_OUT: usize = 3;

/// One privilege that a principal has on one object, by one path.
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
    /// Why the last of `path` holds it: `grant`, `owner`, `superuser` or `built_in`.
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

pub(super) fn names<'a>(state: &'a State, principals: &[PrincipalId]) -> Vec<&'a str> {
    principals.iter().map(|&id| state.name(id)).collect()
}

impl Route {
    /// What a reader should know of a route to the object `id`, besides its chain of roles.
    pub(super) fn remarks(&self, state: &State, id: ObjectId) -> Vec<String> {
        let mut remarks = Vec::new();
        match self.holding.basis {
            Basis::Grant => {}
            Basis::Owner => remarks.push("as owner".to_owned()),
            Basis::Superuser => remarks.push("as superuser".to_owned()),
            Basis::Everywhere => remarks.push("built in".to_owned()),
        }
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

    /// "admin on model admin/default"
    fn implied_by(&self, state: &State, id: ObjectId) -> Option<String> {
        let outer = self.holding.outer?;
        // The other bases hold on every object, so it tells nothing to name an outer one.
        if !matches!(self.holding.basis, Basis::Grant | Basis::Owner) {
            return None;
        }
        let mut held = outer.privileges;
        if state.is_column(id) && state.object(id).parent == Some(outer.object) {
            // Of all that is held on the table, only what reaches the column is named.
            held = translate(state, self.holding.privileges, id, outer.object);
        }
        let privileges = privilege_words(state, outer.object, held);
        Some(format!("{privileges} on {}", state.describe(outer.object)))
    }

    fn set_role<'a>(&self, state: &'a State) -> Option<&'a str> {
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
    /// The route's remarks, and then the rule.
    pub fn remarks(&self, diff: &TargetDiff, state: &State) -> Vec<String> {
        let mut remarks = self.route.remarks(state, self.objects[0]);
        if let Some(rule) = self.rule {
            remarks.push(diff.sources.locate(rule));
        }
        remarks
    }

    /// "alice -> reporting: select on table public.t1 (regrant.yaml:14)", for `objects` in words.
    pub fn sentence(&self, diff: &TargetDiff, state: &State, objects: &str) -> String {
        let chain = chain_words(state, &self.chain);
        let privileges = privilege_words(state, self.objects[0], self.route.holding.privileges);
        let mut sentence = format!("{chain}: {privileges} on {objects}");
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
            let privileges = state.kind(id).names(self.route.holding.privileges);
            privileges.map(move |privilege| Access {
                privilege,
                ..on_object.clone()
            })
        })
    }

    /// What all of those have in common, which is everything but the object and the privilege.
    fn shared_access(&self, diff: &TargetDiff, state: &State) -> Access {
        let route = &self.route;
        let first = self.objects[0];
        let mut path = Vec::with_capacity(self.chain.len());
        for &role in self.chain.iter() {
            path.push(state.name(role).to_owned());
        }
        Access {
            target: diff.name.clone(),
            principal: state.name(route.actor.principal).to_owned(),
            privilege: "",
            object: String::new(),
            path,
            kind: state.kind(first).name,
            database: state.omitted_database(first).map(str::to_owned),
            login: state.principal(route.actor.principal).can_log_in(),
            via: match route.holding.basis {
                Basis::Grant => "grant",
                Basis::Owner => "owner",
                Basis::Superuser => "superuser",
                Basis::Everywhere => "built_in",
            },
            implied_by: route.implied_by(state, first),
            set_role: route.set_role(state).map(str::to_owned),
            blocked_by: route.blocked_by(state),
            rule: self.rule.map(|rule| diff.sources.locate(rule)),
        }
    }
}
