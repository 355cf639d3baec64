//! The loop: frames in, jobs advanced, frames out.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rigline_protocol::{
    AGENT_PORT, CHUNK, ChannelId, Failure, Frame, Inbox, Outbox, Payload, Power, ToAgent, ToHost,
};
use rustix::event::PollFlags;
use rustix::process::{WaitOptions, getpid, set_child_subreaper, setsid, wait};

use crate::job::{self, Channel, Flow, Job, Reply, Watch};
use crate::signals::Signals;
use crate::{counters, guest, kill, network, serial};

/// Jobs stop producing while this much waits for the link, so a new reply never queues long.
const OUTBOX_LIMIT: usize = CHUNK;

/// Reads of the link between two polls. A virtio port gives one page at a time.
const READS_PER_TURN: usize = 64;

/// Which machine the agent serves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The guest that it runs in, for as long as the guest lives.
    Guest,
    /// The host, over the socket on standard input. It never touches the clock or the power. When
    /// the socket closes, as it does however rigline ends, it kills all that it started.
    Local,
}

/// Serves requests until the host goes away.
pub fn serve(role: Role) -> io::Result<()> {
    let link = match role {
        Role::Guest => match serial::wanted_device() {
            Some(device) => serial::open(&device)?,
            None => guest::open_port(AGENT_PORT)?,
        },
        Role::Local => {
            setsid()?;
            set_child_subreaper(Some(getpid()))?;
            io::stdin().as_fd().try_clone_to_owned()?.into()
        }
    };
    rustix::io::ioctl_fionbio(&link, true)?;
    let mut server = Server {
        role,
        link,
        signals: Signals::catch()?,
        outbox: Outbox::default(),
        jobs: BTreeMap::new(),
        is_paused: false,
    };
    let served = server.run();
    if role == Role::Local {
        kill::all_descendants();
    }
    served
}

struct Server {
    role: Role,
    link: File,
    signals: Signals,
    outbox: Outbox,
    jobs: BTreeMap<ChannelId, Running>,
    is_paused: bool,
}

struct Running {
    job: Box<dyn Job>,
    channel: Channel,
    /// Something has happened that the job has not acted on.
    is_due: bool,
}

impl Server {
    fn run(&mut self) -> io::Result<()> {
        let mut inbox = Inbox::default();
        loop {
            let (has_input, has_signal) = self.wait()?;
            if has_signal && self.handle_signals() == Flow::Finished {
                return Ok(());
            }
            if has_input && self.read_link(&mut inbox)? == Flow::Finished {
                return Ok(());
            }
            if !self.is_paused {
                self.advance_jobs();
            }
            self.outbox.flush(|bytes| (&self.link).write(bytes))?;
        }
    }

    /// Sleeps until there is work, and marks the jobs that have some.
    fn wait(&mut self) -> io::Result<(bool, bool)> {
        let mut watch = Watch::default();
        let mut link_flags = PollFlags::IN;
        link_flags.set(PollFlags::OUT, !self.outbox.pending().is_empty());
        watch.descriptor(&self.link, link_flags);
        watch.descriptor(&self.signals, PollFlags::IN);
        if !self.is_paused && self.has_room() {
            for (id, running) in &self.jobs {
                watch.begin(*id);
                if running.is_due {
                    watch.timer(Duration::ZERO);
                }
                running.job.watch(running.channel.has_room(), &mut watch);
            }
        }
        let woken = watch.poll()?;
        let has_input = woken.flags[0].intersects(!PollFlags::OUT);
        let has_signal = !woken.flags[1].is_empty();
        for id in woken.channels {
            self.jobs.entry(id).and_modify(|job| job.is_due = true);
        }
        Ok((has_input, has_signal))
    }

    fn has_room(&self) -> bool {
        self.outbox.pending().len() < OUTBOX_LIMIT
    }

    /// Every due job gets its turn or none does, so that no channel starves another.
    fn advance_jobs(&mut self) {
        if !self.has_room() {
            return;
        }
        self.jobs.retain(|_, running| {
            if !std::mem::take(&mut running.is_due) {
                return true;
            }
            let mut reply = Reply::new(&mut running.channel, &mut self.outbox);
            let flow = running.job.advance(&mut reply);
            reply.settle(flow) == Flow::Running
        });
    }

