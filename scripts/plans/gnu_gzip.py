"""Tests of GNU gzip, and the files that they read.

Whatever compresses has -n or -m, so that no file's time reaches an output.
"""

import zlib
from random import Random

from plans import archives
from plans.words import pick, some

PLAIN = "empty one short prose prose table runs noise skewed"
GZ = "empty stored fixed prose runs skewed named fields checked twice padded"
OTHER = "prose.Z small.Z cleared.Z prose.z skewed.z prose.lzh runs.lzh skewed.lzh"
OTHER += " deflated.zip stored.zip streamed.zip"
BAD = "crc.gz length.gz method.gz locked.gz reserved.gz checked.gz garbage.gz block.gz"
BAD += " stored.gz header.gz cut.gz magic.gz locked.zip method.zip two.zip crc.zip"
BAD += " cut.zip bits.Z flags.Z code.Z length.z depth.z leaves.z cut.z"
FLIPPED = {"gz": 10, "lzh": 3, "z": 3, "Z": 2}


def prose(rng: Random, words: int) -> bytes:
    """Lines of words, which repeat at all distances."""
    stock = "the the a of to and in harbour tide lantern rope gull keeper north ferry"
    stock += " waits turns mends slowly grey seven Quay Monday fog, rain. bell; 1908"
    return "".join(
        pick(rng, stock) + rng.choice(" " * 9 + "\n") for _ in range(words)
    ).encode()


def changed(data: bytes, place: int, mask: int) -> bytes:
    """The data with some bits of one byte flipped."""
    copy = bytearray(data)
    copy[place] ^= mask
    return bytes(copy)


def inputs(rng: Random) -> dict[str, bytes]:
    """Plain files, sound and damaged archives, and files to work on in place."""
    short, text = prose(rng, 12), prose(rng, 900)
    runs = b"".join(bytes([rng.randrange(97, 103)]) * n for n in [700, 3, 258, 40] * 3)
    # Counts that grow as Fibonacci's numbers make the longest Huffman codes.
    counts = [1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610]
    letters = [65 + index for index, count in enumerate(counts) for _ in range(count)]
    skewed = bytes(rng.sample(letters, len(letters)))
    rows = (f"{n},{rng.randrange(10**6)},{pick(rng, 'in out')}\r\n" for n in range(200))
    plain = {
        "empty": b"",
        "one": b"x",
        "short": short,
        "prose": text,
        "table": "".join(rows).encode(),
        "runs": runs,
        "noise": rng.randbytes(900),
        "skewed": skewed,
    }
    gzip, deflate, entry = archives.gzip, archives.deflate, archives.zip_entry
    sound = {
        "empty.gz": gzip(b""),
        "stored.gz": gzip(short, deflate(short, 0)),
        "fixed.gz": gzip(text[:600], deflate(text[:600], 6, zlib.Z_FIXED)),
        "prose.gz": gzip(text),
        "runs.gz": gzip(runs * 24),
        "skewed.gz": gzip(skewed, deflate(skewed, 6, zlib.Z_HUFFMAN_ONLY)),
        "named.gz": gzip(short, name=b"old/letter"),
        "fields.gz": gzip(short, flags=4 | 16, name=b"letter"),
        "checked.gz": gzip(short, flags=2 | 4 | 16),
        "twice.gz": gzip(short) + gzip(runs, name=b"second"),
        "padded.gz": gzip(short) + bytes(20),
        "prose.Z": archives.compress(text),
        "small.Z": archives.compress(runs, 12),
        "cleared.Z": archives.compress(text, 10, clears=True),
        "prose.z": archives.pack(text[:900]),
        "skewed.z": archives.pack(skewed),
        "prose.lzh": archives.lzh(text),
        "runs.lzh": archives.lzh(runs * 4),
        "skewed.lzh": archives.lzh(skewed),
        "deflated.zip": entry(text[:900]),
        "stored.zip": entry(short, method=0),
        "streamed.zip": entry(short, flags=8),
    }
    small = gzip(short)
    bad = {
        "crc.gz": changed(small, -6, 1),
        "length.gz": changed(small, -4, 1),
        "method.gz": changed(small, 2, 1),
        "locked.gz": changed(small, 3, 32),
        "reserved.gz": changed(small, 3, 64),
        "checked.gz": changed(sound["checked.gz"], 9, 1),
        "garbage.gz": small + b"the end",
        "block.gz": gzip(short, b"\7"),
        "stored.gz": changed(sound["stored.gz"], 13, 1),
        "header.gz": small[:6],
        "cut.gz": sound["prose.gz"][:300],
        "magic.gz": short,
        "locked.zip": entry(short, flags=1),
        "method.zip": entry(short, method=12),
        "two.zip": entry(short) * 2,
        "crc.zip": changed(entry(short), 14, 1),
        "cut.zip": sound["stored.zip"][:50],
        "bits.Z": changed(sound["small.Z"], 2, 16),
        "flags.Z": changed(sound["small.Z"], 2, 32),
        "code.Z": changed(sound["small.Z"], 5, 255),
        "length.z": changed(sound["skewed.z"], 5, 1),
        "depth.z": changed(sound["skewed.z"], 6, 64),
        "leaves.z": changed(sound["skewed.z"], 7, 8),
        "cut.z": sound["skewed.z"][:90],
    }
    for kind, count in FLIPPED.items():
        whole = sound[f"prose.{kind}"]
        for n in range(count):
            place = rng.randrange(10, 50)
            bad[f"flip{n}.{kind}"] = changed(whole, place, 1 << rng.randrange(8))
    work = {
        "note": text[:300],
        "both": short,
        "both.gz": gzip(runs),
        "letter.gz": gzip(text[:200], name=b"note"),
        "pack.tgz": small,
        "tree/leaf": short,
        "tree/deep/bud.gz": small,
    }
    folders = {"plain": plain, "sound": sound, "bad": bad, "work": work}
    return {f"{f}/{name}": data for f in folders for name, data in folders[f].items()}


