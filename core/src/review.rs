//! Questions about access as it is now.

use std::fmt;
use std::time::SystemTime;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use tracing::instrument;

use crate::access::{Access, Line, Tracer, alike, lookup};
use crate::backend::{AnySnapshot, Coverage};
use crate::diff::TargetDiff;
use crate::error::{Error, ErrorKind, Result};
use crate::json::{FORMAT_VERSION, Lazy};
use crate::model::{ObjectId, PrincipalId};
use crate::options::Options;
use crate::plan::{Comparison, Planner};
#[cfg(feature = "views")]
use crate::plan::{TargetPlan, name_leavers_without_account};
use crate::policy::{NamedTarget, Policy};
use crate::run::{Observed, read_all};
use crate::words::did_you_mean;

/// Every target of a policy as it is now, read in order to ask who can reach what.
///
/// ```no_run
/// # use regrant_core::{Options, Policy};
/// # async fn example(policy: Policy) -> regrant_core::Result<()> {
/// let review = policy.review(&Options::default()).await?;
/// for access in review.who("hr.salaries")?.iter() {
///     println!("{}: {}", access.path.join(" -> "), access.privilege);
/// }
/// # Ok(())
/// # }
/// ```
pub struct Review {
    pub(crate) policy: Policy,
    options: Options,
    /// One for each target of the policy.
    reviewed: Vec<Reviewed>,
}

struct Reviewed {
    comparison: Comparison,
    /// Only a report needs a whole plan, and renders it from this.
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    snapshot: AnySnapshot,
}

impl Policy {
    /// Reads all that can be read of every target, and changes nothing. Neither drift nor a rule that
    /// names something missing stands in its way.
    #[instrument(skip_all)]
    pub async fn review(&self, options: &Options) -> Result<Review> {
        let results = read_all(self, options, Coverage::Everything, |target, observed| {
            self.compare(target, observed, options)
        });
        Ok(Review {
            policy: self.clone(),
            options: options.clone(),
            reviewed: results.await.require_all(options)?,
        })
    }

    fn compare(
        &self,
        target: &NamedTarget,
        observed: Observed,
        options: &Options,
    ) -> Result<Reviewed> {
        let snapshot = observed.snapshot;
        let planner = Planner {
            target,
            sources: &self.sources,
            snapshot: &snapshot,
            options,
        };
        Ok(Reviewed {
            comparison: planner.compare()?,
            snapshot,
        })
    }
}

impl Review {
    /// Who holds what on the objects of any kind that `object` names, as a policy would write it, and on their columns.
    pub fn who(&self, object: &str) -> Result<Answer<'_>> {
        let found: Vec<_> = self
            .targets()
            .map(|plan| lookup::objects(plan, object.trim()))
            .collect();
        if found.iter().flatten().all(Vec::is_empty) {
            return Err(match found.into_iter().find_map(Result::err) {
                Some(why) => Error::new(ErrorKind::Input, why),
                None => self.no_object(object),
            });
        }
        let part = |(plan, named): (_, Result<Vec<_>, _>)| {
            let named = named.ok().filter(|named| !named.is_empty())?;
            Some(Part {
                plan,
                accounts: None,
                lines: who(plan, &named),
            })
        };
        let parts = self.targets().zip(found).filter_map(part).collect();
        Ok(Answer {
            review: self,
            parts,
        })
    }

    /// All that a role or a user holds. The name of one of the policy's people stands for each of their accounts.
    pub fn access(&self, principal: &str) -> Result<Answer<'_>> {
        let is_person = self.policy.people.names().any(|person| person == principal);
        let part = |plan| {
            let accounts = match is_person {
                true => Vec::from_iter(lookup::account(plan, &self.policy.people, principal)),
                false => lookup::principals(plan, &self.policy.people, principal),
            };
            let objects =
                lookup::ordinary_objects(&plan.before).take_while(|_| !accounts.is_empty());
            Part {
                plan,
                lines: trace(plan, objects, false, |id| accounts.contains(&id)),
                accounts: Some(accounts),
            }
        };
        let mut parts: Vec<_> = self.targets().map(part).collect();
        parts.retain(|part| is_person || part.accounts.iter().flatten().next().is_some());
        if parts.is_empty() {
            let known = self
                .targets()
                .flat_map(|plan| plan.before.principals())
                .filter(|(_, known)| known.exists);
            let near = did_you_mean(
                principal,
                self.policy
                    .people
                    .names()
                    .chain(known.map(|(_, known)| &*known.name)),
            );
            return Err(Error::new(
                ErrorKind::Input,
                format!("there is no role, user or person `{principal}`"),
            )
            .help(near.unwrap_or("write the name as the policy would".to_owned())));
        }
        Ok(Answer {
            review: self,
            parts,
        })
    }

    /// Each target's plan. Where the policy does not fit a target, it has no changes.
    #[cfg(feature = "views")]
    pub(crate) fn plans(&self) -> Result<Vec<TargetPlan>> {
        let mut plans = Vec::new();
        for (target, reviewed) in self.policy.targets.iter().zip(&self.reviewed) {
            let planner = Planner {
                target,
                sources: &self.policy.sources,
                snapshot: &reviewed.snapshot,
                options: &self.options,
            };
            let comparison = reviewed.comparison.clone();
            plans.push(match comparison.misfit {
                Some(_) => planner.without_script(comparison.diff),
                None => planner.render(comparison)?.plan,
            });
        }
        name_leavers_without_account(&self.policy.people, &mut plans);
        Ok(plans)
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &TargetDiff> + Clone {
        self.reviewed
            .iter()
            .map(|reviewed| &*reviewed.comparison.diff)
    }

    /// When the targets were read.
    pub fn read_at(&self) -> SystemTime {
        self.options.now
    }

    fn no_object(&self, text: &str) -> Error {
        let table = text
            .rsplit_once('.')
            .map(|(table, _)| table)
            .filter(|table| {
                self.targets().any(|plan| {
                    let (state, named) = (
                        &plan.before,
                        lookup::objects(plan, table).unwrap_or_default(),
                    );
                    named
                        .iter()
                        .any(|&id| state.vocabulary.lies_beside_tables(state.object(id).kind))
                })
            });
        if let Some(table) = table {
            return Error::new(
                ErrorKind::Input,
                format!("no column with a grant of its own matches `{text}`"),
            )
            .help(format!(
                "any other column has just what its table has: ask about `{table}`"
            ));
        }
        let mut near: Vec<_> = self
            .targets()
            .flat_map(|plan| lookup::near_objects(&plan.before, text))
            .collect();
        near.sort();
        near.dedup();
        let near: Vec<_> = near
            .iter()
            .take(5)
            .map(|name| format!("`{name}`"))
            .collect();
        let error = Error::new(ErrorKind::Input, format!("no object matches `{text}`")).help(
            match near.is_empty() {
                true => "write its full name as the policy would, or a pattern such as `sales.*`"
                    .to_owned(),
                false => format!("did you mean {}?", near.join(" or ")),
            },
        );
        self.blind_spots().fold(error, |error, (target, spot)| {
            error.help(format!("on {target}, {spot}"))
        })
    }

    fn blind_spots(&self) -> impl Iterator<Item = (&str, &str)> {
        self.targets().flat_map(|plan| {
            plan.before
                .blind_spots
                .iter()
                .map(|spot| (plan.name.as_str(), spot.as_str()))
        })
    }
}

