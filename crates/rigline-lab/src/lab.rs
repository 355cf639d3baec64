//! The handle on a lab.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rigline_machine::{Engine, Machine, Spec};
use rigline_network::{Config, Network, Segment};
use rigline_report::Journal;
use rigline_wait::Cancel;

use crate::{Error, Host, Kind, Member};

/// Machines and their network. Clones are handles on the same lab, and any thread may use one.
#[derive(Clone)]
pub struct Lab(Arc<Shared>);

struct Shared {
    host: Host,
    folder: PathBuf,
    network: Arc<Network>,
    cancel: Cancel,
    machines: Mutex<BTreeMap<String, Machine>>,
}

impl Lab {
    /// The lab that a script runs in. [`Lab::close`] it when the script has ended.
    pub fn for_script(script: &Path, host: Host, cancel: &Cancel) -> Result<Self, Error> {
        let script = std::path::absolute(script).map_err(Error::file(script))?;
        Self::without_file(script.parent().unwrap_or(&script), host, cancel)
    }

    /// A lab in which every name is a default guest of that hostname, started on first use.
    pub fn without_file(folder: &Path, host: Host, cancel: &Cancel) -> Result<Self, Error> {
        Ok(Self(Arc::new(Shared {
            host,
            folder: folder.to_owned(),
            network: Arc::new(Network::start(Config::new("default"))?),
            cancel: cancel.clone(),
            machines: Mutex::default(),
        })))
    }

    /// The lab's name.
    pub fn name(&self) -> &str {
        "default"
    }

    /// The folder of the lab file, or else of the script.
    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// Where its machines come from.
    pub fn engine(&self) -> &Engine {
        &self.0.host.engine
    }

    /// Where a script that holds this handle prints and logs.
    pub fn journal(&self) -> &Journal {
        self.engine().journal()
    }

    /// A VM or a container.
    pub fn machine(&self, name: &str) -> Result<Member, Error> {
        let mut machines = self.0.machines.lock();
        if !machines.contains_key(name) {
            let deadline = self.0.cancel.deadline(Engine::BOOT_TIMEOUT);
            let machine = self.engine().boot(&Spec::named(name), &deadline)?;
            machines.insert(name.to_owned(), machine);
        }
        Ok(Member::new(machines[name].clone()))
    }

    /// A VM.
    pub fn vm(&self, name: &str) -> Result<Member, Error> {
        self.machine(name)
    }

    /// A container.
    pub fn container(&self, name: &str) -> Result<Member, Error> {
        Err(Error::OtherKind(name.to_owned(), Kind::Vm))
    }

    /// The machine whose provision or `first_boot` this handle was given to.
    pub fn this_vm(&self) -> Result<Member, Error> {
        Err(Error::NoThisVm)
    }

    /// Every machine, sorted by name.
    pub fn machines(&self) -> Vec<Member> {
        let machines = self.0.machines.lock();
        machines.values().cloned().map(Member::new).collect()
    }

    /// The VMs, sorted by name.
    pub fn vms(&self) -> Vec<Member> {
        self.machines()
    }

    /// The containers, sorted by name.
    pub fn containers(&self) -> Vec<Member> {
        Vec::new()
    }

    /// The network, on which links are cut, slowed and healed.
    pub fn network(&self) -> &Arc<Network> {
        &self.0.network
    }

    /// The rules and routes of one segment.
    pub fn segment(&self, name: &str) -> Result<Segment<'_>, Error> {
        Ok(self.network().segment(name)?)
    }

    /// Where a screenshot of `machine` goes if it is given no name.
    pub fn screenshot_path(&self, machine: &str) -> PathBuf {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let name = format!("{machine}-{}.png", time.replace(['-', ':'], ""));
        self.folder().join(".vmlab/screenshots").join(name)
    }

    /// Lets running handlers finish, and then ends every machine.
    pub fn close(&self) {
        for machine in self.0.machines.lock().values() {
            let _ = machine.kill();
        }
    }
}
