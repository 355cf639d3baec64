//! From a name to the list of an image's parts.

use std::path::{Path, PathBuf};

use oci_spec::image::{
    ANNOTATION_REF_NAME, Arch, Descriptor, Digest, ImageIndex, ImageManifest, Os,
};
use rigline_wait::Deadline;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::store::Store;
use super::{ContainerFault, digest};
use crate::Error;

const MAX_NESTED_INDEXES: usize = 8;

pub(super) struct Manifest {
    pub digest: Digest,
    pub config: Blob,
    pub layers: Vec<Blob>,
}

pub(super) struct Blob {
    /// Where it lies in a layout or archive.
    pub path: PathBuf,
    pub digest: Option<Digest>,
    pub size: u64,
    /// Registries serve manifests and indexes apart from the rest.
    pub is_manifest: bool,
}

impl Manifest {
    pub fn find(store: &Store, tag: Option<&str>, deadline: &Deadline) -> Result<Self, Error> {
        let mut document = match store {
            Store::Registry(registry) => registry.top_manifest(deadline)?,
            Store::Archive(_, members) if !members.contains_key(Path::new("index.json")) => {
                if !members.contains_key(Path::new("manifest.json")) {
                    return Err(ContainerFault::NotAnImage.into());
                }
                return Self::of_docker_archive(store, tag, deadline);
            }
            _ => {
                let index: ImageIndex = parse(&store.document(&Blob::at("index.json"), deadline)?)?;
                let tagged = with_tag(index.manifests(), tag, names_of)?;
                store.document(&for_our_platform(tagged)?, deadline)?
            }
        };
        #[derive(Deserialize)]
        struct Shape {
            manifests: Option<IgnoredAny>,
        }
        for _ in 0..MAX_NESTED_INDEXES {
            if parse::<Shape>(&document)?.manifests.is_none() {
                let manifest: ImageManifest = parse(&document)?;
                return Ok(Self {
                    digest: digest::sha256(&document),
                    config: manifest.config().into(),
                    layers: manifest.layers().iter().map(Blob::from).collect(),
                });
            }
            let index: ImageIndex = parse(&document)?;
            document = store.document(
                &for_our_platform(index.manifests().iter().collect())?,
                deadline,
            )?;
        }
        Err(ContainerFault::malformed("its indexes nest too deeply").into())
    }

    /// Before version 25, `docker save` wrote no OCI index. Its configuration names the layers.
    fn of_docker_archive(
        store: &Store,
        tag: Option<&str>,
        deadline: &Deadline,
    ) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Saved {
            config: PathBuf,
            repo_tags: Option<Vec<String>>,
            layers: Vec<PathBuf>,
        }
        let all: Vec<Saved> = parse(&store.document(&Blob::at("manifest.json"), deadline)?)?;
        let saved = with_tag(&all, tag, |saved| {
            saved.repo_tags.clone().unwrap_or_default()
        })?[0];
        let mut config = Blob::at(&saved.config);
        let stem = saved
            .config
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        config.digest = format!("sha256:{}", stem.trim_start_matches("sha256:"))
            .parse()
            .ok();
        let digest = digest::sha256(&store.document(&config, deadline)?);
        config.digest = Some(digest.clone());
        Ok(Self {
            digest,
            config,
            layers: saved.layers.iter().map(Blob::at).collect(),
        })
    }
}

impl Blob {
    fn at(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            digest: None,
            size: u64::MAX,
            is_manifest: false,
        }
    }
}

impl From<&Descriptor> for Blob {
    fn from(descriptor: &Descriptor) -> Self {
        // A parsed digest holds no slash.
        let digest = descriptor.digest();
        let path = format!("blobs/{}/{}", digest.algorithm(), digest.digest());
        Self {
            digest: Some(digest.clone()),
            size: descriptor.size(),
            ..Self::at(path)
        }
    }
}

pub(super) fn parse<T: DeserializeOwned>(document: &[u8]) -> Result<T, ContainerFault> {
    serde_json::from_slice(document).map_err(ContainerFault::malformed)
}

/// At least one image. Without a tag, they are all there are if those share a name, else `latest`.
fn with_tag<'a, T>(
    images: &'a [T],
    tag: Option<&str>,
    names: impl Fn(&T) -> Vec<String>,
) -> Result<Vec<&'a T>, ContainerFault> {
    let first = images
        .first()
        .ok_or(ContainerFault::malformed("it lists no image"))?;
    if tag.is_none() && images.iter().all(|image| names(image) == names(first)) {
        return Ok(images.iter().collect());
    }
    let wanted = tag.unwrap_or("latest");
    let is_wanted = |name: &String| {
        name.strip_suffix(wanted)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '/']))
    };
    let tagged: Vec<_> = images
        .iter()
        .filter(|image| names(image).iter().any(is_wanted))
        .collect();
    if tagged.is_empty() {
        let known = images.iter().flat_map(names).collect();
        return Err(ContainerFault::NoSuchTag {
            wanted: wanted.into(),
            known,
        });
    }
    Ok(tagged)
}

fn names_of(image: &Descriptor) -> Vec<String> {
    let annotation = |key| image.annotations().as_ref()?.get(key).cloned();
    [ANNOTATION_REF_NAME, "io.containerd.image.name"]
        .into_iter()
        .filter_map(annotation)
        .collect()
}

fn for_our_platform(images: Vec<&Descriptor>) -> Result<Blob, ContainerFault> {
    // A variant such as v3 needs more of the processor, so the plainest one wins.
    let ours = images.iter().filter_map(|&image| match image.platform() {
        None => Some(((true, None), image)),
        Some(platform) => ((platform.os(), platform.architecture()) == (&Os::Linux, &Arch::Amd64))
            .then_some(((false, platform.variant().as_ref()), image)),
    });
    if let Some((_, image)) = ours.min_by_key(|(rank, _)| *rank) {
        return Ok(Blob {
            is_manifest: true,
            ..image.into()
        });
    }
    let platforms = images.iter().filter_map(|image| image.platform().as_ref());
    let names: Vec<_> = platforms
        .map(|it| format!("{}/{}", it.os(), it.architecture()))
        .collect();
    Err(ContainerFault::Platform(names.join(", ")))
}
