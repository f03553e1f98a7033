//! What a target's rules want of the controller that was read.

use std::collections::BTreeMap;

use regrant_core::backend::{
    Entry, ObjectId, PrincipalId, Problem, Problems, State, Wanted, did_you_mean,
};

use crate::connect::Flavour;
use crate::kinds::{self, CONTROLLER, LOGIN};
use crate::names::{self, EVERYONE, Name};
use crate::read::{Estate, Found, object_id};
use crate::section::{Assignment, Listing, Rules, report_repeats};

pub(crate) fn resolve(
    rules: &Rules,
    listings: &[Listing],
    estate: &Estate,
    state: &mut State,
    problems: &Problems,
) -> Wanted {
    let mut resolver = Resolver {
        rules,
        estate,
        state,
        problems,
        wanted: Wanted::default(),
    };
    let mut leavers = Vec::new();
    for account in &rules.offboarded {
        let name = estate.flavour().fold(&account.value);
        let id = resolver.state.mention(&name);
        resolver.wanted.offboard(id, account.span);
        leavers.push(id);
        let leaver = resolver.state.principal_mut(id);
        // Only a local account can be disabled, and only by a superuser.
        if names::is_external(&name) || estate.accounts.is_none() {
            leaver.attributes.remove("login");
        }
        // The server takes any external name, so a slip in one would pass for an account that has nothing left.
        if names::is_external(&name) && !estate.has_trace_of(&name) {
            leaver.exists = false;
        }
    }
    let mut listed = Vec::new();
    for listing in listings {
        if let Some((name, found)) = resolver.find(listing) {
            resolver.listing(listing, name, found);
            listed.push((name, listing.span));
        }
    }
    report_repeats(listed.into_iter(), problems);
    for leaver in leavers {
        resolver.forget_what_nobody_can_take(leaver);
    }
    resolver.wanted
}

struct Resolver<'a> {
    rules: &'a Rules,
    estate: &'a Estate,
    state: &'a mut State,
    problems: &'a Problems,
    wanted: Wanted,
}

impl<'a> Resolver<'a> {
    /// A removed user's leftover grants, and the level that Juju 4 shows for every external user, are beyond any
    /// login. They must not count against an offboarding.
    fn forget_what_nobody_can_take(&mut self, leaver: PrincipalId) {
        let who = self.state.name(leaver).to_owned();
        let is_removed = self.estate.lacks(&who);
        for (name, found) in &self.estate.objects {
            let is_beyond_reach = found.inherited.contains_key(&who)
                || (is_removed && found.levels.contains_key(&who));
            let Some(object) = is_beyond_reach
                .then(|| object_id(self.state, name))
                .flatten()
            else {
                continue;
            };
            let mut entries = self.state.entries(object).to_vec();
            entries.retain(|entry| entry.grantee != leaver || !entry.is_fixed);
            self.state.object_mut(object).acl = self.state.add_acl(entries);
        }
    }

    fn find(&self, listing: &Listing) -> Option<(&'a Name, &'a Found)> {
        let (estate, name) = (self.estate, &listing.name);
        let login = estate.weaker_login();
        let problem = match estate.find(name) {
            Some((name, found)) if found.is_administered => return Some((name, found)),
            Some(_) => {
                let level = kinds::level_name(name.kind, Some(kinds::top(name.kind)));
                Problem::new(
                    listing.span,
                    format!("{login} does not administer {name}, so it can neither see nor change who has access"),
                )
                .help(format!("grant it `{level}` there, or log in as a superuser"))
            }
            None => {
                let seen_by = if estate.peer.is_superuser {
                    String::new()
                } else {
                    format!(" that {login} can see")
                };
                let known = |kind| {
                    estate
                        .objects
                        .keys()
                        .chain(&estate.others)
                        .filter(move |known| known.kind == kind)
                        .map(|known| &known.text)
                };
                let lost_host = name
                    .host()
                    .filter(|host| estate.peer.is_superuser && estate.find(host).is_none());
                let missing = lost_host.as_ref().unwrap_or(name);
                let so = if lost_host.is_some() {
                    format!(", and so no {name}")
                } else {
                    String::new()
                };
                Problem::new(listing.span, format!("there is no {missing}{seen_by}{so}"))
                    .maybe_help(did_you_mean(&missing.text, known(missing.kind)))
            }
        };
        self.problems.error(problem);
        None
    }

