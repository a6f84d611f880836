"""Prints the JSON or CSV rows on standard input: their number, then a JSON object for each.

rows            every field
rows A B ...    these fields
rows --types    the type of every field, for results that depend on the machine
"""

import csv
import json
import sys

# Null on some machines, or in some runs.
OPTIONAL = {"clock_mhz", "throttle", "size_limits", "driver", "peak_gbps", "pct_bandwidth"}
TYPES = {bool: "flag", int: "number", float: "number", str: "text", list: "list", dict: "object"}


def type_of(name, value):
    return "any" if name in OPTIONAL else TYPES.get(type(value))


def main(names):
    text = sys.stdin.read()
    rows = json.loads(text) if text.startswith("[") else list(csv.DictReader(text.splitlines()))
    print("rows:", len(rows))
    for row in rows:
        if names == ["--types"]:
            print(json.dumps({name: type_of(name, value) for name, value in row.items()}))
        else:
            print(json.dumps({name: row[name] for name in names or row}))


if __name__ == "__main__":
    main(sys.argv[1:])
