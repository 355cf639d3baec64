//! The handle on a lab.

mod fork;
mod power;
mod prepared;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rigline_labfile::LabFile;
use rigline_machine::{Engine, Reads};
use rigline_network::{Config, Network, Segment};
use rigline_report::Journal;
use rigline_wait::{Cancel, Deadline};

pub use prepared::Prepared;

use crate::events::Handlers;
use crate::member::Slot;
use crate::workspace::{self, Ground};
use crate::{Call, Error, Event, Host, Kind, Member, Workspace, blueprint};

/// What a lab without a file is called.
const NAMELESS: &str = "default";

/// Machines and their network. Clones are handles on the same lab, and any thread may use one.
#[derive(Clone)]
pub struct Lab {
    pub(crate) shared: Arc<Shared>,
    journal: Journal,
    /// The machine whose script has this handle.
    pub(crate) owner: Option<Owner>,
}

#[derive(Clone)]
pub(crate) struct Owner {
    pub machine: String,
    pub is_first_boot: bool,
}

pub(crate) struct Shared {
    pub host: Host,
    pub plan: Plan,
    pub network: Arc<Network>,
    pub ground: Arc<Ground>,
    /// What its scripts have read.
    pub reads: Reads,
    /// Whether it is to be saved in the cache.
    pub is_model: bool,
    /// Ends the work that a call with no switch of its own sets off.
    pub cancel: Cancel,
    /// Ends the lab's own threads.
    pub closing: Cancel,
    pub handlers: Handlers,
    pub slots: Mutex<BTreeMap<String, Arc<Slot>>>,
}

/// What says which machines a lab has.
#[derive(Clone)]
pub(crate) enum Plan {
    File(Arc<LabFile>),
    /// Any name will do.
    Open {
        folder: PathBuf,
    },
    /// It has the one machine of a template's build.
    Build {
        name: String,
        folder: PathBuf,
    },
}

impl Lab {
    /// How long a lab that is going down waits for its handlers.
    pub const HANDLER_PATIENCE: Duration = Duration::from_secs(60);

    /// The lab that a script runs in: a [fork](Lab::fork) of the one whose file is in or above the
    /// script's folder, else one [without a file](Lab::without_file). [`Lab::close`] it afterwards.
    pub fn for_script(script: &Path, host: Host, cancel: &Cancel) -> Result<Self, Error> {
        match Self::surroundings(script, &host)? {
            (_, Some(file)) => Self::fork(file, host, cancel),
            (folder, None) => Self::without_file(&folder, host, cancel),
        }
    }

    /// A script's folder, and the file that declares its lab.
    fn surroundings(script: &Path, host: &Host) -> Result<(PathBuf, Option<LabFile>), Error> {
        let script = std::path::absolute(script).map_err(Error::file(script))?;
        let folder = script.parent().unwrap_or(&script);
        let file = crate::find(folder).map(|path| crate::validate(&path, host));
        let file = file.transpose()?.filter(|file| file.lab.is_some());
        Ok((folder.to_owned(), file))
    }

    /// A lab in which every name is a default guest of that hostname, started on first use.
    pub fn without_file(folder: &Path, host: Host, cancel: &Cancel) -> Result<Self, Error> {
        let (folder, ground) = (folder.to_owned(), Arc::new(Ground::throwaway()));
        let network = Config::new(NAMELESS);
        Shared::new(Plan::Open { folder }, network, ground, host, cancel).map(Self::of)
    }

    /// The lab whose disks and snapshots are in its [`Workspace`], with every machine off. Only
    /// one process can hold it.
    pub fn hold(file: LabFile, host: Host, cancel: &Cancel) -> Result<Self, Error> {
        let network = blueprint::declared(&file)?.network();
        let ground = Arc::new(Ground::held(&Workspace::of(&file))?);
        Shared::new(Plan::File(Arc::new(file)), network, ground, host, cancel).map(Self::of)
    }

    /// The same lab, whose scripts print and log to `journal`.
    pub fn with_journal(self, journal: Journal) -> Self {
        Self { journal, ..self }
    }

