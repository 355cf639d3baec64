//! App sessions, against the stand-in server.

mod faults;
mod recordings;
mod repl;
mod secrets;

use std::sync::Arc;

use parking_lot::Mutex;
use rigline_stand_in::{Library, Reply, Request, Server};
use serde_json::Value as Json;

use crate::harness::{Finished, Sandbox, check_each, files_in, repository};

const SIGN_IN: &str = "SIGN-IN ada / 0451977\n";

/// A library of five books, and a sandbox to drive it from.
struct Site {
    sandbox: Sandbox,
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Site {
    fn new() -> Self {
        Self::unless(|_| None)
    }

    /// The library answers only the requests that `meddle` leaves alone.
    fn unless(mut meddle: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Self {
        let (mut library, requests) = (Library::with_books(5), Arc::<Mutex<Vec<_>>>::default());
        let log = Arc::clone(&requests);
        let server = Server::start(move |request| {
            log.lock().push(request.clone());
            meddle(request).unwrap_or_else(|| library.answer(request))
        });
        let (sandbox, url) = (Sandbox::new(), server.url());
        Self {
            sandbox,
            url,
            requests,
        }
    }

    fn run(&self, steps: &str, flags: &[&str]) -> Finished {
        self.sandbox.write("a.visc", steps);
        (self.sandbox).rigline(&[&["run", "a.visc", "--app", &self.url], flags].concat())
    }

    fn methods(&self) -> Vec<String> {
        self.requests
            .lock()
            .iter()
            .map(|it| it.method().into())
            .collect()
    }
}

/// Each statement's line and the kinds of its diagnostics, for those that have any.
fn diagnosed(run: &Finished) -> Vec<(u64, String)> {
    let of = |event: &Json| {
        let diagnostics = event["diagnostics"].as_array().into_iter().flatten();
        let line = event["location"]["line"].as_u64().unwrap_or(0);
        Vec::from_iter(diagnostics.map(|it| (line, it["kind"].as_str().unwrap().to_owned())))
    };
    run.events().iter().flat_map(of).collect()
}

/// A line that ends in `# => kind` must give that diagnostic, and no other line may give any.
#[test]
fn cases_give_the_diagnostics_that_they_name() {
    let folder = repository("crates/rigline/tests/e2e/apps/cases");
    check_each(
        files_in(&folder).into_iter().map(|name| (name, ())),
        |name, ()| {
            let (site, steps) = (
                Site::new(),
                std::fs::read_to_string(folder.join(name)).unwrap(),
            );
            site.sandbox.write("scans/cover é.txt", "cover");
            let run = site.run(&steps, &["--json"]);
            let kinds = (1..).zip(steps.lines());
            let kinds = kinds
                .filter_map(|(line, text)| Some((line, text.split_once("# => ")?.1.to_owned())));
            assert!(run.code < 2, "{}", run.stdout);
            assert_eq!(diagnosed(&run), Vec::from_iter(kinds));
        },
    );
}

#[test]
fn requests_share_one_connection_and_have_only_the_protocols_headers() {
    let site = Site::new();
    let steps = "OPEN Query Books\nACTION Export = CSV\nOPEN PersistentObject Book 1\nACTION Lend";
    site.run(&[SIGN_IN, steps].concat(), &[]).exits(0);
    let requests = site.requests.lock();
    assert!(requests.iter().all(|it| it.verb == "POST"));
    assert!(
        requests
            .windows(2)
            .any(|pair| pair[0].connection == pair[1].connection)
    );
    let mut headers = Vec::from_iter(requests[1].headers.iter().map(|(name, _)| name.as_str()));
    headers.sort();
    assert_eq!(
        headers,
        ["content-length", "content-type", "cookie", "host"]
    );
    assert!(
        requests[3].body.contains("name=\"data\"\r\n\r\n{")
            && requests[3].body.contains("\"id\":\"file-1\"")
    );
    assert_eq!(requests[6].json()["parameters"]["RetryActionOption"], "-1");
}

#[test]
fn a_visc_script_must_know_its_server_before_it_starts() {
    let site = Site::new();
    let run = |file, steps: String| {
        site.sandbox.write(file, steps);
        site.sandbox
            .rigline(&["run", file, "--var", &format!("url={}", site.url)])
    };
    run("a.visc", format!("@app = \"{{{{url}}}}\"\n{SIGN_IN}"))
        .exits(3)
        .shows("state-not-connected");
    run("a.rig", SIGN_IN.into())
        .exits(3)
        .shows("state-not-connected");
    assert!(site.methods().is_empty());
    run(
        "a.visc",
        format!("{SIGN_IN}@app = \"{}\"", site.url.trim_end_matches('/')),
    )
    .exits(0);
    run("a.rig", format!("@app = \"{{{{url}}}}\"\n{SIGN_IN}")).exits(0);
    site.run(&format!("@app = \"nonsense\"\n{SIGN_IN}"), &[])
        .exits(0);
}

#[test]
fn the_mode_flag_beats_the_scripts_and_verbose_shows_attributes() {
    let (site, steps) = (
        Site::new(),
        format!("@mode = navigation\n{SIGN_IN}OPEN PersistentObject Book 1\nSET Memo = dry"),
    );
    site.run(&steps, &["--mode", "audit"])
        .exits(0)
        .shows("guard-attribute-hidden");
    let direct = site.run(&steps, &["--mode", "direct", "--verbose"]);
    direct
        .exits(0)
        .hides("guard-")
        .shows("dry (hidden) (changed)");
}

#[test]
fn an_unnamed_app_and_an_unnamed_machine_go_together() {
    let site = Site::new();
    let steps = "OPEN PersistentObject Book 1\nEXEC 'echo hi' -> @word\nEXPECT Output = hi\n\
                 SET Title = {{word}}\nEXPECT Title = hi";
    site.sandbox
        .write("a.rig", ["LOCAL\n", SIGN_IN, steps].concat());
    (site.sandbox.rigline(&["run", "a.rig", "--app", &site.url]))
        .exits(0)
        .shows("7/7 ok");
}

#[test]
fn a_file_cannot_leave_its_root() {
    let site = Site::new();
    site.sandbox.write("outside.txt", "private");
    site.sandbox.write("root/inside.txt", "public");
    let links =
        "cd root && ln -s ../outside.txt out && ln -s .. up && ln -s inside.txt in && mkfifo pipe";
    site.sandbox.sh(links).exits(0);
    let absolute = site.sandbox.path("root/inside.txt").display().to_string();
    let names = [
        "../outside.txt",
        "out",
        "up/outside.txt",
        "../root/inside.txt",
        &absolute,
        "pipe",
        "in",
    ];
    let sets = String::from_iter(names.map(|name| format!("SET Scan = FILE '{name}'\n")));
    let steps =
        format!("{SIGN_IN}OPEN PersistentObject Book 1\n{sets}EXPECT Scan = \"in|cHVibGlj\"");
    let run = site.run(&steps, &["--json", "--file-root", "root"]);
    assert_eq!(
        diagnosed(&run),
        Vec::from_iter((3..9).map(|line| (line, "resolve-file".to_owned())))
    );
}

/// The look-ahead reads the rest of the text at each place, so no count of backtracks ends this
/// search, and only the clock does. It would take hours.
#[test]
fn a_slow_pattern_is_given_up_and_the_script_goes_on() {
    let steps = "@v = a\nREPEAT 22\n@v = \"{{v}}{{v}}\"\nEND\n\
                 EXPECT {{v}} MATCHES '(?!a*$)[ab]'\nEXPECT {{v}} CONTAINS a";
    let run = Site::new().run(steps, &[]);
    run.exits(1).shows("took too long").shows("24/25 ok");
}
