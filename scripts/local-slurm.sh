#!/usr/bin/env bash
# Runs a command beside a one-node Slurm cluster of its own, waits for the jobs that it submits, and
# stops the cluster. The daemons listen on loopback only, and use a key made for this run.
#
#     scripts/local-slurm.sh cargo xtask reproduce --quick --slurm
#
# It needs Debian's slurm-wlm. SLURM_PORT (16817) and the next port must be free.
set -euo pipefail
PATH=$PATH:/usr/sbin

fail() {
    echo "error: $*" >&2
    exit 2
}

(($#)) || fail "give a command, as in: $0 cargo xtask reproduce --quick --slurm"
for program in munged slurmctld slurmd sbatch; do
    command -v $program >/dev/null || fail "$program is missing; install slurm-wlm"
done
# Slurm binds either to every address or to the one that the host's name has.
host=$(hostname -s)
address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }') || true
[[ $address == 127.* ]] || fail "this host's name must resolve to a loopback address, not '$address'"

folder=$(mktemp -d)
daemons=()
stop() {
    if ((${#daemons[@]})); then
        ((${#daemons[@]} < 3)) || timeout 10 scancel --me || true
        kill "${daemons[@]}" 2>/dev/null || true
        wait
    fi
    rm -r "$folder"
}
trap stop EXIT

start() {
    "$@" >>"$folder/log" 2>&1 &
    daemons+=($!)
}

await() {
    for _ in {1..120}; do
        "$@" && return
        kill -0 "${daemons[-1]}" 2>/dev/null || break
        sleep 0.5
    done
    cat "$folder/log" >&2
    fail "the cluster did not start"
}

port=${SLURM_PORT:-16817}
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=local
SlurmctldHost=$host($address)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$folder/munge.socket
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=$host NodeAddr=$address CPUs=$(nproc)
PartitionName=local Nodes=ALL Default=YES
END
mkdir "$folder/state" "$folder/spool"
(umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
# munged wants a socket that every user can reach.
chmod 711 "$folder"

start munged --foreground --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
    --pid-file="$folder/munged.pid" --seed-file="$folder/munged.seed"
await test -S "$folder/munge.socket"
start slurmctld -D
start slurmd -D
is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }
await is_idle

status=0
"$@" || status=$?
while [[ $(squeue --noheader) ]]; do sleep 1; done
squeue --states=all --array --format='%.10i %.16j %.10T'
exit $status
