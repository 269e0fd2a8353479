#!/usr/bin/env bash
# SentMask, Figure 5: SentMask-T on MS2, by the number of sentences selected.
# Takes size=paper|base|smoke, dry_run=true, and key=value for every run.
exec "$(dirname "$0")/../sumlab.sh" table tables/sentmask/figure5 "$@"
