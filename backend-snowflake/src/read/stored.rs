//! Making of a snapshot what a live read would find for the policy at hand.
//!
//! Grants are read role by role, whatever the policy, so little differs. A snapshot also lists
//! every kind of object in each of the account's own databases, and reads every user and database
//! role.

use regrant_core::backend::{
    Coverage, Hidden, KindId, Presence, ReadRequest, Renumbering, Rules, Snapshot, State,
};
use regrant_core::{Error, ErrorKind, Result};

use super::coverage::{self, databases_of_named_roles};
use super::for_login::{self, Applier};
use super::lookup::origin_of_database_role;
use crate::facts::{Facts, ShortListing};
use crate::kinds::{self, DATABASE, DATABASE_ROLE};
use crate::names::{Grantee, USER_PREFIX};
use crate::{built_in, catalog};

/// Nothing here talks to a server.
pub(crate) fn reopen(
    rules: &Rules,
    applier: Option<Applier<'_>>,
    stored: Snapshot<Facts>,
    request: &ReadRequest,
) -> Result<Snapshot<Facts>> {
    let (mut state, mut facts) = stored.into_parts();
    let ids = Renumbering::unchanged(&state);
    for &view in &facts.plain_views {
        ids.object(view)?;
    }
    set_origins(rules, &mut state);

    let mut lacks = unlisted_databases(rules, &state, &facts);
    if !facts.has_every_sort_of_grant {
        lacks.extend(migrate(rules, &mut state, &mut facts));
    }
    for listing in std::mem::take(&mut facts.short_listings) {
        if is_of_named_roles(rules, &listing) {
            lacks.push(format!(
                "when the snapshot was taken, {}",
                listing.blind_spot
            ));
        }
        if !would_be_listed(rules, &state, &listing, request.coverage) {
            state.blind_spots.retain(|each| *each != listing.blind_spot);
        }
    }
    // Whoever asks about last year cannot take the snapshot again, and only a plan fails.
    if request.coverage == Coverage::Policy {
        let help = "this policy needs that; take a snapshot with it, or plan without one";
        let errors = lacks.drain(..);
        Error::all(errors.map(|lack| Error::new(ErrorKind::Input, lack).help(help)))?;
    }
    state.blind_spots.extend(lacks);

    if let Some(applier) = applier {
        for_login::replace_login(applier, &mut state, &mut facts)?;
        state.reader = state.find_principal(&facts.primary_role);
    }
    Ok(Snapshot::new(state, facts))
}

/// Brings up to date a snapshot from a release that left some sorts of grant as blind spots, and
/// took every grant with no grantor to be built in. Returns what the policy needs and it lacks.
fn migrate(rules: &Rules, state: &mut State, facts: &mut Facts) -> Option<String> {
    // Those sentences are all that such a snapshot has of access that now counts.
    const UNREAD: [&str; 3] = [
        "made with GRANT INHERITED",
        "to grantees of the kind SHARE",
        "of the unfamiliar kind APPLICATION_ROLE",
    ];
    for blind_spot in &state.blind_spots {
        if UNREAD.iter().any(|words| blind_spot.contains(words)) {
            state.hidden.push(Hidden {
                container: None,
                kinds: Vec::new(),
                blind_spot: blind_spot.clone(),
            });
        }
    }
    built_in::mark(state, facts);

    let is_new_sort = |principal: &str| {
        Grantee::parse(principal).is_ok_and(|it| it.is_share() || it.is_application_role())
    };
    let mut declared = rules.attributes();
    let is_needed = rules.has_inherited()
        || rules.sets_future_owners()
        || rules.principals().any(is_new_sort)
        || declared.any(|(name, stated)| name.starts_with(USER_PREFIX) && !stated.is_empty());
    is_needed.then(|| {
        "the release that took this snapshot did not read inherited grants, future owners, \
         shares, application roles or the properties of users"
            .to_owned()
    })
}

/// Whether a database role is the policy's to claim depends on its scope.
fn set_origins(rules: &Rules, state: &mut State) {
    for id in Vec::from_iter(state.principals().map(|(id, _)| id)) {
        if state.principal(id).exists
            && let Ok(Grantee::DatabaseRole { database, .. }) = Grantee::parse(state.name(id))
        {
            state.principal_mut(id).origin = origin_of_database_role(rules, state, &database);
        }
    }
}

/// A sentence for each database of a share, an application or a person that the policy is about,
/// and that the snapshot's own policy was not.
fn unlisted_databases(rules: &Rules, state: &State, facts: &Facts) -> Vec<String> {
    let mut lacks = Vec::new();
    for &id in state.children(None) {
        let database = state.object(id);
        if database.kind == DATABASE
            && database.presence != Presence::Ordinary
            && coverage::is_judged(rules, state, id)
            && !facts.listed_databases.contains(database.name())
        {
            lacks.push(format!(
                "the snapshot lacks what is in {}",
                state.describe(id)
            ));
        }
    }
    lacks
}

fn is_of_named_roles(rules: &Rules, listing: &ShortListing) -> bool {
    listing.kind == kinds::info(DATABASE_ROLE).name
        && listing.is_refused
        && listing
            .database
            .as_ref()
            .is_some_and(|name| databases_of_named_roles(rules).contains(name))
}

/// Whether a live read would have asked for the listing, and so have its blind spot.
fn would_be_listed(rules: &Rules, state: &State, listing: &ShortListing, read: Coverage) -> bool {
    let database = match &listing.database {
        Some(name) => catalog::database(state, name),
        None => None,
    };
    let is_listed_kind = |kind: KindId| kinds::info(kind).name == listing.kind;
    if is_listed_kind(DATABASE_ROLE) {
        return read != Coverage::Policy
            || database.is_none_or(|id| coverage::is_in_scope(rules, state, id));
    }
    let mut kinds = coverage::kinds_to_list(rules, read);
    kinds.extend(coverage::OUTLINE);
    kinds.into_iter().any(is_listed_kind)
        && database.is_none_or(|id| coverage::is_judged(rules, state, id))
}
