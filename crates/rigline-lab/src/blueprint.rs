//! Turns a `vm` or `container` block into a description that the engine boots.

mod refusals;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rigline_cache::Entry;
use rigline_labfile::{
    self as file, ContainerMode, DiskBus, ExtraDisk, Guest, Kind, LabFile, Media, MediaKind,
    Settings, StoredTemplate, TemplateName, VolumeSource,
};
use rigline_machine::{Container, Firmware, Net, Setup, Share, Spec};
use rigline_report::{Diagnostic, Journal};
use rigline_wait::Cancel;

pub use refusals::{declared, refuse_unsupported};
pub(crate) use refusals::{refuse, refuse_hardware};

use crate::pack::Packer;
use crate::template::{RECORD, Stored};
use crate::{Error, Lab, Store};

/// The label by which cloud-init finds its data.
const SEED_LABEL: &str = "cidata";

#[derive(Default)]
pub(crate) struct Blueprint {
    pub spec: Spec,
    /// The text of the script that a clone runs once.
    pub first_boot: Option<String>,
    /// Set-ups that run once on its own disks, because no base can stand in for those.
    pub setups: Vec<Arc<dyn Setup>>,
    /// The picture file that follows its screen.
    pub viewer: Option<PathBuf>,
    template: Option<StoredTemplate>,
    /// Keeps the packed media from being evicted.
    entries: Vec<Entry>,
}

impl Blueprint {
    pub fn plain(spec: Spec) -> Self {
        Self {
            spec,
            ..Self::default()
        }
    }

    pub fn of(
        lab: &Lab,
        file: &LabFile,
        machine: &file::Machine,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let at_machine =
            |problem: Diagnostic| Error::Refused(vec![problem.or_at(&file.locate(machine.place))]);
        let mut spec = match (&machine.kind, &lab.shared.host.setups) {
            (Kind::Vm(vm), describe) if let Some(setup) = &vm.boot.setup => {
                let describe = describe
                    .as_ref()
                    .ok_or_else(|| at_machine(refuse("`setup` here")))?;
                describe(&setup.path).map_err(at_machine)?
            }
            _ => Spec::default(),
        };
        spec.name = Some(machine.name.clone());
        if !machine.nics.is_empty() {
            spec.net = Net::Shared(Arc::clone(lab.network()));
        }
        if lab.shared.ground.workspace().is_some() {
            spec.home = Some(lab.shared.ground.machine(&machine.name)?);
        }
        let mut blueprint = Self::plain(spec);
        match &machine.kind {
            Kind::Container(container) => {
                blueprint.state_hardware(&machine.settings);
                blueprint.add_container(lab, container)?;
            }
            Kind::Vm(vm) => blueprint.add_vm(lab, file, machine, vm, cancel)?,
        }
        let Spec {
            image,
            rootfs,
            container,
            floppy,
            devices,
            ..
        } = &blueprint.spec;
        let has_disks = image.is_some() || rootfs.is_some() || container.is_some();
        if blueprint.spec.home.is_some()
            && (has_disks || floppy.is_some() || !devices.disks.is_empty())
        {
            blueprint.setups = std::mem::take(&mut blueprint.spec.setups);
        }
        Ok(blueprint)
    }

    pub fn needs_preparing(&self) -> bool {
        self.first_boot.is_some() || !self.setups.is_empty()
    }

    /// The file whose presence says that the disks have been prepared. It lies among them, so that
    /// snapshots take it along.
    pub fn prepared_marker(&self) -> Option<PathBuf> {
        Some(self.spec.home.as_ref()?.join("disks/prepared"))
    }

    /// Records the template in the home, which now has its disk and no longer needs the store.
    pub fn pin_template(&self) -> Result<(), Error> {
        let Some((template, home)) = self.template.as_ref().zip(self.spec.home.as_ref()) else {
            return Ok(());
        };
        let (draft, path) = (home.join(format!("{RECORD}~new")), home.join(RECORD));
        if path.exists() {
            return Ok(());
        }
        let written = fs::write(&draft, template.to_string());
        let synced = written.and_then(|()| fs::File::open(&draft)?.sync_all());
        synced
            .and_then(|()| fs::rename(&draft, &path))
            .map_err(Error::file(&path))
    }

