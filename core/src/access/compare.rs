//! Comparing what each login can use on one object before and after a plan.
//!
//! [`effects`](super::effects) has a worked example.

use rustc_hash::FxHashMap;

use super::holding::{Basis, Holding};
use super::impact::Verb;
use super::reach::{EffectiveAccess, Route};
use crate::diff::TargetDiff;
use crate::model::{Action, Change, KindId, ObjectId, PrincipalId, Privileges};

/// When somebody can log in as a principal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CanLogIn {
    Never,
    OnlyBefore,
    OnlyAfter,
    BeforeAndAfter,
}

/// What happens to one login on an object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LoginEffect {
    pub login: PrincipalId,
    pub verb: Verb,
    /// The object's kind, without which `privileges` means nothing.
    pub kind: KindId,
    pub privileges: Privileges,
    pub is_switched: bool,
    /// For what is kept, the route that remains.
    pub kept_by: Option<Route>,
}

/// What a principal can use on one object.
#[derive(Clone, Copy, Default)]
struct Usable {
    at_once: Privileges,
    /// At once or after a change of role.
    at_all: Privileges,
    /// What is reported on this object. That is all of it, except for what a column has from its
    /// table.
    reported: Privileges,
}

impl Usable {
    fn add(&mut self, route: &Route, is_from_table: bool) {
        let privileges = route.holding.privileges;
        self.at_all |= privileges;
        if !route.actor.has_switched() {
            self.at_once |= privileges;
        }
        if !is_from_table {
            self.reported |= privileges;
        }
    }

    /// The part that `everyone` can use at once too.
    fn shared_with(self, everyone: Self) -> Self {
        Self {
            at_once: self.at_once & everyone.at_once,
            at_all: self.at_all & everyone.at_once,
            reported: self.reported,
        }
    }
}

/// What a principal can use on one object before the plan and after it.
#[derive(Clone, Copy, Default)]
struct BeforeAndAfter {
    before: Usable,
    after: Usable,
    /// What came by a route that is gone.
    cut: Privileges,
}

impl BeforeAndAfter {
    /// What counts for a login. For one that comes or goes, what everyone has goes without saying,
    /// and all else is gained or lost.
    fn for_login(self, can_log_in: CanLogIn, everyone: &Self) -> Option<Self> {
        match can_log_in {
            CanLogIn::Never => None,
            CanLogIn::BeforeAndAfter => Some(self),
            CanLogIn::OnlyBefore => Some(Self {
                before: self.before,
                after: self.before.shared_with(everyone.before),
                cut: Privileges::NONE,
            }),
            CanLogIn::OnlyAfter => Some(Self {
                before: self.after.shared_with(everyone.after),
                after: self.after,
                cut: Privileges::NONE,
            }),
        }
    }

    /// What has lost a route and can still be used.
    fn kept(&self) -> Privileges {
        self.cut & self.after.at_all & (self.before.reported | self.after.reported)
    }

    fn add_gains_and_losses(&self, login: PrincipalId, kind: KindId, out: &mut Vec<LoginEffect>) {
        for (verb, more, less) in [
            (Verb::Gains, &self.after, &self.before),
            (Verb::Loses, &self.before, &self.after),
        ] {
            let at_once = LoginEffect {
                login,
                verb,
                kind,
                privileges: (more.at_once - less.at_once) & more.reported,
                is_switched: false,
                kept_by: None,
            };
            let after_switching = LoginEffect {
                privileges: (more.at_all - more.at_once - less.at_all) & more.reported,
                is_switched: true,
                ..at_once
            };
            for effect in [at_once, after_switching] {
                if !effect.privileges.is_empty() {
                    out.push(effect);
                }
            }
        }
    }
}

/// What makes a holding before the plan the same one after it, whatever its privileges.
#[derive(PartialEq, Eq, Hash)]
struct HoldingKey {
    holder: PrincipalId,
    basis: Basis,
    outer: Option<ObjectId>,
}

impl HoldingKey {
    fn of(holding: &Holding) -> Self {
        Self {
            holder: holding.holder,
            basis: holding.basis,
            outer: holding.outer_object(),
        }
    }
}

/// The holdings on one object after the plan.
struct HoldingsAfter {
    list: Vec<Holding>,
    /// Empty if the plan cuts no route.
    by_key: FxHashMap<HoldingKey, Privileges>,
}

/// Compares access before and after a plan, one object at a time.
pub(super) struct AccessComparer<'a> {
    pub before: EffectiveAccess<'a>,
    pub after: EffectiveAccess<'a>,
    /// By principal.
    can_log_in: Vec<CanLogIn>,
    /// Whether any change can end a route. If none can, nothing counts as kept.
    can_cut: bool,
    /// For the object that is being compared. The map is kept only for its memory.
    usable: FxHashMap<PrincipalId, BeforeAndAfter>,
}

impl<'a> AccessComparer<'a> {
    pub fn new(diff: &'a TargetDiff) -> Self {
        let mut can_log_in = Vec::new();
        for (id, after) in diff.after().principals() {
            let before = diff.before.principal(id);
            can_log_in.push(match (before.can_log_in(), after.can_log_in()) {
                (false, false) => CanLogIn::Never,
                (true, false) => CanLogIn::OnlyBefore,
                (false, true) => CanLogIn::OnlyAfter,
                (true, true) => CanLogIn::BeforeAndAfter,
            });
        }
        Self {
            before: EffectiveAccess::new(&diff.before),
            after: EffectiveAccess::new(diff.after()),
            can_log_in,
            can_cut: diff.changes().iter().any(can_cut_a_route),
            usable: FxHashMap::default(),
        }
    }

