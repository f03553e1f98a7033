//! The backend for [`Server`]: the shared rules, and `boards` as ladders.

use std::collections::BTreeMap;
use std::sync::Arc;

use regrant_core::backend::*;
use regrant_core::{Error, ErrorKind, Options, Result, Status};

use super::network::{Line, pass};
use super::server::{LEVELS, Server, privileges_of};
use super::{Reply, Step, World};

const KINDS: [(&str, &str, Place); 7] = [
    ("database", "databases", Place::Top),
    ("schema", "schemas", Place::In(KindId(0))),
    ("table", "tables", Place::In(KindId(1))),
    ("view", "views", Place::In(KindId(1))),
    ("column", "columns", Place::In(KindId(2))),
    ("function", "functions", Place::In(KindId(1))),
    ("board", "boards", Place::Standalone),
];

const BOARDS: Key = Key::map("boards", "Who has access to the board.").by_name("Boards by name.");
const EXCLUSIVE: Key = Key::flag("exclusive", "Whether other users lose their level.");

fn kind(name: &str) -> KindId {
    KindId(KINDS.iter().position(|kind| kind.0 == name).unwrap() as u16)
}

fn vocabulary(lists_owners: bool) -> Arc<Vocabulary> {
    let mut vocabulary = Vocabulary::default();
    for (name, plural, place) in KINDS {
        let mut kind = Kind::new(
            name,
            plural,
            place,
            if name == "board" {
                LEVELS
            } else {
                privileges_of(name)
            },
        );
        if name == "board" {
            kind.grading = Grading::Ladder;
        }
        kind.has_signature = name == "function";
        kind.needed_to_enter = kind.set(&["usage"]);
        vocabulary.kinds.push(kind);
    }
    let mut tables = Selector::new("tables", &[kind("table"), kind("view")]);
    tables.has_future = true;
    let plain = |key: &'static str| Selector::new(key, &[kind(key.trim_end_matches('s'))]);
    vocabulary.selectors = vec![
        plain("databases"),
        plain("schemas"),
        tables,
        plain("views"),
        plain("functions"),
    ];
    vocabulary.profiles = &[("read", &[("schemas", &["usage"]), ("tables", &["select"])])];
    (vocabulary.database, vocabulary.schema) = (Some(kind("database")), Some(kind("schema")));
    vocabulary.column = Some(kind("column"));
    vocabulary.naming = Naming::WithinDatabase;
    vocabulary.defaults = Defaults::PerCreator;
    vocabulary.admin_key = "admin";
    vocabulary.memberships = Memberships::InheritAndSet;
    if lists_owners {
        vocabulary.ownership = Ownership::Listed;
    }
    vocabulary.default_attributes = &[("superuser", "false")];
    Arc::new(vocabulary)
}

struct Words;

impl Dialect for Words {
    fn vocabulary(&self) -> Arc<Vocabulary> {
        vocabulary(true)
    }

    fn principal(&self, text: &str) -> Result<String, String> {
        Ok(if text.eq_ignore_ascii_case("public") {
            "public"
        } else {
            text
        }
        .to_owned())
    }

    fn is_external(&self, principal: &str) -> bool {
        principal == "public"
    }

    fn signature(&self, text: &str) -> Result<String, String> {
        Ok(text.replace(' ', "").to_lowercase())
    }

    fn attributes(&self, role: &mut Fields<'_>) -> Attributes {
        role.variable(Key::text(
            "password_env",
            "The variable that holds its password.",
        ));
        ["login", "superuser"]
            .into_iter()
            .filter_map(|key| {
                Some((
                    key.into(),
                    role.boolean(Key::flag(key, "An attribute."))?.to_string(),
                ))
            })
            .collect()
    }
}

