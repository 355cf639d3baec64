//! Requests to one server, over a kept-alive connection. None is ever repeated on a guess.

mod address;
mod cookies;
mod worker;

use rigline_wait::{Deadline, Stop};
use ureq::http::header::{CONTENT_TYPE, COOKIE, LOCATION, SET_COOKIE};
use ureq::http::{Method, Request, Response, StatusCode};

use address::Address;
use cookies::Jar;
use worker::Worker;

const MOST_REDIRECTS: usize = 10;

/// Why there is no reply to go by.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub message: String,
    pub hint: &'static str,
}

pub(crate) struct Http {
    /// The base URL as the user gave it.
    pub url: String,
    address: Address,
    jar: Jar,
    insecure: bool,
    /// None before the first request, and after one that was given up.
    worker: Option<Worker>,
}

pub(crate) struct Post<'a> {
    pub method: &'a str,
    pub content_type: &'a str,
    pub body: Vec<u8>,
    /// Whether a successful reply is a file, which may be of any size and is thrown away.
    pub is_download: bool,
}

pub(crate) struct Reply {
    pub status: StatusCode,
    pub text: String,
}

impl Http {
    pub fn new(url: &str, insecure: bool) -> Result<Self, Fault> {
        Ok(Self {
            url: url.to_owned(),
            address: Address::parse(url)?,
            jar: Jar::default(),
            insecure,
            worker: None,
        })
    }

    pub fn post(&mut self, post: Post, deadline: &Deadline) -> Result<Reply, Fault> {
        let (mut path, mut body) = (self.address.path_of(post.method), Some(post.body));
        for _ in 0..=MOST_REDIRECTS {
            let mut request = Request::builder().uri(self.address.url_of(&path));
            if let Some(cookies) = self.jar.header(&self.address, &path) {
                request = request.header(COOKIE, cookies);
            }
            if body.is_some() {
                request = (request.method(Method::POST)).header(CONTENT_TYPE, post.content_type);
            }
            let request = request.body(body.clone()).map_err(|error| Fault {
                message: format!(
                    "The server sent an address or a cookie that is not valid: {error}."
                ),
                hint: "Check the app's address.",
            })?;
            let response = self.send(request, post.is_download, deadline)?;
            for cookie in response.headers().get_all(SET_COOKIE) {
                (self.jar).store(
                    &String::from_utf8_lossy(cookie.as_bytes()),
                    &self.address,
                    &path,
                );
            }
            let location = (response.headers().get(LOCATION)).and_then(|it| it.to_str().ok());
            match (response.status().as_u16(), location) {
                (status @ (301..=303 | 307 | 308), Some(location)) => {
                    path = self.address.follow(&path, location)?;
                    // Only these two say that the request was not carried out.
                    body = body.filter(|_| status >= 307);
                }
                _ => return Ok(decoded(&response)),
            }
        }
        Err(Fault {
            message: format!("The server redirected more than {MOST_REDIRECTS} times."),
            hint: "Check the app's address.",
        })
    }

    fn send(
        &mut self,
        request: Request<Option<Vec<u8>>>,
        is_download: bool,
        deadline: &Deadline,
    ) -> Result<Response<Vec<u8>>, Fault> {
        let worker = (self.worker.take())
            .unwrap_or_else(|| Worker::start(self.address.is_loopback(), self.insecure));
        let response = worker
            .send(request, is_download, deadline)
            .map_err(stopped)?;
        self.worker = Some(worker);
        response.map_err(|error| match error {
            ureq::Error::Timeout(_) => stopped(Stop::TimedOut(deadline.limit())),
            error => explained(&error, &self.address),
        })
    }
}

fn decoded(response: &Response<Vec<u8>>) -> Reply {
    let content_type = (response.headers().get(CONTENT_TYPE)).and_then(|it| it.to_str().ok());
    let charset = content_type
        .unwrap_or_default()
        .split(';')
        .find_map(|part| {
            let (name, label) = part.trim().split_once('=')?;
            let label = name.eq_ignore_ascii_case("charset").then_some(label)?;
            encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes())
        });
    let (text, ..) = (charset.unwrap_or(encoding_rs::UTF_8)).decode(response.body());
    Reply {
        status: response.status(),
        text: text.into_owned(),
    }
}

const NOT_RESENT: &str = "The request is not sent again, since the server may have carried it out.";

fn stopped(stop: Stop) -> Fault {
    match stop {
        Stop::TimedOut(limit) => Fault {
            message: format!("Timeout: the server gave no whole reply within {limit:?}."),
            hint: "TIMEOUT gives the statements that follow it more time.",
        },
        Stop::Cancelled => Fault {
            message: "The request was interrupted.".into(),
            hint: NOT_RESENT,
        },
    }
}

fn explained(error: &ureq::Error, address: &Address) -> Fault {
    use std::io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    let server = address.url_of("");
    let (tls, io) = match error {
        ureq::Error::Rustls(tls) => (Some(tls), None),
        ureq::Error::Io(io) => (io.get_ref().and_then(|it| it.downcast_ref()), Some(io)),
        _ => (None, None),
    };
    let (message, hint) = match (error, tls, io) {
        (_, Some(rustls::Error::InvalidCertificate(reason)), _) => {
            let (reason, hint) = distrusted(reason);
            (
                format!("The certificate of {server} is not accepted: {reason}."),
                hint,
            )
        }
        (_, Some(tls), _) => (
            format!("TLS with {server} failed: {tls}."),
            "Check that the server speaks HTTPS on this port.",
        ),
        (ureq::Error::BodyExceedsLimit(limit), ..) => (
            format!("The reply is larger than the limit of {} MiB.", limit >> 20),
            "Narrow the search, or have the server send pages.",
        ),
        (.., Some(io)) if matches!(io.kind(), UnexpectedEof | ConnectionReset | BrokenPipe) => (
            format!("{server} closed the connection before its reply was complete."),
            NOT_RESENT,
        ),
        (ureq::Error::Protocol(_) | ureq::Error::LargeResponseHeader(..), ..) => (
            format!("{server} did not answer in HTTP: {error}."),
            "Check the app's address.",
        ),
        _ => (
            format!(
                "Cannot connect to {server}: {}.",
                io.map_or(error.to_string(), ToString::to_string)
            ),
            "Check the app's address, and that the server runs.",
        ),
    };
    Fault { message, hint }
}

/// Why a certificate is refused, and what would help.
fn distrusted(reason: &rustls::CertificateError) -> (String, &'static str) {
    let trust = "Trust its issuer, with SSL_CERT_FILE for one, or pass --insecure.";
    match reason.to_string() {
        _ if *reason == rustls::CertificateError::UnknownIssuer => {
            ("it is self-signed, or its issuer is unknown".into(), trust)
        }
        // What `openssl req -x509` makes by default. Trusting it does not help.
        text if text.contains("CaUsedAsEndEntity") => (
            "it is marked as an authority's, not a server's".into(),
            "Pass --insecure, or make it with basicConstraints=CA:FALSE and name it in SSL_CERT_FILE.",
        ),
        text => (text, trust),
    }
}
