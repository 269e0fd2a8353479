"""A task in which the summary is the one sentence that names a topic. The sentence's index varies."""

import random

from sumlab.base.files import write_jsonl

TOPICS = ["asthma", "gout", "fever"]
FILLERS = ["Hello there doctor.", "Thanks very much.", "Please reply soon.", "Good morning everyone.", "See you later."]
SPLIT_SIZES = {"train": 48, "validation": 8, "test": 8}


def write_cue_task(directory, sentence_count=4):
    """Return the overrides that read the task and write the run to `directory`."""
    generator = random.Random(0)
    for split, size in SPLIT_SIZES.items():
        rows = []
        for index in range(size):
            sentences, summary = generator.sample(FILLERS, sentence_count - 1), f"Treating {generator.choice(TOPICS)}."
            sentences.insert(index % sentence_count, summary)
            rows.append({"source": "\n".join(sentences), "summary": summary})
        write_jsonl(directory / f"data/{split}.jsonl", rows)
    return [
        "data={corpus: null, overlap: keep, limit: {train: null, validation: null, test: null}}",
        f"data.path={directory / 'data'}",
        "decoding={beams: 2, min_length: 0, max_length: 12}",
        f"output_dir={directory / 'run'}",
    ]


def compute_accuracy(run):
    return sum(row["prediction"] == row["references"][0] for row in run.predictions) / len(run.predictions)
