//! Reading the names of principals and objects.

use std::sync::Arc;

use super::Reader;
use crate::model::{KindId, Place};
use crate::people::{Account, GROUP_PREFIX};
use crate::provenance::GroupMembers;
use crate::rules::{Arguments, Name, NamePart, Placeholder, Via};
use crate::source::{Span, Spanned};
use crate::yaml::Node;

impl Reader<'_> {
    /// A list of scalars that would mean nothing, or everything, if it were empty.
    pub(super) fn nonempty_texts<'a>(&self, node: &'a Node) -> Vec<Spanned<&'a str>> {
        self.check_not_empty(node);
        node.texts(self.problems)
    }

    pub(super) fn check_not_empty(&self, node: &Node) {
        if node.list(self.problems).is_empty() {
            self.report_with_help(
                node.span(),
                "this list is empty",
                "give it a value, or remove the rule",
            );
        }
    }

    /// A principal where no group may stand.
    pub(super) fn principal(&self, text: &Spanned<&str>) -> Option<Spanned<String>> {
        let span = text.span;
        if text.value.starts_with(GROUP_PREFIX) {
            self.report_with_help(
                span,
                "a group cannot stand here, since leaving it would not take the access away",
                "give the access to a role, and list the group among that role's members",
            );
            return None;
        }
        let sample = Placeholder::fill_with_sample(text.value, &self.vocabulary);
        let parsed = self.dialect.principal(&sample);
        let value = self.problems.accept(span, parsed)?;
        // A name with a placeholder is kept as written until the containers are known.
        if self.placeholder_in(text.value).is_some() {
            return Some(text.owned());
        }
        Some(Spanned { value, span })
    }

    pub(super) fn principals(&self, node: &Node) -> Vec<Spanned<String>> {
        let texts = self.nonempty_texts(node);
        texts
            .iter()
            .filter_map(|text| self.principal(text))
            .collect()
    }

    /// A name under `unless_via`, in each of the ways that it can be read.
    pub(super) fn via(&self, text: &Spanned<&str>) -> Option<Via> {
        let mut via = Via {
            written: text.owned(),
            role: None,
            object: None,
        };
        if let Ok(name) = self.name(text, None)
            && name.parts.len() > 1
        {
            via.object = Some(name);
        }
        if open_parentheses(text.value) != 0 {
            let help = "put a signature in quotes: \"api.f(int, text)\"";
            self.report_with_help(text.span, "this name has a stray parenthesis", help);
            return None;
        }
        // What can be neither is reported as a role.
        if via.object.is_none() || self.dialect.principal(text.value).is_ok() {
            via.role = self.principal(text);
        }
        Some(via)
    }

    /// The principal for a person's account.
    pub(super) fn account(&self, text: &Spanned<&str>) -> Option<Spanned<String>> {
        let span = text.span;
        let value = self
            .problems
            .accept(span, self.dialect.account(text.value))?;
        Some(Spanned { value, span })
    }

    /// The principals in `text`, if it is a group. `entry` is the place that plans name for them.
    pub(super) fn group(&self, text: &Spanned<&str>, entry: Span) -> Option<Arc<GroupMembers>> {
        let spell = |account: &Account<'_>| self.spell(account);
        self.accounts.members(text, entry, self.problems, &spell)
    }

    /// The principal of the person that `text` names, if they have an account here.
    pub(super) fn person(&self, text: &Spanned<&str>) -> Arc<GroupMembers> {
        let spell = |account: &Account<'_>| self.spell(account);
        Arc::new(self.accounts.person(text, self.problems, &spell))
    }

    fn spell(&self, account: &Account<'_>) -> Result<String, String> {
        if account.is_from_directory {
            self.dialect.literal_account(&account.name)
        } else {
            self.dialect.account(&account.name)
        }
    }

    /// Names of objects of `kind`. Without a kind, they may have any number of parts.
    pub(super) fn names(&self, node: &Node, kind: Option<KindId>) -> Vec<Name> {
        let mut names = Vec::new();
        let mut texts = node.texts(self.problems).into_iter();
        while let Some(text) = texts.next() {
            if open_parentheses(text.value) > 0 {
                self.report_open_parenthesis(&text, &mut texts);
            } else if let Some(name) = self.problems.accept(text.span, self.name(&text, kind)) {
                names.push(name);
            }
        }
        names
    }

    /// YAML reads `[api.f(int, text)]` as the two items `api.f(int` and `text)`. This takes the
    /// other pieces from the `following` items, so that they are reported together.
    fn report_open_parenthesis<'a>(
        &self,
        first: &Spanned<&str>,
        following: impl Iterator<Item = Spanned<&'a str>>,
    ) {
        let mut whole = first.owned();
        let mut open = open_parentheses(first.value);
        for piece in following {
            open += open_parentheses(piece.value);
            whole.value.push_str(", ");
            whole.value.push_str(piece.value);
            whole.span.end = piece.span.end;
            if open <= 0 {
                break;
            }
        }
        if open == 0 {
            let help = format!("put it in quotes: \"{}\"", whole.value);
            self.report_with_help(whole.span, "YAML splits this signature at its commas", help);
        } else {
            self.report(
                first.span,
                format!("`{}` has a parenthesis that is not closed", first.value),
            );
        }
    }

    /// One name, in the form in which the server stores it. An `Err` is the message for the user.
    pub(super) fn name(&self, text: &Spanned<&str>, kind: Option<KindId>) -> Result<Name, String> {
        if let Some(placeholder) = self.placeholder_in(text.value)
            && !text.value.contains('"')
        {
            return Err(format!(
                "`{}` stands only in a role's name; for objects, use a pattern such as `tenant_*`",
                placeholder.text()
            ));
        }
        let mut name = self.parse_name(text, kind)?;
        if let Arguments::Exact(types) = &mut name.arguments {
            *types = self.dialect.signature(types)?.into();
        }
        let Some(kind) = kind else { return Ok(name) };
        self.check_name_fits(&name, text.value, kind)?;
        for part in &mut name.parts {
            if let NamePart::Exact(exact) = part {
                *exact = self.dialect.part(kind, exact)?.into();
            }
        }
        Ok(name)
    }

    fn parse_name(&self, text: &Spanned<&str>, kind: Option<KindId>) -> Result<Name, String> {
        if let Some(kind) = kind
            && self.vocabulary.kind(kind).place == Place::Standalone
        {
            let whole = self.vocabulary.fold(text.value.trim().trim_matches('"'));
            let parts = Box::new([NamePart::unquoted(&whole)]);
            return Ok(Name {
                parts,
                arguments: Arguments::Unstated,
                span: text.span,
            });
        }
        Name::parse(text.value, text.span, &self.vocabulary)
    }

    fn check_name_fits(&self, name: &Name, written: &str, id: KindId) -> Result<(), String> {
        let vocabulary = &self.vocabulary;
        let kind = vocabulary.kind(id);
        // A column is named alone, since its rule names the table.
        let expected_parts = if vocabulary.is_column(id) {
            1
        } else {
            vocabulary.parts(id)
        };
        if name.parts.len() != expected_parts {
            let form = self.name_form(id);
            let mut message = format!(
                "`{written}` is not the name of a {}, which is written `{form}`",
                kind.name
            );
            if name.parts.len() > expected_parts && vocabulary.is_relative(id) {
                message.push_str("; `in` says which databases a rule is for");
            }
            return Err(message);
        }
        if name.arguments != Arguments::Unstated && !kind.has_signature {
            return Err(format!(
                "a {} takes no arguments; a name with parentheses goes in double quotes",
                kind.name
            ));
        }
        Ok(())
    }

    /// How a name of `kind` is written, as in `schema.name`.
    fn name_form(&self, kind: KindId) -> String {
        let mut form = "name".to_owned();
        if !self.vocabulary.is_column(kind) {
            for container in self.vocabulary.written_containers(kind) {
                form = format!("{}.{form}", self.vocabulary.kind(container).name);
            }
        }
        form
    }
}

/// How many more parentheses `text` opens than it closes, outside double quotes.
fn open_parentheses(text: &str) -> isize {
    let mut open = 0;
    let mut is_quoted = false;
    for byte in text.bytes() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'(' if !is_quoted => open += 1,
            b')' if !is_quoted => open -= 1,
            _ => {}
        }
    }
    open
}
