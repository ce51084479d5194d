# Several processes on one machine without GPUs. Give their number with --num_processes.
compute_environment: LOCAL_MACHINE
# MULTI_CPU would start one process unless MPI is set up. This type starts them all, and without a GPU they use gloo.
distributed_type: MULTI_GPU
num_processes: 2
mixed_precision: "no"
