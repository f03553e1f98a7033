//! What one target's section says about time: when access ends, and who may ask for some.
//!
//! A watch needs this without reading the server, so it is noted as the section is read.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SpanRelativeTo, Timestamp};
use rustc_hash::FxHashMap;

use crate::source::Span;

/// Access for longer than this is not temporary, and belongs in the policy.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 60 * 60);

#[derive(Default)]
pub(crate) struct Timetable {
    /// Each `expires`, past or to come.
    pub expiries: BTreeSet<Timestamp>,
    /// Whether the target has `logins`, which people can drop out of.
    pub has_logins: bool,
    pub requestable: Vec<Requestable>,
}

impl Timetable {
    /// Whether anything has expired by `now`.
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expiries.first().is_some_and(|&first| first <= now)
    }
}

/// A role's `requestable`.
pub(crate) struct Requestable {
    pub span: Span,
    /// The role's name as the policy writes it.
    pub written_role: String,
    /// Its one spelling.
    pub role: String,
    /// The account of each person who may ask.
    pub accounts: FxHashMap<Arc<str>, String>,
    /// Whether more of them may be in a directory that has not been read.
    pub is_partial: bool,
    pub max: Duration,
}

/// Reads a length of time as policies and requests write it: `90m`, `4h`, `1h30m` or `2d`. The
/// `Err` is a message for whoever wrote it.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let parsed = text
        .parse::<jiff::Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from);
    match parsed {
        Ok(duration) if (Duration::from_secs(1)..=LONGEST).contains(&duration) => Ok(duration),
        _ => Err(format!(
            "`{text}` is not a length of time from 1s to 366d, such as 90m or 4h"
        )),
    }
}
