# The paper's GPU recipe on the listed rows of MECI Turkish.
output_dir: outputs/causality-paper-meci-tr
train: [meci-tr]
validation: [meci-tr]
test: [meci-tr]
protocol: listed
encoder: FacebookAI/xlm-roberta-base
model: {language: tr}
preset: paper
lora_rank: null
per_device_train_batch_size: 32
learning_rate: 5e-5
num_train_epochs: 10  # The paper does not say.
mixed_precision: bf16
