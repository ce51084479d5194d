"""Train DiffusECI: accelerate launch recipes/train_causality.py recipes/configs/NAME.yaml [--field value]"""

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.training.causality import CausalityRecipe, train_causality

if __name__ == "__main__":
    with plain_errors():
        train_causality(CausalityRecipe.from_command_line())