    /// The lab's name.
    pub fn name(&self) -> &str {
        match &self.shared.plan {
            Plan::Build { name, .. } => name,
            _ => self.declared().map_or(NAMELESS, |lab| &lab.name),
        }
    }

    /// What it was made from.
    pub fn file(&self) -> Option<&LabFile> {
        match &self.shared.plan {
            Plan::File(file) => Some(file),
            Plan::Open { .. } | Plan::Build { .. } => None,
        }
    }

    /// The folder of the lab file, or else of the script.
    pub fn folder(&self) -> &Path {
        match &self.shared.plan {
            Plan::File(file) => file.root(),
            Plan::Open { folder } | Plan::Build { folder, .. } => folder,
        }
    }

    /// Where its machines come from.
    pub fn engine(&self) -> &Engine {
        &self.shared.host.engine
    }

    /// Where a script that holds this handle prints and logs.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// A VM or a container.
    pub fn machine(&self, name: &str) -> Result<Member, Error> {
        let mut slots = self.shared.slots.lock();
        if let Some(slot) = slots.get(name) {
            return Ok(Member::new(self, slot));
        }
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        let is_hostname = !name.is_empty() && name.chars().all(is_allowed);
        if !(is_hostname && matches!(self.shared.plan, Plan::Open { .. })) {
            return Err(Error::NoMachine {
                name: name.to_owned(),
                lab: self.name().to_owned(),
                known: slots.keys().cloned().collect(),
            });
        }
        let slot = (slots.entry(name.to_owned())).or_insert_with(|| Slot::new(name, None));
        let member = Member::new(self, slot);
        drop(slots);
        member.start(&self.shared.cancel)?;
        let deadline = self.shared.cancel.deadline(Engine::BOOT_TIMEOUT);
        member.wait_ready(&deadline).map(|()| member)
    }

    /// A VM.
    pub fn vm(&self, name: &str) -> Result<Member, Error> {
        self.machine_of_kind(name, Kind::Vm)
    }

    /// A container.
    pub fn container(&self, name: &str) -> Result<Member, Error> {
        self.machine_of_kind(name, Kind::Container)
    }

    /// The machine whose provision or `first_boot` this handle was given to.
    pub fn this_vm(&self) -> Result<Member, Error> {
        self.machine(&self.owner.as_ref().ok_or(Error::NoThisVm)?.machine)
    }

    /// Every machine, sorted by name.
    pub fn machines(&self) -> Vec<Member> {
        let slots = self.shared.slots.lock();
        slots.values().map(|slot| Member::new(self, slot)).collect()
    }

    /// The VMs, sorted by name.
    pub fn vms(&self) -> Vec<Member> {
        self.machines_of_kind(Kind::Vm)
    }

    /// The containers, sorted by name.
    pub fn containers(&self) -> Vec<Member> {
        self.machines_of_kind(Kind::Container)
    }

    /// The network, on which links are cut, slowed and healed.
    pub fn network(&self) -> &Arc<Network> {
        &self.shared.network
    }

