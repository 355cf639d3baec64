//! What the guest gets for keys and clicks.

use rigline_display::{Button, DisplayError, Pattern};

use crate::peer::ample;
use crate::{ALL, console, no_time};

#[test]
fn each_key_is_released_before_the_next() {
    let (peer, display) = console("");
    display.type_text("aB", &ample()).unwrap();
    display.press("ctrl-up", &ample()).unwrap();
    let expected = [
        (0x1e, true),
        (0x1e, false),
        (0x2a, true),
        (0x30, true),
        (0x30, false),
        (0x2a, false),
        (0x1d, true),
        (0xc8, true),
        (0xc8, false),
        (0x1d, false),
    ];
    peer.until(|guest| guest.keys.len() == expected.len());
    assert_eq!(peer.with(|guest| guest.keys.clone()), expected);
}

#[test]
fn a_guest_that_shows_no_echo_still_gets_every_key() {
    let (peer, display) = console("Password:");
    display.type_text(&"x".repeat(20), &no_time()).unwrap();
    peer.until(|guest| guest.keys.len() == 40);
}

#[test]
fn no_key_is_sent_into_a_full_buffer() {
    let (peer, display) = console("");
    // The first ring is full but has not moved, as when an operating system has taken over.
    let rings = [
        "000000000000041a: 0x001e 0x0030\r\n",
        "000000000000041a: 0x001e 0x0032\r\n",
    ];
    peer.with(|guest| guest.replies.extend(rings.map(|ring| ("xp", ring))));
    let error = display.type_text("abcdef", &no_time()).unwrap_err();
    assert!(
        matches!(
            error,
            DisplayError::KeysNotTaken {
                sent: 4,
                total: 6,
                ..
            }
        ),
        "{error}"
    );

    peer.with(|guest| guest.is_deaf = true);
    let error = display.press("enter", &no_time()).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("the guest is not reading its keyboard: 0 of 1"),
        "{error}"
    );
}

#[test]
fn the_mouse_clicks_the_middle_of_a_text_and_stays_there() {
    let (peer, display) = console("Back Next");
    display
        .click_text(&Pattern::literal("Next"), ALL, &ample())
        .unwrap();
    display
        .mouse_click("Right".parse().unwrap(), &ample())
        .unwrap();
    peer.until(|guest| guest.pointer.len() == 6);
    assert_eq!(
        peer.with(|guest| guest.pointer.clone()),
        [0, 1, 0, 0, 4, 0].map(|buttons| (56, 8, buttons))
    );
}

#[test]
fn a_drag_holds_the_button_all_the_way_and_stays_on_the_screen() {
    let (peer, display) = console("");
    let error = display
        .click_at(160, 0, Button::Left, &ample())
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "point 160,0 is off the screen, which is 160x32"
    );

    display.mouse_drag((80, 0), (0, 16), &ample()).unwrap();
    let held = (0..=8).map(|step| (80 - 10 * step, 2 * step, 1));
    let expected: Vec<_> = [(80, 0, 0)]
        .into_iter()
        .chain(held)
        .chain([(0, 16, 0)])
        .collect();
    peer.until(|guest| guest.pointer.len() == expected.len());
    assert_eq!(peer.with(|guest| guest.pointer.clone()), expected);
}