def level(rng: Random) -> str:
    """One of the ways to choose a level."""
    return pick(rng, "-1 -2 -3 -4 -5 -6 -7 -8 -9 --fast --best")


def chatter(rng: Random) -> list[str]:
    """Options that say more or less."""
    return some(
        rng, (0.22, pick(rng, "-v -v --verbose")), (0.1, pick(rng, "-q --quiet"))
    )


def archive(rng: Random) -> str:
    """A sound or damaged file of any format."""
    kind = pick(rng, "gz gz gz lzh z Z")
    return rng.choices(
        [
            f"sound/{pick(rng, GZ)}.gz",
            f"sound/{pick(rng, OTHER)}",
            f"bad/{pick(rng, BAD)}",
            f"bad/flip{rng.randrange(FLIPPED[kind])}.{kind}",
        ],
        [28, 28, 30, 14],
    )[0]


def operands(rng: Random, first: str, second: str) -> list[str]:
    """One file, two, or standard input."""
    forms = [[first], [first, second], [f"< {first}"], ["-", f"< {first}"]]
    return rng.choices(forms, [60, 12, 24, 4])[0]


def compressing(rng: Random) -> list[str]:
    """To standard output."""
    options = some(rng, (0.8, level(rng)), (0.15, "--rsyncable"), (0.04, "-a"))
    files = operands(rng, f"plain/{pick(rng, PLAIN)}", f"plain/{pick(rng, PLAIN)}")
    return [pick(rng, "-cn -cn -cm"), *options, *chatter(rng), *files]


def expanding(rng: Random) -> list[str]:
    """To standard output, or only as a check."""
    mode = rng.choices(["-dc", "-t", "-dcf", "--decompress --stdout"], [11, 5, 3, 1])[0]
    is_plain = rng.random() < (0.3 if mode == "-dcf" else 0.03)
    first = f"plain/{pick(rng, PLAIN)}" if is_plain else archive(rng)
    options = some(rng, (0.12, "-N")) + chatter(rng)
    return [mode, *options, *operands(rng, first, archive(rng))]


