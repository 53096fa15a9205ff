#!/usr/bin/env bash
#SBATCH --job-name=dsml
#SBATCH --ntasks=8
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=dsml-%j.out
#
# Trains one job to its end, over as many allocations as that takes:
#
#   sbatch [-A ACCOUNT -p PARTITION -n RANKS -t TIME] slurm/train.sbatch JOB.toml [OPTION]...
#
# The options are those of dsml-train. In a job array, each task trains the seed of its own number,
# into RUN/seed=NUMBER.
#
#   DSML_RESTARTS   how often to go on after a rank dies, or after starts without progress (3)
#   SLURM_MPI_TYPE  srun's --mpi (pmix; MPICH needs pmi2)
set -u
most_restarts=${DSML_RESTARTS:-3}

say() { echo "train.sbatch: $*" >&2; }

if [[ -z ${SLURM_JOB_ID:-} ]]; then
  say "submit this script with sbatch"
  exit 2
fi
# The last task of an array has the whole array's number, so it needs its full name.
me=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
ask_slurm() { SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$me" --format="$1"; }

# $0 is a copy in SLURM's spool folder. Some versions give the arguments after the script's path.
submitted=$(ask_slurm %o)
submitted=${submitted%%.sbatch*}
PATH=$PATH:${submitted%/*}/../build/bin:$PWD/build/bin
if ! command -v dsml-train >/dev/null; then
  say "dsml-train is neither on PATH nor in build/bin"
  exit 2
fi

arguments=() fresh=() job='' run='' dry_run=false
while (($#)); do
  case $1 in
    -o | --output) run=${2:-} && shift ;;
    --output=*) run=${1#*=} ;;
    -o*) run=${1#-o} ;;
    -s | --set) arguments+=("$1" "${2:-}") && shift ;;
    --fresh) fresh=(--fresh) ;;
    --dry-run) arguments+=("$1") && dry_run=true ;;
    -*) arguments+=("$1") ;;
    *) arguments+=("$1") && job=${1##*/} ;;
  esac
  shift
done
run=${run:-runs/${job%.*}}
if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
  run=$run/seed=$SLURM_ARRAY_TASK_ID
  arguments+=(--set "seed=$SLURM_ARRAY_TASK_ID")
fi

# SLURM sets this only from version 23.02, and dsml-train stops in time for it.
end=$(ask_slurm %e)
if [[ $end =~ ^[0-9]+$ ]]; then export SLURM_JOB_END_TIME=$end; fi

# Whether the run's status was written by this SLURM job, and holds that text.
status_has() {
  local report
  report=$(dsml status --json "$run" 2>/dev/null)
  [[ $report == *"\"slurm_job\": \"$SLURM_JOB_ID\""* && $report == *"$1"* ]]
}

checkpoint_times() { find "$run/" -maxdepth 2 -name checkpoint.h5 -printf '%T@\n' 2>/dev/null; }

train() {
  if status_has ''; then fresh=(); fi
  # Without --kill-on-bad-exit, a dead worker would leave the others waiting.
  srun --kill-on-bad-exit --mpi="${SLURM_MPI_TYPE:-pmix}" \
    dsml-train --output "$run" "${fresh[@]}" "${arguments[@]}" &
  local step=$!
  trap 'kill -USR1 $step 2>/dev/null' USR1
  # A signal ends the wait, but the ranks are still saving.
  while kill -0 $step 2>/dev/null; do wait $step; done
  wait $step
}

# Fails once too many starts in a row have saved nothing, as when a round outlasts an allocation.
count_idle_starts() {
  local tally=$run/.idle-starts owner='' count=0
  if [[ $(checkpoint_times) != "$saved_before" ]]; then
    rm -f "$tally"
    return
  fi
  if [[ -r $tally ]]; then read -r owner count <"$tally"; fi
  if [[ $owner != "$me" ]]; then count=0; fi
  mkdir -p "$run" && echo "$me $((count + 1))" >"$tally" && ((count < most_restarts))
}

trap : TERM USR1
saved_before=$(checkpoint_times)
for ((restarts = 0; ; restarts++)); do
  train
  code=$?
  # srun also returns 0 when it could not start the ranks at all.
  if ((code == 0)) && { $dry_run || status_has '"state": "finished"'; }; then exit 0; fi
  if ((code == 2)) || status_has '"state": "failed"'; then exit $code; fi
  if status_has '"stop_reason": "stop_file"'; then exit 75; fi
  # Cancelled, or requeued by SLURM itself. No answer only means that SLURM is busy.
  state=$(ask_slurm %T)
  if [[ ${state:-RUNNING} != RUNNING ]]; then exit $code; fi
  if ((code == 75)); then break; fi
  # The model failed before there was a run.
  if ((code == 1)) && ! status_has ''; then exit 1; fi
  if ((restarts >= most_restarts)); then
    say "the ranks ended abruptly (status $code); giving up, since DSML_RESTARTS is $most_restarts"
    exit 1
  fi
  say "the ranks ended abruptly (status $code); restart $((restarts + 1)) of $most_restarts"
done

if ! count_idle_starts; then
  say "giving up, since $((most_restarts + 1)) starts in a row saved nothing; ask for more time"
  exit 1
fi
say "requeueing job $me"
scontrol requeue "$me"
exit 75
