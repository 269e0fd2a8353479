"""Downloads of release archives and Hub data sets."""

import logging
from pathlib import Path
from zipfile import is_zipfile

lazy from datasets import load_dataset
lazy from huggingface_hub.utils import http_backoff, httpx

from sumlab.base.errors import UserError
from sumlab.base.files import compute_digest
from sumlab.base.version import VERSION
from sumlab.data.cache import build_cache_entry
from sumlab.data.directories import SplitFiles, parse_split_name

log = logging.getLogger("sumlab")

TIMEOUT_SECONDS = 30
INITIAL_BACKOFF_SECONDS = 1.0


def download_archive(url: str, cache: Path) -> Path:
    """The cached copy of the zip or xlsx file at `url`. Network errors, 429 and 5xx are retried with backoff."""

    def fetch_archive(temporary_path: Path) -> None:
        log.info("Downloading %s", url)
        try:
            headers = {"User-Agent": f"sumlab/{VERSION}"}
            response = http_backoff(
                "GET", url, headers=headers, timeout=TIMEOUT_SECONDS, base_wait_time=INITIAL_BACKOFF_SECONDS
            )
            response.raise_for_status()
        except (httpx.HTTPError, OSError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise UserError(f"could not download {url} ({reason}); retry, or set data.path to a copy") from error
        temporary_path.write_bytes(response.content)
        if not is_zipfile(temporary_path):  # Proxies and login pages answer with HTML and status 200.
            content_type = response.headers.get("Content-Type", "unknown content")
            raise UserError(f"{url} returned {content_type}, not an archive; retry, or set data.path to a copy")

    return build_cache_entry(cache / "downloads" / compute_digest(url) / url.rpartition("/")[2], fetch_archive)


def download_hub_splits(name: str, subset: str | None) -> SplitFiles:
    """The Arrow files of a Hub data set, in the cache of `datasets`, which runs no loading scripts."""
    try:
        dataset = load_dataset(name, subset)
    except Exception as error:  # The library has no common base for network, access and format errors.
        reason = " ".join(str(error).split())
        raise UserError(f"could not load {name} from the Hub ({reason}); data.path takes a local copy") from error
    return {
        split: [Path(entry["filename"]) for entry in files]
        for key, files in dataset.cache_files.items()
        if (split := parse_split_name(key))
    }
