//! `rigline doctor`: each thing that a guest needs, and then a real one.

use std::fmt::Display;
use std::time::Instant;

use rigline::report::{Format, Outcome};
use rigline::{Command, Engine, Origin, Part, Spec};

use super::{Failure, interrupt, say};

pub fn run() -> Result<u8, Failure> {
    let engine = super::engine(Format::Console, false)?;
    let deadline = interrupt::on_signals().deadline(Engine::BOOT_TIMEOUT);
    let cache = engine.cache();

    let is_healthy = check("QEMU", qemu(&engine))
        & check(
            "cache",
            cache.scratch_file().map(|_| cache.root().display()),
        )
        & check("kernel", engine.kernel().map(describe))
        & check("busybox", engine.busybox().map(describe))
        && check("accelerator", engine.acceleration(&deadline))
        && check("guest", {
            let start = Instant::now();
            let guest = engine.boot(&Spec::default(), &deadline);
            let uname = Command::new("uname").arg("-sr");
            let answer = guest.and_then(|guest| guest.exec(&uname, &deadline));
            answer.map(|it| format!("{} answered in {:.2?}", it.stdout().trim(), start.elapsed()))
        });
    Ok(if is_healthy {
        Outcome::Passed
    } else {
        Outcome::Connection
    }
    .exit_code())
}

fn check(what: &str, finding: Result<impl Display, impl Display>) -> bool {
    match &finding {
        Ok(fact) => say(format_args!("✓ {what:<12} {fact}")),
        Err(problem) => say(format_args!("✗ {what:<12} {problem}")),
    }
    finding.is_ok()
}

fn qemu(engine: &Engine) -> Result<String, String> {
    let program = engine.qemu().map_err(|error| error.to_string())?;
    let asked = std::process::Command::new(&program)
        .arg("--version")
        .output();
    let printed = asked.map_err(|error| format!("cannot run {}: {error}", program.display()))?;
    let version = String::from_utf8_lossy(&printed.stdout);
    let version = version.lines().next().unwrap_or("it prints no version");
    Ok(format!("{} ({version})", program.display()))
}

fn describe(part: Option<Part>) -> String {
    let Some(Part { path, origin }) = part else {
        return "not on the host; the package manager will fetch it into the cache".to_owned();
    };
    let origin = match origin {
        Origin::Named => "as named",
        Origin::Host => "the host's",
        Origin::Fetched(_) => "fetched",
    };
    format!("{} ({origin})", path.display())
}
