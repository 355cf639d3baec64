//! Fetches Debian packages into the cache, without root and without installing them.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use rigline_cache::{Entry, Key};
use rigline_wait::Deadline;
use walkdir::WalkDir;

use super::{Origin, Part};
use crate::local::Local;
use crate::{Command, Engine, ErrorKind, HostError};

/// The name, at the top of the entry, of the file that the package was fetched for.
const FILE: &str = "file";

pub(super) struct Package {
    /// What it holds, for messages.
    pub what: &'static str,
    /// Its names in different distributions.
    pub names: &'static [&'static str],
    /// Dependencies whose names start like this are fetched too.
    pub dependencies: &'static [&'static str],
    /// How the name of the wanted file starts.
    pub file_prefix: &'static str,
    /// What to do if it cannot be fetched.
    pub remedy: &'static str,
}

impl Package {
    pub fn cached(&self, engine: &Engine) -> Option<Part> {
        engine.cache().get(&self.key()).map(part)
    }

    pub fn fetch(&self, engine: &Engine, deadline: &Deadline) -> Result<Part, ErrorKind> {
        (engine.journal()).progress(format_args!("fetching {} into the cache", self.what));
        let entry = engine
            .cache()
            .get_or_build(&self.key(), deadline, |folder| {
                let host =
                    Local::start(folder).map_err(HostError::system("start a local agent"))?;
                let apt = Apt {
                    package: self,
                    engine,
                    host,
                    folder,
                    deadline,
                };
                // The host's lists may be missing or stale, and only root can update those.
                match apt.download(&[]) {
                    Err(ErrorKind::Host(_)) => apt.download(&apt.update_private_lists()?)?,
                    other => other?,
                }
                apt.unpack()
            })?;
        Ok(part(entry))
    }

    fn key(&self) -> Key {
        let mut key = Key::new("package", format!("{} for the default guest", self.what));
        key.add(self.names.join(" "));
        key
    }

    fn failed(&self, reason: impl Into<String>) -> ErrorKind {
        let (what, reason, remedy) = (self.what, reason.into(), self.remedy);
        HostError::Fetch {
            what,
            reason,
            remedy,
        }
        .into()
    }
}

fn part(entry: Entry) -> Part {
    Part {
        path: entry.path(FILE),
        origin: Origin::Fetched(Arc::new(entry)),
    }
}

/// The package tools, run in an entry's folder. They go through a local agent, so that they keep
/// to the deadline and cannot outlive us.
struct Apt<'a> {
    package: &'a Package,
    engine: &'a Engine,
    host: Local,
    folder: &'a Path,
    deadline: &'a Deadline,
}

impl Apt<'_> {
    fn download(&self, options: &[OsString]) -> Result<(), ErrorKind> {
        let depends = |name: &str| {
            let query = Command::new("apt-cache").args(options);
            self.run(query.args(["depends", "--important", name]))
        };
        let is_known = |name: &&&str| depends(name).is_ok_and(|text| text.starts_with(**name));
        let first = self.package.names.iter().find(is_known);
        let mut names = vec![first.unwrap_or(&self.package.names[0]).to_string()];
        let mut visited = 0;
        while let Some(name) = names.get(visited) {
            let listing = depends(name)?;
            for name in listing
                .lines()
                .filter_map(|l| l.strip_prefix("  Depends: "))
            {
                let is_wanted = self
                    .package
                    .dependencies
                    .iter()
                    .any(|p| name.starts_with(p));
                if is_wanted && !names.iter().any(|known| known == name) {
                    names.push(name.to_owned());
                }
            }
            visited += 1;
        }
        let download = Command::new("apt-get").args(options).arg("download");
        self.run(download.args(names)).map(drop)
    }

    /// Returns the options that make apt use them.
    fn update_private_lists(&self) -> Result<Vec<OsString>, ErrorKind> {
        let lists = self.folder.join("apt");
        let made = fs::create_dir_all(lists.join("partial"));
        made.map_err(|error| self.engine.cache().error(error))?;
        let options = ["-oDir::State::Lists=", "-oDir::Cache="]
            .map(|option| [option.as_ref(), lists.as_os_str()].join("".as_ref()));
        self.run(Command::new("apt-get").args(&options).arg("update"))?;
        Ok(options.into())
    }

    fn unpack(&self) -> Result<(), ErrorKind> {
        let script = "for deb in *.deb; do dpkg-deb -x \"$deb\" . || exit; done; \
                      rm -rf ./*.deb apt usr/share";
        self.run(Command::shell(script))?;
        let is_wanted = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.file_type().is_file() && name.starts_with(self.package.file_prefix)
        };
        let found = WalkDir::new(self.folder)
            .into_iter()
            .flatten()
            .find(is_wanted);
        let found = found.ok_or_else(|| self.package.failed("the package does not hold one"))?;
        let moved = fs::rename(found.path(), self.folder.join(FILE));
        Ok(moved.map_err(|error| self.engine.cache().error(error))?)
    }

    fn run(&self, command: Command) -> Result<String, ErrorKind> {
        let command = command.env("LC_ALL", "C");
        let output = match self.host.agent().capture(&command, self.deadline) {
            Err(ErrorKind::Agent(failure)) => return Err(self.package.failed(failure.to_string())),
            other => other?,
        };
        let complaint = output.stderr();
        if output.code() == 0 {
            Ok(output.stdout().into_owned())
        } else if complaint.contains("No space left") || complaint.contains("enough free space") {
            Err(self
                .engine
                .cache()
                .error(std::io::ErrorKind::StorageFull.into())
                .into())
        } else {
            Err(self
                .package
                .failed(complaint.lines().last().unwrap_or("it failed")))
        }
    }
}
