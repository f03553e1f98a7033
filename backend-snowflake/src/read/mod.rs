//! Reading an account into a [`State`] and its [`Facts`].
//!
//! Grants are read role by role, which takes the same number of statements however many objects
//! there are. Every object has an owner, so those rows also give each object and its exact kind.
//! Listings, such as SHOW SCHEMAS, add what grants do not say.
//!
//! One [`Reader`] gathers it all, and each file gives it one job:
//!
//! - `coverage` and `database_roles` decide what to ask, and `listing` and `queries` ask it.
//! - `login`, `objects`, `grants`, `grantees`, `namesakes`, `users`, `shares` and `callers` each
//!   take in one sort of answer, and `containers` the rows about all that a container holds.
//! - `providers` reads the roles of applications and of imported databases.
//! - `lookup` finds or adds what a row names.
//! - `views` takes in definitions, `dependencies` follows them, and `unfollowed` names the rest.
//! - `finish` completes the state, with the help of `grantors` and `blind_spots`.
//!
//! `stored` makes of a snapshot what a read would find for another policy.

mod blind_spots;
mod callers;
mod containers;
mod coverage;
mod database_roles;
mod dependencies;
mod finish;
mod for_login;
mod grant_row;
mod grantees;
mod grantors;
mod grants;
mod listing;
mod login;
mod lookup;
mod namesakes;
mod objects;
mod providers;
mod queries;
mod shares;
mod stored;
mod unfollowed;
mod users;
mod views;

use indexmap::IndexMap;
use regrant_core::backend::{Object, ObjectId, PrincipalId, ReadRequest, Rules, Snapshot, State};
use regrant_core::{Options, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use self::blind_spots::BlindSpots;
pub(crate) use self::for_login::Applier;
use self::grantors::{Grantors, MembershipRow, PrivilegeRow};
use self::listing::Listing;
use self::queries::Query;
use self::shares::Shares;
pub(crate) use self::stored::reopen;
use self::views::Definitions;
use crate::connect::Connection;
use crate::facts::Facts;
use crate::kinds::{ACCOUNT, ExtraPrivileges};
use crate::names::Grantee;
use crate::self_grants;

/// All that a read needs.
#[derive(Clone, Copy)]
pub(crate) struct ReadContext<'a> {
    pub connection: &'a Connection,
    pub rules: &'a Rules,
    /// `None` where there is no policy.
    pub extra_privileges: Option<&'a ExtraPrivileges>,
    /// The target's `role`, which every user logs in with.
    pub stated_role: Option<&'a str>,
    pub options: &'a Options,
    pub request: &'a ReadRequest,
}

pub(crate) async fn read(context: ReadContext<'_>) -> Result<Snapshot<Facts>> {
    let mut reader = Reader::new(context);

    // Roles come first, so that an owner can be told from its name, and containers come before
    // what they hold.
    let outline = coverage::OUTLINE.map(Listing::in_account);
    let (login_rows, listed) =
        tokio::join!(login::ask(context.connection), reader.list(outline.into()));
    listed?;
    let login = reader.add_login(&login_rows?)?;
    let mut listings = reader.content_listings();
    listings.extend(reader.definition_listings());
    reader.list(listings).await?;

    for database in reader.judged_databases() {
        let name = reader.state.object(database).name();
        reader.facts.listed_databases.insert(name.to_owned());
    }

    let skipped_users = reader.users_to_skip(login.id);
    let mut queries = reader.grant_queries(login, &skipped_users);
    queries.push(Query::Shares);
    queries.extend(reader.application_queries());
    queries.extend(reader.key_queries());
    queries.extend(reader.inherited_grants_query());
    reader.run_queries(queries).await?;

    // What is asked from here on depends on those answers.
    let mut queries = reader.queries_for_skipped_users(skipped_users);
    queries.extend(reader.share_queries());
    queries.extend(reader.caller_queries());
    reader.run_queries(queries).await?;
    reader.read_unlisted_database_roles().await?;
    reader.read_providers_roles().await?;
    reader.run_queries(reader.namesake_queries()).await?;
    reader.finish()
}

/// A read in progress.
struct Reader<'a> {
    context: ReadContext<'a>,
    state: State,
    facts: Facts,
    account: ObjectId,
    /// The policy's, and in an import, those that the read has come upon.
    extra_privileges: ExtraPrivileges,
    /// The databases that are applications.
    applications: Vec<ObjectId>,
    shares: Shares,
    blind_spots: BlindSpots,
    /// The roles and users that listings gave.
    listed: IndexMap<PrincipalId, Grantee>,
    /// The database roles that no listing gave, and whose grants have been asked for.
    unlisted_roles_read: FxHashSet<PrincipalId>,
    /// The users who were seen to hold something on a database.
    users_with_grants: IndexMap<PrincipalId, Grantee>,
    grantors: Grantors,
    /// These become entries only at the end, since what a row depends on takes all rows to tell.
    privilege_rows: FxHashMap<ObjectId, Vec<PrivilegeRow>>,
    /// The same holds for memberships.
    membership_rows: Vec<MembershipRow>,
    definitions: Definitions,
}

impl<'a> Reader<'a> {
    fn new(context: ReadContext<'a>) -> Self {
        let extra_privileges = context.extra_privileges.cloned().unwrap_or_default();
        let mut state = State::new(self_grants::vocabulary(&extra_privileges));
        let account = state.add_object(Object::new(ACCOUNT, None, ""));
        Self {
            context,
            state,
            facts: Facts {
                has_every_sort_of_grant: true,
                ..Facts::default()
            },
            account,
            extra_privileges,
            applications: Vec::new(),
            shares: Shares::default(),
            blind_spots: BlindSpots::default(),
            listed: IndexMap::new(),
            unlisted_roles_read: FxHashSet::default(),
            users_with_grants: IndexMap::new(),
            grantors: Grantors::default(),
            privilege_rows: FxHashMap::default(),
            membership_rows: Vec::new(),
            definitions: Definitions::default(),
        }
    }
}
