//! The REST calls of the Agones sidecar: ready, health, allocate and shutdown.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{Error, Host};

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
const CALL_TIMEOUT: Duration = Duration::from_secs(2);
/// The sidecar may start after the server does.
const START_TIMEOUT: Duration = Duration::from_secs(60);
const START_PAUSE: Duration = Duration::from_millis(200);
/// The states that come before `Ready`.
const STARTING: [&str; 5] = ["PortAllocation", "Creating", "Starting", "Scheduled", "RequestReady"];
const HEALTH_INTERVAL: Duration = Duration::from_secs(1);
const MAX_ANSWER_BYTES: u64 = 1 << 20;

/// The sidecar in this server's pod, which is always on loopback. Each call blocks for up to 2 s.
///
/// The sidecar answers a call before the state has changed, and a later call replaces a change that
/// is still pending. So wait for [`game_server`](Self::game_server) to show one state before asking for the next.
#[derive(Clone, Debug)]
pub struct Agones {
    agent: ureq::Agent,
    port: u16,
}

/// What Agones knows about this server.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct GameServer {
    /// Its name in Kubernetes.
    pub name: String,
    /// Such as `Ready` or `Allocated`.
    pub state: String,
    /// Its node's address.
    pub address: String,
    /// The ports there, by name.
    pub ports: BTreeMap<String, u16>,
}

impl Agones {
    /// The sidecar on this port.
    pub fn new(port: u16) -> Self {
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
        Self { agent: config.timeout_global(Some(CALL_TIMEOUT)).build().into(), port }
    }

    /// The one that `AGONES_SDK_HTTP_PORT` names, or `None` outside Agones, where that is not set.
    pub fn from_env() -> Result<Option<Self>, Error> {
        let Some(text) = std::env::var_os(PORT_VARIABLE) else { return Ok(None) };
        let cause = format!("{text:?} is not a port");
        let port = text.to_str().and_then(|text| text.trim().parse().ok());
        port.map(|port| Some(Self::new(port)))
            .ok_or(Error::Setting { place: PORT_VARIABLE.into(), cause })
    }

    /// Says that the server can take players.
    pub fn ready(&self) -> Result<(), Error> {
        self.post("ready")
    }

    /// Says that it is alive.
    pub fn health(&self) -> Result<(), Error> {
        self.post("health")
    }

    /// Says that it is in use, so that no scaling or update deletes it.
    pub fn allocate(&self) -> Result<(), Error> {
        self.post("allocate")
    }

    /// Says that it has finished.
    pub fn shutdown(&self) -> Result<(), Error> {
        self.post("shutdown")
    }

    /// Asks what it is, and where.
    pub fn game_server(&self) -> Result<GameServer, Error> {
        let url = self.url("gameserver");
        let get = || -> hecaton::Result<Value> {
            let mut body = self.agent.get(&url).call()?.into_body();
            Ok(serde_json::from_slice(&body.with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?)?)
        };
        let found = get().map_err(|cause| failure(&url, cause))?;
        // A field that has its default may be left out.
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let port =
            |port: &Value| Some((text(&port["name"]), port["port"].as_u64()?.try_into().ok()?));
        let status = &found["status"];
        Ok(GameServer {
            name: text(&found["object_meta"]["name"]),
            state: text(&status["state"]),
            address: text(&status["address"]),
            ports: status["ports"].as_array().into_iter().flatten().filter_map(port).collect(),
        })
    }

    /// Says that `host` is ready, and waits up to a minute for the sidecar and for Agones to agree.
    /// From then on, each second in which it [is healthy](Host::check_health) is reported.
    pub fn attend(&self, host: &Host) -> Result<Lifecycle, Error> {
        let start = Instant::now();
        while let Err(error) = self.ready() {
            if start.elapsed() > START_TIMEOUT || host.wait(START_PAUSE) {
                return Err(error);
            }
        }
        let (sidecar, watched, (stop, stopped)) = (self.clone(), host.clone(), mpsc::channel());
        let report = move || {
            // Each fault is logged once. At first the zones may not have ticked yet, which needs no warning.
            let mut known = watched.check_health().err().map(|fault| fault.to_string());
            loop {
                let fault = watched.check_health().err().map(|fault| fault.to_string());
                match &fault {
                    None => sidecar.health().unwrap_or_else(|error| tracing::warn!("{error}")),
                    Some(_) if fault == known => {}
                    Some(fault) => tracing::warn!("Agones hears of no health, because {fault}"),
                }
                known = fault;
                if stopped.recv_timeout(HEALTH_INTERVAL) != Err(RecvTimeoutError::Timeout) {
                    return sidecar.shutdown().unwrap_or_else(|error| tracing::warn!("{error}"));
                }
            }
        };
        let thread = std::thread::Builder::new().name("agones".into()).spawn(report);
        let thread =
            thread.map_err(|cause| Error::System(format!("cannot start a thread: {cause}")))?;
        // A server that is allocated sooner may never get its address.
        let is_starting = |own: GameServer| STARTING.contains(&&*own.state);
        while self.game_server().is_ok_and(is_starting) && start.elapsed() < START_TIMEOUT {
            if host.wait(START_PAUSE) {
                break;
            }
        }
        Ok(Lifecycle(Some((stop, thread))))
    }

    fn url(&self, call: &str) -> String {
        format!("http://127.0.0.1:{}/{call}", self.port)
    }

    fn post(&self, call: &str) -> Result<(), Error> {
        let url = self.url(call);
        let sent = self.agent.post(&url).content_type("application/json").send("{}");
        sent.map(drop).map_err(|cause| failure(&url, cause))
    }
}

fn failure(url: &str, cause: impl ToString) -> Error {
    Error::Sidecar { url: url.into(), cause: cause.to_string() }
}

/// Reports health until it is dropped, and then shutdown. Drop it after the last save.
#[derive(Debug)]
pub struct Lifecycle(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Drop for Lifecycle {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
