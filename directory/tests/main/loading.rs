//! Reading a directory's keys, by way of a backend whose one target stands for the directory.

use std::path::Path;
use std::sync::{Arc, Mutex};

use regrant_core::backend::{
    AnyTarget, Backend, Context, Difference, Directory, Job, Outcome, Problems, ReadRequest,
    Rendered, Resolution, Section, Session, Snapshot, Target, Vocabulary, async_trait,
};
use regrant_core::{Options, Policy, Result};

/// The directory that `keys` make, as they would stand between `{` and `}` in a policy in `folder`.
pub fn load(keys: &str, folder: &Path) -> Result<Arc<dyn Directory>> {
    let catcher = Catcher::default();
    let text = format!("version: 1\ndirectory:\n  it: {{ {keys} }}\n");
    Policy::parse(folder.join("regrant.yaml"), text, &[&catcher])?;
    Ok(catcher.0.into_inner().unwrap().unwrap())
}

/// The JSON Schema of a policy that can have directories.
pub fn schema() -> serde_json::Value {
    Policy::schema(&[&Catcher::default()])
}

#[derive(Default)]
struct Catcher(Mutex<Option<Arc<dyn Directory>>>);

impl Backend for Catcher {
    fn key(&self) -> &'static str {
        "directory"
    }

    fn target(&self, mut section: Section<'_>) -> AnyTarget {
        *self.0.lock().unwrap() = regrant_directory::read(&mut section.fields, section.folder);
        AnyTarget::new(Unused)
    }
}

struct Unused;

#[async_trait]
impl Target for Unused {
    type Facts = ();
    type Steps = ();
    type Session = Self;

    async fn connect(&self, _: Context) -> Result<Self> {
        unreachable!()
    }

    fn vocabulary(&self, _: &()) -> Arc<Vocabulary> {
        unreachable!()
    }

    fn resolve(&self, _: &Snapshot<()>, _: &Options, _: &Problems) -> Resolution {
        unreachable!()
    }

    fn render(&self, _: &(), _: &Difference<'_>, _: &Options) -> Rendered<()> {
        unreachable!()
    }
}

#[async_trait]
impl Session for Unused {
    type Facts = ();
    type Steps = ();

    async fn read(&mut self, _: &ReadRequest) -> Result<Snapshot<()>> {
        unreachable!()
    }

    async fn apply(&mut self, _: &Job<'_>, _: &(), _: &(), _: &mut Outcome) -> Result<()> {
        unreachable!()
    }
}
