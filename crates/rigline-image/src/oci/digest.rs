//! Checks content against its digest.

use std::io::{self, Read};

use oci_spec::image::{Digest, DigestAlgorithm};
use sha2::{Digest as _, Sha256, Sha512};

use super::ContainerFault;

/// A reader that hashes what passes through it.
pub(super) struct Hashing<R> {
    inner: R,
    expected: Digest,
    state: State,
}

enum State {
    Sha256(Sha256),
    Sha512(Sha512),
}

impl<R> Hashing<R> {
    pub fn new(inner: R, expected: &Digest) -> Result<Self, ContainerFault> {
        let state = match expected.algorithm() {
            DigestAlgorithm::Sha256 => State::Sha256(Sha256::new()),
            DigestAlgorithm::Sha512 => State::Sha512(Sha512::new()),
            other => {
                return Err(ContainerFault::malformed(format!(
                    "it uses {other} digests"
                )));
            }
        };
        Ok(Self {
            inner,
            expected: expected.clone(),
            state,
        })
    }

    pub fn check(self) -> Result<(), ContainerFault> {
        let actual = match self.state {
            State::Sha256(state) => hex::encode(state.finalize()),
            State::Sha512(state) => hex::encode(state.finalize()),
        };
        if actual == self.expected.digest() {
            return Ok(());
        }
        Err(ContainerFault::DigestMismatch {
            expected: self.expected.to_string(),
            actual,
        })
    }

    fn update(&mut self, bytes: &[u8]) {
        match &mut self.state {
            State::Sha256(state) => state.update(bytes),
            State::Sha512(state) => state.update(bytes),
        }
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.update(&buffer[..count]);
        Ok(count)
    }
}

pub(super) fn check(bytes: &[u8], expected: &Digest) -> Result<(), ContainerFault> {
    let mut hashing = Hashing::new((), expected)?;
    hashing.update(bytes);
    hashing.check()
}

pub(super) fn sha256(bytes: &[u8]) -> Digest {
    let text = format!("sha256:{}", hex::encode(Sha256::digest(bytes)));
    text.parse().expect("a SHA-256 in hex is a digest")
}
