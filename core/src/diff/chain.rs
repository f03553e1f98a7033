//! Chains of grant options: what still stands when a link is cut.
//!
//! A privilege that was granted under a grant option stands only while its grantor has that option.
//! The same holds for a membership that was granted under an admin option. Take SELECT on one
//! table:
//!
//! ```text
//! owner --with option--> ann --with option--> bob --> cat
//! ```
//!
//! The policy takes SELECT from ann, wants bob to keep it without the option, and says nothing of
//! cat. Revoking from ann with CASCADE would cut bob off too. [`settle`] gives these steps instead:
//!
//! | Step | Why |
//! |---|---|
//! | grant to bob, as the owner | bob needs it, and his link from ann will not stand |
//! | revoke from cat, as bob | nothing supports it any more: a cascade, which is a hazard |
//! | revoke from bob, as ann | it is replaced by the owner's grant |
//! | revoke from ann, as the owner | the policy asks for it |
//!
//! The grant comes first and the revokes go from the far end, so that bob never lacks SELECT and no
//! revoke needs CASCADE.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Cause, PrincipalId};

/// One privilege or membership, as one holder has it from one grantor.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub holder: PrincipalId,
    /// `None` needs no option: it is the owner, or the system.
    pub grantor: Option<PrincipalId>,
    pub has_option: bool,
    pub is_system_granted: bool,
}

impl Link {
    /// Whether the link gives `holder` the thing, and `with_option` the option too.
    fn gives(&self, holder: PrincipalId, with_option: bool) -> bool {
        self.holder == holder && (self.has_option || !with_option)
    }
}

/// What one holder is to end up with, each with the reason. With none set, it is left as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Goal {
    pub needs: Option<Cause>,
    pub needs_option: Option<Cause>,
    pub loses: Option<Cause>,
    pub loses_option: Option<Cause>,
}

pub(super) type Goals = BTreeMap<PrincipalId, Goal>;

/// The grants and revokes that bring every holder to its goal.
pub(super) struct Settlement {
    pub give: Vec<Give>,
    pub take: Vec<Take>,
}

/// A grant by the owner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Give {
    pub holder: PrincipalId,
    pub with_option: bool,
    pub cause: Cause,
}

/// A revoke of one link.
pub(super) struct Take {
    /// Its index among the links.
    pub link: usize,
    pub option_only: bool,
    /// Revokes run from the greatest depth down.
    pub depth: u32,
    pub cause: Cause,
}

/// The least that brings every holder to its goal, and leaves no link without its grantor's option.
/// A link from a grantor that `is_dropped` cannot stay.
pub(super) fn settle(
    links: &[Link],
    goals: &Goals,
    is_dropped: impl Fn(PrincipalId) -> bool,
) -> Settlement {
    let mut chain = Chain::new(links, goals, is_dropped);
    let give = chain.give_what_is_needed();
    Settlement {
        give,
        take: chain.take_what_cannot_stay(),
    }
}

/// For each link, how many links lie between it and one that needs no support. `None` if nothing
/// supports it.
type Depths = Vec<Option<u32>>;

/// The links before the plan, and as they will be after it.
struct Chain<'a> {
    links: &'a [Link],
    goals: &'a Goals,
    depths_before: Depths,
    /// `links` less what the goals take, and then the owner's new grants. A link that goes is
    /// `None`, so that the others keep their index.
    kept: Vec<Option<Link>>,
    /// For each of `kept`, whether it needs no support.
    is_root: Vec<bool>,
    depths_after: Depths,
    /// The indexes of each holder's links in `kept`. Those below the length of `links` are its
    /// indexes there too.
    by_holder: FxHashMap<PrincipalId, Vec<usize>>,
}

