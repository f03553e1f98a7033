//! A target's keys in a policy.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use regrant_core::backend::{
    Accounts, Fields, KindId, Node, Problem, Problems, Section, Span, Spanned,
};

use crate::connect::{Address, Keys};
use crate::kinds::{self, CLOUD, MODEL, OFFER};
use crate::names::{self, Name};

/// The keys that list objects.
pub(crate) const OBJECT_KEYS: [(&str, KindId); 3] =
    [("clouds", CLOUD), ("models", MODEL), ("offers", OFFER)];
pub(crate) const CONTROLLER_KEY: &str = "controller_access";

/// One principal under one level, or under `none`.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub principal: String,
    pub level: Option<usize>,
    pub span: Span,
    /// Whether it comes from a `group:NAME`.
    pub is_grouped: bool,
}

/// An object that the policy has authority over.
#[derive(Clone, Debug)]
pub(crate) struct Listing {
    pub name: Name,
    pub span: Span,
    pub is_exclusive: bool,
    pub assignments: Vec<Assignment>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    pub keys: Keys,
    pub listings: Vec<Listing>,
    pub ignored: Vec<String>,
    pub offboarded: Vec<Spanned<String>>,
}

impl Rules {
    pub fn read(section: Section<'_>) -> Self {
        let Section {
            name: target,
            mut fields,
            accounts,
            folder,
            is_sole,
            ..
        } = section;
        let problems = fields.problems();
        let keys = read_keys(&mut fields, folder);
        if !is_sole && !fields.has("controller") && !fields.has("addresses") {
            let problem = Problem::new(
                target.span,
                format!(
                    "target `{}` does not say which controller it is",
                    target.value
                ),
            );
            problems.error(
                problem.help("with several Juju targets, each needs `controller` or `addresses`"),
            );
        }
        let reader = Reader {
            accounts,
            problems,
            target: target.value,
            is_exclusive: fields.boolean("exclusive").unwrap_or(true),
        };
        let mut listings = Vec::from_iter(
            fields
                .get(CONTROLLER_KEY)
                .map(|node| reader.listing(Name::controller(), node.span(), node)),
        );
        for (key, kind) in OBJECT_KEYS {
            for (text, node) in fields
                .get(key)
                .into_iter()
                .flat_map(|objects| objects.entries(problems))
            {
                let name = problems.accept(text.span, Name::parse(kind, text.value));
                // The body of a misspelt object is still checked.
                listings.push(reader.listing(
                    name.unwrap_or_else(|| Name::new(kind, text.value)),
                    text.span,
                    node,
                ));
            }
        }
        report_repeats(
            listings.iter().map(|listing| (&listing.name, listing.span)),
            problems,
        );
        let ignored = fields
            .texts("ignore")
            .iter()
            .flatten()
            .flat_map(|text| reader.principals(text, None))
            .map(|named| named.principal)
            .collect();
        // A name that Juju could not hold has no account, but may be a slip for one that it has.
        let offboarded = accounts.offboarded().map(|left| Spanned {
            value: left.value.trim().to_owned(),
            span: left.span,
        });
        Self {
            keys,
            listings,
            ignored,
            offboarded: offboarded.collect(),
        }
    }
}

impl Listing {
    /// The one level of each principal, by `fold`'s spelling. Being named overrides groups, of which the highest wins.
    pub fn levels(
        &self,
        fold: impl Fn(&str) -> String,
        problems: &Problems,
    ) -> BTreeMap<String, &Assignment> {
        let mut levels = BTreeMap::new();
        for next in &self.assignments {
            let kept = levels.entry(fold(&next.principal)).or_insert(next);
            if !kept.is_grouped && !next.is_grouped && kept.level != next.level {
                let (first, second) = if kept.span < next.span {
                    (*kept, next)
                } else {
                    (next, *kept)
                };
                let problem = Problem::new(
                    second.span,
                    format!(
                        "{} is named at two levels of {}",
                        second.principal, self.name
                    ),
                )
                .related(
                    first.span,
                    format!(
                        "also under `{}`",
                        kinds::level_name(self.name.kind, first.level)
                    ),
                );
                problems.error(problem.help("keep one: a level includes those below it"));
            } else if (!next.is_grouped, next.level) > (!kept.is_grouped, kept.level) {
                *kept = next;
            }
        }
        levels
    }
}

/// YAML catches a repeated key, but not `admin/db` beside `admin@local/db`.
pub(crate) fn report_repeats<'a>(
    names: impl Iterator<Item = (&'a Name, Span)>,
    problems: &Problems,
) {
    let mut seen = BTreeMap::new();
    for (name, span) in names {
        match seen.entry(name) {
            Entry::Vacant(free) => drop(free.insert(span)),
            Entry::Occupied(first) => problems.error(
                Problem::new(span, format!("{name} is listed twice"))
                    .related(*first.get(), "the first"),
            ),
        }
    }
}

