//! The objects that a resource is about, and the rule that gives privileges on them.

use regrant_core::backend::{Draft, DraftRule, KindId, Place, Privileges, Reach, RuleList};

use super::Converted;
use crate::kinds::{self, ACCOUNT};
use crate::names::{self, Grantee, Shown, Source};

/// The kind that the provider calls `word`, in the singular or the plural.
pub(super) fn kind(word: &str) -> Converted<KindId> {
    let (vocabulary, plain) = (
        kinds::vocabulary(),
        word.trim().to_ascii_lowercase().replace('_', " "),
    );
    // SHOW GRANTS has no words of its own for these.
    let plain = match plain
        .strip_prefix("data metric ")
        .or(plain.strip_prefix("external "))
    {
        Some(function @ ("function" | "functions")) => function,
        _ => plain.strip_prefix("hybrid ").unwrap_or(&plain),
    };
    let by_plural = || kinds::all().find(|&kind| vocabulary.kind(kind).plural == plain);
    kinds::from_shown(plain)
        .or_else(by_plural)
        .ok_or_else(|| format!("a policy has no words for `{word}`"))
}

/// The exact parts of a dotted name. The provider quotes each part that is not quoted, so none folds.
pub(super) fn parts(text: &str, count: usize) -> Converted<Vec<String>> {
    let parts = match Shown::plain(text) {
        Some(name) if name.parts.len() == count => name
            .parts
            .into_iter()
            .map(|part| part.text.into_owned())
            .collect(),
        _ if count == 1 && !text.contains('"') => vec![text.to_owned()],
        _ => {
            return Err(format!(
                "`{text}` is not a name of {}",
                regrant_core::backend::count(count, "part")
            ));
        }
    };
    parts
        .iter()
        .try_for_each(|part| names::check_length(part))
        .map(|()| parts)
}

pub(super) fn account_role(text: &str) -> Converted<String> {
    super::principal(&Grantee::Role(parts(text, 1)?.concat()))
}

pub(super) fn database_role(text: &str) -> Converted<String> {
    let mut parts = parts(text, 2)?.into_iter();
    super::principal(&Grantee::DatabaseRole {
        database: parts.next().unwrap_or_default(),
        name: parts.collect(),
    })
}

pub(super) fn user(text: &str) -> Converted<String> {
    super::principal(&Grantee::User(parts(text, 1)?.concat()))
}

/// A routine's name and its argument types, which stand after the last quote or, in older releases, before it.
fn without_arguments(text: &str) -> (String, Option<&str>) {
    let mut is_quoted = false;
    let outside = text.char_indices().find(|&(_, character)| {
        is_quoted ^= character == '"';
        character == '(' && !is_quoted
    });
    if let Some((at, _)) = outside {
        return (
            text[..at].trim_end().to_owned(),
            text[at + 1..].strip_suffix(')'),
        );
    }
    match text
        .strip_suffix(")\"")
        .and_then(|rest| rest.split_once('('))
    {
        Some((name, arguments)) if !arguments.contains('"') => {
            (format!("{name}\""), Some(arguments))
        }
        _ => (text.to_owned(), None),
    }
}

pub(super) struct Selection {
    kind: KindId,
    /// As a policy writes it. The account has none.
    name: Option<String>,
    reach: Reach,
}

impl Selection {
    pub fn account() -> Self {
        Self {
            kind: ACCOUNT,
            name: None,
            reach: Reach::Existing,
        }
    }

    /// `name` is spelled as in a policy.
    pub fn spelled(kind: KindId, name: String, reach: Reach) -> Self {
        Self {
            kind,
            name: Some(name),
            reach,
        }
    }

    /// One object, by its name as the provider takes it.
    pub fn object(kind: KindId, text: &str) -> Converted<Self> {
        let is_routine = kinds::vocabulary().kind(kind).has_signature;
        let (name, arguments) = if is_routine {
            without_arguments(text)
        } else {
            (text.to_owned(), None)
        };
        Self::exact(kind, &parts(&name, depth(kind))?, arguments)
    }

    /// One object, by the exact parts of its name.
    pub fn exact(
        kind: KindId,
        parts: &[impl AsRef<str>],
        arguments: Option<&str>,
    ) -> Converted<Self> {
        let signature = arguments
            .map(|arguments| names::signature(arguments, Source::Policy))
            .transpose()?;
        let name = path(parts)?
            + &signature
                .map(|signature| format!("({signature})"))
                .unwrap_or_default();
        Ok(Self::spelled(kind, name, Reach::Existing))
    }

