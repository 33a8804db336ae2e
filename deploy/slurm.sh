#!/bin/bash
# One node. Submit it from an environment that has bridgezone:
#   sbatch deploy/slurm.sh speaker_listener --seeds 16 --out runs/a
# At the time limit, or when preempted, it checkpoints. When requeued, it goes on.
#SBATCH --job-name=bridgezone
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# B: keeps the signal from Ray's processes, which must live to write the checkpoints.
#SBATCH --signal=B:USR1@180

bridgezone train "$@" --resume &
training=$!
trap 'requeue=yes; kill -TERM "$training"' USR1
trap 'kill -TERM "$training"' TERM

# A trapped signal ends `wait` early.
while kill -0 "$training" 2>/dev/null; do wait "$training"; done
wait "$training"
status=$?
if [[ -n ${requeue:-} && $status -ne 0 ]]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
