//! The handle through which a test runs, inspects and disturbs a simulator.

mod estate;
mod inspect;
mod thread;

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::time::Duration;

use thread::ServerThread;
use tokio::net::TcpListener;

use super::api::Endpoint;
use super::controller::SharedController;
use super::server::Server;
use super::{Call, Error, Fault, Options, Version, client_files, seed, tls};

const JAAS_PING_DEADLINE: Duration = Duration::from_secs(90);

/// A running controller. Dropping it closes its port and every connection.
///
/// Wherever a method takes a user, JAAS also takes `group:NAME`, `role:NAME` and
/// `ID@serviceaccount`. Levels go by their Juju names on every version: `consume`, not `consumer`.
pub struct Simulator {
    address: SocketAddr,
    ca_pem: String,
    server_name: String,
    controller: SharedController,
    _thread: ServerThread,
}

impl Simulator {
    /// Starts serving on loopback. The server has a thread of its own, so the caller may block, for
    /// instance on a child process that talks to it.
    ///
    /// # Errors
    /// If the seed is invalid or the port is taken.
    pub async fn start(options: Options) -> Result<Self, Error> {
        let store = seed::load(options.version, options.seed.as_deref())?;
        let names = options.certificate_names();
        let tls::Identity { acceptor, ca_pem } = tls::generate(&names)?;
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
        Ok(Self {
            address,
            ca_pem,
            controller,
            server_name: names.into_iter().next().unwrap_or_default(),
            _thread: ServerThread::start(server, listener).await?,
        })
    }

    /// Where it listens. The API is at `wss://ADDRESS/api`.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The certificate of the authority to trust.
    pub fn ca_pem(&self) -> &str {
        &self.ca_pem
    }

    /// A name that the server's certificate is valid for.
    pub fn server_name(&self) -> &str {
        &self.server_name
    }

    /// Writes into a Juju client's directory what `juju login` would leave there: the controller,
    /// which becomes the current one, an account with no password, and a cookie or a JAAS token.
    /// It does not check that the user may log in.
    ///
    /// # Errors
    /// If a name is invalid, a local user does not exist, or a file cannot be read or written.
    pub fn save_login(
        &self,
        juju_data: &Path,
        controller_name: &str,
        user: &str,
    ) -> Result<(), Error> {
        let controller = &mut *self.controller.lock();
        client_files::save_login(
            &mut controller.store,
            &controller.endpoint,
            juju_data,
            controller_name,
            user,
        )
        .map_err(Error::Login)
    }

    /// Treats every macaroon and token issued so far as expired. Open connections stay logged in.
    pub fn expire_logins(&self) {
        self.controller.lock().store.logins.expire();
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
