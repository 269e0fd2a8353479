"""Checkpoints: tensors with numeric metadata and a checksum.

A checkpoint is one safetensors file or, under FSDP2, a directory with a safetensors file for each rank.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
lazy from torch.distributed import checkpoint as dcp
lazy from torch.distributed.tensor import distribute_tensor

from sumlab.base.errors import CorruptFileError, UserError
from sumlab.base.files import (
    compute_digest,
    compute_file_digest,
    read_json,
    remove_path,
    sync_files,
    write_atomically,
    write_json,
)
from sumlab.models.system import compute_tensor_digest
from sumlab.runtime import distributed

CHECKSUM_KEY = "checksum"
SHARD_INDEX = "index.json"  # the metadata, and the digest of each shard


def save_tensors(path: Path, tensors: Mapping[str, Tensor], **metadata: float) -> None:
    """Write `tensors` and `metadata` atomically."""
    header = {name: repr(value) for name, value in metadata.items()}
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    checksum = compute_digest(header, {name: compute_tensor_digest(tensor) for name, tensor in tensors.items()})
    with write_atomically(path) as temporary_path:
        try:
            save_file(tensors, temporary_path, header | {CHECKSUM_KEY: checksum})
        except SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from None


def save_sharded_tensors(path: Path, tensors: Mapping[str, Tensor], **metadata: float) -> None:
    """Write a distributed checkpoint atomically. Every rank must call this."""
    temporary_path = path.with_name(f".{path.name}.0.partial")
    distributed.run_on_main(lambda: remove_path(temporary_path))
    dcp.save(dict(tensors), storage_writer=dcp.HuggingFaceStorageWriter(str(temporary_path), save_distributed=True))
    shards = distributed.broadcast_result(lambda: sorted(temporary_path.glob("*.safetensors")))
    local_shards = shards[distributed.get_rank() :: distributed.get_world_size()]
    digests = distributed.all_gather_objects({shard.name: compute_file_digest(shard) for shard in local_shards})

    def commit_directory() -> None:
        write_json(temporary_path / SHARD_INDEX, {"metadata": metadata, "digests": dict(ChainMap(*digests))})
        sync_files(temporary_path)
        temporary_path.replace(path)

    distributed.run_on_main(commit_directory)


def list_tensors(path: Path) -> dict[str, Tensor]:
    """A meta tensor with the shape and dtype of each stored tensor."""
    if path.is_dir():
        entries: Any = dcp.HuggingFaceStorageReader(str(path)).read_metadata().state_dict_metadata
        return {
            key: torch.empty(item.size, dtype=item.properties.dtype, device="meta") for key, item in entries.items()
        }
    with open_checkpoint(path) as file:
        keys = file.keys()
        return {key: file.get_tensor(key).to("meta") for key in keys}


@torch.no_grad()
def load_tensors(targets: Mapping[str, Any], path: Path) -> None:
    """Fill `targets`, which may be sharded in any way, from the checkpoint. Every rank must call this."""
    if path.is_dir():
        reader = dcp.HuggingFaceStorageReader(str(path))
        dcp.load(dict(targets), storage_reader=reader, no_dist=distributed.get_world_size() == 1)
        return
    with open_checkpoint(path) as file:
        for key, target in targets.items():
            tensor = file.get_tensor(key)
            if hasattr(target, "placements"):
                tensor = distribute_tensor(tensor, target.device_mesh, target.placements, src_data_rank=None)
            target.copy_(tensor)


def read_checkpoint_metadata(path: Path) -> dict[str, float]:
    if path.is_dir():
        return read_json(path / SHARD_INDEX)["metadata"]
    with open_checkpoint(path) as file:
        return {name: float(value) for name, value in file.metadata().items() if name != CHECKSUM_KEY}


def verify_checkpoint(path: Path) -> None:
    """Raise CorruptFileError unless the file parses and matches its checksum, which sumlab 0.1 did not write."""
    if path.is_dir():
        for name, digest in read_json(path / SHARD_INDEX)["digests"].items():
            if compute_file_digest(path / name) != digest:
                raise CorruptFileError(path / name, "checksum mismatch")
        return
    with open_checkpoint(path) as file:
        header, names = file.metadata() or {}, file.keys()
        checksum = header.pop(CHECKSUM_KEY, None)
        digests = {name: compute_tensor_digest(file.get_tensor(name)) for name in names}
    if checksum not in (None, compute_digest(header, digests)):
        raise CorruptFileError(path, "checksum mismatch")


@torch.no_grad()
def assign_weights(weights: Mapping[str, Tensor], path: Path) -> None:
    """Copy each stored tensor to the weight of its name. Only frozen weights may be absent from the file."""
    with open_checkpoint(path) as file:
        names = set(file.keys())
        for name in sorted(names | {name for name, weight in weights.items() if weight.requires_grad}):
            tensor = file.get_tensor(name) if name in names else None
            if tensor is None or name not in weights or weights[name].shape != tensor.shape:
                raise UserError(f"{path} does not match the model at the weight {name}")
            weights[name].copy_(tensor)


@contextmanager
def open_checkpoint(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "pt") as file:
            yield file
    except SafetensorError as error:
        raise CorruptFileError(path, str(error)) from None
