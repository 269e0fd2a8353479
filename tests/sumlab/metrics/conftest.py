import os
import random
from pathlib import Path

import pytest


@pytest.fixture
def rouge_directory():
    if "SUMLAB_DATA" not in os.environ:
        pytest.skip("set SUMLAB_DATA to a directory with rouge/ to compare with Perl's and the published scores")
    return Path(os.environ["SUMLAB_DATA"], "rouge")


@pytest.fixture
def create_text():
    """Return a generator of seeded texts over 5 one-letter words, so that ties are frequent and stemming is a no-op."""
    generator = random.Random(0)

    def generate_text(line_count=1, max_words=12):
        lengths = [generator.randint(1, max_words) for _ in range(line_count)]
        return "\n".join(" ".join(generator.choices("abcde", k=length)) for length in lengths)

    return generate_text
