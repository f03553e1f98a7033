//! Questions about access as it is, whatever the policy would change.

mod advice;
mod answer;
mod diagnosis;
mod rule_to_add;
mod why;

use std::fmt;
use std::time::SystemTime;

use tracing::instrument;

pub use self::answer::Answer;
#[cfg(feature = "views")]
pub(crate) use self::answer::Subject;
pub(crate) use self::answer::TargetAnswer;
pub use self::diagnosis::{Diagnosis, Missing};
pub use self::why::Explanation;
use crate::access::lookup;
use crate::backend::{AnySnapshot, Coverage, ReadRequest};
use crate::diff::TargetDiff;
use crate::error::{Error, ErrorKind, Result};
use crate::model::PrincipalId;
use crate::options::Options;
use crate::plan::{Comparison, Planner};
#[cfg(feature = "views")]
use crate::plan::{TargetPlan, name_leavers_without_account};
use crate::policy::{NamedTarget, Policy};
use crate::run::{Results, Snapshots, read_all};
use crate::words::{did_you_mean, nearest};

/// Says that a question is about a role, where an object has the same name.
pub(crate) const ROLE_PREFIX: &str = "role:";
/// The most objects that an error suggests.
const MOST_SUGGESTIONS: usize = 5;

/// Every target of a policy as it was read, in order to ask who can reach what.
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
    reviewed: Vec<ReviewedTarget>,
}

struct ReviewedTarget {
    comparison: Comparison,
    /// Only a report needs a whole plan, and renders it from this.
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    snapshot: AnySnapshot,
}

impl Policy {
    /// Reads all that can be read of every target, and changes nothing. Neither drift nor a rule
    /// that names something missing stands in its way.
    #[instrument(skip_all)]
    pub async fn review(&self, options: &Options) -> Result<Review> {
        let results = read_all(self, options, Coverage::Everything, |target, observed| {
            self.review_target(target, observed.snapshot, options)
        });
        Ok(Review {
            policy: self.clone(),
            options: options.clone(),
            reviewed: results.await.require_all(options)?,
        })
    }

    /// The review that [`Policy::review`] would have given when the snapshots were taken. It needs
    /// no connection and no variable.
    ///
    /// The policy may have changed since. A target that it has gained is named as a blind spot.
    #[instrument(name = "review", skip_all)]
    pub fn review_from(&self, snapshots: &Snapshots, options: &Options) -> Result<Review> {
        let mut options = options.clone();
        options.now = snapshots.taken_at();
        let request = ReadRequest {
            coverage: Coverage::Everything,
            for_login: None,
            needs_dependencies: true,
        };

        let mut policy = self.clone();
        let mut blind_spots = Vec::new();
        // If all are missing, each is an error below.
        if self.targets.iter().any(|each| snapshots.find(each).is_ok()) {
            policy.targets.retain(|target| {
                let is_stored = snapshots.find(target).is_ok();
                if !is_stored {
                    blind_spots.push(format!("the snapshot lacks the target {}", target.name));
                }
                is_stored
            });
        }

        let mut results = Results::new();
        for target in &policy.targets {
            let opened = snapshots.open(target, &request, &options);
            let reviewed = opened.and_then(|mut snapshot| {
                for blind_spot in &blind_spots {
                    snapshot.add_blind_spot(blind_spot);
                }
                self.review_target(target, snapshot, &options)
            });
            results.add(target, reviewed);
        }
        Ok(Review {
            reviewed: results.require_all(&options)?,
            policy,
            options,
        })
    }

    fn review_target(
        &self,
        target: &NamedTarget,
        snapshot: AnySnapshot,
        options: &Options,
    ) -> Result<ReviewedTarget> {
        let planner = Planner {
            target,
            sources: &self.sources,
            snapshot: &snapshot,
            options,
        };
        Ok(ReviewedTarget {
            comparison: planner.compare()?.for_review(),
            snapshot,
        })
    }
}

