//! All that a read asks besides its listings, and running many such queries side by side.

use futures_util::{StreamExt, stream};
use regrant_core::Result;
use regrant_core::backend::{ObjectId, PrincipalId};

use super::Reader;
use super::grant_row::GrantsOn;
use super::grantors::Grantor;
use super::listing::ROW_CAP;
use crate::connect::{CONCURRENCY, Connection, Failure, Rows};
use crate::facts::INHERITED_GRANTS_SWITCH;
use crate::names::{self, Grantee};

/// Any other column that has a value may change what a grant means, and so is a blind spot.
#[rustfmt::skip]
const FAMILIAR_COLUMNS: &[&str] = &[
    "created_on", "privilege", "granted_on", "grant_on", "name", "role", "granted_to", "grant_to",
    "grantee_name", "grant_option", "granted_by", "granted_by_role_type", "expires_on",
    "is_inherited", "inherited_from", "inherited_from_database", "inherited_from_schema",
];

/// The role or user that a query is about.
#[derive(Clone)]
pub(super) struct Subject {
    pub id: PrincipalId,
    pub grantee: Grantee,
}

/// One statement, which is mostly a form of SHOW GRANTS.
pub(super) enum Query {
    /// What a role or a user holds.
    To(Subject),
    /// The same for a database role that no listing gave.
    ToUnlisted {
        role: Subject,
        database: ObjectId,
    },
    /// The same for a role of an application or of an imported database.
    ToProviders {
        role: Subject,
        database: ObjectId,
    },
    /// The same for a share, which may not exist.
    ToShare(Subject),
    /// The same for an installed application.
    ToApplication(Subject),
    /// What a role will hold on future objects.
    FutureTo(Subject),
    /// The same for a database role that no listing gave.
    FutureToUnlisted {
        role: Subject,
        database: ObjectId,
    },
    /// Who holds a role.
    Of(Subject),
    /// Who holds something on the database of this name. It is the only sure way to learn of
    /// shares, which can use nothing without USAGE on a database.
    OnDatabase(String),
    /// The only way to learn whether each `ambiguous` grantor is the role or the database role.
    OnObject {
        object: ObjectId,
        /// The object's kind and name in SQL.
        securable: String,
        ambiguous: Vec<Grantor>,
    },
    Shares,
    /// The accounts that have made a database of a share.
    Consumers(Subject),
    /// The roles of the application with this name.
    ApplicationRoles(String),
    /// The keys in a user's two slots.
    Keys(Subject),
    NamedKeys(Subject),
    CallerGrants(Subject),
    /// Whether the account has opted in to inherited grants.
    InheritedGrantsSwitch,
}

struct Answer {
    query: Query,
    rows: Result<Rows, Failure>,
}

impl Query {
    fn sql(&self) -> String {
        match self {
            Self::To(subject)
            | Self::ToUnlisted { role: subject, .. }
            | Self::ToProviders { role: subject, .. }
            | Self::ToShare(subject)
            | Self::ToApplication(subject) => {
                format!("SHOW GRANTS TO {}", subject.grantee)
            }
            Self::FutureTo(role) | Self::FutureToUnlisted { role, .. } => {
                format!("SHOW FUTURE GRANTS TO {}", role.grantee)
            }
            Self::Of(role) | Self::Consumers(role) => format!("SHOW GRANTS OF {}", role.grantee),
            Self::OnDatabase(name) => {
                format!("SHOW GRANTS ON DATABASE {}", names::identifier(name))
            }
            Self::OnObject { securable, .. } => format!("SHOW GRANTS ON {securable}"),
            Self::Shares => "SHOW SHARES".to_owned(),
            Self::ApplicationRoles(name) => {
                let application = names::identifier(name);
                format!("SHOW APPLICATION ROLES IN APPLICATION {application}")
            }
            Self::Keys(user) => format!("DESCRIBE {}", user.grantee),
            Self::NamedKeys(user) => format!("SHOW USER KEY PAIRS FOR {}", user.grantee),
            Self::CallerGrants(role) => format!("SHOW CALLER GRANTS TO {}", role.grantee),
            Self::InheritedGrantsSwitch => {
                format!("SHOW PARAMETERS LIKE '{INHERITED_GRANTS_SWITCH}' IN ACCOUNT")
            }
        }
    }

    /// Whether its rows are grants that a policy may manage.
    fn gives_grants(&self) -> bool {
        matches!(
            self,
            Self::To(_)
                | Self::ToUnlisted { .. }
                | Self::ToShare(_)
                | Self::FutureTo(_)
                | Self::FutureToUnlisted { .. }
                | Self::Of(_)
                | Self::OnDatabase(_)
                | Self::OnObject { .. }
        )
    }

    async fn send(self, connection: &Connection) -> Answer {
        let rows = connection.query(&self.sql()).await;
        Answer { query: self, rows }
    }
}

