//! A staff list in CSV, with one row for each person and group.
//!
//! Such files are saved by people and by spreadsheets. What has only one meaning is read, and what
//! could cost somebody their place in a wanted group is an error that names the line.

mod cells;
mod groups;
mod rows;
mod settings;
mod shape;
mod table;

use std::path::Path;
use std::sync::Arc;
use std::thread;

use async_trait::async_trait;
use regrant_core::backend::{Directory, Fields};
use regrant_core::{Environment, Options, Result};
use tokio::sync::oneshot;

use self::settings::Settings;
use crate::errors::{about_groups, connection_error, in_time};

pub(crate) use self::settings::KEYS;

pub(crate) fn read(fields: &mut Fields<'_>, folder: &Path) -> Option<Arc<dyn Directory>> {
    Some(Arc::new(Settings::read(fields, folder)?))
}

#[async_trait]
impl Directory for Settings {
    fn identity(&self) -> String {
        format!(
            "{}, {}, {}",
            self.written_path, self.name_column, self.group_column
        )
    }

    fn files(&self) -> Vec<&Path> {
        vec![&self.path]
    }

    async fn members(&self, groups: &[&str], options: &Options) -> Result<Vec<Vec<String>>> {
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        let reading = read_aside(&self.path, options.environment.clone());
        let reading = in_time(self.path.display(), options, reading);
        let text = reading.await.map_err(|error| about_groups(groups, error))?;
        rows::members(self, &text, groups)
    }
}

/// A pipe or a network share can block for ever. A runtime waits for its own blocking threads when
/// it shuts down, so this is a thread that nobody waits for.
async fn read_aside(path: &Path, environment: Environment) -> Result<String> {
    let (sender, receiver) = oneshot::channel();
    let owned_path = path.to_owned();
    // If the thread cannot start, the sender is dropped with it.
    let _ = thread::Builder::new().spawn(move || sender.send(environment.read_file(&owned_path)));
    match receiver.await {
        Ok(text) => text,
        Err(_) => Err(connection_error(format!(
            "no thread could read {}",
            path.display()
        ))),
    }
}
