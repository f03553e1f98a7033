//! Cancelling a running statement.
//!
//! Like libpq, this sends the request and then waits for the other side to hang up. The driver on
//! its own would hang up first, and PgBouncer would then drop the request.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_postgres::config::Host;
use tokio_postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres::{CancelToken, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

/// Sends the request on a new socket. `config` is that of the open connection, so it names one
/// host.
pub(super) async fn request(
    token: CancelToken,
    config: &Config,
    connector: MakeRustlsConnect,
) -> io::Result<()> {
    match config.get_hosts() {
        [Host::Tcp(name)] => {
            if let [address] = config.get_hostaddrs()
                && let [port] = config.get_ports()
            {
                let socket = TcpStream::connect((*address, *port)).await?;
                return send(token, socket, name, connector).await;
            }
        }
        #[cfg(unix)]
        [Host::Unix(folder)] => {
            if config.get_hostaddrs().is_empty()
                && let [port] = config.get_ports()
            {
                let path = folder.join(format!(".s.PGSQL.{port}"));
                let socket = tokio::net::UnixStream::connect(path).await?;
                return send(token, socket, "", connector).await;
            }
        }
        _ => {}
    }
    token
        .cancel_query(connector)
        .await
        .map_err(io::Error::other)
}

async fn send<S>(
    token: CancelToken,
    socket: S,
    name: &str,
    mut connector: MakeRustlsConnect,
) -> io::Result<()>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let tls = MakeTlsConnect::<WaitForPeer<S>>::make_tls_connect(&mut connector, name)
        .map_err(io::Error::other)?;
    token
        .cancel_query_raw(WaitForPeer(socket), WaitForPeer(tls))
        .await
        .map_err(io::Error::other)
}

/// A stream whose shutdown waits for the peer's, or a TLS connector that makes such a stream.
struct WaitForPeer<T>(T);

impl<S, T> TlsConnect<S> for WaitForPeer<T>
where
    T: TlsConnect<S, Future: Send + 'static>,
{
    type Stream = WaitForPeer<T::Stream>;
    type Error = T::Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Stream, T::Error>> + Send>>;

    fn connect(self, stream: S) -> Self::Future {
        let handshake = self.0.connect(stream);
        Box::pin(async { handshake.await.map(WaitForPeer) })
    }
}

impl<S: TlsStream + Unpin> TlsStream for WaitForPeer<S> {
    fn channel_binding(&self) -> ChannelBinding {
        self.0.channel_binding()
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for WaitForPeer<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for WaitForPeer<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_flush(context))?;
        // Nothing is ever sent in reply, so the first read ends when the peer hangs up.
        self.poll_read(context, &mut ReadBuf::new(&mut [0]))
    }
}
