//! What a login gains or loses of a privilege that it has on both sides of a diff.
//!
//! Between two snapshots, a view may come to show another column, or a role to bypass row security.
//! Nobody then has a new privilege, and yet someone sees more.

use std::collections::{BTreeMap, BTreeSet};

use super::compare::AccessComparer;
use super::holding::Basis;
use super::impact::{Manner, Part, Through, Verb};
use super::reach::EffectiveAccess;
use super::route::Route;
use super::rows::{ROW_PRIVILEGES, RowFilter};
use super::usable::{CanLogIn, FoundEffect, LoginEffect};
use crate::model::{ObjectId, PrincipalId, Privileges};

/// One login's routes that give one privilege on an object, on one side.
struct Side<'s, 'a> {
    access: &'s EffectiveAccess<'a>,
    object: ObjectId,
    privilege: Privileges,
    routes: Vec<&'s Route>,
}

/// What one side has of a privilege and the other lacks.
struct Surplus<'s> {
    part: Part,
    /// Those that give it.
    routes: Vec<&'s Route>,
    columns: BTreeSet<String>,
}

/// Which rows a route gets.
enum Rows {
    All,
    Unknown,
    LimitedBy(Conditions),
}

/// The fingerprints of the row policies that apply.
#[derive(Default)]
struct Conditions {
    permissive: BTreeSet<String>,
    restrictive: BTreeSet<String>,
}

impl AccessComparer<'_> {
    /// The columns, rows and grant options that logins gain and lose on the object.
    pub fn effects_on_parts(&self, id: ObjectId) -> Vec<FoundEffect> {
        let after = self.routes_by_login(&self.after, id);
        let kind = self.after.state.kind(id);
        let mut found: Vec<FoundEffect> = Vec::new();
        for (login, routes_before) in self.routes_by_login(&self.before, id) {
            let Some(routes_after) = after.get(&login) else {
                continue;
            };
            let first_of_login = found.len();
            for privilege in kind.all.indexes().map(Privileges::one) {
                let before = Side::new(&self.before, id, privilege, &routes_before);
                let after = Side::new(&self.after, id, privilege, routes_after);
                if before.routes.is_empty() || after.routes.is_empty() {
                    continue;
                }
                for (verb, more, less) in [
                    (Verb::Gains, &after, &before),
                    (Verb::Loses, &before, &after),
                ] {
                    for surplus in more.surpluses(less, verb) {
                        let new = more.effect(login, verb, surplus);
                        let mut earlier = found[first_of_login..].iter_mut();
                        match earlier.find(|old| differ_only_in_privileges(old, &new)) {
                            Some(old) => old.effect.privileges |= privilege,
                            None => found.push(new),
                        }
                    }
                }
            }
        }
        found
    }

    fn routes_by_login(
        &self,
        access: &EffectiveAccess<'_>,
        id: ObjectId,
    ) -> BTreeMap<PrincipalId, Vec<Route>> {
        let is_login = |id| self.is_compared(id) && self.can_log_in(id) == CanLogIn::BeforeAndAfter;
        let mut routes = access.routes(id, is_login);
        // What a column has from its table is told of that.
        routes.retain(|route| !access.state.is_column(id) || route.holding.outer.is_none());
        routes.extend(self.detours(access, id));

        let mut by_login: BTreeMap<PrincipalId, Vec<Route>> = BTreeMap::new();
        for route in routes {
            let login = route.actor.principal;
            if is_login(login) && !route.is_blocked() && !route.is_self_granted() {
                by_login.entry(login).or_default().push(route);
            }
        }
        by_login
    }
}

fn differ_only_in_privileges(first: &FoundEffect, second: &FoundEffect) -> bool {
    let like_first = LoginEffect {
        privileges: first.effect.privileges,
        ..second.effect.clone()
    };
    first.effect == like_first && first.through == second.through
}

impl<'s, 'a> Side<'s, 'a> {
    fn new(
        access: &'s EffectiveAccess<'a>,
        object: ObjectId,
        privilege: Privileges,
        all: &'s [Route],
    ) -> Self {
        let mut routes = Vec::from_iter(all);
        routes.retain(|route| route.holding.privileges.contains(privilege));
        Self {
            access,
            object,
            privilege,
            routes,
        }
    }

