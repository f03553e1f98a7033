//! Refusing a plan after which its own login could not run the next one.

use std::collections::BTreeSet;

use regrant_core::Control;
use regrant_core::backend::{Action, Difference, Edge, PrincipalId, Script, State};

use crate::attributes::{is_password, shuts_out};
use crate::kinds::DATABASE;
use crate::providers::{ADMIN_ROLES, RDS_IAM};
use crate::role_settings::{SettingKey, is_on, loads_libraries};
use crate::script::Input;
use crate::script::access::AccessCache;

const AS_ANOTHER_LOGIN: &str = "apply this as another login";
const READ_ONLY: &str = "default_transaction_read_only";

/// One way in which the plan would lock its login out.
struct Lockout {
    /// The words that follow "it would".
    effect: String,
    help: String,
}

impl Lockout {
    fn new(effect: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            effect: effect.into(),
            help: help.into(),
        }
    }
}

/// Compares what the login can do before and after the plan.
struct Judge<'a> {
    input: &'a Input<'a>,
    login: PrincipalId,
    /// The role that statements run as. It differs from the login where that has a `role` setting.
    current_role: PrincipalId,
    access_before: AccessCache,
    access_after: AccessCache,
    lockouts: Vec<Lockout>,
}

/// Adds a refusal for each lockout. If a change to the login's own role locks it out, that is the
/// whole story, and its memberships are not looked into.
pub(super) fn check(input: &Input<'_>, script: &mut Script) {
    let before = input.difference.before;
    let Some(login) = before.login else { return };
    let Some(current_role) = input.facts.current_role else {
        return;
    };
    let mut judge = Judge {
        input,
        login,
        current_role,
        access_before: AccessCache::default(),
        access_after: AccessCache::default(),
        lockouts: Vec::new(),
    };
    judge.check_own_roles();
    if judge.lockouts.is_empty() {
        judge.check_iam();
        judge.check_connect();
        // A superuser has its authority from no membership.
        if !input.facts.is_superuser || login != current_role {
            judge.check_memberships();
            judge.check_admin_options();
        }
    }
    for Lockout { effect, help } in judge.lockouts {
        let name = before.name(login);
        let cause = format!("the plan would lock out {name}, the login in use: it would {effect}");
        script.refuse(cause, help);
    }
}

