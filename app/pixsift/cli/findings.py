"""The findings that end a scan, as a table or as JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from pixsift.cli.terminal import printable
from pixsift.db.scans import Scan
from pixsift.review import wording
from pixsift.review.classes import before_and_after
from pixsift.review.labels import confusions
from pixsift.review.layout import layout_doubts
from pixsift.review.leaks import shared_by_val_and_test, training_side
from pixsift.review.results import shown
from pixsift.review.summary import CheckSummary, Summary, summarise
from pixsift.review.wording import name_and_title
from pixsift.services.estimates import Defect, Estimate, estimate
from pixsift.services.exports import Export, Output
from pixsift.services.gates import Outcome

ROW = "{:<21}{:<9}{:>10}{:>10}{:>8}{:>10}{:>11}"
KEY = "Flagged: scores below the threshold. To decide: flagged, but stays for now."
# Of a long list, as many as fit on a line or two.
NAMED = 10


def print_findings(export: Export, gates: list[Outcome], output: Output | None) -> None:
    summary, scan = summarise(export.snapshot), export.scan
    if doubts := layout_doubts(export.snapshot.results):
        print(f"{wording.LAYOUT_IN_DOUBT}:")
        print(*(printable(f"  {doubt}") for doubt in doubts[:NAMED]), sep="\n")
        print("Fix that and scan again. If they were read correctly, add --trust-layout.\n")
    print(_scanned(summary, scan))
    for problem in scan.facts.shard_problems:
        print(printable(problem))
    if labels := _labels(export):
        print(printable(labels))
    print()
    if sampled := estimate(export.snapshot):
        print_estimate(sampled)
        lines = [f"The sample's summary and report are in {output.folder}"] if output else []
    else:
        print("\n".join(map(str.rstrip, _table(summary))), KEY, sep="\n")
        print(f"\n{summary.stays:,} stay and {summary.goes:,} are left out.")
        lines = [*_label_remarks(export, summary), *_remarks(summary, scan), *_closing(output)]
    lines += [f"Gate {g.gate} {'passed' if g.passed else 'FAILED'}: {g.message}" for g in gates]
    for line in lines:
        print(printable(shown(line)))


def print_json(export: Export, gates: list[Outcome], output: Output | None) -> None:
    sampled = estimate(export.snapshot)
    document = {
        "dataset_id": export.dataset.id,
        "folder": str(export.dataset.root),
        "output_dir": output and str(output.folder),
        "complete": sampled is None,
        **asdict(summarise(export.snapshot)),
        "labels": _labels(export),
        "layout_doubts": layout_doubts(export.snapshot.results),
        "shard_problems": export.scan.facts.shard_problems,
        "skipped": export.scan.facts.skipped,
        "estimate": sampled and asdict(sampled),
        "gates": list(map(asdict, gates)),
        "passed": all(gate.passed for gate in gates),
    }
    print(json.dumps(document, indent=2))


def _scanned(summary: Summary, scan: Scan) -> str:
    read, removed = scan.facts.read, scan.facts.removed
    seconds = (scan.finished_at or scan.started_at) - scan.started_at
    changes = f" ({read:,} read, {removed:,} removed)" if read != summary.images or removed else ""
    if scan.facts.reread:
        changes = f" (all read again, {read:,} measured, {removed:,} removed)"
    return f"Scanned {summary.images:,} images in {seconds:.1f} s{changes}."


def _labels(export: Export) -> str | None:
    results = export.snapshot.results
    has_any = results.has_labels or results.has_splits or results.facts.labels.mask_count
    return shown(results.facts.labels.summary) if has_any else None


def _table(summary: Summary) -> Iterator[str]:
    yield ROW.format("check", "mode", "threshold", "flagged", "share", "left out", "to decide")
    yield from (_row(check, summary.images) for check in summary.checks)
    for name, mode, count, goes in (
        ("label_conflicts", "review", summary.label_conflicts, 0),
        ("unreadable", "", summary.unreadable or None, summary.unreadable),
        ("  damaged", "", summary.damaged or None, summary.damaged),
        ("  not_read", "", summary.not_read or None, summary.not_read),
    ):
        if count is not None:
            share = f"{count / summary.images:.1%}"
            yield ROW.format(name, mode, "", f"{count:,}", share, f"{goes:,}", "")


def _row(check: CheckSummary, images: int) -> str:
    name = wording.name_and_title(check.name)
    if check.threshold is None or check.flagged is None:
        return ROW.format(name, check.mode, "", "not run" if check.not_run else "", "", "", "")
    threshold = f"{'' if check.threshold.automatic else 'set '}{check.threshold.value:.3f}"
    counts = (f"{check.flagged:,}", f"{check.flagged / images:.1%}", f"{check.excluded:,}")
    return ROW.format(name, check.mode, threshold, *counts, f"{check.waiting:,}")


def _label_remarks(export: Export, summary: Summary) -> Iterator[str]:
    yield from map(wording.leak_figure, summary.leaks)
    side = training_side(export.snapshot, 0)
    if side.images and side.mode == "review":
        yield (
            f"To leave out the {wording.counted(side.images, 'training image')} of those sources, "
            "add --check leakage=exclude. To lose none, export with --resplit."
        )
    if shared := shared_by_val_and_test(export.snapshot):
        yield wording.shared_sources(shared)
    if summary.disputed:
        yield f"Copies with other labels stay until you decide: {summary.disputed:,}."
    for case in summary.fallbacks:
        if case.spared:
            yield (
                f"{wording.why_staying(case)} Staying for that: {case.spared:,}. "
                f"To leave them out, add --check {case.name}=exclude."
            )
    if confused := confusions(export.snapshot, 3):
        pairs = ", ".join(
            f"{c.given} that looks like {c.suggested} ({c.flagged:,})" for c in confused
        )
        yield f"The commonest wrong labels: {pairs}."
    if boxes := summary.boxes:
        yield wording.faulty_boxes(boxes) + (" box_issues.csv lists them." if boxes.faulty else "")
    yield from warnings_of(export)


def warnings_of(export: Export) -> Iterator[str]:
    """What to know before the dataset is exported."""
    if export.snapshot.results.has_labels:
        classes = before_and_after(export.snapshot, NAMED).classes
        if gutted := [f"{c.name} ({c.before:,} to {c.after:,})" for c in classes if c.gutted]:
            losing = "Classes that would lose at least half of their images or training images"
            yield f"{losing}: {', '.join(gutted)}."
    yield from export.cautions()


def _remarks(summary: Summary, scan: Scan) -> Iterator[str]:
    if summary.reference:
        yield wording.in_other_dataset(summary.reference)
    if summary.waiting:
        yield (
            f"Flagged, but staying until you decide: {summary.waiting:,}. "
            "To leave out all that a check flags, add --check NAME=exclude."
        )
    for check in summary.checks:
        if check.is_common:
            yield (
                f"{check.flagged or 0:,} of {summary.images:,} images are flagged as "
                f"{check.title.lower()}. If that is how they should look, "
                f"add --check {check.name}=off."
            )
    if summary.held:
        yield f"Possible copies, which stay until you decide: {summary.held:,}."
    if summary.not_read:
        yield f"Not read, but may be fine: {summary.not_read:,}. issues_summary.csv says why."
    if summary.outdated:
        yield f"Changed since a person decided about them: {summary.outdated:,}."
    for why in dict.fromkeys(check.not_run for check in summary.checks if check.not_run):
        yield f"Not run: {', '.join(c.name for c in summary.checks if c.not_run == why)}. {why}"
    if skipped := list(scan.facts.skipped.items())[:NAMED]:
        yield f"Skipped: {', '.join(f'{why} ({count:,})' for why, count in skipped)}."


def _closing(output: Output | None) -> Iterator[str]:
    if output:
        yield f"The manifest (the images that stay) and the report are in {output.folder}"
    else:
        yield "Add --output-dir OUT to write the manifest and the report."
    yield "Review the findings with: pixsift serve"


def print_estimate(estimate: Estimate) -> None:
    lines = [
        f"Estimated from a sample of {estimate.sampled:,} of {estimate.total:,} images",
        "",
        f"  {'':<21}{'in sample':>10}{'share':>8}{'95% interval':>18}{'threshold':>11}",
        *map(_line, estimate.defects),
        "",
        estimate.copies.summary,
        estimate.time_in_words,
        "Run the command without --sample: it reuses this work.",
    ]
    print("\n".join(lines))


def _line(defect: Defect) -> str:
    share = defect.share
    interval = f"{share.low:.1%} to {share.high:.1%}"
    threshold = "" if defect.threshold is None else f"{defect.threshold:.3f}"
    counts = f"{defect.flagged:>10,}{share.value:>8.1%}"
    return f"  {name_and_title(defect.name):<21}{counts}{interval:>18}{threshold:>11}".rstrip()
