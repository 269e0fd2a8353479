#!/usr/bin/env bash
# SentMask, Table 4: ratings from 1 to 5.
# Takes size=paper|base|smoke, dry_run=true, and key=value for every run.
exec "$(dirname "$0")/../sumlab.sh" table tables/sentmask/table4 "$@"
