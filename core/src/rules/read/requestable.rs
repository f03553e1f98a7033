//! Reading a role's `requestable`.

use rustc_hash::FxHashMap;

use super::Reader;
use crate::model::PrincipalKind;
use crate::rules::{Role, RoleKind};
use crate::timetable::{Requestable, parse_duration};
use crate::yaml::{Fields, Key};

const REQUESTABLE: Key = Key::map(
    "requestable",
    "Lets people ask to be in it for a time. The role must state `members`.",
);
const BY: Key = Key::texts("by", "The people who may ask, as names or `group:NAME`.");
const MAX: Key = Key::text("max", "The longest that they may ask for, such as 4h.");

impl Reader<'_> {
    /// It comes after the role's other keys. `written_name` is the role's key under `roles`.
    pub(super) fn read_requestable(
        &self,
        role: &mut Role,
        written_name: &str,
        role_fields: &mut Fields<'_>,
    ) {
        let Some(node) = role_fields.get(REQUESTABLE) else {
            return;
        };
        let span = node.span();
        let mut fields = node.fields("`requestable`", self.problems);
        let by = fields.require(BY);
        let max = fields.require(MAX).and_then(|max| {
            let text = max.spanned_text(self.problems)?;
            self.problems.accept(text.span, parse_duration(text.value))
        });

        let mut accounts = FxHashMap::default();
        let mut is_partial = false;
        for text in by.map(|by| by.texts(self.problems)).unwrap_or_default() {
            let listed = self
                .group(&text, text.span)
                .unwrap_or_else(|| self.person(&text));
            is_partial |= listed.is_partial;
            for member in listed.iter() {
                accounts.insert(member.person.clone(), member.principal.value.clone());
            }
        }

        if let Err(why) = self.check_requestable(role) {
            return self.report(span, why);
        }
        if !role.lists_roles {
            return self.report_with_help(
                span,
                "a `requestable` role must state `members`",
                "list those who are always in it, or write `members: []`; anyone else then leaves \
                 it, even if their request is lost",
            );
        }
        // Those who ask are users, and must leave by the same list.
        role.lists_users = true;
        if let Some(max) = max {
            self.notes.note_requestable(Requestable {
                span,
                written_role: written_name.to_owned(),
                role: role.name.value.clone(),
                accounts,
                is_partial,
                max,
            });
        }
    }

    fn check_requestable(&self, role: &Role) -> Result<(), String> {
        let name = &role.name.value;
        if matches!(role.kind, RoleKind::Absent { .. }) {
            return Err("an `absent` role cannot be `requestable`".to_owned());
        }
        if self.placeholder_in(name).is_some() {
            return Err(
                "a role with a placeholder cannot be `requestable`; declare each such role in full"
                    .to_owned(),
            );
        }
        if self.dialect.kind_of(name) != PrincipalKind::Role {
            return Err("only a role can be `requestable`".to_owned());
        }
        self.dialect.check_requestable(name)
    }
}
