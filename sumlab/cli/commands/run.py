"""`sumlab run`, `continue`, `restore` and `push`."""

from collections.abc import Sequence

import sumlab
from sumlab.cli.arguments import Subparsers, add_command, add_config, add_overrides
from sumlab.runtime import process
lazy from sumlab.runs import pipeline, publishing


def add_commands(subparsers: Subparsers) -> None:
    add_config(add_command(subparsers, "run", run_config))
    for name, function, example in [
        ("continue", continue_run, "likelihood.epochs=2"),
        ("restore", restore_run, "output_dir=runs/restored"),
    ]:
        parser = add_command(subparsers, name, function)
        parser.add_argument("run", metavar="RUN", help="a finished run")
        add_overrides(parser, example)
        parser.add_argument("--stage", help="a stage of RUN, such as contrastive")
    parser = add_command(subparsers, "push", push_run)
    parser.add_argument("run", metavar="RUN", help="a finished run")
    parser.add_argument("repository", metavar="REPO", help="such as my-lab/my-summarizer")
    parser.add_argument("--public", action="store_true", help="create or accept a public repository")
    parser.add_argument("--overwrite", action="store_true", help="replace files that the repository already has")


def run_config(config: str, overrides: Sequence[str]) -> None:
    """Train, predict and score. Give the same command again to resume."""
    _print_on_main(sumlab.run(config, *overrides))


def continue_run(run: str, overrides: Sequence[str], stage: str | None) -> None:
    """Train a stage of a finished run for more epochs or rounds, in a new run."""
    _print_on_main(pipeline.continue_run(run, *overrides, stage=stage))


def restore_run(run: str, overrides: Sequence[str], stage: str | None) -> None:
    """Export and score the weights of a discarded stage, in a new run."""
    _print_on_main(pipeline.restore_run(run, *overrides, stage=stage))


def push_run(run: str, repository: str, public: bool, overwrite: bool) -> None:
    """Upload a run's model and card to the Hugging Face Hub, privately by default."""
    print(publishing.push_run(run, repository, public, overwrite))


def _print_on_main(result: object) -> None:
    if process.is_main():
        print(result)
