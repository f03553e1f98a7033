//! A backend for a wiki that keeps its permissions as files: `FOLDER/SPACE/USER` holds that user's level.
//!
//! ```
//! let text = "
//! version: 1
//! wiki:
//!   intranet:
//!     folder: permissions
//!     ignore: [backup]
//!     spaces:
//!       handbook: { edit: [alice], view: [bob] }
//! ";
//! regrant_core::Policy::parse("regrant.yaml", text, &[&regrant_examples::wiki::Wiki])?;
//! # Ok::<(), regrant_core::Error>(())
//! ```

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use regrant_core::backend::{
    Action, Backend, Batch, Change, Context, Difference, Entry, Job, Kind, KindId, Object, Outcome,
    Place, Privileges, Problem, Problems, Script, Section, Session, Spanned, State, Statement,
    Target, Vocabulary, Wanted, async_trait,
};
use regrant_core::{Error, ErrorKind, Result, Status};

const SPACE: KindId = KindId(0);
const LEVELS: &[&str] = &["view", "edit", "manage"];

/// The backend for the targets under a policy's `wiki` key.
#[derive(Clone, Copy, Debug)]
pub struct Wiki;

/// One target's section. A listed space has exactly the listed users, and those in `ignore`.
#[derive(Default)]
struct Rules {
    folder: PathBuf,
    ignore: Vec<String>,
    offboarded: Vec<Spanned<String>>,
    spaces: Vec<Space>,
}

struct Space {
    name: Spanned<String>,
    levels: Vec<(Spanned<String>, usize)>,
}

fn owned(text: Spanned<&str>) -> Spanned<String> {
    Spanned {
        value: text.value.to_owned(),
        span: text.span,
    }
}

impl Backend for Wiki {
    fn key(&self) -> &'static str {
        "wiki"
    }

    // The core reports the keys that nobody asks for here as unknown.
    fn target(&self, mut section: Section<'_>) -> Arc<dyn Target> {
        let (problems, mut rules) = (section.fields.problems(), Rules::default());
        let folder = section
            .fields
            .require("folder")
            .and_then(|node| node.text(problems));
        rules.folder = section.folder.join(folder.unwrap_or_default());
        rules.ignore.extend(
            section
                .fields
                .texts("ignore")
                .into_iter()
                .flatten()
                .map(|user| user.value.to_owned()),
        );
        rules
            .offboarded
            .extend(section.accounts.offboarded().map(owned));
        for (name, node) in section
            .fields
            .get("spaces")
            .into_iter()
            .flat_map(|node| node.entries(problems))
        {
            let (mut fields, mut levels) = (node.fields("a space", problems), Vec::new());
            for (level, key) in LEVELS.iter().enumerate() {
                let listed = fields.texts(key).into_iter().flatten();
                for user in listed.flat_map(|text| {
                    section
                        .accounts
                        .group(&text, problems)
                        .unwrap_or(vec![text])
                }) {
                    if user.value.starts_with('.') || user.value.contains(['/', '\\']) {
                        problems.error(Problem::new(
                            user.span,
                            "a user's name must be a plain file name",
                        ));
                    }
                    levels.push((owned(user), level));
                }
            }
            rules.spaces.push(Space {
                name: owned(name),
                levels,
            });
        }
        Arc::new(Site(Arc::new(rules)))
    }
}

struct Site(Arc<Rules>);

struct Login {
    rules: Arc<Rules>,
    context: Context,
}

#[async_trait]
impl Target for Site {
    async fn connect(&self, context: Context) -> Result<Box<dyn Session>> {
        Ok(Box::new(Login {
            rules: self.0.clone(),
            context,
        }))
    }
}

#[async_trait]
impl Session for Login {
    async fn read(&mut self) -> Result<State> {
        let folder = &self.rules.folder;
        read(folder).map_err(|cause| {
            Error::new(
                ErrorKind::Connection,
                format!("cannot read {}: {cause}", folder.display()),
            )
        })
    }

