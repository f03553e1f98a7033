//! What everyone holds and lacks.
//!
//! Where everyone is no ordinary role it is never managed, because each new routine would then lose what it comes with.
//! These rules restore its access all the same.

use std::collections::{BTreeMap, BTreeSet};

use super::cover::Piece;
use super::holdings::{Holdings, held};
use crate::draft::{Draft, DraftRule, RuleList};
use crate::model::{ObjectId, Place, Presence, PrincipalId, Selector, State};

/// How many objects are worth naming for what everyone has on them from their creation.
const MOST_NAMED: usize = 40;

pub(super) fn rules(
    state: &State,
    everyone: PrincipalId,
    holdings: &Holdings,
    pieces: &[Piece],
    draft: &mut Draft,
) -> Vec<DraftRule> {
    let is_own =
        |rule: &&DraftRule| rule.list == RuleList::Grants && rule.who == state.name(everyone);
    let grants: Vec<_> = pieces
        .iter()
        .map(|piece| &piece.rule)
        .filter(is_own)
        .collect();
    let selectors: BTreeSet<usize> = holdings
        .shelves
        .keys()
        .map(|(selector, _)| *selector)
        .collect();
    let selectors = selectors
        .into_iter()
        .map(|at| &state.vocabulary.selectors[at]);
    let closing =
        selectors.flat_map(|selector| close(state, everyone, selector, &grants, holdings));
    closing
        .chain(built_in(state, everyone, holdings, draft))
        .collect()
}

/// Revokes, everywhere but where `grants` give them, the privileges that no object comes with.
fn close(
    state: &State,
    everyone: PrincipalId,
    selector: &Selector,
    grants: &[&DraftRule],
    holdings: &Holdings,
) -> Vec<DraftRule> {
    let kind = state.vocabulary.kind(selector.kinds[0]);
    if !matches!(kind.place, Place::In(container) if state.vocabulary.is_container(container)) {
        return Vec::new();
    }
    let everywhere = vec!["*"; state.vocabulary.parts(selector.kinds[0])].join(".");
    let mut closed: BTreeMap<Closing, Vec<&'static str>> = BTreeMap::new();
    for privilege in kind.names(kind.all - kind.everyone_gets) {
        let gives = |rule: &&&DraftRule| {
            let has_it = rule.privileges.contains(&privilege) || rule.privileges == ["all"];
            rule.key == selector.key && rule.columns.is_empty() && has_it
        };
        // Only the rules for partitions are optional. Their tables stand for them in `except`.
        let lasting = || grants.iter().filter(gives).filter(|rule| !rule.is_optional);
        let mut open: BTreeSet<_> = lasting()
            .flat_map(|rule| rule.names.iter().cloned())
            .collect();
        let mut spared: BTreeSet<_> = lasting()
            .flat_map(|rule| rule.except.iter().cloned())
            .collect();
        let mut partitions = BTreeSet::new();
        let holds = |id: ObjectId| {
            held(state.entries(id), everyone, |_| true)
                .0
                .overlaps(state.kind(id).set(&[privilege]))
        };
        for &id in holdings
            .shelves
            .values()
            .flatten()
            .filter(|&&id| selector.kinds.contains(&state.object(id).kind))
        {
            let leader = state
                .owner_follows
                .get(&id)
                .filter(|&&leader| state.partitions.is_partition(leader));
            if leader.is_some() && holds(id) {
                open.insert(state.path(id));
            }
            for root in state.partitions.roots(id) {
                if holds(id) {
                    open.insert(state.path(root));
                    spared.extend((!holds(root)).then(|| state.path(root)));
                } else if holds(root) {
                    partitions.insert(state.path(id));
                }
            }
        }
        let mut close = |closing: Closing| closed.entry(closing).or_default().push(privilege);
        if !spared.is_empty() {
            close(Closing {
                names: spared,
                except: BTreeSet::new(),
                is_optional: false,
            });
        }
        if !partitions.is_empty() {
            close(Closing {
                names: partitions,
                except: BTreeSet::new(),
                is_optional: true,
            });
        }
        if !open.contains(&everywhere) {
            close(Closing {
                names: [everywhere.clone()].into(),
                except: open,
                is_optional: false,
            });
        }
    }
    let rule = |(
        Closing {
            names,
            except,
            is_optional,
        },
        privileges,
    ): (Closing, Vec<&'static str>)| {
        let is_all = privileges.len() > 2 && kind.set(&privileges) == kind.all;
        let rule = DraftRule::new(
            state.name(everyone),
            if is_all { vec!["all"] } else { privileges },
            selector.key,
            names,
        );
        DraftRule {
            list: RuleList::Revoke,
            except,
            is_optional,
            ..rule
        }
    };
    closed.into_iter().map(rule).collect()
}

/// The objects of one `revoke` from everyone.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Closing {
    names: BTreeSet<String>,
    except: BTreeSet<String>,
    is_optional: bool,
}

/// Grants what objects came with, by name: a pattern would undo the revoke in every later migration.
fn built_in(
    state: &State,
    everyone: PrincipalId,
    holdings: &Holdings,
    draft: &mut Draft,
) -> Vec<DraftRule> {
    let shelved = holdings
        .shelves
        .iter()
        .flat_map(|(&(selector, _), objects)| objects.iter().map(move |&id| (selector, id)));
    let rule = |(selector, id): (usize, _)| {
        let (object, kind) = (state.object(id), state.kind(id));
        let kept = kind.everyone_gets & held(state.entries(id), everyone, |_| true).0;
        let is_stated =
            !kept.is_empty() && object.presence == Presence::Ordinary && kind.place != Place::Top;
        let key = state.vocabulary.selectors[selector].key;
        let rule = is_stated.then(|| {
            DraftRule::new(
                state.name(everyone),
                kind.names(kept).collect(),
                key,
                [state.path(id)],
            )
        });
        rule.map(|rule| DraftRule {
            is_optional: true,
            ..rule
        })
    };
    let rules: Vec<_> = shelved.filter_map(rule).collect();
    if rules.len() <= MOST_NAMED {
        return rules;
    }
    draft.note(format!(
        "what {} has from their creation on {} routines, types and the like is not stated, so an apply neither takes it \
         nor gives it back",
        state.name(everyone),
        rules.len()
    ));
    Vec::new()
}
