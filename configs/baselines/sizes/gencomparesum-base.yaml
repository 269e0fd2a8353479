# Merge this over baselines/gencomparesum for a CPU.
gencomparesum: {generator: {name: google/flan-t5-small}}
