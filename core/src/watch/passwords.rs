//! Noticing that a role's password has been replaced in its variable or file.
//!
//! Few logins can read a stored password, so a plan mostly cannot tell that it is out of date. A
//! watch has seen the earlier value, and so can. It sets none that it has not seen change: the first
//! value may be one that its owner replaced on the server long ago.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};

use crate::environment::Environment;
use crate::plan::TargetPlan;
use crate::policy::NamedTarget;

/// The SHA-256 of each role's password. It never leaves the process.
type Hashes = BTreeMap<String, [u8; 32]>;

/// The passwords that one target's roles are taken to have. Its clones are the same.
#[derive(Clone, Default)]
pub(super) struct KnownPasswords(Arc<Mutex<Hashes>>);

/// The passwords that have been replaced, and not yet set.
#[derive(Default)]
pub(super) struct Rotation(Hashes);

impl Rotation {
    pub fn roles(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }
}

impl KnownPasswords {
    /// Reads the passwords that `plan` wants, and notes those that are seen for the first time.
    pub fn compare(
        &self,
        target: &NamedTarget,
        plan: &TargetPlan,
        environment: &Environment,
    ) -> Rotation {
        let sources = target.target.erased().passwords();
        let state = plan.before();
        let mut known = self.lock();
        let mut earlier = std::mem::take(&mut *known);
        let mut rotation = Rotation::default();
        for (id, attributes) in plan.diff.wanted.attributes() {
            // To set the login's own would lock the watch out.
            let Some(source) = sources
                .among(attributes)
                .filter(|_| Some(id) != state.login)
            else {
                continue;
            };
            let role = state.name(id);
            let stated = source.read(environment).ok();
            let stated = stated.map(|password| Sha256::digest(password.expose_secret()).into());
            // A role that is yet to be created gets whichever is stated then.
            let old = earlier.remove(role).filter(|_| state.principal(id).exists);
            if let (Some(old), Some(stated)) = (old, stated)
                && old != stated
            {
                rotation.0.insert(role.to_owned(), stated);
            }
            if let Some(hash) = old.or(stated) {
                known.insert(role.to_owned(), hash);
            }
        }
        rotation
    }

    pub fn note_as_set(&self, rotation: Rotation) {
        self.lock().extend(rotation.0);
    }

    fn lock(&self) -> MutexGuard<'_, Hashes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
