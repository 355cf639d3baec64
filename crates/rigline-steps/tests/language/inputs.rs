use rigline_report::{Buffer, Journal, Outcome};
use rigline_steps::{InputError, Inputs, Mode, Now, parse_env_file, parse_var};

use crate::harness::{Files, assert_passes, console, pairs, runner};

#[test]
fn seeds_give_the_sequences_of_dotnet() {
    let seeded = |seed| Inputs {
        seed: Some(seed),
        ..Inputs::default()
    };
    let script = "
        EXPECT {{@uuid}} = '96ba173e-04ae-3bcd-9986-9e56f0adbf3a'
        EXPECT {{@random}} = 39467718776323675
        EXPECT {{@UUID}} = '254db76f-1755-cc5d-6e8b-0914579ab036'
        EXPECT {{@random}} = 3239322517512222335";
    assert_passes(script, seeded(42));
    let script = "
        EXPECT {{@uuid}} = '6f460c1a-755d-d8e4-ad67-65d5f519dbc8'
        EXPECT {{@random}} = 721250436179415902";
    assert_passes(script, seeded(0));
    for seed in [i32::MIN, i32::MAX, -1] {
        assert_passes("REPEAT 200\nEXPECT {{@random}} >= 0\nEND", seeded(seed));
    }
}

#[test]
fn unseeded_draws_differ() {
    let script = "
        EXPECT {{@uuid}} != {{@uuid}}
        EXPECT {{@random}} != {{@random}}
        EXPECT {{@uuid}} MATCHES '^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$'";
    assert_passes(script, Inputs::default());
}

#[test]
fn now_keeps_its_offset() {
    for (flag, time, offset) in [
        ("2031-05-06T23:00:00-05:30", "23", "-05:30"),
        ("2031-05-06T01:00:00Z", "01", r"\+00:00"),
        ("2031-05-06T01:00", "01", r"\+00:00"),
        ("2031-05-06", "00", r"\+00:00"),
    ] {
        let script = format!(
            "EXPECT {{{{@today}}}} = '2031-05-06'
             EXPECT {{{{@now}}}} MATCHES '^2031-05-06T{time}:\\d\\d:\\d\\d\\.\\d{{7}}{offset}$'"
        );
        let now = Some(flag.parse().unwrap());
        assert_passes(
            &script,
            Inputs {
                now,
                ..Inputs::default()
            },
        );
    }
    assert_eq!("2031-02-30".parse::<Now>().unwrap_err(), InputError::Now);
    assert_passes(
        r"EXPECT {{@now}} MATCHES '\.\d{7}[+-]\d\d:\d\d$'",
        Inputs::default(),
    );
}

#[test]
fn each_source_of_variables_has_its_rank() {
    let inputs = Inputs {
        vars: ["b=old", "B=flag=1", "c=flag"]
            .map(|var| parse_var(var).unwrap())
            .into(),
        env_prefix: Some("app_".into()),
        env_file: pairs(&[("APP_A", "old"), ("APP_A", "file"), ("EMPTY", "")]),
        process_env: pairs(&[
            ("APP_A", "process"),
            ("APP_B", "process"),
            ("EMPTY", "full"),
        ]),
        ..Inputs::default()
    };
    let script = r#"
        @c = script
        EXPECT {{a}} = process
        EXPECT {{b}} = "flag=1"
        EXPECT {{c}} = script
        EXPECT {{env:APP_A}} = file
        EXPECT {{ env:APP_B ?? unused }} = process
        EXPECT {{env:EMPTY ?? "a b"}} = "a b"
        EXPECT {{env:app_b ??}} = """#;
    assert_passes(script, inputs);
    assert_eq!(parse_var("=1"), Err(InputError::Var));
}

#[test]
fn env_files_ignore_layout_and_keep_quotes() {
    let text =
        "\u{feff}A=1\r\n # B=2\r\n\r\n\texport\tC = \"é = x\" \r\nno entry\r\nexport=3\r\nD=";
    let expected: Vec<_> = pairs(&[("A", "1"), ("C", "\"é = x\""), ("export", "3"), ("D", "")]);
    assert_eq!(
        parse_env_file("vars".as_ref(), text.into()).unwrap(),
        expected
    );
    let problem = parse_env_file("vars".as_ref(), b"A=1\nB=\xe9".into()).unwrap_err();
    assert_eq!(
        problem.to_string(),
        "vars:2:3: The byte 0xE9 here is not valid UTF-8."
    );
}

#[test]
fn the_working_folder_is_no_password() {
    let process_env = pairs(&[("PWD", "/home/me"), ("DB_PWD", "s3cret")]);
    let inputs = Inputs {
        process_env,
        ..Inputs::default()
    };
    let (_, console) = Files::one("test.rig", r#"PRINT "{{env:PWD}} {{env:DB_PWD}}""#).run(inputs);
    assert!(console.contains("/home/me ***"), "{console}");
}

#[test]
fn the_mode_flag_beats_the_script() {
    let inputs = Inputs {
        mode: Some(Mode::Direct),
        ..Inputs::default()
    };
    let (_, console) = Files::one("test.visc", "@mode = audit\nSETTINGS").run(inputs);
    assert!(console.contains("Direct"), "{console}");
}

#[test]
fn a_later_script_finds_the_variables_and_sessions_and_a_fresh_seed() {
    let mut runner = runner(
        Inputs {
            seed: Some(7),
            ..Inputs::default()
        },
        Journal::default(),
    );
    for script in [
        "HATCH @a\n@n = {{@random}}",
        "USE @a\nSAY x\nEXPECT {{n}} = {{@random}}",
    ] {
        let files = Files::one("test.rig", script);
        assert_eq!(
            runner.run_file(files.script(), &files).unwrap(),
            Outcome::Passed
        );
    }
}

#[test]
fn another_thread_can_end_an_endless_loop() {
    let (cancel, screen) = (rigline_wait::Cancel::default(), Buffer::default());
    let files = Files::one(
        "test.rig",
        "@a = 1\nREPEAT 2147483647\nREPEAT 2147483647\nEND\nEND\nCLEANUP\n@b = 1",
    );
    let mut runner = rigline_steps::Runner::new(
        crate::toy::language(),
        Inputs::default(),
        console(&screen),
        cancel.clone(),
    );
    let watched = screen.clone();
    std::thread::spawn(move || {
        while watched.text().is_empty() {
            std::thread::yield_now();
        }
        cancel.cancel();
    });
    assert_eq!(
        runner.run_file(files.script(), &files).unwrap(),
        Outcome::Failed
    );
    assert!(runner.was_interrupted());
    assert!(
        screen.text().ends_with("✓ @b = …\n\n3/4 ok, 1 failed\n"),
        "{}",
        screen.text()
    );
}
