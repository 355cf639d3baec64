//! Builds a template: boots its source, runs its provisions, and stores the disk.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rigline_labfile::{Image, LabFile, StoredTemplate, Template, TemplateSource};
use rigline_machine::{Command, Engine, Net, Spec, State};
use rigline_network::{Config, PortRequest};
use rigline_wait::Cancel;
use tempfile::TempDir;

use super::{DISK, FORMAT, FORMAT_FILE, RECORD, source};
use crate::blueprint::{Blueprint, refuse, refuse_hardware};
use crate::lab::{Plan, Shared};
use crate::member::Slot;
use crate::pack::Packer;
use crate::workspace::Ground;
use crate::{Error, Host, Lab, Member, Store, Stored};

/// What the machine is called in a build's scripts.
const MACHINE: &str = "build";

/// The disk for an installer, if the template names no size.
const USUAL_DISK: u64 = 20 << 30;

/// Makes cloud-init meet each clone as a new machine, with cards of its own.
const FORGET_OUR_SEED: &str = "cd /var/lib/cloud && [ -d instances/rigline ] && \
                               rm -rf instances/rigline instance data/instance-id";

struct Build<'a> {
    store: &'a Store,
    file: &'a LabFile,
    template: &'a Template,
    host: &'a Host,
    cancel: &'a Cancel,
    folder: &'a Path,
}

impl Store {
    /// Builds one of a file's templates, as the next build of its version. A failure stores nothing.
    pub fn build(
        &self,
        file: &LabFile,
        template: &Template,
        host: &Host,
        cancel: &Cancel,
    ) -> Result<Stored, Error> {
        let mut refusals = Vec::from_iter(template.unsupported.iter().map(|it| file.refuse(it)));
        if template.agent && template.settings.is_windows() {
            let problem = refuse("installing its agent on Windows; set `agent = false`");
            refusals.push(problem.at(file.locate(template.place)));
        }
        let (place, settings) = (template.place, &template.settings);
        if let Err(error) = refuse_hardware(file, place, template.arch, settings, template.agent) {
            refusals.extend(error.diagnostics());
        }
        Error::refusing(refusals)?;
        let (folder, _lock) = self.building_site().map_err(Error::file(&self.own))?;
        let build = Build {
            store: self,
            file,
            template,
            host,
            cancel,
            folder: folder.path(),
        };
        let built = build.run();
        host.engine.journal().clear_progress();
        built
    }

    /// A new folder and its lock. Those that killed builds have left are removed.
    fn building_site(&self) -> io::Result<(TempDir, File)> {
        let sites = self.own.join(".building");
        fs::create_dir_all(&sites)?;
        let all = File::open(&sites)?;
        all.lock()?;
        for site in fs::read_dir(&sites)?.flatten() {
            if File::open(site.path()).is_ok_and(|it| it.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(site.path());
            }
        }
        let site = TempDir::new_in(sites)?;
        let lock = File::open(site.path())?;
        lock.lock().map(|()| (site, lock))
    }
}

