//! Reading an account into a [`State`].
//!
//! Grants are read role by role, which costs the same however many objects there are. Every object has an owner, so
//! those rows also give each object and its exact kind. Listings add what grants do not say.

mod applier;
mod blind;
mod grantors;
mod grants;
mod listing;
mod namesakes;
mod objects;
mod watched;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;
use regrant_core::backend::{
    Entry, Hidden, Implied, KindId, Object, ObjectId, Presence, PrincipalId, Rules, State,
};
use regrant_core::{Error, ErrorKind, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use self::blind::BlindSpots;
use self::grantors::{Grantors, Held, Joined};
use self::grants::Question;
use self::listing::Listing;
pub(crate) use self::objects::is_imported;
use crate::authority::Authority;
use crate::connect::{CONCURRENCY, Connection, Rows};
use crate::kinds::{
    self, ACCOUNT, DATABASE, DATABASE_ROLE, FUNCTION, IMPORTED_PRIVILEGES, PROCEDURE, ROLE, SCHEMA,
    STAGE, TABLE, USER,
};
use crate::names::Grantee;
use crate::session::Login;

const CONTEXT: &str = "SELECT CURRENT_USER() AS login, CURRENT_ROLE() AS role, CURRENT_SECONDARY_ROLES() AS secondary, \
                       CURRENT_ACCOUNT() AS locator, CURRENT_REGION() AS region";
/// Each user costs a statement, so beyond this many only those whom the policy judges, or who hold something, are read.
const MOST_OTHER_USERS: usize = 20;

/// What a read finds that a [`State`] has no place for. Objects go by their paths, which hold from read to read.
#[derive(Clone, Default)]
pub(crate) struct Survey {
    /// The session's primary role, as a principal.
    pub role: String,
    pub secondary_roles: Vec<String>,
    pub managed_schemas: FxHashSet<String>,
    /// Containers with future grants that a policy has no words for, and their grantees. They hide the database's like
    /// any other.
    pub opaque_futures: FxHashMap<(String, KindId), Vec<String>>,
    /// In a plan for another login, how far its authority could be judged.
    pub caveat_of_applier: Option<String>,
    /// By user, for those who have one that this login can see.
    pub default_roles: FxHashMap<String, String>,
    /// By user, the grants that a policy has no words for, and that an offboarding therefore leaves.
    pub opaque_grants: BTreeMap<String, Vec<String>>,
}

struct Reader<'a> {
    connection: &'a Connection,
    rules: &'a Rules,
    reads_everything: bool,
    state: State,
    survey: Survey,
    account: ObjectId,
    blind: BlindSpots,
    /// The roles and users that listings gave.
    listed: IndexMap<PrincipalId, Grantee>,
    users_with_grants: IndexMap<PrincipalId, Grantee>,
    grantors: Grantors,
    held: FxHashMap<ObjectId, Vec<Held>>,
    joined: Vec<Joined>,
}

pub(crate) async fn read(login: &Login) -> Result<(State, Survey)> {
    let (connection, rules) = (&login.connection, &*login.rules);
    let mut state = State::new(kinds::vocabulary());
    let account = state.add_object(Object::new(ACCOUNT, None, ""));
    let mut reader = Reader {
        connection,
        rules,
        reads_everything: login.context.reads_everything,
        state,
        survey: Survey::default(),
        account,
        blind: BlindSpots::default(),
        listed: IndexMap::new(),
        users_with_grants: IndexMap::new(),
        grantors: Grantors::default(),
        held: FxHashMap::default(),
        joined: Vec::new(),
    };
    // Roles come first, so that owners can be told from their names, and containers before what they hold.
    let outline = [ROLE, USER, DATABASE, SCHEMA].map(|kind| Listing::new(kind, &[]));
    let (context, listed) = tokio::join!(connection.query(CONTEXT), reader.list(outline.into()));
    listed?;
    let applier = login.context.for_login.as_deref();
    let user = reader.add_context(
        &context.map_err(|failure| failure.while_reading("asking who is logged in"))?,
    )?;
    reader.list(reader.contents()).await?;
    let (questions, unread) = reader.questions(
        user,
        applier.and_then(|name| applier::find(name, &reader.state)),
    );
    reader.ask(questions).await?;
    reader.ask_users_with_grants(unread).await?;
    reader.ask_unlisted_database_roles().await?;
    reader.ask(reader.namesake_questions()).await?;
    let (mut state, mut survey) = reader.finish();
    if let Some(name) = applier {
        applier::judge_for(name, login.stated_role.as_deref(), &mut state, &mut survey)?;
    }
    // A login is a user in a role, and a policy need list neither.
    state.reader = state.find_principal(&survey.role);
    Ok((state, survey))
}

