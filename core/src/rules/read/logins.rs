//! Reading `logins` and `logins_role`.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Reader;
use crate::model::{Attributes, PrincipalKind};
use crate::provenance::GroupMembers;
use crate::rules::{LoginList, Scope};
use crate::source::{Span, Spanned};
use crate::yaml::{Fields, Key, Node, ValueType};

const LOGINS: Key = Key::new("logins", ValueType::TextsOrMap, LOGINS_DESCRIPTION);
const LOGINS_DESCRIPTION: &str =
    "The people and groups who each get a login. Whoever drops out of it loses theirs.";
const LOGINS_ROLE: Key = Key::text(
    "logins_role",
    "The role by which those under `logins` are found again. By default, `regrant_logins`.",
);
const WHO: Key = Key::texts("who", "The people, as names or `group:NAME`.");

const DEFAULT_LOGINS_ROLE: &str = "regrant_logins";
/// What turns that role's name into the one for those who have dropped out.
const FORMER: &str = "_former";

impl Reader<'_> {
    pub(super) fn logins(&self, target: &mut Fields<'_>, scope: &Scope) -> Option<LoginList> {
        if !self.dialect.has_logins() {
            return None;
        }
        let role = target.text(LOGINS_ROLE);
        let Some(node) = target.get(LOGINS) else {
            if let Some(role) = role {
                self.report_with_help(
                    role.span,
                    "`logins_role` means nothing without `logins`",
                    "to end every login that it holds, write `logins: []`",
                );
            }
            return None;
        };

        self.notes.note_logins();
        let span = node.span();
        let mut who = Some(node);
        let mut attributes = Attributes::new();
        let mut member_of = Vec::new();
        if node.is_map() {
            let mut fields = node.fields("`logins`", self.problems);
            who = fields.require(WHO);
            attributes = self.dialect.login_attributes(&mut fields);
            fields.describe(LOGINS_DESCRIPTION);
            member_of = self.member_of(&mut fields);
            self.notes.read_and_note_reason(span, &mut fields);
        }
        attributes.insert("login".into(), "true".to_owned());

        let accounts = Arc::new(self.accounts_with_logins(who?, span));
        for account in accounts.iter() {
            self.check_not_another_teams(&account.principal, scope);
        }
        self.notes.note_group(span, accounts.clone());
        for link in &member_of {
            self.check_fixed_name(&link.other, scope);
            self.notes.note_group(link.entry, accounts.clone());
        }
        let role = self.logins_role(role, span, scope)?;
        Some(LoginList {
            span,
            former_role: self.former_role(&role, scope)?,
            role,
            accounts,
            attributes,
            member_of,
        })
    }

    /// Each account once, as the first name or group that has it gives it.
    fn accounts_with_logins(&self, who: &Node, span: Span) -> GroupMembers {
        let mut all = GroupMembers::default();
        let mut seen = FxHashSet::default();
        for text in who.texts(self.problems) {
            let listed = self
                .group(&text, span)
                .unwrap_or_else(|| self.person(&text));
            all.is_partial |= listed.is_partial;
            for member in listed.iter() {
                if seen.insert(member.principal.value.clone()) {
                    all.add(member.clone());
                }
            }
        }
        all
    }

    fn logins_role(
        &self,
        written: Option<Spanned<&str>>,
        logins: Span,
        scope: &Scope,
    ) -> Option<Spanned<String>> {
        let role = self.principal(&written.unwrap_or(Spanned {
            value: DEFAULT_LOGINS_ROLE,
            span: logins,
        }))?;
        self.check_fixed_name(&role, scope);
        if self.dialect.is_external(&role.value)
            || self.dialect.kind_of(&role.value) != PrincipalKind::Role
        {
            self.report_with_help(
                role.span,
                format!("`{}` cannot be the `logins_role`", role.value),
                "name a role for that alone: any member that `logins` omits loses its login",
            );
        }
        Some(role)
    }

    fn former_role(&self, role: &Spanned<String>, scope: &Scope) -> Option<Spanned<String>> {
        let name = self.dialect.unquoted(&role.value) + FORMER;
        let span = role.span;
        let Ok(value) = self.dialect.principal(&name) else {
            self.report_with_help(
                span,
                format!("those who drop out need a role `{name}`, which is no valid name"),
                "give `logins_role` a short name that needs no quotes",
            );
            return None;
        };
        let former = Spanned { value, span };
        self.check_not_another_teams(&former, scope);
        Some(former)
    }

    fn check_fixed_name(&self, role: &Spanned<String>, scope: &Scope) {
        self.check_not_another_teams(role, scope);
        if let Some(placeholder) = self.placeholder_in(&role.value) {
            let message = format!("`{}` stands for nothing here", placeholder.text());
            self.report(role.span, message);
        }
    }
}
