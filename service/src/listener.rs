//! `/healthz` and `/metrics` over HTTP.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use regrant_core::{Error, ErrorKind, Result};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::metrics::Metrics;

/// Clients must not use up the file descriptors that a run needs to reach its servers.
const MOST_CLIENTS: usize = 64;
/// A client that says nothing gives up its place after this long.
const LONGEST_VISIT: Duration = Duration::from_secs(10);

/// An open port. It answers once it [serves](Self::serve).
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// Opens `address`. With port 0, the system picks one.
    pub async fn bind(address: SocketAddr) -> Result<Self> {
        let failure = |cause| {
            let message = format!("cannot listen on {address}: {cause}");
            Error::new(ErrorKind::Failed, message)
                .help("give an address of this machine, with a port that is free")
        };
        let socket = TcpListener::bind(address).await.map_err(failure)?;
        let address = socket.local_addr().map_err(failure)?;
        Ok(Self { socket, address })
    }

    /// The address that it really listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers until the future is dropped. It never ends by itself.
    pub async fn serve(mut self, metrics: Metrics) {
        tracing::info!(address = %self.address, "listening");
        let routes = Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/metrics", get(show_metrics))
            .with_state(metrics);

        // `axum::serve` limits neither the number of clients nor how long they stay.
        let mut clients = JoinSet::new();
        loop {
            // This waits out an error, such as a lack of file descriptors.
            let (stream, _peer) = axum::serve::Listener::accept(&mut self.socket).await;
            while clients.try_join_next().is_some() {}
            clients.spawn(answer(stream, routes.clone()));
            if clients.len() >= MOST_CLIENTS {
                clients.join_next().await;
            }
        }
    }
}

async fn answer(stream: TcpStream, routes: Router) {
    let connection = http1::Builder::new()
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes));
    // A client that goes away, or does not speak HTTP, is not worth a line in the log.
    let _ = tokio::time::timeout(LONGEST_VISIT, connection).await;
}

async fn show_metrics(State(metrics): State<Metrics>) -> Response {
    match metrics.text() {
        Ok(text) => ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    async fn get(address: SocketAddr, path: &str) -> String {
        let mut stream = TcpStream::connect(address).await.unwrap();
        let request = format!("GET {path} HTTP/1.1\r\nHost: test\r\n\r\n");
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        response
    }

    async fn on_a_free_port() -> Listener {
        Listener::bind(([127, 0, 0, 1], 0).into()).await.unwrap()
    }

    #[tokio::test]
    async fn it_serves_two_paths_until_it_is_dropped() {
        let listener = on_a_free_port().await;
        let address = listener.address();
        let serving = tokio::spawn(listener.serve(Metrics::new().unwrap()));
        assert!(get(address, "/healthz").await.starts_with("HTTP/1.1 200"));
        assert!(get(address, "/metrics").await.contains("version=0.0.4"));
        assert!(get(address, "/").await.starts_with("HTTP/1.1 404"));

        let taken = Listener::bind(address).await.unwrap_err();
        assert!(taken.headline().starts_with("cannot listen on 127.0.0.1:"));

        serving.abort();
        serving.await.unwrap_err();
        TcpStream::connect(address).await.unwrap_err();
    }

    #[tokio::test]
    async fn silent_clients_are_sent_away() {
        let listener = on_a_free_port().await;
        let address = listener.address();
        tokio::spawn(listener.serve(Metrics::new().unwrap()));
        let mut silent = Vec::new();
        for _ in 0..MOST_CLIENTS {
            silent.push(TcpStream::connect(address).await.unwrap());
        }

        assert!(get(address, "/healthz").await.starts_with("HTTP/1.1 200"));
        assert_eq!(silent[0].read(&mut [0]).await.unwrap(), 0);
    }
}
