//! An access review as one page that needs no network.

mod findings;
mod graph;
mod matrix;

use std::io::{self, Write};

use askama::Template;

use self::findings::Finding;
use self::graph::Drawing;
use self::matrix::Matrix;
use super::plan_rows::{Row, rows};
use crate::plan::TargetPlan;
use crate::review::Review;
use crate::words::{count, printable};

const STYLE: &str = include_str!("../../../templates/review.css");
const SCRIPT: &str = include_str!("../../../templates/review.js");
/// The most rows of drift that a target lists. `plan` has them all.
const MOST_DRIFT: usize = 500;

#[derive(Template)]
#[template(path = "review.html")]
struct Page {
    read_at: String,
    targets: Vec<Target>,
    findings: Vec<Finding>,
    matrix: Matrix,
}

struct Target {
    name: String,
    description: String,
    /// "in sync", "3 changes pending"
    verdict: String,
    is_in_sync: bool,
    drift: Vec<Row>,
    unlisted_drift: usize,
    drawings: Vec<Drawing>,
    /// How many roles are in webs too large to draw.
    undrawn: usize,
}

impl Target {
    fn new(plan: &TargetPlan) -> Self {
        let changes = plan
            .diff
            .changes()
            .iter()
            .map(|change| change.objects.len().max(1))
            .sum();
        let mut drift = rows(plan, plan.diff.changes(), false);
        let unlisted_drift = drift.split_off(drift.len().min(MOST_DRIFT)).len();
        let (drawings, undrawn) = graph::draw(&plan.diff.before);
        Self {
            name: printable(plan.name()).into_owned(),
            description: printable(&plan.diff.before.description).into_owned(),
            verdict: match (plan.diff.mistakes.is_empty(), changes) {
                (false, _) => "drift unknown".to_owned(),
                (true, 0) if !plan.is_in_sync() => "no changes, but incomplete".to_owned(),
                (true, 0) => "in sync".to_owned(),
                (true, _) => format!("{} pending", count(changes, "change")),
            },
            is_in_sync: plan.diff.mistakes.is_empty() && plan.is_in_sync(),
            drift,
            unlisted_drift,
            drawings,
            undrawn,
        }
    }
}

/// Writes the review as a self-contained HTML page: findings, who can reach what and why, roles, and drift.
pub fn report(review: &Review, out: &mut dyn Write) -> io::Result<()> {
    let plans = review.plans().map_err(io::Error::other)?;
    let page = Page {
        read_at: jiff::Timestamp::try_from(review.read_at())
            .map_err(io::Error::other)?
            .strftime("%Y-%m-%d %H:%M UTC")
            .to_string(),
        targets: plans.iter().map(Target::new).collect(),
        findings: findings::all(&plans),
        matrix: Matrix::new(review, &plans),
    };
    page.write_into(out)
}
