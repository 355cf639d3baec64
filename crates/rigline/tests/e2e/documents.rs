//! What the README, the docs and the examples show really runs.

use std::fs;

use rigline::Kind;

use crate::harness::{Sandbox, check_each, files_in, repository};

/// `rig` and `script` blocks are saved among the examples and run. In a `console` block, the lines
/// after `$ ` run in one shell, in the folder that holds `examples`.
#[test]
fn fenced_blocks_run() {
    let docs = files_in(&repository("docs")).into_iter();
    let pages = docs.map(|name| format!("docs/{name}"));
    let pages = pages.chain(["README.md".to_owned()]);
    let blocks = pages.filter(|page| page.ends_with(".md")).flat_map(blocks);
    check_each(blocks, |_, Block { language, text }| {
        let sandbox = sandbox_with_examples();
        if language == "console" {
            sandbox.sh(&commands(&text)).exits(0);
        } else {
            let file = format!("examples/block.{language}");
            sandbox.write(&file, text);
            sandbox.rigline(&["run", &file]).exits(0);
        }
    });
}

#[test]
fn examples_run() {
    let folder = repository("examples");
    let is_script =
        |name: &String| Kind::of(name.as_ref(), &fs::read(folder.join(name)).unwrap()).is_some();
    let scripts = files_in(&folder).into_iter().filter(is_script);
    // A handler has no `main`, and runs when its event comes.
    let is_handler = |name: &String| {
        fs::read_to_string(folder.join(name)).is_ok_and(|text| text.contains("fn handle("))
    };
    // The page on suites runs its folder with `rigline test`.
    let runs_elsewhere = |name: &String| name.starts_with("slow/") || name.starts_with("suite/");
    let quick = scripts.filter(|name| !runs_elsewhere(name) && !is_handler(name));
    check_each(
        quick.map(|name| (format!("examples/{name}"), ())),
        |file, ()| {
            let sandbox = sandbox_with_examples();
            sandbox.rigline(&["run", file]).exits(0);
            sandbox.assert_nothing_is_left();
        },
    );
}

#[test]
fn examples_pass_lint() {
    sandbox_with_examples()
        .rigline(&["lint", "examples"])
        .exits(0);
}

fn sandbox_with_examples() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_in(&repository("examples"), "examples");
    sandbox
}

struct Block {
    language: String,
    text: String,
}

/// The page's runnable blocks, each named after its place.
fn blocks(page: String) -> Vec<(String, Block)> {
    let content = fs::read_to_string(repository(&page));
    let content = content.unwrap_or_else(|error| panic!("{page}: {error}"));
    let mut lines = content.lines().zip(1..);
    let mut blocks = Vec::new();
    while let Some((line, number)) = lines.next() {
        let Some((indent, language)) = line.split_once("```") else {
            continue;
        };
        if !indent.trim().is_empty() {
            continue;
        }
        let body = lines.by_ref().map(|(line, _)| line);
        let text = body
            .take_while(|line| line.trim() != "```")
            .flat_map(|line| [line.strip_prefix(indent).unwrap_or(line), "\n"])
            .collect();
        if ["rig", "script", "console"].contains(&language) {
            let language = language.to_owned();
            blocks.push((format!("{page}:{number}"), Block { language, text }));
        }
    }
    blocks
}

/// A shell script that stops at the first of the block's commands to fail.
fn commands(block: &str) -> String {
    let block = block.replace("\\\n", " ");
    let commands = block.lines().filter_map(|line| line.strip_prefix("$ "));
    let script: String = commands
        .map(|it| format!("{{ {it}\n}} || exit\n"))
        .collect();
    assert!(
        !script.is_empty(),
        "the block has no command; mark it as text"
    );
    script
}
