//! App sessions, against the stand-in server on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result};
use rigline_stand_in::{Library, Reply, Request, Server};
use serde_json::json;

use super::Group;
use crate::series::{Series, Unit, time_each};
use crate::table::Target::{Adds, AtMost, Ratio};
use crate::{Bench, Table, process};

pub const GROUP: Group = Group {
    name: "apps",
    needs: &[],
    run: |bench, table| {
        start(bench, table)?;
        verbs(bench, table)?;
        rows(bench, table)
    },
};

const VERBS: u32 = 2000;

fn start(bench: &Bench, table: &mut Table) -> Result<()> {
    let server = library(5);
    fs::write(bench.path("start.visc"), sign_in())?;
    let mut ours = Series::new(Unit::Seconds);
    for _ in 0..41 {
        ours.sample(|| {
            process::seconds(&mut bench.rigline(&["run", "start.visc", "--app", &server.url()]))
        });
    }
    table
        .row("A one-line script, `SIGN-IN`", &ours)
        .target(AtMost(10e-3));
    Ok(())
}

fn verbs(bench: &Bench, table: &mut Table) -> Result<()> {
    // The reply is the library's, made once, so that the server's time is the same for both clients.
    let (mut library, mut rows) = (Library::with_books(10), None);
    let server = Server::start(move |request: &Request| match (request.method(), &rows) {
        ("ExecuteQuery", Some(body)) => Reply::Whole(200, String::new(), Vec::clone(body)),
        (method, _) => {
            let reply = library.answer(request);
            if let ("ExecuteQuery", Reply::Whole(.., body)) = (method, &reply) {
                rows = Some(body.clone());
            }
            reply
        }
    });
    let start = format!(
        "@app = \"{}\"\n{}OPEN Query Books\n",
        server.url(),
        sign_in()
    );
    let mut series = Series::several(Unit::Seconds);
    let [plain, events, bare] = &mut series;
    for _ in 0..5 {
        for (series, flags) in [(&mut *plain, &[][..]), (&mut *events, &["--json"])] {
            let run = |count| {
                let mut run = bench.script(
                    "verbs.rig",
                    &format!("{start}REPEAT {count}\nSEARCH book\nEND\n"),
                )?;
                process::seconds(run.args(flags))
            };
            series.sample(|| Ok((run(VERBS + 100)? - run(100)?) / f64::from(VERBS)));
        }
        bare.sample(|| bare_round_trip(&server));
    }
    for (what, ours) in [
        ("`SEARCH`, with ten rows back", plain),
        ("The same with `--json`", events),
    ] {
        table
            .row(what, ours)
            .against("a bare socket's round trip", bare)
            .target(Adds(0.5e-3));
    }
    Ok(())
}

fn rows(bench: &Bench, table: &mut Table) -> Result<()> {
    let steps =
        "OPEN Query Books\nFOR-EACH ROW AS @row\nOPEN-ROW @row\nEXPECT Title = @row.Title\nEND\n";
    fs::write(bench.path("rows.visc"), sign_in() + steps)?;
    let run = |server: &Server| {
        process::seconds(&mut bench.rigline(&["run", "rows.visc", "--app", &server.url()]))
    };
    let (small, large) = (library(1000), library(10_000));
    let [mut few, mut many] = Series::several(Unit::Seconds);
    for _ in 0..3 {
        few.sample(|| Ok(10.0 * run(&small)?));
        many.sample(|| run(&large));
    }
    let row = table.row("`FOR-EACH` that opens 10,000 rows", &many);
    row.against("ten times 1,000", &few).target(Ratio(0.9));
    Ok(())
}

fn library(books: u32) -> Server {
    let mut library = Library::with_books(books);
    Server::start(move |request| library.answer(request))
}

fn sign_in() -> String {
    format!("SIGN-IN guest / {}\n", Library::PASSWORD)
}

/// The time of a request whose reply is read and not looked at.
fn bare_round_trip(server: &Server) -> Result<f64> {
    let mut stream = BufReader::new(TcpStream::connect(("127.0.0.1", server.port))?);
    let body = json!({"query": {"name": "Books"}}).to_string();
    let request = format!(
        "POST /ExecuteQuery HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    time_each(VERBS, |_| {
        stream.get_mut().write_all(request.as_bytes())?;
        let head = stream
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let length = head
            .filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok())
            .last();
        Ok(stream.read_exact(&mut vec![0; length.context("the reply has no length")?])?)
    })
}
