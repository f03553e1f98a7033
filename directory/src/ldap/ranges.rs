//! Reading an attribute that Active Directory sends in slices.
//!
//! Asked for the `member` of a group of 2,000, it sends `member;range=0-1499`. The next request is
//! for `member;range=1499-*`, and the answer's own `*` says that it is the last. The slices overlap
//! by one value. Had somebody left the group in between, the rest would have moved up, and the
//! overlap shows that before a member is skipped.
//!
//! A range is asked for only after the server has sent one, since OpenLDAP answers such a request
//! with success and no values.

use regrant_core::{Error, Result};

use super::connection::Connection;
use super::entry::Entry;
use super::search::ANY_ENTRY;
use crate::errors::connection_error;
use crate::nesting::{MOST_ENTRIES, MOST_PAGES};

struct Slice<'a> {
    values: &'a [Vec<u8>],
    is_last: bool,
}

/// Every value of `attribute` in `entry`, with the slices that the server has yet to send.
pub(super) async fn all_values(
    connection: &Connection<'_>,
    entry: &Entry,
    attribute: &str,
) -> Result<Vec<Vec<u8>>> {
    let Some(first) = slice_in(entry, attribute, 0)? else {
        return Ok(entry.values(attribute).map(<[u8]>::to_vec).collect());
    };
    let mut values = first.values.to_vec();
    let mut is_complete = first.is_last;
    let mut slices = 1;
    while !is_complete {
        if values.len() > MOST_ENTRIES || slices >= MOST_PAGES {
            let message = format!(
                "{} has more than the limit of {MOST_ENTRIES} members or {MOST_PAGES} ranges",
                entry.quoted()
            );
            return Err(connection_error(message).help("choose smaller groups"));
        }
        let start = values.len().saturating_sub(1);
        let wanted = format!("{attribute};range={start}-*");
        let answer = connection.entry(&entry.dn, ANY_ENTRY, &[&wanted]).await?;
        let answer = answer.ok_or_else(|| cut_short(entry))?;
        let slice = slice_in(&answer, attribute, start)?.ok_or_else(|| cut_short(entry))?;
        match slice.values.split_first() {
            Some((overlap, rest)) if values.last() == Some(overlap) => {
                values.extend_from_slice(rest);
            }
            _ => return Err(cut_short(entry)),
        }
        is_complete = slice.is_last;
        slices += 1;
    }
    Ok(values)
}

/// The slice of `attribute` in `entry`, if there is one. It must begin at `start`.
fn slice_in<'a>(entry: &'a Entry, attribute: &str, start: usize) -> Result<Option<Slice<'a>>> {
    let prefix = format!("{attribute};range=").to_ascii_lowercase();
    for sent in &entry.attributes {
        let name = sent.name.to_ascii_lowercase();
        let Some(range) = name.strip_prefix(&prefix) else {
            continue;
        };
        let is_last = range == format!("{start}-*");
        let end = (start + sent.values.len()).checked_sub(1);
        if !is_last && end.is_none_or(|end| range != format!("{start}-{end}")) {
            return Err(cut_short(entry));
        }
        let values = &sent.values;
        return Ok(Some(Slice { values, is_last }));
    }
    Ok(None)
}

fn cut_short(entry: &Entry) -> Error {
    let message = format!(
        "the ranges in which the members of {} came do not fit together",
        entry.quoted()
    );
    connection_error(message).help("the group may have changed while it was read; try again")
}
