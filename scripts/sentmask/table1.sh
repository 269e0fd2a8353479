#!/usr/bin/env bash
# SentMask, Table 1: the data sets.
# Takes size=paper|base|smoke, dry_run=true, and key=value for every run.
exec "$(dirname "$0")/../sumlab.sh" table tables/sentmask/table1 "$@"
