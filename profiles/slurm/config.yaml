# Your site. These are the only lines to edit.
default-resources:
  # slurm_account: my-lab  # if your cluster wants one
  slurm_partition: cpu     # for jobs without a GPU
  gpu_partition: gpu       # for jobs with one; delete this line on a cluster without GPUs
  gpu_cores: 16            # the most cores that a job may ask for with one GPU
  gpu_gb: 16               # the memory of one GPU, which bounds how many runs share it
  gpu_stages: train        # "train evaluate analyze" moves those stages to the GPU nodes too
  max_runtime: 1440        # minutes that the partitions allow; a longer training takes several jobs

executor: gengap-slurm
jobs: 200                  # queued or running at a time
local-cores: 1             # for the trivial steps, which stay on the head
retries: 3                 # here and not in the rules, where all attempts share one allocation
keep-going: true
rerun-incomplete: true     # after the head has died
latency-wait: 60           # for outputs to show on a shared file system
gengap-slurm-requeue: true
seconds-between-status-checks: 10  # one call of squeue each time
