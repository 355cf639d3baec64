//! What a machine has written to its drives: qcow2 overlays on media that never change.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use rigline_qemu::Layer;
use rustix::fs::{SeekFrom, ioctl_ficlone, seek};

use super::plan::Medium;
use crate::{Engine, ErrorKind};

/// Files are copied in blocks of this size, and a block of zeros is left as a hole.
const BLOCK: usize = 256 * 1024;

/// For each drive its overlays, from the top down. Only a running machine's top one is written.
#[derive(Clone, Default)]
pub(super) struct Overlays(pub Vec<Vec<Arc<File>>>);

impl Overlays {
    /// The same with an empty overlay on each writable drive, which takes no time at any size.
    pub fn stacked(&self, media: &[Medium], engine: &Engine) -> Result<Self, ErrorKind> {
        let mut stacked = self.clone();
        stacked.0.resize(media.len(), Vec::new());
        for (overlays, medium) in stacked.0.iter_mut().zip(media) {
            if medium.drive.is_writable {
                let file = engine.cache().scratch_file()?;
                let written = rigline_image::write_overlay(&file, medium.size);
                written.map_err(|error| engine.cache().error(error))?;
                overlays.insert(0, Arc::new(file));
            }
        }
        Ok(stacked)
    }

    /// The same with a copy of each top overlay, which keeps the stack from growing.
    pub fn copied(&self, engine: &Engine) -> Result<Self, ErrorKind> {
        let mut copied = self.clone();
        for top in copied
            .0
            .iter_mut()
            .filter_map(|overlays| overlays.first_mut())
        {
            let copy = engine.cache().scratch_file()?;
            copy_sparse(top, &copy).map_err(|error| engine.cache().error(error))?;
            *top = Arc::new(copy);
        }
        Ok(copied)
    }

    /// Copies every layer into a folder, and gives the number of each drive's.
    pub fn store(&self, folder: &Path) -> io::Result<Vec<usize>> {
        for (drive, overlays) in self.0.iter().enumerate() {
            for (layer, overlay) in overlays.iter().enumerate() {
                copy_sparse(
                    overlay,
                    &File::create(folder.join(layer_name(drive, layer)))?,
                )?;
            }
        }
        Ok(self.0.iter().map(Vec::len).collect())
    }

    /// Opens what [`Overlays::store`] wrote.
    pub fn open(folder: &Path, layer_counts: &[usize]) -> io::Result<Self> {
        let layers = |(drive, count): (usize, &usize)| {
            let open = |layer| File::open(folder.join(layer_name(drive, layer))).map(Arc::new);
            (0..*count).map(open).collect()
        };
        let drives = layer_counts.iter().enumerate().map(layers);
        drives.collect::<io::Result<_>>().map(Self)
    }

    /// Each drive's layers, for QEMU.
    pub fn over(&self, media: &[Medium]) -> Vec<Vec<Layer>> {
        let layer = |file: &Arc<File>| Layer {
            file: Arc::clone(file),
            is_qcow2: true,
        };
        let stack = |(overlays, medium): (&Vec<_>, &Medium)| {
            (overlays
                .iter()
                .map(layer)
                .chain(medium.layers.iter().cloned()))
            .collect()
        };
        self.0.iter().zip(media).map(stack).collect()
    }
}

fn layer_name(drive: usize, layer: usize) -> String {
    format!("disk-{drive}-{layer}")
}

/// Takes time for what the file holds, not for its size, and none where files can share blocks.
pub(super) fn copy_sparse(from: &File, to: &File) -> io::Result<()> {
    static ZEROS: [u8; BLOCK] = [0; BLOCK];
    if ioctl_ficlone(to, from).is_ok() {
        return Ok(());
    }
    let mut block = vec![0; BLOCK];
    let mut next = 0;
    loop {
        let offset = match seek(from, SeekFrom::Data(next)) {
            Ok(data) => data - data % BLOCK as u64,
            Err(rustix::io::Errno::NXIO) => return to.set_len(from.metadata()?.len()),
            Err(error) => return Err(error.into()),
        };
        let length = from.read_at(&mut block, offset)?;
        if block[..length] != ZEROS[..length] {
            to.write_all_at(&block[..length], offset)?;
        }
        next = offset + BLOCK as u64;
    }
}
