"""`sumlab summarize` and `sumlab candidates`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import sumlab
from sumlab.cli.arguments import Subparsers, add_command, add_overrides
lazy from sumlab.candidates.listing import list_candidates
lazy from sumlab.candidates.scorers import WeightedScorer
lazy from sumlab.cli.outputs import OutputFile, format_lines
lazy from sumlab.config.loading import parse_overrides
lazy from sumlab.data.reading import read_examples


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "summarize", summarize_file)
    _add_arguments(parser, "a .txt, .csv or .jsonl file")
    add_overrides(parser, "beams=8, prefix='summarize: ', mbr.utility=rouge or machine.device=cpu")

    parser = add_command(subparsers, "candidates", write_candidates)
    _add_arguments(parser, "a .jsonl file")
    parser.add_argument("--summary", metavar="COLUMN", help="the column of references; by default, summary")
    parser.add_argument("--scorers", metavar="NAMES", default="", help="such as rouge,two_way; they need references")
    add_overrides(parser, "count=8 or do_sample=true")


def summarize_file(
    model: str, file: Path, source: str | None, output: Path | None, overwrite: bool, overrides: Sequence[str]
) -> None:
    """Summarize each document in a file."""
    options = parse_overrides(overrides)
    examples = list(read_examples(file, source, None))
    columns, suffixes = ("id", "source", "prediction"), (".txt", ".csv", ".jsonl")
    output_file = output and OutputFile(output, columns, suffixes, file, examples, overwrite)
    system = sumlab.load(model, options.pop("mbr", None), **options.pop("machine", {}))
    summaries = system.summarize([example.source for example in examples], **options.pop("decoding", {}) | options)
    if output_file:
        output_file.write(
            [(example.id, example.source, text) for example, text in zip(examples, summaries, strict=True)]
        )
    else:
        print(format_lines(summaries), end="")


def write_candidates(
    model: str,
    file: Path,
    source: str | None,
    summary: str | None,
    scorers: str,
    output: Path | None,
    overwrite: bool,
    overrides: Sequence[str],
) -> None:
    """Write each document's candidates, with each scorer's values, as JSON Lines."""
    options = parse_overrides(overrides)
    named_scorers = {name: WeightedScorer(name) for name in map(str.strip, scorers.split(",")) if name}
    examples = list(read_examples(file, source, (summary or "summary") if named_scorers else None))
    columns = ("id", "source", "candidates", "scores")
    output_file = output and OutputFile(output, columns, (".jsonl",), file, examples, overwrite)
    system = sumlab.load(model, mbr=False, **options.pop("machine", {}))
    results = list_candidates(system, examples, named_scorers, options.pop("decoding", {}) | options)
    rows = [(example.id, example.source, *result) for example, result in zip(examples, results, strict=True)]
    if output_file:
        output_file.write(rows)
    else:
        for row in rows:
            print(json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False))


def _add_arguments(parser: argparse.ArgumentParser, output_help: str) -> None:
    parser.add_argument("model", metavar="MODEL", help="a run directory, a model directory or a Hub name")
    parser.add_argument("file", metavar="FILE", type=Path, help="a table, or a text file with a document a line")
    parser.add_argument("--source", metavar="COLUMN", help="the column of documents")
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, help=output_help)
    parser.add_argument("--overwrite", action="store_true", help="replace OUT even if this command did not write it")