    /// All the objects of `kind` in a container that exist, or that are to come.
    pub fn contents(kind: KindId, container: &[impl AsRef<str>], reach: Reach) -> Converted<Self> {
        match depth(kind).checked_sub(container.len()) {
            Some(open @ 1..) => Ok(Self::spelled(
                kind,
                path(container)? + &".*".repeat(open),
                reach,
            )),
            _ => Err(format!(
                "there are no {} in there",
                kinds::vocabulary().kind(kind).plural
            )),
        }
    }

    /// Adds the rules that give `who` these privileges, of which OWNERSHIP may be one.
    pub fn give(
        &self,
        who: &str,
        words: &[&str],
        grant_option: bool,
        draft: &mut Draft,
    ) -> Converted {
        let vocabulary = kinds::vocabulary();
        let kind = vocabulary.kind(self.kind);
        let selector = vocabulary
            .selectors
            .iter()
            .find(|selector| selector.kinds[0] == self.kind);
        let selector =
            selector.filter(|selector| selector.has_future || self.reach == Reach::Existing);
        let key = selector
            .ok_or_else(|| format!("a policy has no words for these {}", kind.plural))?
            .key;
        let mut rule = DraftRule::new(who, Vec::new(), key, self.name.clone());
        let what = self
            .name
            .as_ref()
            .map_or("the account".to_owned(), |name| format!("{key} {name}"));

        let (owning, words): (Vec<&str>, Vec<&str>) = words
            .iter()
            .partition(|word| word.eq_ignore_ascii_case("ownership"));
        if !owning.is_empty() {
            if self.reach != Reach::Existing || !kind.has_owner {
                let future = if kind.has_owner { "future " } else { "" };
                return Err(format!(
                    "a policy does not set the owner of {future}{}",
                    kind.plural
                ));
            }
            let mut owned = rule.clone();
            owned.list = RuleList::Owners;
            draft.rules.push(owned);
        }
        let (known, unknown): (Vec<&str>, Vec<&str>) = words
            .iter()
            .partition(|word| vocabulary.privilege(self.kind, word).is_some());
        let lacked = format!(
            "a policy has no words for {} on {}",
            unknown.join(", "),
            kind.plural
        );
        if known.is_empty() && owning.is_empty() {
            return Err(if unknown.is_empty() {
                "it has no privileges".to_owned()
            } else {
                lacked
            });
        } else if !unknown.is_empty() {
            draft.note(format!(
                "{lacked}, so {who} keeps what it has of that on {what}"
            ));
        }
        rule.privileges = known
            .iter()
            .filter_map(|word| vocabulary.privilege(self.kind, word))
            .collect();
        if rule.privileges.contains(&"all") && kind.all != Privileges::first(kind.privileges.len())
        {
            draft.note(format!(
                "`all` on {} is a fixed list, and Snowflake's ALL may have given more; the plan shows that",
                kind.plural
            ));
        }
        if let Some(name) = self
            .name
            .as_ref()
            .filter(|name| kind.has_signature && !name.ends_with([')', '*']))
        {
            draft.note(format!(
                "{name} has no argument types, so it must have just one overload; or write them, as in {name}(VARCHAR)"
            ));
        }
        (rule.reach, rule.grant_option) = (self.reach, grant_option);
        draft
            .rules
            .extend((!rule.privileges.is_empty()).then_some(rule));
        Ok(())
    }
}

/// How many parts the name of an object of `kind` has.
pub(super) fn depth(kind: KindId) -> usize {
    match kinds::vocabulary().kind(kind).place {
        Place::System => 0,
        Place::In(kinds::DATABASE) => 2,
        Place::In(kinds::SCHEMA) => 3,
        _ => 1,
    }
}

fn path(parts: &[impl AsRef<str>]) -> Converted<String> {
    let vocabulary = kinds::vocabulary();
    let spell =
        |part: &str| names::check_length(part).map(|()| vocabulary.spell(part).into_owned());
    Ok(parts
        .iter()
        .map(|part| spell(part.as_ref()))
        .collect::<Converted<Vec<_>>>()?
        .join("."))
}