impl fmt::Debug for Review {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Review").finish_non_exhaustive()
    }
}

fn who(plan: &TargetDiff, named: &[ObjectId]) -> Vec<Line> {
    let mut lines = trace(plan, named.iter().copied(), true, |_| true);
    lines.extend(trace(
        plan,
        named.iter().flat_map(|&id| plan.before.columns(id)),
        false,
        |_| true,
    ));
    let name = |id| plan.before.name(id);
    lines.sort_by_key(|line| name(line.route.actor.principal));
    lines
}

/// The lines for `objects`. What a column has from its table is among them only `with_tables`.
fn trace(
    plan: &TargetDiff,
    objects: impl Iterator<Item = ObjectId>,
    with_tables: bool,
    is_asked: impl Fn(PrincipalId) -> bool,
) -> Vec<Line> {
    let state = &plan.before;
    let is_part = |id| !with_tables && state.is_column(id);
    let mut groups = alike(
        state,
        &plan.wanted,
        objects.filter(|&id| !is_part(id) || !state.entries(id).is_empty()),
    );
    if groups.is_empty() {
        return Vec::new();
    }
    groups.sort_by_cached_key(|objects| {
        (
            state.object(objects[0]).kind,
            state.sort_key(Some(objects[0])),
        )
    });
    let (mut tracer, mut lines) = (Tracer::new(state, &plan.wanted), Vec::new());
    for objects in groups {
        let routes = tracer.reach.routes(objects[0], &is_asked);
        for route in routes
            .into_iter()
            .filter(|route| !is_part(objects[0]) || route.source.outer.is_none())
        {
            lines.extend(tracer.lines(route, &objects));
        }
    }
    lines
}

/// An answer's share of one target.
pub(crate) struct Part<'a> {
    pub plan: &'a TargetDiff,
    /// Whom it is about, if the question was about a principal.
    pub accounts: Option<Vec<PrincipalId>>,
    pub lines: Vec<Line>,
}

/// The answer to [`Review::who`] or [`Review::access`]. It serializes as the JSON of those commands.
pub struct Answer<'a> {
    review: &'a Review,
    pub(crate) parts: Vec<Part<'a>>,
}

impl Answer<'_> {
    /// One for each path, object and privilege.
    pub fn iter(&self) -> impl Iterator<Item = Access> {
        let lines = self
            .parts
            .iter()
            .flat_map(|part| part.lines.iter().map(|line| (part.plan, line)));
        lines.flat_map(|(plan, line)| line.accesses(plan, &plan.before))
    }

    /// What could not be read, and so may be missing from the answer: a target's name and a sentence each.
    pub fn blind_spots(&self) -> impl Iterator<Item = (&str, &str)> {
        self.review.blind_spots()
    }
}

impl fmt::Debug for Answer<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Answer<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let note = |(target, message): (&str, &str)| serde_json::json!({ "target": target, "message": message });
        let plans = || self.review.targets();
        let mistakes = || {
            plans().flat_map(|plan| {
                plan.mistakes
                    .iter()
                    .map(|mistake| note((plan.name.as_str(), mistake)))
            })
        };
        let mut answer = serializer.serialize_struct("Answer", 4)?;
        answer.serialize_field("format_version", &FORMAT_VERSION)?;
        answer.serialize_field("access", &Lazy(|| self.iter()))?;
        answer.serialize_field("warnings", &Lazy(mistakes))?;
        answer.serialize_field("blind_spots", &Lazy(|| self.blind_spots().map(note)))?;
        answer.end()
    }
}
