"""A stage's directory in a run, and its copy in the cache, which other runs reuse."""

import logging
import math
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sumlab.base.errors import CorruptFileError, UserError
from sumlab.base.filenames import BEST_CHECKPOINT, LATEST_CHECKPOINT_PATTERN, LOG, STAGE_KEY
from sumlab.base.files import read_json, read_jsonl, remove_path, write_atomically, write_json, write_jsonl, write_text
from sumlab.train.checkpoints import read_checkpoint_metadata, verify_checkpoint
from sumlab.train.log import StageLog
from sumlab.train.selection import StageOutcome

FINISHED = "finished"  # holds the StageOutcome
FROZEN_DIGEST = "frozen"  # of the weights that checkpoints do not hold
START_CHECKPOINT = "start.safetensors"  # the weights that a continued stage starts from
PASS_END = "pass_end"  # the first pass index that neither a continued stage nor its predecessors used
PERMANENT_FILES = (BEST_CHECKPOINT, STAGE_KEY, FINISHED, FROZEN_DIGEST, START_CHECKPOINT, PASS_END)
MIXED_KEY = "mixed"  # replaces the key of a stage that was trained under two keys
logger = logging.getLogger("sumlab")


@dataclass(frozen=True)
class StageDirectory:
    """Only the main process calls the methods that write."""

    path: Path
    log: StageLog

    @property
    def finished(self) -> bool:
        return (self.path / FINISHED).exists()

    @property
    def start_path(self) -> Path:
        return self.path / START_CHECKPOINT

    def inherit_result(self, parent: StageDirectory, keeps_best_step: bool) -> None:
        """Copy the finished stage of another run."""
        if self.finished:
            return
        outcome = parent.read_verified_outcome()
        if keeps_best_step and not outcome.step:
            raise UserError(f"{parent.path} has no trained weights, because sumlab 0.1 deleted a discarded stage's")
        write_text(self.path / STAGE_KEY, MIXED_KEY)
        self.log.replace_records(parent.log.read_records())
        for name in (FROZEN_DIGEST, START_CHECKPOINT, PASS_END, BEST_CHECKPOINT):
            if (parent.path / name).exists():
                _copy_file(parent.path / name, self.path / name)
        self.write_outcome(outcome._replace(kept=outcome.kept or keeps_best_step))

    def inherit_start(self, parent: StageDirectory, pass_count: int) -> int:
        """Take the weights that the stage of another run ended with, and return the first unused pass index."""
        if not (self.path / PASS_END).exists():
            write_text(self.path / STAGE_KEY, MIXED_KEY)
            source = parent.path / BEST_CHECKPOINT if parent.read_verified_outcome().kept else parent.start_path
            if source.exists():
                _copy_file(source, self.start_path)
            # A stage has at least as many steps as passes. A multiple of `pass_count` starts a round.
            pass_end = int(parent._read_marker(PASS_END) or parent.log.read_records()[-1]["step"])
            write_text(self.path / PASS_END, str((math.ceil(pass_end / pass_count) + 1) * pass_count))
        return int((self.path / PASS_END).read_text()) - pass_count

    def read_verified_outcome(self) -> StageOutcome:
        if not self.finished:
            raise UserError(f"{self.path} has no finished checkpoint")
        for path in filter(Path.exists, (self.path / BEST_CHECKPOINT, self.start_path)):
            verify_checkpoint(path)
        return read_outcome(self.path)

    def prepare_files(self, key: str, frozen_digest: str | None, cache_entry: Path) -> None:
        """Record `key`, and take the finished stage from `cache_entry` if the run lacks it."""
        has_checkpoint = (self.path / BEST_CHECKPOINT).exists() or any(self.path.glob(LATEST_CHECKPOINT_PATTERN))
        if has_checkpoint and self._read_marker(FROZEN_DIGEST) not in (None, frozen_digest):
            raise UserError(
                f"{self.path} was trained with other frozen weights; choose another output_dir, or delete it"
            )
        if self.finished:
            return
        if frozen_digest:
            write_text(self.path / FROZEN_DIGEST, frozen_digest)
        is_mixed = has_checkpoint and self._read_marker(STAGE_KEY) != key
        write_text(self.path / STAGE_KEY, MIXED_KEY if is_mixed else key)
        if is_mixed:
            logger.info(
                f"{self.log.stage}: resuming with other code, libraries or device; other runs will not reuse it"
            )
        elif cache_entry.exists():
            self._copy_from_cache(cache_entry)

    def write_outcome(self, outcome: StageOutcome) -> None:
        write_json(self.path / FINISHED, outcome._asdict())

    def finalize_files(self, key: str, cache_entry: Path) -> None:
        """Delete the training state, and share the stage if it was trained entirely under `key`."""
        for path in self.path.iterdir():
            if path.name not in PERMANENT_FILES:
                remove_path(path)
        if self._read_marker(STAGE_KEY) == key and not cache_entry.exists():
            # Another run may finish the same entry first, and a full cache disk must not fail this run.
            with suppress(OSError), write_atomically(cache_entry) as temporary_path:
                write_jsonl(temporary_path / LOG, self.log.read_records())
                _copy_finished_stage(self.path, temporary_path)

    def _copy_from_cache(self, cache_entry: Path) -> None:
        try:
            records = read_jsonl(cache_entry / LOG)
            verify_checkpoint(cache_entry / BEST_CHECKPOINT)
            read_outcome(cache_entry)
        except CorruptFileError, FileNotFoundError:
            logger.warning(f"{self.log.stage}: the cache entry {cache_entry} is corrupt, and is recomputed")
            remove_path(cache_entry)
            return
        logger.info(f"{self.log.stage}: another run has finished this stage, so its weights are used")
        self.log.replace_records(records)
        _copy_finished_stage(cache_entry, self.path)

    def remove_corrupt_files(self) -> None:
        """Restart the stage if it cannot continue. An intact training state is never deleted."""
        best_path = self.path / BEST_CHECKPOINT
        try:
            if self.start_path.exists():
                verify_checkpoint(self.start_path)
            if self.finished:
                verify_checkpoint(best_path)
                read_outcome(self.path)
                return
            for path in self.path.glob(LATEST_CHECKPOINT_PATTERN):
                verify_checkpoint(path)
        except (CorruptFileError, FileNotFoundError) as error:
            path = error.path if isinstance(error, CorruptFileError) else error.filename or best_path
            logger.warning(f"{path} is corrupt or missing, so the {self.log.stage} stage is recomputed")
            remove_path(self.path)
        try:
            if best_path.exists():
                verify_checkpoint(best_path)
        except CorruptFileError as error:
            remedy = f"delete it to select among the remaining validations, or delete {self.path} to repeat the stage"
            raise CorruptFileError(best_path, error.cause, remedy) from None

    def _read_marker(self, name: str) -> str | None:
        path = self.path / name
        return path.read_text(errors="replace") if path.exists() else None


def read_outcome(directory: Path) -> StageOutcome:
    metadata = read_checkpoint_metadata(directory / BEST_CHECKPOINT)
    if "gain" not in metadata and not (directory / FINISHED).stat().st_size:  # sumlab 0.1 wrote an empty marker
        return StageOutcome(kept=metadata["step"] > 0, step=int(metadata["step"]))
    try:
        return StageOutcome(**read_json(directory / FINISHED))
    except TypeError:
        raise CorruptFileError(directory / FINISHED, "unexpected keys") from None


def _copy_finished_stage(source: Path, target: Path) -> None:
    for name in (BEST_CHECKPOINT, FINISHED):
        _copy_file(source / name, target / name)


def _copy_file(source: Path, target: Path) -> None:
    """Copy, because damage to a hard link would reach every run that shares it."""
    with write_atomically(target) as temporary_path:
        shutil.copyfile(source, temporary_path)
