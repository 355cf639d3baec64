//! Waits end on their event, and say what they saw if it never comes.

use std::net::Shutdown;
use std::path::Path;
use std::time::Duration;

use rigline_display::{DisplayError, Frame, Image, ImageOptions, Pattern, Rect, load_frame};
use rigline_wait::Stop;

use crate::peer::ample;
use crate::{ALL, console, miss, no_time, screen};

fn image(text: &str) -> Image {
    let part = screen(text, 1).crop(Rect::new(0, 0, 8 * text.len(), 16));
    Image {
        name: format!("{text}.png"),
        template: (&part).into(),
    }
}

#[test]
fn a_wait_ends_on_a_change_and_follows_a_new_resolution() {
    let (peer, display) = console("Loading");
    let wait = || display.wait_for_text(&Pattern::regex(r"v\d+").unwrap(), ALL, &ample());
    let found = peer
        .during(wait, || {
            peer.show(screen("GRUB v206", 1).crop(Rect::new(0, 0, 96, 16)))
        })
        .unwrap();
    assert_eq!(
        (found.text.as_str(), found.rect),
        ("v206", Rect::new(40, 0, 32, 16))
    );

    let wait = || display.wait_for_text_gone(&Pattern::literal("GRUB"), ALL, &ample());
    peer.during(wait, || peer.show(screen("Linux", 1))).unwrap();
    assert_eq!(display.read_text(ALL, &no_time()).unwrap().text(), "Linux");
}

#[test]
fn the_first_image_in_the_list_wins_and_can_go() {
    let (peer, display) = console("");
    let (images, options) = (
        [image("Never"), image("Next"), image("Back")],
        ImageOptions::default(),
    );
    let wait = || display.wait_for_any_image(&images, options, &ample());
    let (index, found) = peer
        .during(wait, || peer.show(screen("Back Next", 1)))
        .unwrap();
    assert_eq!(
        (index, found.rect, found.score),
        (1, Rect::new(40, 0, 32, 16), 1.0)
    );

    let wait = || display.wait_for_image_gone(&images[1], options, &ample());
    peer.during(wait, || peer.show(screen("Back", 1))).unwrap();
    assert_eq!(
        display.find_image(&images[1], options, &ample()).unwrap(),
        None
    );
}

#[test]
fn a_miss_says_what_was_seen() {
    let (_, display) = console("Instal now");
    let text = miss(display.wait_for_text(&Pattern::literal("Install"), ALL, &no_time()));
    assert_eq!(text.frame, screen("Instal now", 1));
    assert_eq!(
        text.to_string(),
        "timed out after 0ns waiting for \"Install\"\nclosest: \"Instal\"\nthe screen read:\nInstal now"
    );

    let picture =
        miss(display.wait_for_image_gone(&image("now"), ImageOptions::default(), &no_time()));
    assert_eq!(
        picture.to_string(),
        "timed out after 0ns waiting for [\"now.png\"] to go\nnow.png: best score 1.000 at 56,0"
    );
}

#[test]
fn bad_input_is_named_before_connecting() {
    let (peer, display) = console("");
    let look = |threshold, region| {
        display
            .wait_for_image(&image("OK"), ImageOptions { threshold, region }, &ample())
            .unwrap_err()
    };
    let errors = [
        (look(90.0, ALL), "threshold 90 is not a score"),
        (
            look(0.9, Rect::new(5, 5, 0, 9)),
            "region [5, 5, 0, 9] is empty",
        ),
        (
            look(0.9, Rect::new(5, 5, 9, 9)),
            "is smaller than OK.png, which is 16x16",
        ),
        (
            display.type_text("naïve", &ample()).unwrap_err(),
            "cannot type character 'ï'",
        ),
        (
            display.press("ctrl-foo", &ample()).unwrap_err(),
            "unknown key `foo`",
        ),
        (
            Image::load(Path::new("Cargo.toml")).unwrap_err(),
            "reference image Cargo.toml: not a valid PNG",
        ),
    ];
    for (error, expected) in errors {
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert_eq!(peer.with(|guest| guest.connections), 0);

    let outside =
        display.wait_for_text_gone(&Pattern::literal("x"), Rect::new(900, 0, 9, 9), &ample());
    assert_eq!(
        outside.unwrap_err().to_string(),
        "region [900, 0, 9, 9] is empty on a screen of 160x32"
    );
}

#[test]
fn a_pending_wait_fails_when_the_machine_ends_and_survives_a_restore() {
    let (peer, display) = console("before");
    let wait = || display.wait_for_text(&Pattern::literal("after"), ALL, &ample());
    let ended = peer.during(wait, || display.end("the guest panicked"));
    assert_eq!(ended.unwrap_err().to_string(), "the guest panicked");
    assert_eq!(display.last_frame(), Some(screen("before", 1)));

    display.reconnect();
    let restore = || {
        peer.with(|guest| guest.socket = None);
        peer.show(screen("after", 1));
        display.reconnect();
    };
    assert_eq!(peer.during(wait, restore).unwrap().text, "after");
    assert_eq!(peer.with(|guest| guest.connections), 3);
}

#[test]
fn a_pending_wait_fails_on_a_hang_up_or_a_cancel() {
    let (peer, display) = console("");
    let deadline = ample();
    let wait = || display.wait_for_text(&Pattern::literal("never"), ALL, &deadline);
    let cancelled = peer.during(wait, || deadline.cancel().cancel());
    assert!(matches!(
        cancelled,
        Err(DisplayError::Stopped(Stop::Cancelled))
    ));

    deadline.cancel().reset();
    let hang_up = || {
        peer.with(|guest| {
            guest
                .socket
                .take()
                .unwrap()
                .shutdown(Shutdown::Both)
                .unwrap()
        })
    };
    assert!(matches!(
        peer.during(wait, hang_up),
        Err(DisplayError::Connection(_))
    ));
}

#[test]
fn a_watched_file_follows_the_screen() {
    let (peer, display) = console("one");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/screen.png");
    let _watch = display.watch(&path, &ample()).unwrap();
    assert_eq!(load_frame(&path).unwrap(), screen("one", 1));

    let (next, deadline) = (Frame::new(7, 5).unwrap(), ample());
    peer.show(next.clone());
    while load_frame(&path).unwrap() != next {
        std::thread::sleep(deadline.slice().unwrap().min(Duration::from_millis(5)));
    }
}
