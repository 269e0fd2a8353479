#!/usr/bin/env bash
# SentMask, Figure 8: the weight of the plain attention, on MS2.
# Takes size=paper|base|smoke, dry_run=true, and key=value for every run.
exec "$(dirname "$0")/../sumlab.sh" table tables/sentmask/figure8 "$@"
