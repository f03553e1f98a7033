//! The roles of applications and of imported databases, and what their providers give them.
//!
//! No policy can change what such a role holds. But it is a way to data, as SNOWFLAKE.USAGE_VIEWER
//! is to the views in ACCOUNT_USAGE. So that is read for a question, and for a `forbid` rule about
//! the role's database.

use regrant_core::Result;
use regrant_core::backend::{Coverage, ObjectId, PrincipalId};
use rustc_hash::FxHashSet;

use super::Reader;
use super::queries::{Query, Subject};
use crate::catalog;
use crate::connect::Rows;
use crate::names::Grantee;

impl Reader<'_> {
    /// What each installed application holds, and who holds each application role that the policy
    /// names, which also tells whether it exists. A snapshot lists all those roles, for the sake of
    /// later policies.
    pub(super) fn application_queries(&mut self) -> Vec<Query> {
        let mut queries = Vec::new();
        for application in self.applications.clone() {
            let name = self.state.object(application).name().to_owned();
            if self.context.request.coverage == Coverage::Snapshot {
                queries.push(Query::ApplicationRoles(name.clone()));
            }
            if name != "SNOWFLAKE" {
                let grantee = Grantee::Application(name);
                let id = self.add_principal(&grantee);
                queries.push(Query::ToApplication(Subject { id, grantee }));
            }
        }
        let mut asked = FxHashSet::default();
        for principal in self.context.rules.principals() {
            if asked.insert(principal)
                && let Ok(grantee @ Grantee::ApplicationRole { .. }) = Grantee::parse(principal)
            {
                let id = self.state.intern(&grantee.principal());
                queries.push(Query::Of(Subject { id, grantee }));
            }
        }
        queries
    }

    /// Takes in the answer to SHOW APPLICATION ROLES.
    pub(super) fn add_application_roles(&mut self, application: &str, rows: &Rows) -> Result<()> {
        let name = rows.required("name")?;
        for row in rows.iter() {
            self.add_principal(&Grantee::ApplicationRole {
                application: application.to_owned(),
                name: row.get(name).to_owned(),
            });
        }
        Ok(())
    }

    /// One such role can hold another, so they are read as they turn up.
    pub(super) async fn read_providers_roles(&mut self) -> Result<()> {
        let mut asked = FxHashSet::default();
        loop {
            let held = FxHashSet::from_iter(self.membership_rows.iter().map(|row| row.role));
            let mut queries = Vec::new();
            for (id, principal) in self.state.principals() {
                if !principal.exists || asked.contains(&id) {
                    continue;
                }
                let grantee = Grantee::of(&self.state, id);
                if let Some(database) = catalog::provider_of(&self.state, &grantee)
                    && self.needs_providers_role(id, database, &held)
                {
                    asked.insert(id);
                    let role = Subject { id, grantee };
                    queries.push(Query::ToProviders { role, database });
                }
            }
            if queries.is_empty() {
                return Ok(());
            }
            self.run_queries(queries).await?;
        }
    }

    fn needs_providers_role(
        &self,
        role: PrincipalId,
        database: ObjectId,
        held: &FxHashSet<PrincipalId>,
    ) -> bool {
        self.is_judged(database) || (self.reads_everything() && held.contains(&role))
    }
}
