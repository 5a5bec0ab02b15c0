"""Takes secrets and terminal controls out of text.

Start at `secrets.redact`. It runs these finders, each of which gives the spans of one kind of secret:

- `private_keys` and `tokens` go by the secret's own format;
- `assignments`, `tables` and `calls` go by its name, its column or its place in a call;
- `patterns` and `prose` go by the URL, header, command or sentence around it;
- `nearby`, `logins` and `grouped_codes` go by its looks and a word near it;
- `unnamed` takes printed keys and obvious passwords.

The finders share three kinds of test: `values` for how a value looks, `names` for what its name says, and
`public` for random strings that are no secret. `known_secrets` remembers the secrets in the outputs that
`sources` picks, `files` leaves secret files out of diffs, and `terminal_text` removes terminal controls.
"""
