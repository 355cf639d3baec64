use proptest::prelude::*;
use rigline_report::Outcome;
use rigline_steps::{Check, Inputs, Operator, Value};

use crate::harness::{Files, assert_passes, pairs};

const FRAGMENTS: &[&str] = &[
    "\"",
    "'",
    "\"\"\"",
    "'''",
    "{{",
    "}}",
    "{",
    "\\",
    "\n",
    "\n",
    "\r\n",
    "\r",
    " ",
    " ",
    "\t",
    "#",
    "###",
    "@",
    "@a",
    "@token",
    "@mode",
    "@expects",
    "=",
    "->",
    "-",
    ".",
    ",",
    "1",
    "0.5",
    "é",
    "😀",
    "a",
    "env:",
    "??",
    "EXPECT ",
    "REQUIRES ",
    "REPEAT 2",
    "END",
    "CLEANUP",
    "USE ",
    "TIMEOUT ",
    "INCLUDE ",
    "HATCH ",
    "SAY ",
    "Said ",
    " MATCHES ",
    " IS ",
    "NOT ",
    "NULL",
    "{{a}}",
    "(",
    "$",
];

fn value() -> impl Strategy<Value = Value> {
    prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-3..3).prop_map(Value::from),
        "[ +-]?[0-2,.]{0,3}-?|True|[aAé]{1,2}".prop_map(Value::from),
    ]
}

fn holds(left: &Value, operator: Operator, right: &Value) -> bool {
    Check::new(operator, right.clone()).unwrap().holds(left)
}

fn assert_spells(literal: &str, text: &str) {
    // The marks keep two spellings of one number from being equal.
    let vars = pairs(&[("wanted", &format!("<{text}>"))]);
    let script = format!("@got = {literal}\nEXPECT {{{{wanted}}}} = \"<{{{{got}}}}>\"");
    assert_passes(
        &script,
        Inputs {
            vars,
            ..Inputs::default()
        },
    );
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn a_class_holds_the_punctuation_that_it_lists(listed in r"[\[&~<>$.|]{1,6}-?", one in r"[ -~]") {
        let check = Check::new(Operator::Matches, format!("[{listed}]").into()).unwrap();
        prop_assert_eq!(check.match_end(&one.as_str().into()).is_some(), listed.contains(&one));
    }

    #[test]
    fn any_pattern_is_read_or_refused(source in r"[\[\]\\^$:{}pxé-]{0,12}") {
        if let Err(problem) = Check::new(Operator::Matches, source.into()) {
            prop_assert_eq!(problem.kind, "parse-invalid-value");
        }
    }

    #[test]
    fn any_text_runs_or_is_refused_with_places_inside_it(
        fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..16),
        name in prop::sample::select(&["test.rig", "test.visc"][..]),
    ) {
        let text = fragments.concat();
        let files = Files::one(name, text.as_str());
        let problems = files.problems();
        for problem in &problems {
            let place = problem.location.as_ref().unwrap();
            let line = text.split('\n').nth(place.line as usize - 1).unwrap();
            prop_assert!(place.column as usize <= line.encode_utf16().count() + 1);
        }
        prop_assert_eq!(files.run(Inputs::default()).0 == Outcome::Parse, !problems.is_empty());
    }

    #[test]
    fn any_text_can_be_written_with_escapes(text in "(?s)(.|[\"\\\\{}\n\r#]){0,12}") {
        let escape = |character| match character {
            '\n' => "\\n".into(),
            '"' | '\\' | '{' => format!("\\{character}"),
            plain => plain.to_string(),
        };
        assert_spells(&format!("\"{}\"", text.chars().map(escape).collect::<String>()), &text);
    }

    #[test]
    fn raw_strings_are_their_text(text in "([^'\n]|[\\\\{}\"#]){0,12}") {
        assert_spells(&format!("'{text}'"), &text);
    }

    #[test]
    fn a_block_loses_only_its_margin(
        lines in prop::collection::vec("[ \t]{0,2}[a-z$\\\\#'}][ a-z$\\\\#'}]{0,5}", 0..4),
        margin in "[ \t]{0,3}",
        line_end in "\r?\n",
    ) {
        let lines = || ["first"].into_iter().chain(lines.iter().map(String::as_str));
        let block: String = lines().map(|line| format!("{margin}{line}{line_end}")).collect();
        let text: String = lines().map(|line| format!("{line}\n")).collect();
        assert_spells(&format!("\"\"\"{line_end}{block}{margin}\"\"\""), &text);
    }

    #[test]
    fn equality_and_order_agree(a in value(), b in value()) {
        use Operator::*;
        prop_assert!(holds(&a, Equal, &a));
        prop_assert_eq!(holds(&a, Equal, &b), holds(&b, Equal, &a));
        prop_assert_ne!(holds(&a, Equal, &b), holds(&a, NotEqual, &b));
        prop_assert_ne!(holds(&a, Contains, &b), holds(&a, NotContains, &b));
        prop_assert_eq!(holds(&a, Less, &b), holds(&b, Greater, &a));
        prop_assert_eq!(holds(&a, LessOrEqual, &b), holds(&b, GreaterOrEqual, &a));
        prop_assert!(!(holds(&a, Less, &b) && holds(&a, Equal, &b)));
    }

    #[test]
    fn spelled_numbers_order_as_numbers(a: i64, b: i64) {
        let spelled = Value::from(format!(" {a:+025}.0"));
        prop_assert_eq!(holds(&spelled, Operator::Less, &b.into()), a < b);
        prop_assert!(holds(&spelled, Operator::Equal, &a.into()));
    }

    #[test]
    fn text_contains_its_parts_in_any_case(before in ".{0,4}", part in "[a-zéñσя ]{0,4}", after in ".{0,4}") {
        let whole = Value::from(format!("{before}{part}{after}"));
        prop_assert!(holds(&whole, Operator::Contains, &part.to_uppercase().into()));
    }
}
