//! Reading a target's section from the policy's YAML.

use regrant_core::backend::{
    Accounts, Fields, KindId, Node, Problem, Problems, Section, Span, Spanned,
};

use super::{
    Assignment, Mention, NAMED_KINDS, ObjectRule, RepeatCheck, TargetPolicy, connection, keys,
};
use crate::kinds::{self, Level};
use crate::names::{self, ObjectName};

impl TargetPolicy {
    /// Reads a section, and reports every mistake that shows without a server.
    pub fn parse(section: Section<'_>) -> Self {
        let Section {
            name: target,
            mut fields,
            accounts,
            folder,
            is_sole,
            ..
        } = section;
        fields.describe("One Juju controller, or JAAS.");
        let problems = fields.problems();
        let connection = connection::parse(&mut fields, folder);
        if !is_sole && !fields.has(keys::CONTROLLER) && !fields.has(keys::ADDRESSES) {
            let message = format!(
                "target `{}` does not say which controller it is",
                target.value
            );
            let help = "with several Juju targets, each needs `controller` or `addresses`";
            problems.error(Problem::new(target.span, message).help(help));
        }
        let parser = Parser {
            accounts,
            problems,
            target: target.value,
            is_exclusive_by_default: fields.boolean(keys::DEFAULT_EXCLUSIVE).unwrap_or(true),
        };
        Self {
            connection,
            rules: parser.rules(&mut fields),
            ignored: parser.ignored(&mut fields),
            offboarded: parser.offboarded(),
        }
    }
}

struct Parser<'a> {
    accounts: Accounts<'a>,
    problems: &'a Problems,
    /// The target's name.
    target: &'a str,
    is_exclusive_by_default: bool,
}

/// The entries under one of a rule's levels, or under `none`.
struct LevelList<'a> {
    level: Option<Level>,
    entries: Vec<Spanned<&'a str>>,
}

impl Parser<'_> {
    fn rules(&self, fields: &mut Fields<'_>) -> Vec<ObjectRule> {
        let mut rules = Vec::new();
        if let Some(node) = fields.get(keys::CONTROLLER_ACCESS) {
            rules.push(self.rule(ObjectName::controller(), node.span(), node));
        }
        for kind in NAMED_KINDS {
            for (key, node) in fields.entries(keys::for_kind(kind)) {
                let parsed = self
                    .problems
                    .accept(key.span, ObjectName::parse(kind, key.value));
                // The rule of a misspelt object is still checked.
                let name = parsed.unwrap_or(ObjectName::new(kind, key.value));
                rules.push(self.rule(name, key.span, node));
            }
        }

        let mut repeats = RepeatCheck::default();
        for rule in &rules {
            repeats.check(&rule.name, rule.span, self.problems);
        }
        rules
    }

    fn rule(&self, name: ObjectName, span: Span, node: &Node) -> ObjectRule {
        let description = format!("the access to {name}");
        let mut fields = node.fields(&description, self.problems);
        let lists = level_lists(&mut fields, name.kind);
        let is_exclusive = fields
            .boolean(keys::EXCLUSIVE)
            .unwrap_or(self.is_exclusive_by_default);

        let mut assignments = Vec::new();
        for LevelList { level, entries } in lists {
            for entry in &entries {
                if !is_exclusive && level.is_some() && entry.value.starts_with("group:") {
                    self.problems
                        .error(group_needs_exclusive(&name, entry, level));
                }
                assignments.extend(self.assignments(entry, level));
            }
        }
        let rule = ObjectRule {
            name,
            span,
            is_exclusive,
            assignments,
        };
        // Whether `Bob` is `bob` depends on the server, so resolving checks this again.
        rule.pick_assignments(None, self.problems);
        rule
    }

    /// The assignment for an entry that names a principal, or one for each member of a group.
    fn assignments(&self, entry: &Spanned<&str>, level: Option<Level>) -> Vec<Assignment> {
        let span = entry.span;
        let mut assignments = Vec::new();
        if let Some(members) = self.accounts.group(entry, self.problems) {
            for member in members {
                if let Some(principal) = self.member_account(&member, span) {
                    assignments.push(Assignment {
                        principal,
                        level,
                        span,
                        mention: Mention::ByGroup,
                    });
                }
            }
        } else if let Some(principal) = self
            .problems
            .accept(span, names::parse_principal(entry.value))
        {
            assignments.push(Assignment {
                principal,
                level,
                span,
                mention: Mention::ByName,
            });
        }
        assignments
    }

    /// Checks that a member of the group that is used at `group_span` has a valid Juju name.
    fn member_account(&self, member: &Spanned<&str>, group_span: Span) -> Option<String> {
        let message = match names::parse_user(member.value.trim()) {
            Ok(user) => return Some(user),
            Err(message) => message,
        };
        let target = self.target;
        let help = format!(
            "under `people`, give them `accounts: {{ {target}: NAME }}` or `not_on: [{target}]`"
        );
        let problem =
            Problem::new(member.span, message).related(group_span, "the group is used here");
        self.problems.error(problem.help(help));
        None
    }

    fn ignored(&self, fields: &mut Fields<'_>) -> Vec<String> {
        let mut ignored = Vec::new();
        for entry in fields.texts(keys::IGNORE).unwrap_or_default() {
            for assignment in self.assignments(&entry, None) {
                ignored.push(assignment.principal);
            }
        }
        ignored
    }

    /// These names are not checked. One that Juju could not hold has no account, but is kept since
    /// it may be a misspelling of one that has.
    fn offboarded(&self) -> Vec<Spanned<String>> {
        let mut offboarded = Vec::new();
        for account in self.accounts.offboarded() {
            offboarded.push(Spanned {
                value: account.value.trim().to_owned(),
                span: account.span,
            });
        }
        offboarded
    }
}

/// A rule's lists from the highest level down to `none`.
fn level_lists<'a>(fields: &mut Fields<'a>, kind: KindId) -> Vec<LevelList<'a>> {
    let highest_first = (0..=kinds::admin_level(kind)).rev().map(Some);
    let mut lists = Vec::new();
    for level in highest_first.chain([None]) {
        let entries = fields
            .texts(keys::for_level(kind, level))
            .unwrap_or_default();
        lists.push(LevelList { level, entries });
    }
    lists
}

fn group_needs_exclusive(
    name: &ObjectName,
    group: &Spanned<&str>,
    level: Option<Level>,
) -> Problem {
    let message = format!(
        "{name} is not exclusive, so whoever leaves `{}` would keep `{}`",
        group.value,
        kinds::level_name(name.kind, level)
    );
    Problem::new(group.span, message).help(
        "give the object `exclusive: true`, with other users under `ignore`; or name the users",
    )
}
