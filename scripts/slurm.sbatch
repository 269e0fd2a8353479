#!/usr/bin/env bash
# A template for several nodes. From the checkout: sbatch scripts/slurm.sbatch run gecsum/cnndm
# The run directory and the cache must be on a file system that all nodes share.
#SBATCH --job-name=sumlab
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=24:00:00
#SBATCH --requeue
# SIGTERM five minutes before the time limit makes the run write a checkpoint. Submit it again to resume.
#SBATCH --signal=TERM@300
set -euo pipefail

# By default torchrun kills its workers 30 s after SIGTERM, so --shutdown-timeout repeats the time in --signal.
first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
srun .venv/bin/python -m torch.distributed.run \
    --nnodes "$SLURM_NNODES" --nproc-per-node gpu --shutdown-timeout 300 \
    --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$first_node:29500" \
    -m sumlab "$@"
