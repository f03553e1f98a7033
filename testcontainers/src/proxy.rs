//! A TCP proxy on loopback that spoils chosen requests.
//!
//! It knows no protocol, so it works under TLS too. A **request** is everything that a client sends
//! on a connection before the server next speaks. Requests are counted across connections. A client
//! that pipelines can make the count differ a little between runs.
//!
//! ```
//! use regrant_testcontainers::postgres::Server;
//! use regrant_testcontainers::proxy::{Fault, Proxy};
//!
//! let server = Server::start()?;
//! let proxy = Proxy::start(server.port())?;
//! proxy.inject(5, Fault::CutAfter);
//! // Point a client at proxy.port(). After fewer than five requests, the fault still waits:
//! assert_eq!(proxy.clear_faults(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::HashMap;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::sync::oneshot;

const BUFFER_SIZE: usize = 64 * 1024;

/// What happens to a request. A cut closes both sides of its connection, and no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The server never receives it.
    CutBefore,
    /// The server receives it and starts to answer, but the client gets none of the answer.
    CutAfter,
    /// The server receives it late.
    Delay(Duration),
    /// The server never receives it, nor anything later on that connection, which stays open.
    Swallow,
}

/// Forwards one port of 127.0.0.1 to another, on a thread of its own. Dropping it closes every
/// connection.
#[derive(Debug)]
pub struct Proxy {
    port: u16,
    schedule: Arc<Mutex<Schedule>>,
    running: Option<ProxyThread>,
}

#[derive(Debug)]
struct ProxyThread {
    /// Dropping this stops the proxy.
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

/// What every connection shares: the count of requests, and what is to be done to them.
#[derive(Debug, Default)]
struct Schedule {
    requests: usize,
    /// By the number of the request that each is to hit.
    faults: HashMap<usize, Fault>,
    latency: Duration,
}

/// What is done to one request.
struct Treatment {
    delay: Duration,
    fault: Option<Fault>,
}

/// Where a connection is in its exchange.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    /// The client's next bytes begin a new request.
    Answered,
    /// A request has begun, and the server has yet to answer.
    Asking,
    /// A request has begun, and the connection is cut as soon as the server answers.
    AskingThenCut,
}

impl Proxy {
    /// Listens on a free port, and forwards to `server_port`.
    ///
    /// # Errors
    /// If no port can be opened.
    pub fn start(server_port: u16) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            TcpListener::from_std(listener)?
        };
        let schedule = Arc::default();
        runtime.spawn(accept(listener, server_port, Arc::clone(&schedule)));
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().spawn(move || drop(runtime.block_on(stopped)))?;
        Ok(Self {
            port,
            schedule,
            running: Some(ProxyThread { stop, thread }),
        })
    }

    /// The port on 127.0.0.1 that clients connect to.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// How many requests clients have begun since the start, spoiled ones included.
    pub fn requests(&self) -> usize {
        lock(&self.schedule).requests
    }

    /// Spoils the n-th request from now. The next one is 1.
    pub fn inject(&self, nth: usize, fault: Fault) {
        let mut schedule = lock(&self.schedule);
        let number = schedule.requests.saturating_add(nth);
        schedule.faults.insert(number, fault);
    }

    /// Cancels the faults that have not struck, and returns how many there were.
    pub fn clear_faults(&self) -> usize {
        lock(&self.schedule).faults.drain().count()
    }

    /// Delays every request from now on. Connections wait side by side.
    pub fn set_latency(&self, latency: Duration) {
        lock(&self.schedule).latency = latency;
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        if let Some(ProxyThread { stop, thread }) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Schedule {
    /// Counts a request, and takes its fault off the schedule.
    fn begin_request(&mut self) -> Treatment {
        self.requests += 1;
        Treatment {
            delay: self.latency,
            fault: self.faults.remove(&self.requests),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn accept(listener: TcpListener, server_port: u16, schedule: Arc<Mutex<Schedule>>) {
    loop {
        if let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, server_port, Arc::clone(&schedule)));
        }
    }
}

/// Connects one client to the server, and forwards in both directions until the connection ends.
async fn relay(
    mut client: TcpStream,
    server_port: u16,
    schedule: Arc<Mutex<Schedule>>,
) -> io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (from_client, to_client) = client.split();
    let (from_server, to_server) = server.split();
    let turn = Mutex::new(Turn::Answered);
    // A client that has finished sending may still be owed an answer, so only a failure ends the
    // relay from its side.
    tokio::select! {
        Err(error) = forward_requests(from_client, to_server, &turn, &schedule) => Err(error),
        outcome = forward_answers(from_server, to_client, &turn) => outcome,
    }
}

/// Forwards what the client sends. The first bytes after an answer begin a request, and meet its
/// fault.
async fn forward_requests(
    mut client: ReadHalf<'_>,
    mut server: WriteHalf<'_>,
    turn: &Mutex<Turn>,
    schedule: &Mutex<Schedule>,
) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_SIZE];
    while let length @ 1.. = client.read(&mut buffer).await? {
        if *lock(turn) == Turn::Answered {
            let Treatment { mut delay, fault } = lock(schedule).begin_request();
            match fault {
                Some(Fault::CutBefore) => return Err(io::ErrorKind::ConnectionAborted.into()),
                Some(Fault::Swallow) => {
                    // The client's hanging up is passed on, so that the server does not keep the
                    // session's locks.
                    tokio::io::copy(&mut client, &mut tokio::io::sink()).await?;
                    break;
                }
                Some(Fault::Delay(extra)) => delay = delay.saturating_add(extra),
                Some(Fault::CutAfter) | None => {}
            }
            // Even an empty sleep waits for the timer's next tick.
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            *lock(turn) = if fault == Some(Fault::CutAfter) {
                Turn::AskingThenCut
            } else {
                Turn::Asking
            };
        }
        server.write_all(&buffer[..length]).await?;
    }
    server.shutdown().await
}

/// Forwards what the server sends, unless it answers a request that is to be cut.
async fn forward_answers(
    mut server: ReadHalf<'_>,
    mut client: WriteHalf<'_>,
    turn: &Mutex<Turn>,
) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_SIZE];
    while let length @ 1.. = server.read(&mut buffer).await? {
        if std::mem::replace(&mut *lock(turn), Turn::Answered) == Turn::AskingThenCut {
            break;
        }
        client.write_all(&buffer[..length]).await?;
    }
    Ok(())
}
