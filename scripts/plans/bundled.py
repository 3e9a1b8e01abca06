"""Tests of the bundled subjects. They favour boundary values and mix in bad input."""

from datetime import date, timedelta
from random import Random

from plans.words import here_string, pick, some


def ledger(rng: Random) -> str:
    """Open a few accounts, then use them."""
    names = "abcde"[: rng.choices([0, 1, 2, 3, 5], [2, 52, 41, 4, 1])[0]]

    def amount() -> str:
        cents = f"{rng.randrange(300)}.{rng.randrange(100)}"
        return pick(
            rng, f"0 20 50 100 100 200 300 500 500 700 1000 2000 {cents} {cents}"
        )

    def name() -> str:
        known = names and rng.random() < 0.94
        return rng.choice(names) if known else pick(rng, "z z cash profit")

    def command(verb: str) -> str:
        pair = (
            rng.sample(names, 2)
            if names[1:] and rng.random() < 0.85
            else [name(), name()]
        )
        fields = {
            "in": [name(), amount()],
            "out": [name(), amount()],
            "pay": [*pair, amount()],
            "month": [pick(rng, "1 1 1 2 3 6 12")],
            "undo": [],
        }
        return ":".join([verb, *fields.get(verb, [name()])])

    words = [f"open:{n}:{pick(rng, 'basic saver gold')}:{amount()}" for n in names]
    verbs = "in out out out month month freeze close undo show" + " pay" * 8 * (
        len(names) > 1
    )
    words += [command(pick(rng, verbs)) for _ in range(rng.randint(1, 5))]
    if (
        names and rng.random() < 0.06
    ):  # use up the free withdrawals, then start a new month
        words += ["out:a:20"] * rng.randint(1, 4) + ["month:1", f"out:a:{amount()}"]
    if rng.random() < 0.04:  # try to reverse an entry too late
        words += [command(pick(rng, "month month close")), "undo"]
    if rng.random() < 0.09:
        bad = "in:a:1.234 in:a:-5 out:a:100000 in:a month:0 month:13 month:x audit"
        bad += " open:a:gold:9 open:cash:gold:9 open:f:loan:9 open:g:Gold:50"
        words.insert(rng.randint(0, len(words)), pick(rng, bad))
    return " ".join(words)


def calendar(rng: Random) -> str:
    """Run up to three commands on dates near month ends and holidays."""
    recent = range(1970, 2060)

    def command() -> str:
        year = rng.choice(
            [1900, 2000, 2024, rng.randint(1601, 2390), *rng.sample(recent, 4)]
        )
        month, day = rng.choice(
            [(1, 1), (3, 1), (4, 1), (4, 15), (6, 1), (7, 14), (12, 25)]
        )
        start = date(year, month, day) + timedelta(
            rng.choice([-3, -2, -1, -1, 0, 0, 1])
        )
        if rng.random() < 0.35:
            start += timedelta(rng.randrange(365))
        later = start + timedelta(
            rng.choice([-1, 0, 365, 1461, *rng.sample(range(4000), 5)])
        )
        soon = start + timedelta(rng.randint(-2, 30))
        region = pick(rng, "north south east")
        count = rng.randint(-12, 20)
        rule = pick(rng, "weekly monthly yearly nth")
        return rng.choice(
            [
                f"info {start}",
                f"add {start} {count} {pick(rng, 'days weeks months months years')}",
                f"age {start} {later}",
                f"holidays {year} {region}",
                f"work {start} {count} {region}",
                f"count {start} {soon} {region}",
                f"roll {start} {pick(rng, 'next previous modified modified')} {region}",
                f"repeat {start} {rule} {rng.randint(1, 6)}",
                f"grid {start} {region}",
            ]
        )

    words = " ".join(command() for _ in range(rng.choice([1, 1, 2, 2, 3]))).split()
    if rng.random() < 0.1:
        bad = "2023-02-29 2024-04-31 2024-13-01 2024-00-10 2024-01-00"
        bad += " 1599-12-31 2401-01-01 west 1000 3x"
        words[rng.choice([1, -1, -1])] = pick(rng, bad)
    return " ".join(words[:-1] if rng.random() < 0.02 else words)


