//! The thread on which a simulator serves.

use std::io;
use std::thread::{self, JoinHandle};

use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use crate::juju::server::Server;

/// A thread that serves until this is dropped.
pub(super) struct ServerThread {
    /// Dropping this stops the server.
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl ServerThread {
    pub async fn start(server: Server, listener: std::net::TcpListener) -> io::Result<Self> {
        let (stop, stopped) = oneshot::channel();
        let (report, reported) = oneshot::channel();
        let thread = thread::Builder::new()
            .name("juju-simulator".into())
            .spawn(move || serve(server, listener, report, stopped))?;
        reported.await.map_err(io::Error::other)??;
        Ok(Self {
            stop: Some(stop),
            thread: Some(thread),
        })
    }
}

impl Drop for ServerThread {
    fn drop(&mut self) {
        drop(self.stop.take());
        if let Some(thread) = self.thread.take() {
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
