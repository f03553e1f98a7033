//! The state that all connections and the test's handle share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::Fault;
use super::api::{self, Endpoint, Reply, Session};
use super::estate::Estate;
use super::faults::Schedule;

/// A request that the simulator received, whether or not it was answered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The facade, such as `ApplicationOffers`.
    pub facade: String,
    /// The facade's version.
    pub version: u64,
    /// The method, such as `ModifyOfferAccess`.
    pub method: String,
    /// The parameters exactly as sent, credentials included; `null` if there were none.
    pub params: Value,
}

pub(super) struct Controller {
    pub estate: Estate,
    pub endpoint: Endpoint,
    pub calls: Vec<Call>,
    pub logins: usize,
    pub faults: Schedule,
}

impl Controller {
    pub fn receive(&mut self, call: &Call) -> Option<Fault> {
        self.calls.push(call.clone());
        self.faults.advance(&call.method)
    }

    pub fn answer(&mut self, session: &mut Session, call: &Call, fault: Option<Fault>) -> Reply {
        let was_logged_in = session.is_logged_in();
        let reply = match fault {
            Some(Fault::DemandDischarge) => Ok(api::discharge_request()),
            Some(Fault::SucceedWithoutEffect) => {
                api::answer(&mut self.estate.clone(), &self.endpoint, session, call)
            }
            _ => api::answer(&mut self.estate, &self.endpoint, session, call),
        };
        self.logins += usize::from(session.is_logged_in() && !was_logged_in);
        reply
    }
}

#[derive(Clone)]
pub(super) struct Shared(Arc<Mutex<Controller>>);

impl Shared {
    pub fn new(estate: Estate, endpoint: Endpoint) -> Self {
        let controller = Controller {
            estate,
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
