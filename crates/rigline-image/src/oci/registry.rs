//! Pulls from a registry, as in the OCI distribution specification.

use std::io::Read;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use oci_spec::distribution::Reference;
use rigline_wait::Deadline;
use serde::Deserialize;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::manifest::Blob;
use super::store::read_document;
use super::{ContainerFault, auth, digest};
use crate::Error;

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";

const MAX_REDIRECTS: usize = 10;

/// How long a server may stay silent. A cancelled pull notices no later than this.
const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_REQUEST: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Registry {
    reference: Reference,
    is_local: bool,
    docker_config: Option<PathBuf>,
    agent: Agent,
    /// The header that last satisfied the registry.
    authorization: Mutex<Option<String>>,
}

impl Registry {
    pub fn new(name: &str, docker_config: Option<&Path>) -> Result<Self, ContainerFault> {
        let bad = |reason: String| ContainerFault::BadReference {
            name: name.into(),
            reason,
        };
        let reference = name
            .trim_start_matches("docker://")
            .parse::<Reference>()
            .map_err(|e| bad(e.to_string()))?;
        let host = reference
            .resolve_registry()
            .parse::<Uri>()
            .map_err(|e| bad(e.to_string()))?;
        let is_local = is_loopback(&host);
        #[allow(deprecated, reason = "the other provider takes minutes to compile")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(PATIENCE))
            .timeout_per_read(Some(PATIENCE))
            .user_agent("rigline");
        Ok(Self {
            reference,
            is_local,
            docker_config: docker_config.map(Into::into),
            agent: config.build().into(),
            authorization: Mutex::default(),
        })
    }

    /// The manifest or index that the reference names.
    pub fn top_manifest(&self, deadline: &Deadline) -> Result<Vec<u8>, Error> {
        let pinned = self.reference.digest();
        let name = pinned.or(self.reference.tag()).unwrap_or("latest");
        let response = self.get(&format!("manifests/{name}"), deadline)?;
        let expected = pinned
            .or(header(&response, "docker-content-digest"))
            .map(str::parse);
        let document = read_document(response.into_body().into_reader(), name.as_ref(), deadline)?;
        if let Some(expected) = expected {
            digest::check(&document, &expected.map_err(ContainerFault::malformed)?)?;
        }
        Ok(document)
    }

    pub fn open(&self, blob: &Blob, deadline: &Deadline) -> Result<impl Read + use<>, Error> {
        let kind = if blob.is_manifest {
            "manifests"
        } else {
            "blobs"
        };
        let digest = blob
            .digest
            .as_ref()
            .ok_or(ContainerFault::malformed("a part has no digest"))?;
        Ok(self
            .get(&format!("{kind}/{digest}"), deadline)?
            .into_body()
            .into_reader())
    }

    fn get(&self, path: &str, deadline: &Deadline) -> Result<Response<Body>, Error> {
        let scheme = if self.is_local { "http" } else { "https" };
        let (host, repository) = (
            self.reference.resolve_registry(),
            self.reference.repository(),
        );
        let url = format!("{scheme}://{host}/v2/{repository}/{path}");
        let mut authorization = self
            .authorization
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let mut response = self.follow(&url, &[], authorization.as_deref(), deadline)?;
        if response.status() == 401 {
            *authorization = self.log_in(
                header(&response, "www-authenticate").unwrap_or(""),
                deadline,
            )?;
            response = self.follow(&url, &[], authorization.as_deref(), deadline)?;
        }
        self.accept(response)
    }