    fn surpluses(&self, other: &Self, verb: Verb) -> Vec<Surplus<'s>> {
        let mut all = vec![
            self.more_columns(other, verb),
            self.more_rows(other),
            self.grant_option_beyond(other),
        ];
        all.retain(|surplus| !surplus.routes.is_empty());
        all
    }

    fn effect(&self, login: PrincipalId, verb: Verb, mut surplus: Surplus<'_>) -> FoundEffect {
        let manners = surplus.routes.iter().map(|route| Manner::of(route));
        let manner = manners.min().unwrap_or(Manner::AtOnce);
        surplus.routes.retain(|route| Manner::of(route) == manner);
        let mut through = Through::of(surplus.routes);
        if surplus.part == Part::Columns {
            through.columns = surplus.columns.into_iter().collect();
        }
        let effect = LoginEffect {
            login,
            verb,
            kind: self.access.state.object(self.object).kind,
            privileges: self.privilege,
            manner,
            part: Some(surplus.part),
            kept_by: None,
        };
        FoundEffect { effect, through }
    }

    fn more_columns(&self, other: &Self, verb: Verb) -> Surplus<'s> {
        let mut surplus = Surplus::new(Part::Columns);
        let mut others = BTreeSet::new();
        for route in &other.routes {
            let Some(columns) = columns_of(route) else {
                return surplus;
            };
            others.extend(columns.iter().map(String::as_str));
        }
        for &route in &self.routes {
            // A way that is new, or a grant that is gone, is told as a whole.
            let mut same_entry = other.routes.iter().filter(|it| it.entry() == route.entry());
            if route.detour.is_none() || (verb == Verb::Gains && same_entry.next().is_none()) {
                continue;
            }
            let mut columns = match columns_of(route) {
                Some(columns) => columns.to_vec(),
                None => self.all_columns(),
            };
            columns.retain(|name| !others.contains(name.as_str()));
            if !columns.is_empty() {
                surplus.routes.push(route);
                surplus.columns.extend(columns);
            }
        }
        surplus
    }

    fn all_columns(&self) -> Vec<String> {
        let state = self.access.state;
        let mut names = Vec::new();
        for column in state.columns(self.object).map(|id| state.object(id)) {
            if !column.is_absent() {
                names.push(column.name().to_owned());
            }
        }
        names
    }

    fn more_rows(&self, other: &Self) -> Surplus<'s> {
        let mut surplus = Surplus::new(Part::Rows);
        let others = Vec::from_iter(other.routes.iter().map(|route| other.rows_of(route)));
        for &route in &self.routes {
            let rows = self.rows_of(route);
            if !others.iter().any(|known| known.covers(&rows)) {
                surplus.routes.push(route);
            }
        }
        surplus
    }

    fn rows_of(&self, route: &Route) -> Rows {
        let state = self.access.state;
        let table = state.table_or_itself(self.object);
        let used = state.translate(self.privilege, self.object, table);
        match self.access.row_filter(self.object, route) {
            _ if !state.kind(table).set(&ROW_PRIVILEGES).overlaps(used) => Rows::All,
            None | Some(RowFilter::Bypassed(_)) => Rows::All,
            Some(RowFilter::Unknown) => Rows::Unknown,
            Some(RowFilter::Policies(mut policies)) => {
                policies.retain(|policy| policy.privileges.overlaps(used));
                let mut conditions = Conditions::default();
                for policy in policies {
                    if policy.is_restrictive {
                        conditions.restrictive.insert(policy.fingerprint);
                    } else {
                        conditions.permissive.insert(policy.fingerprint);
                    }
                }
                Rows::LimitedBy(conditions)
            }
        }
    }

    fn grant_option_beyond(&self, other: &Self) -> Surplus<'s> {
        let mut surplus = Surplus::new(Part::GrantOption);
        if !other.routes.iter().any(|route| other.may_grant(route)) {
            let granting = self.routes.iter().filter(|route| self.may_grant(route));
            surplus.routes.extend(granting);
        }
        surplus
    }

    fn may_grant(&self, route: &Route) -> bool {
        if route.detour.is_some() {
            return false;
        }
        let state = self.access.state;
        let holder = route.holding.holder;
        let mut entries = state.entries_of(self.object, holder).iter();
        route.holding.basis == Basis::Superuser
            || state.object(self.object).owner == Some(holder)
            || entries.any(|it| it.grantable.contains(self.privilege))
    }
}

/// `None` stands for all.
fn columns_of(route: &Route) -> Option<&[String]> {
    route.detour.as_ref()?.columns.as_deref()
}

impl Surplus<'_> {
    fn new(part: Part) -> Self {
        Self {
            part,
            routes: Vec::new(),
            columns: BTreeSet::new(),
        }
    }
}

impl Rows {
    /// Whether these are sure to include `other`. Policies that could not be read are named as a
    /// blind spot, and never count as a change.
    fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::All, _) => true,
            (_, Self::All) => false,
            (Self::Unknown, _) | (_, Self::Unknown) => true,
            (Self::LimitedBy(own), Self::LimitedBy(other)) => {
                other.permissive.is_empty()
                    || (own.permissive.is_superset(&other.permissive)
                        && own.restrictive.is_subset(&other.restrictive))
            }
        }
    }
}
