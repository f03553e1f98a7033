//! Reading the shared keys of a target.
//!
//! Each file declares the keys that it reads. A key that would mean nothing in a system, such as
//! `for_schemas` where there are no schemas, is not asked for. It is then refused as unknown, and
//! is left out of the JSON Schema.

mod check_grantees;
mod check_rule;
mod logins;
mod memberships;
mod names;
mod privileges;
mod profiles;
mod requestable;
mod roles;
mod rules;
mod scope;
mod selections;

use std::sync::Arc;

pub(crate) use self::check_grantees::undeclared;
pub(crate) use self::profiles::PROFILES;
pub(crate) use self::roles::ABSENT;
pub(crate) use self::rules::RULE_LISTS;
pub(crate) use self::selections::PROFILE;
use super::{Declared, Dialect, Placeholder, Rules};
use crate::model::{Selector, Vocabulary};
use crate::people::Accounts;
use crate::problems::{Problem, Problems};
use crate::provenance::Notes;
use crate::section::Section;
use crate::source::{Span, Spanned};

impl Rules {
    /// Reads the shared keys of `section`, and leaves the rest to the backend.
    pub fn read(section: &mut Section<'_>, dialect: Arc<dyn Dialect>) -> Self {
        Self::read_declaring(section, dialect, Vec::new())
    }

    /// Like [`Rules::read`], for a backend that has read users or shares from keys of its own.
    pub fn read_declaring(
        section: &mut Section<'_>,
        dialect: Arc<dyn Dialect>,
        declared: Vec<Declared>,
    ) -> Self {
        let reader = Reader {
            dialect: &*dialect,
            vocabulary: dialect.vocabulary(),
            accounts: section.accounts,
            notes: section.notes,
            problems: section.fields.problems(),
        };
        let scope = reader.scope(&mut section.fields);
        let roles = reader.roles(&mut section.fields, declared, &scope);
        let logins = reader.logins(&mut section.fields, &scope);
        let rules = reader.rules(&mut section.fields);
        reader.check_grantees(&roles, logins.as_ref(), &rules, &scope);
        let mut offboarded = Vec::new();
        for Spanned { value, span } in section.accounts.offboarded() {
            offboarded.extend(reader.account(&Spanned {
                value: &value,
                span,
            }));
        }
        Self {
            dialect,
            scope,
            roles,
            logins,
            rules,
            offboarded,
        }
    }
}

/// What reading any part of one target takes. Its methods report each mistake and go on.
struct Reader<'a> {
    dialect: &'a dyn Dialect,
    vocabulary: Arc<Vocabulary>,
    accounts: Accounts<'a>,
    notes: Notes<'a>,
    problems: &'a Problems,
}

impl Reader<'_> {
    fn report(&self, span: Span, message: impl Into<String>) {
        self.problems.error(Problem::new(span, message));
    }

    fn report_with_help(&self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.problems.error(Problem::new(span, message).help(help));
    }

    fn has_schemas(&self) -> bool {
        self.vocabulary.schema.is_some()
    }

    fn has_owners(&self) -> bool {
        self.vocabulary.kinds.iter().any(|kind| kind.has_owner)
    }

    /// The keys of the selectors that can do something, such as take `future`.
    fn keys_that(&self, can: fn(&Selector) -> bool) -> Vec<&'static str> {
        let mut keys = Vec::new();
        for selector in &self.vocabulary.selectors {
            if can(selector) {
                keys.push(selector.key);
            }
        }
        keys
    }

    fn any_selector(&self, can: fn(&Selector) -> bool) -> bool {
        self.vocabulary.selectors.iter().any(can)
    }

    fn placeholder_in(&self, name: &str) -> Option<Placeholder> {
        Placeholder::finest_in(name, &self.vocabulary)
    }
}
