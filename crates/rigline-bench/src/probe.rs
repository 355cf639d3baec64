//! The least that a program can do for each job. These are the floors, on the host and in guests.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rigline::Machine;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

use crate::bench::{deadline, exec};
use crate::series::{Series, Unit, time, time_each};
use crate::{Bench, process};

/// Answers each line with itself. The terminal's echo is off, so only the answer can match.
pub const RESPONDER: &str = "stty -echo; echo ready; exec cat";

const GUEST_FOLDER: &str = "/probe";

/// Runs one probe and prints its seconds.
pub fn main(words: &[&str]) -> Result<()> {
    let seconds = match words {
        ["echo", count] => echo(count.parse()?)?,
        ["spawn", count] => spawn(count.parse()?)?,
        ["think", count, seconds] => think(count.parse()?, seconds.parse()?)?,
        _ => bail!("there is no such probe"),
    };
    println!("result {seconds};");
    Ok(())
}

/// The seconds of one line's trip to [`RESPONDER`] and back.
pub fn echo(count: u32) -> Result<f64> {
    let mut terminal = BareTerminal::start(RESPONDER)?;
    terminal.read_to(b"ready\r\n")?;
    time_each(count, |number| {
        let line = format!("ping {number}.\n");
        terminal.master.write_all(line.as_bytes())?;
        terminal.read_to(b"\n")
    })
}

/// The seconds that starting a shell and waiting for it take.
fn spawn(count: u32) -> Result<f64> {
    time_each(count, |_| {
        let status = Command::new("/bin/sh").args(["-c", "true"]).status()?;
        ensure!(status.success(), "the shell failed");
        Ok(())
    })
}

/// Computes in silence and then reads a line, over and over. Gives the median wait for the line.
fn think(count: u32, seconds: f64) -> Result<f64> {
    let mut waits = Series::new(Unit::Seconds);
    for round in 0..count {
        // Varied lengths cannot fall into step with a timer.
        let stretch = 1.0 + 0.25 * f64::from(round) / f64::from(count);
        let end = Instant::now() + Duration::from_secs_f64(seconds * stretch);
        while Instant::now() < end {}
        waits.add(time(|| io::stdin().read_line(&mut String::new()))?);
    }
    waits.median().ok().context("there was no round")
}

/// A shell command on a pseudo-terminal, with nothing but `read` and `write` on our side.
pub struct BareTerminal {
    master: File,
    child: Child,
    buffer: Vec<u8>,
}

impl BareTerminal {
    pub fn start(script: &str) -> Result<Self> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = openpt(flags)?;
        unlockpt(&master)?;
        let slave = ioctl_tiocgptpeer(&master, flags)?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script]).stdin(slave.try_clone()?);
        Ok(Self {
            master: master.into(),
            child: shell.stdout(slave).spawn()?,
            buffer: vec![0; 1 << 16],
        })
    }

    /// Reads until the output so far ends with `ending`.
    pub fn read_to(&mut self, ending: &[u8]) -> Result<()> {
        let mut kept = 0;
        loop {
            let count = self.master.read(&mut self.buffer[kept..])?;
            ensure!(count > 0, "the program ended");
            let filled = kept + count;
            if self.buffer[..filled].ends_with(ending) {
                return Ok(());
            }
            kept = filled.min(ending.len());
            self.buffer.copy_within(filled - kept..filled, 0);
        }
    }
}

impl Drop for BareTerminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A default guest that can run the probes.
pub struct ProbedGuest {
    pub machine: Machine,
    loader: String,
}

impl ProbedGuest {
    /// The guest has no shared libraries, so this program takes the host's along.
    pub fn boot(bench: &Bench) -> Result<Self> {
        let machine = bench.boot(&[])?;
        let listing = process::output(Command::new("ldd").arg(&bench.program))?;
        let libraries = || {
            listing
                .split_whitespace()
                .filter(|word| word.starts_with('/'))
        };
        for file in libraries().map(Path::new).chain([&*bench.program]) {
            let copy = Path::new(GUEST_FOLDER).join(file.file_name().context("no name")?);
            machine.upload(&file.canonicalize()?, &copy, &deadline())?;
        }
        let loader = libraries().find_map(|path| Some(&path[path.find("/ld-")?..]));
        let loader = format!("{GUEST_FOLDER}{}", loader.context("ldd names no loader")?);
        Ok(Self { machine, loader })
    }

    pub fn run(&self, probe: &str, count: u32) -> Result<f64> {
        let start = format!("{} --library-path {GUEST_FOLDER}", self.loader);
        let script = format!("{start} {GUEST_FOLDER}/rigline-bench probe {probe} {count}");
        result_in(&exec(&self.machine, &script)?)
    }
}

/// The figure in what a probe printed.
pub fn result_in(output: &str) -> Result<f64> {
    let (_, rest) = output.rsplit_once("result ").context("the probe failed")?;
    Ok(rest.trim_end().trim_end_matches(';').parse()?)
}
