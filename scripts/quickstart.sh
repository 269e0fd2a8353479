#!/usr/bin/env bash
# Sets up .venv and trains bart-base on the embedded sample.
# Usage: scripts/quickstart.sh [gecsum | sentmask] [key=value ...]
set -euo pipefail
cd "$(dirname "$0")/.."

method=gecsum
if [[ $# -gt 0 && $1 != *=* ]]; then
    method=$1
    shift
fi
scripts/setup.sh
scripts/sumlab.sh run "quickstart/$method" "$@"
