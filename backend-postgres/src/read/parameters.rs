//! Reading the configuration parameters that a policy grants privileges on, or sets for a role.

use regrant_core::backend::{Entry, Object, Rules};
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::QueryResult;
use super::builder::{BOOTSTRAP_SUPERUSER, Builder};
use super::closed_catalogs::Parameter;
use crate::attributes::SETTINGS;
use crate::kinds::PARAMETER;

const PARAMETERS: &str = include_str!("sql/server/parameters.sql");

/// Finds who may set the parameters that `rules` may mean, and adds them as objects if there is a
/// rule on parameters.
pub(super) async fn read(builder: &mut Builder, client: &Client, rules: &Rules) -> QueryResult<()> {
    let mut granted = Vec::new();
    let mut has_pattern = false;
    for name in rules.names_of(PARAMETER) {
        match name {
            Some(name) => granted.push(name),
            None => has_pattern = true,
        }
    }
    let mut named = granted.clone();
    for (_, attributes) in rules.attributes() {
        for key in attributes.keys() {
            if let Some(name) = key.strip_prefix(SETTINGS) {
                named.push(name);
            }
        }
    }
    if named.is_empty() && !has_pattern {
        return Ok(());
    }

    let arguments: [Parameter; 2] = [(&named, Type::TEXT_ARRAY), (&has_pattern, Type::BOOL)];
    for row in builder
        .closed_catalogs
        .query(client, PARAMETERS, &arguments)
        .await?
    {
        builder
            .facts
            .parameter_contexts
            .insert(row.try_get("name")?, row.try_get("context")?);
    }
    if has_pattern || !granted.is_empty() {
        builder.add_parameters_without_grants(&granted);
    }
    Ok(())
}

impl Builder {
    /// A parameter on which nothing was granted has no row in `pg_parameter_acl`, so those that
    /// the policy may mean are added here.
    fn add_parameters_without_grants(&mut self, granted: &[&str]) {
        let owner = self.role(BOOTSTRAP_SUPERUSER);
        let all = self.state.vocabulary.kind(PARAMETER).all;
        let default_acl = self.state.add_acl(vec![Entry::new(owner, all)]);

        let known = self.facts.parameter_contexts.keys().map(String::as_str);
        // The server does not list custom parameters, and takes any name with a dot for one.
        let custom = granted.iter().copied().filter(|name| name.contains('.'));
        for name in known.chain(custom) {
            if self.state.find(None, PARAMETER, name).is_none() {
                let mut parameter = Object::new(PARAMETER, None, name);
                parameter.owner = Some(owner);
                parameter.acl = default_acl;
                self.state.add_object(parameter);
            }
        }
    }
}
