"""Print docs/reference/tables.md from the registry of the given praxino command."""

import json
import subprocess
import sys

INTRODUCTION = """\
# Tables

`praxino TABLE PATH` prints any of these. Every row starts with `worker` and `rank`. Times are
microseconds with three decimals, and an unknown value is null. The
[command line](command-line.md) has the options that all tables take, and
[metrics](metrics.md), [GPU metrics](gpu-metrics.md) and [ranks](ranks.md) the exact definitions.
`make docs` writes this page from the registry.

The common options choose part of a trace. Each table lists those that it takes.
"""
COMMON = ("step", "phase", "within", "instance", "from", "to", "children", "name")

Row = dict[str, str | None]


def registry(praxino: str, *words: str) -> list[Row]:
    rows: list[Row] = json.loads(subprocess.check_output([praxino, "tables", "-f", "json", *words]))
    return rows


def line(*cells: str | None) -> str:
    escaped = ((cell or "").replace("|", "\\|").replace("<", "&lt;") for cell in cells)
    return f"| {' | '.join(escaped)} |"


def option_table(options: list[Row]) -> list[str]:
    lines = ["| option | meaning | default |", "|---|---|---|"]
    for option in options:
        flag = " ".join(filter(None, (f"--{option['name']}", option["type"])))
        default = "required" if option["kind"] == "required" else option["default"]
        lines.append(line(f"`{flag}`", option["help"], default))
    return lines


def reference(praxino: str) -> str:
    details = registry(praxino, "--detailed")
    common = [r for r in details if r["table"] == "ops" and r["kind"] == "option"]
    common = [r for r in common if r["name"] in COMMON]
    common_help = {row["help"] for row in common}
    lines = [INTRODUCTION, *option_table(common)]
    for table in registry(praxino):
        rows = [row for row in details if row["table"] == table["name"]]
        options = [row for row in rows if row["kind"] != "column"]
        taken = [f"`--{row['name']}`" for row in options if row["help"] in common_help]
        lines += ["", f"## {table['name']}", "", f"{table['help']}."]
        if taken:
            lines.append(f"Common options: {', '.join(taken)}.")
        lines += ["", "| column | type | meaning |", "|---|---|---|"]
        lines += [line(f"`{r['name']}`", r["type"], r["help"]) for r in rows if r not in options]
        if own := [row for row in options if row["help"] not in common_help]:
            lines += ["", *option_table(own)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    sys.stdout.write(reference(sys.argv[1]))
