//! Reading a list of privileges.

use super::Reader;
use crate::model::{Kind, KindId, Selector};
use crate::rules::rule::{ALL_PRIVILEGES_IN_FULL, WrittenPrivileges};
use crate::rules::{ALL_PRIVILEGES, normalize_privilege};
use crate::source::Spanned;
use crate::words::did_you_mean;
use crate::yaml::{Key, Node, WordList};

impl Reader<'_> {
    /// The privileges on objects of `kind` that `node` lists.
    pub(super) fn privileges(&self, node: &Node, kind: KindId) -> WrittenPrivileges {
        let kind = self.vocabulary.kind(kind);
        let mut privileges = WrittenPrivileges::default();
        for text in self.nonempty_texts(node) {
            let name = normalize_privilege(text.value, &self.vocabulary);
            if name == ALL_PRIVILEGES {
                privileges.all = true;
            } else if let Some(found) = kind.find(&name) {
                for value in kind.names(found) {
                    privileges.named.push(Spanned {
                        value,
                        span: text.span,
                    });
                }
            } else {
                let message = format!("`{}` is not a privilege on {}", text.value, kind.plural);
                self.report_with_help(text.span, message, self.unknown_privilege_help(&name, kind));
            }
        }
        privileges
    }

    fn unknown_privilege_help(&self, name: &str, kind: &Kind) -> String {
        if name.contains(',') {
            return format!("put a list in brackets: `[{name}]`");
        }
        if matches!(name, "ownership" | "owner") {
            return "set owners under `owners`".to_owned();
        }
        // The problem will only be counted, so it is not worth a search.
        if !self.problems.has_room() {
            return String::new();
        }
        if let Some(suggestion) = did_you_mean(name, kind.privileges) {
            return suggestion;
        }
        let known = kind.privileges.iter().chain([&"or all"]).copied();
        let help = format!("{} take {}", kind.plural, Vec::from_iter(known).join(", "));
        match self.vocabulary.extra_privileges_key {
            Some(key) => format!("{help}; list a newer privilege under `{key}`"),
            None => help,
        }
    }

    /// For the JSON Schema: the words that `key` takes as privileges on what `selector` finds.
    pub(super) fn privilege_words(&self, key: Key, selector: &Selector) -> WordList {
        let kind = self.vocabulary.kind(selector.kinds[0]);
        let mut words = kind.privileges.to_vec();
        for &(synonym, meant) in self.vocabulary.synonyms {
            if kind.find(meant).is_some() {
                words.push(synonym);
            }
        }
        words.extend([ALL_PRIVILEGES, ALL_PRIVILEGES_IN_FULL]);
        WordList {
            key,
            beside: None,
            definition: format!("privilege-on-{}", selector.key),
            description: format!("Privileges on {}.", kind.plural),
            words,
            is_open: self.vocabulary.extra_privileges_key.is_some(),
        }
    }
}
