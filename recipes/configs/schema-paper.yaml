# The published sizes, training and selection.
output_dir: outputs/schema-paper
train: [ied-suicide]
validation: [ied-suicide]
test: [ied-suicide]
protocol: paper
preset: paper
learning_rate: 1e-4
num_train_epochs: 100
per_device_train_batch_size: 8  # The paper says "a few".
ema_decay: null
eval_steps: 650  # Each validation draws 128 graphs in 100 steps; on a GPU, lower this.
select_by: best_type_f1
decoding: best
