//! Scripts that would take a careless implementation down. Tests run on 2 MiB stacks.

use proptest::prelude::*;

use crate::{codes, compile, fault, output};

#[test]
fn long_chains_work() {
    let n = 10_000;
    let arms: String = (0..n)
        .map(|i| format!("if x == {i} {{ {i} }} else "))
        .collect();
    let chains = [
        (format!("0{}", " + 1".repeat(n)), "10000"),
        (format!("(\"\"{}).len()", " + \"a\"".repeat(n)), "10000"),
        (format!("\" a\"{}", ".trim()".repeat(n)), "a"),
        (format!("true{}", " && x > 0".repeat(n)), "true"),
        (format!("{arms} {{ -1 }}"), "9999"),
    ];
    for (chain, value) in chains {
        assert_eq!(
            output(&format!("fn main() {{ let x = 9999; print({chain}) }}")),
            value
        );
    }
}

#[test]
fn deep_nesting_is_refused_once() {
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("{", "}"),
        ("-", ""),
        ("|| ", ""),
        ("if true {", "}"),
        ("x = ", ""),
    ] {
        assert_eq!(
            codes(&format!(
                "fn main() {{ {}1{} }}",
                open.repeat(20_000),
                close.repeat(20_000)
            )),
            ["too-deep"],
            "{open}"
        );
    }
    assert_eq!(
        codes(&format!(
            "fn main() {{ {}1{} }}",
            "\"{".repeat(20_000),
            "}\"".repeat(20_000)
        )),
        ["bad-hole"]
    );
}

#[test]
fn runaway_recursion_faults_on_every_route() {
    let routes = [
        "f()",
        "[1].map(|_| f())[0]",
        "[1, 2].sort_by(|a, b| f()); 0",
        "str([A {}]).len()",
        "#{ 1: 1 }.each(|k, v| { f(); }); 0",
    ];
    for route in routes {
        let source = format!(
            "struct A {{}}\nimpl Display for A {{ fn fmt(self) -> string {{ str(f()) }} }}\nfn f() -> int {{ {route} }}\nfn main() {{ f(); }}"
        );
        let report = fault(&source).to_string();
        assert!(
            report.contains("10000 nested calls") && report.lines().count() < 25,
            "{report}"
        );
    }
}

#[test]
fn a_long_chain_is_freed() {
    let source = "struct N { next: Option[N] }
        fn main() { let head = N { next: None }; let tail = weak(head)
            for _ in 0..200000 { head = N { next: Some(head) } }
            head = N { next: None }; print(tail.upgrade().is_none()) }";
    assert_eq!(output(source), "true");
}

#[test]
fn cycles_are_collected_and_live_ones_kept() {
    let source = "struct N { all: List[N], by: Map[int, N], f: fn() -> int, s: string }
        fn ring(i: int) -> N { let n = N { all: [], by: #{}, f: || 0, s: str(i).repeat(100) }
            n.all.push(n); n.by[0] = n; n.f = || n.s.len(); n }
        fn main() -> int { let kept = ring(1); for i in 0..40000 { ring(i); }; (kept.all[0].by[0].f)() }";
    assert_eq!(
        compile(source)
            .run()
            .memory_limit(4 << 20)
            .call("main", Vec::new())
            .unwrap()
            .exit_code(),
        100
    );
}

#[test]
fn growth_ends_in_a_fault() {
    let cases = [
        (
            "for i in 0..9999 { process::set_env(\"V{i}\", \"\") }",
            "too many variables",
        ),
        ("let s = \"ab\"; loop { s += s }", "out of memory"),
        ("let xs = [1]; loop { xs = xs.concat(xs) }", "out of memory"),
        (
            "let m = #{}; loop { m[m.len()] = \"x\".repeat(9999) }",
            "out of memory",
        ),
        ("\"ab\".repeat(9223372036854775807);", "longer than"),
        ("\"\".pad_left(9223372036854775807, \"x\");", "longer than"),
        ("fmt(\"{:99999999999}\", 1);", "longer than"),
        (
            "let s = \"a\".repeat(1000000); s.replace(\"a\", s);",
            "out of memory",
        ),
        (
            "let n = N { all: [] }; n.all.push(n); print(n)",
            "nested more than 200",
        ),
        (
            "let n = N { all: [] }; n.all.push(n); [n].clone();",
            "nested more than 200",
        ),
    ];
    for (body, message) in cases {
        let found = fault(&format!(
            "use process; struct N {{ all: List[N] }}\nfn main() {{ {body} }}"
        ))
        .message;
        assert!(found.contains(message), "{body}: {found}");
    }
}

#[test]
fn a_function_can_have_many_variables_and_exits() {
    let lines: String = (0..3000)
        .map(|i| format!("let s{i} = str({i}); check(s{i} != \"2000\")?\n"))
        .collect();
    let source = format!(
        "fn check(ok: bool) -> Option[int] {{ if ok {{ Some(1) }} else {{ None }} }}\nfn f() -> Option[int] {{ {lines} Some(0) }}\nfn main() {{ print(f()) }}"
    );
    assert_eq!(output(&source), "None");
}

proptest! {
    #[test]
    fn damaged_programs_are_refused_or_run(cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..6_usize, "[(){}\"'|.,:=<é0a\n-]?"), 1..4), which in 0..4_usize) {
        let cases = [include_str!("../cases/units.ws"), include_str!("../cases/traits_dyn.ws"), include_str!("../cases/generics.ws"), include_str!("../cases/pattern_nested.ws")];
        let mut source = cases[which].to_owned();
        for (at, length, with) in cuts {
            let start = source.floor_char_boundary(at.index(source.len()));
            source.replace_range(start..source.floor_char_boundary(start + length), &with);
        }
        match rigline_wscript::Host::new().compile_source("test.ws", &source) {
            Ok(program) => _ = program.run().output(std::io::sink()).budget(100_000).call("main", Vec::new()),
            Err(errors) => prop_assert!(errors.to_string().contains("test.ws:"), "{errors}"),
        }
    }
}
