"""Fine-tune a causality model on your own labelled files."""

import argparse

from ..analysis.languages import default_model
from ..errors import InputError
from .model_options import find_model, model_type_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="labelled files or folders")
    parser.add_argument("--output", "-o", required=True, help="the folder for the model; a run in it is resumed")
    parser.add_argument("--validation", nargs="+", default=[], metavar="INPUT", help="default: a fifth of the inputs")
    parser.add_argument("--model", help="a trained model or a bare encoder (default: the language's bundled model)")
    parser.add_argument("--language", help="the language code for sentence splitting (default: the model's)")
    parser.add_argument("--epochs", type=int, default=4, help="default: %(default)s")
    parser.add_argument("--batch-size", type=int, default=1, help="documents a step (%(default)s)")
    parser.add_argument("--learning-rate", type=float, default=3e-4, help="default: %(default)s")
    parser.add_argument("--mixed-precision", choices=["no", "bf16", "fp16"], help="default: bf16 where it is fast")
    parser.add_argument("--cpu", action="store_true", help="ignore accelerators")
    parser.add_argument("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> None:
    from ..training.causality import CausalityRecipe, train_causality

    args.model = args.model or default_model(args.language)
    model = find_model(args.model)
    if (kind := model_type_of(model)) == "degm":
        raise InputError(f"{args.model} is a schema model. Train one with `eventdiff schema --model-dir`.")
    recipe = CausalityRecipe(
        output_dir=args.output,
        train=args.inputs,
        validation=args.validation,
        model={"language": args.language} if args.language else {},
        num_train_epochs=args.epochs,
        per_device_train_batch_size=args.batch_size,
        learning_rate=args.learning_rate,
        head_learning_rate=2 * args.learning_rate,
        mixed_precision=args.mixed_precision or ("bf16" if _has_fast_bf16(args.cpu) else "no"),
        ema_decay=0.98,
        use_cpu=args.cpu,
        seed=args.seed,
        **{"start_from": args.model} if kind == "diffuseci" else {"encoder": model},
    )
    results = train_causality(recipe)
    if "validation" not in results:  # Of several processes, only the main one scores.
        return
    scores = results["validation"]["given_events"]
    print(f"Saved the model in {args.output}, with the threshold {results['threshold']}.")
    print(
        f"F1 {100 * scores['f1']:.1f} ({100 * scores['directed_f1']:.1f} with direction) on {scores['gold']} links of "
        "the validation data. That data chose the weights and the threshold, so expect less on new text."
    )


def _has_fast_bf16(use_cpu: bool) -> bool:
    import torch

    if torch.cuda.is_available() and not use_cpu:
        return torch.cuda.is_bf16_supported(including_emulation=False)
    on_cpu = use_cpu or not torch.accelerator.is_available()
    return on_cpu and any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
