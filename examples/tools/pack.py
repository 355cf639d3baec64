#!/usr/bin/env python3
"""A tool pack with one tool: `TOOL slug text="…" -> @name`."""

import json
import re
import sys

print(json.dumps({"tools": ["slug"]}), flush=True)
for line in sys.stdin:
    args = json.loads(line)["args"]
    if "text" in args:
        answer = {"value": re.sub(r"\W+", "-", str(args["text"])).strip("-").lower()}
    else:
        answer = {"error": "slug needs text=…"}
    print(json.dumps(answer), flush=True)