def router(rng: Random) -> str:
    """Ask one question about a random, mostly connected map."""
    towns = rng.sample("ABCDEFGH", rng.randint(2, 6))
    pairs = [[town, rng.choice(towns[:i])] for i, town in enumerate(towns) if i]
    pairs += [
        rng.sample(towns, 2)
        for _ in range(rng.choices([0, 1, 2, 11], [30, 40, 29, 1])[0])
    ]
    marks = [
        "",
        "",
        *rng.sample(["", "m", "m", "t", "mt", "f", "l", "u", "u", "tf"], 3),
    ]
    lengths = "5 10 10 20 20 30 7 45 60 90"
    roads = [
        f"{a}{rng.choice('----->')}{b}{pick(rng, lengths)}{rng.choice(marks)}"
        for a, b in pairs
    ]
    if rng.random() < 0.05:
        roads.append(pick(rng, "A-A5 A-B0 A-B501 A=B5 A-B A-Z5 1-B5 A-B5x A-B5fm"))
    words = some(
        rng,
        (0.4, "-v " + pick(rng, "car truck truck bike bike")),
        (0.5, "-t " + pick(rng, "0 4 5 6 7 8 9 15 16 18 19 21 22 23")),
        (0.1, "-x " + rng.choice(towns)),
        (0.12, "-n"),
        (0.25, "-s"),
    )
    route = "route " + "".join(rng.sample(towns, min(len(towns), rng.randint(2, 3))))
    reach = f"reach {rng.choice(towns)} {pick(rng, '10 20 30 60 120')}"
    words += rng.choices([route, reach, "plough", "weak"], [5, 2, 1.5, 1.5])
    if rng.random() < 0.06:
        bad = ["-v bus", "-v van", "-v Car", "-t 24", "-t 7h", "-x Z", "-q", "tour"]
        words.insert(0, rng.choice(bad))
    return " ".join([*words, here_string(" ".join(roads))])


def reflow(rng: Random) -> str:
    """Lay out a few blocks of text."""

    def text(most: int) -> str:
        words = "a I of to in we the and fox sea ran old map tide. go! why? J. end. so,"
        words += " 42 river mother washing teacher anyway yellow harbour well-known"
        words += " far-off lighthouse mystery beyond canyon slowly"
        return " ".join(pick(rng, words) for _ in range(rng.randint(1, most)))

    def row() -> str:
        cells = "id tea cost 7 42 -3 +1 2.5 4x - a grandmothers"
        count = rng.choices([1, 2, 3, 5], [20, 55, 23, 2])[0]
        return "".join("|" + pick(rng, cells) for _ in range(count)) + rng.choice(
            ["|", ""]
        )

    def block() -> list[str]:
        marker = pick(rng, "- + + >")
        blocks = [
            [text(10)],
            [f"{marker} {text(4)}" for _ in range(rng.randint(1, 2))],
            [f"+ {text(2)}", rng.choice(["", "---", text(2)]), f"+ {text(2)}"],
            [f"{pick(rng, '# ##')} {text(3)}"],
            [row() for _ in range(rng.choices([1, 2, 3, 5], [25, 50, 21, 4])[0])],
            [f"\t{text(2)}\t{text(1)}"],
            [rng.choice(["", "", "---"])],
            [rng.choice(["### deep", "#tight", "long " * 26])],
        ]
        return rng.choices(blocks, [36, 22, 3, 9, 14, 6, 10, 1])[0]

    words = some(
        rng,
        (0.7, "-w" + pick(rng, "8 9 10 12 14 16 30")),
        (0.5, "-a" + pick(rng, "l r c j j")),
        (0.16, "-p" + pick(rng, "1 2 3 4")),
        (0.35, "-h"),
        (0.15, "-n"),
        (0.3, "-s"),
        (0.04, pick(rng, "-w7 -w73 -w9x -p0 -ax -a -q")),
    )
    lines = [line for _ in range(rng.randint(1, 4)) for line in block()]
    return " ".join([*words, here_string("\n".join(lines))])
