# Several CPU processes on one machine. Give their number with --num_processes.
compute_environment: LOCAL_MACHINE
# MULTI_CPU would start one process unless MPI is set up. This type starts them all, and without a GPU they use gloo.
distributed_type: MULTI_GPU
use_cpu: true
num_processes: 2
mixed_precision: "no"
