#!/usr/bin/env bash
#SBATCH --job-name=dsml
#SBATCH --array=1-4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=dsml-%A_%a.out
#
# Trains one job once per seed, into RUN/seed=1, RUN/seed=2 and so on:
#
#   sbatch [-A ACCOUNT -p PARTITION -n RANKS --array=1-20] slurm/seeds.sbatch JOB.toml [OPTION]...
#   sbatch -n 16 --array=1-20 slurm/seeds.sbatch job.toml --set parallel=ranks
#
# Each task runs train.sbatch, which must lie beside this file or in ./slurm.
set -u
# $0 is a copy in SLURM's spool folder.
submitted=$(squeue --noheader --format=%o \
  --jobs="${SLURM_ARRAY_JOB_ID:?submit this script with sbatch}_$SLURM_ARRAY_TASK_ID")
script=$(dirname "${submitted%%.sbatch*}")/train.sbatch
[[ -r $script ]] || script=slurm/train.sbatch
exec bash "$script" "$@"
