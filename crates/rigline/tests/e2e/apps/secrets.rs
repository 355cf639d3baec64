//! Passwords and tokens stay out of every report.

use rigline_stand_in::{Library, Reply};
use serde_json::json;

use super::{SIGN_IN, Site};

#[test]
fn the_trace_has_requests_and_replies_without_their_credentials() {
    let site = Site::new();
    let steps = "OPEN PersistentObject Writer 1\nSET Pin = \"p1n-c0de\"\nSAVE\nSIGN-IN ada / tulip\n@p = daisy\nSIGN-IN ada / {{p}}";
    for flag in ["--json", "--verbose"] {
        let run = site.run(&[SIGN_IN, steps].concat(), &[flag, "--trace", "t.html"]);
        let all = [&*run.stdout, &run.stderr, &site.sandbox.read("t.html")].concat();
        for shown in [
            "POST ExecuteAction: 200 OK",
            r#"\"action\": \"PersistentObject.Save\""#,
            "Wrong name or password.",
        ] {
            assert!(all.contains(shown), "{shown}");
        }
        for secret in [
            Library::PASSWORD,
            "tulip",
            "daisy",
            "p1n-c0de",
            "t0ken",
            "se4l",
            "visit=",
        ] {
            assert!(!all.contains(secret), "{secret}");
        }
    }
}

#[test]
fn what_only_its_type_marks_as_a_password_is_hidden_too() {
    let site = Site::unless(|request| {
        let pin = |name, value| json!({"name": name, "type": "Password", "value": value});
        let cell = |key, value| json!({"key": key, "value": value});
        let reply = json!({
            "session": {"attributes": [pin("A", "aster"), pin("B", "begonia")]},
            "result": {"attributes": [pin("C", "crocus"), pin("D", "")]},
            "query": {"columns": [pin("E", ""), pin("F", "")], "result": {
                "columns": [pin("E", ""), pin("F", "")], "totalItems": 1,
                "items": [{"id": "1", "values": [cell("E", "erica"), cell("F", "freesia")]}],
            }},
        });
        let reply = Reply::Whole(200, String::new(), reply.to_string().into());
        (request.method() != "GetApplication").then_some(reply)
    });
    let steps = "OPEN Query Q\nFOR-EACH ROW AS @row\nEXPECT {{@row.E}} = x\nEND\n\
                 EXPECT @session.A = x\nEXPECT {{@session.B}} = x\n\
                 OPEN PersistentObject P\nEXPECT C = clover\nSET D = dahlia";
    let run = site.run(&[SIGN_IN, steps].concat(), &["--trace", "t.html"]);
    run.exits(1).shows("4/8 ok, 4 failed");
    let all = run.stdout + &site.sandbox.read("t.html");
    for secret in [
        "aster", "begonia", "crocus", "clover", "dahlia", "erica", "freesia",
    ] {
        assert!(!all.contains(secret), "{secret}");
    }
}

#[test]
fn a_server_that_quotes_the_request_gives_nothing_away() {
    let site = Site::unless(|request| {
        let is_quoted = request.method() == "GetQuery" || request.body.contains("tulip");
        is_quoted.then(|| Reply::Whole(500, String::new(), format!("Bad: {}", request.body).into()))
    });
    let run = site.run(
        &[SIGN_IN, "OPEN Query Books\nSIGN-IN ada / tulip"].concat(),
        &["--trace", "t.html"],
    );
    let trace = site.sandbox.read("t.html");
    run.hides("t0ken").hides("tulip");
    assert!(trace.contains("Bad: {") && !trace.contains("t0ken") && !trace.contains("tulip"));
}

#[test]
fn a_line_that_does_not_parse_hides_its_password_too() {
    let run = Site::new().run(
        "SIGN-IN ada / p$ss w0rd\nSIGNIN @b = guest/tulip LANGUAGE nl\nSIGN-IN @c = ada daisy",
        &[],
    );
    run.exits(2)
        .shows("guest/*** LANGUAGE nl")
        .shows("SIGN-IN @c = ada ***")
        .hides("daisy")
        .hides("p$ss")
        .hides("w0rd")
        .hides("tulip");
}
