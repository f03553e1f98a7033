//! A manifest's `roles`, `memberships` and `retirements`.

use regrant_core::backend::{DraftRole, ForeignValue};
use serde_json::{Map, Value, json};

use super::mode::Mode;
use super::schemas::ProfileUse;
use super::{Converter, keys};
use crate::convert::Converted;
use crate::convert::roles::{AttributeNames, MembershipOptions, attributes};
use crate::convert::spelling::role_name;
use crate::role_settings::{is_secret_setting, parameter};

const ATTRIBUTE_NAMES: AttributeNames = AttributeNames {
    createdb: "createdb",
    createrole: "createrole",
    bypassrls: "bypassrls",
    valid_until: "password_valid_until",
};

impl Converter<'_> {
    /// Converts an entry of `roles`.
    pub(super) fn role(&mut self, entry: ForeignValue<'_>) -> Converted {
        let name = role_name(entry.require("name")?)?;
        keys::note_unknown(entry, keys::ROLE, &format!("role {name}"), self.draft);
        keys::check_role(entry)?;
        let mut role = DraftRole::default();
        if entry.is("preserve_undeclared_grants") {
            self.draft.note(format!(
                "{name} is external so that it keeps its undeclared grants, and its attributes are \
                 not set"
            ));
        } else if !entry.is("external") && self.mode != Mode::Additive {
            role = self.managed_role(name, entry, None)?;
            self.add_comment_and_password(name, entry, &mut role);
        }
        *self.draft.role(name) = role;
        Ok(())
    }

    /// A managed role with the attributes and settings of `entry`, which is a role or a profile.
    pub(super) fn managed_role(
        &mut self,
        name: &str,
        entry: ForeignValue<'_>,
        profile_use: Option<ProfileUse<'_>>,
    ) -> Converted<DraftRole> {
        let mut role = DraftRole::default();
        role.is_managed = true;
        role.attributes = attributes(entry, &ATTRIBUTE_NAMES)?;

        let mut settings = Map::new();
        for (key, value) in entry.get("config").entries() {
            if is_secret_setting(&parameter(key)) {
                self.draft.note(format!(
                    "`{key}` of {name} is not copied and is left alone, since it looks like a \
                     secret"
                ));
                continue;
            }
            let Some(text) = value.0.as_str() else {
                return Err(format!("`{key}` under `config` is not a single value"));
            };
            let text = match profile_use {
                Some(profile_use) => profile_use.fill_placeholders(text),
                None => text.to_owned(),
            };
            settings.insert(key.to_owned(), Value::String(text));
        }
        if !settings.is_empty() {
            role.attributes
                .insert("settings".to_owned(), settings.into());
        }
        Ok(role)
    }

    fn add_comment_and_password(
        &mut self,
        name: &str,
        entry: ForeignValue<'_>,
        role: &mut DraftRole,
    ) {
        if let Some(comment) = entry.text("comment") {
            role.attributes.insert("comment".to_owned(), json!(comment));
        }
        let Some(source) = entry.block("password") else {
            return;
        };
        if let Some(variable) = source.text("from_env") {
            role.attributes
                .insert("password_env".to_owned(), json!(variable));
        } else {
            self.draft.note(format!(
                "{name} keeps its password; `password_env` would manage it"
            ));
        }
    }

    /// Converts an entry of `memberships`.
    ///
    /// Where pgroles removes the members that are not listed, they become the role's `members`,
    /// which does the same. Otherwise each is stated in the member's `member_of`.
    pub(super) fn membership(&mut self, entry: ForeignValue<'_>) -> Converted {
        let role = role_name(entry.require("role")?)?;
        keys::check_flags(entry, &["exclusive"])?;
        for member in entry.list("members") {
            keys::check_flags(member, &["inherit", "admin"])?;
        }
        if self.mode == Mode::Additive {
            return self.additive_membership(role, entry);
        }

        let is_managed = self
            .draft
            .roles
            .get(role)
            .is_some_and(|role| role.is_managed);
        let is_exclusive = is_managed || entry.is("exclusive");
        if is_exclusive {
            // An empty list counts too: it removes every member.
            self.declare(role).members.get_or_insert_default();
        }
        for member in entry.list("members") {
            let name = role_name(member.require("name")?)?;
            let options = self.membership_options(name, member).keys();
            if is_exclusive {
                let members = self.declare(role).members.get_or_insert_default();
                members.insert(name.to_owned(), options);
            } else {
                self.declare(name)
                    .member_of
                    .insert(role.to_owned(), options);
            }
        }
        Ok(())
    }

    /// In pgroles a membership inherits unless it says otherwise. In a policy it follows the
    /// member's own `inherit`, so the option is written where the two differ.
    fn membership_options(&self, name: &str, member: ForeignValue<'_>) -> MembershipOptions {
        let inherits_by_default = match self
            .draft
            .roles
            .get(name)
            .or(self.generated_roles.get(name))
        {
            Some(role) => role.attributes.get("inherit") != Some(&json!(false)),
            None => true,
        };
        let inherits = member.flag("inherit").unwrap_or(true);
        MembershipOptions {
            admin: member.is("admin"),
            inherit: if inherits == inherits_by_default {
                None
            } else {
                Some(inherits)
            },
        }
    }

    /// States memberships at the members' end, where that takes nothing from other members.
    fn additive_membership(&mut self, role: &str, entry: ForeignValue<'_>) -> Converted {
        for member in entry.list("members") {
            let name = role_name(member.require("name")?)?;
            if member.flag("inherit") == Some(false) {
                self.draft.note(format!(
                    "skipped the membership of {name} in {role}, since its `inherit: false` could \
                     take access away; if {name} is a member, it stays one"
                ));
                continue;
            }
            // pgroles lets even a NOINHERIT role inherit. If the policy did not say so, it would
            // take that option away.
            let options = MembershipOptions {
                admin: member.is("admin"),
                inherit: Some(true),
            };
            self.declare(name)
                .member_of
                .insert(role.to_owned(), options.keys());
        }
        Ok(())
    }

    /// A role's own entry in the policy, which is added if it is new. Such an entry overrides all
    /// that a template says of the role, so it starts as a copy of that.
    fn declare(&mut self, name: &str) -> &mut DraftRole {
        let entry = self.draft.roles.entry(name.to_owned());
        entry.or_insert_with(|| self.generated_roles.get(name).cloned().unwrap_or_default())
    }

    /// Converts an entry of `retirements`, which drops a role.
    pub(super) fn retirement(&mut self, entry: ForeignValue<'_>) -> Converted {
        if self.mode != Mode::Authoritative {
            let name = role_name(entry.require("role")?)?;
            self.draft.note(format!(
                "{name} is not retired, since pgroles drops no role in this mode"
            ));
            return Ok(());
        }
        let new_owner = entry.text("reassign_owned_to").map(role_name).transpose()?;
        let role = self.draft.role(role_name(entry.require("role")?)?);
        role.is_managed = true;
        role.attributes.insert("absent".to_owned(), json!(true));
        if let Some(new_owner) = new_owner {
            role.attributes
                .insert("reassign_to".to_owned(), json!(new_owner));
        }
        Ok(())
    }
}
