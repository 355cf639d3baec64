//! The thread that talks to a server. A look-up, a connect or a handshake cannot be interrupted,
//! so the script's thread waits for this one, and walks away when it must.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use parking_lot::Mutex;
use rigline_wait::{Deadline, Stop};
use ureq::config::Config;
use ureq::http::{Request, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, AsSendBody, Error};

const LARGEST_REPLY: u64 = 64 << 20;

/// Below the idle limits of common servers, so that none closes a connection as it is being reused.
const LONGEST_IDLE: Duration = Duration::from_secs(4);

/// A request, whether it is a download, and the time that it has.
type Job = (Request<Option<Vec<u8>>>, bool, Duration);
type Outcome = Result<Response<Vec<u8>>, Error>;

pub(super) struct Worker {
    jobs: Sender<Job>,
    outcomes: Receiver<Outcome>,
}

impl Worker {
    pub fn start(is_loopback: bool, insecure: bool) -> Self {
        let (jobs, queue) = channel::<Job>();
        let (done, outcomes) = channel();
        std::thread::spawn(move || {
            let agent = agent(is_loopback, insecure);
            queue.iter().try_for_each(|(request, is_download, limit)| {
                let (head, body) = request.into_parts();
                let outcome = match body {
                    Some(body) => run(&agent, Request::from_parts(head, body), is_download, limit),
                    None => run(&agent, Request::from_parts(head, ()), is_download, limit),
                };
                done.send(outcome).ok()
            })
        });
        Self { jobs, outcomes }
    }

    /// After a `Stop`, this worker may still be busy, and must be dropped.
    pub fn send(
        &self,
        request: Request<Option<Vec<u8>>>,
        is_download: bool,
        deadline: &Deadline,
    ) -> Result<Outcome, Stop> {
        deadline.slice()?;
        drop(self.jobs.send((request, is_download, deadline.remaining())));
        loop {
            match self.outcomes.recv_timeout(deadline.slice()?) {
                Ok(outcome) => return Ok(outcome),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(Err(Error::ConnectionFailed)),
            }
        }
    }
}

/// Certificates are loaded at the first handshake, not here.
fn agent(is_loopback: bool, insecure: bool) -> Agent {
    #[allow(deprecated, reason = "the other provider takes minutes to compile")]
    let tls = TlsConfig::builder()
        .disable_verification(insecure)
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder()
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback))
        .tls_config(tls.build())
        .max_idle_age(LONGEST_IDLE)
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent("")
        .accept("")
        .accept_encoding("");
    Agent::with_parts(
        config.build(),
        DefaultConnector::new(),
        Remembering::default(),
    )
}

fn run(
    agent: &Agent,
    request: Request<impl AsSendBody>,
    is_download: bool,
    limit: Duration,
) -> Outcome {
    let request = agent.configure_request(request).timeout_global(Some(limit));
    let (head, mut body) = agent.run(request.build())?.into_parts();
    let bytes = if is_download && head.status.is_success() {
        io::copy(&mut body.as_reader(), &mut io::sink())?;
        Vec::new()
    } else if body.content_length() > Some(LARGEST_REPLY) {
        return Err(Error::BodyExceedsLimit(LARGEST_REPLY));
    } else {
        body.with_config().limit(LARGEST_REPLY).read_to_vec()?
    };
    Ok(Response::from_parts(head, bytes))
}

/// Looks a name up once. The usual resolver starts a thread for it at every request.
#[derive(Debug, Default)]
struct Remembering(Mutex<Option<(Uri, ResolvedSocketAddrs)>>);

impl Resolver for Remembering {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        let mut known = self.0.lock();
        if let Some((earlier, addresses)) = &*known
            && earlier.authority() == uri.authority()
        {
            return Ok(addresses.clone());
        }
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        *known = Some((uri.clone(), addresses.clone()));
        Ok(addresses)
    }
}
