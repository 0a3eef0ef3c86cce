#!/bin/bash
# Replays one SWIFT step as a Slurm job, and leaves the result and a report.
#
#   sbatch --ntasks 8 --nodes 4 replay.sbatch my-run/ --step 14 --repeat 5
#
# The arguments are those of `mpistalls replay`, less -o. Ask for as many tasks as the
# log has ranks, laid out as in SWIFT's own job. Options given to sbatch override these.
#SBATCH --job-name=mpistalls
#SBATCH --output=mpistalls-%j.out
#SBATCH --time=00:15:00
# A core each for the injector and the two pollers. With fewer, they take turns.
#SBATCH --cpus-per-task=3
# Neighbours on a node would show up as stalls.
#SBATCH --exclusive
set -u

# Load the MPI that SWIFT ran with, and repeat the settings of its job:
#   module load openmpi
#   export OMPI_MCA_btl_vader_eager_limit=16384

mpistalls=${MPISTALLS:-mpistalls}
result=${RESULT:-results/slurm-$SLURM_JOB_ID}

# srun must speak the library's protocol. SLURM_MPI_TYPE overrides the choice.
case $("$mpistalls" --version) in
*"MPI: Open MPI"*) protocol=pmix ;;
*) protocol=pmi2 ;;
esac

# Slurm 22.05 does not hand --cpus-per-task on to srun.
srun --mpi="${SLURM_MPI_TYPE:-$protocol}" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit \
	"$mpistalls" replay -o "$result" "$@"
status=$?

# A replay that hung or died has a result too. Status 2 is a refusal, and has none.
if [ "$status" != 2 ] && [ -e "$result/run.json" ]; then
	"$mpistalls" report "$result" -o "$result/report.html"
fi
exit "$status"