impl Build<'_> {
    fn run(&self) -> Result<Stored, Error> {
        let record = self.record()?;
        let (mut lab, mut member) = self.boot(true)?;
        let result = (|| {
            self.provision(&lab, &member)?;
            if self.template.agent && member.state() == State::Stopped && !member.has_been_ready() {
                // What the installer wrote has yet to show that its agent answers.
                lab.close();
                (lab, member) = self.boot(false)?;
            }
            self.finish(&member)
        })();
        lab.close();
        result.and_then(|()| self.publish(record))
    }

    fn boot(&self, with_installer: bool) -> Result<(Lab, Member), Error> {
        let template = self.template;
        let mut network = Config::nat(MACHINE);
        for _ in 1..template.nics.len() {
            network.add_port(PortRequest::new(MACHINE, "nat"))?;
        }
        let (name, folder) = (template.name.clone(), self.file.root().to_owned());
        let (plan, ground) = (Plan::Build { name, folder }, Arc::new(Ground::throwaway()));
        let lab = Lab::of(Shared::new(
            plan,
            network,
            ground,
            self.host.clone(),
            self.cancel,
        )?);
        (lab.shared.slots.lock()).insert(MACHINE.to_owned(), Slot::new(MACHINE, None));

        let mut blueprint = self.blueprint(with_installer)?;
        if !template.nics.is_empty() {
            blueprint.spec.net = Net::Shared(Arc::clone(lab.network()));
        }
        let member = lab.machine(MACHINE)?;
        member.make(blueprint, self.cancel)?;
        member.start(self.cancel).map(|()| (lab, member))
    }

    fn blueprint(&self, with_installer: bool) -> Result<Blueprint, Error> {
        let (template, packer) = (self.template, Packer::new(&self.host.engine, self.cancel));
        let mut blueprint = Blueprint::plain(Spec {
            home: Some(self.folder.join("home")),
            agent: Some(template.agent),
            ..Spec::named(MACHINE)
        });
        blueprint.fill_hardware(&template.settings);
        blueprint.spec.devices.agent_on_serial = self.is_on_serial();
        if template.settings.gui == Some(true) {
            blueprint.add_viewer(self.host.engine.journal());
        }
        let content = match &template.source {
            TemplateSource::Qcow2(image) => Some(source::obtain(image, &packer, &mut blueprint)?),
            TemplateSource::Template(name) => Some(self.store.find(name)?.disk),
            TemplateSource::Iso(image) if with_installer => {
                let installer = source::obtain(image, &packer, &mut blueprint)?;
                blueprint.spec.cdroms.push(installer);
                None
            }
            TemplateSource::Iso(_) | TemplateSource::Scratch => None,
        };
        // An installer would offer the seed, or a CD's twin, as one more disk to install on.
        let is_installed = content.is_some();
        blueprint.spec.devices.has_own_seed = !is_installed;
        blueprint.spec.image = Some(match content {
            Some(image) => source::grown(image, template.disk, self.folder)?,
            None => blueprint.hold(packer.blank("scratch", template.disk.unwrap_or(USUAL_DISK))?),
        });
        blueprint.add_media(&packer, (&template.media, &template.disks), false)?;
        // TempleOS cannot read the CD, and its installer might take it for its own.
        if template.agent && template.settings.profile.as_deref() != Some("templeos") {
            let agent = blueprint.hold(packer.agent()?);
            blueprint.spec.cdroms.push(agent);
        }
        let Spec {
            cdroms, devices, ..
        } = &mut blueprint.spec;
        if is_installed && !devices.disks_on_board {
            // Kernels that are made for clouds have no driver for the board's CD drives.
            devices.disks.extend(cdroms.iter().cloned());
        }
        Ok(blueprint)
    }

    fn provision(&self, lab: &Lab, member: &Member) -> Result<(), Error> {
        use TemplateSource::{Iso, Scratch};
        // On a serial port, it may be a provision that types the agent in.
        if !matches!(self.template.source, Iso(_) | Scratch) && !self.is_on_serial() {
            self.wait_ready(member)?;
        }
        for script in &self.template.provisions {
            lab.journal().progress(script.path.display());
            lab.owned_by(MACHINE, false)
                .run_script(&script.path, self.cancel)?;
        }
        member.check_did_not_crash()
    }

    fn finish(&self, member: &Member) -> Result<(), Error> {
        let (machine, journal) = (member.machine()?, self.host.engine.journal());
        if self.template.agent && (machine.is_on() || !member.has_been_ready()) {
            self.wait_ready(member)?;
            let patiently = || self.cancel.deadline(Engine::SHUTDOWN_TIMEOUT);
            if !self.is_on_serial() {
                // The guest may have no shell, or be shutting down already.
                let _ = machine.exec(&Command::shell(FORGET_OUR_SEED), &patiently());
            }
            journal.progress("shutting down");
            let _ = machine.shutdown(&patiently());
        }
        // With no agent and no script, nothing has run that the button would give time to.
        match self.template.provisions.is_empty() {
            true => member.power_off()?,
            false => member.stop(self.cancel)?,
        }
        journal.progress("storing the disk");
        let draft = self.folder.join("template");
        fs::create_dir(&draft).map_err(Error::file(&draft))?;
        Ok(machine.export_disk(&draft.join(DISK))?)
    }

    fn is_on_serial(&self) -> bool {
        self.template.agent && self.template.settings.has_agent_on_serial()
    }

    fn wait_ready(&self, member: &Member) -> Result<(), Error> {
        self.host.engine.journal().progress("waiting for the agent");
        member.wait_ready(&self.cancel.deadline(member.ready_limit()))
    }

    fn record(&self) -> Result<StoredTemplate, Error> {
        let template = self.template;
        let read = |path: &Path| fs::read_to_string(path).map_err(Error::file(path));
        let first_boot = template.first_boot.as_ref().map(|it| read(&it.path));
        let origin = match &template.source {
            TemplateSource::Iso(image) | TemplateSource::Qcow2(image) => match image {
                Image::File { path, .. } => path.display().to_string(),
                Image::Url { url, .. } => url.clone(),
            },
            TemplateSource::Template(name) => name.to_string(),
            TemplateSource::Scratch => "scratch".to_owned(),
        };
        Ok(StoredTemplate {
            name: template.name.clone(),
            arch: template.arch,
            version: template.version.clone(),
            created: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            own: template.own.clone(),
            disk: template.disk,
            origin: Some(origin),
            sha256: None,
            registry: template.registry.clone(),
            first_boot_script: first_boot.transpose()?,
            agent_version: (template.agent)
                .then(|| format!("rigline {}", env!("CARGO_PKG_VERSION"))),
        })
    }

    /// Gives the draft the next build number. A rename makes it appear whole.
    fn publish(&self, mut record: StoredTemplate) -> Result<Stored, Error> {
        let versions = self
            .store
            .own
            .join(format!("{}/{}", record.arch, record.name));
        let draft = self.folder.join("template");
        let mut publish = || {
            fs::create_dir_all(&versions)?;
            let lock = File::open(&versions)?;
            lock.lock()?;
            let prefix = format!("{}.", record.version);
            let number = |it: fs::DirEntry| {
                it.file_name()
                    .to_str()?
                    .strip_prefix(&prefix)?
                    .parse::<u32>()
                    .ok()
            };
            let last = fs::read_dir(&versions)?.flatten().filter_map(number).max();
            record.version = format!("{prefix}{}", last.map_or(0, |last| last + 1));
            fs::write(draft.join(RECORD), record.to_string())?;
            fs::write(draft.join(FORMAT_FILE), format!("{FORMAT}\n"))?;
            fs::set_permissions(draft.join(DISK), Permissions::from_mode(0o444))?;
            for name in [DISK, RECORD, FORMAT_FILE, ""] {
                File::open(draft.join(name))?.sync_all()?;
            }
            fs::rename(&draft, versions.join(&record.version))?;
            lock.sync_all()
        };
        publish().map_err(Error::file(&versions))?;
        Ok(self.store.place_of(record))
    }
}
