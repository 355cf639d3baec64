//! Runs that were recorded from Vidyano's own runner. They are not in the repository: the tests
//! read `$RIGLINE_VISC_CASES`, or `../shared/cases/visc`, and say so if neither is there.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rigline_stand_in::Reply;
use serde_json::Value as Json;

use super::Site;
use crate::harness::{Finished, Sandbox, check_each, files_in, repository};

/// Vidyano's runner lets these pass; rigline refuses leftover tokens and open strings.
const STRICTER: [&str; 2] = ["ok-trailing-tokens", "ok-open-string-at-eof"];

#[test]
fn recorded_runs_replay() {
    let Some(folder) = recordings() else { return };
    check_each(cases(&folder), |name, expected| {
        let exchanges = lines(&folder.join(format!("{name}.exchanges.jsonl")));
        let mut replies = exchanges.clone().into_iter();
        let site =
            Site::unless(move |_| Some(replies.next().map_or(Reply::Closing(Vec::new()), reply)));
        site.sandbox.copy_in(&folder, ".");
        let file = format!("{name}.visc");
        let mut arguments = vec!["run", &file, "--app", &site.url, "--json"];
        arguments.extend(
            expected["args"]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(Json::as_str),
        );
        let run = site.sandbox.rigline(&arguments);
        for (at, (sent, recorded)) in site.requests.lock().iter().zip(&exchanges).enumerate() {
            let [ours, theirs] = [sent.json(), recorded["request"].clone()].map(|mut body| {
                body["requestedExpiration"] = body["requestedExpiration"].is_string().into();
                body
            });
            assert_same(&ours, &theirs, &format!("request {at}"));
            assert_eq!(sent.method(), recorded["endpoint"]);
            assert_eq!(sent.header("cookie"), recorded["cookie"].as_str());
            assert_eq!(
                sent.header("content-type"),
                recorded["contentType"].as_str()
            );
        }
        assert_eq!(site.methods().len(), exchanges.len());
        let events = expected["events"].to_string().replace("$APP", &site.url);
        assert_events(&run, serde_json::from_str(&events).unwrap());
        assert_eq!(run.code, expected["exitCode"]);
    });
}

#[test]
fn recorded_lints_agree() {
    let Some(folder) = recordings() else { return };
    let sandbox = Sandbox::new();
    sandbox.copy_in(&folder.join("lint"), ".");
    check_each(cases(&folder.join("lint")), |name, expected| {
        let run = sandbox.rigline(&["lint", &format!("{name}.visc"), "--json"]);
        if STRICTER.contains(&name) {
            run.exits(2);
        } else {
            assert_events(&run, expected["events"].clone());
            assert_eq!(run.code, expected["exitCode"]);
        }
    });
}

#[test]
fn recorded_reports_agree() {
    let Some(folder) = recordings() else { return };
    let (site, folder) = (Site::new(), folder.join("reports"));
    site.sandbox.copy_in(&folder.join("suite"), "suite");
    let reports = [
        "--report",
        "junit:junit.xml",
        "--report",
        "tap:tap",
        "--report",
        "sarif:sarif",
    ];
    let test = ["test", "suite", "--app", &site.url, "--jobs", "1", "--json"];
    let run = site.sandbox.rigline(&[&test[..], &reports].concat());
    assert_events(run.exits(2), lines(&folder.join("suite.ndjson")).into());
    for (report, facts) in [
        (
            "junit.xml",
            r#"<(testsuites?|testcase|failure|error|skipped)\b| (tests|failures|errors|skipped|classname|type)="[^"]*""#,
        ),
        ("tap", r"(?m)^(not )?ok .*|^1\.\..*|severity: \w+"),
        ("sarif", r#""(ruleId|level|startLine|uri)": ?[^,\s}]+"#),
    ] {
        let pattern = regex::Regex::new(facts).unwrap();
        let facts = |text: String| {
            let mut facts = Vec::from_iter(
                pattern
                    .find_iter(&text)
                    .map(|it| it.as_str().replace(' ', "")),
            );
            facts.sort();
            facts
        };
        let recorded = fs::read_to_string(folder.join(format!("suite.{report}"))).unwrap();
        assert_eq!(
            facts(site.sandbox.read(report)),
            facts(recorded),
            "{report}"
        );
    }
}

fn recordings() -> Option<PathBuf> {
    let usual = repository("../shared/cases/visc");
    let folder = env::var_os("RIGLINE_VISC_CASES").map(PathBuf::from);
    let folder = folder.or(usual.is_dir().then_some(usual));
    if folder.is_none() {
        // Unlike `eprintln!`, this shows although the test passes.
        let note =
            "NOT RUN: there are no Vidyano recordings; RIGLINE_VISC_CASES names their folder";
        let _ = writeln!(std::io::stderr(), "{note}");
    }
    folder
}

fn cases(folder: &Path) -> Vec<(String, Json)> {
    let case = |file: String| {
        let name = file
            .strip_suffix(".expected.json")
            .filter(|it| !it.contains('/'))?;
        Some((
            name.into(),
            serde_json::from_slice(&fs::read(folder.join(&file)).unwrap()).unwrap(),
        ))
    };
    files_in(folder).into_iter().filter_map(case).collect()
}

fn lines(file: &Path) -> Vec<Json> {
    let text = fs::read_to_string(file).unwrap();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn reply(exchange: Json) -> Reply {
    let cookie = exchange["setCookie"]
        .as_str()
        .map(|it| format!("Set-Cookie: {it}\r\n"));
    let body = Some(&exchange["response"])
        .filter(|it| !it.is_null())
        .map(Json::to_string);
    let status = exchange["status"].as_u64().unwrap() as u16;
    Reply::Whole(
        status,
        cookie.unwrap_or_default(),
        body.unwrap_or_default().into(),
    )
}

/// The wording and the times are rigline's own, and it says where it has written a trace.
fn assert_events(run: &Finished, recorded: Json) {
    fn steady(json: &mut Json) {
        match json {
            Json::Array(items) => items.iter_mut().for_each(steady),
            Json::Object(fields) => {
                fields
                    .retain(|key, _| !["message", "hint", "durationMs", "trace"].contains(&&**key));
                fields.values_mut().for_each(steady);
            }
            _ => {}
        }
    }
    let mut both = [run.events().into(), recorded];
    both.iter_mut().for_each(steady);
    assert_same(&both[0], &both[1], "events");
}

/// Names the first place at which they differ.
fn assert_same(ours: &Json, recorded: &Json, place: &str) {
    match (ours, recorded) {
        (Json::Array(ours), Json::Array(recorded)) => {
            for (at, (ours, recorded)) in ours.iter().zip(recorded).enumerate() {
                assert_same(ours, recorded, &format!("{place}[{at}]"));
            }
            assert_eq!(ours.len(), recorded.len(), "{place}");
        }
        (Json::Object(ours), Json::Object(recorded)) => {
            assert_eq!(
                Vec::from_iter(ours.keys()),
                Vec::from_iter(recorded.keys()),
                "{place}"
            );
            for (key, field) in ours {
                assert_same(field, &recorded[key], &format!("{place}.{key}"));
            }
        }
        _ => assert_eq!(ours, recorded, "{place}"),
    }
}
