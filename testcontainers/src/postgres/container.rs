//! Runs a server in a container.
//!
//! The container idles while the server is started inside it, so that the published port survives a
//! restart. The image needs only what the official one has: a `postgres` account, `sh`, and
//! PostgreSQL's programs on `PATH`.

use std::collections::HashMap;
use std::pin::Pin;
use std::{io, thread};

use futures_util::{Stream, StreamExt, future};
use testcontainers::bollard::Docker;
use testcontainers::bollard::container::LogOutput;
use testcontainers::bollard::errors::Error as EngineError;
use testcontainers::bollard::exec::StartExecResults;
use testcontainers::bollard::models::{ExecConfig, HostConfig, PortBinding};
use testcontainers::core::client::docker_client_instance;
use testcontainers::core::{ContainerPort, ExecCommand};
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, GenericImage, ImageExt};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::runtime::{Builder, Runtime};

use super::Error;
use super::host::{Endpoint, Finished, Host};

const PORT: u16 = 5432;
const ACCOUNT: &str = "postgres";
const FOLDER: &str = "/tmp/regrant";
/// The first process. It gives up after a minute unless a janitor has arrived.
const IDLE: &str =
    "trap exit TERM; sleep 60 & wait; while [ -e /tmp/watched ]; do sleep 3600 & wait; done";
/// Waits for its input to close, which happens however this process ends, and then stops the
/// container.
const JANITOR: &str = ": > /tmp/watched; cat; kill 1";

/// What to do when the engine does not have the image.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfMissing {
    Pull,
    Fail,
}

/// A host in a container, with a runtime of its own for talking to the engine.
pub(super) struct Container {
    /// Both are taken only by `drop`.
    runtime: Option<Runtime>,
    running: Option<Running>,
}

/// A container that has started.
struct Running {
    docker: Docker,
    container: ContainerAsync<GenericImage>,
    port: u16,
    /// Never locked: the mutex only makes the streams `Sync`.
    _janitor: std::sync::Mutex<Process>,
}

/// A process in the container, with its streams attached.
struct Process {
    id: String,
    input: Pin<Box<dyn AsyncWrite + Send>>,
    output: Output,
}

type Output = Pin<Box<dyn Stream<Item = Result<LogOutput, EngineError>> + Send>>;

impl Container {
    pub(super) fn new(image: &str, if_missing: IfMissing) -> Result<Self, Error> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let mut container = Self {
            runtime: Some(runtime),
            running: None,
        };
        container.running = Some(container.block_on(Running::start(image, if_missing))?);
        Ok(container)
    }

    /// Waits on another thread, because the caller's may belong to a runtime, where blocking on a
    /// future panics.
    fn block_on<T: Send>(
        &self,
        work: impl Future<Output = Result<T, Error>> + Send,
    ) -> Result<T, Error> {
        let runtime = self.runtime.as_ref().ok_or_else(stopped)?;
        thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join())
            .unwrap_or_else(|_| Err(Error::docker("the client panicked")))
    }
}

impl Running {
    async fn start(image: &str, if_missing: IfMissing) -> Result<Self, Error> {
        let docker = docker_client_instance().await.map_err(Error::docker)?;
        if if_missing == IfMissing::Fail {
            docker.inspect_image(image).await.map_err(Error::docker)?;
        }
        let request = parse_image(image)
            .with_entrypoint("sh")
            .with_exposed_port(ContainerPort::Tcp(PORT))
            .with_cmd(["-c", IDLE])
            .with_user(ACCOUNT)
            .with_host_config_modifier(confine);
        let container = request.start().await.map_err(Error::docker)?;
        let janitor = spawn(&docker, container.id(), "/", JANITOR, &[]).await?;
        let mut mkdir = container
            .exec(ExecCommand::new(["mkdir", "-m", "700", FOLDER]))
            .await
            .map_err(Error::docker)?;
        mkdir.stdout_to_vec().await.map_err(Error::docker)?;
        let port = container
            .get_host_port_ipv4(PORT)
            .await
            .map_err(Error::docker)?;
        Ok(Self {
            docker,
            container,
            port,
            _janitor: janitor.into(),
        })
    }

