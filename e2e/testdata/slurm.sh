#!/bin/bash
# Runs a command beside a private Slurm of one node, which knows only localhost.
#
#   unshare --net --uts --mount --pid --fork --kill-child --mount-proc slurm.sh WORK COMMAND...
#
# The daemons and their files end with those namespaces.
set -eu
export PATH=$PATH:/usr/sbin SLURM_CONF=/run/slurm.conf
cd "$1"
shift

hostname localhost
ip link set lo up
# Slurm resolves names only for address families that an interface besides lo has.
ip link add eth0 up type bridge
ip address add 198.18.0.9/24 dev eth0
mount -t tmpfs -o mode=755 run /run
mkdir /run/munge /run/state /run/spool

mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed

# The node claims 16 CPUs whatever it has, so that the batch script's request fits.
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd.log
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16
PartitionName=all Nodes=localhost Default=YES State=UP
END
slurmctld
slurmd
for _ in {1..300}; do
	if [ "$(sinfo -h -o %T)" = idle ]; then "$@"; exit; fi
	sleep 0.1
done
cat slurmctld.log slurmd.log >&2
exit 1
