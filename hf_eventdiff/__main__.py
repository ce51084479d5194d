"""`python -m hf_eventdiff`, the form of the `eventdiff` command that `accelerate launch -m` can start."""

from .cli import main

if __name__ == "__main__":
    main()
