//! Reading `scope`.

use super::Reader;
use crate::model::Logins;
use crate::rules::{Name, NamePart, Scope, Unlisted};
use crate::source::{Span, Spanned};
use crate::yaml::{Fields, Key, ValueType};

const SCOPE: Key = Key::map("scope", "What this target has authority over.");
const ROLES: Key = Key::texts(
    "roles",
    "Live roles that match are managed, and lose what no rule gives.",
);
const EXCEPT_ROLES: Key = Key::texts(
    "except_roles",
    "Another team's roles, which are never touched.",
);
const USERS: Key = Key::texts(
    "users",
    "Live users that match lose the roles and grants that nothing gives.",
);
const DATABASES: Key = Key::texts("databases", "The databases in scope, as patterns.");
const SCHEMAS: Key = Key::texts(
    "schemas",
    "The schemas in scope. By default, all but the system's own.",
);
const EXCEPT: Key = Key::texts("except", "Objects to leave out, by dotted name.");
const UNLISTED: Key = Key::new(
    "unlisted",
    ValueType::Word(&["report", "ignore", "disable"]),
    "What becomes of roles that the policy does not list: `report` fails a drift check, `ignore` \
     accepts them, and `disable` also ends the logins that `scope.roles` matches.",
);

impl Reader<'_> {
    pub(super) fn scope(&self, target: &mut Fields<'_>) -> Scope {
        let mut scope = Scope {
            naming: self.vocabulary.naming,
            ..Scope::default()
        };
        let Some(node) = target.get(SCOPE) else {
            return scope;
        };
        let mut fields = node.fields("`scope`", self.problems);

        scope.roles = self.role_patterns(&mut fields, ROLES);
        scope.except_roles = self.role_patterns(&mut fields, EXCEPT_ROLES);
        if self.vocabulary.logins == Logins::Users {
            for text in fields.texts(USERS).unwrap_or_default() {
                scope.users.push(pattern(
                    &self.dialect.account_pattern(text.value),
                    text.span,
                ));
            }
        }
        if self.vocabulary.database.is_some()
            && let Some(node) = fields.get(DATABASES)
        {
            scope.databases = Some(self.names(node, self.vocabulary.database));
        }
        if self.has_schemas()
            && let Some(texts) = fields.texts(SCHEMAS)
        {
            scope.schemas = Some(
                texts
                    .iter()
                    .filter_map(|text| self.schema_in_scope(text))
                    .collect(),
            );
        }
        if let Some(node) = fields.get(EXCEPT) {
            scope.except = self.names(node, None);
        }
        if let Some(node) = fields.get(UNLISTED)
            && let Some(text) = node.spanned_text(self.problems)
        {
            scope.unlisted = self.unlisted(&text);
        }
        scope
    }

    fn role_patterns(&self, fields: &mut Fields<'_>, key: Key) -> Vec<Spanned<NamePart>> {
        let mut patterns = Vec::new();
        for text in fields.texts(key).unwrap_or_default() {
            patterns.push(pattern(
                &self.dialect.principal_pattern(text.value),
                text.span,
            ));
        }
        patterns
    }

    fn schema_in_scope(&self, text: &Spanned<&str>) -> Option<Name> {
        // Where names start with their database, a lone part means that schema in every database.
        if let Ok(name) = self.name(text, None)
            && name.parts.len() == 1
        {
            return Some(name);
        }
        self.problems
            .accept(text.span, self.name(text, self.vocabulary.schema))
    }

    fn unlisted(&self, text: &Spanned<&str>) -> Unlisted {
        match text.value.to_ascii_lowercase().as_str() {
            "report" => Unlisted::Report,
            "ignore" => Unlisted::Ignore,
            "disable" => Unlisted::Disable,
            _ => {
                self.report(text.span, "`unlisted` is `report`, `ignore` or `disable`");
                Unlisted::Report
            }
        }
    }
}

fn pattern(folded: &str, span: Span) -> Spanned<NamePart> {
    Spanned {
        value: NamePart::unquoted(folded),
        span,
    }
}
