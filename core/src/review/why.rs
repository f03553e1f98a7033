//! Why a principal can use an object, or gets "permission denied".

use std::fmt;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::Review;
use super::diagnosis::{Diagnoser, Diagnosis, Question};
use crate::access::lookup;
use crate::diff::TargetDiff;
use crate::error::{Error, ErrorKind, Result};
use crate::json::{FORMAT_VERSION, Lazy};
use crate::model::{ObjectId, State};
use crate::rules::normalize_privilege;
use crate::words::did_you_mean;

/// The answer to [`Review::why`]. It serializes as the JSON of that command.
pub struct Explanation<'a> {
    pub(crate) review: &'a Review,
    pub(crate) targets: Vec<TargetExplanation<'a>>,
}

/// An explanation's share of one target.
pub(crate) struct TargetExplanation<'a> {
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    pub diff: &'a TargetDiff,
    pub diagnoses: Vec<Diagnosis>,
}

impl Review {
    /// Whether a role, a user or a person can use `privilege` on an object by its name, with the
    /// path if so, and each missing link if not.
    ///
    /// ```no_run
    /// # fn example(review: regrant_core::Review) -> regrant_core::Result<()> {
    /// for diagnosis in review.why("alice", "select", "hr.salaries")?.iter() {
    ///     for link in &diagnosis.missing {
    ///         println!("{} lacks {} on {}", link.principal, link.privilege, link.object);
    ///     }
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub fn why(&self, principal: &str, privilege: &str, object: &str) -> Result<Explanation<'_>> {
        let named = self.find_objects(object.trim())?;
        let mut targets = Vec::new();
        let mut unfit = None;
        for (diff, objects) in named {
            let accounts = self.accounts_of(diff, principal);
            if accounts.is_empty() {
                continue;
            }
            let mut diagnoser = Diagnoser::new(diff);
            let mut diagnoses = Vec::new();
            for object in objects {
                let state = &diff.before;
                let name = normalize_privilege(privilege, &state.vocabulary);
                let Some(privilege) = state.kind(object).find(&name) else {
                    unfit.get_or_insert_with(|| no_such_privilege(state, object, &name));
                    continue;
                };
                for &principal in &accounts {
                    diagnoses.push(diagnoser.diagnose(Question {
                        principal,
                        privilege,
                        object,
                    }));
                }
            }
            if !diagnoses.is_empty() {
                targets.push(TargetExplanation { diff, diagnoses });
            }
        }
        if targets.is_empty() {
            return Err(unfit.unwrap_or_else(|| self.no_account(principal, object)));
        }
        Ok(Explanation {
            review: self,
            targets,
        })
    }

    /// The objects that `text` names, on each target that has any.
    fn find_objects(&self, text: &str) -> Result<Vec<(&TargetDiff, Vec<ObjectId>)>> {
        let mut found = Vec::new();
        let mut first_complaint = None;
        for diff in self.diffs() {
            match lookup::objects(diff, text) {
                Ok(named) if named.is_empty() => {}
                Ok(named) => found.push((diff, named)),
                Err(why) => first_complaint = first_complaint.or(Some(why)),
            }
        }
        if found.is_empty() {
            return Err(self.no_such_object(text, first_complaint));
        }
        Ok(found)
    }

    fn no_account(&self, principal: &str, object: &str) -> Error {
        let mut diffs = self.diffs();
        let is_known = self.is_person(principal)
            || diffs.any(|diff| !self.accounts_of(diff, principal).is_empty());
        if !is_known {
            return self.no_such_principal(principal);
        }
        let message = format!("`{principal}` has no account on a target that has `{object}`");
        Error::new(ErrorKind::Input, message).help("declare the account in the policy, and apply")
    }
}

fn no_such_privilege(state: &State, object: ObjectId, written: &str) -> Error {
    let kind = state.kind(object);
    let message = format!("{} has no privilege `{written}`", state.describe(object));
    let help = did_you_mean(written, kind.privileges)
        .unwrap_or_else(|| format!("ask about one of: {}", kind.privileges.join(", ")));
    Error::new(ErrorKind::Input, message).help(help)
}

impl Explanation<'_> {
    /// One for each account and object that the question names.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnosis> {
        self.targets.iter().flat_map(|target| &target.diagnoses)
    }

    /// Whether every one of those says yes.
    pub fn is_allowed(&self) -> bool {
        self.iter().all(|diagnosis| diagnosis.allowed)
    }
}

impl fmt::Debug for Explanation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Explanation<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut explanation = serializer.serialize_struct("Explanation", 6)?;
        explanation.serialize_field("format_version", &FORMAT_VERSION)?;
        explanation.serialize_field("answers", &Lazy(|| self.iter()))?;
        self.review.serialize_circumstances(&mut explanation)?;
        explanation.end()
    }
}
