//! The objects that a grant is about, and the rules that give privileges on them.

use regrant_core::backend::{
    Draft, DraftFuture, DraftRule, KindId, Place, Privileges, RuleList, Selector,
};

use super::{Converted, extra_privileges};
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
    is_inherited: bool,
}

impl Selection {
    pub(super) fn account() -> Self {
        Self {
            kind: ACCOUNT,
            name: None,
            future: DraftFuture::No,
            is_inherited: false,
        }
    }

    /// The objects that `name` finds. It is already spelled as in a policy.
    pub(super) fn spelled(kind: KindId, name: String, future: DraftFuture) -> Self {
        Self {
            kind,
            name: Some(name),
            future,
            is_inherited: false,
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
        if part_count(kind) <= container.len() {
            let plural = kinds::vocabulary().kind(kind).plural;
            return Err(format!("there are no {plural} in there"));
        }
        let mut pattern = Vec::new();
        for part in container {
            pattern.push(spell_part(part.as_ref())?);
        }
        pattern.resize(part_count(kind), "*".to_owned());
        Ok(Self::spelled(kind, pattern.join("."), future))
    }

    /// The inherited grant on all the objects of `kind` in a container, which is the account if it
    /// has no parts.
    pub(super) fn inherited(kind: KindId, container: &[impl AsRef<str>]) -> Converted<Self> {
        Ok(Self {
            is_inherited: true,
            ..Self::contents(kind, container, DraftFuture::No)?
        })
    }

    /// Adds the rule that makes `owner` their owner.
    pub(super) fn set_owner(&self, owner: &str, draft: &mut Draft) -> Converted {
        self.grant(owner, &["ownership"], GrantOption::Without, draft)
    }

    /// Adds the rules that give `grantee` these privileges, of which OWNERSHIP may be one.
    ///
    /// What cannot be a privilege gets a note, or an error if there is nothing else.
    pub(super) fn grant(
        &self,
        grantee: &str,
        privileges: &[&str],
        option: GrantOption,
        draft: &mut Draft,
    ) -> Converted {
        let vocabulary = kinds::vocabulary();
        let selector = self.selector(&vocabulary.selectors)?;
        let mut has_ownership = false;
        let mut names = Vec::new();
        let mut reasons = Vec::new();
        for &word in privileges {
            if word.eq_ignore_ascii_case("ownership") {
                draft.rules.push(self.owner_rule(grantee, selector)?);
                has_ownership = true;
            } else if let Some(name) = vocabulary.privilege(self.kind, word) {
                names.push(name);
            } else {
                match extra_privileges::declare(self.kind, selector.key, word, draft) {
                    Ok(name) => names.push(name),
                    Err(reason) => reasons.push(reason),
                }
            }
        }
        if names.is_empty() && !has_ownership {
            return Err(reasons.pop().unwrap_or("it has no privileges".to_owned()));
        }
        for reason in reasons {
            let objects = match &self.name {
                Some(name) => format!("{} {name}", selector.key),
                None => "the account".to_owned(),
            };
            draft.note(format!(
                "{reason}, so {grantee} keeps what it has of that on {objects}"
            ));
        }
        self.note_caveats(&names, draft);

        if !names.is_empty() {
            let mut rule = DraftRule::new(grantee, names, selector.key, self.name.clone());
            rule.future = self.future;
            rule.is_inherited = self.is_inherited;
            rule.grant_option = option == GrantOption::With;
            draft.rules.push(rule);
        }
        Ok(())
    }

    /// How a policy names these objects, such as by `tables`.
    fn selector<'a>(&self, selectors: &'a [Selector]) -> Converted<&'a Selector> {
        let selector = selectors
            .iter()
            .find(|selector| selector.kinds[0] == self.kind);
        if let Some(selector) = selector
            && (selector.has_future || self.future == DraftFuture::No)
            && (selector.has_inherited || !self.is_inherited)
        {
            return Ok(selector);
        }
        let plural = kinds::info(self.kind).plural;
        Err(format!("a policy has no words for these {plural}"))
    }

    fn owner_rule(&self, owner: &str, selector: &Selector) -> Converted<DraftRule> {
        let vocabulary = kinds::vocabulary();
        let kind = vocabulary.kind(self.kind);
        let plural = kind.plural;
        if !kind.has_owner || self.is_inherited {
            return Err(format!("a policy does not set the owner of these {plural}"));
        }
        if self.future != DraftFuture::No && !selector.has_future_owner {
            return Err(format!(
                "a policy does not set the owner of future {plural}"
            ));
        }
        let mut rule = DraftRule::new(owner, Vec::new(), selector.key, self.name.clone());
        rule.list = RuleList::Owners;
        rule.future = self.future;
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
