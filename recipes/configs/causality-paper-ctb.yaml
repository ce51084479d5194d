# The paper's GPU recipe on Causal-TimeBank. Run --fold 0 to 9.
output_dir: outputs/causality-paper-ctb
train: [ctb]
validation: [ctb]
test: [ctb]
encoder: FacebookAI/roberta-base
encoder_revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
preset: paper
lora_rank: null
per_device_train_batch_size: 32
learning_rate: 5e-5
num_train_epochs: 10  # The paper does not say.
mixed_precision: bf16
