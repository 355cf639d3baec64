//! Runs each program in `cases/`. `NAME.out` holds what it prints. `NAME.err` holds `compile LINE`
//! if it must be refused, or `fault LINE` if it must fault.

use std::fs;
use std::path::Path;

use rigline_wscript::{Host, RunError};

#[test]
fn every_case_behaves_as_recorded() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let cases: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|ext| ext == "ws"))
        .collect();
    assert!(cases.len() > 40);
    for case in cases {
        let recorded = |ext| fs::read_to_string(case.with_extension(ext)).unwrap_or_default();
        let source = fs::read_to_string(&case).unwrap();
        let from_windows = format!("\u{feff}{}", source.trim_end().replace('\n', "\r\n"));
        for text in [source, from_windows] {
            let (printed, ending, report) = outcome(&case, &text);
            assert_eq!(
                (printed, ending.as_str()),
                (recorded("out"), recorded("err").trim()),
                "{}\n{report}",
                case.display()
            );
        }
    }
}

fn outcome(path: &Path, text: &str) -> (String, String, String) {
    let mut printed = Vec::new();
    let (ending, report) = match Host::new().compile_source(path, text) {
        Err(errors) => (
            format!("compile {}", errors.iter().next().unwrap().place().line),
            errors.to_string(),
        ),
        Ok(program) => match program.run().output(&mut printed).call("main", Vec::new()) {
            Err(RunError::Fault(fault)) => (
                format!("fault {}", fault.stack[0].place.line),
                fault.to_string(),
            ),
            other => {
                assert_eq!(other.unwrap().exit_code(), 0);
                Default::default()
            }
        },
    };
    (String::from_utf8(printed).unwrap(), ending, report)
}