    fn handle_signals(&mut self) -> Flow {
        for signal in self.signals.pending() {
            // These are how busybox's `reboot`, `halt` and `poweroff` ask process 1.
            let power = match signal {
                libc::SIGCHLD => {
                    self.reap();
                    continue;
                }
                _ if !getpid().is_init() => return Flow::Finished,
                libc::SIGTERM => Power::Reboot,
                libc::SIGUSR1 | libc::SIGUSR2 => Power::Off,
                _ => continue,
            };
            let _ = guest::shut_down(power);
        }
        Flow::Running
    }

    /// Orphans come to the agent too, so it reaps children that no job knows.
    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            let exit = ExitStatus::from_raw(status.as_raw()).into();
            for running in self.jobs.values_mut() {
                running.is_due |= running.job.child_exited(pid, exit);
            }
        }
    }

    fn read_link(&mut self, inbox: &mut Inbox) -> io::Result<Flow> {
        for _ in 0..READS_PER_TURN {
            match inbox.fill(|buffer| (&self.link).read(buffer)) {
                Ok(0) if self.role == Role::Local => return Ok(Flow::Finished),
                // A port reads as closed until its driver has heard that the host is there.
                Ok(0) => std::thread::sleep(Duration::from_millis(1)),
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
            while let Some(frame) = inbox.take().map_err(io::Error::other)? {
                self.receive(frame);
            }
        }
        Ok(Flow::Running)
    }

    fn receive(&mut self, frame: Frame<'_, ToAgent>) {
        let Some(running) = self.jobs.get_mut(&frame.channel) else {
            if let Payload::Message(request) = frame.payload {
                self.open(frame.channel, frame.length, request);
            }
            return;
        };
        running.is_due = true;
        let mut reply = Reply::new(&mut running.channel, &mut self.outbox);
        let flow = match frame.payload {
            Payload::Credit(credit) => return running.channel.refill(credit),
            Payload::Data(_, bytes) => running.job.data(bytes, &mut reply),
            Payload::Message(ToAgent::Close) => return running.channel.abandon(),
            Payload::Message(message) => {
                reply.acknowledge(frame.length);
                running.job.message(message, &mut reply)
            }
        };
        if reply.settle(flow) == Flow::Finished {
            self.jobs.remove(&frame.channel);
        }
    }

    fn open(&mut self, id: ChannelId, length: usize, request: ToAgent) {
        let mut channel = Channel::new(id);
        let answer = match request {
            ToAgent::Ping => Ok(ToHost::Done),
            ToAgent::Pause => {
                self.is_paused = true;
                Ok(ToHost::Done)
            }
            ToAgent::Continue => return self.is_paused = false,
            ToAgent::Counters => counters::read().map(ToHost::Counters),
            ToAgent::Resume { .. }
            | ToAgent::Power(_)
            | ToAgent::Connect(_)
            | ToAgent::SetClock(_)
                if self.role == Role::Local =>
            {
                Err(Failure::system("do that", "this is the host, not a guest"))
            }
            ToAgent::Resume { identity, keep } => {
                for (id, running) in &mut self.jobs {
                    running.channel.resume(keep.contains(id));
                    running.is_due = true;
                }
                self.is_paused = false;
                guest::assume(&identity).map(|()| ToHost::Done)
            }
            ToAgent::SetClock(now) => guest::set_clock(now).map(|()| ToHost::Done),
            ToAgent::Connect(interfaces) => (network::connect(&interfaces).map(|()| ToHost::Done))
                .map_err(|error| Failure::system("set up the network", error)),
            ToAgent::Power(power) => match guest::shut_down(power) {
                Ok(()) => return,
                Err(failure) => Err(failure),
            },
            request => {
                let mut reply = Reply::new(&mut channel, &mut self.outbox);
                match job::start(request, &mut reply) {
                    Ok(Some(job)) => {
                        reply.acknowledge(length);
                        let is_due = false;
                        self.jobs.insert(
                            id,
                            Running {
                                job,
                                channel,
                                is_due,
                            },
                        );
                        return;
                    }
                    // It was meant for a job that has ended.
                    Ok(None) => return,
                    Err(failure) => Err(failure),
                }
            }
        };
        Reply::new(&mut channel, &mut self.outbox).send(&answer.unwrap_or_else(ToHost::Failed));
    }
}
