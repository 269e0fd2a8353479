#!/usr/bin/env bash
# GECSum, Table 1: the data sets.
# Takes size=paper|base|smoke, dry_run=true, and key=value for every run.
exec "$(dirname "$0")/../sumlab.sh" table tables/gecsum/table1 "$@"
