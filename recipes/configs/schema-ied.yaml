# The bundled completion model: all three IED scenarios, as whole graphs and as skeletons.
output_dir: outputs/schema-ied
train: [ied-general, ied-car, ied-suicide]
validation: [ied-general, ied-car, ied-suicide]
protocol: [full, paper]
drop_types: [START, END]
model: {inpainting_rate: 0.8, dropout: 0.1}
select_by: negative_loss
max_steps: 4000
eval_steps: 500
learning_rate: 3e-3
ema_decay: 0.995
