//! The handle through which a test runs, inspects and disturbs a simulator.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::api::Endpoint;
use super::controller::Shared;
use super::level::Level;
use super::server::Server;
use super::{Call, Error, Fault, Object, Options, Relation, Version, seed, tls};

const JAAS_PING_DEADLINE: Duration = Duration::from_secs(90);

/// A running controller. Dropping it closes its port and every connection.
///
/// Wherever a method takes a user, JAAS also takes `group:NAME`, `role:NAME` and `ID@serviceaccount`. Levels go by
/// their Juju names on every version: `consume`, not `consumer`.
pub struct Simulator {
    address: SocketAddr,
    ca_pem: String,
    controller: Shared,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Simulator {
    /// Starts serving on loopback. The server has a thread of its own, so the caller may block, for instance on a
    /// child process that talks to it.
    ///
    /// # Errors
    /// If the seed is invalid or the port is taken.
    pub async fn start(options: Options) -> Result<Self, Error> {
        let estate = seed::load(options.version, options.seed.as_deref())?;
        let (tls, ca_pem) = tls::generate()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port))
            .await?
            .into_std()?;
        let address = listener.local_addr()?;
        let controller = Shared::new(
            estate,
            Endpoint {
                address,
                ca_pem: ca_pem.clone(),
            },
        );
        let ping_deadline = options
            .ping_deadline
            .or((options.version == Version::Jaas).then_some(JAAS_PING_DEADLINE));
        let server = Server {
            controller: controller.clone(),
            tls,
            latency: options.latency,
            ping_deadline,
        };

        let (stop, stopped) = oneshot::channel();
        let (report, reported) = oneshot::channel();
        let thread = thread::Builder::new()
            .name("juju-simulator".into())
            .spawn(move || {
                let prepare = || -> std::io::Result<_> {
                    let runtime = tokio::runtime::Builder::new_current_thread()
                        .enable_all()
                        .build()?;
                    let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
                    runtime.spawn(server.run(listener));
                    Ok(runtime)
                };
                match prepare() {
                    Ok(runtime) => {
                        let _ = report.send(Ok(()));
                        let _ = runtime.block_on(stopped);
                    }
                    Err(error) => drop(report.send(Err(error))),
                }
            })?;
        reported.await.map_err(std::io::Error::other)??;
        Ok(Self {
            address,
            ca_pem,
            controller,
            running: Some((stop, thread)),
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
        let estate = &self.controller.lock().estate;
        estate.contains(object).then(|| estate.uuid(object).into())
    }

    /// The level stored for a user, with nothing inherited and nothing hidden. In JAAS, the highest direct tuple.
    pub fn level(&self, user: &str, object: &Object) -> Option<&'static str> {
        self.levels(user, object).pop()
    }

    /// Every level stored for a user, lowest first. Only JAAS can store more than one.
    pub fn levels(&self, user: &str, object: &Object) -> Vec<&'static str> {
        let estate = &self.controller.lock().estate;
        estate
            .levels(&estate.key(user), object)
            .into_iter()
            .map(Level::name)
            .collect()
    }

    /// Everyone with a stored level on an object, in order of name.
    pub fn grants(&self, object: &Object) -> Vec<(String, &'static str)> {
        self.controller
            .lock()
            .estate
            .grants(object)
            .map(|(user, level)| (user.into(), level.name()))
            .collect()
    }

    /// Stores exactly this level, or none, past every guard. Like any change, it enters the history and can suspend
    /// relations.
    ///
    /// # Errors
    /// If the object, the level or a local user does not exist.
    pub fn set_level(&self, user: &str, object: &Object, level: Option<&str>) -> Result<(), Error> {
        self.controller
            .lock()
            .estate
            .assign(user, object, level)
            .map_err(Error::Access)
    }

    /// Makes a live relation from a user's model to an offer.
    ///
    /// # Errors
    /// If the offer or a local user does not exist.
    pub fn relate(&self, user: &str, offer: &Object) -> Result<(), Error> {
        let estate = &mut self.controller.lock().estate;
        if !matches!(offer, Object::Offer(_)) || !estate.contains(offer) {
            return Err(Error::Access(format!("there is no offer {}", offer.name())));
        }
        let user = estate.admit(user).map_err(Error::Access)?;
        estate.relate(user, offer);
        Ok(())
    }

    /// Whether the user exists and is disabled.
    pub fn is_disabled(&self, user: &str) -> bool {
        let estate = &self.controller.lock().estate;
        estate.is_disabled(&estate.key(user))
    }

    /// The relations that have been suspended, in order of offer.
    pub fn suspended_relations(&self) -> Vec<Relation> {
        let estate = &self.controller.lock().estate;
        let relations = estate
            .all("offer")
            .flat_map(|offer| estate.relations(offer));
        relations
            .filter(|relation| relation.suspended)
            .cloned()
            .collect()
    }

    /// Every value that [`level`](Self::level) has had since the start or the last reset, ending with the present one.
    pub fn history(&self, user: &str, object: &Object) -> Vec<Option<&'static str>> {
        let estate = &self.controller.lock().estate;
        let user = estate.key(user);
        let unchanged = [estate.stored(&user, object)];
        let levels = estate
            .history
            .get(&(user, object.clone()))
            .map_or(&unchanged[..], Vec::as_slice);
        levels.iter().map(|level| level.map(Level::name)).collect()
    }

    /// Each user and object whose level has changed since the start or the last reset.
    pub fn changed(&self) -> Vec<(String, Object)> {
        self.controller
            .lock()
            .estate
            .history
            .keys()
            .cloned()
            .collect()
    }

    /// Starts every history again from the present level.
    pub fn reset_history(&self) {
        self.controller.lock().estate.history.clear();
    }

    /// Spoils the `nth` request from now, once. The next request is 1; logins count, and pings do not.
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
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // Waiting means that the port is free as soon as the handle is gone.
            let _ = thread.join();
        }
    }
}
