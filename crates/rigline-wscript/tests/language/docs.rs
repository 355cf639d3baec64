//! The examples in the documentation run, and its tables of the standard modules are current.

use rigline_wscript::Host;

const TOUR: &str = include_str!("../../../../docs/wscript-tour.md");
const REFERENCE: &str = include_str!("../../../../docs/wscript.md");

#[test]
fn examples_print_what_their_comments_say() {
    let blocks = [TOUR, REFERENCE]
        .into_iter()
        .flat_map(|page| page.split("```wscript\n").skip(1));
    let examples: Vec<&str> = blocks
        .map(|block| block.split("```").next().unwrap())
        .collect();
    assert!(examples.len() > 8);
    for example in examples {
        let expected: String = example
            .lines()
            .filter_map(|line| line.split_once("// prints "))
            .map(|(_, text)| format!("{text}\n"))
            .collect();
        assert_eq!(crate::output(example), expected, "{example}");
    }
}

#[test]
fn the_reference_lists_the_standard_modules() {
    let heading = "## Standard modules\n\n";
    let (before, _) = REFERENCE.split_once(heading).unwrap();
    let current = format!(
        "{before}{heading}{}",
        Host::standard_reference().replace("## ", "### ")
    );
    expect_test::expect_file!["../../../../docs/wscript.md"].assert_eq(&current);
}
