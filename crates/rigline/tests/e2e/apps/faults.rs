//! Servers that are missing, broken or not to be trusted.

use std::sync::Arc;

use rigline_stand_in::{Library, Reply, Request, Server};
use rustix::net::{AddressFamily, SocketType, bind, getsockname, socket};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::{SIGN_IN, Site, diagnosed};
use crate::harness::{check_each, wait_until};

const SAVE: &str = "OPEN PersistentObject Book 1\nEDIT\n";

fn raw(text: &str) -> Vec<u8> {
    text.replace('\n', "\r\n").into()
}

fn redirect(status: u16, to: &str) -> Reply {
    Reply::Whole(status, format!("Location: {to}\r\n"), Vec::new())
}

fn failing_at(method: &'static str, reply: impl Fn() -> Reply + Send + 'static) -> Site {
    Site::unless(move |request: &Request| (request.method() == method).then(&reply))
}

#[test]
fn a_broken_reply_is_explained_is_no_expected_error_and_is_never_asked_for_again() {
    type Broken = fn() -> Reply;
    let cases: [(&str, Broken); 7] = [
        (
            "closed the connection before",
            || Reply::Closing(Vec::new()),
        ),
        ("before its reply was complete", || {
            Reply::Closing(raw("HTTP/1.1 200 OK\nContent-Length: 99\n\n{"))
        }),
        ("not a whole JSON object", || {
            Reply::Closing(raw("HTTP/1.1 200 OK\n\n{\"result\":"))
        }),
        ("a web page titled \"Log in\"", || {
            Reply::Whole(200, String::new(), raw("<html><TITLE>Log in</TITLE>"))
        }),
        ("did not answer in HTTP", || {
            Reply::Closing(raw("SSH-2.0-OpenSSH\n\n"))
        }),
        ("larger than the limit", || {
            Reply::Stalling(raw("HTTP/1.1 200 OK\nContent-Length: 9999999999\n\n"))
        }),
        ("limit of 64 MiB", || {
            Reply::Flooding(raw("HTTP/1.1 200 OK\n\n"))
        }),
    ];
    check_each(
        cases.map(|(text, reply)| (text.to_owned(), reply)),
        |text, reply| {
            let site = failing_at("GetApplication", reply);
            site.run(SIGN_IN, &[])
                .exits(3)
                .shows("transport-error")
                .shows(text);
            let site = failing_at("ExecuteAction", reply);
            let run = site.run(
                &[SIGN_IN, SAVE, "SAVE EXPECTING ERROR\nOPEN Query Books"].concat(),
                &[],
            );
            run.exits(1).shows(text).shows("4/5 ok");
            assert_eq!(
                site.methods(),
                [
                    "GetApplication",
                    "GetPersistentObject",
                    "ExecuteAction",
                    "GetQuery"
                ]
            );
        },
    );
}

#[test]
fn a_lost_reload_fails_the_verb_that_caused_it() {
    let site = failing_at("ExecuteQuery", || Reply::Closing(Vec::new()));
    let steps =
        "OPEN Query Books\nOPEN-ROW 0\nEDIT\nSAVE\nSEARCH a\nEXPECT Notification IS NOT NULL";
    let run = site.run(&[SIGN_IN, steps].concat(), &["--json"]);
    assert_eq!(
        diagnosed(&run),
        [5, 6].map(|line| (line, "server-error".to_owned()))
    );
}

#[test]
fn an_error_page_is_named_by_its_status_and_title() {
    let site = failing_at("GetQuery", || {
        Reply::Whole(502, String::new(), raw("<title>Upstream is down</title>"))
    });
    (site
        .run(&[SIGN_IN, "OPEN Query Books"].concat(), &[])
        .exits(1))
    .shows("error, status: BadGateway")
    .shows("HTTP 502 and a web page titled \"Upstream is down\"");
}

#[test]
fn a_refused_connection_exits_with_3() {
    // The port is held, so that no other test gets it, but nothing listens there.
    let held = socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    bind(
        &held,
        &"127.0.0.1:0".parse::<std::net::SocketAddr>().unwrap(),
    )
    .unwrap();
    let address = std::net::SocketAddr::try_from(getsockname(&held).unwrap()).unwrap();
    let url = format!("http://{address}");
    let run = Site { url, ..Site::new() }.run(SIGN_IN, &[]);
    run.exits(3)
        .shows("Cannot connect to http://127.0.0.1:")
        .shows("refused");
}

#[test]
fn a_stalled_server_is_left_at_the_deadline() {
    let site = failing_at("GetQuery", || {
        Reply::Stalling(raw("HTTP/1.1 200 OK\nContent-Length: 9\n\n{"))
    });
    let steps = "TIMEOUT 200ms\nOPEN Query Books\nTIMEOUT 60m\nOPEN PersistentObject Book 1";
    (site.run(&[SIGN_IN, steps].concat(), &[]).exits(1))
        .shows("no whole reply within 200ms")
        .shows("4/5 ok");
}

