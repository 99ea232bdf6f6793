"""A result in a few readable lines."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cospace_app.cli.terminal import say
from cospace_client import Result

_COLOURS = {"reliable": "green", "ambiguous": "yellow", "unreliable": "red"}
_INDENT = 14
_SHOWN_AXES = 6


def print_summary(result: Result, written: Sequence[Path]) -> None:
    say(f"Verdict: {result.verdict}", _COLOURS[result.verdict])
    for reason in result.reasons:
        _print_wrapped("  ", reason)
    for advice in result.advice:
        _print_wrapped("  Try: ", advice)
    say("")
    files = f"{written[0].parent}/: {', '.join(path.name for path in written)}"
    for heading, text in (*_facts(result), ("wrote", files)):
        _print_wrapped(f"{heading} ".ljust(_INDENT), text)


def _facts(result: Result) -> Iterator[tuple[str, str]]:
    report = result.report
    for view in result.record["views"]:
        yield view["name"], _describe_input(view)
        yield from (("", note) for note in (view["read"] or {}).get("notes", []))
    yield "dimension", str(report["dimension"])
    yield from _alignment(report) if result.record["kind"] == "alignment" else _embedding(report)
    yield from (("note", note) for note in report["notes"])
    yield "solved in", "an earlier run" if result.record["cached"] else _seconds(result)


def _describe_input(view: dict[str, Any]) -> str:
    read = view["read"] or {}
    parts = [f"{view['filename']}, {view['rows']:,} x {view['columns']:,}"]
    for role in ("id", "label", "weight"):
        if column := read.get(f"{role}_column"):
            parts.append(f"{role}s from column {column}")
    return ", ".join(parts)


def _alignment(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "map", f"{report['settings']['map']}, scale {report['scale']:.4g}"
    if fit := report["superposition"]:
        yield "RMSD", f"{fit['rmsd']:.4g}" + ", mirrored" * fit["mirrored"]
    lone = report["coupling"]["unmatched_source"], report["coupling"]["unmatched_target"]
    if any(lone):
        yield "unmatched", f"{lone[0]:,} source rows, {lone[1]:,} target rows"
    if anchors := report["anchors"]:
        counts = (f"{anchors[fate]:,} {fate}" for fate in ("used", "skipped", "rejected"))
        yield "anchors", ", ".join(counts)
        if anchors["precision_at_1"] is not None:
            yield (
                "",
                f"precision@1 {anchors['precision_at_1']:.1%} on {anchors['heldout']:,} held out",
            )


def _embedding(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "objects", f"{report['objects']:,}, of which {report['training_objects']:,} trained"
    for heading, field in (("correlations", "correlations"), ("held out", "heldout_correlations")):
        if values := report[field]:
            shown = " ".join(f"{value:.3f}" for value in values[:_SHOWN_AXES])
            yield heading, shown + " ..." * (len(values) > _SHOWN_AXES)


def _seconds(result: Result) -> str:
    return f"{result.usage.wall_seconds:.2f} s"


def _print_wrapped(heading: str, text: str) -> None:
    width = max(60, min(100, shutil.get_terminal_size((100, 24)).columns))
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    wrapper.initial_indent, wrapper.subsequent_indent = heading, " " * len(heading)
    say(wrapper.fill(text))