impl Judge<'_> {
    /// Checks the changes to the login itself and to the role that it acts as.
    fn check_own_roles(&mut self) {
        for change in self.input.difference.changes {
            let role = change.principal;
            if role != self.login && role != self.current_role {
                continue;
            }
            match &change.action {
                Action::Drop { .. } => {
                    self.lockouts = vec![Lockout::new("be dropped", AS_ANOTHER_LOGIN)];
                    return;
                }
                Action::Alter { key, to, .. } => {
                    if let Some(lockout) = self.judge_attribute(role, key, to.as_deref()) {
                        self.lockouts.push(lockout);
                    }
                }
                _ => {}
            }
        }
    }

    /// Judges setting `key` to `value` for the login or for the role that it acts as.
    fn judge_attribute(&self, id: PrincipalId, key: &str, value: Option<&str>) -> Option<Lockout> {
        let role = self.input.difference.after.principal(id);
        let is_login = id == self.login;
        let is_needed = match key {
            "login" => is_login,
            "superuser" => true,
            "createrole" => !role.is("superuser"),
            _ => false,
        };
        if is_needed && value == Some("false") {
            let help = format!(
                "state `{key}: true` for {}, or {AS_ANOTHER_LOGIN}",
                role.name
            );
            return Some(Lockout::new(
                format!("lose {}", key.to_ascii_uppercase()),
                help,
            ));
        }
        if !is_login {
            return None;
        }
        self.judge_login_attribute(key, value)
    }

    /// Judges an attribute that takes effect when the login connects.
    fn judge_login_attribute(&self, key: &str, value: Option<&str>) -> Option<Lockout> {
        if let Some(setting) = SettingKey::parse(key) {
            return self.judge_setting(&setting, value);
        }
        let value = value?;
        let options = self.input.options;
        let login = self.input.difference.after.principal(self.login);
        if is_password(key) {
            let is_rotated = options
                .rotate_passwords
                .iter()
                .any(|role| *role == *login.name);
            if is_rotated || !self.input.facts.logs_in_by_password {
                return None;
            }
            let control = options.name_of(Control::RotatePassword);
            let help = format!("if that is meant, add {control} with its name");
            return Some(Lockout::new(
                "get another password than it logs in with",
                help,
            ));
        }
        let effect = shuts_out(login, key, value, options.now)?;
        Some(Lockout::new(effect, AS_ANOTHER_LOGIN))
    }

    /// Judges a setting of the login. One for any database counts, since dropping a role takes the
    /// login to all of them.
    fn judge_setting(&self, setting: &SettingKey<'_>, value: Option<&str>) -> Option<Lockout> {
        let place = match &setting.database {
            Some(database) => format!(" in database {database}"),
            None => String::new(),
        };
        let key = setting.policy_key();
        let keep = format!(
            "state `{}` under its `{key}` as it is now, or {AS_ANOTHER_LOGIN}",
            setting.parameter
        );
        let (effect, help) = match (setting.parameter, value) {
            ("role", _) => ("act as another role than now", keep.as_str()),
            (READ_ONLY, Some(value)) if is_on(value) => ("be unable to write", AS_ANOTHER_LOGIN),
            (READ_ONLY, None) if self.may_be_what_lets_it_write(setting) => {
                ("lose the setting that lets it write", keep.as_str())
            }
            (name, Some(_)) if loads_libraries(name) => (
                "load libraries at login, and be refused if one is missing",
                AS_ANOTHER_LOGIN,
            ),
            _ => return None,
        };
        Some(Lockout::new(format!("{effect}{place}"), help))
    }

    /// Whether `setting` switches read-only sessions off in one database, and nothing else of the
    /// login's will. The database's own default is not read, and may be what it overrides.
    fn may_be_what_lets_it_write(&self, setting: &SettingKey<'_>) -> bool {
        let Difference { before, after, .. } = *self.input.difference;
        let is_off = |state: &State, key: &SettingKey<'_>| {
            let value = state
                .principal(self.login)
                .attributes
                .get(&*key.attribute());
            value.is_some_and(|value| !is_on(value))
        };
        setting.database.is_some()
            && is_off(before, setting)
            && !is_off(after, &SettingKey::new(None, READ_ONLY))
    }

    /// On RDS, a member of `rds_iam` logs in by token and not by password, so either joining or
    /// leaving ends the present way in.
    fn check_iam(&mut self) {
        let Difference { before, after, .. } = *self.input.difference;
        let Some(iam) = before.find_principal(RDS_IAM) else {
            return;
        };
        let was_member = self
            .access_before
            .roles_of(before, self.login, Edge::Any, None)
            .contains(&iam);
        let is_member = self
            .access_after
            .roles_of(after, self.login, Edge::Any, None)
            .contains(&iam);
        if is_member && !was_member {
            self.lockouts.push(Lockout::new(
                format!(
                    "become a member of {RDS_IAM}, perhaps through another role, which turns its \
                     password off"
                ),
                format!("keep it out of every role that is in {RDS_IAM}"),
            ));
        } else if was_member && !is_member {
            let effect = format!("leave {RDS_IAM}, by which it logs in");
            self.lockouts
                .push(Lockout::new(effect, how_to_keep(RDS_IAM)));
        }
    }

    /// The login has to be able to connect to each database that it has read.
    fn check_connect(&mut self) {
        let Difference { before, after, .. } = *self.input.difference;
        for &id in before.children(None) {
            let was_read =
                Some(id) == before.default_database || !before.children(Some(id)).is_empty();
            if before.object(id).kind == DATABASE
                && was_read
                && self
                    .access_before
                    .has_privilege(before, self.login, id, "connect")
                && !self
                    .access_after
                    .has_privilege(after, self.login, id, "connect")
            {
                self.lockouts.push(Lockout::new(
                    format!("lose CONNECT on {}", before.describe(id)),
                    "grant it `connect` there in the policy",
                ));
            }
        }
    }

    /// The login needs the role that it acts as, the owners of what is in scope, and a provider's
    /// admin role.
    fn check_memberships(&mut self) {
        let Difference {
            before,
            after,
            wanted,
            ..
        } = *self.input.difference;
        let mut owners = BTreeSet::new();
        for (id, object) in after.objects() {
            if wanted.is_in_scope(id)
                && let Some(owner) = object.owner
            {
                owners.insert(owner);
            }
        }
        let mut lost = BTreeSet::new();
        for edge in [Edge::Inherit, Edge::Set] {
            let kept = self.access_after.roles_of(after, self.login, edge, None);
            for &role in self.access_before.roles_of(before, self.login, edge, None) {
                if !kept.contains(&role) && after.principal(role).exists {
                    lost.insert(role);
                }
            }
        }
        for role in lost {
            let name = before.name(role);
            if role == self.current_role || owners.contains(&role) || ADMIN_ROLES.contains(&name) {
                let effect = format!("lose {name}, from which it has its authority");
                self.lockouts.push(Lockout::new(effect, how_to_keep(name)));
            }
        }
    }

    /// From version 16, CREATEROLE manages only the roles on which it has the ADMIN option.
    fn check_admin_options(&mut self) {
        if !self.input.has_membership_options() {
            return;
        }
        let Difference {
            before,
            after,
            wanted,
            ..
        } = *self.input.difference;
        let actor = self.current_role;
        for (role, _) in wanted.attributes() {
            if self
                .access_before
                .nearest_admin(before, actor, role, Edge::Any)
                .is_some()
                && self
                    .access_after
                    .nearest_admin(after, actor, role, Edge::Any)
                    .is_none()
            {
                let name = before.name(role);
                self.lockouts.push(Lockout::new(
                    format!("lose the ADMIN option on {name}, which it manages"),
                    format!(
                        "state the membership as `{{ role: {name}, admin: true }}`, or \
                         {AS_ANOTHER_LOGIN}"
                    ),
                ));
            }
        }
    }
}

/// The advice for a membership in `role` that the login must not lose.
fn how_to_keep(role: &str) -> String {
    format!(
        "state the membership, such as `member_of: [{role}]`, and leave `inherit` as it is; or \
         {AS_ANOTHER_LOGIN}"
    )
}
