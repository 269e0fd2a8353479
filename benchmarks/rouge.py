"""Time `sumlab evaluate` beside rouge-score with stemming, each as a whole process: `python -m benchmarks.rouge`."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

# The two tokenize and stem differently, which changes ROUGE-1 by about 0.37.
TOLERANCE = 0.5

SUMLAB_SCRIPT = "from sumlab.cli.main import main; raise SystemExit(main())"
ROUGE_SCORE_SCRIPT = """
import json, sys
from statistics import fmean
from rouge_score.rouge_scorer import RougeScorer

scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=True)
predictions, references = (open(path, encoding="utf-8") for path in sys.argv[1:])
scores = list(map(scorer.score, references, predictions))
print(json.dumps({"metrics": {name: 100 * fmean(row[name].fmeasure for row in scores) for name in scores[0]}}))
"""


def main() -> None:
    arguments = parse_arguments()
    predictions, references = arguments.files
    commands = {
        "sumlab": [sys.executable, "-c", SUMLAB_SCRIPT, "evaluate", predictions, "--references", references, "--json"],
        "rouge-score": [sys.executable, "-c", ROUGE_SCORE_SCRIPT, predictions, references],
    }
    seconds = dict.fromkeys(commands, float("inf"))
    scores = {}
    for _ in range(arguments.repeats):
        for name, command in commands.items():
            start = time.perf_counter()
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
            seconds[name] = min(seconds[name], time.perf_counter() - start)
            scores[name] = json.loads(output)["metrics"]

    for name in commands:
        score_line = "  ".join(f"{metric} {score:.2f}" for metric, score in scores[name].items())
        print(f"{name:<12}{seconds[name]:7.2f} s  {score_line}")
    max_difference = max(abs(scores["sumlab"][metric] - score) for metric, score in scores["rouge-score"].items())
    if max_difference > TOLERANCE:
        sys.exit(f"the scores differ by {max_difference:.2f}, above the tolerance of {TOLERANCE}")
    print(
        f"sumlab is {seconds['rouge-score'] / seconds['sumlab']:.1f}x as fast; score difference: {max_difference:.2f}"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    directory = Path(os.environ.get("SUMLAB_DATA", "data"), "rouge")
    parser.add_argument(
        "--files",
        nargs=2,
        type=Path,
        metavar=("PREDICTIONS", "REFERENCES"),
        default=[directory / "brio_xsum.predictions.txt", directory / "brio_xsum.references.txt"],
        help="line-aligned text files (default: BRIO's XSum outputs in $SUMLAB_DATA/rouge)",
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs per command; the minimum time is reported")
    arguments = parser.parse_args()
    for path in arguments.files:
        if not path.is_file():
            parser.error(f"{path} is not a file; set SUMLAB_DATA or give --files")
    return arguments


if __name__ == "__main__":
    main()
