//! A script's lab as its own set-up leaves it, built once into the cache.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rigline_cache::Entry;
use rigline_machine::{Engine, ErrorKind, Reads, Spec};
use rigline_report::Diagnostic;
use rigline_wait::Cancel;

use super::fork::{FORMAT, blames_entry};
use super::{Plan, Shared};
use crate::workspace::Ground;
use crate::{Error, Host, Lab, blueprint};

/// A lab that has been set up, and can be forked any number of times.
#[derive(Clone)]
pub struct Prepared {
    script: PathBuf,
    entry: Arc<Entry>,
}

impl Prepared {
    /// Runs `setup` on [the script's lab](Lab::for_script), unless the cache has the result of a
    /// run that read the same.
    pub fn new(
        script: &Path,
        host: Host,
        cancel: &Cancel,
        setup: impl FnOnce(&Lab, &Reads) -> Result<(), Box<Diagnostic>>,
    ) -> Result<Self, Error> {
        let pattern = pattern(script, host, cancel)?;
        let provisioned = pattern.file().map(|_| pattern.provisioned()).transpose()?;
        let start = match &provisioned {
            Some(entry) => entry.name(),
            None => {
                let deadline = cancel.deadline(Engine::BOOT_TIMEOUT);
                let guest = pattern.engine().define(&Spec::default(), &deadline)?;
                format!("{FORMAT} {}", guest.origin(&deadline)?)
            }
        };
        let entry = pattern.cached(script, &start, |folder, reads| {
            let model = match &provisioned {
                Some(entry) => pattern.resume(entry, Some(reads))?,
                None => pattern.twin(pattern.network().config(), Some(reads))?,
            };
            pattern.keep(&model, folder, reads, || {
                setup(&model, reads).map_err(Error::Script)?;
                check_can_be_kept(&model)
            })
        });
        pattern.journal().clear_progress();
        let (script, entry) = (script.to_owned(), entry?);
        Ok(Self { script, entry })
    }

    /// A running copy, with a network of its own. [`Lab::close`] it afterwards.
    pub fn fork(&self, host: Host, cancel: &Cancel) -> Result<Lab, Error> {
        let pattern = pattern(&self.script, host, cancel)?;
        pattern.define_machines()?;
        let lab = pattern.resume(&self.entry, None);
        if lab.as_ref().is_err_and(blames_entry) {
            self.entry.mark_damaged();
        }
        let lab = lab?;
        if lab.file().is_some() {
            lab.open_forwards(true)?;
            lab.announce();
        }
        Ok(lab)
    }
}

/// The script's lab, with every machine off.
fn pattern(script: &Path, host: Host, cancel: &Cancel) -> Result<Lab, Error> {
    let (folder, file) = Lab::surroundings(script, &host)?;
    let Some(file) = file else {
        return Lab::without_file(&folder, host, cancel);
    };
    let network = blueprint::declared(&file)?.network();
    blueprint::refuse_unsupported(&file)?;
    let (plan, ground) = (Plan::File(Arc::new(file)), Arc::new(Ground::throwaway()));
    Shared::new(plan, network, ground, host, cancel).map(Lab::of)
}

/// A fork knows a machine only by its name, which is also that of its folder.
fn check_can_be_kept(model: &Lab) -> Result<(), Error> {
    let is_odd = |name: &str| Path::new(name).file_name().is_none_or(|it| it != name);
    let mut members = model.machines().into_iter();
    match members.find(|member| member.is_adopted() || is_odd(member.name())) {
        None => Ok(()),
        Some(member) => Err(ErrorKind::Description(format!(
            "a set-up cannot keep the machine \"{}\"; get it from lab.vm() under a plain name, or \
             declare it in a lab file",
            member.name()
        ))
        .into()),
    }
}
