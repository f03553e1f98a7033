//! The forms of SHOW GRANTS, and running many of them side by side.

use futures_util::{StreamExt, stream};
use regrant_core::Result;
use regrant_core::backend::{ObjectId, PrincipalId};

use super::Reader;
use super::grantors::Grantor;
use super::grants::GrantsOn;
use super::listing::ROW_CAP;
use crate::connect::{CONCURRENCY, Connection, Failure, Rows};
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

/// One SHOW GRANTS.
pub(super) enum GrantQuery {
    /// What a role or a user holds.
    To(Subject),
    /// The same for a database role that no listing gave.
    ToUnlisted { role: Subject, database: ObjectId },
    /// What a role will hold on future objects.
    FutureTo(Subject),
    /// Who holds a role.
    Of(Subject),
    /// Who holds something on the database of this name. It is the only way to learn of shares and
    /// applications, which can use nothing without USAGE on a database.
    OnDatabase(String),
    /// The only way to learn whether each `ambiguous` grantor is the role or the database role.
    OnObject {
        object: ObjectId,
        /// The object's kind and name in SQL.
        securable: String,
        ambiguous: Vec<Grantor>,
    },
}

struct Answer {
    query: GrantQuery,
    rows: Result<Rows, Failure>,
}

impl GrantQuery {
    fn sql(&self) -> String {
        match self {
            Self::To(subject) | Self::ToUnlisted { role: subject, .. } => {
                format!("SHOW GRANTS TO {}", subject.grantee)
            }
            Self::FutureTo(role) => format!("SHOW FUTURE GRANTS TO {}", role.grantee),
            Self::Of(role) => format!("SHOW GRANTS OF {}", role.grantee),
            Self::OnDatabase(name) => {
                format!("SHOW GRANTS ON DATABASE {}", names::identifier(name))
            }
            Self::OnObject { securable, .. } => format!("SHOW GRANTS ON {securable}"),
        }
    }

    async fn send(self, connection: &Connection) -> Answer {
        let rows = connection.query(&self.sql()).await;
        Answer { query: self, rows }
    }
}

impl Reader<'_> {
    /// Runs the queries side by side. Their answers are taken in in order, so that two reads of the
    /// same account give the same state.
    pub(super) async fn run_queries(&mut self, queries: Vec<GrantQuery>) -> Result<()> {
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

    fn add_answer(&mut self, query: &GrantQuery, rows: &Rows) -> Result<()> {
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
        match query {
            GrantQuery::To(subject) | GrantQuery::ToUnlisted { role: subject, .. } => {
                self.add_grants(subject.id, GrantsOn::ExistingObjects, rows)
            }
            GrantQuery::FutureTo(role) => self.add_grants(role.id, GrantsOn::FutureObjects, rows),
            GrantQuery::Of(role) => self.add_members(role.id, rows),
            GrantQuery::OnDatabase(name) => self.add_database_grantees(name, rows),
            GrantQuery::OnObject {
                object, ambiguous, ..
            } => self.tell_namesakes_apart(*object, ambiguous, rows),
        }
    }

    /// Makes a blind spot of a failure that the read can go on after, and an error of any other.
    fn handle_failed_query(&mut self, query: &GrantQuery, failure: Failure) -> Result<()> {
        match query {
            GrantQuery::OnDatabase(name) if failure.is_sql_error() => {
                self.blind_spots.note(format!(
                    "whether database {name} is shared cannot be read: {failure}"
                ));
            }
            GrantQuery::To(subject) | GrantQuery::FutureTo(subject) | GrantQuery::Of(subject)
                if failure.is_missing() =>
            {
                self.state.principal_mut(subject.id).exists = false;
                let name = self.state.name(subject.id);
                self.blind_spots.note(format!(
                    "{name} was dropped during the read, or its grants are hidden"
                ));
            }
            GrantQuery::ToUnlisted { role, database } if failure.is_sql_error() => {
                let name = role.grantee.principal();
                let sentence = format!("the grants of {name} cannot be read: {failure}");
                // It may hold a view, which can show a table of any database.
                if self.has_views_in(*database) {
                    self.definitions.failures.push(sentence.clone());
                }
                self.blind_spots.hide(Some(*database), sentence);
            }
            GrantQuery::OnObject { .. } if failure.is_missing() => {}
            _ => return Err(failure.while_reading(&query.sql())),
        }
        Ok(())
    }
}
