//! What Snowflake would refuse half-way, or what would lock the login out, found before anything
//! runs. Snowflake has no transactions for grants, so a plan that fails late stays half done.
//!
//! An offboarding or an expiry is not refused for want of authority. The part that cannot be done
//! is given up, the rest goes ahead, and the plan is incomplete.

mod lockout;
mod objects;
mod owners;
mod principals;
mod shares;

use indexmap::IndexMap;
use regrant_core::backend::{
    Action, Cause, Change, Difference, ObjectId, PrincipalId, RoleGraph, Script, State,
};
use rustc_hash::FxHashMap;

use crate::authority::Authority;
use crate::facts::Facts;
use crate::names::Grantee;

const USE_A_STRONGER_ROLE: &str =
    "log in with a role that has MANAGE GRANTS, such as SECURITYADMIN";

pub(super) fn find(
    difference: &Difference<'_>,
    facts: &Facts,
    authority: &Authority<'_>,
    script: &mut Script,
) {
    let checker = Checker::new(difference, facts, authority);
    let overdue = OverdueChanges::of(difference.changes);
    let mut refused = Findings::default();
    let mut given_up = Findings::default();
    if let Err(refusal) = checker.check_lockout() {
        refused.add(refusal);
    }
    for (index, change) in difference.changes.iter().enumerate() {
        let grantee = Grantee::of(difference.before, change.principal);
        // A refused change counts once, however many objects it has.
        let mut is_refused = false;
        for subject in Subject::all_of(change) {
            let Err(refusal) = checker.check(change, &grantee, subject) else {
                continue;
            };
            let held_up = overdue.held_up_by(index, change, subject);
            if !held_up.is_empty() {
                given_up.add(refusal).parts.extend(held_up);
            } else if !is_refused {
                refused.add(refusal);
                is_refused = true;
            }
        }
    }
    refused.refuse(script);
    given_up.give_up(script);
}

/// The result of one check on an object. Its error is the way out, since the cause is worded alike
/// for all.
type Verdict = Result<(), &'static str>;

/// Why something cannot be done.
struct Refusal {
    cause: String,
    /// The way out.
    help: &'static str,
}

/// Judges whether the login may make each change, and whether Snowflake would take it.
struct Checker<'a> {
    before: &'a State,
    after: &'a State,
    facts: &'a Facts,
    authority_before: &'a Authority<'a>,
    authority_after: Authority<'a>,
    /// The authority of the primary role alone, before the plan.
    primary_authority: Authority<'a>,
    graph_after: RoleGraph,
    /// Whether the login has MANAGE GRANTS before the plan.
    manages_grants: bool,
}

impl<'a> Checker<'a> {
    fn new(difference: &Difference<'a>, facts: &'a Facts, authority: &'a Authority<'a>) -> Self {
        Self {
            before: difference.before,
            after: difference.after,
            facts,
            authority_before: authority,
            authority_after: Authority::new(difference.after, facts),
            primary_authority: Authority::of_primary_role(difference.before, facts),
            graph_after: RoleGraph::of(difference.after),
            manages_grants: authority.manages_grants(),
        }
    }

    /// Judges the part of `change` that is about `subject`. `grantee` is the change's principal.
    fn check(&self, change: &Change, grantee: &Grantee, subject: Subject) -> Result<(), Refusal> {
        if matches!(grantee, Grantee::Application(_)) {
            return Err(Refusal {
                cause: format!("the plan would change what {} holds", grantee.principal()),
                help: "an application's access is not managed; change it by hand, or state what it \
                       has, as by listing it in a role's `members`",
            });
        }
        match subject {
            Subject::Object(object) => self.check_object_change(change, grantee, object),
            Subject::Principal(_) => self.check_principal_change(change, grantee),
        }
    }
}

/// What a change needs authority over.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Object(ObjectId),
    Principal(PrincipalId),
}

impl Subject {
    fn all_of(change: &Change) -> Vec<Self> {
        match change.action {
            Action::Join { role, .. } | Action::Leave { role, .. } => vec![Self::Principal(role)],
            _ if change.objects.is_empty() => vec![Self::Principal(change.principal)],
            _ => change.objects.iter().copied().map(Self::Object).collect(),
        }
    }

    fn object(self) -> Option<ObjectId> {
        match self {
            Self::Object(object) => Some(object),
            Self::Principal(_) => None,
        }
    }
}

/// The change at an index of the plan, as far as it is about one subject.
#[derive(Clone, Copy)]
struct ChangePart {
    index: usize,
    subject: Subject,
}

/// The plan's offboardings and expiries, by their subjects.
struct OverdueChanges(FxHashMap<Subject, Vec<ChangePart>>);

impl OverdueChanges {
    fn of(changes: &[Change]) -> Self {
        let mut parts: FxHashMap<Subject, Vec<ChangePart>> = FxHashMap::default();
        for (index, change) in changes.iter().enumerate() {
            if change.cause.is_overdue() {
                for subject in Subject::all_of(change) {
                    parts
                        .entry(subject)
                        .or_default()
                        .push(ChangePart { index, subject });
                }
            }
        }
        Self(parts)
    }

    /// What has to stay undone if `change`, which is at `index`, cannot be made on `subject`.
    fn held_up_by(&self, index: usize, change: &Change, subject: Subject) -> Vec<ChangePart> {
        match change.cause {
            cause if cause.is_overdue() => vec![ChangePart { index, subject }],
            // Without its repair or its cascade, the removal that needs it cannot be made either.
            Cause::Repair | Cause::Cascade => self.0.get(&subject).cloned().unwrap_or_default(),
            _ => Vec::new(),
        }
    }
}

/// Refusals, grouped by their way out. One mistake can spoil thousands of changes, and is still
/// named only once.
#[derive(Default)]
struct Findings(IndexMap<&'static str, Finding>);

struct Finding {
    first_cause: String,
    count: usize,
    /// What is given up for it.
    parts: Vec<ChangePart>,
}

impl Findings {
    fn add(&mut self, refusal: Refusal) -> &mut Finding {
        let first = Finding {
            first_cause: refusal.cause,
            count: 0,
            parts: Vec::new(),
        };
        let finding = self.0.entry(refusal.help).or_insert(first);
        finding.count += 1;
        finding
    }

    fn refuse(self, script: &mut Script) {
        for (help, finding) in self.0 {
            script.refuse(finding.sentence(), help);
        }
    }

    fn give_up(self, script: &mut Script) {
        for (help, finding) in self.0 {
            let cause = format!(
                "an offboarding or an expiry is left unfinished: {}; {help}",
                finding.sentence()
            );
            for part in finding.parts {
                script.give_up(part.index, part.subject.object(), cause.clone());
            }
        }
    }
}

impl Finding {
    fn sentence(&self) -> String {
        match self.count {
            1 => self.first_cause.clone(),
            count => format!("{}, and {} more like it", self.first_cause, count - 1),
        }
    }
}