    fn log_in(&self, challenge: &str, deadline: &Deadline) -> Result<Option<String>, Error> {
        let basic = match &self.docker_config {
            Some(config) => auth::basic(config, self.reference.registry())?,
            None => None,
        };
        let challenge = auth::bearer_challenge(challenge).unwrap_or_default();
        let Some(realm) = challenge.get("realm") else {
            return Ok(basic);
        };
        let scope = format!("repository:{}:pull", self.reference.repository());
        let mut query = vec![("scope", scope.as_str())];
        query.extend(
            challenge
                .get("service")
                .map(|service| ("service", *service)),
        );
        let response = self.accept(self.follow(realm, &query, basic.as_deref(), deadline)?)?;
        #[derive(Deserialize)]
        struct Grant {
            token: Option<String>,
            access_token: Option<String>,
        }
        let document = read_document(response.into_body().into_reader(), realm.as_ref(), deadline)?;
        let grant = serde_json::from_slice::<Grant>(&document).ok();
        Ok(grant
            .and_then(|grant| grant.token.or(grant.access_token))
            .map(|token| format!("Bearer {token}")))
    }

    /// Follows redirects. Only the first URL's origin is shown `authorization`, or may ask for it.
    fn follow(
        &self,
        url: &str,
        mut query: &[(&str, &str)],
        authorization: Option<&str>,
        deadline: &Deadline,
    ) -> Result<Response<Body>, Error> {
        let mut uri = self.allowed(url)?;
        let home = origin(&uri);
        for _ in 0..MAX_REDIRECTS {
            deadline.slice()?;
            let here = origin(&uri);
            let mut request = (self.agent.get(&uri).header("accept", MANIFEST_TYPES))
                .query_pairs(std::mem::take(&mut query).iter().copied());
            if let Some(authorization) = authorization.filter(|_| here == home) {
                request = request.header("authorization", authorization);
            }
            let limit = deadline.remaining().min(LONGEST_REQUEST);
            let response = request.config().timeout_global(Some(limit)).build().call();
            deadline.slice()?;
            let response = response.map_err(|error| ContainerFault::Unreachable {
                origin: here.clone(),
                reason: error.to_string(),
            })?;
            match header(&response, "location").filter(|_| response.status().is_redirection()) {
                Some(path) if path.starts_with('/') => {
                    uri = self.allowed(&format!("{here}{path}"))?
                }
                Some(url) => uri = self.allowed(url)?,
                None if here == home => return Ok(response),
                None => return self.accept(response),
            }
        }
        Err(ContainerFault::Unreachable {
            origin: home,
            reason: "it redirects without end".into(),
        }
        .into())
    }

    fn allowed(&self, url: &str) -> Result<Uri, ContainerFault> {
        let is_safe = |uri: &Uri| match uri.scheme_str() {
            Some("http") => self.is_local && is_loopback(uri),
            scheme => scheme == Some("https"),
        };
        // The query may hold a signature.
        let shown = url.split('?').next().unwrap_or(url);
        url.parse()
            .ok()
            .filter(is_safe)
            .ok_or_else(|| ContainerFault::Insecure(shown.into()))
    }

    fn accept(&self, response: Response<Body>) -> Result<Response<Body>, Error> {
        let what = self.reference.whole();
        Err(Error::Container(match response.status().as_u16() {
            200 => return Ok(response),
            401 | 403 => ContainerFault::Denied(what),
            404 => ContainerFault::NotFound(what),
            status => ContainerFault::Status { what, status },
        }))
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn origin(uri: &Uri) -> String {
    let authority = uri.authority().map_or("", |authority| authority.as_str());
    format!("{}://{authority}", uri.scheme_str().unwrap_or(""))
}

fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or("").trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_stays_on_this_host() {
        let hub = Registry::new("debian", None).unwrap();
        assert_eq!(hub.reference.whole(), "docker.io/library/debian:latest");
        assert!(hub.allowed("https://cdn.example/blob").is_ok());
        assert!(hub.allowed("http://127.0.0.1/blob").is_err());
        let local = Registry::new("localhost:5000/app", None).unwrap();
        assert!(local.allowed("http://[::1]:1/blob").is_ok());
        assert!(local.allowed("http://localhost.example/blob").is_err());
    }
}
