//! Reading which objects a rule is about, and which privileges on them.

use super::Reader;
use super::profiles::Profiles;
use crate::model::{KindId, Place, Selector};
use crate::problems::Problem;
use crate::rules::rule::WrittenPrivileges;
use crate::rules::{Arguments, Name, Rule, RuleKind, Selection};
use crate::source::{Span, Spanned};
use crate::yaml::{Fields, Key, Node};

const PRIVILEGES: Key = Key::texts("privileges", "Privileges on the objects, or `all`.");
pub(crate) const PROFILE: Key = Key::texts(
    "profile",
    "Instead of `privileges`, with `schemas`: `read`, `write` or your own.",
);
const COLUMNS: Key = Key::texts("columns", "Narrows the rule to these columns.");

/// A key such as `tables` that a rule has, with its value.
struct WrittenSelector<'a> {
    /// Its index in the vocabulary's selectors.
    index: usize,
    node: &'a Node,
}

/// The keys that say what a rule gives, takes or forbids. A rule about owners has none.
#[derive(Default)]
struct AccessKeys<'a> {
    privileges: Option<&'a Node>,
    profile: Option<&'a Node>,
    columns: Option<&'a Node>,
    /// Whether the rule needs `privileges` or `profile`, and writes neither.
    are_missing: bool,
}

impl Reader<'_> {
    pub(super) fn read_selections(
        &self,
        rule: &mut Rule,
        fields: &mut Fields<'_>,
        profiles: &Profiles,
    ) {
        let access = match rule.verb {
            RuleKind::Own => AccessKeys::default(),
            RuleKind::Grant | RuleKind::Revoke | RuleKind::Forbid => self.access_keys(fields),
        };
        let Some(selector) = self.sole_selector(fields) else {
            return;
        };
        if let Err(problem) = self.select(rule, &selector, &access, profiles) {
            self.problems.error(problem);
        }
    }

    fn access_keys<'a>(&self, fields: &mut Fields<'a>) -> AccessKeys<'a> {
        let mut keys = AccessKeys {
            privileges: fields.get(PRIVILEGES),
            ..AccessKeys::default()
        };
        if self.has_schemas() {
            keys.profile = fields.get(PROFILE);
        }
        if self.vocabulary.column.is_some() {
            keys.columns = fields.get(COLUMNS);
        }
        keys.are_missing = !fields.has(PRIVILEGES) && !fields.has(PROFILE);
        if let Some(probe) = fields.probe() {
            for selector in &self.vocabulary.selectors {
                let mut words = self.privilege_words(PRIVILEGES, selector);
                words.beside = Some(self.selector_key(selector));
                probe.offer(words);
            }
        }
        keys
    }

    fn selector_key(&self, selector: &Selector) -> Key {
        match self.vocabulary.kind(selector.kinds[0]).place {
            Place::System => Key::flag(selector.key, "Makes the rule about the system as a whole."),
            _ => Key::texts(
                selector.key,
                "Names, in which `*` and `?` match within a part.",
            ),
        }
    }

    /// The one selector that a rule must have.
    fn sole_selector<'a>(&self, fields: &mut Fields<'a>) -> Option<WrittenSelector<'a>> {
        let selectors = &self.vocabulary.selectors;
        let mut written = Vec::new();
        for (index, selector) in selectors.iter().enumerate() {
            if let Some(node) = fields.get(self.selector_key(selector)) {
                written.push(WrittenSelector { index, node });
            }
        }
        if written.len() == 1 {
            return written.pop();
        }
        if written.len() > 1 {
            let mut help = "write one rule for each kind".to_owned();
            if self.has_schemas() {
                help.push_str(", or use a `profile`");
            }
            self.report_with_help(fields.span(), "a rule is about one kind of object", help);
        } else if !selectors
            .iter()
            .any(|selector| fields.has(self.selector_key(selector)))
        {
            // Otherwise there is one without a value, which has been reported.
            let mut help = "add a key such as `tables`".to_owned();
            if self.has_schemas() {
                help.push_str(" or `schemas`");
            }
            self.report_with_help(fields.span(), "this rule names no objects", help);
        }
        None
    }

    fn select(
        &self,
        rule: &mut Rule,
        selector: &WrittenSelector<'_>,
        access: &AccessKeys<'_>,
        profiles: &Profiles,
    ) -> Result<(), Problem> {
        let kind = self.vocabulary.selectors[selector.index].kinds[0];
        let names = self.selected_names(selector.node, kind, rule.span)?;
        self.check_access_keys(access, kind, rule.span)?;
        if let Some(profile) = access.profile {
            self.expand_profiles(rule, profile, &names, profiles);
            return Ok(());
        }
        let mut privileges_kind = kind;
        if let Some(node) = access.columns
            && let Some(column_kind) = self.vocabulary.column
        {
            rule.columns = self.columns(node, column_kind);
            privileges_kind = column_kind;
        }
        let privileges = match access.privileges {
            Some(node) => self.privileges(node, privileges_kind),
            None => WrittenPrivileges::default(),
        };
        rule.selections.push(Selection {
            selector: selector.index,
            kind,
            names: names.into(),
            privileges,
        });
        Ok(())
    }

    fn selected_names(&self, node: &Node, kind: KindId, rule: Span) -> Result<Vec<Name>, Problem> {
        if self.vocabulary.kind(kind).place != Place::System {
            return Ok(self.names(node, Some(kind)));
        }
        if node.boolean(self.problems) == Some(false) {
            return Err(Problem::new(rule, "this rule names no objects")
                .help("write `true`, or remove the rule"));
        }
        Ok(vec![Name {
            parts: Box::default(),
            arguments: Arguments::Unstated,
            span: node.span(),
        }])
    }

    /// Checks that the keys go with each other, and with objects of `kind`.
    fn check_access_keys(
        &self,
        access: &AccessKeys<'_>,
        kind: KindId,
        rule: Span,
    ) -> Result<(), Problem> {
        if access.profile.is_some() && access.privileges.is_some() {
            return Err(
                Problem::new(rule, "a rule has `privileges` or `profile`, not both")
                    .help("write two rules"),
            );
        }
        if access.profile.is_some()
            && (!self.vocabulary.is_schema(kind) || access.columns.is_some())
        {
            let problem = Problem::new(rule, "a `profile` goes with `schemas`");
            return Err(problem.help("a profile covers a schema and what it holds"));
        }
        if access.are_missing {
            let mut message = "this rule needs `privileges`".to_owned();
            if self.has_schemas() {
                message.push_str(" or `profile`");
            }
            return Err(Problem::new(rule, message).help("for example, `privileges: [select]`"));
        }
        if access.columns.is_some() && !self.vocabulary.has_columns(kind) {
            let problem = Problem::new(rule, "`columns` goes with tables and views");
            return Err(problem.help("remove it, or change the kind of object"));
        }
        Ok(())
    }

    fn columns(&self, node: &Node, column_kind: KindId) -> Vec<Spanned<String>> {
        self.check_not_empty(node);
        let mut columns = Vec::new();
        for name in self.names(node, Some(column_kind)) {
            match name.last_exact() {
                Some(column) => columns.push(Spanned {
                    value: column.to_owned(),
                    span: name.span,
                }),
                None => self.report(
                    name.span,
                    "columns take no patterns; for all of them, leave `columns` out",
                ),
            }
        }
        columns
    }
}
