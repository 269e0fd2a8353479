#!/usr/bin/env bash
# GECSum, Table 8: times preferred by raters.
# Takes size=paper|base|smoke, dry_run=true, and key=value for every run.
exec "$(dirname "$0")/../sumlab.sh" table tables/gecsum/table8 "$@"
