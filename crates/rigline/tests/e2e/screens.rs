//! Machines that are driven through their screens. `examples/screens` has more.

use std::fs;

use rigline::display::{Rect, load_frame};

use crate::harness::Sandbox;

const GRUB: &str = "BOOT floppy='/usr/lib/grub-rescue/grub-rescue-floppy.img' memory=64\n\
                    TIMEOUT 4m\nEXPECT Screen CONTAINS 'command-line'\n";

#[test]
fn a_capture_can_be_read_searched_and_waited_for() {
    let sandbox = Sandbox::new();
    let captured = sandbox.start_steps(
        &format!("{GRUB}CAPTURE 'menu.png'"),
        &["--watch", "live.png"],
    );
    captured.finish().exits(0);
    assert!(load_frame(&sandbox.path("live.png")).is_ok());
    sandbox
        .rigline(&["vision", "text", "menu.png"])
        .exits(0)
        .shows("GNU GRUB");

    let hint = Rect {
        x: 45,
        y: 288,
        width: 300,
        height: 48,
    };
    let target = load_frame(&sandbox.path("menu.png")).unwrap().crop(hint);
    fs::write(sandbox.path("hint.png"), target.to_png()).unwrap();
    let found = sandbox.rigline(&["vision", "find", "menu.png", "hint.png"]);
    assert_eq!(found.exits(0).stdout, "45 288 1.0000\n");

    let steps = "EXPECT Screen.Image 'hint.png' IS VISIBLE\nCLICK IMAGE 'hint.png'\nCLICK 1 1\n\
                 PRESS c\nEXPECT Screen.Image 'hint.png' IS NOT VISIBLE\nCAPTURE 'shell.png'";
    sandbox.steps(&format!("{GRUB}{steps}")).exits(0);
    sandbox
        .rigline(&["vision", "find", "shell.png", "hint.png"])
        .exits(1);
}

#[test]
fn a_miss_saves_the_frame_and_says_what_was_read() {
    let sandbox = Sandbox::new();
    let missed = sandbox.steps(&format!(
        "{GRUB}TIMEOUT 100ms\nEXPECT Screen CONTAINS 'GNU GRAB'"
    ));
    missed
        .exits(1)
        .shows("GNU GRUB")
        .shows(".rigline/screens/test-5.png");
    assert!(load_frame(&sandbox.path(".rigline/screens/test-5.png")).is_ok());
}

#[test]
fn what_can_never_work_is_named_before_any_waiting() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.png", "not a picture");
    for (step, cause) in [
        ("CLICK IMAGE 'bad.png'", "bad.png"),
        ("TYPE 'café'", "cannot type character 'é'"),
        ("CLICK 9000 1", "9000"),
    ] {
        sandbox
            .steps(&format!("{GRUB}TIMEOUT 60m\n{step}"))
            .exits(1)
            .shows(cause);
    }
    sandbox
        .steps("BOOT\nCLICK 1 1")
        .exits(1)
        .shows("no display capability");
}

#[test]
fn a_busy_linux_console_gets_every_key_once() {
    let text: String = "The Quick-Brown_Fox 0129 aabbCC "
        .chars()
        .cycle()
        .take(200)
        .collect();
    let steps = format!(
        r#"BOOT display=on
        TIMEOUT 4m
        EXEC "while :; do :; done >/dev/null 2>&1 &"
        EXEC "openvt -c 1 -- sh -c 'echo ready; head -n 1 > /tmp/typed; echo taken; sleep 999'"
        EXPECT Screen CONTAINS ready
        TYPE "{text}.\n"
        EXPECT Screen CONTAINS taken
        EXEC "cat /tmp/typed"
        EXPECT Output = "{text}.""#
    );
    Sandbox::new().steps(&steps).exits(0);
}