impl<'a> Chain<'a> {
    fn new(links: &'a [Link], goals: &'a Goals, is_dropped: impl Fn(PrincipalId) -> bool) -> Self {
        let before: Vec<Option<Link>> = links.iter().copied().map(Some).collect();
        let mut kept = Vec::new();
        let mut by_holder: FxHashMap<PrincipalId, Vec<usize>> = FxHashMap::default();
        let mut option_holders = FxHashSet::default();
        for (index, link) in links.iter().enumerate() {
            kept.push(without_losses(*link, goal_of(goals, link.holder)));
            by_holder.entry(link.holder).or_default().push(index);
            if link.has_option {
                option_holders.insert(link.holder);
            }
        }

        // A server can hold a link that has outlived its grantor's option. Such an orphan stands by
        // itself. So does a ring of links that give each other the option, for as long as it is
        // whole.
        let mut is_owners_or_orphan = Vec::new();
        for link in links {
            is_owners_or_orphan.push(match link.grantor {
                Some(grantor) => !option_holders.contains(&grantor),
                None => true,
            });
        }
        let depths_without_rings = depths(&before, &is_owners_or_orphan);

        let mut was_root = Vec::new();
        let mut is_root = Vec::new();
        for (index, link) in links.iter().enumerate() {
            let rests_on_ring = depths_without_rings[index].is_none() && is_in_ring(&before, index);
            was_root.push(is_owners_or_orphan[index] || rests_on_ring);

            let stands_alone =
                is_owners_or_orphan[index] || (rests_on_ring && is_in_ring(&kept, index));
            is_root.push(match link.grantor {
                Some(grantor) => stands_alone && !is_dropped(grantor),
                None => true,
            });
        }

        Self {
            links,
            goals,
            depths_before: depths(&before, &was_root),
            depths_after: depths(&kept, &is_root),
            kept,
            is_root,
            by_holder,
        }
    }

    fn indexes_of(&self, holder: PrincipalId) -> impl Iterator<Item = usize> {
        self.by_holder.get(&holder).into_iter().flatten().copied()
    }

    /// Has the owner grant whatever a holder needs and would not have.
    fn give_what_is_needed(&mut self) -> Vec<Give> {
        let grantors: FxHashSet<_> = self.links.iter().map(|link| link.grantor).collect();
        let mut given = Vec::new();
        for mut need in self.needs() {
            if self.will_hold(need.holder, need.with_option) {
                continue;
            }
            if self.held_before(need.holder, need.with_option) {
                need.cause = Cause::Repair;
            }
            given.push(need);

            let indexes = self.by_holder.entry(need.holder).or_default();
            indexes.push(self.kept.len());
            self.kept.push(Some(Link {
                holder: need.holder,
                grantor: None,
                has_option: need.with_option,
                is_system_granted: false,
            }));
            self.is_root.push(true);
            self.depths_after.push(Some(0));
            if need.with_option && grantors.contains(&Some(need.holder)) {
                self.depths_after = depths(&self.kept, &self.is_root);
            }
        }
        given
    }

    /// Options come first and from the top, since each that is mended may save the links below it.
    fn needs(&self) -> Vec<Give> {
        let mut options = Vec::new();
        let mut plain = Vec::new();
        for (&holder, goal) in self.goals {
            if let Some(cause) = goal.needs_option {
                options.push(Give {
                    holder,
                    with_option: true,
                    cause,
                });
            }
            if let Some(cause) = goal.needs {
                plain.push(Give {
                    holder,
                    with_option: false,
                    cause,
                });
            }
        }
        options.sort_by_key(|need| self.least_depth_before(need.holder));
        options.extend(plain);
        options
    }

    fn least_depth_before(&self, holder: PrincipalId) -> Option<u32> {
        let indexes = self.indexes_of(holder);
        indexes
            .filter_map(|index| *self.depths_before.get(index)?)
            .min()
    }

    fn held_before(&self, holder: PrincipalId, with_option: bool) -> bool {
        let mut links = self
            .indexes_of(holder)
            .filter_map(|index| self.links.get(index));
        links.any(|link| link.gives(holder, with_option))
    }

    /// Whether a link that stands after the plan gives it to `holder`.
    fn will_hold(&self, holder: PrincipalId, with_option: bool) -> bool {
        for index in self.indexes_of(holder) {
            if let Some(link) = self.kept[index]
                && self.depths_after[index].is_some()
                && link.gives(holder, with_option)
            {
                return true;
            }
        }
        false
    }

    fn take_what_cannot_stay(&self) -> Vec<Take> {
        (0..self.links.len())
            .filter_map(|index| self.take(index))
            .collect()
    }

