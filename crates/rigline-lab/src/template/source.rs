//! The image that a build starts from: fetched, checked by its digest, and grown.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use rigline_cache::Key;
use rigline_image::Disk;
use rigline_labfile::Image;
use rigline_wait::Deadline;
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::Error;
use crate::blueprint::Blueprint;
use crate::pack::{Packed, Packer};

const ANSWER_PATIENCE: Duration = Duration::from_secs(60);
const COMPRESSED: [&str; 3] = [".gz", ".xz", ".zst"];

/// It has no ending, so no backing file that it names is followed.
const DOWNLOAD: &str = "image";

/// The file that `image` means, which `blueprint` keeps in the cache if it was fetched.
pub fn obtain(image: &Image, packer: &Packer, blueprint: &mut Blueprint) -> Result<PathBuf, Error> {
    match image {
        Image::Url { url, sha256 } => Ok(blueprint.hold(download(url, sha256, packer)?)),
        Image::File { path, sha256 } => {
            let file = File::open(path).map_err(Error::file(path))?;
            if let Some(sha256) = sha256 {
                let checked = copy_checked(file, io::sink(), sha256, &packer.deadline);
                checked.map_err(unusable(&path.display().to_string()))?;
            }
            Ok(path.clone())
        }
    }
}

/// A disk with the content of `image` and at least `size` bytes. `folder` gets any file it needs.
pub fn grown(image: PathBuf, size: Option<u64>, folder: &Path) -> Result<PathBuf, Error> {
    let disk = Disk::inspect(&image)?;
    let Some(size) = size.filter(|size| *size > disk.size) else {
        return Ok(image);
    };
    let (top, grown) = (&disk.chain[0], folder.join("grown.qcow2"));
    let mut create = Command::new("qemu-img");
    create.args([
        "create",
        "-u",
        "-f",
        "qcow2",
        "-F",
        top.format.driver(),
        "-b",
    ]);
    let output = create
        .args([&top.path, &grown])
        .arg(size.to_string())
        .output();
    match output.map_err(Error::file(Path::new("qemu-img")))? {
        output if output.status.success() => Ok(grown),
        output => {
            let complaint = io::Error::other(String::from_utf8_lossy(&output.stderr));
            Err(Error::file(&image)(complaint))
        }
    }
}

fn download(url: &str, sha256: &str, packer: &Packer) -> Result<Packed, Error> {
    let mut key = Key::new("download", url);
    key.add(sha256.to_lowercase());
    let (engine, deadline) = (packer.engine, &packer.deadline);
    let entry = engine.cache().get_or_build(&key, deadline, |folder| {
        engine.journal().progress(format_args!("fetching {url}"));
        // A server that stalls must not keep an interrupt waiting.
        let (done, outcome) = channel();
        let (owned, target) = ([url, sha256].map(str::to_owned), folder.join(DOWNLOAD));
        let patience = deadline.clone();
        thread::spawn(move || done.send(fetch(&owned[0], &owned[1], &target, &patience)));
        loop {
            match outcome.recv_timeout(deadline.slice()?) {
                Err(RecvTimeoutError::Timeout) => {}
                ended => {
                    return ended
                        .map_err(io::Error::other)
                        .flatten()
                        .map_err(unusable(url));
                }
            }
        }
    })?;
    let path = entry.path(DOWNLOAD);
    Ok((entry, path))
}

fn fetch(url: &str, sha256: &str, target: &Path, deadline: &Deadline) -> io::Result<()> {
    let uri: ureq::http::Uri = url.parse().map_err(io::Error::other)?;
    let is_local = matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
    #[allow(deprecated, reason = "the other provider takes minutes to compile")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
        .timeout_connect(Some(ANSWER_PATIENCE))
        .timeout_per_read(Some(ANSWER_PATIENCE))
        .user_agent("rigline");
    let response = config.build().new_agent().get(&uri).call();
    let body = response
        .map_err(io::Error::other)?
        .into_body()
        .into_reader();
    let fetched = target.with_extension("fetched");
    copy_checked(body, File::create(&fetched)?, sha256, deadline)?;
    if !COMPRESSED.iter().any(|ending| uri.path().ends_with(ending)) {
        return fs::rename(fetched, target);
    }
    let mut plain = rigline_image::decompress(File::open(&fetched)?)?;
    io::copy(&mut plain, &mut File::create(target)?)?;
    fs::remove_file(fetched)
}

fn copy_checked(
    mut from: impl Read,
    mut to: impl Write,
    sha256: &str,
    deadline: &Deadline,
) -> io::Result<()> {
    let (mut digest, mut buffer) = (Sha256::new(), vec![0; 256 * 1024]);
    while let count @ 1.. = from.read(&mut buffer)? {
        deadline.slice().map_err(io::Error::other)?;
        digest.update(&buffer[..count]);
        to.write_all(&buffer[..count])?;
    }
    match hex::encode(digest.finalize()) {
        found if found.eq_ignore_ascii_case(sha256) => Ok(()),
        found => Err(io::Error::other(format!(
            "its sha256 is {found}, not {sha256}"
        ))),
    }
}

fn unusable(image: &str) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::Source {
        image: image.to_owned(),
        reason: error.to_string(),
    }
}
