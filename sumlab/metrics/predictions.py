"""Aligning files of predictions, references and sources, and evaluating them."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from sumlab.base.errors import UserError
from sumlab.data.config import SummaryList
from sumlab.metrics.evaluation import Evaluation
from sumlab.metrics.registry import check_metrics, get_metric
from sumlab.metrics.scoring import evaluate
from sumlab.metrics.summary_file import SummaryFile
from sumlab.metrics.tokenization import restore_line_breaks, tokenize_words


def evaluate_files(
    predictions: Path,
    references: Path | Sequence[Path] | None = None,
    metrics: Sequence[str] = ("rouge",),
    baseline: Path | None = None,
    *,
    sources: Path | None = None,
    prediction_column: str | None = None,
    reference_columns: Sequence[str] = (),
    source_column: str | None = None,
    summary_list: SummaryList | None = None,
) -> Evaluation:
    """Score a run directory, a data file or a text file. `references` and `sources` replace those in `predictions`."""
    check_metrics(metrics)
    columns: dict[str, Sequence[str]] = {
        "prediction": [prediction_column] if prediction_column else [],
        "reference": reference_columns,
        "source": [source_column] if source_column else [],
    }
    reference_paths = [references] if isinstance(references, Path | str) else references or []
    system_file = SummaryFile(predictions, "prediction", columns)
    reference_files = [SummaryFile(path, "reference", columns) for path in reference_paths]
    source_files = [SummaryFile(sources, "source", columns)] if sources else []
    baseline_files = [SummaryFile(baseline, "prediction", columns)] if baseline else []
    files = [system_file, *reference_files, *source_files, *baseline_files]
    _check_columns_exist(files, columns)
    _align_rows(files)

    prediction_texts = system_file.get_texts("prediction")
    assert prediction_texts is not None
    if reference_files or any(getattr(get_metric(name), "requires_references", True) for name in metrics):
        reference_groups = _merge_references(reference_files or [system_file], summary_list)
    else:
        reference_groups = system_file.get_references(summary_list) or [[] for _ in prediction_texts]
    source_columns = [
        (file, texts) for file in files if file not in source_files and (texts := file.get_texts("source"))
    ]
    for source_column_pair in source_columns[1:]:
        _check_same_texts("source", source_columns[0], source_column_pair)
    for file in baseline_files:
        expected_groups = system_file.get_references(summary_list) or reference_groups
        if any(expected_groups) and (baseline_groups := file.get_references(summary_list)):
            expected, actual = ([*map(" ".join, groups)] for groups in (expected_groups, baseline_groups))
            _check_same_texts("references", (system_file, expected), (file, actual))
    return evaluate(
        prediction_texts,
        reference_groups,
        sources=source_files[0].get_texts("source")
        if source_files
        else next((texts for _, texts in source_columns), None),
        metrics=metrics,
        baseline=baseline_files[0].get_texts("prediction") if baseline_files else None,
    )


def _check_columns_exist(files: Sequence[SummaryFile], columns: dict[str, Sequence[str]]) -> None:
    """Each file falls back to its default columns, so a misspelled name has to be rejected over all files."""
    for role, names in columns.items():
        candidates = [file for file in files if file.role == role or role == "source"] or files[:1]
        for name in names:
            if not any(file.columns and file.has_column(name) for file in candidates):
                raise UserError(f"--{role}-column: {candidates[0].describe_missing_column(name)}")


def _align_rows(files: Sequence[SummaryFile]) -> None:
    """Pair rows by id or position. A blank line is an empty text, unless it follows the last example of all files."""
    nonblank_indices = set().union(*(file.get_nonblank_indices() for file in files))
    row_count = max(nonblank_indices, default=-1) + 1
    shortest, *_, longest = sorted([*files, files[0]], key=lambda file: len(file.records))
    if len(shortest.records) < row_count:
        raise UserError(
            f"{shortest.path} has {len(shortest.records):,} rows but {longest.path} has {len(longest.records):,}"
        )
    if blank_indices := set(range(row_count)) - nonblank_indices:
        raise UserError(
            f"line {min(blank_indices) + 1} is blank in every file; remove it from {files[0].path} and the others"
        )
    for file in files:
        del file.records[row_count:]
    files_with_ids = [file for file in files if file.get_ids()]
    for file in files_with_ids[1:]:
        file.match_order(files_with_ids[0])


def _merge_references(files: Sequence[SummaryFile], summary_list: SummaryList | None) -> list[list[str]]:
    groups_by_file = []
    for file in files:
        if (groups := file.get_references(summary_list)) is None:
            raise UserError(f"{file.path} has no references; give --references FILE or --reference-column COLUMN")
        groups_by_file.append(groups)
    return [list(chain(*groups)) for groups in zip(*groups_by_file, strict=True)]


def _check_same_texts(name: str, first: tuple[SummaryFile, list[str]], second: tuple[SummaryFile, list[str]]) -> None:
    """Texts are equal if their words are, so case, tokenization and line breaks may differ."""
    for number, texts in enumerate(zip(first[1], second[1], strict=True), 1):
        if len(set(texts)) > 1 and len({tuple(tokenize_words(restore_line_breaks(text))) for text in texts}) > 1:
            raise UserError(
                f"{second[0].path} is for other examples than {first[0].path}: {name!r} differs in example {number}"
            )
