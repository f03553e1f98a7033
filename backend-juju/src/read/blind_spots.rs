//! What a read could not see, and what a policy has no words for.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Hidden, KindId, State, some_of};

use super::Selection;
use crate::MAX_EXAMPLES;
use crate::facts::{Facts, Obstacle};
use crate::flavour::Flavour;
use crate::kinds::{CLOUD, CONTROLLER, MODEL, OFFER};
use crate::names::{EVERYONE, ObjectName};

/// Adds the blind spots that bear on the selected objects to `state`.
pub(super) fn add(facts: &Facts, selection: &Selection, state: &mut State) {
    if selection.includes_all_objects && !facts.login.is_superuser {
        let blind_spot = format!(
            "{} is no superuser, so it sees and changes only the objects that it administers, and \
             no accounts",
            facts.limiting_login()
        );
        state.hide(Hidden {
            container: None,
            kinds: Vec::new(),
            blind_spot,
        });
    }

    for unread in &facts.unread {
        if unread.hides_grants() {
            state.hide(Hidden {
                container: None,
                kinds: Vec::new(),
                blind_spot: unread.to_string(),
            });
        }
    }

    let mut finder = Finder {
        facts,
        selected: selected_objects(facts, selection),
        blind_spots: &mut state.blind_spots,
    };
    finder.grants_that_the_release_hides();
    finder.truncated_offers();
    if facts.flavour.is_juju_2_or_3() {
        finder.offers_without_users();
    }
    if finder.has_selected(CONTROLLER) {
        finder.hidden_controller_access();
    }
    finder.unchangeable_grants();
    finder.tuples_passed_over();
}

/// The facts also have objects that were only read along the way, such as an offer's model.
fn selected_objects<'a>(facts: &'a Facts, selection: &Selection) -> BTreeSet<&'a ObjectName> {
    let names = facts.objects.keys();
    names.filter(|name| selection.includes(name)).collect()
}

/// Each of its methods adds the blind spots of one sort, if there are any.
struct Finder<'a> {
    facts: &'a Facts,
    selected: BTreeSet<&'a ObjectName>,
    blind_spots: &'a mut Vec<String>,
}

/// A user who keeps grants on some objects, and the reason.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct StuckHolder<'a> {
    holder: &'a str,
    obstacle: Obstacle,
}

impl Finder<'_> {
    fn has_selected(&self, kind: KindId) -> bool {
        self.selected.iter().any(|name| name.kind == kind)
    }

    fn grants_that_the_release_hides(&mut self) {
        let blind_spot = match self.facts.flavour {
            Flavour::Juju3 if self.has_selected(OFFER) => String::from(
                "Juju 3 may cut an offer's users short, without a sign, where a removed user still \
                 holds a grant",
            ),
            Flavour::Juju4 if self.has_selected(OFFER) || self.has_selected(CLOUD) => format!(
                "Juju 4 shows no grants of disabled users, nor those of {EVERYONE} on offers and \
                 clouds"
            ),
            Flavour::Juju4 if self.has_selected(MODEL) => {
                String::from("Juju 4 shows no grants of disabled users")
            }
            _ => return,
        };
        self.blind_spots.push(blind_spot);
    }

    fn truncated_offers(&mut self) {
        let mut truncated = Vec::new();
        for &name in &self.selected {
            if self.facts.objects[name].is_truncated {
                truncated.push(name);
            }
        }
        if !truncated.is_empty() {
            self.blind_spots.push(format!(
                "the users of {} differ from one reading to the next, so some may be missing",
                some_of(truncated, MAX_EXAMPLES)
            ));
        }
    }

    /// An offer may really have no users, and nothing in the reply tells that from the failure.
    fn offers_without_users(&mut self) {
        let facts = self.facts;
        let mut offers = Vec::from_iter(self.selected.iter().copied());
        offers.retain(|&name| {
            let mut holders = facts.objects[name].holders();
            name.kind == OFFER
                && facts.can_manage(name)
                && holders.all(|holder| facts.is_login_in_use(holder))
        });
        if !offers.is_empty() {
            self.blind_spots.push(format!(
                "Juju shows no other user of {}, as it also does when it fails to read an offer's \
                 relations; its log then has `cannot get offer admin details`",
                some_of(offers, MAX_EXAMPLES)
            ));
        }
    }

    fn hidden_controller_access(&mut self) {
        let facts = self.facts;
        if facts.flavour.is_juju_2_or_3() {
            self.blind_spots.push(String::from(
                "an external superuser is found only if the policy, or an object that was read, \
                 names them",
            ));
        }
        let disabled: Vec<&str> = facts
            .account_names()
            .filter(|user| facts.is_disabled(user))
            .collect();
        if !disabled.is_empty() {
            self.blind_spots.push(format!(
                "a disabled user's level on the controller is hidden, and returns when they are \
                 enabled: {}",
                some_of(disabled, MAX_EXAMPLES)
            ));
        }
    }

    fn unchangeable_grants(&mut self) {
        let mut stuck: BTreeMap<StuckHolder<'_>, Vec<&ObjectName>> = BTreeMap::new();
        for &name in &self.selected {
            for holder in self.facts.objects[name].levels.keys() {
                if let Some(obstacle) = self.facts.obstacle(holder, name, None) {
                    stuck
                        .entry(StuckHolder { holder, obstacle })
                        .or_default()
                        .push(name);
                }
            }
        }
        for (StuckHolder { holder, obstacle }, names) in stuck {
            let objects = some_of(names, MAX_EXAMPLES);
            self.blind_spots
                .push(format!("{holder} keeps a grant on {objects}: {obstacle}"));
        }
    }

    fn tuples_passed_over(&mut self) {
        if !self.facts.unsupported_grants.is_empty() {
            let grants = some_of(&self.facts.unsupported_grants, MAX_EXAMPLES);
            self.blind_spots
                .push(format!("a policy has no words for {grants}"));
        }
        if !self.facts.stale_tuples.is_empty() {
            let tuples = some_of(&self.facts.stale_tuples, MAX_EXAMPLES);
            self.blind_spots.push(format!(
                "JAAS has tuples about things that are gone, which only an offboarding removes: \
                 {tuples}"
            ));
        }
    }
}
