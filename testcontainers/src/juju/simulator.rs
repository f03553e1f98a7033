//! The handle through which a test runs, inspects and disturbs a simulator.

use std::fmt;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use super::api::Endpoint;
use super::controller::SharedController;
use super::level::Level;
use super::server::Server;
use super::store::HistoryKey;
use super::{Call, Error, Fault, Object, Options, Relation, Version, seed, tls};

const JAAS_PING_DEADLINE: Duration = Duration::from_secs(90);

/// A running controller. Dropping it closes its port and every connection.
///
/// Wherever a method takes a user, JAAS also takes `group:NAME`, `role:NAME` and
/// `ID@serviceaccount`. Levels go by their Juju names on every version: `consume`, not `consumer`.
pub struct Simulator {
    address: SocketAddr,
    ca_pem: String,
    controller: SharedController,
    running: Option<ServerThread>,
}

/// The thread that serves, and the means to end it.
struct ServerThread {
    /// Dropping this stops the server.
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Simulator {
    /// Starts serving on loopback. The server has a thread of its own, so the caller may block, for
    /// instance on a child process that talks to it.
    ///
    /// # Errors
    /// If the seed is invalid or the port is taken.
    pub async fn start(options: Options) -> Result<Self, Error> {
        let store = seed::load(options.version, options.seed.as_deref())?;
        let tls::Identity { acceptor, ca_pem } = tls::generate()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port))
            .await?
            .into_std()?;
        let address = listener.local_addr()?;
        let controller = SharedController::new(
            store,
            Endpoint {
                address,
                ca_pem: ca_pem.clone(),
            },
        );
        let ping_deadline = match options.ping_deadline {
            None if options.version == Version::Jaas => Some(JAAS_PING_DEADLINE),
            given => given,
        };
        let server = Server {
            controller: controller.clone(),
            tls: acceptor,
            latency: options.latency,
            ping_deadline,
        };

