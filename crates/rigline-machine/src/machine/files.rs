//! Copies between the host and a machine.

use std::ffi::OsStr;
use std::path::Path;

use rigline_protocol::LeftOut;
use rigline_wait::Deadline;

use super::{Backend, Capability, Machine};
use crate::agent::{Agent, Copy};
use crate::local::Local;
use crate::{Error, ErrorKind};

impl Machine {
    /// Copies a file or folder from the host, with its modes.
    ///
    /// `destination` is the copy's own name, and its parents are made. A folder merges into one
    /// that is there. The copy goes inside a destination that ends in `/`, as does a file whose
    /// destination is a folder. A file takes its name only once it is whole.
    pub fn upload(
        &self,
        source: &Path,
        destination: &Path,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        let name = source.file_name().unwrap_or_default();
        self.upload_named(source, name, destination, deadline)
    }

    /// Like [`Machine::upload`], but rigline's agent refuses a destination that is a folder.
    pub fn upload_file(
        &self,
        source: &Path,
        destination: &Path,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        self.upload_named(source, OsStr::new(""), destination, deadline)
    }

    /// `name` is what the copy is called if it goes inside `destination`.
    fn upload_named(
        &self,
        source: &Path,
        name: &OsStr,
        destination: &Path,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        self.copy(
            "upload",
            source,
            destination,
            deadline,
            |agent, copy| match &*self.backend {
                Backend::Local(local) => {
                    Local::copy(source, &local.folder.join(destination), deadline)
                }
                Backend::Vm(vm) => {
                    vm.reads().iter().for_each(|reads| reads.file(source));
                    let destination = &self.surroundings().resolve(destination);
                    agent.upload(
                        &Copy {
                            destination,
                            ..*copy
                        },
                        name,
                        deadline,
                    )
                }
            },
        )
    }

    /// Copies a file or folder to the host, by the rules of [`Machine::upload`]. From a guest,
    /// set-user-id bits are cleared and links that lead out of the folder are left out.
    pub fn download(
        &self,
        source: &Path,
        destination: &Path,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        self.download_within(source, destination, None, deadline)
    }

    /// Like [`Machine::download`], but from a guest it takes only one file of at most `most_bytes`.
    pub fn download_file(
        &self,
        source: &Path,
        destination: &Path,
        most_bytes: u64,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        self.download_within(source, destination, Some(most_bytes), deadline)
    }

    fn download_within(
        &self,
        source: &Path,
        destination: &Path,
        file_limit: Option<u64>,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        self.copy(
            "download",
            source,
            destination,
            deadline,
            |agent, copy| match &*self.backend {
                Backend::Local(local) => {
                    Local::copy(&local.folder.join(source), destination, deadline)
                }
                Backend::Vm(vm) => {
                    vm.reads()
                        .iter()
                        .for_each(|reads| reads.outcome(destination));
                    let source = &self.surroundings().resolve(source);
                    agent.download(&Copy { source, ..*copy }, file_limit, deadline)
                }
            },
        )
    }

    fn copy(
        &self,
        action: &'static str,
        source: &Path,
        destination: &Path,
        deadline: &Deadline,
        work: impl FnOnce(&Agent, &Copy<'_>) -> Result<LeftOut, ErrorKind>,
    ) -> Result<(), Error> {
        let detail = format_args!("{} to {}", source.display(), destination.display());
        let LeftOut { count, examples } = self.record(action, detail, || {
            let agent = self.agent(Capability::Files, deadline)?;
            // As with `docker cp`, copies to a container are not held to its user's rights.
            let account = self.user.as_ref().and_then(|user| user.account.as_ref());
            work(
                &agent,
                &Copy {
                    source,
                    destination,
                    account,
                },
            )
        })?;
        if count > 0 {
            self.engine.journal().notice(format_args!(
                "{}: left out {count} special file(s) or link(s) that lead out of {}, such as {}",
                self.name,
                source.display(),
                examples.join(", "),
            ));
        }
        Ok(())
    }
}
