//! The structs that scripts read.

use rigline_wscript::{Host, record};

use crate::{Output, Stats, display};

record! {
    /// A command that has ended. Bytes that are not UTF-8 are replaced.
    pub(super) struct ExecResult {
        /// Its exit code, or 128 plus the signal that killed it.
        exit_code: i64,
        /// All that it wrote to standard output.
        stdout: String,
        /// All that it wrote to standard error.
        stderr: String,
    }

    /// A picture or a text on the screen. Positions are in pixels.
    pub(super) struct Match {
        /// The left edge.
        x: i64,
        /// The top edge.
        y: i64,
        /// The width.
        w: i64,
        /// The height.
        h: i64,
        /// How alike a picture is, up to 1. A text scores 1.
        score: f64,
        /// The middle column, `x + w / 2`.
        pub cx: i64,
        /// The middle row, `y + h / 2`.
        pub cy: i64,
        /// The text that matched; empty for a picture.
        text: String,
    }

    /// An account that the lab file declares for a machine.
    pub(super) struct Login {
        /// The name of its `login` block.
        label: String,
        /// Its name in the guest.
        user: String,
        /// Its password, if the file gives one. Reports show it as `***`.
        password: Option<String>,
        /// Whether it has an administrator's rights. Unless the file says, only on Windows.
        elevated: bool,
        /// Whether it is marked as the default, or is the machine's only login.
        default: bool,
    }

    /// A machine's load at one moment.
    pub(super) struct GuestStats {
        /// How busy its processors are, from 0 to 100.
        cpu_pct: f64,
        /// Bytes of memory in use.
        mem_used: i64,
        /// Bytes of memory.
        mem_total: i64,
        /// Its mounted filesystems.
        disks: Vec<DiskStat>,
    }

    /// How full a filesystem is.
    pub(super) struct DiskStat {
        /// Where it is mounted.
        mount: String,
        /// Bytes in use.
        used: i64,
        /// Its size in bytes.
        total: i64,
    }

    /// What happened in a lab, as `fn handle(event: Event, lab: Lab)` is told.
    pub(super) struct Event {
        /// Such as `vm.crashed`.
        pub name: String,
        /// The VM or container that it is about, or `""`.
        pub vm: String,
        /// The details, as JSON.
        pub data: String,
    }
}

pub(super) fn register(host: &mut Host) {
    host.record::<ExecResult>()
        .record::<Match>()
        .record::<Login>();
    host.record::<GuestStats>()
        .record::<DiskStat>()
        .record::<Event>();
}

impl From<Output> for ExecResult {
    fn from(output: Output) -> Self {
        Self {
            exit_code: output.code().into(),
            stdout: output.stdout().into_owned(),
            stderr: output.stderr().into_owned(),
        }
    }
}

impl From<display::Match> for Match {
    fn from(display::Match { rect, score, text }: display::Match) -> Self {
        let (cx, cy) = rect.centre();
        let [x, y, w, h, cx, cy] = [rect.x, rect.y, rect.width, rect.height, cx, cy].map(int);
        Self {
            x,
            y,
            w,
            h,
            score,
            cx,
            cy,
            text,
        }
    }
}

impl From<rigline_lab::Login> for Login {
    fn from(login: rigline_lab::Login) -> Self {
        Self {
            label: login.label,
            user: login.user,
            password: login.password,
            elevated: login.elevated,
            default: login.default,
        }
    }
}

impl From<Stats> for GuestStats {
    fn from(stats: Stats) -> Self {
        let disks = stats.disks.into_iter().map(|disk| DiskStat {
            mount: disk.mount,
            used: int(disk.used),
            total: int(disk.total),
        });
        Self {
            cpu_pct: stats.cpu_percent,
            mem_used: int(stats.memory_used),
            mem_total: int(stats.memory_total),
            disks: disks.collect(),
        }
    }
}

/// A guest may report any size.
fn int(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
