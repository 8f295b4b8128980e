"""Seeded ways to damage text files and saved agents."""

import copy
import inspect
import io
import json
import zipfile

import numpy as np

PIECES = (
    *("", " ", "\n", "\r", "\t", ",", ";", "|", '"', "'", "\0", "\ufeff", "é", "２", "²", "٣", "-"),
    *("+", ":", ".", "/", "#", "S", "A", "0", "9" * 25, "1e999", "nan", "24:00", "T", "Z", " PM"),
    *("+99:99", " - ", "0001", "2199", "9999", "Total", "(", "%", "\n" * 40, "," * 40, "x" * 400),
)
VALUES = (
    *(None, True, -1, 0, 1, 2, 1000, 10**6, 10**9, 2**62, 10**30, 0.5, -1e300, 1e300, "", "x"),
    *([], {}, [10**5, 10**5], {"$": "float", "value": "nan"}),
)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def damaged_text(text, rng):
    """Return the bytes of a text after a few edits to its characters, lines or every line."""
    for _ in range(rng.integers(1, 4)):
        lines, piece = text.split("\n"), pick(rng, PIECES)
        at, row = int(len(text) * rng.random() ** 2), rng.integers(len(lines))
        match rng.integers(7):
            case 0 | 1:
                text = text[:at] + piece + text[at + rng.integers(6) :]
            case 2:
                text = text.replace(text[at : at + rng.integers(1, 4)] or "?", piece[:30], 500)
            case 3:
                text = text[:at] if rng.random() < 0.7 else text[at:]
            case 4:
                text = "\n".join(
                    [*lines[:row], *[pick(rng, lines)] * rng.integers(9), *lines[row:]]
                )
            case 5:
                text = "\n".join(lines[:1] + lines[1 :: pick(rng, (-1, 2, 7, 24))])
            case 6:
                column = rng.integers(len(lines[row]) + 1)
                text = "\n".join(line[:column] + piece[:30] + line[column + 1 :] for line in lines)
    return text.encode(pick(rng, ("utf-8",) * 6 + ("utf-16", "cp1252")), "replace")


def damaged_array(array, rng):
    """Return an array with other entries, another shape or another type, and what was done."""
    if array.size and array.dtype.kind in "iuf" and rng.random() < 0.8:
        array, where = array.copy(), pick(rng, (slice(None), 0, -1, rng.integers(array.size)))
        near = -2, -1, 0, 1, array.max() + 1.0, array.size, len(np.atleast_1d(array))
        far = (np.inf, -np.inf, np.nan, 1e30, -1e30) if array.dtype.kind == "f" else (2**31 - 1,)
        value = pick(rng, (*near, *far, 10**6, -(10**6), 2**62))
        with np.errstate(all="ignore"):
            array.flat[where] = np.array(value).astype(array.dtype)
        return array, f"[{where}] = {value}"
    rows = np.atleast_1d(array)
    forms = rows[:0], rows[:1], rows[:-1], np.concatenate([rows, rows]), rows.T, rows[None]
    other = pick(rng, (*forms, np.zeros(rows.shape, pick(rng, ("i1", ">i8", "f4", "?", "U1")))))
    return other, f"as {other.dtype}{other.shape}"


class SavedAgent:
    """The members of a saved agent, from which damaged copies are written."""

    def __init__(self, path, cls):
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.manifest = json.loads(self.members["manifest.json"])
        places = list(_places(self.manifest))
        options = list(inspect.signature(cls.__init__).parameters)[2:]
        arrays = [path for path, value in places if _is_array(value)]
        self.groups = (
            [("settings", name) for name in options],
            [path for path, _ in places if path[0].endswith("space") or path[0] == "settings"],
            [path for path, _ in places if path[0] == "state"],
            [path for path, _ in places],
            *[arrays, [path for path in arrays if path[0] == "state"] or arrays] * 2,
        )

    def write_damaged(self, target, rng):
        """Write a copy with one value changed, and return what was done."""
        manifest, members = copy.deepcopy(self.manifest), dict(self.members)
        holder, path = manifest, pick(rng, pick(rng, self.groups))
        for key in path[:-1]:
            holder = holder[key]
        old = holder.get(path[-1]) if isinstance(holder, dict) else holder[path[-1]]
        if _is_array(old) and rng.random() < 0.95:
            if old["$"] == "small":
                dtype, shape, entries = old["value"]
                entries = [float(x["value"]) if isinstance(x, dict) else x for x in entries]
                array = np.array(entries, dtype).reshape(shape["value"])
            else:
                array = np.load(io.BytesIO(members[f"{old['value']}.npy"]))
            array, change = damaged_array(array, rng)
            np.save(output := io.BytesIO(), array)
            members["-1.npy"], holder[path[-1]] = output.getvalue(), {"$": "array", "value": -1}
        else:
            change = holder[path[-1]] = pick(rng, VALUES)
        members["manifest.json"] = json.dumps(manifest)
        with zipfile.ZipFile(target, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return f"{'.'.join(map(str, path))}: {change}"


def _is_array(value):
    return isinstance(value, dict) and value.get("$") in ("array", "small")


def _places(value, path=()):
    """Yield the path and value of everything in a manifest, and the first few of a list."""
    if isinstance(value, dict | list) and not _is_array(value):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value[:6]):
            if key != "$":
                yield (*path, key), item
                yield from _places(item, (*path, key))