    fn listing(&mut self, listing: &Listing, name: &Name, found: &Found) {
        let Some(object) = object_id(self.state, name) else {
            return;
        };
        let flavour = self.estate.flavour();
        // Anyone may log in to JAAS, so there `login` is the absence of any level.
        let is_open_door = name.kind == CONTROLLER && flavour == Flavour::Jaas;
        let named = listing.levels(|principal| flavour.fold(principal), self.problems);
        if name.kind == CONTROLLER {
            self.uncover_inherited(object, found, &named);
        }
        let mut spared = Vec::new();
        for (principal, assignment) in &named {
            let id = self.state.mention(principal);
            if self.wanted.is_offboarded(id) || !self.check_exists(principal, assignment) {
                continue;
            }
            if is_open_door && assignment.level.is_none() {
                let problem = Problem::new(
                    assignment.span,
                    format!("JAAS lets {principal} log in whatever the policy says"),
                );
                self.problems
                    .warning(problem.help("close the account at the identity provider"));
            }
            let level = assignment
                .level
                .filter(|&level| !(is_open_door && level == LOGIN));
            match self.estate.obstacle(principal, name, level) {
                None => self.wanted.set_level(object, id, level, assignment.span),
                Some(why) => {
                    self.warn_of_obstacle(principal, assignment, name, why);
                    spared.push(id);
                }
            }
        }
        if listing.is_exclusive {
            let is_left_alone = |user: &str| {
                let is_ignored = self
                    .rules
                    .ignored
                    .iter()
                    .any(|ignored| flavour.fold(ignored) == user);
                is_ignored
                    || user == EVERYONE
                    || user == self.estate.peer.login
                    || self.estate.is_owner(user, name)
            };
            let holders = found.levels.keys().chain(found.inherited.keys());
            spared.extend(
                holders
                    .filter(|user| is_left_alone(user))
                    .filter_map(|user| self.state.find_principal(user)),
            );
            let floor = (name.kind == CONTROLLER && !is_open_door).then_some(LOGIN);
            self.wanted
                .make_exclusive(object, floor, &spared, listing.span);
        }
    }

    /// Someone who is to have nothing need not exist.
    fn check_exists(&self, principal: &str, assignment: &Assignment) -> bool {
        let (estate, is_jaas) = (self.estate, self.estate.flavour() == Flavour::Jaas);
        if !estate.lacks(principal) || assignment.level.is_none() {
            return !estate.lacks(principal);
        }
        let near = || {
            did_you_mean(
                principal,
                estate
                    .accounts
                    .iter()
                    .flat_map(BTreeMap::keys)
                    .chain(estate.sets.keys()),
            )
        };
        let (message, help) = match (names::is_set(principal), is_jaas) {
            (true, true) => (
                format!("there is no {principal}"),
                near().unwrap_or("create it in JAAS first".to_owned()),
            ),
            (true, false) => (
                format!("{principal} needs JAAS, and this is a Juju controller"),
                "list its users instead".to_owned(),
            ),
            (false, true) => (
                format!("JAAS has no local users such as {principal}"),
                "write NAME@DOMAIN, or ID@serviceaccount".to_owned(),
            ),
            (false, false) => (
                format!("there is no user {principal}"),
                near().unwrap_or(format!("create it with `juju add-user {principal}`")),
            ),
        };
        let also = if assignment.is_grouped {
            "\nfor a member of a group, `people` takes `accounts` and `not_on`"
        } else {
            ""
        };
        self.problems
            .error(Problem::new(assignment.span, message).help(help + also));
        false
    }

    fn warn_of_obstacle(&self, principal: &str, assignment: &Assignment, name: &Name, why: &str) {
        let shown = match self.estate.is_in_use(principal) {
            true => Some(kinds::top(name.kind)),
            false => self.estate.level(principal, name),
        };
        // A disabled user who is shown with nothing can use nothing, whereas a hidden `everyone@external` may be there.
        // A `none` that is left undone is no mere warning, and the script reports it.
        if assignment.level.is_some() && (shown != assignment.level || principal == EVERYONE) {
            self.problems.warning(Problem::new(
                assignment.span,
                format!("{principal} is left as it is on {name}: {why}"),
            ));
        }
    }

    /// A level that may be only `everyone@external`'s cannot be relied on once that is lowered. It is granted to those
    /// who are to keep it, and revoked from those who are not.
    fn uncover_inherited(
        &mut self,
        object: ObjectId,
        found: &Found,
        named: &BTreeMap<String, &Assignment>,
    ) {
        if named
            .get(EVERYONE)
            .is_none_or(|everyone| everyone.level >= found.level(EVERYONE))
        {
            return;
        }
        let uncover = |entry: &Entry| {
            let user = self.state.name(entry.grantee);
            match (found.inherited.get(user), named.get(user)) {
                (None, _) => Some(*entry),
                (Some(shown), Some(own))
                    if own.level >= shown.highest()
                        && !self.wanted.is_offboarded(entry.grantee) =>
                {
                    None
                }
                (Some(shown), _) => Some(Entry::new(entry.grantee, *shown)),
            }
        };
        let entries = self
            .state
            .entries(object)
            .iter()
            .filter_map(uncover)
            .collect();
        self.state.object_mut(object).acl = self.state.add_acl(entries);
    }
}
