#!/usr/bin/env bash
# `sumlab ARGS` on every visible GPU, or on the CPU if there is none. Uses .venv where there is one.
set -euo pipefail
python="$(dirname "$0")/../.venv/bin/python"
[[ -x $python ]] || python=python3

gpus=0
if [[ ${1:-} =~ ^(run|continue|table|sweep)$ ]] && command -v nvidia-smi >/dev/null; then
    gpus=$("$python" -c 'import torch; print(torch.cuda.device_count())')
fi
if ((gpus > 1)); then
    exec "$python" -m torch.distributed.run --standalone --nproc-per-node "$gpus" -m sumlab "$@"
fi
exec "$python" -m sumlab "$@"
