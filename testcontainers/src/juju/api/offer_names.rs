//! Matching an offer's name against a filter.

use crate::juju::Version;

/// A substring match. Before 4.0 the text is a regular expression, of which `^`, `$` and `.` are
/// simulated.
pub(super) fn matches(version: Version, pattern: &str, name: &str) -> bool {
    if pattern.is_empty() || !version.is_before_4_0() {
        return name.contains(pattern);
    }
    // With its ends marked, the name can be searched for `^` and `$` like any other character.
    let marked = format!("^{name}$");
    marked
        .as_bytes()
        .windows(pattern.len())
        .any(|window| matches_window(pattern, window))
}

/// Compares a pattern with text of the same length. A dot matches anything but an end's mark.
fn matches_window(pattern: &str, window: &[u8]) -> bool {
    for (wanted, &found) in pattern.bytes().zip(window) {
        let is_wildcard = wanted == b'.' && found != b'^' && found != b'$';
        if wanted != found && !is_wildcard {
            return false;
        }
    }
    true
}
