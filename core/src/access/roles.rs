//! The routes to a role itself, and to what comes with being one: its attributes.

use rustc_hash::FxHashSet;

use super::describe::{Access, chain_words, quoted};
use super::holding::{Basis, Holding};
use super::reach::EffectiveAccess;
use super::route::Route;
use super::statement::statements;
use crate::diff::TargetDiff;
use crate::model::{Granted, PowerTakes, PrincipalId, Privileges, State};

/// What a principal has of a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RoleRight {
    /// Its privileges.
    Member,
    /// The right to grant it.
    Admin,
    /// One of its attributes.
    Attribute(&'static str),
}

/// How a principal comes to a role.
pub(crate) struct RoleRoute {
    pub route: Route,
    pub right: RoleRight,
    pub role: PrincipalId,
    pub chain: Vec<PrincipalId>,
    /// What the principal has to run first.
    pub statement: Option<String>,
}

impl RoleRoute {
    fn privilege(&self) -> &'static str {
        match self.right {
            RoleRight::Member => "member",
            RoleRight::Admin => "admin",
            RoleRight::Attribute(name) => name,
        }
    }

    pub fn access(&self, diff: &TargetDiff, state: &State) -> Access {
        let mut access = Access::of_route(diff, state, &self.route, &self.chain);
        access.privilege = self.privilege();
        access.object = state.name(self.role).to_owned();
        access.kind = match self.right {
            RoleRight::Member | RoleRight::Admin => "role",
            RoleRight::Attribute(_) => "attribute",
        };
        if matches!(self.right, RoleRight::Attribute(_)) && !self.route.is_self_granted() {
            access.via = "grant";
        }
        access.statement = self.statement.clone();
        access
    }

    /// "alice -> oncall: admin on role payroll"
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    pub fn sentence(&self, diff: &TargetDiff) -> String {
        let state = &diff.before;
        let role = state.name(self.role);
        let mut remarks = Vec::new();
        let right = match self.right {
            RoleRight::Member => {
                remarks.extend(self.route.basis_words());
                format!("member of role {role}")
            }
            RoleRight::Admin if state.principal(self.role).is_user() => format!("admin on {role}"),
            RoleRight::Admin => format!("admin on role {role}"),
            RoleRight::Attribute(name) => format!("the attribute {name}"),
        };
        if let Some(role) = self.route.set_role(state) {
            remarks.push(format!("only after SET ROLE {role}"));
        }
        if let Some(statement) = &self.statement {
            remarks.push(format!("self-grant: {statement}"));
        }
        remarks.extend(diff.reasons_along(&self.chain, None).map(quoted));
        let sentence = format!("{}: {right}", chain_words(state, &self.chain));
        if remarks.is_empty() {
            return sentence;
        }
        format!("{sentence} ({})", remarks.join("; "))
    }
}

impl EffectiveAccess<'_> {
    /// Who else has the privileges of `role` or can come by them, and who may grant it.
    pub fn routes_to_role(&self, role: PrincipalId) -> Vec<RoleRoute> {
        let mut holdings = vec![Holding::new(role, Privileges::NONE, Basis::Grant)];
        holdings.extend(self.superuser_holdings());
        holdings.extend(self.power_holdings(|takes| takes == PowerTakes::Everything));
        let mut found = Vec::new();
        for route in self.first_route_of_each(&holdings) {
            if route.actor.principal != role {
                found.push(self.role_route(route, RoleRight::Member, role));
            }
        }
        for admin in self.actors.admins() {
            found.extend(self.admin_route(admin, role));
        }
        found.sort_by_key(|each| self.state.name(each.route.actor.principal));
        found
    }

    /// The attributes that `principal` has or can come by, and the roles that it may grant.
    pub fn role_rights_of(&self, principal: PrincipalId) -> Vec<RoleRoute> {
        let mut found = Vec::new();
        for &(attribute, _) in self.state.vocabulary.default_attributes {
            for route in self.routes_to_attribute(attribute) {
                if route.actor.principal == principal {
                    let role = route.holding.holder;
                    found.push(self.role_route(route, RoleRight::Attribute(attribute), role));
                }
            }
        }
        if let Some(administered) = self.actors.administered_by(principal) {
            let mut roles: Vec<PrincipalId> = administered.keys().copied().collect();
            roles.sort_by_key(|&role| self.state.name(role));
            for role in roles {
                found.extend(self.admin_route(principal, role));
            }
        }
        found
    }

    /// The most direct route by which each principal is a superuser, can become one, or has a power
    /// that reaches the data of the whole system.
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    pub fn superuser_routes(&self) -> Vec<Route> {
        let mut holdings = self.superuser_holdings();
        holdings.extend(self.power_holdings(|_| true));
        self.first_route_of_each(&holdings)
    }

    /// The most direct route by which each principal can act as a role that has `attribute`.
    pub fn routes_to_attribute(&self, attribute: &str) -> Vec<Route> {
        let mut holdings = Vec::new();
        for (id, principal) in self.state.principals() {
            if principal.exists && principal.is(attribute) {
                // As with a superuser, only acting as the role itself gives it.
                holdings.push(Holding::new(id, Privileges::NONE, Basis::Superuser));
            }
        }
        self.first_route_of_each(&holdings)
    }

    fn admin_route(&self, principal: PrincipalId, role: PrincipalId) -> Option<RoleRoute> {
        let right = self.actors.administered_by(principal)?.get(&role)?;
        let holding = Holding::new(right.holder, Privileges::NONE, Basis::Grant);
        let route = Route::new(right.actor, holding);
        Some(self.role_route(route, RoleRight::Admin, role))
    }

    fn role_route(&self, route: Route, right: RoleRight, role: PrincipalId) -> RoleRoute {
        RoleRoute {
            chain: self.chain(&route),
            statement: statements(self.state, &route, &self.joins(&route), Granted::Role(role)),
            route,
            right,
            role,
        }
    }

    fn superuser_holdings(&self) -> Vec<Holding> {
        let mut holdings = Vec::new();
        for &superuser in &self.holdings.superusers {
            holdings.push(Holding::new(superuser, Privileges::NONE, Basis::Superuser));
        }
        holdings
    }

    fn power_holdings(&self, is_meant: impl Fn(PowerTakes) -> bool) -> Vec<Holding> {
        let mut holdings = Vec::new();
        for found in &self.holdings.power_holders {
            if is_meant(found.power.takes) {
                let basis = Basis::Power(found.power);
                holdings.push(Holding::new(found.holder, Privileges::NONE, basis));
            }
        }
        holdings
    }

    fn first_route_of_each(&self, holdings: &[Holding]) -> Vec<Route> {
        let mut routes = Vec::new();
        for holding in holdings {
            for actor in self.actors_with(holding) {
                routes.push(Route::new(actor, *holding));
            }
        }
        routes.sort_by_key(|route| (route.is_self_granted(), route.actor.has_switched()));
        let mut seen = FxHashSet::default();
        routes.retain(|route| seen.insert(route.actor.principal));
        routes.sort_by_key(|route| self.state.name(route.actor.principal));
        routes
    }
}
