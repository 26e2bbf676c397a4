"""Takes zip archives apart and puts them together again, as users and their tools do."""

import json
import zipfile

GRAPH = "models/model.json"
WEIGHTS = "data/weights/model_weights_config.json"


def unpack(archive):
    """Returns the entries by their path below the top folder."""
    with zipfile.ZipFile(archive) as source:
        return {name.split("/", 1)[1]: source.read(name) for name in source.namelist()}


def pack(path, entries, root="root/", compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as target:
        for name, content in entries.items():
            target.writestr(root + name, content)
    return path


def edited(archive, path, entry, edit):
    """Writes a copy in which `edit` has changed the JSON of `entry` in place."""
    entries = unpack(archive)
    document = json.loads(entries[entry])
    edit(document)
    return pack(path, entries | {entry: json.dumps(document)})