    /// The rules and routes of one segment.
    pub fn segment(&self, name: &str) -> Result<Segment<'_>, Error> {
        Ok(self.network().segment(name)?)
    }

    /// Where a screenshot of `machine` goes if it is given no name.
    pub fn screenshot_path(&self, machine: &str) -> PathBuf {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let name = format!("{machine}-{}.png", time.replace(['-', ':'], ""));
        workspace::screenshots(self.folder()).join(name)
    }

    /// Refuses a script that [`Lab::run_script`] could not start, with all its problems.
    pub fn check_script(&self, path: &Path) -> Result<(), Error> {
        Error::refusing(self.shared.host.scripts.check(path, crate::Entry::Main))
    }

    /// Runs the `main` of a script on this lab.
    pub fn run_script(&self, path: &Path, cancel: &Cancel) -> Result<(), Error> {
        self.call(path, None, cancel)
    }

    /// Like [`Lab::run_script`], but an exit code that the script chooses is its result.
    pub fn run_command(&self, path: &Path, cancel: &Cancel) -> Result<u8, Error> {
        let call = self.new_call(path, None, cancel);
        (self.shared.host.scripts.run_command(call)).map_err(Error::Script)
    }

    /// Lets running handlers finish, and then ends every machine.
    pub fn close(&self) {
        let _ = self.wait_for_handlers(&self.shared.cancel.deadline(Self::HANDLER_PATIENCE));
        self.shared.close();
    }

    /// Gives up on handlers that do not end, so that they do not keep the lab from closing.
    pub fn abandon_handlers(&self) {
        (self.journal()).notice("a handler is still running, and ends with the lab");
        self.shared.handlers.abandon();
    }

    /// Waits until no handler is running.
    pub fn wait_for_handlers(&self, deadline: &Deadline) -> Result<(), Error> {
        // A machine may have died a moment ago.
        self.machines().iter().for_each(Member::observe);
        Ok(self.shared.handlers.wait_idle(deadline)?)
    }

    pub(crate) fn of(shared: Shared) -> Self {
        Self::on(&Arc::new(shared))
    }

    /// A handle that belongs to no script.
    pub(crate) fn on(shared: &Arc<Shared>) -> Self {
        Self {
            shared: Arc::clone(shared),
            journal: shared.host.engine.journal().clone(),
            owner: None,
        }
    }

    pub(crate) fn owned_by(&self, machine: &str, is_first_boot: bool) -> Self {
        let machine = machine.to_owned();
        let owner = Some(Owner {
            machine,
            is_first_boot,
        });
        Self {
            owner,
            ..self.clone()
        }
    }

    pub(crate) fn declared(&self) -> Option<&rigline_labfile::Lab> {
        self.file()?.lab.as_ref()
    }

    pub(crate) fn call(
        &self,
        path: &Path,
        event: Option<&Event>,
        cancel: &Cancel,
    ) -> Result<(), Error> {
        let call = self.new_call(path, event, cancel);
        self.shared.host.scripts.run(call).map_err(Error::Script)
    }

    fn new_call<'a>(
        &'a self,
        path: &'a Path,
        event: Option<&'a Event>,
        cancel: &'a Cancel,
    ) -> Call<'a> {
        let (lab, reads) = (self.clone(), &self.shared.reads);
        reads.file(path);
        Call {
            path,
            lab,
            event,
            reads,
            cancel,
        }
    }

    fn machine_of_kind(&self, name: &str, kind: Kind) -> Result<Member, Error> {
        let member = self.machine(name)?;
        match member.kind() {
            found if found == kind => Ok(member),
            found => Err(Error::OtherKind(name.to_owned(), found)),
        }
    }

    fn machines_of_kind(&self, kind: Kind) -> Vec<Member> {
        let mut machines = self.machines();
        machines.retain(|member| member.kind() == kind);
        machines
    }
}

impl Shared {
    pub fn new(
        plan: Plan,
        network: Config,
        ground: Arc<Ground>,
        host: Host,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let mut slots = BTreeMap::new();
        if let Plan::File(file) = &plan {
            for machine in file.lab.iter().flat_map(|lab| &lab.machines) {
                slots.insert(
                    machine.name.clone(),
                    Slot::new(&machine.name, Some(machine)),
                );
            }
        }
        Ok(Self {
            host,
            plan,
            network: Arc::new(Network::start(network)?),
            ground,
            reads: Reads::default(),
            is_model: false,
            cancel: cancel.clone(),
            closing: Cancel::default(),
            handlers: Handlers::default(),
            slots: Mutex::new(slots),
        })
    }

    fn close(&self) {
        self.closing.cancel();
        let slots = self.slots.lock().clone();
        for machine in slots.values().filter_map(|slot| slot.machine()) {
            let _ = match self.ground.workspace() {
                Some(_) => machine.power_off(),
                None if machine.is_on() => machine.kill(),
                None => Ok(()),
            };
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.close();
    }
}
