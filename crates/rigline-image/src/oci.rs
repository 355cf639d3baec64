//! OCI images, from a layout folder, an archive or a registry.

mod auth;
mod digest;
mod fault;
mod manifest;
mod process;
mod registry;
mod store;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use oci_spec::image::{Arch, Digest, ImageConfiguration, Os};
use rigline_wait::Deadline;

use crate::root::archive::BLOCK;
use crate::root::tree::Tree;
use crate::root::{Draft, Whiteouts, unpack};
use crate::stream::{self, Compression};
use crate::{Error, Root, fingerprint};
use digest::Hashing;
pub use fault::ContainerFault;
use manifest::{Blob, Manifest};
pub use process::{Process, User};
use registry::Registry;
use store::Store;

/// An image that has been found, and whose layers have yet to be read.
pub struct Container {
    digest: String,
    source: Source,
}

enum Source {
    Open(Box<(Store, Manifest)>),
    /// Nothing in it can be reached without unpacking all of it.
    CompressedArchive(PathBuf, Option<String>),
}

impl Container {
    /// Finds the linux/amd64 image that `source` names, reading only indexes and manifests.
    ///
    /// `source` is an OCI layout folder, an OCI archive or a `docker save` archive, each with an
    /// optional `:tag` and relative to `folder`. If there is no such file it is a registry
    /// reference, as for `docker pull`, with credentials from `$DOCKER_CONFIG` or `~/.docker`.
    pub fn resolve(source: &str, folder: &Path, deadline: &Deadline) -> Result<Self, Error> {
        Self::resolve_with(source, folder, auth::docker_config().as_deref(), deadline)
    }

    /// Like [`Container::resolve`], with credentials from the given Docker `config.json`.
    pub fn resolve_with(
        source: &str,
        folder: &Path,
        docker_config: Option<&Path>,
        deadline: &Deadline,
    ) -> Result<Self, Error> {
        let (store, tag) = match find_local(source, folder)? {
            None => (
                Store::Registry(Box::new(Registry::new(source, docker_config)?)),
                None,
            ),
            Some((path, tag)) if path.is_dir() => (Store::Layout(path), tag),
            Some((path, tag)) => {
                let head =
                    stream::read_up_to(stream::open(&path)?, 6).map_err(Error::reading(&path))?;
                if Compression::of(&head).is_some() {
                    let digest = format!(
                        "file:{}:{}",
                        fingerprint(&path, deadline)?,
                        tag.unwrap_or("")
                    );
                    return Ok(Self {
                        digest,
                        source: Source::CompressedArchive(path, tag.map(Into::into)),
                    });
                }
                (Store::archive(&path, source, deadline)?, tag)
            }
        };
        let manifest = Manifest::find(&store, tag, deadline)?;
        Ok(Self {
            digest: manifest.digest.to_string(),
            source: Source::Open(Box::new((store, manifest))),
        })
    }

    /// Names the image's content, for a cache key: the manifest's digest, the configuration's in an
    /// older `docker save` archive, or the [`fingerprint`] of a compressed archive.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Fetches the layers, checks every digest and writes `image` as [`crate::build_root`] does.
    pub fn build(&self, image: &Path, deadline: &Deadline) -> Result<(Root, Process), Error> {
        let mut draft = Draft::beside(image)?;
        let process = match &self.source {
            Source::Open(open) => fill(&mut draft.tree, &open.0, &open.1, deadline)?,
            Source::CompressedArchive(path, tag) => {
                let (name, plain) = (
                    path.display().to_string(),
                    draft.scratch.path().join("archive"),
                );
                let bytes =
                    stream::decompress(stream::open(path)?).map_err(Error::reading(path))?;
                stream::copy_sparse(bytes, &plain, Error::unpacking(&name), deadline)?;
                let store = Store::archive(&plain, &name, deadline)?;
                let manifest = Manifest::find(&store, tag.as_deref(), deadline)?;
                fill(&mut draft.tree, &store, &manifest, deadline)?
            }
        };
        Ok((draft.publish(image, deadline)?, process))
    }
}

/// The file or folder that `source` names, and the tag after it.
fn find_local<'a>(
    source: &'a str,
    folder: &Path,
) -> Result<Option<(PathBuf, Option<&'a str>)>, Error> {
    let splits = source
        .rmatch_indices(':')
        .map(|(at, _)| (&source[..at], Some(&source[at + 1..])));
    let mut is_path = source.starts_with(['.', '/']);
    for (name, tag) in [(source, None)].into_iter().chain(splits) {
        let path = folder.join(name);
        is_path |= [".tar", ".tgz", ".gz", ".xz", ".zst"]
            .iter()
            .any(|end| name.ends_with(end));
        // A project may well have a folder `nginx` and still mean the image on Docker Hub.
        if path.is_file() || path.join("index.json").is_file() {
            return Ok(Some((path, tag)));
        }
    }
    match is_path {
        true => Err(ContainerFault::NoSuchPath(folder.join(source)).into()),
        false => Ok(None),
    }
}

fn fill(
    tree: &mut Tree,
    store: &Store,
    manifest: &Manifest,
    deadline: &Deadline,
) -> Result<Process, Error> {
    let config: ImageConfiguration = manifest::parse(&store.document(&manifest.config, deadline)?)?;
    if (config.os(), config.architecture()) != (&Os::Linux, &Arch::Amd64) {
        let platform = format!("{}/{}", config.os(), config.architecture());
        return Err(ContainerFault::Platform(platform).into());
    }
    let plain_digests = config.rootfs().diff_ids();
    if plain_digests.len() != manifest.layers.len() {
        return Err(ContainerFault::malformed(
            "its configuration and manifest list different layers",
        )
        .into());
    }
    for (layer, plain_digest) in manifest.layers.iter().zip(plain_digests) {
        let plain_digest = plain_digest.parse().map_err(ContainerFault::malformed)?;
        apply_layer(tree, store, layer, &plain_digest, deadline)?;
    }
    Process::of(&config.config().clone().unwrap_or_default(), tree)
}

fn apply_layer(
    tree: &mut Tree,
    store: &Store,
    layer: &Blob,
    plain_digest: &Digest,
    deadline: &Deadline,
) -> Result<(), Error> {
    let name = format!("the layer {}", layer.path.display());
    let digest = layer.digest.as_ref();
    let mut stored = Hashing::new(store.open(layer, deadline)?, digest.unwrap_or(plain_digest))?;
    let applied = (|| {
        let plain = stream::decompress(&mut stored).map_err(Error::unpacking(&name))?;
        let mut plain = Hashing::new(plain, plain_digest)?;
        // Some tools end a layer without padding. The digests show whether it is whole.
        let mut padded = (&mut plain).chain(io::repeat(0).take(2 * BLOCK));
        unpack(
            &mut padded,
            &name,
            Whiteouts::HideEarlierLayers,
            tree,
            deadline,
        )?;
        Ok(plain.check()?)
    })();
    // A layer that was altered is reported as that, not by how it failed to unpack.
    let may_be_altered = !matches!(applied, Err(Error::Stopped(_) | Error::Write { .. }));
    if digest.is_some() && may_be_altered {
        let drained = stream::drain(&mut stored, deadline);
        deadline.slice()?;
        drained.map_err(Error::reading(&layer.path))?;
        stored.check()?;
    }
    applied
}
