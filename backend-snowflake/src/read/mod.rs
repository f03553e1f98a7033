//! Reading an account into a [`State`] and its [`Facts`].
//!
//! Grants are read role by role, which takes the same number of statements however many objects
//! there are. Every object has an owner, so those rows also give each object and its exact kind.
//! Listings, such as SHOW SCHEMAS, add what grants do not say.
//!
//! One [`Reader`] gathers it all, and each file gives it one job:
//!
//! - `coverage` and `database_roles` decide what to ask, and `listing` and `queries` ask it.
//! - `login`, `objects`, `grants`, `grantees` and `namesakes` each take in one sort of answer.
//! - `lookup` finds or adds what a row names.
//! - `views` takes in definitions, `dependencies` follows them, and `unfollowed` names the rest.
//! - `finish` completes the state, with the help of `grantors` and `blind_spots`.
//!
//! `stored` makes of a snapshot what a read would find for another policy.

mod blind_spots;
mod coverage;
mod database_roles;
mod dependencies;
mod finish;
mod for_login;
mod grantees;
mod grantors;
mod grants;
mod listing;
mod login;
mod lookup;
mod namesakes;
mod objects;
mod queries;
mod stored;
mod unfollowed;
mod views;

use indexmap::IndexMap;
use regrant_core::backend::{Object, ObjectId, PrincipalId, ReadRequest, Rules, Snapshot, State};
use regrant_core::{Options, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use self::blind_spots::BlindSpots;
pub(crate) use self::for_login::Applier;
use self::grantors::{Grantors, MembershipRow, PrivilegeRow};
use self::listing::Listing;
pub(crate) use self::stored::reopen;
use self::views::Definitions;
use crate::connect::Connection;
use crate::facts::Facts;
use crate::kinds::ACCOUNT;
use crate::names::Grantee;
use crate::self_grants;

/// All that a read needs.
#[derive(Clone, Copy)]
pub(crate) struct ReadContext<'a> {
    pub connection: &'a Connection,
    pub rules: &'a Rules,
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
    reader
        .run_queries(reader.grant_queries(login, &skipped_users))
        .await?;
    reader.read_skipped_users_with_grants(skipped_users).await?;
    reader.read_unlisted_database_roles().await?;
    reader.run_queries(reader.namesake_queries()).await?;
    reader.finish()
}

/// A read in progress.
struct Reader<'a> {
    context: ReadContext<'a>,
    state: State,
    facts: Facts,
    account: ObjectId,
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
        let mut state = State::new(self_grants::vocabulary());
        let account = state.add_object(Object::new(ACCOUNT, None, ""));
        Self {
            context,
            state,
            facts: Facts::default(),
            account,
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
