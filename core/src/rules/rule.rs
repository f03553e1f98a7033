//! `grants`, `revoke`, `owners` and `forbid`, and the `profiles` that they use.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;

use super::{Arguments, Name, Part, Reader, SCHEMA_PLACEHOLDER};
use crate::model::Defaults;
use crate::model::Naming;
use crate::model::Partitioning;
use crate::model::{KindId, Place};
use crate::problems::Problem;
use crate::source::{Span, Spanned};
use crate::words::did_you_mean;
use crate::yaml::{Fields, Node};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Grant,
    Revoke,
    Own,
    Forbid,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Future {
    No,
    Too,
    Only,
}

/// Privileges as a rule words them. Which set they are depends on each object's kind and on the server.
#[derive(Clone, Default)]
pub(crate) struct Wording {
    pub all: bool,
    pub named: Vec<Spanned<&'static str>>,
}

/// Some privileges on the objects that one selector finds. A profile makes several.
pub(crate) struct Selection {
    /// Its place in the vocabulary's selectors.
    pub selector: usize,
    pub kind: KindId,
    pub names: Box<[Name]>,
    pub privileges: Wording,
}

pub(crate) struct Rule {
    pub verb: Verb,
    pub span: Span,
    pub who: Vec<Spanned<String>>,
    /// The accounts of the groups in `who`, which need not exist.
    pub people: Vec<Spanned<String>>,
    pub selections: Vec<Selection>,
    pub has_profile: bool,
    /// The roles that `revoke` takes its principals out of.
    pub member_of: Vec<Spanned<String>>,
    pub columns: Vec<Spanned<String>>,
    pub except: Vec<Name>,
    pub databases: Vec<Name>,
    pub created_by: Arc<[Spanned<String>]>,
    pub future: Future,
    pub grant_option: bool,
    pub optional: bool,
    /// Whether a table's name stands for its partitions too.
    pub partitions: bool,
    pub expires: Option<Timestamp>,
}

/// Each profile's selectors, by their place in the vocabulary, with their privileges.
type Profiles = IndexMap<String, Vec<(usize, Wording)>>;

