//! Runs `mke2fs` and `debugfs`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rigline_wait::Deadline;
use rustix::fs::FileType;
use rustix::process::{Signal, set_parent_process_death_signal};

use super::tree::{Content, Facts, Node};
use crate::Error;

const POLL: Duration = Duration::from_millis(3);

/// Less room than this on the host after a failure is taken for its cause.
const NEARLY_FULL: u64 = 1 << 20;

/// The attribute namespaces that ext4 stores. Archives from other systems carry more.
const NAMESPACES: [&str; 4] = ["user.", "security.", "trusted.", "system.posix_acl_"];

/// Runs a program in `scratch`. No argument holds a space, or anything that a user chose.
pub(super) fn run(
    program: &'static str,
    arguments: &str,
    scratch: &Path,
    deadline: &Deadline,
) -> Result<(), Error> {
    let log = scratch.join("log");
    let mut path = std::env::var_os("PATH").unwrap_or_default();
    path.push(":/usr/sbin:/sbin");
    let mut command = Command::new(program);
    (command.args(arguments.split(' ')).current_dir(scratch))
        .env_clear()
        .env("PATH", path)
        .env("MKE2FS_CONFIG", "/dev/null")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(&log).map_err(Error::writing(&log))?);
    // SAFETY: the closure makes one system call and allocates nothing.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    let no_tool = |cause| Error::NoTool { program, cause };
    let mut child = command.spawn().map_err(no_tool)?;
    let status = loop {
        if let Some(status) = child.try_wait().map_err(no_tool)? {
            break status;
        }
        if let Err(stop) = deadline.slice() {
            child.kill().and_then(|()| child.wait()).map_err(no_tool)?;
            return Err(stop.into());
        }
        std::thread::sleep(POLL);
    };

    // debugfs always exits with 0. Its first line is its version, and any other is a complaint.
    let log = fs::read(&log).map_err(Error::reading(&log))?;
    let log = String::from_utf8_lossy(&log);
    let is_debugfs = program == "debugfs";
    let complaints: Vec<_> = log.lines().skip(is_debugfs.into()).take(5).collect();
    if status.success() && (!is_debugfs || complaints.is_empty() && !log.is_empty()) {
        return Ok(());
    }
    // On a full disk the complaint itself may not fit.
    let is_full = log.contains("No space left")
        || log.contains("quota exceeded")
        || rustix::fs::statvfs(scratch)
            .is_ok_and(|host| host.f_bavail * host.f_frsize < NEARLY_FULL);
    Err(match is_full {
        true => Error::writing(scratch)(io::Error::from(rustix::io::Errno::NOSPC)),
        false => Error::Tool {
            program,
            output: format!("{} ({status})", complaints.join("; ")),
        },
    })
}

/// Commands for `debugfs`, which adds what `mke2fs` could not be shown.
pub(super) struct Script<'a> {
    scratch: &'a Path,
    text: Vec<u8>,
}

impl<'a> Script<'a> {
    pub fn new(scratch: &'a Path) -> Self {
        Self {
            scratch,
            text: Vec::new(),
        }
    }

    pub fn set_attributes(
        &mut self,
        file: &(impl AsRef<OsStr> + ?Sized),
        facts: &Facts,
    ) -> Result<(), Error> {
        for (name, value) in &facts.attributes {
            if NAMESPACES
                .iter()
                .any(|known| name.as_encoded_bytes().starts_with(known.as_bytes()))
            {
                let holder = format!("value{}", self.text.len());
                fs::write(self.scratch.join(&holder), value)
                    .map_err(Error::writing(self.scratch))?;
                self.line(&format!("ea_set -f {holder}"), &[file.as_ref(), name], "")?;
            }
        }
        Ok(())
    }

    pub fn make_device(&mut self, folder: u32, name: &OsStr, node: &Node) -> Result<(), Error> {
        let Content::Device { kind, major, minor } = node.content else {
            return Ok(());
        };
        let letter = if kind == FileType::BlockDevice {
            'b'
        } else {
            'c'
        };
        self.line(&format!("cd <{folder}>"), &[], "")?;
        self.line("mknod", &[name], &format!("{letter} {major} {minor}"))?;
        // Without the dot, a name such as `<2>` would be taken for an inode number.
        let (file, facts) = (Path::new(".").join(name), &node.facts);
        for field in [
            format!("mode {}", node.raw_mode()),
            format!("uid {}", facts.uid),
            format!("gid {}", facts.gid),
            format!("mtime @{}", facts.modified.0),
        ] {
            self.line("set_inode_field", &[file.as_ref()], &field)?;
        }
        self.set_attributes(&file, facts)
    }

    pub fn run(self, deadline: &Deadline) -> Result<(), Error> {
        if self.text.is_empty() {
            return Ok(());
        }
        fs::write(self.scratch.join("script"), self.text).map_err(Error::writing(self.scratch))?;
        run("debugfs", "-w -f script image", self.scratch, deadline)
    }

    /// Quotes `names`. A line that is broken, or too long to be read at once, would make a command
    /// of the rest of a name.
    fn line(&mut self, command: &str, names: &[&OsStr], rest: &str) -> Result<(), Error> {
        self.text.extend(command.bytes());
        for name in names {
            let bytes = name.as_encoded_bytes();
            if bytes.len() > 257 || bytes.iter().any(|byte| b"\n\r\0".contains(byte)) {
                let reason = "is a device or attribute whose name is too long or has a line break";
                return Err(Error::entry(name.as_ref(), reason));
            }
            let pieces: Vec<_> = bytes.split(|&byte| byte == b'"').collect();
            self.text
                .extend([b" \"", &pieces.join(&b"\"\""[..])[..], b"\""].concat());
        }
        self.text.extend(format!(" {rest}\n").bytes());
        Ok(())
    }
}