        let (stop, stopped) = oneshot::channel();
        let (report, reported) = oneshot::channel();
        let thread = thread::Builder::new()
            .name("juju-simulator".into())
            .spawn(move || serve(server, listener, report, stopped))?;
        reported.await.map_err(io::Error::other)??;
        Ok(Self {
            address,
            ca_pem,
            controller,
            running: Some(ServerThread { stop, thread }),
        })
    }

    /// Where it listens. The API is at `wss://ADDRESS/api`.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The certificate to trust, under the name [`SERVER_NAME`](super::SERVER_NAME).
    pub fn ca_pem(&self) -> &str {
        &self.ca_pem
    }

    /// The requests received on all connections, in order of arrival.
    pub fn calls(&self) -> Vec<Call> {
        self.controller.lock().calls.clone()
    }

    /// How many logins have succeeded.
    pub fn logins(&self) -> usize {
        self.controller.lock().logins
    }

    /// Empties the log of calls and sets the login count to zero.
    pub fn reset_calls(&self) {
        let mut controller = self.controller.lock();
        controller.calls.clear();
        controller.logins = 0;
    }

    /// The UUID of an object, if it exists. The same seed always gives the same UUIDs.
    pub fn uuid(&self, object: &Object) -> Option<String> {
        let store = &self.controller.lock().store;
        if !store.contains(object) {
            return None;
        }
        Some(store.uuid(object).into())
    }

    /// The level stored for a user, with nothing inherited and nothing hidden. In JAAS, the highest
    /// direct tuple.
    pub fn level(&self, user: &str, object: &Object) -> Option<&'static str> {
        self.levels(user, object).pop()
    }

    /// Every level stored for a user, lowest first. Only JAAS can store more than one.
    pub fn levels(&self, user: &str, object: &Object) -> Vec<&'static str> {
        let store = &self.controller.lock().store;
        store
            .levels(&store.key(user), object)
            .into_iter()
            .map(Level::name)
            .collect()
    }

    /// Everyone with a stored level on an object, in order of name.
    pub fn grants(&self, object: &Object) -> Vec<(String, &'static str)> {
        let store = &self.controller.lock().store;
        let mut grants = Vec::new();
        for held in store.grants(object) {
            grants.push((held.holder.into(), held.level.name()));
        }
        grants
    }

    /// Stores exactly this level, or none, past every guard. Like any change, it enters the history
    /// and can suspend relations.
    ///
    /// # Errors
    /// If the object, the level or a local user does not exist.
    pub fn set_level(&self, user: &str, object: &Object, level: Option<&str>) -> Result<(), Error> {
        self.controller
            .lock()
            .store
            .assign(user, object, level)
            .map_err(Error::Access)
    }

    /// Makes a live relation from a user's model to an offer.
    ///
    /// # Errors
    /// If the offer or a local user does not exist.
    pub fn relate(&self, user: &str, offer: &Object) -> Result<(), Error> {
        let store = &mut self.controller.lock().store;
        if !matches!(offer, Object::Offer(_)) || !store.contains(offer) {
            return Err(Error::Access(format!("there is no offer {}", offer.name())));
        }
        let user = store.holder_key(user).map_err(Error::Access)?;
        store.relate(user, offer);
        Ok(())
    }

    /// Whether the user exists and is disabled.
    pub fn is_disabled(&self, user: &str) -> bool {
        let store = &self.controller.lock().store;
        store.is_disabled(&store.key(user))
    }

    /// The relations that have been suspended, in order of offer.
    pub fn suspended_relations(&self) -> Vec<Relation> {
        let store = &self.controller.lock().store;
        let mut suspended = Vec::new();
        for offer in store.all("offer") {
            for relation in store.relations(offer) {
                if relation.suspended {
                    suspended.push(relation.clone());
                }
            }
        }
        suspended
    }

    /// Every value that [`level`](Self::level) has had since the start or the last reset, ending
    /// with the present one.
    pub fn history(&self, user: &str, object: &Object) -> Vec<Option<&'static str>> {
        let store = &self.controller.lock().store;
        let key = HistoryKey {
            holder: store.key(user),
            object: object.clone(),
        };
        let levels = match store.history.get(&key) {
            Some(history) => history.clone(),
            None => vec![store.stored_level(&key.holder, object)],
        };
        levels.iter().map(|level| level.map(Level::name)).collect()
    }

    /// Each user and object whose level has changed since the start or the last reset.
    pub fn changed(&self) -> Vec<(String, Object)> {
        let store = &self.controller.lock().store;
        let mut changed = Vec::new();
        for key in store.history.keys() {
            changed.push((key.holder.clone(), key.object.clone()));
        }
        changed
    }

    /// Starts every history again from the present level.
    pub fn reset_history(&self) {
        self.controller.lock().store.history.clear();
    }

    /// Spoils the `nth` request from now, once. The next request is 1; logins count, and pings do
    /// not.
    pub fn inject(&self, nth: usize, fault: Fault) {
        self.controller.lock().faults.add(None, nth, fault);
    }

    /// Spoils the `nth` call of one method from now, once.
    pub fn inject_on(&self, method: &str, nth: usize, fault: Fault) {
        self.controller.lock().faults.add(Some(method), nth, fault);
    }

    /// Cancels the faults that have not happened yet.
    pub fn clear_faults(&self) {
        self.controller.lock().faults.clear();
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Simulator")
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        if let Some(ServerThread { stop, thread }) = self.running.take() {
            drop(stop);
            // Waiting means that the port is free as soon as the handle is gone.
            let _ = thread.join();
        }
    }
}

/// The simulator's thread: reports whether serving began, and serves until it is told to stop.
fn serve(
    server: Server,
    listener: std::net::TcpListener,
    report: oneshot::Sender<io::Result<()>>,
    stopped: oneshot::Receiver<()>,
) {
    match build_runtime(server, listener) {
        Ok(runtime) => {
            let _ = report.send(Ok(()));
            let _ = runtime.block_on(stopped);
        }
        Err(error) => {
            let _ = report.send(Err(error));
        }
    }
}

/// A runtime that serves for as long as something blocks on it.
fn build_runtime(server: Server, listener: std::net::TcpListener) -> io::Result<Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
    runtime.spawn(server.run(listener));
    Ok(runtime)
}
