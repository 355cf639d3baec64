//! Corners of the language that the recorded cases leave out.

use expect_test::expect;

use crate::{codes, fault, output};

/// Each test is a program and what it prints.
macro_rules! prints {
    ($($name:ident: $source:literal => $printed:literal;)+) => {$(
        #[test]
        fn $name() {
            assert_eq!(output($source).trim_end(), $printed);
        }
    )+};
}

prints! {
    an_assignment_can_read_its_target: r#"fn main() {
        let s = "a"; s = "x{s}"; let b = true; b = false || b; let x = 1
        s += s; s += { s = "lost"; "!" }
        println("{s} {b} {x + { x = 10; x }}") }"# => "xaxa! true 11";
    a_range_can_end_at_the_largest_int: "fn main() { for i in 9223372036854775806..=9223372036854775807 { print(i % 10) } }" => "67";
    a_variable_ends_with_its_block: "struct A {}
        fn main() { let w = { let a = A {}; weak(a) }; println(w.upgrade()) }" => "None";
    quantities_keep_their_units_everywhere: "units T: int { ms = 1, s = 1000 }
        struct Job { t: T }
        fn show[X](x: X) -> string { str(x) }
        fn main() { println([show(2s), str([1.1s]), str(Job { t: 5ms })]) }" => r#"["2s", "[1100ms]", "Job { t: 5ms }"]"#;
    a_written_eq_applies_across_variants: "enum E { A, B }
        impl Eq for E { fn eq(self, o: E) -> bool { true } }
        fn main() { println([[E::A] == [E::B], Some(E::A) == Some(E::B), [E::A].contains(E::B)]) }" => "[true, true, true]";
    if_let_without_else_is_unit: "fn main() { println(if let Some(n) = Some(1) { n }) }" => "()";
    underscores_discard: "fn main() { let _ = 1; for _ in 0..2 { print([1].map(|_| 7)) } }" => "[7][7]";
    unit_is_a_pattern: r#"fn main() { let r: Result[unit, string] = Ok(()); match r { Ok(()) => print("ok"), Err(e) => print(e) } }"# => "ok";
    while_let_loops: "fn main() { let xs = [1, 2]; while let Some(x) = xs.pop() { print(x) } }" => "21";
    self_names_the_type: "struct P { n: int }
        impl P { fn new() -> Self { Self { n: 1 } } fn twice(self) -> Self { Self { n: self.n + Self::new().n } } }
        fn main() { println(P::new().twice()) }" => "P { n: 2 }";
    a_trait_can_mention_self: "trait Twice { fn twice(self) -> List[Self] }
        struct P {}
        impl Twice for P { fn twice(self) -> List[P] { [self, self] } }
        fn main() { println(P {}.twice().len()) }" => "2";
    a_hole_is_rendered_before_the_next_runs: r#"fn main() { let xs = [1]; println("{xs} {xs.pop()} {xs}") }"# => "[1] Some(1) []";
    a_hole_takes_a_spec: r#"fn main() { let x = 1.005; println("{x:.2}|{255:#>4x}|{"a":^3}|") }"# => "1.00|##ff| a |";
    alternatives_can_bind: r#"enum E { A(string), B(int, string), C }
        fn main() { for e in [E::A("a"), E::B(1, "b"), E::C] { match e { A(s) | B(_, s) => print(s), C => print("c") } } }"# => "abc";
    dyn_is_reached_from_tails_and_variants: "trait T { fn n(self) -> int }
        struct A {}
        units U: int { u = 1 }
        impl T for A { fn n(self) -> int { 1 } }
        impl T for U { fn n(self) -> int { self.u } }
        fn pick(a: bool) -> dyn T { if a { A {} } else { 5u } }
        fn main() { let o: Option[dyn T] = Some(A {}); println([pick(true).n(), pick(false).n(), o.unwrap().n()]); println(pick(false)) }" => "[1, 5, 1]\n5u";
    breaks_comments_and_shebangs_are_taken: "#!/usr/bin/env rigline\nstruct P { n: int }
        fn main() { let p =\n P { n:\n 1 } /// remark\n println(p.n) }" => "1";
    unclosed_xml_is_an_error: r#"use xml
        fn main() { println(xml::parse("<a><b></b>")) }"# => r#"Err("<a> is never closed")"#;
    a_script_can_have_its_own_assert: "fn assert(n: int) { print(n) }\nfn main() { assert(3); assert_eq([1], [1]) }" => "3";
    generics_can_recurse_at_new_types: "fn nest[T](x: T, n: int) -> string { if n == 0 { str(x) } else { nest([x], n - 1) } }
        fn main() { println(nest(1.0, 3)) }" => "[[[1.0]]]";
    bounds_order_floats_totally: "fn less[T: Ord](a: T, b: T) -> bool { a < b }\nfn main() { println([less(-0.0, 0.0), -0.0 < 0.0]) }" => "[true, false]";
    options_are_objects: "fn main() { let a = [1]; let o = Some(a); println([same(o, o), same(o, Some(a))]) }" => "[true, false]";
    dense_matches_take_the_first_fitting_arm: "fn main() { for n in -2..6 { print(match n { -1 | 3 => 'a', 0 => 'b', 2 | 4 => 'c', _ => '.' }) } }" => ".ab.cac.";
    code_after_a_return_is_harmless: "fn f() -> int { let Some(x) = return 1 else { return 2 }; match return x { Some(y) => y, None => 0 } }
        fn main() { println(f()) }" => "1";
    display_may_empty_what_is_printed: r#"struct A { all: List[A], name: string }
        impl Display for A { fn fmt(self) -> string { self.all.clear(); self.name } }
        fn main() { let all = []; for i in 0..3 { all.push(A { all, name: str(i) }) }; println(all) }"# => "[0]";
    an_order_may_contradict_itself: "fn main() { let xs = [3, 1, 2, 5, 4]; xs.sort_by(|a, b| { xs.clear(); 1 }); println(xs.sum()) }" => "15";
    standard_type_names_can_be_reused: r#"use json; use process
        struct Output { z: int }
        struct Value { n: int }
        impl Value { fn len(self) -> int { self.n } }
        fn main() { println([Output { z: 1 }.z, process::run("true", []).unwrap().status, Value { n: 7 }.len(), json::parse("[1, 2]").unwrap().len()]) }"# => "[1, 0, 7, 2]";
    derived_methods_have_names: r#"#[derive(Eq, Ord, Display)]
        struct P { a: int }
        fn main() { let p = P { a: 1 }; let q = P { a: 5 }; println("{p.eq(p)} {p.eq(q)} {[p.cmp(q), p.cmp(p), q.cmp(p)]} {p.fmt()}") }"# => "true false [-1, 0, 1] P { a: 1 }";
    a_named_function_is_one_lasting_object: "fn f() -> int { 1 }\nfn g() -> int { 2 }\nfn pick() -> fn() -> int { f }
        fn main() { let w = weak(f); println([same(f, f), same(f, pick()), same(f, g)]); println(w.upgrade().unwrap()()) }" => "[true, true, false]\n1";
    minus_zero_is_an_int_in_json: r#"use json
        fn main() { for text in ["-0", "[\"\\\"-0\",-0,-0.0,-0e0,1e-0]", "-01", "--0"] {
            match json::parse(text) { Ok(v) => println(json::to_string(v)), Err(_) => println("no") } } }"# => "0\n[\"\\\"-0\",0,-0.0,-0.0,1.0]\nno\nno";
}

#[test]
fn only_derived_methods_have_names() {
    for call in ["eq(p)", "cmp(p)", "fmt()"] {
        let source = format!("struct P {{}}\nfn main() {{ let p = P {{}}; p.{call}; }}");
        assert_eq!(codes(&source).len(), 1, "{call}");
    }
}

#[test]
fn a_file_is_not_copied_onto_itself() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    std::fs::write(path("f"), "abc").unwrap();
    std::fs::hard_link(path("f"), path("hard")).unwrap();
    std::os::unix::fs::symlink("f", path("soft")).unwrap();
    for name in ["f", "./f", "hard", "soft"] {
        let (from, to) = (path("f"), path(name));
        let printed = output(&format!(
            "use fs\nfn main() {{ print(fs::copy({from:?}, {to:?})) }}"
        ));
        assert!(printed.contains("is the same file"), "{printed}");
        assert_eq!(std::fs::read_to_string(from).unwrap(), "abc");
    }
}