    fn take(&self, index: usize) -> Option<Take> {
        let link = self.links[index];
        if link.is_system_granted {
            return None;
        }
        let goal = goal_of(self.goals, link.holder);
        let loses_option = if link.has_option {
            goal.loses_option
        } else {
            None
        };

        let mut option_only = false;
        let cause = if let Some(cause) = goal.loses {
            cause
        } else if self.depths_after[index].is_some() {
            option_only = true;
            loses_option?
        } else if let Some(cause) = loses_option
            && self.will_hold(link.holder, false)
        {
            cause
        } else if self.will_hold(link.holder, link.has_option) {
            Cause::Repair
        } else {
            Cause::Cascade
        };

        // An orphan has the depth of an owner's link. But what it was granted under may go in the
        // same plan, so it goes before those: hence half steps.
        let depth = self.depths_before[index].unwrap_or(0) * 2 + u32::from(link.grantor.is_some());
        Some(Take {
            link: index,
            option_only,
            depth,
            cause,
        })
    }
}

fn goal_of(goals: &Goals, holder: PrincipalId) -> Goal {
    goals.get(&holder).copied().unwrap_or_default()
}

/// What is left of the link once its holder has lost what `goal` says.
fn without_losses(mut link: Link, goal: Goal) -> Option<Link> {
    if link.is_system_granted {
        return Some(link);
    }
    if goal.loses.is_some() {
        return None;
    }
    if goal.loses_option.is_some() {
        link.has_option = false;
    }
    Some(link)
}

/// How far each link is from a root, along holders that have the option.
fn depths(links: &[Option<Link>], is_root: &[bool]) -> Depths {
    let mut depths = vec![None; links.len()];
    for (index, link) in links.iter().enumerate() {
        if link.is_some() && is_root[index] {
            depths[index] = Some(0);
        }
    }
    for depth in 0.. {
        let mut grantors = FxHashSet::default();
        for (link, &found) in links.iter().zip(&depths) {
            if let Some(link) = link
                && link.has_option
                && found == Some(depth)
            {
                grantors.insert(Some(link.holder));
            }
        }
        if grantors.is_empty() {
            break;
        }
        for (link, found) in links.iter().zip(&mut depths) {
            if let Some(link) = link
                && found.is_none()
                && grantors.contains(&link.grantor)
            {
                *found = Some(depth + 1);
            }
        }
    }
    depths
}

/// Whether the option that a link gives comes round to its own grantor.
fn is_in_ring(links: &[Option<Link>], index: usize) -> bool {
    let Some(Link {
        grantor: Some(grantor),
        has_option: true,
        ..
    }) = links[index]
    else {
        return false;
    };
    let mut is_start = vec![false; links.len()];
    is_start[index] = true;
    for (link, depth) in links.iter().zip(depths(links, &is_start)) {
        if let Some(link) = link
            && depth.is_some()
            && link.gives(grantor, true)
        {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worked_example() {
        let [ann, bob, cat] = [0, 1, 2].map(PrincipalId);
        let link = |holder, grantor, has_option| Link {
            holder,
            grantor,
            has_option,
            is_system_granted: false,
        };
        let links = [
            link(ann, None, true),
            link(bob, Some(ann), true),
            link(cat, Some(bob), false),
        ];
        let why = Some(Cause::NotInPolicy);
        let goals = Goals::from([
            (
                ann,
                Goal {
                    loses: why,
                    loses_option: why,
                    ..Goal::default()
                },
            ),
            (
                bob,
                Goal {
                    needs: why,
                    loses_option: why,
                    ..Goal::default()
                },
            ),
        ]);

        let Settlement { give, mut take } = settle(&links, &goals, |_| false);

        let give: Vec<_> = give
            .iter()
            .map(|give| (give.holder, give.with_option, give.cause))
            .collect();
        assert_eq!(give, [(bob, false, Cause::Repair)]);
        take.sort_by_key(|take| std::cmp::Reverse(take.depth));
        let take: Vec<_> = take
            .iter()
            .map(|take| (links[take.link].holder, take.cause))
            .collect();
        assert_eq!(
            take,
            [
                (cat, Cause::Cascade),
                (bob, Cause::NotInPolicy),
                (ann, Cause::NotInPolicy)
            ]
        );
    }
}
