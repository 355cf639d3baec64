//! Other people's tools, as programs that take a request on a line and answer `result VALUE`.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::{Bench, process};

const APPEND: &str = "console=ttyS0 quiet panic=-1 no_timer_check";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);

pub const SMOLVM_NEEDS: [&str; 6] = [
    "pypi smolvm==0.0.36",
    "debian qemu-utils",
    "debian openssh-client",
    "unpacked openssh-server",
    "unpacked openssh-sftp-server",
    "unpacked libwrap0",
];

/// A running peer, or the reason why it is not, which every request then fails with.
pub struct Peer(Result<Running>);

struct Running {
    child: Child,
    lines: Receiver<String>,
    complaints: File,
}

impl Peer {
    pub fn start(command: Result<Command>) -> Self {
        Self(command.and_then(Running::start))
    }

    /// Makes a request whose answer is a number.
    pub fn ask(&mut self, request: impl Display) -> Result<f64> {
        Ok(self.request(request)?.parse()?)
    }

    pub fn request(&mut self, request: impl Display) -> Result<String> {
        self.send(request)?;
        self.answer()
    }

    /// Runs a command in a [`Bench::shell_guest`].
    pub fn shell(&mut self, command: impl Display) -> Result<()> {
        ensure!(self.request(&command)? == "0", "`{command}` failed");
        Ok(())
    }

    pub fn send(&mut self, request: impl Display) -> Result<()> {
        let input = started(&mut self.0)?
            .child
            .stdin
            .as_mut()
            .context("no input")?;
        // If it has ended, the wait for its answer says why.
        let _ = input.write_all(format!("{request}\n").as_bytes());
        Ok(())
    }

    pub fn answer(&mut self) -> Result<String> {
        self.after("result ")
    }

    /// Waits for a line that has the marker, and gives the rest of it.
    pub fn after(&mut self, marker: &str) -> Result<String> {
        let running = started(&mut self.0)?;
        while let Ok(line) = running.lines.recv_timeout(ANSWER_TIMEOUT) {
            if let Some((_, rest)) = line.split_once(marker) {
                return Ok(rest.trim().to_owned());
            }
        }
        running.complaints.rewind()?;
        let complaints = io::read_to_string(&running.complaints)?;
        eprint!("{complaints}");
        Err(anyhow!("no answer: {}", process::last_line(&complaints)))
    }
}

/// A peer, or once more the reason why it did not start.
pub fn started<T>(peer: &mut Result<T>) -> Result<&mut T> {
    peer.as_mut().map_err(|error| anyhow!("{error:#}"))
}

impl Running {
    fn start(mut command: Command) -> Result<Self> {
        let complaints = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = process::spawn(command.stderr(complaints.try_clone()?))?;
        let output = BufReader::new(child.stdout.take().context("no output")?);
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let mut lines = output.split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Self {
            child,
            lines,
            complaints,
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        let _ = self.child.wait();
    }
}

impl Bench {
    /// A file in `bench/peers`.
    pub fn peer_file(&self, name: &str) -> PathBuf {
        self.root.join("bench/peers").join(name)
    }

    /// Runs a script from `bench/peers` with the packages from PyPI.
    pub fn python(&self, script: &str) -> Command {
        let mut command = self.command(self.store.join("venv/bin/python"));
        // Whatever a peer keeps in a home folder goes with the scratch folder.
        command
            .env("HOME", self.path(""))
            .env_remove("XDG_STATE_HOME");
        command.arg("-B").arg(self.peer_file(script));
        command
    }

    /// SmolVM with a guest of the default guest's kernel, which takes `vm_timings.py`'s requests.
    pub fn smolvm(&self) -> Peer {
        Peer::start(self.initramfs("ssh").and_then(|initramfs| {
            let mut python = self.python("smolvm_guest.py");
            python.arg(self.engine.qemu()?).arg(self.accelerator());
            python.args([&self.kernel, &initramfs]);
            Ok(python)
        }))
    }

    /// Builds one of the guests of `bench/peers/initramfs`.
    pub fn initramfs(&self, guest: &str) -> Result<PathBuf> {
        let busybox = self.engine.busybox()?.context("there is no busybox yet")?;
        let archive = self.path(format!("{guest}.cpio"));
        if archive.exists() {
            return Ok(archive);
        }
        let mut build = self.command(self.peer_file("initramfs"));
        process::output(
            build
                .arg(guest)
                .args([&self.kernel, &busybox.path, &archive]),
        )?;
        Ok(archive)
    }

    /// A shell in plain QEMU, whose processor and kernel are as quick as the default guest's.
    pub fn shell_guest(&self, devices: &[&str]) -> Result<Peer> {
        let mut qemu = self.plain_qemu(&self.initramfs("shell")?)?;
        let cpu = if self.accelerator() == "kvm" {
            "host"
        } else {
            "Nehalem"
        };
        qemu.args(["-cpu", cpu, "-append", &format!("{APPEND} mitigations=off")]);
        qemu.args(devices);
        let mut guest = Peer::start(Ok(qemu));
        guest.answer()?;
        Ok(guest)
    }

    /// QEMU with its default devices and the console on standard input and output.
    pub fn plain_qemu(&self, initramfs: &Path) -> Result<Command> {
        let mut qemu = self.command(self.engine.qemu()?);
        qemu.args(["-accel", self.accelerator(), "-m", "256", "-no-reboot"]);
        qemu.args(["-display", "none", "-serial", "stdio"]);
        qemu.args(["-append", APPEND]);
        qemu.arg("-kernel").arg(&self.kernel);
        qemu.arg("-initrd").arg(initramfs);
        Ok(qemu)
    }
}
