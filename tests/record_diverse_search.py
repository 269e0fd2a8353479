"""Record the hypotheses of transformers 4.46.3, the last version with built-in diverse beam search.

In an environment with that version: `python -m tests.record_diverse_search`.
"""

import itertools
import json
from pathlib import Path

import transformers

from tests import tiny

RECORD = Path(__file__).parent / "sumlab/diverse_search_4.46.3.jsonl"
# groups, beams in each, penalty, min_length, length_penalty, no_repeat_ngram, early_stopping
SETTINGS = [
    (16, 1, 1.0, 6, 2.0, 3, True),
    (16, 1, 0.1, 0, 0.6, 0, False),
    (4, 1, 3.0, 0, 1.0, 2, False),
    (3, 2, 1.0, 4, 1.0, 3, True),
    (2, 4, 0.5, 0, 2.0, 0, True),
]

if __name__ == "__main__":
    assert transformers.__version__ == "4.46.3"
    lines = []
    for seed, (kind, setting) in enumerate(itertools.product(tiny.KINDS, SETTINGS)):
        groups, beams, penalty, min_length, length_penalty, ngram_size, early_stopping = setting
        options = {
            "min_length": min_length,
            "max_length": 19,
            "length_penalty": length_penalty,
            "early_stopping": early_stopping,
        }
        hypotheses = tiny.search_with_transformers(
            tiny.create_hf_model(kind, seed),
            tiny.draw_token_ids(4, 2, 20, seed),
            num_beams=groups * beams,
            num_beam_groups=groups,
            num_return_sequences=groups * beams,
            diversity_penalty=penalty,
            no_repeat_ngram_size=ngram_size,
            **options,
        )
        decoding = {"beams": beams, "no_repeat_ngram": ngram_size, **options}
        case = {
            "kind": kind,
            "seed": seed,
            "groups": groups,
            "penalty": penalty,
            "decoding": decoding,
            "found": hypotheses,
        }
        lines.append(json.dumps(case, separators=(",", ":")) + "\n")
    RECORD.write_text("".join(lines))
