#!/usr/bin/env bash
#SBATCH --job-name=dsml
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=dsml-%j.out
#
# Trains one job to its end, over as many allocations as that takes:
#
#   sbatch [-A ACCOUNT -p PARTITION -n RANKS -t TIME] slurm/train.sbatch JOB.toml [OPTION]...
#   sbatch -n 64 -t 12:00:00 slurm/train.sbatch job.toml --set parallel=ranks
#
# The options are those of dsml-train. In a job array, each task trains the seed of its own number,
# into RUN/seed=NUMBER.
#
#   DSML_RESTARTS   how often to go on after a rank dies, or after starts without progress (3)
#   SLURM_MPI_TYPE  srun's --mpi (the first that works)
set -u
# SLURM's warning comes to this script, since it would not reach the ranks of mpirun. One that comes
# before the ranks have started is dropped, and they stop by the allocation's end.
trap : USR1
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

# SLURM sets this only from version 23.02, and dsml-train stops in time for it.
end=$(ask_slurm %e)
if [[ $end =~ ^[0-9]+$ ]]; then export SLURM_JOB_END_TIME=$end; fi
# Without -n, some versions give only the tasks of each node, as in "32(x3),16".
if [[ -z ${SLURM_NTASKS:-} ]]; then
  sum=${SLURM_TASKS_PER_NODE:-1}
  sum=${sum//(x/*(}
  export SLURM_NTASKS=$((${sum//,/+}))
fi
# In some versions srun does not inherit sbatch's --cpus-per-task.
if [[ -n ${SLURM_CPUS_PER_TASK:-} ]]; then export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK; fi

# dsml-train alone knows its options. The folder is empty if they train nothing.
arguments=("$@")
run=$(dsml-train --where "$@") || exit
if [[ -n $run && -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
  run=$run/seed=$SLURM_ARRAY_TASK_ID
  arguments+=(--output "$run" --set "seed=$SLURM_ARRAY_TASK_ID")
fi

# Without --kill-on-bad-exit, a dead worker would leave the others waiting.
launcher=(srun --kill-on-bad-exit)

# A start can fail by chance, so it has a second try, unless it hung.
can_start() {
  local probe=(timeout 120 "${launcher[@]}" --mpi="$1" --ntasks=2 --nodes=1-2 dsml-train --version)
  "${probe[@]}" &>/dev/null || { (($? != 124)) && "${probe[@]}" &>/dev/null; }
}

# Sites differ in their default, and MPIs in what they speak, so each way is tried on two ranks.
choose_launcher() {
  local way offered usual
  offered=$(srun --mpi=list 2>&1)
  usual=$(scontrol show config | awk '$1 == "MpiDefault" { print $3 }')
  for way in pmix "$usual" pmi2 cray_shasta; do
    if [[ $way != none ]] && grep -qw -- "${way:-?}" <<<"$offered" && can_start "$way"; then
      launcher+=(--mpi="$way")
      return
    fi
  done
  say "srun cannot start this MPI, so mpirun does; SLURM_MPI_TYPE overrules that"
  launcher=(mpirun -n "$SLURM_NTASKS")
}

if [[ -z ${SLURM_MPI_TYPE:-} ]] && ((SLURM_NTASKS > 1)); then choose_launcher; fi
if [[ -z $run ]]; then exec "${launcher[@]}" dsml-train "$@"; fi

# Whether the run's status was written by this SLURM job, and holds that text.
status_has() {
  local report
  report=$(dsml status --json "$run" 2>/dev/null)
  [[ $report == *"\"slurm_job\": \"$SLURM_JOB_ID\""* && $report == *"$1"* ]]
}

# A finished evaluation is progress too, in a generation that outlasts an allocation.
saved_files() {
  find "$run/" -maxdepth 3 \( -name checkpoint.h5 -o -path '*/journal/*.bin' \) -printf '%T@\n' 2>/dev/null
}

# The launcher waits for a node that has gone silent long after the run has ended.
end_when_abandoned() {
  local naps=0
  while ((naps < 2)) && sleep 5; do
    if status_has '"lost"' && ! status_has '"state": "running"'; then naps=$((naps + 1)); else naps=0; fi
  done
  kill -KILL "$1"
}

train() {
  if status_has ''; then arguments+=(--no-fresh); fi
  "${launcher[@]}" dsml-train "${arguments[@]}" &
  local step=$! watcher code
  trap 'kill -USR1 $step 2>/dev/null' USR1
  (trap '' USR1 && end_when_abandoned $step) >/dev/null 2>&1 &
  watcher=$!
  # A signal ends the wait, but the ranks are still saving.
  while kill -0 $step 2>/dev/null; do wait $step; done
  wait $step
  code=$?
  kill $watcher 2>/dev/null
  return $code
}

# Fails once too many starts in a row have saved nothing, as when one evaluation outlasts an allocation.
count_idle_starts() {
  local tally=$run/.idle-starts owner='' count=0
  if [[ $(saved_files) != "$saved_before" ]]; then
    rm -f "$tally"
    return
  fi
  if [[ -r $tally ]]; then read -r owner count <"$tally"; fi
  if [[ $owner != "$me" ]]; then count=0; fi
  mkdir -p "$run" && echo "$me $((count + 1))" >"$tally" && ((count < most_restarts))
}

trap : TERM
saved_before=$(saved_files)
for ((restarts = 0; ; restarts++)); do
  train
  code=$?
  # The launcher's status is 0 if it could not start the ranks, and not if it had to kill one.
  if status_has '"state": "finished"' && { ((code == 0)) || status_has '"lost"'; }; then exit 0; fi
  if ((code == 2)) || status_has '"state": "failed"'; then exit $((code ? code : 1)); fi
  if status_has '"stop_reason": "stop_file"'; then exit 75; fi
  # Cancelled, or requeued by SLURM itself. No answer only means that SLURM is busy.
  state=$(ask_slurm %T)
  if [[ ! ${state:-RUNNING} =~ ^(RUNNING|SIGNALING)$ ]]; then exit $code; fi
  # With a silent node, only another allocation will do.
  if ((code == 75)) || status_has '"lost"'; then break; fi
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