impl Reader<'_> {
    /// Runs the queries side by side. Their answers are taken in in order, so that two reads of the
    /// same account give the same state.
    pub(super) async fn run_queries(&mut self, queries: Vec<Query>) -> Result<()> {
        let connection = self.context.connection;
        let mut answers = stream::iter(queries)
            .map(|query| query.send(connection))
            .buffered(CONCURRENCY);
        while let Some(Answer { query, rows }) = answers.next().await {
            match rows {
                Ok(rows) => self.add_answer(&query, &rows)?,
                Err(failure) => self.handle_failed_query(&query, failure)?,
            }
        }
        Ok(())
    }

    fn add_answer(&mut self, query: &Query, rows: &Rows) -> Result<()> {
        if query.gives_grants() {
            self.note_what_is_odd(query, rows);
        }
        match query {
            Query::To(subject)
            | Query::ToUnlisted { role: subject, .. }
            | Query::ToApplication(subject) => {
                self.add_grants(subject.id, GrantsOn::ExistingObjects, rows)?;
            }
            Query::ToProviders { role, .. } => self.add_providers_grants(role.id, rows)?,
            Query::ToShare(share) => {
                self.add_principal(&share.grantee);
                self.add_grants(share.id, GrantsOn::ExistingObjects, rows)?;
            }
            Query::FutureTo(role) | Query::FutureToUnlisted { role, .. } => {
                self.add_grants(role.id, GrantsOn::FutureObjects, rows)?
            }
            Query::Of(role) => {
                if role.grantee.is_application_role() {
                    self.add_principal(&role.grantee);
                }
                self.add_members(role.id, rows)?;
            }
            Query::OnDatabase(name) => self.add_database_grantees(name, rows)?,
            Query::OnObject {
                object, ambiguous, ..
            } => self.tell_namesakes_apart(*object, ambiguous, rows)?,
            Query::Shares => self.add_shares(rows)?,
            Query::Consumers(share) => self.add_consumers(&share.grantee, rows)?,
            Query::ApplicationRoles(name) => self.add_application_roles(name, rows)?,
            Query::Keys(user) => self.add_keys(user.id, rows)?,
            Query::NamedKeys(user) => self.add_named_keys(user.id, rows)?,
            Query::CallerGrants(role) => self.note_caller_grants(role.id, rows),
            Query::InheritedGrantsSwitch => self.add_inherited_grants_switch(rows)?,
        }
        Ok(())
    }

    fn note_what_is_odd(&mut self, query: &Query, rows: &Rows) {
        if rows.len() == ROW_CAP {
            self.blind_spots.note(format!(
                "{} gives exactly {ROW_CAP} rows, so there may be more",
                query.sql()
            ));
        }
        for name in rows.filled_columns_besides(FAMILIAR_COLUMNS) {
            self.blind_spots.note(format!(
                "SHOW GRANTS has the unfamiliar column `{name}`, which is not taken into account"
            ));
        }
    }

    /// Makes a blind spot of a failure that the read can go on after, and an error of any other.
    fn handle_failed_query(&mut self, query: &Query, failure: Failure) -> Result<()> {
        if !failure.is_sql_error() {
            return Err(failure.while_reading(&query.sql()));
        }
        match query {
            Query::OnDatabase(name) => self.blind_spots.note(format!(
                "whether database {name} is shared cannot be read: {failure}"
            )),
            // Resolving reports a rule that needs it.
            Query::Of(role) if failure.is_missing() && role.grantee.is_application_role() => {}
            Query::To(subject) | Query::FutureTo(subject) | Query::Of(subject)
                if failure.is_missing() =>
            {
                self.state.principal_mut(subject.id).exists = false;
                let name = self.state.name(subject.id);
                self.blind_spots.note(format!(
                    "{name} was dropped during the read, or its grants are hidden"
                ));
            }
            Query::ToUnlisted { role, database }
            | Query::FutureToUnlisted { role, database }
            | Query::ToProviders { role, database } => {
                let name = role.grantee.principal();
                let sentence = format!("the grants of {name} cannot be read: {failure}");
                // It may hold a view, which can show a table of any database.
                if self.has_views_in(*database) {
                    self.definitions.failures.push(sentence.clone());
                }
                if matches!(query, Query::ToUnlisted { .. }) || self.is_judged(*database) {
                    self.blind_spots.hide(Some(*database), sentence);
                }
            }
            Query::ToShare(share) => self.handle_unread_share(share, &failure),
            Query::ToApplication(application) => {
                let name = application.grantee.principal();
                let sentence = format!("the grants of {name} cannot be read: {failure}");
                self.blind_spots.hide_way_to(&[], sentence);
            }
            Query::Keys(user) => {
                self.facts.with_hidden_keys.insert(user.grantee.principal());
            }
            Query::OnObject { .. } if failure.is_missing() => {}
            Query::CallerGrants(_) if failure.is_missing() => {}
            Query::CallerGrants(_) => self
                .blind_spots
                .note(format!("caller grants cannot be read: {failure}")),
            // These only add detail, and not every role or edition may ask for it.
            Query::Shares
            | Query::Consumers(_)
            | Query::ApplicationRoles(_)
            | Query::NamedKeys(_)
            | Query::InheritedGrantsSwitch => {}
            _ => return Err(failure.while_reading(&query.sql())),
        }
        Ok(())
    }
}
