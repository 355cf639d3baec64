//! Finds the fonts that guests draw with, in the programs and firmware on this machine.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use rigline_vision::{Font, Fonts, Frame, Glyphs, Rect};

use crate::DisplayError;

const QEMU: &str = "qemu-system-x86_64";

/// Paths below a `share` folder, as QEMU and the distributions have them.
const VGA_BIOSES: [&str; 4] = [
    "seabios/vgabios-stdvga.bin",
    "qemu/vgabios-stdvga.bin",
    "seavgabios/vgabios-stdvga.bin",
    "qemu-kvm/vgabios-stdvga.bin",
];
const UEFI_FIRMWARE: [&str; 5] = [
    "OVMF/OVMF_CODE_4M.fd",
    "OVMF/OVMF_CODE.fd",
    "qemu/edk2-x86_64-code.fd",
    "edk2/ovmf/OVMF_CODE.fd",
    "edk2/x64/OVMF_CODE.4m.fd",
];
const GRUB_FONTS: [&str; 2] = ["grub/unicode.pf2", "grub2/unicode.pf2"];
const CONSOLE_FONT_FOLDERS: [&str; 2] = ["consolefonts", "kbd/consolefonts"];

/// Console fonts come once for each set of characters; these sets have the others' Latin glyphs.
const CONSOLE_FONT_PREFIXES: [&str; 5] = ["Uni2-", "Lat15-", "eurlatgr.", "default8x16.", "ter-v"];

/// How much loading a screen may cause. Each shelf has the fonts of those before it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shelf {
    /// Unifont, the VGA BIOS's fonts and the user's.
    Boot,
    /// Linux's own font, of which QEMU holds a copy.
    Kernel,
    /// UEFI's, GRUB's and the console fonts, which must be unpacked.
    All,
}

static SHELVES: [OnceLock<Fonts>; 3] = [const { OnceLock::new() }; 3];

/// Reads with the fonts that are loaded, and loads more, up to `last`, while something is unread.
pub(crate) fn read(frame: &Frame, region: Rect, last: Shelf) -> Result<Glyphs, DisplayError> {
    let mut shelf = SHELVES
        .iter()
        .rposition(|shelf| shelf.get().is_some())
        .unwrap_or(0);
    loop {
        let glyphs = load(shelf)?.read(frame, region);
        if glyphs.is_complete() || shelf >= last as usize {
            return Ok(glyphs);
        }
        shelf += 1;
    }
}

fn load(shelf: usize) -> Result<&'static Fonts, DisplayError> {
    if let Some(fonts) = SHELVES[shelf].get() {
        return Ok(fonts);
    }
    let (mut fonts, files) = match shelf {
        _ if shelf == Shelf::Boot as usize => (
            with_users_fonts()?,
            Vec::from_iter(shared(&VGA_BIOSES).next()),
        ),
        _ if shelf == Shelf::Kernel as usize => (load(shelf - 1)?.clone(), Vec::from_iter(qemu())),
        _ => {
            let single = [shared(&UEFI_FIRMWARE).next(), shared(&GRUB_FONTS).next()];
            (
                load(shelf - 1)?.clone(),
                single
                    .into_iter()
                    .flatten()
                    .chain(console_fonts())
                    .collect(),
            )
        }
    };
    Ok(SHELVES[shelf].get_or_init(|| {
        // Screens in a font that is missing here go to OCR.
        for font in files.iter().filter_map(|path| parse(path).ok()).flatten() {
            fonts.add(font);
        }
        fonts
    }))
}

fn with_users_fonts() -> Result<Fonts, DisplayError> {
    let mut fonts = Fonts::default();
    for path in paths_in("RIGLINE_FONTS") {
        parse(&path)?.into_iter().for_each(|font| fonts.add(font));
    }
    Ok(fonts)
}

fn parse(path: &Path) -> Result<Vec<Font>, DisplayError> {
    // Mapping is several times quicker than reading the whole of QEMU.
    // SAFETY: programs and fonts are replaced by renaming, so the mapped file does not change.
    let bytes = fs::File::open(path)
        .and_then(|file| unsafe { memmap2::Mmap::map(&file) })
        .map_err(|source| DisplayError::File {
            path: path.into(),
            source,
        })?;
    Font::parse(&bytes).map_err(|source| DisplayError::Font {
        path: path.into(),
        source,
    })
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list)
        .filter(|path| !path.as_os_str().is_empty())
        .collect()
}

/// The system's folder comes last, for when a wrapper script stands before it in `PATH`.
fn qemu() -> Option<PathBuf> {
    const SMALLEST_QEMU: u64 = 1 << 20;
    let programs = paths_in("PATH")
        .into_iter()
        .chain(["/usr/bin".into()])
        .map(|folder| folder.join(QEMU));
    programs
        .filter_map(|path| path.canonicalize().ok())
        .find(|path| path.metadata().is_ok_and(|file| file.len() > SMALLEST_QEMU))
}

/// Those of the paths that exist in the `share` folder beside QEMU, or in the system's.
fn shared(paths: &[&str]) -> impl Iterator<Item = PathBuf> {
    let beside_qemu = qemu().and_then(|qemu| Some(qemu.parent()?.parent()?.join("share")));
    let mut folders: Vec<PathBuf> = beside_qemu
        .into_iter()
        .chain(["/usr/share".into()])
        .collect();
    folders.dedup();
    folders
        .into_iter()
        .flat_map(|folder| paths.iter().map(move |path| folder.join(path)))
        .filter(|path| path.exists())
}

fn console_fonts() -> Vec<PathBuf> {
    let entries = shared(&CONSOLE_FONT_FOLDERS)
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    let is_wanted = |entry: &fs::DirEntry| {
        CONSOLE_FONT_PREFIXES
            .iter()
            .any(|prefix| entry.file_name().to_string_lossy().starts_with(prefix))
    };
    let mut paths: Vec<PathBuf> = entries
        .filter(is_wanted)
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}