    /// Takes the hardware that `settings` state, and leaves the rest to the engine.
    fn state_hardware(&mut self, settings: &Settings) {
        let (spec, full) = (&mut self.spec, settings.hardware(file::Arch::X86_64));
        let mib = |bytes: u64| u32::try_from(bytes >> 20).unwrap_or(u32::MAX);
        spec.memory_mib = settings.memory.map(mib).or(spec.memory_mib);
        spec.cpus = settings.cpus.or(spec.cpus);
        if full.firmware == file::Firmware::Uefi {
            spec.firmware = Firmware::Uefi;
        }
        if settings.display.is_some() {
            spec.display = Some(full.display.is_some());
            spec.devices.video = full.display;
        }
        spec.devices.board = settings.board.clone();
        spec.devices.disks_on_board = full.disk_bus != DiskBus::Virtio;
        spec.devices.nic_model = Some(full.nic_model);
        spec.devices.qemu_arguments = full.qemu_args;
    }

    /// Takes the hardware of a machine that boots its own disk, with the fallback for what is open.
    pub fn fill_hardware(&mut self, settings: &Settings) {
        let full = settings.hardware(file::Arch::X86_64);
        self.state_hardware(&Settings {
            memory: Some(full.memory),
            cpus: Some(full.cpus),
            board: Some(full.board),
            display: settings.display.clone().or(full.display),
            ..settings.clone()
        });
        // OVMF passes over a blank disk, so an installer runs once and then its work does.
        self.spec.devices.boots_disks_first = self.spec.firmware == Firmware::Uefi;
    }

    /// Packs folders into media and disks. With `as_disks`, media are attached as disks are.
    pub fn add_media(
        &mut self,
        packer: &Packer,
        (media, disks): (&[Media], &[ExtraDisk]),
        as_disks: bool,
    ) -> Result<(), Error> {
        for disk in disks {
            let path = self.hold(packer.disk(disk)?);
            self.spec.devices.disks.push(path);
        }
        for (index, medium) in media.iter().enumerate() {
            let path = self.hold(packer.medium(medium, index)?);
            let (spec, label) = (&mut self.spec, medium.label.as_deref().unwrap_or_default());
            spec.devices.has_own_seed |= label.eq_ignore_ascii_case(SEED_LABEL);
            match medium.kind {
                _ if as_disks => spec.devices.disks.push(path),
                MediaKind::Iso => spec.cdroms.push(path),
                MediaKind::Floppy if spec.floppy.is_none() => spec.floppy = Some(path),
                MediaKind::Floppy => return Err(Error::Refused(vec![refuse("a second floppy")])),
            }
        }
        Ok(())
    }

    /// Gives the file, which then stays in the cache.
    pub fn hold(&mut self, (entry, path): (Entry, PathBuf)) -> PathBuf {
        self.entries.push(entry);
        path
    }

    fn add_container(&mut self, lab: &Lab, container: &file::Container) -> Result<(), Error> {
        self.spec.container = Some(Container {
            source: container.image.clone(),
            folder: lab.folder().to_owned(),
            is_idle: container.mode == ContainerMode::Idle,
            entrypoint: container.entrypoint.clone(),
            command: container.command.clone(),
            workdir: container.workdir.clone(),
            user: container.user.clone(),
            env: container.env.clone(),
        });
        for volume in &container.volumes {
            let host = match &volume.source {
                VolumeSource::Host(folder) => folder.clone(),
                VolumeSource::Named(name) => {
                    let folder = lab.shared.ground.volumes()?.join(name);
                    fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
                    folder
                }
            };
            self.add_share(&host, &volume.target, !volume.read_only);
        }
        Ok(())
    }