def listing(rng: Random) -> list[str]:
    """A verbose list shows a time, so it takes the one in a sound header."""
    if rng.random() < 0.35:
        names = rng.sample(GZ.split()[:-2], rng.randint(1, 3))
        return ["-lvN", *(f"sound/{name}.gz" for name in names)]
    options = some(rng, (0.2, "-q"), (0.2, "-N"))
    return [
        pick(rng, "-l --list"),
        *options,
        *operands(rng, archive(rng), archive(rng)),
    ]


def in_place(rng: Random) -> list[str]:
    """On the files in work/, which the manifest compares."""
    options = chatter(rng) + some(
        rng, (0.25, "-k"), (0.25, "-f"), (0.15, "-S .x"), (0.05, "--synchronous")
    )
    if rng.random() < 0.5:
        mode, names = pick(rng, "-n -m"), "note note note both letter.gz tree absent"
    else:
        mode = pick(rng, "-d -d -dN")
        names = "letter.gz letter both.gz pack.tgz note tree absent absent.gz"
    name = pick(rng, names)
    # A folder is listed in the file system's order, so nothing may be said of its files.
    if name == "tree" and rng.random() < 0.75:
        options = ["-rq", *some(rng, (0.3, "-k"))]
    return [mode, *options, f"work/{name}"]


def misused(rng: Random) -> list[str]:
    """Help, and options that are wrong."""
    return [
        rng.choice(
            ["-h", "--help", "-V", "-L", "-x", "--bogus", "-Z", "-b 12 -dc", "-b x"]
            + ["-S ''", "-S " + "x" * 31, "---presume-input-tty -d", "-cn -S", "-H"]
        ),
        *some(rng, (0.4, "< sound/stored.gz")),
    ]


def in_shell(rng: Random) -> list[str]:
    """What an argument line cannot set up: pipes, links, modes, variables, large data."""
    force = " ".join(["-n", *some(rng, (0.4, "-f"), (0.3, "-v"))])
    large = rng.choice(["seq 16000", "yes harbour | head -c 90000", "seq -w 9000"])
    rsync = "".join(some(rng, (0.3, " --rsyncable")))
    variable = rng.choice(["-1", "-9 -v", "--best", "-d", "file", "--rsyncable", " "])
    commands = [
        f"{large} | gzip -n {level(rng)}{rsync} | cksum",
        f"{large} | gzip -n {level(rng)} > big.gz; gzip -dc big.gz | cksum",
        f"cat {archive(rng)} | gzip {pick(rng, '-d -l -t -df')}",
        f"GZIP='{variable}' gzip -cn plain/short",
        f"ln work/note work/twin; gzip {force} work/note",
        f"ln -s note work/link; gzip {force} work/link; ls work",
        (
            f"chmod {pick(rng, '640 4755 2755 1644')} work/note; gzip {force} work/note;"
            " stat -c '%a %n' work/note*"
        ),
        f"mkfifo work/pipe; gzip {pick(rng, '-n -d')} work/pipe",
        f"gzip {pick(rng, '-cn -dc')} sound/prose.gz > /dev/full",
        f"echo {pick(rng, 'y n')} | gzip ---presume-input-tty -n work/both",
        f"cp bad/{pick(rng, 'crc cut block')}.gz work/note.gz; gzip -df work/note.gz",
        (
            f"long=$(printf %0{pick(rng, '250d.tar 254d 250d.a.b')} 7); cp plain/one $long;"
            " gzip -n $long; ls | cut -c 240-"
        ),
        f"gzip {pick(rng, '-n -d')} $(printf %0{pick(rng, '1021 1022 1030')}d 7)",
        f"gzip ---presume-input-tty {pick(rng, '-d -dq -df -t')} < sound/stored.gz",
    ]
    return ["$", rng.choices(commands, [4, 2, 2, 4, 1, 1, 3, 1, 1, 1, 1, 3, 1, 1])[0]]


def test(rng: Random) -> str:
    """One line of the plan."""
    kinds = [compressing, expanding, listing, in_place, misused, in_shell]
    return " ".join(rng.choices(kinds, [20, 42, 9, 17, 5, 10])[0](rng))
