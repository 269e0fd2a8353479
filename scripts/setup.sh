#!/usr/bin/env bash
# Creates .venv and installs sumlab in it, with any extras named: scripts/setup.sh dev
# PYTHON names the interpreter; by default, python3.15 or python3.
set -euo pipefail
cd "$(dirname "$0")/.."
extras=${1:+[$1]}
required_version=$(<.python-version)

get_version() { "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null; }
is_supported() { [[ -n $1 && $(printf '%s\n' "$required_version" "$1" | sort -V | sed -n 1p) == "$required_version" ]]; }

venv_version=$(get_version .venv/bin/python || true)
if ! is_supported "$venv_version" || [[ ! -d .venv/lib/python$venv_version ]]; then
    python=${PYTHON:-python3}
    if [[ -z ${PYTHON:-} ]] && get_version "python$required_version" >/dev/null; then
        python=python$required_version
    fi
    version=$(get_version "$python" || true)
    if ! is_supported "$version"; then
        echo "sumlab needs Python $required_version or later, but $python is ${version:-not installed}." \
            "Install it, or set PYTHON to its path." >&2
        exit 1
    fi
    if [[ -e .venv ]]; then
        echo "Rebuilding .venv with Python $version: another version created it" >&2
    fi
    "$python" -m venv --clear .venv
fi

stamp_file=".venv/installed$extras"
expected_checksum=$(cat pyproject.toml constraints.txt | cksum)
if [[ ! -f $stamp_file || $(<"$stamp_file") != "$expected_checksum" ]]; then
    echo "Installing sumlab in .venv. The first time, this downloads about 3 GB and takes several minutes." >&2
    .venv/bin/python -m pip install --constraint constraints.txt --editable ".$extras" |
        grep --line-buffered -v '^Requirement already satisfied' >&2
    echo "$expected_checksum" >"$stamp_file"
fi