#[test]
fn faults_show_their_values_and_their_stack() {
    let bodies = [
        "let n = 3; assert(n + 1 < 2)",
        "assert_eq([\"a\"], [\"b\"])",
        "assert_eq(\")\", \"(\"); println(1) // remark",
        "assert(true &&\n    false)",
        "assert(false, \"the guest is {1 + 1} minutes late\")",
        "let r: Result[int, string] = Err(\"no disk\"); r.expect(\"boot\");",
        "[0].map(|n| half(n));",
        "println(#{ \"a\": 1 }[\"b\"])",
        "math::clamp(1.0, 2.0, 0.0);",
        "let m = #{}; m[1.5] = 1",
        "println(fmt(\"{:.1}\", 1))",
    ];
    let faults = bodies.map(|body| {
        fault(&format!(
            "use math\nfn half(n: int) -> int {{ 1 / n }}\nfn main() {{\n{body}\n}}"
        ))
        .to_string()
    });
    expect![[r#"
        assertion failed: assert(n + 1 < 2)
          expected: left < right
              left: 4
             right: 2
          at main test.ws:4:12
        assertion failed: assert_eq(["a"], ["b"])
          expected: left == right
              left: ["a"]
             right: ["b"]
          at main test.ws:4:1
        assertion failed: assert_eq(")", "(")
          expected: left == right
              left: ")"
             right: "("
          at main test.ws:4:1
        assertion failed: assert(true && false)
          at main test.ws:4:1
        assertion failed: the guest is 2 minutes late
          at main test.ws:4:1
        boot: no disk
          at main test.ws:4:48
        division by zero
          at half test.ws:2:28
          at closure in main test.ws:4:13
          at main test.ws:4:5
        the map has no key "b"
          at main test.ws:4:20
        cannot clamp between 2 and 0: the lower bound must not exceed the upper
          at main test.ws:4:1
        `float` cannot be a map key
          at main test.ws:4:15
        bad format: a precision needs a float or a string
          at main test.ws:4:9"#]]
    .assert_eq(&faults.join("\n"));
}

#[test]
fn a_shell_brace_is_one_error() {
    for text in [
        "awk '{print $1}'",
        "if ($a) { Write-Host 'x y' } else { exit 1 }",
        "{\\\"a\\\": 1}",
        "${HOME}/${USER}",
        "{",
        "a{3,4}",
    ] {
        let errors = rigline_wscript::Host::new().check_source(
            "test.ws",
            &format!("fn main() {{\n    println(\"{text}\")\n    println(1)\n}}"),
        );
        assert_eq!(
            errors
                .iter()
                .map(|error| error.hint.as_ref().unwrap().contains("{{"))
                .collect::<Vec<_>>(),
            [true],
            "{errors}"
        );
    }
}

#[test]
fn one_run_finds_syntax_and_type_errors_together() {
    let source = "fn a() {\n let x = )\n let y = 1 +* 2\n}\nfn b() { 1 + \"s\"; nope() }";
    assert_eq!(
        codes(source),
        ["syntax", "syntax", "type-mismatch", "unknown-name"]
    );
}
