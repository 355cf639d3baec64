//! SARIF 2.1.0: a result for each problem. Those of a flaky test are warnings.

use std::collections::BTreeSet;
use std::io::{self, Write};

use rigline_report::{Diagnostic, Json, inert};
use serde_json::json;

use super::{Format, Parts};
use crate::{Finished, Summary};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

pub(super) struct Sarif {
    tool: &'static str,
    rules: BTreeSet<&'static str>,
}

impl Sarif {
    pub fn new(tool: &'static str) -> Self {
        let rules = BTreeSet::new();
        Self { tool, rules }
    }
}

impl Format for Sarif {
    fn part(&mut self, test: &Finished) -> String {
        let (record, level) = match test.flakes().last() {
            Some(flake) => (Some(flake), "warning"),
            None => (test.attempts.last(), "error"),
        };
        let problems = record.map(|record| record.problems()).unwrap_or_default();
        self.rules.extend(problems.iter().map(|it| it.kind));
        let file = test.case.test.file.display().to_string();
        let results = problems
            .iter()
            .map(|it| result(it, level, &file).to_string());
        Vec::from_iter(results).join(",\n")
    }

    fn write(&self, parts: &Parts, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        let rules = Vec::from_iter(self.rules.iter().map(|id| json!({ "id": id })));
        let tool = json!({ "driver": { "name": self.tool, "rules": rules } });
        writeln!(
            out,
            r#"{{"version":"2.1.0","$schema":"{SCHEMA}","runs":[{{"#
        )?;
        write!(out, r#""tool":{tool},"results":["#)?;
        let mut separator = "";
        for index in 0..summary.total {
            let part = parts.get(index)?;
            if !part.is_empty() {
                writeln!(out, "{}", std::mem::replace(&mut separator, ","))?;
                out.write_all(&part)?;
            }
        }
        writeln!(out, "\n]}}]}}")
    }
}

fn result(problem: &Diagnostic, level: &str, test_file: &str) -> Json {
    let location = problem.location.as_ref();
    let (file, line) = location.map_or((test_file, 1), |it| (it.path(), it.line.max(1)));
    // `[text](target)` in a message is a link, unless it is escaped.
    let text = inert(&problem.message).replace("](", "\\](");
    json!({
        "ruleId": problem.kind,
        "level": level,
        "message": { "text": text },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri(file) },
            "region": { "startLine": line },
        } }],
    })
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &String::from_iter(path.bytes().map(encode))
}
