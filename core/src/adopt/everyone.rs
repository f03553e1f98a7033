//! What everyone holds and lacks.
//!
//! Where everyone is no ordinary role it is never managed, because each new routine would then lose
//! what it comes with. These rules restore its access all the same.

use std::collections::{BTreeMap, BTreeSet};

use super::candidates::CandidateRule;
use super::facts::Held;
use super::holdings::Holdings;
use crate::draft::{Draft, DraftRule, RuleList};
use crate::model::{ObjectId, Place, Presence, PrincipalId, Selector, State};

/// How many objects are worth naming for what everyone has on them from their creation.
const MOST_NAMED: usize = 40;

pub(super) fn rules(
    state: &State,
    everyone: PrincipalId,
    holdings: &Holdings,
    candidates: &[CandidateRule],
    draft: &mut Draft,
) -> Vec<DraftRule> {
    let mut writer = Writer {
        state,
        everyone,
        holdings,
        grants: Vec::new(),
    };
    for CandidateRule { rule, .. } in candidates {
        if rule.list == RuleList::Grants && rule.who == state.name(everyone) {
            writer.grants.push(rule);
        }
    }

    let selectors: BTreeSet<usize> = holdings.groups.keys().map(|group| group.selector).collect();
    let mut rules = Vec::new();
    for index in selectors {
        rules.extend(writer.revokes(&state.vocabulary.selectors[index]));
    }

    let built_in = writer.built_in_grants();
    if built_in.len() <= MOST_NAMED {
        rules.extend(built_in);
    } else {
        draft.note(format!(
            "what {} has from their creation on {} routines, types and the like is not stated, so \
             an apply neither takes it nor gives it back",
            state.name(everyone),
            built_in.len(),
        ));
    }
    rules
}

/// The objects of one `revoke` from everyone.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Revoked {
    names: BTreeSet<String>,
    except: BTreeSet<String>,
    is_optional: bool,
}

struct Writer<'a> {
    state: &'a State,
    everyone: PrincipalId,
    holdings: &'a Holdings,
    /// The rules that give everyone something.
    grants: Vec<&'a DraftRule>,
}

impl Writer<'_> {
    /// Revokes the privileges that no object comes with, everywhere but where a rule gives them.
    fn revokes(&self, selector: &Selector) -> Vec<DraftRule> {
        let vocabulary = &self.state.vocabulary;
        if !vocabulary.is_in_database(selector.kinds[0]) {
            return Vec::new();
        }
        let kind = vocabulary.kind(selector.kinds[0]);
        let mut privileges: BTreeMap<Revoked, Vec<&'static str>> = BTreeMap::new();
        for privilege in kind.names(kind.all - kind.everyone_gets) {
            for revoked in self.where_lacked(selector, privilege) {
                privileges.entry(revoked).or_default().push(privilege);
            }
        }

        let mut rules = Vec::new();
        for (revoked, mut privileges) in privileges {
            if privileges.len() > 2 && kind.set(&privileges) == kind.all {
                privileges = vec!["all"];
            }
            let mut rule = DraftRule::new(
                self.state.name(self.everyone),
                privileges,
                selector.key,
                revoked.names,
            );
            rule.list = RuleList::Revoke;
            rule.except = revoked.except;
            rule.is_optional = revoked.is_optional;
            rules.push(rule);
        }
        rules
    }

    /// One revoke everywhere but on what is open, and one each for the holes in that: what the
    /// grants except, and the partitions that lack what their table has.
    fn where_lacked(&self, selector: &Selector, privilege: &'static str) -> Vec<Revoked> {
        let state = self.state;
        let mut open = BTreeSet::new();
        let mut excepted = Revoked::default();
        let mut partitions = Revoked {
            is_optional: true,
            ..Revoked::default()
        };

        for rule in &self.grants {
            let gives_it = rule.privileges.contains(&privilege) || rule.privileges == ["all"];
            // Only the rules for partitions are optional. Their tables stand for them in `except`.
            if gives_it && rule.key == selector.key && rule.columns.is_empty() && !rule.is_optional
            {
                open.extend(rule.names.iter().cloned());
                excepted.names.extend(rule.except.iter().cloned());
            }
        }

        for &id in self.holdings.groups.values().flatten() {
            if !selector.kinds.contains(&state.object(id).kind) {
                continue;
            }
            if let Some(&leader) = state.owner_follows.get(&id)
                && state.partitions.is_partition(leader)
                && self.holds(id, privilege)
            {
                open.insert(state.path(id));
            }
            for root in state.partitions.roots(id) {
                if self.holds(id, privilege) {
                    open.insert(state.path(root));
                    if !self.holds(root, privilege) {
                        excepted.names.insert(state.path(root));
                    }
                } else if self.holds(root, privilege) {
                    partitions.names.insert(state.path(id));
                }
            }
        }

        let mut revokes = vec![excepted, partitions];
        revokes.retain(|revoked| !revoked.names.is_empty());
        let everywhere = vec!["*"; state.vocabulary.parts(selector.kinds[0])].join(".");
        if !open.contains(&everywhere) {
            revokes.push(Revoked {
                names: BTreeSet::from([everywhere]),
                except: open,
                is_optional: false,
            });
        }
        revokes
    }

    fn holds(&self, id: ObjectId, privilege: &str) -> bool {
        let held = Held::by(self.state, id, self.everyone);
        held.privileges
            .overlaps(self.state.kind(id).set(&[privilege]))
    }

    /// Grants what objects came with, by name. A pattern would undo the revoke in every later
    /// migration.
    fn built_in_grants(&self) -> Vec<DraftRule> {
        let state = self.state;
        let mut rules = Vec::new();
        for (group, objects) in &self.holdings.groups {
            let key = state.vocabulary.selectors[group.selector].key;
            for &id in objects {
                let kind = state.kind(id);
                let kept = kind.everyone_gets & Held::by(state, id, self.everyone).privileges;
                if !kept.is_empty()
                    && state.object(id).presence == Presence::Ordinary
                    && kind.place != Place::Top
                {
                    let mut rule = DraftRule::new(
                        state.name(self.everyone),
                        kind.names(kept).collect(),
                        key,
                        [state.path(id)],
                    );
                    rule.is_optional = true;
                    rules.push(rule);
                }
            }
        }
        rules
    }
}
