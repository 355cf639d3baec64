use rigline_labfile::{Lab, Machine};

/// `web` stands before what it depends on, so its step holds up the step of `db`.
fn lab() -> Lab {
    crate::lab(
        r#"vm "dns"  { template = "default" provision "1" {} }
           vm "web"  { template = "default" provision "2" {} depends_on = ["db", "dns"] }
           vm "db"   { template = "default" provision "3" {} depends_on = ["dns"] }
           vm "idle" { template = "default" }"#,
    )
}

fn names(machines: &[&Machine]) -> String {
    Vec::from_iter(machines.iter().map(|machine| machine.name.as_str())).join("+")
}

fn start(chosen: &[&str]) -> Vec<String> {
    let lab = lab();
    let waves = lab.start_order(chosen).unwrap().into_iter().map(|wave| {
        let steps = String::from_iter(wave.steps.iter().map(|(_, s)| s.path.display().to_string()));
        format!(
            "{} wait:{} run:{steps}",
            names(&wave.machines),
            names(&wave.awaited)
        )
    });
    waves.collect()
}

#[test]
fn steps_keep_the_order_of_the_file() {
    assert_eq!(
        start(&[]),
        [
            "dns+idle wait:dns run:1",
            "db wait:db run:",
            "web wait:web run:23"
        ]
    );
}

#[test]
fn starting_one_machine_starts_what_it_depends_on() {
    assert_eq!(start(&["db"]), ["dns wait:dns run:1", "db wait:db run:3"]);
    assert_eq!(start(&["idle"]), ["idle wait: run:"]);
    let error = lab().start_order(&["wbe"]).unwrap_err();
    assert_eq!(error.message, "There is no machine 'wbe'.");
}

#[test]
fn dependents_stop_first() {
    let lab = lab();
    let stop = |chosen| Vec::from_iter(lab.stop_order(chosen).unwrap().iter().map(|g| names(g)));
    assert_eq!(stop(&["db"]), ["web", "db"]);
    assert_eq!(stop(&[]), ["web", "db", "dns+idle"]);
}
