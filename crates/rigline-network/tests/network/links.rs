use std::time::Duration;

use rigline_network::Link;

use crate::{lab, start};

const FOREVER: Duration = Duration::from_secs(3000);

#[test]
fn a_cut_parts_two_machines_and_no_others() {
    let (network, [a, b, c, far]) = start(lab(), ["a", "b", "c", "far"]);
    network.segment("back").unwrap().route_to("front").unwrap();
    network.cut("b", "a").unwrap();
    network.cut("a", "far").unwrap();
    assert!(!a.reaches(&b) && !b.reaches(&a) && !a.reaches(&far));
    assert!(a.reaches(&c) && c.reaches(&b) && b.reaches(&far));
    network.heal("a", "b").unwrap();
    assert!(a.reaches(&b));
    assert_eq!(network.link("a", "b"), Link::default());
}

#[test]
fn delayed_frames_come_later_and_in_order() {
    let (network, [a, b]) = start(lab(), ["a", "b"]);
    network.delay("a", "b", FOREVER).unwrap();
    assert!(!a.reaches(&b));
    network.delay("a", "b", Duration::from_millis(2)).unwrap();
    a.send_to(&b, b"second");
    assert!(b.receive_frame().ends_with(b"probe"));
    assert!(b.receive_frame().ends_with(b"second"));
}

#[test]
fn loss_follows_the_seed() {
    let survivors = |seed| {
        let mut config = lab();
        config.seed = seed;
        let (network, [a, b]) = start(config, ["a", "b"]);
        network.lose("a", "b", 0.25).unwrap();
        (0..200).for_each(|number| a.send_to(&b, &[number]));
        a.settle();
        b.inbox()
    };
    assert!((120..180).contains(&survivors(1).len()));
    assert_eq!(survivors(1), survivors(1));
    assert_ne!(survivors(1), survivors(2));
}

#[test]
fn impossible_links_are_refused() {
    let (network, []) = start(lab(), []);
    let errors = [
        network.cut("a", "a"),
        network.cut("a", "ghost"),
        network.lose("a", "b", f64::NAN),
        network.delay("a", "b", Duration::MAX),
    ];
    assert_eq!(
        errors.map(|result| result.unwrap_err().to_string()),
        [
            "a link needs two different machines, but both ends are \"a\"",
            "no machine \"ghost\" is on a segment: check the name, or give it a nic",
            "loss must be between 0 and 1, not NaN",
            "a delay can be an hour at most",
        ]
    );
}
