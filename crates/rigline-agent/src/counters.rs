//! The machine's processor, memory and disk counters.

use procfs_core::{ExplicitSystemInfo, FromRead, FromReadSI, KernelStats, Meminfo, MountEntry};
use rigline_protocol::{Counters, DiskUsage, Failure};

/// Filesystems that hold no files of their own, or whose `statvfs` may mount or hang.
const SKIPPED: [&str; 5] = ["devtmpfs", "autofs", "nfs", "nfs4", "cifs"];

/// The parser wants these, though raw ticks do not depend on them.
const UNITS: ExplicitSystemInfo = ExplicitSystemInfo {
    boot_time_secs: 0,
    ticks_per_second: 100,
    page_size: 4096,
    is_little_endian: true,
};

pub(crate) fn read() -> Result<Counters, Failure> {
    let failed = |error| Failure::system("read the machine's counters", error);
    let ticks = KernelStats::from_file("/proc/stat", &UNITS)
        .map_err(failed)?
        .total;
    let memory = Meminfo::from_file("/proc/meminfo").map_err(failed)?;
    let mounts = Vec::<MountEntry>::from_file("/proc/mounts").map_err(failed)?;

    let interrupts = ticks.irq.unwrap_or(0) + ticks.softirq.unwrap_or(0);
    let busy_ticks = ticks.user + ticks.nice + ticks.system + interrupts;
    let available = memory.mem_available.unwrap_or(memory.mem_free);
    Ok(Counters {
        busy_ticks,
        total_ticks: busy_ticks + ticks.idle + ticks.iowait.unwrap_or(0),
        memory_used: memory.mem_total.saturating_sub(available),
        memory_total: memory.mem_total,
        disks: mounts.into_iter().filter_map(usage).collect(),
    })
}

fn usage(mount: MountEntry) -> Option<DiskUsage> {
    if SKIPPED.contains(&mount.fs_vfstype.as_str()) {
        return None;
    }
    let space = rustix::fs::statvfs(&mount.fs_file).ok()?;
    (space.f_blocks > 0).then(|| DiskUsage {
        mount: mount.fs_file,
        used: space.f_blocks.saturating_sub(space.f_bfree) * space.f_frsize,
        total: space.f_blocks * space.f_frsize,
    })
}
