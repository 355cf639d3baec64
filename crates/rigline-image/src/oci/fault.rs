use std::path::PathBuf;

/// What is wrong with a container image, or with getting it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum ContainerFault {
    #[error("there is no image archive, and no OCI layout with an index.json, at {}; check the path", .0.display())]
    NoSuchPath(PathBuf),
    #[error("{name:?} is neither a file nor an image reference such as debian:12 ({reason})")]
    BadReference { name: String, reason: String },
    #[error(
        "the archive is neither an OCI archive nor from `docker save`; for a plain root filesystem, use rootfs="
    )]
    NotAnImage,
    #[error("the image is malformed: {0}; build or export it again")]
    Malformed(String),
    #[error("no image has the tag {wanted:?}; add `:TAG` with one of: {}", known.join(", "))]
    NoSuchTag { wanted: String, known: Vec<String> },
    #[error("the image is for {0}; use one built for linux/amd64")]
    Platform(String),
    #[error(
        "the digest of {expected} does not match its content, which is {actual}; the image is damaged or was altered, so fetch or build it again"
    )]
    DigestMismatch { expected: String, actual: String },
    #[error(
        "the image runs as {name:?}, which is not in its {file}; add it there, or use a number"
    )]
    UnknownAccount { name: String, file: &'static str },
    #[error(
        "cannot reach {origin}: {reason}; check the name and the network, or use a saved archive"
    )]
    Unreachable { origin: String, reason: String },
    #[error(
        "the registry refused access to {0}; check the name, or run `docker login` (credential helpers are not used)"
    )]
    Denied(String),
    #[error("the registry does not have {0}; check the name and the tag")]
    NotFound(String),
    #[error("the registry answered {status} for {what}; try again later")]
    Status { what: String, status: u16 },
    #[error(
        "refused to follow the registry to {0}; only a registry on this host may use plain HTTP"
    )]
    Insecure(String),
    #[error("cannot take credentials from {}: {reason}; run `docker login` again", path.display())]
    Credentials { path: PathBuf, reason: String },
}

impl ContainerFault {
    pub(super) fn malformed(reason: impl ToString) -> Self {
        Self::Malformed(reason.to_string())
    }
}
