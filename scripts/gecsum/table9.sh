#!/usr/bin/env bash
# GECSum, Table 9: the grid, chosen on validation.
# Takes size=paper|base|smoke, dry_run=true, and key=value for every run.
exec "$(dirname "$0")/../sumlab.sh" table tables/gecsum/table9 "$@"