    fn wanted(&self, state: &mut State, problems: &Problems) -> Wanted {
        let mut wanted = Wanted::default();
        let ignored: Vec<_> = self
            .rules
            .ignore
            .iter()
            .map(|user| state.intern(user))
            .collect();
        self.rules
            .offboarded
            .iter()
            .for_each(|user| wanted.offboard(state.intern(&user.value), user.span));
        for Space { name, levels } in &self.rules.spaces {
            let Some(space) = state.find(None, SPACE, &name.value) else {
                problems.error(Problem::new(
                    name.span,
                    format!("there is no space `{}`", name.value),
                ));
                continue;
            };
            wanted.make_exclusive(space, None, &ignored, name.span);
            // The last level given wins, which is the highest.
            for (user, level) in levels {
                wanted.set_level(space, state.intern(&user.value), Some(*level), user.span);
            }
        }
        wanted
    }

    fn script(&self, difference: &Difference<'_>) -> Script {
        let statements = writes(difference.before, difference.changes).map(
            |(change, file, level)| match level {
                Some(level) => Statement::new(format!("write {level} to {file:?}"), [change]),
                None => Statement::new(format!("delete {file:?}"), [change]),
            },
        );
        let mut script = Script::new("#");
        script
            .batches
            .push(Batch::new("files", statements.collect()));
        script
    }

    async fn apply(&mut self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
        for (at, (_, file, level)) in writes(job.before, job.changes).enumerate() {
            self.context.options.stop.check()?;
            let path = self.rules.folder.join(&file);
            let result =
                level.map_or_else(|| fs::remove_file(&path), |level| replace(&path, level));
            outcome.mark(
                0,
                at,
                if result.is_ok() {
                    Status::Done
                } else {
                    Status::Failed
                },
            );
            result.map_err(|cause| {
                // After a conflict the core reads again, and goes on with what is still needed.
                let kind = if cause.kind() == io::ErrorKind::NotFound {
                    ErrorKind::Conflict
                } else {
                    ErrorKind::Failed
                };
                Error::new(kind, format!("cannot change {}: {cause}", file.display()))
            })?;
        }
        outcome.prove(job, 0..job.changes.len(), &self.read().await?)
    }
}

fn read(folder: &Path) -> io::Result<State> {
    let mut kind = Kind::new("space", "spaces", Place::Standalone, LEVELS);
    (kind.is_ladder(), kind.has_owner) = (true, false);
    let mut vocabulary = Vocabulary::default();
    vocabulary.kinds.push(kind);
    let mut state = State::new(Arc::new(vocabulary));
    (state.description, state.identity) = (
        "wiki".to_owned(),
        folder.canonicalize()?.display().to_string(),
    );
    for name in names_in(folder)? {
        let mut entries = Vec::new();
        for user in names_in(&folder.join(&name))? {
            let level = fs::read_to_string(folder.join(&name).join(&user))?;
            // What is not understood must never pass for no access.
            let unknown = || io::Error::other(format!("{name}/{user} holds no known level"));
            let level = LEVELS
                .iter()
                .position(|known| *known == level.trim())
                .ok_or_else(unknown)?;
            entries.push(Entry::new(
                state.add_principal(&user),
                Privileges::one(level),
            ));
        }
        let mut space = Object::new(SPACE, None, &name);
        space.acl = state.add_acl(entries);
        state.add_object(space);
    }
    Ok(state)
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let names =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    names
        .filter(|name| !name.as_ref().is_ok_and(|name| name.starts_with('.')))
        .collect()
}

/// Each file to write or delete, with the place of its change in the plan.
fn writes<'a>(
    state: &'a State,
    changes: &'a [Change],
) -> impl Iterator<Item = (usize, PathBuf, Option<&'static str>)> {
    changes.iter().enumerate().flat_map(move |(at, change)| {
        change.objects.iter().filter_map(move |&space| {
            let Action::SetLevel { to, .. } = change.action else {
                return None;
            };
            let file = Path::new(state.object(space).name()).join(state.name(change.principal));
            Some((at, file, to.map(|level| LEVELS[level])))
        })
    })
}

/// By way of another file, so that the user is at no moment without a level.
fn replace(path: &Path, level: &str) -> io::Result<()> {
    let draft = path.with_file_name(format!(".{}", std::process::id()));
    fs::write(&draft, level)?;
    fs::rename(draft, path)
}
