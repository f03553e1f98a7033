//! Each step as the `juju` command that does the same.

use regrant_core::backend::SecretSource;

use super::step::{Method, Request, Step};
use crate::facts::Facts;
use crate::kinds::{CLOUD, CONTROLLER};
use crate::names::shell::{juju, with_variable_as_input};

impl Step {
    /// `alias` is the controller's name in the Juju client. Without it, the command goes to the
    /// current controller.
    pub fn command(&self, facts: &Facts, alias: Option<&str>) -> String {
        let user = self.principal.as_str();
        match self.request(facts) {
            Request::Access {
                action,
                level,
                object,
            } => match object.kind {
                CONTROLLER => juju(action, alias, &[user, level]),
                CLOUD => juju(
                    &format!("{action}-cloud"),
                    alias,
                    &[user, level, &object.text],
                ),
                _ => juju(action, alias, &[user, level, &object.text]),
            },
            Request::AddUser { password } => {
                let mut command = juju("add-user", alias, &[user]);
                if let Some(source) = password {
                    command += &format!(" && {}", set_password(user, source, alias));
                }
                command
            }
            Request::SetPassword { password } => set_password(user, password, alias),
            Request::EnableUser => juju("enable-user", alias, &[user]),
            Request::AddGroup { name } if self.method() == Method::AddRole => {
                juju("jaas add-role", alias, &[name])
            }
            Request::AddGroup { name } => juju("jaas add-group", alias, &[name]),
            Request::DisableUser => juju("disable-user", alias, &[user]),
            Request::Tuple(tuple) => {
                let subcommand = if self.narrows() {
                    "jaas remove-permission"
                } else {
                    "jaas add-permission"
                };
                juju(
                    subcommand,
                    alias,
                    &[&tuple.subject, &tuple.relation, &tuple.target],
                )
            }
        }
    }
}

fn set_password(user: &str, source: &SecretSource, alias: Option<&str>) -> String {
    let command = juju("change-user-password --no-prompt", alias, &[user]);
    with_variable_as_input(&source.script_variable(), &command)
}
