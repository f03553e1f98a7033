//! Reading a target's section from the policy's YAML.

use std::path::Path;

use regrant_core::backend::{Accounts, Fields, Node, Problem, Problems, Section, Span, Spanned};

use super::holders::HolderReader;
use super::{
    Assignment, DeclaredUser, MemberList, NAMED_KINDS, ObjectRule, RepeatCheck, TargetPolicy,
    connection, forbid, keys,
};
use crate::kinds::{self, Level};
use crate::names::{self, JAAS_GROUP, JAAS_ROLE, ObjectName};

impl TargetPolicy {
    /// Reads a section, and reports every mistake that shows without a server.
    pub fn parse(section: Section<'_>) -> Self {
        let Section {
            name: target,
            mut fields,
            accounts,
            notes,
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
        let reader = HolderReader {
            accounts,
            problems,
            notes,
        };
        let parser = Parser {
            reader,
            problems,
            is_exclusive_by_default: fields.boolean(keys::DEFAULT_EXCLUSIVE).unwrap_or(true),
            keeps_higher_by_default: fields.is_on(keys::DEFAULT_KEEP_HIGHER),
        };
        let mut policy = Self {
            connection,
            users: parser.users(&mut fields, folder),
            member_lists: parser.member_lists(&mut fields),
            rules: parser.rules(&mut fields),
            offboarded: offboarded(accounts),
            ignored: reader.plain_list(&mut fields, keys::IGNORE),
            forbid: Vec::new(),
        };
        for node in fields.items(keys::FORBID) {
            policy.forbid.push(forbid::parse(node, reader));
        }
        policy
    }
}

struct Parser<'a> {
    reader: HolderReader<'a>,
    problems: &'a Problems,
    is_exclusive_by_default: bool,
    keeps_higher_by_default: bool,
}

impl Parser<'_> {
    fn users(&self, fields: &mut Fields<'_>, folder: &Path) -> Vec<DeclaredUser> {
        let mut users = Vec::new();
        for (Spanned { value: name, span }, node) in fields.entries(keys::USERS) {
            let mut password = None;
            if !node.is_empty() {
                let mut fields = node.fields("a user", self.problems);
                password = fields.secret(keys::USER_PASSWORD, folder);
            }
            let Some(name) = self.problems.accept(span, names::parse_user(name.trim())) else {
                continue;
            };
            if names::is_external(&name) {
                let message = format!("only an identity provider can create {name}");
                let help = "remove it from `users`: an external user needs no declaring";
                self.problems.error(Problem::new(span, message).help(help));
            }
            users.push(DeclaredUser {
                name,
                span,
                password: password.map(|source| source.value),
            });
        }
        users
    }

    fn member_lists(&self, fields: &mut Fields<'_>) -> Vec<MemberList> {
        let mut lists = Vec::new();
        for prefix in [JAAS_GROUP, JAAS_ROLE] {
            for (Spanned { value: name, span }, node) in fields.entries(keys::for_members(prefix)) {
                let mut members = Vec::new();
                for item in node.list(self.problems) {
                    if let Some(item) = self.reader.item(item) {
                        members.extend(self.reader.holders(&item));
                    }
                }
                for member in &members {
                    if member.principal.starts_with(JAAS_ROLE) {
                        let problem = Problem::new(member.span, "JAAS cannot make a role a member");
                        self.problems
                            .error(problem.help("list its users and groups"));
                    }
                }
                let parsed = names::parse_principal(&format!("{prefix}{}", name.trim()));
                if let Some(group) = self.problems.accept(span, parsed) {
                    lists.push(MemberList {
                        group,
                        span,
                        members,
                    });
                }
            }
        }
        lists
    }

    fn rules(&self, fields: &mut Fields<'_>) -> Vec<ObjectRule> {
        let mut rules = Vec::new();
        if let Some(node) = fields.get(keys::CONTROLLER_ACCESS) {
            rules.push(self.rule(ObjectName::controller(), node.span(), node));
        }
        for kind in NAMED_KINDS {
            for (key, node) in fields.entries(keys::for_kind(kind)) {
                let parsed = self
                    .problems
                    .accept(key.span, ObjectName::parse_name_or_pattern(kind, key.value));
                // The rule of a misspelt object is still checked.
                let name = parsed.unwrap_or(ObjectName::new(kind, key.value));
                rules.push(self.rule(name, key.span, node));
            }
        }

        let mut repeats = RepeatCheck::new();
        for rule in &rules {
            repeats.check(&rule.name, &rule.name, rule.span, self.problems);
        }
        rules
    }

    fn rule(&self, name: ObjectName, span: Span, node: &Node) -> ObjectRule {
        let description = format!("the access to {name}");
        let mut fields = node.fields(&description, self.problems);
        let mut items = Vec::new();
        let highest_first = (0..=kinds::admin_level(name.kind)).rev().map(Some);
        for level in highest_first.chain([None]) {
            for node in fields.items(keys::for_level(name.kind, level)) {
                items.extend(self.reader.item(node).map(|item| (level, item)));
            }
        }
        let is_exclusive = fields.boolean(keys::EXCLUSIVE);
        let is_exclusive = is_exclusive.unwrap_or(self.is_exclusive_by_default);
        let keeps_higher = fields.boolean(keys::KEEP_HIGHER);
        let keeps_higher = keeps_higher.unwrap_or(self.keeps_higher_by_default);

        let reason = self.reader.notes.read_reason(&mut fields);

        let mut assignments = Vec::new();
        for (level, mut item) in items {
            item.reason = item.reason.or(reason.clone());
            if !is_exclusive && level.is_some() && item.name.value.starts_with("group:") {
                self.problems
                    .error(group_needs_exclusive(&name, &item.name, level));
            }
            for holder in self.reader.holders(&item) {
                assignments.push(Assignment {
                    holder,
                    level,
                    keeps_higher: keeps_higher && level.is_some(),
                });
            }
        }
        let rule = ObjectRule {
            name,
            span,
            is_exclusive,
            assignments,
        };
        // Whether `Bob` is `bob` depends on the server, so resolving checks this again.
        rule.check_named_once(None, self.problems);
        rule
    }
}

/// These names are not checked. One that Juju could not hold has no account, but is kept since it
/// may be a misspelling of one that has.
fn offboarded(accounts: Accounts<'_>) -> Vec<Spanned<String>> {
    let mut offboarded = Vec::new();
    for account in accounts.offboarded() {
        offboarded.push(Spanned {
            value: account.value.trim().to_owned(),
            span: account.span,
        });
    }
    offboarded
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