impl Reader<'_> {
    async fn list(&mut self, listings: Vec<Listing>) -> Result<()> {
        listing::fetch_all(self.connection, listings, |listing, listed| {
            self.absorb_listing(listing, listed)
        })
        .await
    }

    fn add_context(&mut self, rows: &Rows) -> Result<(PrincipalId, Grantee)> {
        let row = rows.iter().next().ok_or_else(|| {
            Error::new(
                ErrorKind::Connection,
                "Snowflake does not say who is logged in",
            )
        })?;
        let cell = |name| rows.column(name).map(|column| row.get(column));
        let (locator, region) = (cell("locator")?, cell("region")?);
        let (login, role) = (
            self.known(cell("login")?, Grantee::User),
            self.known(cell("role")?, Grantee::Role),
        );
        let secondary: serde_json::Value =
            serde_json::from_str(cell("secondary")?).unwrap_or_default();
        let secondary = secondary["roles"]
            .as_str()
            .into_iter()
            .flat_map(|roles| roles.split(','));
        self.survey.secondary_roles = secondary
            .map(|name| self.known(name, Grantee::Role).principal())
            .collect();
        self.survey.role = role.principal();
        self.state.description = format!("Snowflake account {locator}, as {}", self.survey.role);
        self.state.identity = format!("{region}.{locator}");
        self.state.everyone = Some(self.add_principal(&Grantee::Role("PUBLIC".to_owned())));
        let id = self.add_principal(&login);
        self.state.login = Some(id);
        Ok((id, login))
    }

    fn databases(&self) -> impl Iterator<Item = ObjectId> + '_ {
        self.state
            .children(None)
            .iter()
            .copied()
            .filter(|&id| self.state.object(id).kind == DATABASE)
    }

    /// Whether a database's contents are the policy's to manage.
    fn is_in_scope(&self, database: ObjectId) -> bool {
        let object = self.state.object(database);
        object.presence != Presence::ExactOnly
            && self.rules.covers_database(
                object.name(),
                object.presence != Presence::System,
                object.presence == Presence::System,
            )
    }

    /// The databases whose roles the policy names.
    fn databases_of_named_roles(&self) -> FxHashSet<String> {
        let database = |principal| match Grantee::parse(principal) {
            Ok(Grantee::DatabaseRole { database, .. }) => Some(database),
            _ => None,
        };
        self.rules.principals().filter_map(database).collect()
    }

    fn contents(&self) -> Vec<Listing> {
        let name = |id: ObjectId| self.state.object(id).name();
        let (judged, with_named_roles) = (self.judged_databases(), self.databases_of_named_roles());
        let with_roles = self.databases().filter(|&id| {
            self.reads_everything || self.is_in_scope(id) || with_named_roles.contains(name(id))
        });
        let mut listings: Vec<_> = with_roles
            .map(|id| Listing::new(DATABASE_ROLE, &[name(id)]))
            .collect();
        let named = kinds::all()
            .filter(|&kind| self.rules.names_of(kind).next().is_some())
            .map(kinds::family);
        // Only their listing tells internal stages from external ones.
        // An old-style routine's name can have several readings, and an import must settle them as its plan will.
        let routines = [FUNCTION, PROCEDURE]
            .into_iter()
            .filter(|_| self.reads_everything);
        for kind in named
            .chain([STAGE])
            .chain(routines)
            .collect::<BTreeSet<_>>()
        {
            let everywhere = Listing::new(kind, &[]);
            match kind {
                ACCOUNT | ROLE | USER | DATABASE | SCHEMA | DATABASE_ROLE => {}
                _ if everywhere.depth() == 0 || (kind != TABLE && judged.len() > 1) => {
                    listings.push(everywhere)
                }
                _ => listings.extend(judged.iter().map(|&id| Listing::new(kind, &[name(id)]))),
            }
        }
        listings
    }

    /// What to ask about grants, and the users that this leaves out.
    fn questions(
        &self,
        (login, login_name): (PrincipalId, Grantee),
        applier: Option<PrincipalId>,
    ) -> (Vec<Question>, FxHashSet<PrincipalId>) {
        let named: FxHashSet<&str> = self.rules.subjects().collect();
        let is_other = |id: &PrincipalId| {
            let name = self.state.name(*id);
            let is_login = *id == login || Some(*id) == applier;
            self.state.principal(*id).is_user
                && !is_login
                && !named.contains(name)
                && !self.rules.covers_user(name)
        };
        let mut unread: FxHashSet<_> = self.listed.keys().copied().filter(is_other).collect();
        if self.reads_everything || unread.len() <= MOST_OTHER_USERS {
            unread.clear();
        }
        let mut questions = vec![Question::To(login, login_name)];
        for (&id, grantee) in self
            .listed
            .iter()
            .filter(|(id, _)| **id != login && !unread.contains(id))
        {
            match grantee {
                Grantee::User(_) => questions.push(Question::To(id, grantee.clone())),
                // What a share's or an application's role holds is its provider's business.
                Grantee::DatabaseRole { database, .. }
                    if self
                        .state
                        .find(None, DATABASE, database)
                        .is_some_and(|id| is_imported(&self.state, id)) =>
                {
                    questions.push(Question::Of(id, grantee.clone()));
                }
                _ => questions.extend(
                    [Question::To, Question::FutureTo, Question::Of]
                        .map(|ask| ask(id, grantee.clone())),
                ),
            }
        }
        let own = self
            .judged_databases()
            .into_iter()
            .filter(|&id| !is_imported(&self.state, id));
        let databases = own.map(|id| self.state.object(id).name().to_owned());
        (
            questions
                .into_iter()
                .chain(databases.map(Question::OnDatabase))
                .collect(),
            unread,
        )
    }

    async fn ask(&mut self, questions: Vec<Question>) -> Result<()> {
        let connection = self.connection;
        let ask =
            |question: Question| async move { (connection.query(&question.sql()).await, question) };
        let mut answers = stream::iter(questions).map(ask).buffered(CONCURRENCY);
        while let Some((answer, question)) = answers.next().await {
            match (answer, &question) {
                (Ok(rows), _) => self.absorb_grants(&question, &rows)?,
                (Err(failure), Question::OnDatabase(name)) if failure.code().is_some() => {
                    self.blind.note(format!(
                        "whether database {name} is shared cannot be read: {failure}"
                    ));
                }
                (
                    Err(failure),
                    Question::To(id, _) | Question::FutureTo(id, _) | Question::Of(id, _),
                ) if failure.is_missing() => {
                    self.state.principal_mut(*id).exists = false;
                    self.blind.note(format!(
                        "{} was dropped during the read, or its grants are hidden",
                        self.state.name(*id)
                    ));
                }
                (Err(failure), Question::ToUnlisted { role, database, .. })
                    if failure.code().is_some() =>
                {
                    let sentence = format!(
                        "the grants of {} cannot be read: {failure}",
                        role.principal()
                    );
                    self.blind.hide(Some(*database), sentence);
                }
                (Err(failure), Question::OnObject { .. }) if failure.is_missing() => {}
                (Err(failure), _) => return Err(failure.while_reading(&question.sql())),
            }
        }
        Ok(())
    }

    async fn ask_users_with_grants(&mut self, mut unread: FxHashSet<PrincipalId>) -> Result<()> {
        let users = std::mem::take(&mut self.users_with_grants)
            .into_iter()
            .filter(|(id, _)| unread.remove(id));
        self.ask(users.map(|(id, user)| Question::To(id, user)).collect())
            .await?;
        if !unread.is_empty() {
            let count = unread.len();
            self.blind.note(format!(
                "privileges granted straight to {count} users whom no rule names are not read; their roles are"
            ));
        }
        Ok(())
    }

    fn finish(self) -> (State, Survey) {
        let Self {
            mut state,
            survey,
            blind,
            grantors,
            held,
            joined,
            ..
        } = self;
        for (object, rows) in held {
            let entries = grantors.entries(&state, state.object(object).owner, &rows);
            state.object_mut(object).acl = state.add_acl(entries);
        }
        state.memberships = grantors.memberships(&state, &joined);
        let vocabulary = state.vocabulary.clone();
        let outer = (
            DATABASE,
            vocabulary.kind(DATABASE).set(&[IMPORTED_PRIVILEGES]),
        );
        // The role that imported a database reads it without a grant.
        for database in state.children(None).to_vec() {
            if let Some(owner) = state
                .object(database)
                .owner
                .filter(|_| is_imported(&state, database))
            {
                let mut entry = Entry::new(owner, outer.1);
                entry.is_fixed = true;
                state.object_mut(database).acl =
                    state.add_acl([state.entries(database), &[entry]].concat());
            }
        }
        for kind in kinds::all().filter(|&kind| kind == SCHEMA || kinds::row(kind).is_relation) {
            state.implied.push(Implied::Within {
                outer,
                inner: (kind, vocabulary.kind(kind).set(&["usage", "select"])),
            });
        }
        if !Authority::new(&state, &survey).manages_grants() {
            let blind_spot = format!(
                "role {} lacks MANAGE GRANTS, so Snowflake hides the roles, objects and grants that it has no part in",
                survey.role
            );
            state.hide(Hidden {
                container: None,
                kinds: Vec::new(),
                blind_spot,
            });
        }
        blind.add_to(&mut state);
        (state, survey)
    }
}
