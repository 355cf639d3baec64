//! Screens of real guests, captured on the machine that runs the benchmark.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rigline::display::{Pattern, Rect};
use rigline::terminal::{self, View};

use crate::bench::deadline;
use crate::{Bench, process};

/// The package that holds Debian's installer and a kernel with a framebuffer console.
pub const INSTALLER: &str = "unpacked debian-installer-12-netboot-amd64";

const INSTALLER_FOLDER: &str =
    "unpacked/usr/lib/debian-installer/images/12/amd64/gtk/debian-installer/amd64";

/// Linux's number for 800 by 600 pixels in 16 million colours.
const FRAMEBUFFER: &str = "vga=789";

/// Pages of the graphical installer: a name, a text on it, and the keys that lead on.
const PAGES: [(&str, &str, &[&str]); 4] = [
    ("language", "Choose the language", &["enter"]),
    ("location", "The selected location", &["end", "enter"]),
    ("continent", "Select the continent", &["home", "enter"]),
    ("africa", "Listed are locations for", &[]),
];

/// Pictures of the graphical installer's pages. It takes a minute to start, so they are kept.
pub fn installer_pages(bench: &Bench) -> Result<[PathBuf; PAGES.len()]> {
    let paths = PAGES.map(|(name, ..)| bench.store.join(format!("screens/{name}.png")));
    if paths.iter().all(|path| path.exists()) {
        return Ok(paths);
    }
    let folder = bench.store.join(INSTALLER_FOLDER);
    let guest = bench.boot(&[
        ("kernel", &folder.join("linux").to_string_lossy()),
        ("initrd", &folder.join("initrd.gz").to_string_lossy()),
        ("append", &format!("{FRAMEBUFFER} console=tty0")),
        ("memory", "1536"),
    ])?;
    let display = guest.display()?;
    for ((_, text, keys), path) in PAGES.iter().zip(&paths) {
        display.wait_for_text(&Pattern::literal(text), Rect::EVERYTHING, &deadline())?;
        display.save_screenshot(path, &deadline())?;
        (keys.iter()).try_for_each(|key| display.press(key, &deadline()))?;
    }
    Ok(paths)
}

/// A console that shows known text.
pub struct Console {
    pub name: &'static str,
    pub picture: PathBuf,
    pub text: String,
}

/// Linux's two consoles, showing every printable character and some of the host's packages.
pub fn consoles(bench: &Bench) -> Result<Vec<Console>> {
    let packages = process::output(bench.command("dpkg-query").arg("--show"))?;
    let packages = Vec::from_iter(packages.lines().map(|line| line.replace('\t', " ")));
    let packages = packages.iter().step_by(packages.len() / 22 + 1);
    let mut lines = Vec::from([('!'..='O'), ('P'..='~')].map(String::from_iter));
    lines.extend(packages.map(|line| format!("{line:.79}")));

    // Plain, highlighted and coloured rows, on a cleared screen.
    let styled = (lines.iter().zip(["0", "0", "7", "1;33;44"].iter().cycle()))
        .map(|(line, style)| format!("\x1b[{style}m{line}\x1b[0m\n"));
    let page = format!("\x1b[H\x1b[2J{}", String::from_iter(styled));
    fs::write(bench.path("page"), page)?;
    let initramfs = bench.initramfs("page")?;
    let kernel = bench.store.join(INSTALLER_FOLDER).join("linux");
    let capture = |(name, mode): (&'static str, &str)| {
        let picture = bench.path(format!("{name}.png"));
        capture_page(bench, &kernel, &initramfs, mode, &picture).context(name)?;
        let text = lines.join("\n");
        Ok(Console {
            name,
            picture,
            text,
        })
    };
    let modes = [("VGA text", "vga=normal"), ("framebuffer", FRAMEBUFFER)];
    modes.into_iter().map(capture).collect()
}

fn capture_page(
    bench: &Bench,
    kernel: &Path,
    initramfs: &Path,
    mode: &str,
    picture: &Path,
) -> Result<()> {
    let guest = bench.boot(&[
        ("kernel", &kernel.to_string_lossy()),
        ("initrd", &initramfs.to_string_lossy()),
        ("append", &format!("{mode} quiet")),
    ])?;
    let shown = terminal::Pattern::literal("result ready");
    guest.console()?.expect(View::Text, &shown, &deadline())?;
    Ok(guest.display()?.save_screenshot(picture, &deadline())?)
}

/// What plain Tesseract reads, on one thread, where it is quickest on a small machine.
pub fn tesseract(bench: &Bench, picture: &Path) -> Result<String> {
    let mut tesseract = bench.command("tesseract");
    tesseract.env("OMP_THREAD_LIMIT", "1");
    process::output(tesseract.arg(picture).args(["-", "--psm", "6"]))
}

/// What rigline reads, with no memory of earlier screens.
pub fn read(picture: &Path) -> Result<String> {
    let frame = rigline::display::load_frame(picture)?;
    let reading =
        rigline::display::Reader::default().read(&frame, Rect::EVERYTHING, &deadline())?;
    Ok(reading.text().to_owned())
}
