//! Whose each account of a target is, so that no two people come to share one.
//!
//! With `account_names: { before: "@" }`, `ann@example.com` and `ann@partner.example` would both be
//! `ann`. Each would get the access of the other, and keep it after leaving.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::People;
use super::accounts::{Account, Spell};
use crate::problems::Problem;
use crate::source::{Span, Spanned};

pub(super) struct Claims {
    target: String,
    /// By the account in lower case, since one that differs only in case is a slip at best.
    by_account: FxHashMap<String, Claim>,
}

struct Claim {
    person: Arc<str>,
    span: Span,
    /// Whether a directory or a rule had a part in it.
    is_derived: bool,
}

impl Claims {
    /// Starts with the entries of `people`, leavers among them.
    pub fn new(people: &People, target: &str, spell: Spell<'_>) -> Self {
        let mut by_account = FxHashMap::default();
        let grouped = OnceCell::new();
        let is_grouped = |name: &str| {
            let members = people.groups.iter().flat_map(|group| &group.people);
            let all =
                grouped.get_or_init(|| FxHashSet::from_iter(members.map(|each| &*each.value)));
            all.contains(name)
        };
        for (name, person) in &people.persons {
            let mut accounts = Vec::from_iter(people.account(name, target));
            // An entry for `ann` was surely meant for the directory's `ann@example.com`, and would
            // silently miss her.
            if people.account_rules.contains_key(target) && !is_grouped(name) {
                accounts.push(name.into());
            }
            for account in accounts {
                let account = Account {
                    name: account,
                    is_from_directory: false,
                };
                if let Ok(principal) = spell(&account) {
                    let claim = Claim {
                        person: name.as_str().into(),
                        span: person.span,
                        is_derived: false,
                    };
                    by_account.entry(principal.to_lowercase()).or_insert(claim);
                }
            }
        }
        Self {
            target: target.to_owned(),
            by_account,
        }
    }

    /// Records that `principal` is the person's. That is a mistake if it is already someone else's,
    /// and either of the two `is_derived`.
    pub fn claim(
        &mut self,
        principal: &str,
        person: &Spanned<Arc<str>>,
        is_derived: bool,
    ) -> Result<(), Problem> {
        let first = self.by_account.entry(principal.to_lowercase());
        let first = first.or_insert_with(|| Claim {
            person: person.value.clone(),
            span: person.span,
            is_derived,
        });
        if first.person == person.value {
            first.is_derived |= is_derived;
            return Ok(());
        }
        if !first.is_derived && !is_derived {
            return Ok(());
        }
        let target = &self.target;
        let message = format!(
            "`{}` and `{}` would both be `{principal}` on {target}",
            first.person, person.value
        );
        let help = format!(
            "if they are two people, give one of them `accounts: {{ {target}: NAME }}` under \
             `people`\nif they are one, write one name everywhere; a directory's `person_names` \
             changes its own"
        );
        let mut problem = Problem::new(person.span, message).help(help);
        if first.span != person.span {
            problem = problem.related(first.span, format!("`{}` is from here", first.person));
        }
        Err(problem)
    }
}
