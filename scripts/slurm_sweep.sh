#!/usr/bin/env bash
# Runs one fmha-tune sweep as a Slurm job array, and merges its results. See docs/cluster.md.
#
# SQLite's locks cannot be trusted on a network file system, so every database is written on the
# node's own disk, and only whole copies go to the shared folder.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: slurm_sweep.sh --tasks N --dir FOLDER [OPTION]... -- FMHA_TUNE_ARGUMENT...

  --tasks N             parts to split the shapes into
  --dir FOLDER          seen by every node; gets shard-I.db, the logs, and the merged all.db
  --sbatch OPTION       for both jobs, such as --sbatch --account=ml; repeatable
  --task-sbatch OPTION  for the array only, such as --task-sbatch --gpus=1; repeatable
  --bin FOLDER          where fmha-tune and fmha-db are; by default, on PATH
  --checkpoint SECONDS  how often a task copies its results to FOLDER; 60 by default
  --wait                wait for the merge, and exit with 1 unless every task succeeded

Run the same command again to resume.
TEXT
}

fail() {
  echo "slurm_sweep.sh: $*" >&2
  exit 2
}

make_local_folder() {
  local_folder=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/fmha-sweep.XXXXXX")
  trap 'rm -rf "$local_folder"' EXIT
}

# A reader of the shared folder sees the old file or the new one, never a part.
publish() {
  cp "$1" "$2.part" && sync "$2.part" && mv "$2.part" "$2"
}

# The merge reads one consistent state of a database that is being written, as cp would not.
checkpoint() {
  local bin=$1 shard=$2 message
  [[ -e $local_folder/work.db ]] || return 0
  if ! message=$("$bin/fmha-db" merge --db "$local_folder/copy.db" "$local_folder/work.db" 2>&1); then
    echo "$message" >&2
    return 1
  fi
  publish "$local_folder/copy.db" "$shard"
}

run_task() {
  local folder=$1 bin=$2 tasks=$3 seconds=$4 index=$SLURM_ARRAY_TASK_ID status=0 saved_at=$SECONDS
  local shard=$folder/shard-$index.db tuner
  shift 4
  make_local_folder
  if [[ -e $shard ]]; then cp "$shard" "$local_folder/work.db"; fi

  "$bin/fmha-tune" "$@" --shard "$index/$tasks" --db "$local_folder/work.db" &
  tuner=$!
  # Slurm sends TERM some time before KILL: time enough to save.
  trap 'kill -TERM "$tuner" 2>/dev/null || true' TERM INT
  while kill -0 "$tuner" 2>/dev/null; do
    sleep 0.2 || true
    if ((SECONDS - saved_at >= seconds)); then
      checkpoint "$bin" "$shard" || echo "the checkpoint failed; going on" >&2
      saved_at=$SECONDS
    fi
  done
  wait "$tuner" || status=$?
  trap '' TERM INT
  checkpoint "$bin" "$shard"
  echo "$status" >"$folder/shard-$index.status"
  exit "$status"
}

run_merge() {
  local folder=$1 bin=$2 tasks=$3 index unfinished=() sources
  make_local_folder
  shopt -s nullglob
  sources=("$folder"/shard-*.db)
  if ((${#sources[@]} > 0)); then
    if [[ -e $folder/all.db ]]; then cp "$folder/all.db" "$local_folder/all.db"; fi
    "$bin/fmha-db" merge --db "$local_folder/all.db" "${sources[@]}"
    publish "$local_folder/all.db" "$folder/all.db"
  fi
  for ((index = 0; index < tasks; index++)); do
    [[ $(cat "$folder/shard-$index.status" 2>/dev/null) == 0 ]] || unfinished+=("$index")
  done
  if ((${#unfinished[@]} > 0)); then
    echo "these tasks failed or were stopped: ${unfinished[*]}; see $folder/shard-*.log," \
      "and submit again to resume" >&2
    exit 1
  fi
  echo "all $tasks tasks succeeded: $folder/all.db"
}

# Two sweeps in one folder would replace each other's copies.
refuse_if_running() {
  local folder=$1 job
  [[ -e $folder/array.job ]] || return 0
  job=$(<"$folder/array.job")
  if [[ -n $(squeue --noheader --name "fmha-sweep,fmha-merge-$job" --format '%F %j' |
    awk -v job="$job" '$1 == job || $2 == "fmha-merge-" job') ]]; then
    fail "job $job or its merge still uses $folder; wait for it, or scancel it"
  fi
}

submit() {
  local tasks='' folder='' bin='' seconds=60 both=() array_only=() wait=() argument job script
  while (($# > 0)); do
    case $1 in
      --tasks | --dir | --bin | --checkpoint | --sbatch | --task-sbatch)
        (($# > 1)) || fail "$1 needs a value" ;;&
      --tasks) tasks=$2 && shift ;;
      --dir) folder=$2 && shift ;;
      --bin) bin=$2 && shift ;;
      --checkpoint) seconds=$2 && shift ;;
      --sbatch) both+=("$2") && shift ;;
      --task-sbatch) array_only+=("$2") && shift ;;
      --wait) wait=(--wait) ;;
      -h | --help) usage && exit ;;
      --) shift && break ;;
      *) fail "unknown option $1; fmha-tune's arguments go after --" ;;
    esac
    shift
  done
  [[ $tasks =~ ^[1-9][0-9]*$ ]] || fail "--tasks takes a number of 1 or more; see --help"
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "--checkpoint takes whole seconds, 1 or more"
  [[ -n $folder ]] || fail "--dir is missing; see --help"
  for argument in "$@"; do
    [[ ! $argument =~ ^--(db|shard)(=|$) ]] || fail "leave out $argument: each task has its own"
  done
  command -v sbatch >/dev/null || fail "sbatch is not on PATH; run this on a Slurm login node"
  [[ -n $bin ]] || bin=$(dirname "$(command -v fmha-tune || echo .)")
  [[ -x $bin/fmha-tune && -x $bin/fmha-db ]] || fail "fmha-tune or fmha-db is missing; give --bin"
  # A mistake in the arguments shows now, not after a wait in the queue.
  "$bin/fmha-tune" "$@" --list-shapes >/dev/null

  mkdir -p "$folder"
  folder=$(realpath "$folder") bin=$(realpath "$bin") script=$(realpath "$0")
  refuse_if_running "$folder"
  rm -f "$folder"/shard-*.status
  job=$(sbatch --parsable "${both[@]}" "${array_only[@]}" --job-name fmha-sweep \
    --array "0-$((tasks - 1))" --open-mode append --output "${folder//%/%%}/shard-%a.log" \
    "$script" --as-task "$folder" "$bin" "$tasks" "$seconds" "$@")
  job=${job%%;*}
  echo "$job" >"$folder/array.job"
  echo "job $job runs $tasks tasks; $folder/all.db will hold their results"
  if ! sbatch --quiet "${wait[@]}" "${both[@]}" --job-name "fmha-merge-$job" \
    --dependency "afterany:$job" --output "${folder//%/%%}/merge.log" \
    "$script" --as-merge "$folder" "$bin" "$tasks"; then
    echo "the sweep or its merge failed; see $folder/merge.log" >&2
    exit 1
  fi
}

case ${1:-} in
  --as-task) run_task "${@:2}" ;;
  --as-merge) run_merge "${@:2}" ;;
  *) submit "$@" ;;
esac
