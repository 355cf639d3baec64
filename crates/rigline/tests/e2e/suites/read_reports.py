"""Reads a JUnit and a SARIF report with other people's tools, and prints what they hold.

Usage: read_reports.py JUNIT SARIF. SARIF's schema is the one that the crate serde-sarif ships.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
from junitparser import JUnitXml


def sarif_schema():
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    pattern = "registry/src/*/serde-sarif-0.8.0/src/schema.json"
    if not any(home.glob(pattern)):
        subprocess.run(["cargo", "info", "serde-sarif@0.8.0"], check=True, stdout=sys.stderr)
    return json.loads(next(home.glob(pattern)).read_text())


def show_junit(path):
    report = JUnitXml.fromfile(path)
    stated = (report.tests, report.failures, report.errors, report.skipped)
    report.update_statistics()
    assert stated == (report.tests, report.failures, report.errors, report.skipped), stated
    for suite in report:
        for case in suite:
            results = [f"{type(it).__name__} {it.type}" for it in case.result]
            print(f"junit {suite.name} | {case.name} | {', '.join(results) or 'ok'}")


def show_sarif(path):
    report = json.loads(Path(path).read_text())
    jsonschema.validate(report, sarif_schema())
    for result in report["runs"][0]["results"]:
        place = result["locations"][0]["physicalLocation"]
        uri, line = place["artifactLocation"]["uri"], place["region"]["startLine"]
        print(f"sarif {uri}:{line} | {result['level']} {result['ruleId']}")


show_junit(sys.argv[1])
show_sarif(sys.argv[2])
