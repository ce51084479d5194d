# One GPU. Pick another with --gpu_ids.
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
num_processes: 1
gpu_ids: all
mixed_precision: "no"
