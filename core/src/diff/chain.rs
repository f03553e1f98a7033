//! Chains of grant options: what still stands when a link is cut.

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

/// What one holder is to end up with.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Goal {
    /// Why it must hold the thing, and the option.
    pub needs: Option<Cause>,
    pub needs_option: Option<Cause>,
    /// Why it must not.
    pub loses: Option<Cause>,
    pub loses_option: Option<Cause>,
}

#[derive(Default)]
pub(super) struct Steps {
    /// The holder, whether with the option, and why.
    pub give: Vec<(PrincipalId, bool, Cause)>,
    pub take: Vec<Take>,
}

pub(super) struct Take {
    /// Its place among the links.
    pub link: usize,
    pub option_only: bool,
    pub depth: u32,
    pub cause: Cause,
}

/// How far each link is from one that `is_root` accepts, along holders with the option. `None` if nothing supports it.
fn depths(links: &[Option<Link>], is_root: impl Fn(usize, &Link) -> bool) -> Vec<Option<u32>> {
    let mut depths: Vec<_> = links
        .iter()
        .enumerate()
        .map(|(at, link)| link.filter(|link| is_root(at, link)).map(|_| 0))
        .collect();
    for depth in 0.. {
        let reached = links
            .iter()
            .zip(&depths)
            .filter(|(_, found)| **found == Some(depth));
        let grantors: Vec<_> = reached
            .filter_map(|(link, _)| link.filter(|link| link.has_option))
            .map(|link| Some(link.holder))
            .collect();
        if grantors.is_empty() {
            break;
        }
        for (link, found) in links.iter().zip(&mut depths) {
            if found.is_none() && link.is_some_and(|link| grantors.contains(&link.grantor)) {
                *found = Some(depth + 1);
            }
        }
    }
    depths
}

/// Whether a link's option comes round to its own grantor.
fn is_in_ring(links: &[Option<Link>], at: usize) -> bool {
    let Some(Link {
        grantor,
        has_option: true,
        ..
    }) = links[at]
    else {
        return false;
    };
    let reached = depths(links, |other, _| other == at);
    let closes = |link: Link| link.has_option && Some(link.holder) == grantor;
    links
        .iter()
        .zip(reached)
        .any(|(link, depth)| depth.is_some() && link.is_some_and(closes))
}

/// The least that brings every holder to its goal and leaves no link without its grantor's option. `goals` is in order
/// of holder. A link from a grantor that `is_dropped` cannot stay.
pub(super) fn settle(
    links: &[Link],
    goals: &[(PrincipalId, Goal)],
    is_dropped: impl Fn(PrincipalId) -> bool,
) -> Steps {
    let goal = |holder| {
        goals
            .binary_search_by_key(&holder, |(id, _)| *id)
            .map_or(Goal::default(), |at| goals[at].1)
    };
    let before: Vec<_> = links.iter().copied().map(Some).collect();
    // A link can outlive its grantor's option. It then stands by itself, and so does a ring of links while it is whole.
    let is_orphan = |link: &Link| {
        !links
            .iter()
            .any(|other| other.has_option && Some(other.holder) == link.grantor)
    };
    let rooted = depths(&before, |_, link| link.grantor.is_none() || is_orphan(link));
    let old = depths(&before, |at, _| {
        rooted[at].map_or_else(|| is_in_ring(&before, at), |depth| depth == 0)
    });

    let trim = |link: &Link| match goal(link.holder) {
        _ if link.is_system_granted => Some(*link),
        Goal { loses: Some(_), .. } => None,
        Goal { loses_option, .. } => Some(Link {
            has_option: link.has_option && loses_option.is_none(),
            ..*link
        }),
    };
    let mut kept: Vec<Option<Link>> = links.iter().map(trim).collect();
    let stands_alone: Vec<_> = (0..links.len())
        .map(|at| old[at] == Some(0) && (rooted[at].is_some() || is_in_ring(&kept, at)))
        .collect();
    let is_root = |at: usize, link: &Link| {
        link.grantor
            .is_none_or(|grantor| stands_alone[at] && !is_dropped(grantor))
    };
    let mut standing = depths(&kept, is_root);
    let holds = |kept: &[Option<Link>], standing: &[Option<u32>], holder, option: bool| {
        let is_it = |link: &Link| link.holder == holder && (link.has_option || !option);
        kept.iter()
            .zip(standing)
            .any(|(link, depth)| depth.is_some() && link.as_ref().is_some_and(is_it))
    };

    // Options are mended first and from the top, since each may save the links below it.
    let top = |holder| {
        links
            .iter()
            .zip(&old)
            .filter(|(link, _)| link.holder == holder)
            .filter_map(|(_, depth)| *depth)
            .min()
    };
    let mut needs: Vec<_> = goals
        .iter()
        .filter_map(|&(holder, goal)| Some((holder, true, goal.needs_option?)))
        .collect();
    needs.sort_by_key(|&(holder, ..)| top(holder));
    needs.extend(
        goals
            .iter()
            .filter_map(|&(holder, goal)| Some((holder, false, goal.needs?))),
    );
    let mut steps = Steps::default();
    for (holder, option, cause) in needs {
        if !holds(&kept, &standing, holder, option) {
            let had = links
                .iter()
                .any(|link| link.holder == holder && (link.has_option || !option));
            steps
                .give
                .push((holder, option, if had { Cause::Repair } else { cause }));
            kept.push(Some(Link {
                holder,
                grantor: None,
                has_option: option,
                is_system_granted: false,
            }));
            standing.push(Some(0));
            if option {
                standing = depths(&kept, is_root);
            }
        }
    }

    for (at, link) in links
        .iter()
        .enumerate()
        .filter(|(_, link)| !link.is_system_granted)
    {
        let goal = goal(link.holder);
        let (option_only, cause) = match (
            goal.loses,
            standing[at],
            goal.loses_option.filter(|_| link.has_option),
        ) {
            (Some(cause), ..) => (false, cause),
            (None, None, Some(cause)) if holds(&kept, &standing, link.holder, false) => {
                (false, cause)
            }
            (None, None, _) if holds(&kept, &standing, link.holder, link.has_option) => {
                (false, Cause::Repair)
            }
            (None, None, _) => (false, Cause::Cascade),
            (None, Some(_), Some(cause)) => (true, cause),
            (None, Some(_), None) => continue,
        };
        // What a link that stands by itself was granted under may go in the same plan, so it goes before the owner's.
        let depth = old[at].unwrap_or(0) * 2 + u32::from(link.grantor.is_some());
        steps.take.push(Take {
            link: at,
            option_only,
            depth,
            cause,
        });
    }
    steps
}
