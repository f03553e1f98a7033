//! What a group's entry lists, and whether a group that lists nobody is really empty.

use regrant_core::{Error, Result};

use super::connection::Connection;
use super::dn::{Dn, Reference};
use super::entry::Entry;
use super::kinds::{DYNAMIC_GROUP, MEMBER_ATTRIBUTES, MEMBER_UID, UNIQUE_MEMBER};
use super::ranges;
use super::search::NO_ATTRIBUTES;
use crate::errors::{input_error, quoted};

/// The members that `group` lists itself.
pub(super) async fn listed_members(
    connection: &Connection<'_>,
    group: &Entry,
) -> Result<Vec<Reference>> {
    let mut members = Vec::new();
    for attribute in &MEMBER_ATTRIBUTES {
        let values = ranges::all_values(connection, group, attribute.name).await?;
        if values.is_empty() && group.has_any_class(attribute.classes) {
            check_is_absent(connection, group, attribute.name).await?;
        }
        for value in &values {
            let text = group.as_text(attribute.name, value)?;
            // Some classes need a member, so an empty group is given the empty DN.
            if !text.trim().is_empty() {
                members.push(reference(group, attribute.name, text)?);
            }
        }
    }
    if group.has_class(DYNAMIC_GROUP) {
        check_is_expanded(group, &members)?;
    }
    Ok(members)
}

fn reference(group: &Entry, attribute: &str, text: &str) -> Result<Reference> {
    if attribute == MEMBER_UID.name {
        return Ok(Reference::uid(text));
    }
    let mut dn = text;
    // A unique member may end in a string of bits, as in `uid=ann,dc=example#'0101'B`.
    if attribute == UNIQUE_MEMBER.name
        && text.ends_with("'B")
        && let Some((before_bits, _)) = text.rsplit_once("#'")
    {
        dn = before_bits;
    }
    match Dn::parse(dn) {
        Some(dn) => Ok(Reference::Dn(dn)),
        None => {
            let message = format!("{} lists {}, which is no DN", group.quoted(), quoted(text));
            Err(input_error(message).help("correct it in the directory"))
        }
    }
}

/// A server leaves out an attribute that the login may not read, just as it does an absent one. But
/// a filter on a hidden attribute is neither true nor false, so its negation matches only if the
/// attribute is really absent.
async fn check_is_absent(
    connection: &Connection<'_>,
    group: &Entry,
    attribute: &str,
) -> Result<()> {
    let filter = format!("(!({attribute}=*))");
    match connection.entry(&group.dn, &filter, NO_ATTRIBUTES).await? {
        Some(_) => Ok(()),
        None => Err(hidden(&group.dn, attribute)),
    }
}

pub(super) fn hidden(group: &Dn, attribute: &str) -> Error {
    let group = quoted(group.text());
    input_error(format!(
        "the `{attribute}` of {group} is hidden from the login"
    ))
    .help(format!("let the login search and read `{attribute}`"))
}

/// Nothing says whether a server expands dynamic groups. Only members that cannot have been written
/// into the entry show that it does.
fn check_is_expanded(group: &Entry, members: &[Reference]) -> Result<()> {
    let is_also_static = MEMBER_ATTRIBUTES
        .iter()
        .any(|attribute| group.has_any_class(attribute.classes));
    let fault = if is_also_static {
        "is both static and dynamic, so the server may have listed only a part of it"
    } else if members.is_empty() {
        "is dynamic and lists nobody, so the server may not have expanded it"
    } else {
        return Ok(());
    };
    Err(input_error(format!("{} {fault}", group.quoted()))
        .help("use a static group, or one that OpenLDAP's dynlist overlay expands into `member`"))
}
