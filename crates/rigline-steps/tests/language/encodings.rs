use rigline_steps::Inputs;

use crate::harness::Files;

#[test]
fn a_mark_line_ends_and_a_missing_last_one_change_nothing() {
    for name in ["strings.rig", "refused.rig", "garbled.visc", "secrets.visc"] {
        let text = std::fs::read_to_string(format!("tests/cases/{name}")).unwrap();
        let report = |text: &str| Files::one(name, text).run(Inputs::default());
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(report(&windows), report(&text), "{name}");
        assert_eq!(report(text.trim_end()), report(&text), "{name}");
    }
}

#[test]
fn columns_count_utf16_units() {
    let problems = Files::one("test.rig", "\t@é = '😀' x").problems();
    assert_eq!(
        problems[0].location.as_ref().unwrap().to_string(),
        "test.rig:1:12"
    );
}

#[test]
fn invalid_utf8_is_reported_at_its_place_in_its_file() {
    let mut files = Files::one("test.rig", "INCLUDE part.rig");
    files
        .0
        .push(("part.rig".into(), b"@a = 1\r\n@b = 'caf\xe9'".into()));
    let problems: Vec<_> = files.problems().iter().map(ToString::to_string).collect();
    assert_eq!(
        problems,
        ["part.rig:2:10: The byte 0xE9 here is not valid UTF-8."]
    );
}
