"""A finished job in a few readable lines, for a terminal or a notebook."""

import textwrap
from collections.abc import Iterator, Sequence
from html import escape

from cospace_client.plain import Json

_COLOURS = {"reliable": "#1a7f37", "ambiguous": "#b35900", "unreliable": "#cf222e"}
_INDENT = 14
_SHOWN_AXES = 6

Fact = tuple[str, str]


def as_text(record: Json, more: Sequence[Fact] = (), width: int = 100) -> str:
    """The verdict on the first line, then its reasons and advice, then the facts."""
    quality = record["result"]["quality"]

    def wrapped(heading: str, text: str) -> str:
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        wrapper.initial_indent, wrapper.subsequent_indent = heading, " " * len(heading)
        return wrapper.fill(text)

    lines = [f"Verdict: {quality['verdict']}"]
    lines += [wrapped("  ", reason) for reason in quality["reasons"]]
    lines += [wrapped("  Try: ", advice) for advice in quality["advice"]]
    facts = [wrapped(f"{name} ".ljust(_INDENT), text) for name, text in (*_facts(record), *more)]
    return "\n".join([*lines, "", *facts])


def as_html(record: Json) -> str:
    quality = record["result"]["quality"]
    points = [*quality["reasons"], *(f"Try: {advice}" for advice in quality["advice"])]
    left = 'style="text-align: left"'
    rows = (
        f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(text)}</td></tr>"
        for name, text in _facts(record)
    )
    return (
        f'<p>Verdict: <b style="color: {_COLOURS[quality["verdict"]]}">{quality["verdict"]}</b></p>'
        f"<ul>{''.join(f'<li>{escape(point)}</li>' for point in points)}</ul>"
        f"<table>{''.join(rows)}</table>"
    )


def _facts(record: Json) -> Iterator[Fact]:
    report, noted = record["result"], set()
    names = [view["name"] for view in record["views"]]
    verdicts = report["quality"].get("views") or {}
    for view in record["views"]:
        verdict = verdicts.get(view["name"]) if len(verdicts) > 2 else None
        yield view["name"], _describe_input(view) + (f": {verdict}" if verdict else "")
        for note in (view["read"] or {}).get("notes", []):
            if (view["filename"], note) not in noted:
                noted.add((view["filename"], note))
                yield "", note
    yield "dimension", str(report["dimension"])
    if record["kind"] == "alignment" and len(names) > 2:
        yield "first pair", f"the figures below are for {names[0]} and {names[1]}"
    if record["kind"] == "alignment" and any(it["kind"] != "graph" for it in record["views"]):
        yield "map", f"{report['settings']['map']}, scale {report['scale']:.4g}"
    yield from _alignment(report, names) if record["kind"] == "alignment" else _embedding(report)
    yield from (("note", note) for note in report["notes"])
    seconds = record["usage"]["wall_seconds"]
    yield "solved in", "an earlier run" if record["cached"] else f"{seconds:.2f} s"


def _describe_input(view: Json) -> str:
    read = view["read"] or {}
    size = f"{view['rows']:,} " + ("edges" if read.get("pairs") else f"x {view['columns']:,}")
    parts = [view["filename"], size]
    for role in ("id", "label", "weight", "group"):
        if column := read.get(f"{role}_column"):
            parts.append(f"{role}s from column {column}")
    return ", ".join(filter(None, parts))


def _alignment(report: Json, names: Sequence[str]) -> Iterator[Fact]:
    if fit := report["superposition"]:
        over = f" over {fit['rmsd_pairs']:,} pairs" if fit.get("rmsd_pairs") else ""
        yield "RMSD", f"{fit['rmsd']:.4g}{over}" + ", mirrored" * fit["mirrored"]
    if (expected := report["quality"].get("expected_matches")) is not None:
        yield "matches", f"about {expected:,.0f} expected to be the same item"
    lone = report["coupling"]["unmatched_source"], report["coupling"]["unmatched_target"]
    if any(lone):
        yield "unmatched", f"{lone[0]:,} rows of {names[0]}, {lone[1]:,} of {names[1]}"
    if anchors := report["anchors"]:
        counts = (f"{anchors[fate]:,} {fate}" for fate in ("used", "skipped", "rejected"))
        yield "anchors", ", ".join(counts)
        if (precision := anchors["precision_at_1"]) is not None:
            yield "", f"precision@1 {precision:.1%} on {anchors['heldout']:,} held out"
    if migration := report.get("migration"):
        ways = ("mapped_index", "mapped_queries", "half_migrated", "old_model")
        recalls = (f"{way.replace('_', ' ')} {migration[way]['recall']:.0%}" for way in ways)
        yield "recall@10", f"among {migration['corpus_size']:,} rows: {', '.join(recalls)}"
        yield from (("", advice) for advice in migration["advice"])


def _embedding(report: Json) -> Iterator[Fact]:
    yield "objects", f"{report['objects']:,}, of which {report['training_objects']:,} trained"
    for heading, field in (("correlations", "correlations"), ("held out", "heldout_correlations")):
        if values := report[field]:
            shown = " ".join(f"{value:.3f}" for value in values[:_SHOWN_AXES])
            yield heading, shown + " ..." * (len(values) > _SHOWN_AXES)
