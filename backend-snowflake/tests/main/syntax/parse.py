"""Reads a JSON list of statements, and prints a list of those that sqlfluff refuses."""

import json
import sys

from sqlfluff.core import FluffConfig, Linter

config = FluffConfig(overrides={"dialect": "snowflake", "templater": "raw"})
linter = Linter(config=config)
refused = [sql for sql in json.load(sys.stdin) if linter.parse_string(sql).violations]
json.dump(refused, sys.stdout)
