//! The API that hosts use.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Barrier};

use expect_test::expect_file;
use rigline_wscript::{Abort, Call, FaultKind, Handle, Host, Returned, RunError, Value, record};

use crate::{compile, fault_of};

/// Counts how many of its kind are open.
struct Door(Arc<AtomicI64>);

impl Handle for Door {
    const NAME: &'static str = "Door";
}

impl Drop for Door {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

record! {
    /// Who knocked.
    struct Knock {
        /// In order.
        names: Vec<String>,
        place: Option<String>,
    }
}

fn house() -> (Host, Arc<AtomicI64>) {
    let (mut host, open) = (Host::new(), Arc::new(AtomicI64::new(0)));
    let (counted, read) = (Arc::clone(&open), Arc::clone(&open));
    host.handle::<Door>("A way in.")
        .alias("Gate", "Door")
        .record::<Knock>();
    host.constant("house::HEIGHT", "Without limit.", f64::INFINITY)
        .constant("house::SIGN", "", "{\"hi\"}\n".to_owned());
    host.function("house::open", [], "Opens a door.", move |_: &mut Call| {
        counted.fetch_add(1, Ordering::Relaxed);
        Door(Arc::clone(&counted))
    });
    host.function(
        "house::count",
        [],
        "How many are open.",
        move |_: &mut Call| read.load(Ordering::Relaxed),
    );
    host.method(
        "knock",
        ["names"],
        "Fails for nobody.",
        |call: &mut Call, _: &Door, names: Vec<String>| {
            if names.is_empty() {
                Err("nobody".to_owned())
            } else {
                Ok(Knock {
                    names,
                    place: Some(call.place().to_string()),
                })
            }
        },
    );
    host.method("slam", [], "Faults.", |_: &mut Call, _: &Door| {
        Err::<(), _>(Abort::Fault("too loud".into()))
    });
    (host, open)
}

#[test]
fn values_cross_and_handles_go_promptly() {
    let source = "use house
fn visit(door: Gate) { println([door.knock([\"a\"]), door.knock([])]) }
fn main() {
    { let door = house::open(); visit(door); println(\"{door} {house::count()}\") }
    print(\"{house::count()} {house::HEIGHT} {house::SIGN}\")
    house::open().slam()
}";
    let ((host, open), mut printed) = (house(), Vec::new());
    let fault = fault_of(
        host.compile_source("é x.ws", source)
            .unwrap()
            .run()
            .output(&mut printed)
            .call("main", Vec::new()),
    );
    let expected = "[Ok(Knock { names: [\"a\"], place: Some(\"é x.ws:2:38\") }), Err(\"nobody\")]\n<Door> 1\n0 inf {\"hi\"}\n";
    assert_eq!(String::from_utf8(printed).unwrap(), expected);
    assert_eq!(fault.to_string(), "too loud\n  at main é x.ws:6:19");
    assert_eq!(open.load(Ordering::Relaxed), 0);
}

#[test]
fn a_script_may_reuse_the_name_of_a_host_type() {
    assert!(
        house()
            .0
            .check_source(
                "a.ws",
                "enum Door { Ajar }\nfn main() { println(Door::Ajar) }"
            )
            .is_empty()
    );
}

#[test]
fn a_call_tells_how_it_ended() {
    let program = compile(
        "use process
        fn failing() -> Result[unit, List[int]] { Err([1]) }
        fn leaving() { process::exit(259) }
        /// Adds.
        fn sum(n: int) -> int { n + process::args().len() }",
    );
    assert_eq!(
        program.run().call("failing", Vec::new()).unwrap(),
        Returned::Err("[1]".into())
    );
    assert_eq!(
        program
            .run()
            .call("leaving", Vec::new())
            .unwrap()
            .exit_code(),
        3
    );
    assert_eq!(
        program
            .run()
            .args(["a"])
            .call("sum", vec![Value::Int(2)])
            .unwrap(),
        Returned::Value(Value::Int(3))
    );
    for args in [Vec::new(), vec![Value::Unit]] {
        assert!(matches!(
            program.run().call("sum", args),
            Err(RunError::WrongArguments { .. })
        ));
    }
    assert!(matches!(
        program.run().call("main", Vec::new()),
        Err(RunError::NoSuchFunction(_))
    ));
    let last = program.functions().last().unwrap();
    assert_eq!(
        (last.to_string().as_str(), last.doc.as_str()),
        ("fn sum(n: int) -> int", "Adds.")
    );
}

#[test]
fn the_budget_counts_instructions() {
    let program = compile("fn main() { let n = 0; for i in 0..1000 { n += i } }");
    assert!(program.run().budget(2100).call("main", Vec::new()).is_ok());
    assert_eq!(
        fault_of(program.run().budget(1900).call("main", Vec::new())).kind,
        FaultKind::BudgetSpent
    );
}

#[test]
fn an_interrupt_stops_anything_on_any_thread() {
    for endless in [
        "loop {}",
        "spin(99)",
        "time::sleep(9999999)",
        "process::run(\"sleep\", [\"9999\"]).unwrap();",
        "[1].map(|n| { loop {} });",
    ] {
        let (mut host, started, flag) = (
            Host::new(),
            Arc::new(Barrier::new(3)),
            Arc::new(AtomicBool::new(false)),
        );
        let barrier = Arc::clone(&started);
        host.function("test::started", [], "", move |_: &mut Call| {
            _ = barrier.wait()
        });
        let source = format!(
            "use test; use time; use process\nfn spin(n: int) {{ if n > 0 {{ spin(n - 1); spin(n - 1) }} }}\nfn main() {{ test::started(); {endless} }}"
        );
        let program = host.compile_source("a.ws", &source).unwrap();
        std::thread::scope(|scope| {
            let runs = [(); 2].map(|()| {
                scope.spawn(|| {
                    program
                        .run()
                        .interrupt(Arc::clone(&flag))
                        .call("main", Vec::new())
                })
            });
            started.wait();
            // Long enough for the scripts to be in their endless part, nearly always.
            std::thread::sleep(std::time::Duration::from_millis(30));
            flag.store(true, Ordering::Relaxed);
            for run in runs {
                assert_eq!(fault_of(run.join().unwrap()).kind, FaultKind::Interrupted);
            }
        });
    }
}

#[test]
fn the_host_starts_the_children() {
    let program = compile(
        "use process\nfn main() -> string { process::run(\"echo\", [\"a\"]).unwrap().stdout }",
    );
    let returned = program
        .run()
        .launcher(|mut command| command.arg("b").spawn())
        .call("main", Vec::new());
    assert_eq!(
        returned.unwrap(),
        Returned::Value(Value::String("a b\n".into()))
    );
}

#[test]
fn registrations_become_a_reference() {
    expect_file!["snapshots/reference.md"].assert_eq(&house().0.reference());
}

#[test]
fn a_project_is_checked_against_a_written_interface() {
    let folder = tempfile::Builder::new()
        .prefix("prøject one")
        .tempdir()
        .unwrap();
    let files = [
        (
            "app/main.ws",
            "use house; use tools; use math\nfn main(gate: Gate) { gate.slam(); println(math::PI + tools::one()) }",
        ),
        (
            "wscript.toml",
            "src_roots = [\"lib\"]\ninterfaces = [\"house.wscripti\"]",
        ),
        ("house.wscripti", &house().0.interface()),
        (
            "lib/tools.wscript",
            "use house\nfn one() -> float { house::HEIGHT }",
        ),
    ];
    let paths = files.map(|(name, text)| {
        let path = folder.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(&path, text))
            .unwrap();
        path
    });
    let checked = Host::new().check(&paths[0]);
    assert!(checked.is_empty(), "{checked}");
    assert_eq!(checked.files(), paths);
    assert!(
        Host::new().compile(&paths[0]).is_err(),
        "running ignores the interfaces"
    );
    fs::write(&paths[2], "mod house { const HEIGHT: float = 1.0 }").unwrap();
    assert!(
        Host::new()
            .check(&paths[0])
            .to_string()
            .contains("no module `math`")
    );
}
