//! The state that all connections and the test's handle share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::api::{self, ApiError, Endpoint, Reply, Session};
use super::faults::Schedule;
use super::store::Store;
use super::{Call, Fault};

/// The simulated controller: what it stores, what it was asked, and what is to go wrong.
pub(super) struct Controller {
    pub store: Store,
    pub endpoint: Endpoint,
    pub calls: Vec<Call>,
    pub logins: usize,
    pub faults: Schedule,
}

impl Controller {
    /// Logs a call, and returns the fault that is due for it, if any.
    pub fn receive(&mut self, call: &Call) -> Option<Fault> {
        self.calls.push(call.clone());
        self.faults.advance(&call.method)
    }

    /// Carries a call out. Faults of the connection are the server's to bring about.
    pub fn answer(&mut self, session: &mut Session, call: &Call, fault: Option<Fault>) -> Reply {
        let was_logged_in = session.is_logged_in();
        let reply = match fault {
            Some(Fault::DemandDischarge) => Ok(api::discharge_request()),
            Some(Fault::Fail { code, message }) => Err(ApiError::new(code, message)),
            Some(Fault::SucceedWithoutEffect) => {
                api::answer(&mut self.store.clone(), &self.endpoint, session, call)
            }
            _ => api::answer(&mut self.store, &self.endpoint, session, call),
        };
        if session.is_logged_in() && !was_logged_in {
            self.logins += 1;
        }
        reply
    }
}

/// A controller behind a lock. Poisoning is ignored, so that one panic does not hide behind many.
#[derive(Clone)]
pub(super) struct SharedController(Arc<Mutex<Controller>>);

impl SharedController {
    pub fn new(store: Store, endpoint: Endpoint) -> Self {
        let controller = Controller {
            store,
            endpoint,
            calls: Vec::new(),
            logins: 0,
            faults: Schedule::default(),
        };
        Self(Arc::new(Mutex::new(controller)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Controller> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