    pub fn can_log_in(&self, id: PrincipalId) -> CanLogIn {
        self.can_log_in[id.index()]
    }

    /// What each login loses, keeps and gains on the object.
    pub fn effects_on(&mut self, id: ObjectId) -> Vec<LoginEffect> {
        self.find_usable(id);
        let state = self.after.state;
        let mut everyone = BeforeAndAfter::default();
        if let Some(principal) = state.everyone
            && let Some(usable) = self.usable.get(&principal)
        {
            everyone = *usable;
        }

        let mut effects = Vec::new();
        let mut kept = FxHashMap::default();
        for (&login, usable) in &self.usable {
            let Some(usable) = usable.for_login(self.can_log_in(login), &everyone) else {
                continue;
            };
            usable.add_gains_and_losses(login, state.object(id).kind, &mut effects);
            if !usable.kept().is_empty() {
                kept.insert(login, usable.kept());
            }
        }
        if !kept.is_empty() {
            self.add_kept(id, kept, &mut effects);
        }
        effects
    }

    /// Fills `usable` for the logins and for everyone.
    fn find_usable(&mut self, id: ObjectId) {
        let holdings_before = self.before.holdings.on(id);
        let holdings_after = self.holdings_after(id);
        let is_column = self.after.state.is_column(id);
        let mut by_principal = std::mem::take(&mut self.usable);
        by_principal.clear();

        let is_asked = |principal| self.is_compared(principal);
        self.before.walk(id, &holdings_before, is_asked, |route| {
            if route.is_blocked() {
                return;
            }
            let usable = by_principal.entry(route.actor.principal).or_default();
            let is_from_table = is_column && route.holding.outer.is_some();
            usable.before.add(&route, is_from_table);
            if self.can_cut {
                usable.cut |= self.cut_from(&route, &holdings_after);
            }
        });
        self.after
            .walk(id, &holdings_after.list, is_asked, |route| {
                if route.is_blocked() {
                    return;
                }
                let usable = by_principal.entry(route.actor.principal).or_default();
                let is_from_table = is_column && route.holding.outer.is_some();
                usable.after.add(&route, is_from_table);
            });
        self.usable = by_principal;
    }

    fn is_compared(&self, id: PrincipalId) -> bool {
        self.can_log_in(id) != CanLogIn::Never || Some(id) == self.after.state.everyone
    }

    fn holdings_after(&self, id: ObjectId) -> HoldingsAfter {
        let list = self.after.holdings.on(id);
        let mut by_key: FxHashMap<HoldingKey, Privileges> = FxHashMap::default();
        if self.can_cut {
            for holding in &list {
                *by_key.entry(HoldingKey::of(holding)).or_default() |= holding.privileges;
            }
        }
        HoldingsAfter { list, by_key }
    }

    /// What a route from before the plan gives no longer.
    fn cut_from(&self, route: &Route, after: &HoldingsAfter) -> Privileges {
        let mut cut = route.holding.privileges;
        if self.still_reaches_holder(route)
            && let Some(&left) = after.by_key.get(&HoldingKey::of(&route.holding))
        {
            cut -= left;
        }
        if cut.is_empty() || Some(route.holding.holder) != self.after.state.everyone {
            return cut;
        }
        // That an owner or a superuser outlasts a revoke from everyone is no news.
        for holding in &after.list {
            if holding.holder == route.actor.principal && holding.basis != Basis::Grant {
                return Privileges::NONE;
            }
        }
        cut
    }

    /// Whether the principal has the holder's privileges after the plan, with no more of a switch
    /// than the route took.
    fn still_reaches_holder(&self, route: &Route) -> bool {
        let actors = &self.after.actors;
        match actors.find(route.actor.principal, route.holding.holder) {
            Some(actor) => !actor.has_switched() || route.actor.has_switched(),
            None => false,
        }
    }

    /// Explains each kept privilege by the first route that still gives it. Those that take no
    /// change of role are tried first.
    fn add_kept(
        &self,
        id: ObjectId,
        mut unexplained: FxHashMap<PrincipalId, Privileges>,
        effects: &mut Vec<LoginEffect>,
    ) {
        let mut routes = self
            .after
            .routes(id, |login| unexplained.contains_key(&login));
        routes.sort_by_key(|route| route.actor.has_switched());
        for mut route in routes {
            let left = unexplained.entry(route.actor.principal).or_default();
            let privileges = route.holding.privileges & *left;
            if route.is_blocked() || privileges.is_empty() {
                continue;
            }
            *left -= privileges;
            route.holding.privileges = privileges;
            effects.push(LoginEffect {
                login: route.actor.principal,
                verb: Verb::Keeps,
                kind: self.after.state.object(id).kind,
                privileges,
                is_switched: route.actor.has_switched(),
                kept_by: Some(route),
            });
        }
    }
}

fn can_cut_a_route(change: &Change) -> bool {
    change.narrows() || matches!(change.action, Action::Own { .. })
}