/// The servers, by the names of their targets.
pub struct Memory(pub BTreeMap<&'static str, World>);

struct Board {
    name: Spanned<String>,
    levels: Vec<(String, Option<usize>)>,
    is_exclusive: bool,
}

#[derive(Clone)]
struct Connection {
    world: Option<World>,
    rules: Arc<Rules>,
    boards: Arc<Vec<Board>>,
    context: Option<Context>,
    _line: Option<Line>,
}

impl Backend for Memory {
    fn key(&self) -> &'static str {
        "memory"
    }

    fn target(&self, mut section: Section<'_>) -> AnyTarget {
        let (rules, problems) = (
            Rules::read(&mut section, Arc::new(Words)),
            section.fields.problems(),
        );
        let mut boards = Vec::new();
        for (name, node) in section.fields.entries(BOARDS) {
            let (mut fields, mut levels) = (node.fields("a board", problems), Vec::new());
            for key in LEVELS.iter().chain(&["none"]) {
                let level = LEVELS.iter().position(|level| level == key);
                levels.extend(
                    fields
                        .texts(Key::texts(key, "The users at this level."))
                        .into_iter()
                        .flatten()
                        .map(|user| (user.value.to_owned(), level)),
                );
            }
            let name = Spanned {
                value: name.value.to_owned(),
                span: name.span,
            };
            boards.push(Board {
                name,
                levels,
                is_exclusive: fields.boolean(EXCLUSIVE) != Some(false),
            });
        }
        let world = self.0.get(section.name.value).cloned();
        AnyTarget::new(Connection {
            world,
            rules: Arc::new(rules),
            boards: Arc::new(boards),
            context: None,
            _line: None,
        })
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Facts {
    lists_owners: bool,
}

#[async_trait]
impl Target for Connection {
    type Facts = Facts;
    type Steps = Vec<String>;
    type Session = Self;

    fn vocabulary(&self, facts: &Facts) -> Arc<Vocabulary> {
        vocabulary(facts.lists_owners)
    }

    fn resolve(
        &self,
        snapshot: &Snapshot<Facts>,
        options: &Options,
        problems: &Problems,
    ) -> Resolution {
        let mut state = snapshot.state().clone();
        let mut wanted = self.rules.resolve(&mut state, options, problems);
        for Board {
            name,
            levels,
            is_exclusive,
        } in self.boards.iter()
        {
            let board = state.find(None, kind("board"), &name.value).unwrap();
            levels.iter().for_each(|(user, level)| {
                wanted.set_level(board, state.intern(user), *level, name.span)
            });
            if *is_exclusive {
                wanted.make_exclusive(board, None, &[], name.span);
            }
        }
        Resolution {
            baseline: state,
            wanted,
        }
    }

    fn render(&self, _: &Facts, difference: &Difference<'_>, _: &Options) -> Rendered<Vec<String>> {
        let mut script = Script::new("#");
        let mut statements = Vec::new();
        let mut steps = Vec::new();
        for (at, change) in difference.changes.iter().enumerate() {
            match change.action {
                Action::Join {
                    after_leave: true, ..
                }
                | Action::Grant {
                    after_owner: true, ..
                } => {
                    script.hazard("gap", "the server allows no order without one");
                }
                Action::Drop { .. } if difference.before.login == Some(change.principal) => {
                    script.refuse("this would drop the login in use", "log in as another role");
                }
                _ => {}
            }
            for command in commands(difference.before, change) {
                statements.push(Statement::new(&command, [at]));
                steps.push(command);
            }
        }
        script.batches.push(Batch::new("all", statements));
        Rendered { script, steps }
    }

    async fn connect(&self, context: Context) -> Result<Self> {
        let world = self.world.as_ref();
        let line = world.and_then(|world| world.lock().network.connect());
        let line = line.ok_or_else(|| Error::new(ErrorKind::Connection, "nobody answers"))?;
        Ok(Self {
            _line: Some(line),
            context: Some(context),
            ..self.clone()
        })
    }
}

#[async_trait]
impl Session for Connection {
    type Facts = Facts;
    type Steps = Vec<String>;

    async fn read(&mut self, _: &ReadRequest) -> Result<Snapshot<Facts>> {
        pass(self.world.as_ref().unwrap(), Step::Read).await;
        let server = &self.world.as_ref().unwrap().lock().server;
        Ok(Snapshot::new(
            read(server),
            Facts {
                lists_owners: server.lists_owners,
            },
        ))
    }

    async fn apply(
        &mut self,
        job: &Job<'_>,
        _: &Facts,
        steps: &Vec<String>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        pass(self.world.as_ref().unwrap(), Step::Apply).await;
        let mut world = self.world.as_ref().unwrap().lock();
        for (at, statement) in steps.iter().enumerate() {
            self.context.as_ref().unwrap().options.stop.check()?;
            let reply = world.receive(statement);
            outcome.mark(
                0,
                at,
                if reply == Reply::Done {
                    Status::Done
                } else {
                    Status::Failed
                },
            );
            match reply {
                Reply::Done => {}
                Reply::Conflict => {
                    return Err(Error::new(
                        ErrorKind::Conflict,
                        "someone else got there first",
                    ));
                }
                Reply::Refused(cause) => {
                    return Err(Error::new(
                        ErrorKind::Failed,
                        format!("{statement}: {cause}"),
                    ));
                }
            }
        }
        let proved = if world.skips_proof {
            0
        } else {
            job.changes.len()
        };
        outcome.prove(job, 0..proved, &read(&world.server))
    }
}

fn read(server: &Server) -> State {
    let mut state = State::new(vocabulary(server.lists_owners));
    (state.identity.text, state.description) = (server.identity.clone(), "Memory".to_owned());
    for (name, attributes) in &server.roles {
        let id = state.add_principal(name);
        attributes
            .iter()
            .for_each(|(key, value)| state.principal_mut(id).set(key, value));
    }
    (state.everyone, state.login) = (
        Some(state.add_principal("public")),
        state.find_principal("root"),
    );
    for (role, edges) in &server.members {
        for ((member, grantor), options) in edges {
            let mut row = Membership::new(state.intern(role), state.intern(member));
            let [admin, inherit, set] =
                ["admin", "inherit", "set"].map(|option| options.contains(option));
            (row.grantor, row.options) = (
                grantor.as_ref().map(|name| state.intern(name)),
                MemberOptions {
                    admin,
                    inherit,
                    set,
                },
            );
            state.memberships.push(row);
        }
    }
    let mut things: Vec<_> = server
        .things
        .iter()
        .map(|(key, thing)| (key.split_once(':').unwrap(), thing))
        .collect();
    things.sort_by_key(|((_, path), _)| path.matches('/').count());
    let mut ids = BTreeMap::new();
    for ((word, path), thing) in things {
        let (parent, name) = path
            .rsplit_once('/')
            .map_or((None, path), |(parent, name)| (Some(ids[parent]), name));
        let owner = Some(state.intern(&thing.owner));
        let id = match name.strip_suffix(')').and_then(|name| name.split_once('(')) {
            _ if word == "future" => state.future(parent.unwrap(), kind("table"), owner),
            Some((name, types)) => {
                state.add_object(Object::new(kind(word), parent, name).with_signature(types))
            }
            None => state.add_object(Object::new(kind(word), parent, name)),
        };
        let mut entries = Vec::new();
        for (privilege, edges) in &thing.grants {
            for ((holder, grantor), &option) in edges {
                let mut entry = Entry::new(
                    state.intern(holder),
                    state.kind(id).find(privilege).unwrap(),
                );
                entry.grantor = grantor.as_ref().map(|name| state.intern(name));
                entry.grantable = if option {
                    entry.privileges
                } else {
                    Privileges::NONE
                };
                entries.push(entry);
            }
        }
        (state.object_mut(id).owner, state.object_mut(id).acl) = (owner, state.add_acl(entries));
        ids.insert(path, id);
    }
    state.default_database = ids.get("shop").copied();
    for (name, users) in &server.boards {
        let entries = users
            .iter()
            .map(|(user, &level)| Entry::new(state.intern(user), Privileges::one(level)))
            .collect();
        let id = state.add_object(Object::new(kind("board"), None, name));
        state.object_mut(id).acl = state.add_acl(entries);
    }
    state
}

fn key(state: &State, id: ObjectId) -> String {
    let object = state.object(id);
    let mut parts: Vec<_> = state
        .self_and_containers(id)
        .map(|id| state.object(id).name())
        .collect();
    parts.reverse();
    match object.signature() {
        _ if object.is_future() => format!(
            "future:{}@{}",
            parts.join("/"),
            state.name(object.owner.unwrap())
        ),
        Some(types) => format!("function:{}({types})", parts.join("/")),
        None => format!("{}:{}", state.kind(id).name, parts.join("/")),
    }
}

fn commands(state: &State, change: &Change) -> Vec<String> {
    let who = state.name(change.principal);
    let by = |grantor: Option<PrincipalId>| {
        grantor
            .map(|id| format!(" by={}", state.name(id)))
            .unwrap_or_default()
    };
    let words = |options: MemberOptions| {
        options
            .names("admin")
            .flat_map(|name| [" ", name])
            .collect::<String>()
    };
    let each = |verb: &str, privileges: Privileges, option: bool, by: String| {
        let option = if option { " option" } else { "" };
        let pairs = change
            .objects
            .iter()
            .flat_map(|&id| state.kind(id).names(privileges).map(move |name| (id, name)));
        pairs
            .map(|(id, name)| format!("{verb} {name} {} {who}{option}{by}", key(state, id)))
            .collect()
    };
    match change.action {
        Action::Create(ref attributes) => {
            vec![
                attributes
                    .iter()
                    .fold(format!("role {who}"), |text, (key, value)| {
                        format!("{text} {key}={value}")
                    }),
            ]
        }
        Action::Alter {
            ref key, ref to, ..
        } => vec![format!("alter {who} {key}={}", to.as_ref().unwrap())],
        Action::Drop { .. } => vec![format!("drop {who}")],
        Action::Join { role, options, .. } => {
            vec![format!("join {} {who}{}", state.name(role), words(options))]
        }
        Action::Leave {
            role,
            grantor,
            only,
            ..
        } => {
            vec![format!(
                "leave {} {who}{}{}",
                state.name(role),
                words(only.unwrap_or_default()),
                by(grantor)
            )]
        }
        Action::Grant {
            privileges,
            with_option,
            ..
        } => each("grant", privileges, with_option, by(None)),
        Action::Revoke {
            privileges,
            option_only,
            grantor,
            ..
        } => each("revoke", privileges, option_only, by(grantor)),
        Action::Own { .. } => change
            .objects
            .iter()
            .map(|&id| format!("own {} {who}", key(state, id)))
            .collect(),
        Action::SetLevel { to, .. } => {
            let level = to.map_or("none", |level| LEVELS[level]);
            change
                .objects
                .iter()
                .map(|&id| format!("level {} {who} {level}", state.path(id)))
                .collect()
        }
        ref other => panic!("no command for {other:?}"),
    }
}
