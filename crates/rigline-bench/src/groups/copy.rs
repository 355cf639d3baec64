//! Copies into and out of a machine, against the bare channel that carries them.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::thread;

use anyhow::{Result, anyhow, ensure};

use super::Group;
use crate::bench::{PATIENCE, statement_times};
use crate::peer::{Peer, started};
use crate::series::{MIB, Series, Unit, time};
use crate::table::Target::{Adds, Ratio};
use crate::{Bench, Table, process};

pub const GROUP: Group = Group {
    name: "copy",
    needs: &[],
    run: |bench, table| {
        guest(bench, table)?;
        local(bench, table)
    },
};

/// Enough for the time of starting `dd` to vanish.
const RAW_BYTES: u64 = 64 * MIB;
const BLOCK: usize = 256 * 1024;

/// More memory than this for a larger file would not be constant.
const MEMORY_SLACK: f64 = 8e6;

fn guest(bench: &Bench, table: &mut Table) -> Result<()> {
    let mut channel = RawChannel::start(bench);
    let mut cases = [
        (Copies::new(bench, "BOOT", 1)?, 3),
        (Copies::new(bench, "BOOT", 64)?, 3),
        (Copies::new(bench, "BOOT memory=3G", 1024)?, 1),
    ];
    for (copies, rounds) in &mut cases {
        let [mut raw_in, mut raw_out, mut file_in, mut file_out] =
            Series::several(Unit::BytesPerSecond);
        for _ in 0..*rounds {
            raw_in.sample(|| started(&mut channel)?.rate_in("/dev/null"));
            file_in.sample(|| started(&mut channel)?.rate_in("/file"));
            copies.sample(bench)?;
            raw_out.sample(|| started(&mut channel)?.rate_out("/dev/zero", io::sink()));
            file_out.sample(|| started(&mut channel)?.rate_out("/file", tempfile::tempfile()?));
        }
        for (way, ours, raw, stored) in [
            ("into", &copies.upload, raw_in, file_in),
            ("out of", &copies.download, raw_out, file_out),
        ] {
            let what = format!("{} MiB {way} a guest", copies.mib);
            let row = table.row(&what, ours).against("raw channel", &raw);
            row.floor(&stored).target(Ratio(0.5));
            table
                .row(what, ours)
                .against("raw channel into a file", &stored);
        }
    }
    cases[2].0.compare_memory(&cases[0].0, "a guest", table);
    Ok(())
}

fn local(bench: &Bench, table: &mut Table) -> Result<()> {
    let mut cases = [
        Copies::new(bench, "LOCAL", 1)?,
        Copies::new(bench, "LOCAL", 1024)?,
    ];
    for copies in &mut cases {
        let [mut socket, mut cp] = Series::several(Unit::BytesPerSecond);
        for _ in 0..3 {
            socket.sample(socket_pair_rate);
            copies.sample(bench)?;
            cp.sample(|| copies.cp_rate(bench));
        }
        for (way, ours) in [("into", &copies.upload), ("out of", &copies.download)] {
            let what = format!("{} MiB {way} `LOCAL`", copies.mib);
            let row = table.row(&what, ours).against("socket pair", &socket);
            row.floor(&cp).target(Ratio(0.5));
            table.row(what, ours).against("`cp`", &cp);
        }
    }
    cases[1].compare_memory(&cases[0], "`LOCAL`", table);
    Ok(())
}

/// Round trips of one file of random bytes through one kind of machine.
struct Copies {
    /// The statement that makes the machine.
    machine: &'static str,
    mib: u64,
    upload: Series,
    download: Series,
    memory: Series,
}

impl Copies {
    fn new(bench: &Bench, machine: &'static str, mib: u64) -> Result<Self> {
        let [upload, download] = Series::several(Unit::BytesPerSecond);
        let memory = Series::new(Unit::Bytes);
        let copies = Self {
            machine,
            mib,
            upload,
            download,
            memory,
        };
        if let Ok(mut file) = File::create_new(bench.path(copies.source())) {
            let random = File::open("/dev/urandom")?.take(mib * MIB);
            io::copy(&mut BufReader::with_capacity(BLOCK, random), &mut file)?;
            // Otherwise it would be written back in the middle of a measurement.
            file.sync_all()?;
        }
        Ok(copies)
    }

    fn source(&self) -> String {
        format!("random-{}", self.mib)
    }

    /// A small file goes many times, so that no process's start counts.
    fn trips(&self) -> u64 {
        if self.mib == 1 { 101 } else { 1 }
    }

