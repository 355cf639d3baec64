//! A scratch folder in which the binary runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rigline::Accelerator;
use rustix::process::Pid;
use tempfile::TempDir;

use super::{Finished, Running, comes_to_hold, engine, files_in, kernel, patiently};

const BINARY: &str = env!("CARGO_BIN_EXE_rigline");

/// Every process that descends from a sandbox's command inherits this variable.
const MARK: &str = "RIGLINE_TEST_SANDBOX";

/// A working folder, a temporary folder and an environment with `rigline` on its path.
pub struct Sandbox {
    root: TempDir,
    environment: BTreeMap<&'static str, OsString>,
}

impl Sandbox {
    /// An empty sandbox that uses the shared cache.
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        let [_, temporary] = ["work", "tmp"].map(|name| {
            fs::create_dir(root.path().join(name)).unwrap();
            root.path().join(name)
        });
        let mut path = Path::new(BINARY).parent().unwrap().as_os_str().to_owned();
        path.extend([":".into(), env::var_os("PATH").unwrap()]);
        let settings = engine().settings();
        let environment = BTreeMap::from([
            (MARK, root.path().into()),
            ("PATH", path),
            ("TMPDIR", temporary.into()),
            ("RIGLINE_CACHE", settings.cache.clone().into()),
            ("RIGLINE_CACHE_SIZE", settings.cache_size.to_string().into()),
        ]);
        Self { root, environment }
    }

    /// A sandbox with an empty cache of its own. It borrows the kernel and busybox, so it fetches
    /// nothing, and all that it boots is what a test asks for.
    pub fn with_empty_cache() -> Self {
        let accelerator = match engine().acceleration(&patiently()).unwrap().accelerator() {
            Accelerator::Kvm => "kvm",
            Accelerator::Emulation => "tcg",
        };
        let sandbox = Self::new();
        let cache = sandbox.root.path().join("cache");
        sandbox
            .env("RIGLINE_CACHE", cache)
            .env("RIGLINE_KERNEL", kernel())
            .env("RIGLINE_BUSYBOX", engine().busybox().unwrap().unwrap().path)
            .env("RIGLINE_ACCEL", accelerator)
    }

    /// Sets a variable for all its commands.
    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.environment.insert(name, value.into());
        self
    }

    /// A path in the working folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn cache(&self) -> &Path {
        Path::new(&self.environment["RIGLINE_CACHE"])
    }

    /// Writes a file, and makes its folders.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies a folder's content, with its modes, into the folder `name`.
    pub fn copy_in(&self, folder: &Path, name: &str) {
        let mut copy = self.command("cp");
        copy.arg("-aT").arg(folder).arg(name);
        Running::start(copy).finish().exits(0);
    }

    /// Runs `rigline` with these arguments.
    #[track_caller]
    pub fn rigline(&self, arguments: &[&str]) -> Finished {
        self.start(arguments).finish()
    }

    /// Starts `rigline` with these arguments.
    pub fn start(&self, arguments: &[&str]) -> Running {
        let mut command = self.command(BINARY);
        command.args(arguments);
        Running::start(command)
    }

    /// Starts `rigline run` on these steps.
    pub fn start_steps(&self, steps: &str, flags: &[&str]) -> Running {
        self.write("test.rig", steps);
        self.start(&[&["run", "test.rig"], flags].concat())
    }

    /// Runs a shell script.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Finished {
        let mut command = self.command("bash");
        command.args(["-c", script]);
        Running::start(command).finish()
    }

    /// Any program, set to run in the sandbox.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).envs(&self.environment);
        command
    }

    /// The live processes that descend from its commands, with their command lines.
    pub fn processes(&self) -> Vec<(Pid, String)> {
        let mark = format!("{MARK}={}\0", self.root.path().display());
        let describe = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let read = |name| {
                let bytes = fs::read(entry.path().join(name)).ok()?;
                Some(String::from_utf8_lossy(&bytes).into_owned())
            };
            read("environ").filter(|variables| variables.contains(&mark))?;
            Some((pid, read("cmdline")?.replace('\0', " ")))
        };
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries.filter_map(describe).collect()
    }

    /// The ids of those processes whose command line has the text.
    pub fn processes_with(&self, text: &str) -> Vec<Pid> {
        let processes = self.processes().into_iter();
        let matching = processes.filter(|(_, command)| command.contains(text));
        matching.map(|(pid, _)| pid).collect()
    }

    /// Fails if a process or a temporary file of its commands stays.
    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        comes_to_hold(|| self.processes().is_empty());
        assert_eq!(self.processes(), []);
        assert_eq!(files_in(&self.root.path().join("tmp")), [""; 0]);
    }
}