#[test]
fn an_interrupt_ends_a_request_and_the_clean_up_runs() {
    let site = failing_at("GetQuery", || Reply::Stalling(Vec::new()));
    (site.sandbox).write(
        "a.visc",
        [SIGN_IN, "TIMEOUT 60m\nOPEN Query Books\nCLEANUP\nSIGN-OUT"].concat(),
    );
    let running = site.sandbox.start(&["run", "a.visc", "--app", &site.url]);
    wait_until("the request has come", || site.methods().len() == 2);
    running.press_ctrl_c();
    running.finish().exits(1).shows("state-interrupted");
    assert_eq!(site.methods()[2], "ExecuteAction");
    let site = failing_at("GetApplication", || Reply::Stalling(Vec::new()));
    let run = site.run(&["TIMEOUT 60m\n", SIGN_IN].concat(), &["--timeout", "0.3s"]);
    run.exits(1).shows("timed out");
}

#[test]
fn an_expired_sign_in_is_not_renewed_silently() {
    let site = failing_at("GetQuery", || {
        serde_json::json!({"exception": "Session expired"}).into()
    });
    let run = site.run(
        &[SIGN_IN, "OPEN Query Books\nOPEN Query Books"].concat(),
        &[],
    );
    run.exits(1)
        .shows("SIGN-IN again")
        .shows("state-not-signed-in");
    assert_eq!(site.methods(), ["GetApplication", "GetQuery"]);
}

#[test]
fn no_redirect_is_followed_to_another_origin() {
    let other = Site::new();
    for status in [302, 307] {
        let url = other.url.clone();
        let site = failing_at("GetApplication", move || {
            redirect(status, &format!("{url}GetApplication"))
        });
        site.run(SIGN_IN, &[]).exits(3).shows("another origin");
    }
    assert!(other.methods().is_empty());
}

#[test]
fn a_redirect_within_the_origin_repeats_a_request_only_if_it_says_so() {
    let moved = |status| {
        Site::unless(move |it| {
            (!it.path.starts_with("/v2")).then(|| redirect(status, &format!("v2{}", it.path)))
        })
    };
    moved(308)
        .run(&[SIGN_IN, "OPEN Query Books"].concat(), &[])
        .exits(0);
    let site = moved(303);
    site.run(SIGN_IN, &[]).exits(3);
    let followed = site.requests.lock()[1].clone();
    assert_eq!((&*followed.verb, &*followed.body), ("GET", ""));
    let endless = Site::unless(|_| Some(redirect(307, "/again")));
    endless
        .run(SIGN_IN, &[])
        .exits(3)
        .shows("redirected more than 10 times");
}

#[test]
fn a_reply_is_decoded_by_its_charset() {
    let latin = || {
        Reply::Whole(
            200,
            "Content-Type: text/plain; charset=ISO-8859-1\r\n".into(),
            b"{\"ExceptionMessage\":\"Ferm\xe9\"}".into(),
        )
    };
    failing_at("GetApplication", latin)
        .run(SIGN_IN, &[])
        .shows("Fermé");
}

#[allow(deprecated, reason = "the other provider takes minutes to compile")]
fn secured_by(certificate: &rcgen::Certificate, key: &rcgen::KeyPair) -> Site {
    let key = key.serialize_der().try_into().unwrap();
    let config =
        ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let config = Arc::new(
        config
            .with_single_cert(vec![certificate.der().clone()], key)
            .unwrap(),
    );
    let mut library = Library::with_books(1);
    let server = Server::start_through(
        move |stream| StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), stream),
        move |request| library.answer(request),
    );
    let mut site = Site::new();
    site.url = format!("https://127.0.0.1:{}", server.port);
    site.sandbox = site.sandbox.env("SSL_CERT_FILE", "trusted.pem");
    site
}

#[test]
fn a_certificate_that_no_trust_can_help_says_so() {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let own = params.self_signed(&key).unwrap();
    let site = secured_by(&own, &key);
    site.sandbox.write("trusted.pem", own.pem());
    site.run(SIGN_IN, &[]).exits(3).shows("CA:FALSE");
}

#[test]
fn a_certificate_must_be_trusted_unless_the_flag_says_otherwise() {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let site = secured_by(&own.cert, &own.signing_key);
    let stranger = rcgen::generate_simple_self_signed(["other.test".to_owned()]).unwrap();
    site.sandbox.write("trusted.pem", stranger.cert.pem());
    site.run(SIGN_IN, &[])
        .exits(3)
        .shows("is not accepted")
        .shows("--insecure");
    site.run(SIGN_IN, &["--insecure"]).exits(0);
    site.sandbox.write("trusted.pem", own.cert.pem());
    site.run(&[SIGN_IN, "OPEN Query Books"].concat(), &[])
        .exits(0);
}
