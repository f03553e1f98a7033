//! The objects that a grant is about, and the rules that give privileges on them.

use regrant_core::backend::{Draft, DraftFuture, DraftRule, KindId, Place, Privileges, RuleList};

use super::Converted;
use crate::kinds::{self, ACCOUNT};
use crate::names::{self, Source};

/// Whether the grantee may pass the privileges on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum GrantOption {
    With,
    Without,
}

/// One object, or all of one kind that match a pattern.
pub(super) struct Selection {
    kind: KindId,
    /// The name or the pattern, as a policy writes it. The account has none.
    name: Option<String>,
    future: DraftFuture,
}

impl Selection {
    pub(super) fn account() -> Self {
        Self {
            kind: ACCOUNT,
            name: None,
            future: DraftFuture::No,
        }
    }

    /// The objects that `name` finds. It is already spelled as in a policy.
    pub(super) fn spelled(kind: KindId, name: String, future: DraftFuture) -> Self {
        Self {
            kind,
            name: Some(name),
            future,
        }
    }

    /// One object, by the exact parts of its name and, for a routine, its argument types.
    pub(super) fn exact(
        kind: KindId,
        parts: &[impl AsRef<str>],
        arguments: Option<&str>,
    ) -> Converted<Self> {
        let signature = match arguments {
            Some(arguments) => format!("({})", names::signature(arguments, Source::Policy)?),
            None => String::new(),
        };
        let name = spell_parts(parts)? + &signature;
        Ok(Self::spelled(kind, name, DraftFuture::No))
    }

    /// All the objects of `kind` in a container. For the tables of the database `DB`, that is the
    /// pattern `DB.*.*`.
    pub(super) fn contents(
        kind: KindId,
        container: &[impl AsRef<str>],
        future: DraftFuture,
    ) -> Converted<Self> {
        let wildcards = part_count(kind).saturating_sub(container.len());
        if wildcards == 0 {
            let plural = kinds::vocabulary().kind(kind).plural;
            return Err(format!("there are no {plural} in there"));
        }
        let pattern = spell_parts(container)? + &".*".repeat(wildcards);
        Ok(Self::spelled(kind, pattern, future))
    }

    /// Adds the rule that makes `owner` their owner.
    pub(super) fn set_owner(&self, owner: &str, draft: &mut Draft) -> Converted {
        self.grant(owner, &["ownership"], GrantOption::Without, draft)
    }

    /// Adds the rules that give `grantee` these privileges, of which OWNERSHIP may be one.
    ///
    /// Privileges that a policy has no words for get a note, or an error if there are no others.
    pub(super) fn grant(
        &self,
        grantee: &str,
        privileges: &[&str],
        option: GrantOption,
        draft: &mut Draft,
    ) -> Converted {
        let key = self.selector_key()?;
        let sorted = SortedPrivileges::new(self.kind, privileges);
        if sorted.has_ownership {
            draft.rules.push(self.owner_rule(grantee, key)?);
        }

        let gives_nothing = sorted.known.is_empty() && !sorted.has_ownership;
        if !sorted.unknown.is_empty() {
            let unknown = sorted.unknown.join(", ");
            let plural = kinds::vocabulary().kind(self.kind).plural;
            let reason = format!("a policy has no words for {unknown} on {plural}");
            if gives_nothing {
                return Err(reason);
            }
            let objects = match &self.name {
                Some(name) => format!("{key} {name}"),
                None => "the account".to_owned(),
            };
            draft.note(format!(
                "{reason}, so {grantee} keeps what it has of that on {objects}"
            ));
        } else if gives_nothing {
            return Err("it has no privileges".to_owned());
        }
        self.note_caveats(&sorted.known, draft);

        if !sorted.known.is_empty() {
            let mut rule = DraftRule::new(grantee, sorted.known, key, self.name.clone());
            rule.future = self.future;
            rule.grant_option = option == GrantOption::With;
            draft.rules.push(rule);
        }
        Ok(())
    }

