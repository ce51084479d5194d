# The paper's GPU recipe on the listed rows of MECI English. For another language, such as Danish, add:
# --train meci-da --validation meci-da --test meci-da --model '{language: da}' --output_dir outputs/paper-meci-da
output_dir: outputs/causality-paper-meci-en
train: [meci-en]
validation: [meci-en]
test: [meci-en]
protocol: listed
encoder: FacebookAI/xlm-roberta-base
model: {language: en}
preset: paper
lora_rank: null
per_device_train_batch_size: 32
learning_rate: 5e-5
num_train_epochs: 10  # The paper does not say.
mixed_precision: bf16