struct Reader<'a> {
    accounts: Accounts<'a>,
    problems: &'a Problems,
    target: &'a str,
    is_exclusive: bool,
}

impl Reader<'_> {
    fn listing(&self, name: Name, span: Span, node: &Node) -> Listing {
        let what = format!("the access to {name}");
        let mut fields = node.fields(&what, self.problems);
        let levels = kinds::levels(name.kind)
            .iter()
            .enumerate()
            .rev()
            .map(|(level, key)| (Some(level), *key));
        let mut lists = Vec::new();
        for (level, key) in levels.chain([(None, "none")]) {
            lists.push((level, fields.texts(key).unwrap_or_default()));
        }
        let is_exclusive = fields.boolean("exclusive").unwrap_or(self.is_exclusive);
        let mut assignments = Vec::new();
        for (level, texts) in lists {
            let key = kinds::level_name(name.kind, level);
            for text in &texts {
                if !is_exclusive && level.is_some() && text.value.starts_with("group:") {
                    let message = format!(
                        "{name} is not exclusive, so whoever leaves `{}` would keep `{key}`",
                        text.value
                    );
                    let help = "give the object `exclusive: true`, with other users under `ignore`; or name the users";
                    self.problems
                        .error(Problem::new(text.span, message).help(help));
                }
                assignments.extend(self.principals(text, level));
            }
        }
        let listing = Listing {
            name,
            span,
            is_exclusive,
            assignments,
        };
        // Whether `Bob` is `bob` depends on the server, so the plan checks this again.
        listing.levels(str::to_owned, self.problems);
        listing
    }

    fn principals(&self, text: &Spanned<&str>, level: Option<usize>) -> Vec<Assignment> {
        let assign = |principal, is_grouped| Assignment {
            principal,
            level,
            span: text.span,
            is_grouped,
        };
        let Some(members) = self.accounts.group(text, self.problems) else {
            return Vec::from_iter(
                self.problems
                    .accept(text.span, names::principal(text.value))
                    .map(|name| assign(name, false)),
            );
        };
        let member = |member: Spanned<&str>| {
            let report = |message| {
                let help = format!(
                    "under `people`, give them `accounts: {{ {0}: NAME }}` or `not_on: [{0}]`",
                    self.target
                );
                self.problems.error(
                    Problem::new(member.span, message)
                        .related(text.span, "the group is used here")
                        .help(help),
                );
            };
            Some(assign(
                names::user(member.value.trim()).map_err(report).ok()?,
                true,
            ))
        };
        members.into_iter().filter_map(member).collect()
    }
}

fn read_keys(fields: &mut Fields<'_>, folder: &Path) -> Keys {
    const EXCLUDES: [(&str, &str); 5] = [
        ("controller", "addresses"),
        ("user", "client_id"),
        ("user", "client_secret_env"),
        ("password_env", "client_id"),
        ("password_env", "client_secret_env"),
    ];
    let problems = fields.problems();
    if let Some((one, other)) = EXCLUDES
        .into_iter()
        .find(|(one, other)| fields.has(one) && fields.has(other))
    {
        let span = fields.get(other).map_or(fields.span(), Node::span);
        problems.error(
            Problem::new(span, format!("`{other}` cannot stand beside `{one}`"))
                .help("keep one way of connecting"),
        );
    }
    let has_login = [["user", "password_env"], ["client_id", "client_secret_env"]]
        .iter()
        .any(|pair| pair.iter().all(|key| fields.has(key)));
    let addresses = fields.get("addresses").map(|node| {
        if !has_login {
            let problem = Problem::new(node.span(), "`addresses` needs a login");
            problems.error(problem.help(
                "add `user` and `password_env`, or for JAAS `client_id` and `client_secret_env`",
            ));
        }
        let texts = node.texts(problems);
        if texts.is_empty() {
            problems.error(Problem::new(
                node.span(),
                "`addresses` needs at least one `host:port`",
            ));
        }
        texts
            .iter()
            .filter_map(|text| problems.accept(text.span, Address::parse(text.value)))
            .collect()
    });
    Keys {
        addresses: addresses.unwrap_or_default(),
        controller: fields.text("controller").map(|name| name.value.to_owned()),
        ca_cert_file: fields
            .text("ca_cert_file")
            .map(|path| folder.join(path.value)),
        user: fields
            .text("user")
            .and_then(|user| problems.accept(user.span, names::user(user.value))),
        password_env: fields.variable("password_env").map(|name| name.value),
        client_id: fields.text("client_id").map(|id| id.value.to_owned()),
        client_secret_env: fields.variable("client_secret_env").map(|name| name.value),
    }
}