impl Reader<'_> {
    pub fn rules(&self, target: &mut Fields<'_>) -> Vec<Rule> {
        let profiles = self.profiles(target);
        let created_by = self.created_by(target).unwrap_or_default();
        let mut rules = Vec::new();
        for (key, verb) in [
            ("grants", Verb::Grant),
            ("revoke", Verb::Revoke),
            ("owners", Verb::Own),
            ("forbid", Verb::Forbid),
        ] {
            for node in target
                .get(key)
                .into_iter()
                .flat_map(|node| node.list(self.problems))
            {
                match node.map(self.problems) {
                    [] if node.is_map() => self
                        .problems
                        .error(Problem::new(node.span(), "this rule is empty")),
                    [] => {}
                    _ => rules.push(self.rule(
                        verb,
                        node.fields("a rule", self.problems),
                        &profiles,
                        &created_by,
                    )),
                }
            }
        }
        rules
    }

    fn created_by(&self, fields: &mut Fields<'_>) -> Option<Arc<[Spanned<String>]>> {
        let node = (self.vocabulary.defaults == Defaults::PerCreator)
            .then(|| fields.get("created_by"))??;
        Some(self.principals(node).into())
    }

    fn rule(
        &self,
        verb: Verb,
        mut fields: Fields<'_>,
        profiles: &Profiles,
        created_by: &Arc<[Spanned<String>]>,
    ) -> Rule {
        let mut rule = Rule {
            verb,
            span: fields.span(),
            who: Vec::new(),
            people: Vec::new(),
            selections: Vec::new(),
            has_profile: false,
            member_of: Vec::new(),
            columns: Vec::new(),
            except: Vec::new(),
            databases: Vec::new(),
            created_by: created_by.clone(),
            future: Future::No,
            grant_option: false,
            optional: fields.boolean("optional") == Some(true),
            partitions: false,
            expires: None,
        };
        let who = match verb {
            Verb::Grant | Verb::Own => "to",
            Verb::Revoke => "from",
            Verb::Forbid => "who",
        };
        for text in fields
            .require(who)
            .into_iter()
            .flat_map(|node| self.filled(node))
        {
            match (verb == Verb::Forbid).then(|| self.group(&text)).flatten() {
                Some(accounts) => rule.people.extend(accounts),
                None => rule.who.extend(self.principal(&text)),
            }
        }
        if let Some(roles) = (verb == Verb::Revoke)
            .then(|| fields.get("member_of"))
            .flatten()
        {
            rule.member_of = self.principals(roles);
            return rule;
        }
        rule.except = fields
            .get("except")
            .map(|node| self.names(node, None))
            .unwrap_or_default();
        if let Some(node) = (self.vocabulary.naming == Naming::WithinDatabase)
            .then(|| fields.get("in"))
            .flatten()
        {
            self.filled(node);
            rule.databases = self.names(node, self.vocabulary.database);
        }
        rule.partitions = self.vocabulary.partitioning == Partitioning::SeparateTables
            && fields.boolean("partitions") == Some(true);
        if verb == Verb::Grant {
            rule.expires = fields
                .get("expires")
                .and_then(|node| node.time(self.problems));
        }
        if matches!(verb, Verb::Grant | Verb::Revoke) {
            rule.grant_option = fields.boolean("grant_option") == Some(true);
            rule.future = fields
                .get("future")
                .map_or(Future::No, |node| self.future(node));
            if let Some(own) = self.created_by(&mut fields) {
                if !fields.has("future") {
                    self.problems.error(Problem::new(
                        rule.span,
                        "`created_by` means nothing without `future`",
                    ));
                }
                rule.created_by = own;
            }
        }
        self.selections(&mut rule, &mut fields, profiles);
        self.check_rule(&rule);
        rule
    }

    fn future(&self, node: &Node) -> Future {
        match node.as_text().map(str::to_ascii_lowercase).as_deref() {
            Some("only") => Future::Only,
            Some("true" | "yes" | "on") => Future::Too,
            Some("false" | "no" | "off") => Future::No,
            _ => {
                self.problems.error(Problem::new(
                    node.span(),
                    "`future` is `true`, `false` or `only`",
                ));
                Future::No
            }
        }
    }

    fn selections(&self, rule: &mut Rule, fields: &mut Fields<'_>, profiles: &Profiles) {
        let vocabulary = &*self.vocabulary;
        let mut get = |key| (rule.verb != Verb::Own).then(|| fields.get(key)).flatten();
        let (privileges, profile) = (get("privileges"), get("profile"));
        let columns = vocabulary.column.and_then(|_| get("columns"));
        let given: Vec<_> = vocabulary
            .selectors
            .iter()
            .enumerate()
            .filter_map(|(at, selector)| Some((at, fields.get(selector.key)?)))
            .collect();
        let mistake = |message: &str, help: &str| {
            self.problems
                .error(Problem::new(rule.span, message).help(help))
        };
        let &[(selector, node)] = given.as_slice() else {
            if given.len() > 1 {
                mistake(
                    "a rule is about one kind of object",
                    "write one rule for each kind, or use a `profile`",
                );
            } else if !vocabulary
                .selectors
                .iter()
                .any(|selector| fields.has(selector.key))
            {
                mistake(
                    "this rule names no objects",
                    "add a key such as `tables` or `schemas`",
                );
            }
            return;
        };
        let kind = vocabulary.selectors[selector].kinds[0];
        let names = match vocabulary.kind(kind).place {
            Place::System if node.boolean(self.problems) == Some(false) => {
                return mistake(
                    "this rule names no objects",
                    "write `true`, or remove the rule",
                );
            }
            Place::System => vec![Name {
                parts: Box::default(),
                arguments: Arguments::Unstated,
                span: node.span(),
            }],
            _ => self.names(node, Some(kind)),
        };
        match (privileges, profile) {
            (Some(_), Some(_)) => {
                return mistake(
                    "a rule has `privileges` or `profile`, not both",
                    "write two rules",
                );
            }
            (None, Some(_)) if Some(kind) != vocabulary.schema || columns.is_some() => {
                return mistake(
                    "a `profile` goes with `schemas`",
                    "a profile covers a schema and what it holds",
                );
            }
            (None, Some(profile)) => return self.expand_profile(rule, profile, &names, profiles),
            (None, None)
                if rule.verb != Verb::Own
                    && !fields.has("privileges")
                    && !fields.has("profile") =>
            {
                return mistake(
                    "this rule needs `privileges` or `profile`",
                    "for example, `privileges: [select]`",
                );
            }
            _ => {}
        }
        let mut held_on = kind;
        if let (Some(node), Some(column)) = (columns, vocabulary.column) {
            if !vocabulary.kind(kind).takes_columns(vocabulary.kind(column)) {
                return mistake(
                    "`columns` goes with tables and views",
                    "remove it, or change the kind of object",
                );
            }
            self.filled(node);
            held_on = column;
            rule.columns
                .extend(self.names(node, Some(column)).iter().filter_map(|name| {
                    let exact = name.parts[0].exact().ok_or(
                        "columns take no patterns; for all of them, leave `columns` out".to_owned(),
                    );
                    Some(Spanned {
                        value: self.problems.accept(name.span, exact)?.to_owned(),
                        span: name.span,
                    })
                }));
        }
        let privileges = privileges
            .map(|node| self.wording(node, held_on))
            .unwrap_or_default();
        rule.selections.push(Selection {
            selector,
            kind,
            names: names.into(),
            privileges,
        });
    }

    fn wording(&self, node: &Node, kind: KindId) -> Wording {
        let kind = self.vocabulary.kind(kind);
        let mut wording = Wording::default();
        for text in self.filled(node) {
            let plain = text
                .value
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .to_ascii_lowercase();
            let meant = self
                .vocabulary
                .synonyms
                .iter()
                .find(|(synonym, _)| *synonym == plain)
                .map_or(&*plain, |(_, meant)| meant);
            if matches!(meant, "all" | "all privileges") {
                wording.all = true;
            } else if let Some(found) = kind.find(meant) {
                wording.named.extend(kind.names(found).map(|value| Spanned {
                    value,
                    span: text.span,
                }));
            } else {
                let help = match meant {
                    _ if meant.contains(',') => format!("put a list in brackets: `[{meant}]`"),
                    "ownership" | "owner" => "set owners under `owners`".to_owned(),
                    _ if !self.problems.has_room() => String::new(),
                    _ => did_you_mean(meant, kind.privileges).unwrap_or_else(|| {
                        format!(
                            "{} take {}, or all",
                            kind.plural,
                            kind.privileges.join(", ")
                        )
                    }),
                };
                let message = format!("`{}` is not a privilege on {}", text.value, kind.plural);
                self.problems
                    .error(Problem::new(text.span, message).help(help));
            }
        }
        wording
    }

    fn profiles(&self, target: &mut Fields<'_>) -> Profiles {
        let vocabulary = &*self.vocabulary;
        let mut profiles = Profiles::new();
        for (name, bundle) in vocabulary.profiles {
            let parts = bundle.iter().filter_map(|(key, privileges)| {
                let named = privileges
                    .iter()
                    .map(|&value| Spanned {
                        value,
                        span: target.span(),
                    })
                    .collect();
                Some((
                    vocabulary
                        .selectors
                        .iter()
                        .position(|selector| selector.key == *key)?,
                    Wording { all: false, named },
                ))
            });
            profiles.insert((*name).to_owned(), parts.collect());
        }
        for (name, node) in target
            .get("profiles")
            .into_iter()
            .flat_map(|node| node.entries(self.problems))
        {
            let mut fields = node.fields("a profile", self.problems);
            let within_reach = vocabulary
                .selectors
                .iter()
                .enumerate()
                .filter(|(_, selector)| {
                    vocabulary.is_container(selector.kinds[0])
                        || vocabulary.is_in_schema(selector.kinds[0])
                });
            let parts = within_reach.filter_map(|(at, selector)| {
                Some((
                    at,
                    self.wording(fields.get(selector.key)?, selector.kinds[0]),
                ))
            });
            if profiles
                .insert(name.value.to_owned(), parts.collect())
                .is_some()
            {
                self.problems.error(
                    Problem::new(
                        name.span,
                        format!("the profile `{}` is built in", name.value),
                    )
                    .help("give yours another name"),
                );
            }
        }
        profiles
    }

    fn expand_profile(&self, rule: &mut Rule, node: &Node, schemas: &[Name], profiles: &Profiles) {
        rule.has_profile = true;
        for text in self.filled(node) {
            let Some(parts) = profiles.get(text.value) else {
                let listed = || {
                    format!(
                        "the profiles are {}",
                        profiles.keys().cloned().collect::<Vec<_>>().join(", ")
                    )
                };
                let problem =
                    Problem::new(text.span, format!("there is no profile `{}`", text.value));
                self.problems.error(
                    problem.help(did_you_mean(text.value, profiles.keys()).unwrap_or_else(listed)),
                );
                continue;
            };
            for (selector, privileges) in parts {
                let kind = self.vocabulary.selectors[*selector].kinds[0];
                // For a database the names stay the schemas', and stand for the databases that hold them.
                let inner = (!self.vocabulary.is_container(kind)).then_some(Part::Any);
                let names = schemas.iter().map(|schema| Name {
                    parts: schema.parts.iter().cloned().chain(inner.clone()).collect(),
                    ..schema.clone()
                });
                rule.selections.push(Selection {
                    selector: *selector,
                    kind,
                    names: names.collect(),
                    privileges: privileges.clone(),
                });
            }
        }
    }

    fn check_rule(&self, rule: &Rule) {
        let vocabulary = &*self.vocabulary;
        let mistake = |span, message: String, help: &str| {
            self.problems.error(Problem::new(span, message).help(help))
        };
        if rule.verb == Verb::Own && rule.who.len() > 1 {
            mistake(
                rule.who[1].span,
                "an object has one owner".to_owned(),
                "name a role that both are members of",
            );
        }
        if rule.future != Future::No
            && vocabulary.defaults == Defaults::PerCreator
            && rule.created_by.is_empty()
        {
            let help = "add `created_by: [ROLE]` to the rule or the target: defaults apply only to what those roles create";
            mistake(rule.span, "`future` needs `created_by`".to_owned(), help);
        }
        let is_on_tables = |selection: &Selection| vocabulary.has_columns(selection.kind);
        if rule.partitions
            && !rule.selections.is_empty()
            && !rule.selections.iter().any(is_on_tables)
        {
            mistake(
                rule.span,
                "`partitions` goes with tables".to_owned(),
                "remove it, or change the kind of object",
            );
        }
        let template = rule
            .who
            .iter()
            .chain(&*rule.created_by)
            .find(|name| name.value.contains(SCHEMA_PLACEHOLDER));
        for selection in &rule.selections {
            let (selector, kind) = (
                &vocabulary.selectors[selection.selector],
                vocabulary.kind(selection.kind),
            );
            let has_schema = rule.has_profile
                || vocabulary.is_in_schema(selection.kind)
                || vocabulary.schema == Some(selection.kind);
            if let Some(name) = template.filter(|name| !has_schema && rule.who.contains(name)) {
                mistake(
                    name.span,
                    format!(
                        "{} are in no schema for `{{schema}}` to stand for",
                        kind.plural
                    ),
                    "name the roles in full",
                );
            }
            if let Some(name) = rule
                .databases
                .first()
                .filter(|_| !rule.has_profile && !vocabulary.is_relative(selection.kind))
            {
                mistake(
                    name.span,
                    format!("{} are in no database", kind.plural),
                    "remove `in`",
                );
            }
            if rule.verb == Verb::Own && !kind.has_owner {
                mistake(
                    rule.span,
                    format!("{} have no owner to set", kind.plural),
                    "remove the rule",
                );
            }
            if rule.future == Future::No
                || (rule.has_profile && vocabulary.is_container(selection.kind))
            {
                continue;
            }
            if !selector.has_future || !rule.columns.is_empty() {
                let what = if rule.columns.is_empty() {
                    selector.key
                } else {
                    "columns"
                };
                let keys: Vec<_> = vocabulary
                    .selectors
                    .iter()
                    .filter(|other| other.has_future)
                    .map(|other| other.key)
                    .collect();
                mistake(
                    rule.span,
                    format!("there are no defaults for future {what} alone"),
                    &format!("`future` goes with {}", keys.join(", ")),
                );
                continue;
            }
            for name in &selection.names {
                if !matches!(name.parts.last(), Some(Part::Any))
                    || matches!(name.arguments, Arguments::Exact(_))
                {
                    let message = format!(
                        "`future` needs a whole container, and `{}` is not one",
                        name.spell(vocabulary)
                    );
                    mistake(
                        name.span,
                        message,
                        "end the name with `*` alone: a default cannot tell new objects apart by name",
                    );
                }
            }
        }
    }
}
