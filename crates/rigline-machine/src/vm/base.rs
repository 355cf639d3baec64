//! Bases: machines in the cache that have booted, and perhaps been set up, and that runs fork.

use std::path::Path;
use std::sync::{Arc, Once};
use std::time::Duration;

use rigline_cache::Entry;
use rigline_wait::{Deadline, Stop};

use super::frozen::Frozen;
use super::{Role, Vm};
use crate::machine::Backend;
use crate::{Acceleration, Command, ErrorKind, Machine, Reads, Setup};

/// A fork that takes this long is taken to have a damaged base, even on a busy host.
pub(super) const FORK_PATIENCE: Duration = Duration::from_secs(60);

impl Vm {
    /// Starts this machine from the result of `setups`, building whichever bases are missing or do
    /// not work. With no set-up and no agent there is no moment to save, so it boots.
    pub(super) fn start_after(
        self: &Arc<Self>,
        setups: &[Arc<dyn Setup>],
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let Some(entry) = self.base(setups, deadline)? else {
            self.power_on()?;
            return self.wait_ready(deadline).map(drop);
        };
        // A set-up's steps have deadlines of their own, and take none of the boot's time.
        let renewed = |limit: Duration| deadline.cancel().deadline(limit.min(deadline.limit()));
        let Err(error) = self.fork_entry(&entry, &renewed(FORK_PATIENCE)) else {
            return Ok(());
        };
        let blames_base = match error.stop() {
            Some(stop) => stop == Stop::TimedOut(FORK_PATIENCE),
            None => matches!(
                error,
                ErrorKind::Qemu(_) | ErrorKind::Died(_) | ErrorKind::Cache(_)
            ),
        };
        if !blames_base {
            return Err(error);
        }
        entry.mark_damaged();
        let rebuilt = self.base(setups, deadline)?.ok_or(error)?;
        self.fork_entry(&rebuilt, &renewed(Duration::MAX))
    }

    /// A key that covers all that this machine starts from.
    pub fn origin(&self, deadline: &Deadline) -> Result<String, ErrorKind> {
        let base = match self.plan.spec.setups.as_slice() {
            [] => None,
            setups => self.base(setups, deadline)?,
        };
        Ok(base.map_or(self.plan.key.name(), |entry| entry.name()))
    }

    pub(super) fn fork_entry(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let frozen = Frozen::open(&entry.path(""), Some(Arc::clone(entry)));
        let frozen = frozen.map_err(|error| self.engine.cache().error(error))?;
        self.thaw(&frozen, Some(&self.hostname), deadline)
    }

    pub(super) fn base(
        &self,
        setups: &[Arc<dyn Setup>],
        deadline: &Deadline,
    ) -> Result<Option<Arc<Entry>>, ErrorKind> {
        let (engine, plan) = (&self.engine, &self.plan);
        let Some((last, earlier)) = setups.split_last() else {
            if !self.has_agent() {
                return Ok(None);
            }
            let build = |folder: &Path| self.build_blank(folder, deadline);
            return Ok(Some(Arc::new(
                engine.cache().get_or_build(&plan.key, deadline, build)?,
            )));
        };
        let start = match earlier {
            // What a set-up sees, beyond the blank base.
            [] => format!("{} {:?}", plan.key.name(), self.surroundings_key()),
            _ => self
                .base(earlier, deadline)?
                .map(|it| it.name())
                .unwrap_or_default(),
        };
        let build = |folder: &Path, reads: &Reads| {
            let model = self.sibling(Role::Model(Some(reads.clone())));
            let machine = Machine::new(
                engine.clone(),
                &self.hostname,
                Backend::Vm(Arc::clone(&model)),
            );
            model.start_after(earlier, deadline)?;
            (engine.journal())
                .progress(format_args!("setting up with {}", last.script().display()));
            last.run(&machine, reads, deadline.cancel())
                .map_err(ErrorKind::Setup)?;
            model.settle(deadline.cancel())?;
            engine.journal().progress("building a base: saving");
            model.save(folder, &deadline.cancel().deadline(Duration::MAX))
        };
        let variable = |name: &str| last.variable(name);
        let entry =
            engine.cached_run(last.script(), &start, &variable, deadline.cancel(), build)?;
        Ok(Some(Arc::new(entry)))
    }

    fn surroundings_key(&self) -> impl std::fmt::Debug {
        let spec = &self.plan.spec;
        let shares = spec
            .shares
            .iter()
            .map(|it| (it.host.canonicalize().ok(), &it.guest, it.writes));
        let container = spec.container.as_ref().map(|it| {
            (
                it.is_idle,
                &it.entrypoint,
                &it.command,
                &it.workdir,
                &it.user,
                &it.env,
            )
        });
        let seen = (
            shares.collect::<Vec<_>>(),
            container,
            std::mem::discriminant(&spec.net),
        );
        blake3::hash(format!("{seen:?}").as_bytes())
    }

    fn build_blank(&self, folder: &Path, deadline: &Deadline) -> Result<(), ErrorKind> {
        let journal = self.engine.journal();
        if let Acceleration::Fallback(_) = &self.plan.acceleration {
            static ONCE: Once = Once::new();
            ONCE.call_once(|| journal.notice(format_args!("using {}", self.plan.acceleration)));
        }
        journal.progress("building a base: booting");
        let model = self.sibling(Role::Blank);
        let build = || {
            model.power_on()?;
            let agent = model.wait_for_agent(deadline)?;
            if !agent.is_templeos() {
                // Whatever a first command sets up in the guest, no fork has to.
                let _ = agent.capture(&Command::shell("true"), deadline);
            }
            model.settle(deadline.cancel())?;
            journal.progress("building a base: saving");
            model.save(folder, deadline)
        };
        let built = build();
        model.kill();
        built
    }

    /// A machine like this one, which borrows its place on the network before this one starts.
    fn sibling(&self, role: Role) -> Arc<Self> {
        Self::new(
            &self.engine,
            &self.plan,
            self.cabling.clone(),
            Some("rigline"),
            role,
        )
    }
}
