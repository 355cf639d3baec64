//! The folder in which a machine keeps its disks and snapshots from one process to the next.
//!
//! ```text
//! home.json          the format's version, and the board that the machine was first given
//! base/DRIVE/        the home's own copy of what was in a drive at first; never written
//! disks/DRIVE.qcow2  what the guest has written since
//! snapshots/NAME/    copies of those, and perhaps the memory that went with them
//! ```
//!
//! Every change is a whole folder that takes another's place, so a crash leaves one or the other.

mod snapshots;
mod swap;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) use swap::replace_folder;

use super::disks::Overlays;
use super::plan::Plan;
use crate::{Anchor, ErrorKind, HostError};

/// The version of every file in a home. A release reads its own and all earlier ones.
const FORMAT: u32 = 1;

const RECORD: &str = "home.json";
const DISKS: &str = "disks";
const SNAPSHOTS: &str = "snapshots";
pub(super) const BASE: &str = "base";

pub(super) struct Home {
    folder: Anchor,
    /// The board as QEMU names it for good, such as `pc-q35-7.2`.
    pub board: String,
}

#[derive(Serialize, Deserialize)]
struct Record {
    asked_board: String,
    board: String,
}

impl Home {
    /// Makes the folder, or finishes what a crash left undone in it.
    pub fn open(folder: &Path, asked_board: &str, qemu: &Path) -> Result<Self, HostError> {
        let open = || {
            let path = folder.join(RECORD);
            let record = path.exists().then(|| read_record::<Record>(&path));
            let record = record.transpose()?;
            for part in [BASE, SNAPSHOTS, ""] {
                fs::create_dir_all(folder.join(part))?;
                swap::recover(&folder.join(part))?;
            }
            let boards = boards(qemu)?;
            let is_known = |board: &str| boards.iter().any(|(name, _)| name == board);
            // A QEMU that has dropped the pinned board still boots the disks on its latest.
            match record.filter(|it| it.asked_board == asked_board && is_known(&it.board)) {
                Some(record) => Ok(record.board),
                None => {
                    let alias = boards.into_iter().find(|(name, _)| name == asked_board);
                    let board = alias.and_then(|(_, target)| target);
                    let record = Record {
                        asked_board: asked_board.to_owned(),
                        board: board.unwrap_or(asked_board.to_owned()),
                    };
                    write_record(&path, &record).map(|()| record.board)
                }
            }
        };
        Ok(Self {
            board: open().map_err(unusable(folder))?,
            folder: Anchor::to(folder).map_err(unusable(folder))?,
        })
    }

    /// The overlays that the guest writes to. A drive that has none yet gets an empty one.
    pub fn overlays(&self, plan: &Plan) -> Result<Overlays, HostError> {
        let open = |name: &str, size| {
            let path = overlay_in(&self.folder.path().join(DISKS), name);
            if !path.exists() {
                fs::create_dir_all(self.folder.path().join(DISKS))?;
                swap::replace_file(&path, |file| rigline_image::write_overlay(file, size))?;
            }
            File::options().read(true).write(true).open(path)
        };
        let drives = plan.media.drives.iter().zip(plan.media.names(&plan.spec));
        let overlays = drives.map(|(medium, name)| {
            let top = name.iter().map(|name| open(name, medium.size));
            top.map(|file| file.map(Arc::new)).collect()
        });
        let overlays: io::Result<_> = overlays.collect();
        overlays
            .map(Overlays)
            .map_err(unusable(&self.folder.path()))
    }

    /// Writes the first disk, with all its layers, as one qcow2 file. The machine must be off.
    pub fn export_root(&self, plan: &Plan, target: &Path) -> Result<(), ErrorKind> {
        let name = super::plan::ROOT;
        let layers = plan.media.kept_layers(&self.folder.path(), name)?;
        let top = (overlay_in(&self.folder.path().join(DISKS), name), true);
        let layer = |below: Value, (path, is_qcow2): (PathBuf, bool)| {
            let file = json!({"driver": "file", "filename": path.to_string_lossy()});
            match is_qcow2 {
                true => json!({"driver": "qcow2", "file": file, "backing": below}),
                false => json!({"driver": "raw", "file": file}),
            }
        };
        let disk = (layers.into_iter().rev().chain([top])).fold(Value::Null, layer);
        let mut convert = Command::new("qemu-img");
        convert.args(["convert", "-O", "qcow2", &format!("json:{disk}")]);
        let action = "flatten the disk with qemu-img (from the package qemu-utils)";
        Ok(output_of(convert.arg(target))
            .map(drop)
            .map_err(HostError::system(action))?)
    }
}

/// Reads a file of a home, unless a later release wrote it.
pub(super) fn read_record<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    let record: Value = serde_json::from_slice(&fs::read(path)?)?;
    match record["format"].as_u64() {
        Some(format) if format <= FORMAT.into() => Ok(serde_json::from_value(record)?),
        _ => Err(io::Error::other(format!(
            "{} has format {}, and this rigline reads up to {FORMAT}; upgrade rigline",
            path.display(),
            record["format"]
        ))),
    }
}

pub(super) fn write_record(path: &Path, record: &impl Serialize) -> io::Result<()> {
    let mut record = serde_json::to_value(record)?;
    record["format"] = FORMAT.into();
    swap::replace_file(path, |file| {
        Ok(serde_json::to_writer_pretty(file, &record)?)
    })
}

pub(super) fn unusable(folder: &Path) -> impl FnOnce(io::Error) -> HostError {
    HostError::file("machine's folder", folder.to_owned())
}

fn overlay_in(folder: &Path, drive: &str) -> PathBuf {
    folder.join(format!("{drive}.qcow2"))
}

/// Each board that QEMU has, with the one that it stands for if it is an alias.
fn boards(qemu: &Path) -> io::Result<Vec<(String, Option<String>)>> {
    let listing = output_of(Command::new(qemu).args(["-machine", "help"]))?;
    let board = |line: &str| {
        let alias = line.split_once("(alias of ");
        let target = alias.and_then(|(_, rest)| Some(rest.split_once(')')?.0.to_owned()));
        Some((line.split(' ').next()?.to_owned(), target))
    };
    Ok(listing.lines().filter_map(board).collect())
}

fn output_of(command: &mut Command) -> io::Result<String> {
    let output = command.output()?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    match output.status.success() {
        true => Ok(text(&output.stdout)),
        false => Err(io::Error::other(text(&output.stderr))),
    }
}
