//! Runs the `tesseract` program, never beyond a deadline or the life of this process.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use rigline_wait::Deadline;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group, set_parent_process_death_signal};

use crate::DisplayError;

/// One block of text that is dark on white already, printed as a table of words with their boxes.
const ARGUMENTS: &str =
    "stdin stdout --psm 6 --dpi 200 -c tessedit_do_invert=0 -c tessedit_create_tsv=1";

const LONGEST_OUTPUT: u64 = 4 << 20;

/// Small beside the tenths of a second that Tesseract takes.
const EXIT_CHECK_INTERVAL: Duration = Duration::from_millis(4);

/// Tesseract, with its output and its complaints. Dropping it ends it.
struct Run {
    child: Child,
    stdout: File,
    stderr: File,
}

/// What Tesseract prints for a picture.
pub(crate) fn run(
    program: &Path,
    picture: &[u8],
    deadline: &Deadline,
) -> Result<String, DisplayError> {
    deadline.slice()?;
    let mut run = Run::start(program, picture).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => DisplayError::TesseractMissing(program.into()),
        _ => DisplayError::Tesseract(error),
    })?;
    loop {
        if let Some(output) = run.output().map_err(DisplayError::Tesseract)? {
            return Ok(output);
        }
        std::thread::sleep(deadline.slice()?.min(EXIT_CHECK_INTERVAL));
    }
}

impl Run {
    fn start(program: &Path, picture: &[u8]) -> io::Result<Self> {
        let file = || io::Result::Ok(File::from(memfd_create("tesseract", MemfdFlags::CLOEXEC)?));
        let (mut stdin, stdout, stderr) = (file()?, file()?, file()?);
        stdin.write_all(picture)?;
        stdin.rewind()?;
        let mut command = Command::new(program);
        // Its threads spin while they wait for each other, which starves the guest.
        command
            .args(ARGUMENTS.split(' '))
            .env("OMP_THREAD_LIMIT", "1")
            .process_group(0);
        command
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        // SAFETY: the closure makes one system call, which neither allocates nor locks.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
        Ok(Self {
            child: command.spawn()?,
            stdout,
            stderr,
        })
    }

    /// `None` while it runs.
    fn output(&mut self) -> io::Result<Option<String>> {
        match self.child.try_wait()? {
            None => Ok(None),
            Some(status) if status.success() => contents(&self.stdout).map(Some),
            Some(status) => Err(io::Error::other(format!(
                "{status}: {}",
                contents(&self.stderr)?.trim()
            ))),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn contents(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(LONGEST_OUTPUT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
