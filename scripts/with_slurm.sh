#!/usr/bin/env bash
# Runs a command beside a one-node Slurm of its own, which only that command can reach.
# Needs root, and Debian's slurmctld, slurmd, slurm-client and iproute2.
set -euo pipefail
if [ -z "${WITH_SLURM_INSIDE:-}" ]; then
  # Every process in these namespaces ends when the script does.
  WITH_SLURM_INSIDE=1 exec unshare --net --pid --fork --kill-child --mount-proc "$0" "$@"
fi
ip link set lo up
# Name lookup finds nothing while the only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

state=$(mktemp -d)
trap 'kill -9 $(jobs -p) 2>/dev/null; wait 2>/dev/null; rm -rf "$state"' EXIT
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=faultlab
SlurmctldHost=$(hostname -s)(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
SlurmUser=root
StateSaveLocation=$state
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node Default=YES State=UP
CONF
slurmctld -D >/dev/null 2>&1 &
slurmd -D -N node >/dev/null 2>&1 &
for _ in $(seq 60); do
  if [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; then
    "$@"
    exit
  fi
  sleep 0.5
done
echo "Slurm did not start:" >&2
tail "$state"/*.log >&2
exit 1
