"""The model card of a finished run. It is meant to be published, so it has no local path and no example text."""

import re
from pathlib import Path
from typing import Any

from sumlab.base.filenames import MANIFEST, MODEL
from sumlab.base.files import read_json
from sumlab.config.yaml_text import dump_yaml
from sumlab.metrics import Evaluation
from sumlab.runs.directory import RunDirectory
from sumlab.runs.inputs import find_hub_snapshot, find_local_model

PRIVATE_KEYS = ("output_dir", "cache_dir", "machine", "trackers", "start_from")
PRIVATE_DATA_KEYS = ("path", "train", "validation", "test")
PATH_PATTERN = re.compile(r"[~.]?[/\\].*|[^\s:]*[/\\][^\s:]*|[\w.-]+\.[a-z]\w{1,4}")
REDACTED_PATH = "(local path)"

SUMLAB_USAGE = """This model needs `sumlab.load`; transformers alone does not give its summaries.

```python
import sumlab

sumlab.load("path/to/this/directory").summarize([text])
```"""
TRANSFORMERS_USAGE = """```python
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

model = AutoModelForSeq2SeqLM.from_pretrained("path/to/this/directory")
tokenizer = AutoTokenizer.from_pretrained("path/to/this/directory")
tokens = model.generate(**tokenizer({prefix}text, truncation=True, return_tensors="pt"))
tokenizer.decode(tokens[0], skip_special_tokens=True)
```"""


def format_model_card(run: RunDirectory, evaluation: Evaluation) -> str:
    config, directory = run.config, run.path / MODEL
    manifest = read_json(directory / MANIFEST) if (directory / MANIFEST).exists() else {}
    is_transformers_model = "method" not in manifest and (directory / "config.json").exists()
    header = {
        "library_name": "transformers" if is_transformers_model else "sumlab",
        "pipeline_tag": "summarization",
        "tags": ["sumlab", config["method"]],
    }
    if any(directory.rglob("config.json")) and _is_hub_model(config["model"]["name"]):
        header["base_model"] = config["model"]["name"]
    usage = SUMLAB_USAGE
    if is_transformers_model and read_json(directory / "config.json").get("is_encoder_decoder"):
        prefix = manifest.get("model", {}).get("prefix")
        usage = TRANSFORMERS_USAGE.format(prefix=f"{prefix!r} + " if prefix else "")

    settings = _redact_paths({key: value for key, value in config.items() if key not in PRIVATE_KEYS})
    settings["data"] = {key: value for key, value in settings["data"].items() if key not in PRIVATE_DATA_KEYS}
    if (dataset := config["data"].get("hub")) and not Path(dataset).exists():
        settings["data"]["hub"] = dataset
    return f"""---
{dump_yaml(header)}---

# A summarizer trained with sumlab

{usage}

## Scores on the {config["evaluate_on"]} split

```
{evaluation}
```

## Settings

```yaml
{dump_yaml(settings)}```
"""


def _is_hub_model(name: str) -> bool:
    """A relative path can look like a repository id, so only a name in the Hugging Face cache counts."""
    return not find_local_model(name) and find_hub_snapshot(name) is not None


def _redact_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redact_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_redact_paths, value)]
    if not isinstance(value, str) or _is_hub_model(value):
        return value
    return REDACTED_PATH if PATH_PATTERN.fullmatch(value) or find_local_model(value) or Path(value).is_file() else value