    fn add_vm(
        &mut self,
        lab: &Lab,
        file: &LabFile,
        machine: &file::Machine,
        vm: &file::Vm,
        cancel: &Cancel,
    ) -> Result<(), Error> {
        let packer = Packer::new(lab.engine(), cancel);
        let mut settings = machine.settings.clone();
        match &vm.guest {
            Guest::Boot | Guest::Registry(_) => self.state_hardware(&settings),
            Guest::Scratch(size) => {
                self.fill_hardware(&settings);
                self.spec.image = Some(self.hold(packer.blank("scratch", *size)?));
                self.spec.agent = Some(false);
            }
            Guest::Stored(name) => {
                let Stored { template, disk, .. } = self.find_template(name)?;
                settings = file.profiles.inherit(&machine.own, Some(&template.own));
                self.fill_hardware(&settings);
                self.spec.image = Some(disk);
                self.spec.agent = Some(template.agent_version.is_some());
                self.first_boot = template.first_boot_script.clone();
                self.template = Some(template);
            }
        }
        self.add_boot_keys(&vm.boot, lab.folder())?;
        let spec = &mut self.spec;
        let has_root = spec.rootfs.is_some() || spec.container.is_some();
        let has_medium = !spec.cdroms.is_empty() || spec.floppy.is_some();
        let is_foreign = !has_root && (has_medium || spec.kernel.is_some());
        let is_own_system = is_foreign || spec.image.is_some();
        // Media that are added below do not make it a guest without an agent.
        let has_agent = spec.agent.unwrap_or(!is_foreign) && settings.agent_channel != Some(false);
        spec.agent = Some(has_agent);
        // A script may type an agent into a guest that starts without one.
        let may_gain_agent = vm.boot.agent.is_none() && is_own_system && !settings.is_windows();
        spec.devices.agent_on_serial |=
            settings.has_agent_on_serial() && (has_agent || may_gain_agent);
        spec.display = spec.display.or(Some(is_foreign));
        refuse_hardware(file, machine.place, machine.arch, &settings, has_agent)?;

        // rigline's own kernel has no drivers for CD and floppy drives.
        let as_disks = spec.image.is_none() && !is_foreign;
        self.add_media(&packer, (&vm.media, &vm.disks), as_disks)?;
        for share in &vm.shares {
            self.add_share(&share.host, &share.guest, !share.readonly);
        }
        if (settings.gui).unwrap_or(lab.declared().is_some_and(|lab| lab.gui)) {
            self.add_viewer(lab.engine().journal());
        }
        Ok(())
    }

    /// Stands in for the window that `gui` asks for. Nobody watches a throwaway machine.
    pub fn add_viewer(&mut self, journal: &Journal) {
        let Some((home, name)) = self.spec.home.as_ref().zip(self.spec.name.as_ref()) else {
            return;
        };
        let viewer = self.viewer.insert(home.join("screen.png")).display();
        journal.notice(format_args!(
            "{name}: `gui` opens no window; its screen is kept in {viewer}"
        ));
        self.spec.display = Some(true);
    }

    fn add_boot_keys(&mut self, boot: &file::Boot, folder: &Path) -> Result<(), Error> {
        let spec = &mut self.spec;
        for (field, stated) in [
            (&mut spec.image, &boot.image),
            (&mut spec.rootfs, &boot.rootfs),
            (&mut spec.floppy, &boot.floppy),
            (&mut spec.kernel, &boot.kernel),
            (&mut spec.initrd, &boot.initrd),
        ] {
            *field = stated.clone().or(field.take());
        }
        spec.cdroms.extend(boot.cdrom.clone());
        (spec.agent, spec.display) = (boot.agent.or(spec.agent), boot.display.or(spec.display));
        for (key, value) in [
            ("append", &boot.append),
            ("container", &boot.container),
            ("share", &boot.share),
        ] {
            let set = value
                .iter()
                .try_for_each(|value| spec.set(key, value, folder));
            set.map_err(|error| {
                rigline_machine::ErrorKind::Description(format!("{key}: {error}"))
            })?;
        }
        Ok(())
    }

    fn add_share(&mut self, host: &Path, guest: &str, is_writable: bool) {
        let (host, guest) = (host.to_owned(), guest.to_owned());
        let writes = match is_writable {
            true => rigline_machine::Writes::Shared,
            false => rigline_machine::Writes::Refused,
        };
        self.spec.shares.push(Share {
            host,
            guest,
            writes,
        });
    }

    /// A machine that has disks stays a clone of the version that it was first made from.
    fn find_template(&self, name: &TemplateName) -> Result<Stored, Error> {
        let store = Store::from_env()?;
        let pinned = self.spec.home.as_ref().map(|home| home.join(RECORD));
        let Some(pinned) = pinned.filter(|path| path.exists()) else {
            return store.find(name);
        };
        let template = StoredTemplate::load(&pinned, &file::Disk).map_err(Error::Refused)?;
        let stored = store.place_of(template);
        if stored.is_meant_by(name) {
            return Ok(stored);
        }
        let machine = self.spec.name.as_deref().unwrap_or_default();
        let message = format!("The disk of \"{machine}\" is a clone of {stored}, not of {name}.");
        let hint = format!("`rigline vm destroy {machine}` removes it, with its snapshots.");
        Err(Error::Refused(vec![
            Diagnostic::new("lab-error", message).hint(hint),
        ]))
    }
}
