#!/usr/bin/env bash
# scripts/slurm_sweep.sh on a real Slurm: one node on loopback, with its own key, ports and state.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
PATH=$PATH:/usr/sbin
need munged slurmctld slurmd sbatch sqlite3
((EUID == 0)) || skip "slurmd must run as root"

servers=()
stop_servers() {
  ((${#servers[@]} > 0)) || return 0
  timeout 10 scancel --user root || true
  for _ in {1..50}; do
    [[ -n $(timeout 10 squeue --noheader) ]] || break
    sleep 0.2
  done
  kill "${servers[@]}" || true
  wait
}

# wait_until WHAT COMMAND...
wait_until() {
  local deadline=$((SECONDS + 120))
  until "${@:2}"; do
    ((SECONDS < deadline)) || fail "timed out waiting until $1; $(tail ./*.log ./*/*.log)"
    sleep 0.1
  done
}

start_slurm() {
  local port=$((20000 + $$ % 5000 * 2))
  chmod 755 .
  mkdir state spool
  (umask 077 && head -c 64 /dev/urandom >munge.key)
  munged --foreground --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" 2>munge.log &
  servers+=($!)
  wait_until "munge is up" test -S munge.socket

  export SLURM_CONF=$scratch/slurm.conf
  cat >"$SLURM_CONF" <<TEXT
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=$port
SlurmdPort=$((port + 1))
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES State=UP
TEXT
  slurmctld -D >slurmctld.log 2>&1 &
  servers+=($!)
  slurmd -D -N node >slurmd.log 2>&1 &
  servers+=($!)
  wait_until "the node is idle" is_idle
}

is_idle() { [[ $(sinfo --noheader --format %t 2>/dev/null) == idle && -z $(squeue --noheader) ]]; }
sql() { sqlite3 "the sweep/$1" "$2"; }
has_winner() { [[ -e "the sweep/$1" && $(sql "$1" "SELECT count(*) FROM best_configs") != 0 ]]; }

sweep() {
  "$source_folder/scripts/slurm_sweep.sh" --tasks 2 --dir "the sweep" --bin "$build_folder/bin" \
    --checkpoint 1 "$@" -- --device cpu --search "one point.yaml" --repeat 0.5s \
    --shape "heads=1,head_dim=64,seqlen=[$(seq -s ' ' 64 87)]"
}

start_slurm
export OMP_NUM_THREADS=1 TMPDIR=$scratch
echo 'spaces: [{kernel: cpu/flash, tile_m: 64, tile_n: 64}]' >"one point.yaml"

sweep
if sweep 2>refusal; then fail "a second sweep started in the same folder"; fi
grep -q "still uses" refusal || fail "$(<refusal)"
job=$(<"the sweep/array.job")
wait_until "task 0 has a winner" has_winner shard-0.db
scancel --signal KILL --full "${job}_0"
wait_until "task 1 has a winner" has_winner shard-1.db
scancel "${job}_1"
wait_until "the jobs have ended" is_idle

grep -q "stopped: 0 1" "the sweep/merge.log" || fail "$(<"the sweep/merge.log")"
winners="SELECT seqlen_q, median_us, measured_at FROM best_configs"
sql all.db "$winners" | sort >before
(($(wc -l <before) >= 2 && $(wc -l <before) < 24)) || fail "$(wc -l <before) winners after the kill"

sweep --wait
sql all.db "$winners" | sort >after
expect "shapes with a winner" 24 "$(wc -l <after)"
expect "winners that were measured again" "" "$(comm -23 before after)"
expect "runs that measured" 4 "$(sql all.db "SELECT count(*) FROM runs WHERE command LIKE '%--shard%'")"
