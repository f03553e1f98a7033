//! An access review as one page that needs no network.

mod accounts;
mod cell;
mod changes;
mod drawing;
mod findings;
mod graph;
mod matrix;
mod names;
mod people;

use std::io::{self, Write};

use askama::Template;
use jiff::Timestamp;

use self::cell::Way;
use self::changes::Changes;
use self::findings::Finding;
use self::graph::RoleDrawings;
use self::matrix::Matrix;
use super::Detail;
use super::plan_rows::{Row, rows};
use crate::access::{EffectiveAccess, Tracer, Verb};
use crate::history::Diff;
use crate::plan::{Sign, TargetPlan};
use crate::review::Review;
use crate::words::{count, printable};

const STYLE: &str = include_str!("../../../templates/review.css");
const SCRIPT: &str = include_str!("../../../templates/review.js");
const KEYS_SCRIPT: &str = include_str!("../../../templates/review-keys.js");
const TIME_FORMAT: &str = "%Y-%m-%d %H:%M UTC";
/// The most rows of drift that a target lists. `plan` has them all.
const MOST_DRIFT: usize = 500;

/// Writes the review as a self-contained HTML page: findings, who can reach what and why, roles,
/// and drift.
pub fn report(review: &Review, out: &mut dyn Write) -> io::Result<()> {
    write_page(review, None, out)
}

/// Writes the same page, with a section of who gained and lost what. The review should be of the
/// diff's new snapshot.
pub fn report_with_changes(review: &Review, diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    write_page(review, Some(diff), out)
}

fn write_page(review: &Review, diff: Option<&Diff>, out: &mut dyn Write) -> io::Result<()> {
    let plans = review.plans().map_err(io::Error::other)?;
    let read_at = Timestamp::try_from(review.read_at()).map_err(io::Error::other)?;
    let mut tracers = Vec::new();
    for plan in &plans {
        let access = EffectiveAccess::new(plan.before()).without_everyones_blocked();
        tracers.push(Tracer::over(access, &plan.diff.wanted));
    }
    let page = Page {
        read_at: read_at.strftime(TIME_FORMAT).to_string(),
        targets: plans.iter().map(ReportedTarget::new).collect(),
        findings: findings::all(&plans, &tracers),
        changes: diff.map(|diff| Changes::new(diff, &plans)),
        matrix: Matrix::new(&review.policy.people, &plans, &mut tracers),
    };
    page.write_into(out)
}

#[derive(Template)]
#[template(path = "review.html")]
struct Page {
    read_at: String,
    targets: Vec<ReportedTarget>,
    findings: Vec<Finding>,
    changes: Option<Changes>,
    matrix: Matrix,
}

/// What the page shows of one target.
struct ReportedTarget {
    name: String,
    description: String,
    /// "in sync", "3 changes pending"
    verdict: String,
    is_in_sync: bool,
    drift: Vec<Row>,
    unlisted_drift: usize,
    roles: RoleDrawings,
}

impl ReportedTarget {
    fn new(plan: &TargetPlan) -> Self {
        let diff = &plan.diff;
        let mut drift = rows(diff, diff.changes(), Detail::Folded);
        let unlisted_drift = drift.len().saturating_sub(MOST_DRIFT);
        drift.truncate(MOST_DRIFT);
        Self {
            name: printable(plan.name()).into_owned(),
            description: printable(&diff.before.description).into_owned(),
            verdict: verdict(plan),
            is_in_sync: diff.mistakes.is_empty() && plan.is_in_sync(),
            drift,
            unlisted_drift,
            roles: RoleDrawings::new(&diff.before),
        }
    }
}

fn verdict(plan: &TargetPlan) -> String {
    let mut pending = 0;
    for change in plan.diff.changes() {
        pending += change.objects.len().max(1);
    }
    if !plan.diff.mistakes.is_empty() {
        "drift unknown".to_owned()
    } else if pending > 0 {
        format!("{} pending", count(pending, "change"))
    } else if plan.is_in_sync() {
        "in sync".to_owned()
    } else {
        "no changes, but incomplete".to_owned()
    }
}