    async fn run(&self, script: &str, arguments: &[&str], bytes: &[u8]) -> Result<Finished, Error> {
        let Process {
            id,
            mut input,
            output,
        } = spawn(&self.docker, self.container.id(), FOLDER, script, arguments).await?;
        let write = async {
            // A program that fails stops reading, and its status says more than the broken pipe.
            let _: io::Result<()> =
                async { input.write_all(bytes).await.and(input.shutdown().await) }.await;
            future::pending().await
        };
        let finished = tokio::select! {
            finished = read_output(output) => finished?,
            never = write => never,
        };
        // The engine may report the exit a moment after the output ends.
        loop {
            let state = self.docker.inspect_exec(&id).await.map_err(Error::docker)?;
            if state.running != Some(true) {
                return Ok(Finished {
                    succeeded: state.exit_code == Some(0),
                    ..finished
                });
            }
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    }
}

/// Splits off an image's tag. A colon before a slash belongs to a registry's port instead.
fn parse_image(image: &str) -> GenericImage {
    match image.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => GenericImage::new(name, tag),
        _ => GenericImage::new(image, "latest"),
    }
}

/// Collects all that a process prints.
async fn read_output(mut output: Output) -> Result<Finished, Error> {
    let mut finished = Finished::default();
    while let Some(chunk) = output.next().await {
        match chunk {
            Ok(LogOutput::StdErr { message }) => finished.stderr.extend(message),
            Ok(other) => finished.stdout.extend(other.into_bytes()),
            // The engine resets the connection when input is left unread.
            Err(_) if !finished.stderr.is_empty() => break,
            Err(error) => return Err(Error::docker(error)),
        }
    }
    Ok(finished)
}

/// The superuser's password is public, so the port is published on loopback only.
fn confine(config: &mut HostConfig) {
    let loopback = PortBinding {
        host_ip: Some("127.0.0.1".to_owned()),
        host_port: None,
    };
    config.port_bindings = Some(HashMap::from([(
        format!("{PORT}/tcp"),
        Some(vec![loopback]),
    )]));
    config.publish_all_ports = Some(false);
    config.auto_remove = Some(true);
}

/// Starts a shell script in a container.
async fn spawn(
    docker: &Docker,
    id: &str,
    folder: &str,
    script: &str,
    arguments: &[&str],
) -> Result<Process, Error> {
    let mut command = vec!["sh", "-c", script, "sh"];
    command.extend(arguments);
    let config = ExecConfig {
        cmd: Some(command.into_iter().map(str::to_owned).collect()),
        working_dir: Some(folder.to_owned()),
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        ..ExecConfig::default()
    };
    let id = docker
        .create_exec(id, config)
        .await
        .map_err(Error::docker)?
        .id;
    match docker.start_exec(&id, None).await.map_err(Error::docker)? {
        StartExecResults::Attached { input, output } => Ok(Process { id, input, output }),
        StartExecResults::Detached => Err(Error::docker("the engine did not attach to a process")),
    }
}

fn stopped() -> Error {
    Error::docker("the container has stopped")
}

impl Host for Container {
    fn run(&self, script: &str, arguments: &[&str], input: &[u8]) -> Result<Finished, Error> {
        self.block_on(
            self.running
                .as_ref()
                .ok_or_else(stopped)?
                .run(script, arguments, input),
        )
    }

    fn endpoint(&self) -> Result<Endpoint, Error> {
        let client_port = self.running.as_ref().ok_or_else(stopped)?.port;
        Ok(Endpoint {
            listen_address: "0.0.0.0",
            listen_port: PORT,
            client_port,
        })
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if let Some(Running {
            container,
            _janitor,
            ..
        }) = self.running.take()
        {
            // If this fails, the janitor still ends the container.
            let _ = self.block_on(async { container.rm().await.map_err(Error::docker) });
        }
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
