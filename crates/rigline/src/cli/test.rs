//! `rigline test`.

mod rerun;

use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use rigline::report::{Format, Json, inert};
use rigline::suite::{
    self, Detail, Report, ReportTarget, Reporter, Schedule, ScriptTests, Selection, Shard,
    SuiteConsole, SuiteNdjson, Traces,
};
use rigline::{Engine, Spec};

use self::rerun::rerun;
use super::run::{Common, LineFlags};
use super::{Failure, debug, interrupt, say};

#[derive(Args)]
pub struct Test {
    /// Scripts, folders, globs, or FILE.ws::FUNCTION
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only the tests whose name contains this
    #[arg(long, short = 'k', value_name = "TEXT")]
    filter: Vec<String>,
    /// Leave out the tests whose name contains this
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Run only part I of N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Name the tests, and run none
    #[arg(long)]
    list: bool,
    /// How many tests run at once [default: by cores and memory, and one .visc file at a time]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Start no test after one has failed
    #[arg(long)]
    fail_fast: bool,
    /// Interrupt each test after this long, such as 90, 10m or 2h; 0 is never
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = interrupt::parse_limit)]
    timeout: Duration,
    /// Try a failed test up to this many more times; one that then passes is marked flaky
    #[arg(long, value_name = "N", default_value = "0")]
    retries: u32,
    /// Run each test this many times
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Write a junit, tap or sarif report, to stdout if there is no path
    #[arg(long, value_name = "FORMAT[:PATH]")]
    report: Vec<ReportTarget>,
    /// Write a trace of every test, and not only of those that fail
    #[arg(long)]
    trace: bool,
    /// Where traces go
    #[arg(long, value_name = "FOLDER", default_value = "rigline-traces")]
    trace_dir: PathBuf,
    /// Run one test at a time, and at the first failure open a shell in its machine
    #[arg(long, conflicts_with_all = ["jobs", "retries", "json"])]
    debug: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    lines: LineFlags,
}

impl Test {
    pub fn run(self) -> Result<u8, Failure> {
        let (json, verbose) = (self.common.json, self.common.verbose);
        let mut scripts = self.common.scripts(Format::ConsoleOnStderr)?;
        scripts.lines = self.lines.options();
        scripts.on_failure = self.debug.then_some(debug::open_shell);
        let selection = Selection {
            filters: self.filter,
            skips: self.skip,
        };
        let found = suite::find_for(&selection, &self.paths, &scripts).map_err(Failure::usage)?;
        for file in found.serving.iter().map(|file| file.to_string_lossy()) {
            if selection.matches(&file) {
                let why = "another script or the lab uses it; name it alone to run it";
                let _ = writeln!(
                    io::stderr(),
                    "rigline: {} is left out, since {why}",
                    inert(&file)
                );
            }
        }
        let mut tests = select(found.tests, &selection, self.shard)?;
        if self.list {
            tests.iter().for_each(|test| list(test, json));
            return Ok(0);
        }
        (tests.iter_mut()).for_each(|test| test.is_serial &= self.jobs.is_none());

        let detail = match () {
            () if json => Detail::Nothing,
            () if self.debug => Detail::Live,
            () if verbose => Detail::Output,
            () => Detail::Failures,
        };
        let mut reporters = reporters(self.report, &tests, detail)?;
        let schedule = Schedule {
            jobs: match self.debug {
                true => NonZeroUsize::MIN,
                false => self.jobs.unwrap_or_else(suite::usual_jobs),
            },
            repeat: self.repeat,
            retries: self.retries,
            fail_fast: self.fail_fast || self.debug,
            timeout: Some(self.timeout).filter(|limit| !limit.is_zero() && !self.debug),
            interrupt: interrupt::on_signals(),
            ..Schedule::default()
        };
        limit_heaps(schedule.jobs);
        if schedule.timeout.is_some() && found.uses_default_guest {
            // No test's time goes to building the base. If that fails, each test says why.
            let deadline = schedule.interrupt.deadline(Engine::BOOT_TIMEOUT);
            let engine = scripts.engine.clone().with_journal(Default::default());
            let _ = engine.boot(&Spec::default(), &deadline);
        }
        let traces = Traces {
            folder: self.trace_dir,
            of_all: self.trace,
        };
        let runner = ScriptTests::new(scripts, schedule.jobs, traces);
        let summary = schedule.run(tests, Arc::new(runner), &mut reporters);
        Ok(summary.map_err(Failure::other)?.outcome().exit_code())
    }
}

