//! What one login can use of one object before and after a plan, and what follows from that.

use super::impact::{Manner, Part, Through, Verb};
use super::route::Route;
use crate::model::{KindId, PrincipalId, Privileges};

/// When somebody can log in as a principal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CanLogIn {
    Never,
    OnlyBefore,
    OnlyAfter,
    BeforeAndAfter,
}

/// What happens to one login on an object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct LoginEffect {
    pub login: PrincipalId,
    pub verb: Verb,
    /// The object's kind, without which `privileges` means nothing.
    pub kind: KindId,
    pub privileges: Privileges,
    pub manner: Manner,
    pub part: Option<Part>,
    /// For what is kept, the route that remains, without its detour.
    pub kept_by: Option<Route>,
}

/// An effect, with what it comes through.
pub(super) struct FoundEffect {
    pub effect: LoginEffect,
    pub through: Through,
}

/// What a principal can use on one object.
#[derive(Clone, Copy, Default)]
pub(super) struct Usable {
    /// For each of [`Manner::ALL`], what it can use in that manner or in a more direct one.
    pub by_manner: [Privileges; Manner::ALL.len()],
    /// What is reported on this object. That is all of it, except for what a column has from its
    /// table.
    reported: Privileges,
}

impl Usable {
    pub fn add(&mut self, route: &Route, is_from_table: bool) {
        let privileges = route.holding.privileges;
        for usable in &mut self.by_manner[Manner::of(route) as usize..] {
            *usable |= privileges;
        }
        if !is_from_table {
            self.reported |= privileges;
        }
    }

    pub fn by_name(&self) -> Privileges {
        self.by_manner[Manner::AfterSwitch as usize]
    }

    fn at_all(&self) -> Privileges {
        self.by_manner[Manner::SelfGranted as usize]
    }

    /// The part that `everyone` can use too.
    fn shared_with(mut self, everyone: Self) -> Self {
        for (own, everyones) in self.by_manner.iter_mut().zip(everyone.by_manner) {
            *own = *own & everyones;
        }
        self
    }
}

/// What a principal can use on one object before the plan and after it.
#[derive(Clone, Copy, Default)]
pub(super) struct BeforeAndAfter {
    pub before: Usable,
    pub after: Usable,
    /// What came by a route that is gone.
    pub cut: Privileges,
}

impl BeforeAndAfter {
    /// What counts for a login. For one that comes or goes, what everyone has goes without saying,
    /// and all else is gained or lost.
    pub fn for_login(self, can_log_in: CanLogIn, everyone: &Self) -> Option<Self> {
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
    pub fn kept(&self) -> Privileges {
        self.cut & self.after.at_all() & (self.before.reported | self.after.reported)
    }

    pub fn add_gains_and_losses(
        &self,
        login: PrincipalId,
        kind: KindId,
        out: &mut Vec<LoginEffect>,
    ) {
        for (verb, more, less) in [
            (Verb::Gains, &self.after, &self.before),
            (Verb::Loses, &self.before, &self.after),
        ] {
            let mut more_directly = Privileges::NONE;
            for manner in Manner::ALL {
                let usable = more.by_manner[manner as usize];
                let differing = usable - more_directly - less.by_manner[manner as usize];
                more_directly = usable;
                if differing.overlaps(more.reported) {
                    out.push(LoginEffect {
                        login,
                        verb,
                        kind,
                        privileges: differing & more.reported,
                        manner,
                        part: None,
                        kept_by: None,
                    });
                }
            }
        }
    }
}
