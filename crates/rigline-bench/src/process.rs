//! Runs programs, and reads what they cost from `/proc`.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::series::time;

const MEMORY_INTERVAL: Duration = Duration::from_millis(20);

/// What a program prints. It must succeed.
pub fn output(command: &mut Command) -> Result<String> {
    finish(start(command)?)
}

/// The seconds from a program's start to its successful end.
pub fn seconds(command: &mut Command) -> Result<f64> {
    time(|| output(command))
}

pub struct Watched {
    pub output: String,
    pub seconds: f64,
    /// The most resident bytes that it and its children held, QEMU aside.
    pub peak_memory: f64,
}

/// Runs a program and watches its memory. `wait4` would report QEMU's instead.
pub fn watch(command: &mut Command) -> Result<Watched> {
    let began = Instant::now();
    let child = start(command)?;
    let pid = child.id();
    let waiter = thread::spawn(move || (finish(child), began.elapsed()));
    let mut peak_memory = 0.0_f64;
    while !waiter.is_finished() {
        peak_memory = peak_memory.max(family_peak(pid));
        thread::sleep(MEMORY_INTERVAL);
    }
    let (output, elapsed) = waiter.join().expect("waiting does not panic");
    Ok(Watched {
        output: output?,
        seconds: elapsed.as_secs_f64(),
        peak_memory,
    })
}

/// The share of a core that these processes use together over the next span of time.
pub fn cores_used(pids: &[u32], span: Duration) -> Result<f64> {
    let used = || {
        let threads = pids
            .iter()
            .flat_map(|pid| of_each_thread(*pid, "schedstat"));
        let nanoseconds = threads.filter_map(|line| line.split(' ').next()?.parse::<f64>().ok());
        nanoseconds.sum::<f64>() / 1e9
    };
    let before = used();
    ensure!(before > 0.0, "this kernel keeps no schedstat");
    thread::sleep(span);
    Ok((used() - before) / span.as_secs_f64())
}

/// The value on a `name: value` line.
pub fn field(path: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(path)?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let found = fields.find(|(key, _)| key.trim() == name);
    let (_, value) = found.with_context(|| format!("{path} has no {name}"))?;
    Ok(value.trim().to_owned())
}

/// The size on a `name: 123 kB` line.
pub fn bytes_in(path: &str, name: &str) -> Result<f64> {
    Ok(field(path, name)?.trim_end_matches(" kB").parse::<f64>()? * 1024.0)
}

pub fn last_line(text: &str) -> &str {
    text.trim_end().lines().last().unwrap_or_default()
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    let child = command.spawn();
    child.with_context(|| format!("cannot start {}", command.get_program().display()))
}

fn start(command: &mut Command) -> Result<Child> {
    let command = command.stdin(Stdio::null());
    spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
}

fn finish(child: Child) -> Result<String> {
    let output = child.wait_with_output()?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|all| String::from_utf8_lossy(all));
    let status = output.status;
    if !status.success() {
        let lines = stdout.lines().chain(stderr.lines());
        // In rigline's events, what was skipped after the failure would hide it.
        let lines = Vec::from_iter(lines.filter(|line| !line.contains(r#""ok":true"#)));
        eprintln!("{}", lines[lines.len().saturating_sub(20)..].join("\n"));
    }
    ensure!(status.success(), "{status}: {}", last_line(&stderr));
    Ok(stdout.into_owned())
}

fn family_peak(pid: u32) -> f64 {
    let children = of_each_thread(pid, "children").join(" ");
    // A child that has yet to run its own program shows its parent's memory once more.
    let command = |pid: u32| fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let own = command(pid);
    let children = children.split_whitespace().flat_map(str::parse);
    (children.filter(|child| command(*child) != own).chain([pid]))
        .map(|pid: u32| format!("/proc/{pid}/status"))
        .filter(|status| field(status, "Name").is_ok_and(|name| !name.starts_with("qemu")))
        .flat_map(|status| bytes_in(&status, "VmHWM"))
        .sum()
}

fn of_each_thread(pid: u32, file: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter();
    let read = |thread: fs::DirEntry| fs::read_to_string(thread.path().join(file));
    threads.flatten().flatten().flat_map(read).collect()
}
