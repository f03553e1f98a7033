//! Reading a directory's keys, and keeping the directory that a policy would hold to itself.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use regrant_core::backend::{Directory, Fields};
use regrant_core::{Loader, Result};
use regrant_postgres::Postgres;

thread_local! {
    static LAST_READ: Cell<Option<Arc<dyn Directory>>> = const { Cell::new(None) };
}

/// The directory that `keys` make, as they would stand between `{` and `}` in a policy in `folder`.
pub fn load(keys: &str, folder: &Path) -> Result<Arc<dyn Directory>> {
    let text = format!("version: 1\ndirectories:\n  it: {{ {keys} }}\npostgres: {{ app: {{}} }}\n");
    loader().parse(folder.join("regrant.yaml"), text)?;
    Ok(LAST_READ.take().unwrap())
}

pub fn loader() -> Loader<'static> {
    Loader::new(&[&Postgres]).directories(read_and_keep)
}

fn read_and_keep(fields: &mut Fields<'_>, folder: &Path) -> Option<Arc<dyn Directory>> {
    let directory = regrant_directory::read(fields, folder);
    LAST_READ.set(directory.clone());
    directory
}
