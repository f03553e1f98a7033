//! One account, and a login on it.

use std::sync::Arc;

use regrant_core::Result;
use regrant_core::backend::{
    Context, Difference, Entry, Job, Object, Outcome, Problems, Rules, Script, Session, State,
    Target, Wanted, async_trait,
};

use crate::connect::{Connection, Keys, Settings};
use crate::kinds::{DATABASE, DATABASE_ROLE, ROLE};
use crate::names::Grantee;
use crate::read::{self, Survey};
use crate::{apply, script};

pub(crate) struct Account {
    pub keys: Keys,
    pub rules: Arc<Rules>,
}

#[async_trait]
impl Target for Account {
    async fn connect(&self, context: Context) -> Result<Box<dyn Session>> {
        let settings = Settings::resolve(&self.keys, &context.options.environment)?;
        let connection = Connection::open(&settings, context.options.timeout).await?;
        let (rules, stated_role) = (self.rules.clone(), self.keys.role().map(str::to_owned));
        Ok(Box::new(Login {
            connection,
            context,
            rules,
            stated_role,
            survey: Survey::default(),
        }))
    }
}

pub(crate) struct Login {
    pub connection: Connection,
    pub context: Context,
    pub rules: Arc<Rules>,
    /// The target's `role`.
    pub stated_role: Option<String>,
    /// From the read that the plan in hand was made from.
    survey: Survey,
}

impl Login {
    /// Snowflake gives a new database role USAGE on its database, so the plan neither grants that nor misses it.
    fn add_usage_to_come(&self, state: &mut State) {
        for (name, _) in self.rules.attributes() {
            if let Ok(Grantee::DatabaseRole { database, .. }) = Grantee::parse(name)
                && let Some(database) = state.find(None, DATABASE, &database)
                && !name.contains("{schema}")
                && state
                    .find_principal(name)
                    .is_none_or(|role| !state.principal(role).exists)
            {
                let mut usage =
                    Entry::new(state.mention(name), state.kind(database).set(&["usage"]));
                usage.is_fixed = true;
                state.object_mut(database).acl =
                    state.add_acl([state.entries(database), &[usage]].concat());
            }
        }
    }

    /// A role is an object too. Those that the plan creates are added, so that `owners` reaches them in the same apply.
    fn add_roles_to_come(&self, state: &mut State) {
        let wanted = self
            .rules
            .resolve(state, &self.context, &Problems::default());
        let to_come = state
            .principals()
            .filter(|&(id, principal)| !principal.exists && wanted.is_managed(id));
        for role in to_come
            .filter_map(|(_, principal)| Grantee::parse(&principal.name).ok())
            .collect::<Vec<_>>()
        {
            let mut object = match &role {
                Grantee::Role(name) => Object::new(ROLE, None, name),
                Grantee::DatabaseRole { database, name } => {
                    match state.find(None, DATABASE, database) {
                        Some(database) => Object::new(DATABASE_ROLE, Some(database), name),
                        None => continue,
                    }
                }
                Grantee::User(_) => continue,
            };
            object.owner = state.find_principal(&self.survey.role);
            state.add_object(object);
        }
    }
}

#[async_trait]
impl Session for Login {
    async fn read(&mut self) -> Result<State> {
        let (state, survey) = read::read(self).await?;
        self.survey = survey;
        Ok(state)
    }

    fn wanted(&self, state: &mut State, problems: &Problems) -> Wanted {
        self.add_usage_to_come(state);
        if self
            .rules
            .names_of(ROLE)
            .chain(self.rules.names_of(DATABASE_ROLE))
            .next()
            .is_some()
        {
            self.add_roles_to_come(state);
        }
        self.rules.resolve(state, &self.context, problems)
    }

    fn script(&self, difference: &Difference<'_>) -> Script {
        script::script(difference, &self.rules, &self.survey)
    }

    async fn apply(&mut self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
        apply::apply(self, job, outcome).await
    }
}
