#!/usr/bin/env bash
# Sets up .venv and runs the tests. Arguments go to pytest. Tests on real corpora need SUMLAB_DATA.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh dev
# The models are tiny, so a process for each core beats threads.
OMP_NUM_THREADS=1 .venv/bin/python -m pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
