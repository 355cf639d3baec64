use rigline_report::Outcome;
use rigline_steps::{Check, Inputs, Operator, Value};

use crate::harness::Files;

/// Each line is `yes` or `no`, a value, `|`, and the rest of an assertion about it.
const TABLE: &str = r#"
yes null | = null
no  "" | = null
no  null | = ""
yes null | != 0
yes null | IS NULL
yes "" | IS NOT NULL
yes TRUE | == true
no  true | = false
yes true | = "True"
no  true | = "true"
no  true | = 1
yes "0042" | = 42
yes "2.50" | = "2.5"
yes " 12,345.0\n" | = 12345
yes "8-" | = -8
yes "+8" | = 8
yes ".5" | = 0.5
yes "5." | = 5
yes "-0" | = 0
no  "-8-" | = -8
no  "- 8" | = -8
no  ",5" | = 5
no  "1_0" | = 10
no  "1e1" | = 10
no  "." | = 0
no  "" | = 0
no  "Abc" | = abc
no  9007199254740993 | = 9007199254740992
no  "1000000000000000000000000000000000001" | = "1000000000000000000000000000000000002"
yes "9" | < "10"
yes -1.5 | <= -1.50
yes 3 | > 2.99
no  3 | >= 4
no  "a" | < "b"
no  "a" | >= "a"
no  null | <= null
no  true | > false
yes "Crème Brûlée" | CONTAINS "BRÛL"
no  "straße" | CONTAINS "ss"
yes "x" | CONTAINS ""
yes 1.10 | CONTAINS ".10"
no  null | CONTAINS ""
no  "x" | CONTAINS null
yes null | NOT CONTAINS "x"
no  "xyz" | not contains "Y"
yes "build 17 ok" | MATCHES '\d+'
yes "build 17 ok" | MATCHES "\\d+"
no  "Build" | MATCHES "^build"
yes "a=1" | MATCHES '(?<=a=)1(?!0)'
yes "go go" | MATCHES '(\w+) \1'
no  "go on" | MATCHES '^(?<w>\w+) \k<w>$'
yes "done\n" | MATCHES '^done$'
yes "done\n" | MATCHES 'done$\n'
no  "done\n\n" | MATCHES '^done$'
no  "done\n" | MATCHES 'done\z'
yes "a\nb\nc" | MATCHES '(?m)^b$'
yes "5$" | MATCHES '^5[]$]$'
yes "5$" | MATCHES '\$'
yes "<b>" | MATCHES '^\<b[\>]$'
no  "b" | MATCHES '\<b\>'
yes "a-b.c" | MATCHES '^[\w-.]+$'
yes "é-1" | MATCHES '^[\p{L}-\d]+$'
yes "[x]" | MATCHES '^[[]x]$'
yes "&~-" | MATCHES '^[&&~~-]+$'
yes "," | MATCHES '[+--]'
yes "B" | MATCHES '[\x41-\x43]'
yes "b" | MATCHES '^[a-z-[aeiou]]$'
no  "e" | MATCHES '[a-z-[aeiou]]'
yes "e" | MATCHES '[a-z-[aeiou-[e]]]'
no  "x" | MATCHES '[^0-9-[x]]'
yes "a1" | MATCHES '^[[:alpha:][:digit:]]+$'
yes "done\n" | MATCHES 'done\Z'
no  "done\n\n" | MATCHES 'done\Z'
no  null | MATCHES ""
no  "x" | MATCHES null
"#;

#[test]
fn the_table_holds() {
    for row in TABLE.trim().lines() {
        let (value, assertion) = row[4..].split_once(" | ").unwrap();
        let script = format!("@v = {value}\nEXPECT {{{{v}}}} {assertion}");
        let (outcome, console) = Files::one("test.rig", script).run(Inputs::default());
        let expected = if row.starts_with("yes") {
            Outcome::Passed
        } else {
            Outcome::Failed
        };
        assert_eq!(outcome, expected, "{row}\n{console}");
    }
}

#[test]
fn a_pattern_that_would_take_years_is_no_match() {
    let script = format!(
        "@v = '{}!'\nEXPECT {{{{v}}}} MATCHES '^(a|a?)+(a+)+\\1\\2(?<!a)$'",
        "a".repeat(5000)
    );
    let (outcome, console) = Files::one("test.rig", script).run(Inputs::default());
    assert_eq!(outcome, Outcome::Failed);
    assert!(console.contains("took too long"), "{console}");
}

#[test]
fn a_live_subject_can_ask_how_to_search() {
    let check = |pattern| Check::new(Operator::Matches, Value::from(pattern)).unwrap();
    assert!(!check(r"^\b[a-z]+\d{2}$").regex_backtracks());
    assert!(check("b(?=c)").regex_backtracks());
    assert_eq!(check("b(?=c)").match_end(&"abbc".into()), Some(3));
}
