//! Reading policies.

mod errors;
mod forms;
mod keys;
mod limits;
mod sealed;
mod templates;

use regrant_core::{Policy, Result};

use crate::memory::World;

/// Writes the files into a new folder and loads the first. An error is given as text, without the
/// folder.
fn load(world: &World, files: &[(&str, impl AsRef<[u8]>)]) -> Result<Policy, String> {
    // Characters that mean something in a pattern must not, in the policy's own folder.
    let folder = tempfile::Builder::new()
        .prefix("policy [1]*")
        .tempdir()
        .unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let loaded = Policy::load(folder.path().join(files[0].0), &[&world.backend()]);
    loaded.map_err(|error| {
        error
            .to_string()
            .replace(&format!("{}/", folder.path().display()), "")
    })
}