    fn cp_rate(&self, bench: &Bench) -> Result<f64> {
        let folder = tempfile::tempdir_in(bench.path(""))?;
        let [links, copies] = ["links", "copies"].map(|name| folder.path().join(name));
        fs::create_dir(&links)?;
        for trip in 0..self.trips() {
            fs::hard_link(bench.path(self.source()), links.join(trip.to_string()))?;
        }
        let mut cp = bench.command("cp");
        let seconds = process::seconds(cp.args(["-r", "--reflink=never"]).args([links, copies]))?;
        Ok((self.trips() * self.mib * MIB) as f64 / seconds)
    }

    fn sample(&mut self, bench: &Bench) -> Result<()> {
        let (machine, source, trips) = (self.machine, self.source(), self.trips());
        // A second copy beside the first would need memory that the host has not used yet, and
        // would be slower than `cp` for that alone.
        let (between, origin) = match machine {
            "LOCAL" => (format!("cmp {source} there && rm there"), &*source),
            _ => ("true".to_owned(), "there"),
        };
        let text = format!(
            "{machine}\nTIMEOUT 10m\nREPEAT {trips} AS @trip\n\
             UPLOAD \"{source}\" TO \"there\"\nEXEC \"{between}\"\n\
             DOWNLOAD \"{origin}\" TO \"back/{{{{trip}}}}\"\nEXEC \"rm -f there\"\nEND\n"
        );
        let run = process::watch(bench.script("copy.rig", &text)?.arg("--json"))?;
        process::output(bench.command("cmp").args([&source, "back/0"]))?;
        fs::remove_dir_all(bench.path("back"))?;
        let rate = |statement| {
            let times = statement_times(&run.output, statement);
            Ok((self.mib * MIB) as f64 / times.median().map_err(|why| anyhow!("{why}"))?)
        };
        self.upload.sample(|| rate("UploadStmt"));
        self.download.sample(|| rate("DownloadStmt"));
        self.memory.add(run.peak_memory);
        Ok(())
    }

    fn compare_memory(&self, small: &Self, machine: &str, table: &mut Table) {
        let what = format!("Peak memory, {} MiB through {machine}", self.mib);
        let row = table.row(what, &self.memory).target(Adds(MEMORY_SLACK));
        row.against(format!("rigline at {} MiB", small.mib), &small.memory);
    }
}

/// Plain QEMU, whose guest runs `dd` on a virtio-serial port.
struct RawChannel {
    guest: Peer,
    port: UnixStream,
}

impl RawChannel {
    fn start(bench: &Bench) -> Result<Self> {
        let mut guest = bench.shell_guest(&[
            "-chardev",
            "socket,id=port,path=port,server=on,wait=off",
            "-device",
            "virtio-serial-pci",
            "-device",
            "virtserialport,chardev=port",
        ])?;
        let port = UnixStream::connect(bench.path("port"))?;
        port.set_read_timeout(Some(PATIENCE))?;
        port.set_write_timeout(Some(PATIENCE))?;
        // A write returns once the guest has heard of the connection.
        guest.shell("until [ -e /dev/vport0p1 ]; do sleep 0.1; done; exec 3<>/dev/vport0p1")?;
        guest.shell("echo >&3")?;
        (&port).read_exact(&mut [0])?;
        Ok(Self { guest, port })
    }

    fn rate_in(&mut self, file: &str) -> Result<f64> {
        self.guest.shell("rm -f /file")?;
        self.rate(&format!("iflag=fullblock of={file} <&3"), write_zeros)
    }

    fn rate_out(&mut self, file: &str, sink: impl Write) -> Result<f64> {
        self.rate(&format!("if={file} >&3"), |port| receive(port, sink))
    }

    fn rate(
        &mut self,
        operands: &str,
        ours: impl FnOnce(&UnixStream) -> io::Result<()>,
    ) -> Result<f64> {
        let count = RAW_BYTES / BLOCK as u64;
        let seconds = time(|| {
            (self.guest).send(format_args!("dd bs={BLOCK} count={count} {operands}"))?;
            ours(&self.port)?;
            ensure!(self.guest.answer()? == "0", "dd failed");
            Ok(())
        })?;
        Ok(RAW_BYTES as f64 / seconds)
    }
}

fn socket_pair_rate() -> Result<f64> {
    let (near, far) = UnixStream::pair()?;
    let seconds = time(|| {
        thread::spawn(move || write_zeros(&far));
        receive(&near, io::sink())
    })?;
    Ok(RAW_BYTES as f64 / seconds)
}

fn write_zeros(mut socket: &UnixStream) -> io::Result<()> {
    let block = vec![0; BLOCK];
    ((0..RAW_BYTES).step_by(BLOCK)).try_for_each(|_| socket.write_all(&block))
}

fn receive(mut socket: &UnixStream, mut sink: impl Write) -> io::Result<()> {
    let mut block = vec![0; BLOCK];
    (0..RAW_BYTES).step_by(BLOCK).try_for_each(|_| {
        socket.read_exact(&mut block)?;
        sink.write_all(&block)
    })
}
