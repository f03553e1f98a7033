//! Reading the configuration parameters that a policy grants privileges on, or sets for a role.

use regrant_core::backend::{Entry, Object, Rules, State};
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::QueryResult;
use super::builder::{BOOTSTRAP_SUPERUSER, Builder};
use super::closed_catalogs::Parameter;
use crate::facts::Facts;
use crate::kinds::PARAMETER;
use crate::role_settings::SettingKey;

const PARAMETERS: &str = include_str!("sql/server/parameters.sql");

/// The parameters that a read is about.
#[derive(Default)]
pub(super) struct Named<'a> {
    /// Those that a rule gives by their exact names.
    granted: Vec<&'a str>,
    /// Those that a role is given a value for.
    set: Vec<&'a str>,
    /// Whether a rule may mean any.
    has_pattern: bool,
}

impl<'a> Named<'a> {
    pub fn all() -> Self {
        Self {
            has_pattern: true,
            ..Self::default()
        }
    }

    pub fn in_rules(rules: &'a Rules) -> Self {
        let mut named = Self::default();
        for name in rules.names_of(PARAMETER) {
            match name {
                Some(name) => named.granted.push(name),
                None => named.has_pattern = true,
            }
        }
        for (_, attributes) in rules.attributes() {
            for key in attributes.keys() {
                named
                    .set
                    .extend(SettingKey::parse(key).map(|setting| setting.parameter));
            }
        }
        named
    }

    /// Finds who may set them, and adds them as objects if there is a rule on parameters.
    pub async fn read(&self, builder: &mut Builder, client: &Client) -> QueryResult<()> {
        let names = [self.granted.as_slice(), &self.set].concat();
        if names.is_empty() && !self.has_pattern {
            return Ok(());
        }
        let arguments: [Parameter; 2] =
            [(&names, Type::TEXT_ARRAY), (&self.has_pattern, Type::BOOL)];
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
        builder.facts.owner_of_parameters = Some(builder.role(BOOTSTRAP_SUPERUSER));
        self.add_objects(&mut builder.state, &builder.facts);
        Ok(())
    }

    /// Forgets what a snapshot says of any other parameter.
    pub fn keep_in(&self, facts: &mut Facts) {
        facts.parameter_contexts.retain(|name, _| {
            let name = name.as_str();
            self.has_pattern || self.granted.contains(&name) || self.set.contains(&name)
        });
    }

    /// A parameter on which nothing was granted has no row in `pg_parameter_acl`, so those that
    /// the policy may mean are added here.
    pub fn add_objects(&self, state: &mut State, facts: &Facts) {
        let Some(owner) = facts.owner_of_parameters else {
            return;
        };
        if self.granted.is_empty() && !self.has_pattern {
            return;
        }
        let all = state.vocabulary.kind(PARAMETER).all;
        let default_acl = state.add_acl(vec![Entry::new(owner, all)]);

        let known = facts.parameter_contexts.keys().map(String::as_str);
        // The server does not list custom parameters, and takes any name with a dot for one.
        let granted = self.granted.iter().copied();
        let custom = granted.filter(|name| name.contains('.'));
        for name in known.chain(custom) {
            if state.find(None, PARAMETER, name).is_none() {
                let mut parameter = Object::new(PARAMETER, None, name);
                parameter.owner = Some(owner);
                parameter.acl = default_acl;
                parameter.is_on_demand = true;
                state.add_object(parameter);
            }
        }
    }
}