    /// The policy's key for these objects, such as `tables`.
    fn selector_key(&self) -> Converted<&'static str> {
        let vocabulary = kinds::vocabulary();
        let selector = vocabulary
            .selectors
            .iter()
            .find(|selector| selector.kinds[0] == self.kind);
        if let Some(selector) = selector
            && (selector.has_future || self.future == DraftFuture::No)
        {
            return Ok(selector.key);
        }
        let plural = vocabulary.kind(self.kind).plural;
        Err(format!("a policy has no words for these {plural}"))
    }

    fn owner_rule(&self, owner: &str, key: &'static str) -> Converted<DraftRule> {
        let vocabulary = kinds::vocabulary();
        let kind = vocabulary.kind(self.kind);
        let plural = kind.plural;
        if !kind.has_owner {
            return Err(format!("a policy does not set the owner of {plural}"));
        }
        if self.future != DraftFuture::No {
            return Err(format!(
                "a policy does not set the owner of future {plural}"
            ));
        }
        let mut rule = DraftRule::new(owner, Vec::new(), key, self.name.clone());
        rule.list = RuleList::Owners;
        Ok(rule)
    }

    /// Notes the ways in which the rule may not mean just what the original did.
    fn note_caveats(&self, privileges: &[&str], draft: &mut Draft) {
        let vocabulary = kinds::vocabulary();
        let kind = vocabulary.kind(self.kind);
        if privileges.contains(&"all") && kind.all != Privileges::first(kind.privileges.len()) {
            draft.note(format!(
                "`all` on {} is a fixed list, and Snowflake's ALL may have given more; the plan \
                 shows that",
                kind.plural
            ));
        }
        if kind.has_signature
            && let Some(name) = &self.name
            && !name.ends_with([')', '*'])
        {
            draft.note(format!(
                "{name} has no argument types, so it must have just one overload; or write them, \
                 as in {name}(VARCHAR)"
            ));
        }
    }
}

/// Another tool's privileges, sorted by what a policy can do with them.
#[derive(Default)]
struct SortedPrivileges<'a> {
    /// A policy states ownership under `owners`, and not as a privilege.
    has_ownership: bool,
    /// These are in the policy's words.
    known: Vec<&'static str>,
    unknown: Vec<&'a str>,
}

impl<'a> SortedPrivileges<'a> {
    fn new(kind: KindId, words: &[&'a str]) -> Self {
        let vocabulary = kinds::vocabulary();
        let mut sorted = Self::default();
        for &word in words {
            if word.eq_ignore_ascii_case("ownership") {
                sorted.has_ownership = true;
            } else if let Some(privilege) = vocabulary.privilege(kind, word) {
                sorted.known.push(privilege);
            } else {
                sorted.unknown.push(word);
            }
        }
        sorted
    }
}

/// The kind of object that another tool calls `word`, in the singular or the plural.
pub(super) fn kind_named(word: &str) -> Converted<KindId> {
    let normalized = word.trim().to_ascii_lowercase().replace('_', " ");
    // SHOW GRANTS has no words of its own for these: a hybrid table is shown as a table.
    let name = match normalized.as_str() {
        "data metric function" | "external function" => "function",
        "data metric functions" | "external functions" => "functions",
        other => other.strip_prefix("hybrid ").unwrap_or(other),
    };
    if let Some(kind) = kinds::from_shown(name) {
        return Ok(kind);
    }
    let vocabulary = kinds::vocabulary();
    for kind in kinds::all() {
        if vocabulary.kind(kind).plural == name {
            return Ok(kind);
        }
    }
    Err(format!("a policy has no words for `{word}`"))
}

/// How many parts the full name of an object of `kind` has.
pub(super) fn part_count(kind: KindId) -> usize {
    match kinds::vocabulary().kind(kind).place {
        Place::System => 0,
        Place::In(kinds::DATABASE) => 2,
        Place::In(kinds::SCHEMA) => 3,
        _ => 1,
    }
}

/// One exact part of a name, in quotes if a policy would misread it without.
pub(super) fn spell_part(part: &str) -> Converted<String> {
    names::check_length(part)?;
    Ok(kinds::vocabulary().spell(part).into_owned())
}

fn spell_parts(parts: &[impl AsRef<str>]) -> Converted<String> {
    let mut spelled = Vec::new();
    for part in parts {
        spelled.push(spell_part(part.as_ref())?);
    }
    Ok(spelled.join("."))
}