impl Review {
    /// Who holds what on the objects of any kind that `object` names, as a policy would write it,
    /// and on their columns. If it names a role and no object, or is `role:NAME`, who is in that
    /// role or can become it.
    pub fn who(&self, object: &str) -> Result<Answer<'_>> {
        let text = object.trim();
        let role_only = text.strip_prefix(ROLE_PREFIX);
        let mut targets = Vec::new();
        // What is no name in one system may be one in another, so this is only a last resort.
        let mut first_complaint = None;
        for diff in self.diffs() {
            let mut named = Vec::new();
            if role_only.is_none() {
                match lookup::objects(diff, text) {
                    Ok(objects) => named = objects,
                    Err(why) => first_complaint = first_complaint.or(Some(why)),
                }
            }
            let role = lookup::role(diff, role_only.unwrap_or(text));
            if !named.is_empty() || role.is_some() {
                targets.push(TargetAnswer::about_objects(diff, &named, role));
            }
        }
        if !targets.is_empty() {
            return Ok(Answer::new(self, targets));
        }
        Err(match role_only {
            Some(role) => self.no_such_principal(role),
            None => self.no_such_object(object, first_complaint),
        })
    }

    /// All that a role or a user holds. The name of one of the policy's people stands for each of
    /// their accounts.
    pub fn access(&self, principal: &str) -> Result<Answer<'_>> {
        let mut targets = Vec::new();
        for diff in self.diffs() {
            let accounts = self.accounts_of(diff, principal);
            // That a person has no account on a target is part of the answer.
            if self.is_person(principal) || !accounts.is_empty() {
                targets.push(TargetAnswer::about_accounts(diff, accounts));
            }
        }
        if targets.is_empty() {
            return Err(self.no_such_principal(principal));
        }
        Ok(Answer::new(self, targets))
    }

    /// When the targets were read, which for a snapshot is when it was taken.
    pub fn read_at(&self) -> SystemTime {
        self.options.now
    }

    pub(crate) fn timestamp(&self) -> jiff::Timestamp {
        self.options.timestamp()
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

    fn diffs(&self) -> impl Iterator<Item = &TargetDiff> {
        self.reviewed.iter().map(|target| &*target.comparison.diff)
    }

    fn is_person(&self, name: &str) -> bool {
        self.policy.people.names().any(|person| person == name)
    }

    /// What a question means by `name` on one target.
    fn accounts_of(&self, diff: &TargetDiff, name: &str) -> Vec<PrincipalId> {
        let people = &self.policy.people;
        if self.is_person(name) {
            Vec::from_iter(lookup::account(diff, people, name))
        } else {
            lookup::principals(diff, people, name)
        }
    }

    fn no_such_principal(&self, text: &str) -> Error {
        let mut known = Vec::from_iter(self.policy.people.names());
        for diff in self.diffs() {
            for (_, principal) in diff.before.principals() {
                if principal.exists {
                    known.push(&principal.name);
                }
            }
        }
        let help = match did_you_mean(text, known) {
            Some(suggestion) => suggestion,
            None => "write the name as the policy would".to_owned(),
        };
        let message = format!("there is no role, user or person `{text}`");
        Error::new(ErrorKind::Input, message).help(help)
    }

    /// `complaint` says why `text` is no name on some target.
    fn no_such_object(&self, text: &str, complaint: Option<String>) -> Error {
        if let Some(why) = complaint {
            return Error::new(ErrorKind::Input, why);
        }
        // A column is read only if access to it can differ from its table's, so it may well exist.
        if let Some((table, _)) = text.rsplit_once('.')
            && self.names_a_table(table)
        {
            let message = format!("no column with a grant of its own matches `{text}`");
            let help = format!("ask about `{table}`, whose answer covers all of its columns");
            return Error::new(ErrorKind::Input, message).help(help);
        }

        if self.diffs().any(|diff| lookup::role(diff, text).is_some()) {
            let message = format!("`{text}` is a role, and no object");
            return Error::new(ErrorKind::Input, message).help("`who` says who is in a role");
        }

        let message = format!("no object matches `{text}`");
        let mut error = Error::new(ErrorKind::Input, message).help(self.suggest_objects(text));
        for diff in self.diffs() {
            for blind_spot in &diff.before.blind_spots {
                error = error.help(format!("on {}, {blind_spot}", diff.name));
            }
        }
        error
    }

    fn names_a_table(&self, text: &str) -> bool {
        for diff in self.diffs() {
            let state = &diff.before;
            for id in lookup::objects(diff, text).unwrap_or_default() {
                if state.vocabulary.lies_beside_tables(state.object(id).kind) {
                    return true;
                }
            }
        }
        false
    }

    fn suggest_objects(&self, text: &str) -> String {
        let mut near = Vec::new();
        for diff in self.diffs() {
            near.extend(lookup::near_objects(&diff.before, text));
            let mut roles = Vec::new();
            for (_, principal) in diff.before.principals() {
                if principal.exists && !principal.is_user() && !text.contains('.') {
                    roles.push(principal.name.to_string());
                }
            }
            near.extend(nearest(text, roles));
        }
        if near.is_empty() {
            return "write its full name as the policy would, or a pattern such as `sales.*`"
                .to_owned();
        }
        near.sort();
        near.dedup();
        near.truncate(MOST_SUGGESTIONS);
        format!("did you mean `{}`?", near.join("` or `"))
    }
}

impl fmt::Debug for Review {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Review").finish_non_exhaustive()
    }
}
