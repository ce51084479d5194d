"""Turn a bundled or trained model into a Hub repository with a card."""

import argparse

from ..errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a bundled name or a model's folder")
    parser.add_argument("repo_id", nargs="?", metavar="REPOSITORY", help="such as your-name/your-model")
    parser.add_argument("--output", "-o", metavar="FOLDER", help="write the repository here, and upload nothing")
    parser.add_argument("--private", action="store_true", help="create a private repository")
    parser.add_argument("--overwrite", action="store_true", help="replace the model that is there")


def run(args: argparse.Namespace) -> None:
    from ..hub.publishing import publish, write_repository

    if args.output:
        names = write_repository(args.model, args.output, args.repo_id, args.overwrite)
        print(f"Wrote {', '.join(names)} to {args.output}. Nothing was uploaded.")
    elif args.repo_id:
        print(publish(args.model, args.repo_id, args.private, args.overwrite))
    else:
        raise InputError("Give a repository to upload to, such as your-name/your-model, or --output FOLDER.")
