"""Other tools' formats, one a module. `docs/files.md` states what each reader takes from a file."""
