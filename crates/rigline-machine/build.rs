//! Builds the agent as a static program, to be embedded in the library.
//!
//! It takes a second cargo run, because static linking is a flag for a whole build. Naming the
//! target keeps that flag away from procedural macros.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const TARGET: &str = "x86_64-unknown-linux-gnu";
const SOURCES: [&str; 3] = ["rigline-agent", "rigline-protocol", "rigline-pty"];

fn main() {
    for name in SOURCES {
        println!("cargo::rerun-if-changed=../{name}/src");
        println!("cargo::rerun-if-changed=../{name}/Cargo.toml");
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let status = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"))
        .args(["build", "--package", "rigline-agent", "--profile", "agent"])
        .args(["--target", TARGET, "--target-dir"])
        .arg(&folder)
        // Without position independence the program has no relocations to apply at start.
        .env(
            "CARGO_ENCODED_RUSTFLAGS",
            "-Ctarget-feature=+crt-static\x1f-Crelocation-model=static",
        )
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo starts");
    assert!(
        status.success(),
        "cannot build the static agent; it needs the C library's static archive \
         (libc6-dev on Debian, glibc-static on Fedora)"
    );

    let agent = folder.join(TARGET).join("agent/rigline-agent");
    let hash = blake3::hash(&fs::read(&agent).expect("the agent was built"));
    println!("cargo::rustc-env=RIGLINE_AGENT_PATH={}", agent.display());
    println!("cargo::rustc-env=RIGLINE_AGENT_HASH={hash}");
}
