//! Each area of the lab API, with its error texts.

use std::fs;

use rigline::display::{Rect, load_frame};

use crate::harness::{Sandbox, files_in, repository};

/// Runs a script from another folder than its own, which its paths must not depend on.
#[track_caller]
fn passes(sandbox: &Sandbox, script: &str) {
    sandbox.copy_in(
        &repository("crates/rigline/tests/e2e/wscript/scripts"),
        "scripts",
    );
    sandbox
        .rigline(&["run", &format!("scripts/{script}")])
        .exits(0)
        .hides("warning");
    sandbox.assert_nothing_is_left();
}

#[test]
fn commands_files_and_accounts() {
    let sandbox = Sandbox::new();
    passes(&sandbox, "agent.ws");
    assert_eq!(
        sandbox.read("scripts/out/copy"),
        sandbox.read("scripts/check.ws")
    );
}

#[test]
fn power_snapshots_and_forks() {
    passes(&Sandbox::new(), "power.ws");
}

#[test]
fn terminals() {
    passes(&Sandbox::new(), "term.ws");
}

#[test]
fn a_lab_file_with_segments_and_logins() {
    let sandbox = Sandbox::new();
    sandbox.copy_in(&repository("crates/rigline/tests/e2e/wscript/scripts"), ".");
    let run = sandbox.sh("cd lab && rigline run network.ws --verbose");
    run.exits(0)
        .shows("the password is ***")
        .hides("open-sesame");
}

#[test]
fn keys_mouse_and_screen() {
    let sandbox = Sandbox::new();
    passes(&sandbox, "screen.ws");
    assert_eq!(
        files_in(&sandbox.path("scripts/.vmlab/screenshots")).len(),
        1
    );
    assert_eq!(files_in(&sandbox.path(".rigline/screens")).len(), 1);

    let menu = load_frame(&sandbox.path("scripts/shots/menu.png")).unwrap();
    let hint = menu.crop(Rect::new(45, 288, 300, 48));
    fs::write(sandbox.path("scripts/hint.png"), hint.to_png()).unwrap();
    passes(&sandbox, "images.ws");
}