/// glibc gives threads up to eight heaps a core, and each keeps the most that it ever held. Every
/// machine brings new threads and large buffers, so over a long suite all of those heaps would fill
/// up. This keeps the heaps few, and the buffers out of them.
fn limit_heaps(jobs: NonZeroUsize) {
    #[cfg(target_env = "gnu")]
    // SAFETY: each takes two integers, and locks what it changes.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, jobs.get().try_into().unwrap_or(0));
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
    }
}

/// Only a shard may be empty: its tests run elsewhere.
fn select(
    mut tests: Vec<suite::Test>,
    selection: &Selection,
    shard: Option<Shard>,
) -> Result<Vec<suite::Test>, Failure> {
    let count = tests.len();
    tests.retain(|test| selection.matches(&test.name()));
    if tests.is_empty() {
        return Err(Failure::Usage(match count {
            0 => "no tests: each of these scripts is a module or serves another".to_owned(),
            _ => format!("the filters match none of the {count} tests; --list names them"),
        }));
    }
    // Each shard's checkout may be in another place.
    let here = std::env::current_dir().unwrap_or_default().join("");
    let here = here.to_string_lossy();
    let is_here =
        |name: &str| shard.is_none_or(|it| it.holds(name.strip_prefix(&*here).unwrap_or(name)));
    tests.retain(|test| is_here(&test.name()));
    Ok(tests)
}

fn list(test: &suite::Test, json: bool) {
    let (name, source) = (test.name(), test.file.display().to_string());
    match json {
        true => say(Json::from_iter([
            ("type", "test"),
            ("name", &name),
            ("source", &source),
        ])),
        false => say(inert(&name)),
    }
}

/// Whatever is for a program has stdout to itself.
fn reporters(
    targets: Vec<ReportTarget>,
    tests: &[suite::Test],
    detail: Detail,
) -> Result<Vec<Box<dyn Reporter>>, Failure> {
    let mut seen = std::collections::BTreeSet::new();
    let mut paths = targets.iter().flat_map(|it| &it.path);
    if let Some(path) = paths.find(|path| !seen.insert(std::path::absolute(path).ok())) {
        let problem = format!("two reports go to {}; give each its own", path.display());
        return Err(Failure::Usage(problem));
    }
    let json = detail == Detail::Nothing;
    let on_stdout = targets.iter().filter(|it| it.path.is_none()).count() + usize::from(json);
    let console = match on_stdout {
        0 => SuiteConsole::new(io::stdout(), detail, rerun),
        1 => SuiteConsole::new(io::stderr(), detail, rerun),
        _ => {
            let problem = "only one report, or --json, can have stdout; write --report FORMAT:PATH";
            return Err(Failure::usage(problem));
        }
    };
    let mut reporters: Vec<Box<dyn Reporter>> = vec![Box::new(console)];
    if json {
        reporters.push(Box::new(SuiteNdjson::new(io::stdout())));
    }
    // What reads the reports of a Vidyano suite knows them by this name.
    let is_visc = |test: &suite::Test| test.file.extension().is_some_and(|it| it == "visc");
    let is_vidyano = !tests.is_empty() && tests.iter().all(is_visc);
    for target in targets {
        let report = Report::create(target, if is_vidyano { "vidyano" } else { "rigline" });
        reporters.push(Box::new(report.map_err(Failure::usage)?));
    }
    Ok(reporters)
}
