"""Tests of GNU sed, and the files that they read."""

from random import Random

from plans.words import here_string, pick, quote, some

WORDS = "tide rope gull Ferry keeper north fog bell aa abab 7 42 1908 x-ray a.b end."
TEXTS = "log log log list list poem poem open single empty wide"

# These mean the same as basic and as extended expressions.
COMMON = r"""
    tide e o ^ $ . ^$ .* ^. .$ [0-9] [^a-m] a* ^# [[:upper:]] [[:space:]] []x] [a\]] \. \n \t
    \w* \bf \<. e\> \W \s \` \' \x65 \o157 \d097 [[.a.]] [[=e=]] [^]/] \cI \x2e \r
"""
# Each is a basic expression and its extended form. Those in GROUPED capture.
REGEXES = [
    *[(same, same) for same in COMMON.split()],
    (r"[0-9]\+", "[0-9]+"),
    (r"l\{2\}", "l{2}"),
    (r"fog\|bell", "fog|bell"),
    (r"^ro\?pe", "^ro?pe"),
]
GROUPED = [
    (r"\(.\)\1", r"(.)\1"),
    (r"\(\w\+\) \(\w\+\)", r"(\w+) (\w+)"),
    (r"^\([a-z]*\)", "^([a-z]*)"),
    (r"\(ab\)*\(.\)$", "(ab)*(.)$"),
]
MISTAKES = r"""
    s/a/b  s/a  s/a/b/x  s/a/b/gg  s/a/b/pp  s/a/b/0  s/a/b/2g3  s/a/\3/  s/\(/x/  s/[/x/
    s/[:alpha:]/x/  s//x/  s/a/b/w  s/a/\c  s/\c\d/x/  y/ab/c/  y/a/b  y/a/b/g  k  {p  p}  }
    1}  1,2q  0p  0,3p  1,p  ,2p  +1p  ~2p  1!!p  1  /a  /a/,/b  //Ip  1:a  :  1#x  bnowhere
    a  i  1,2=;pq  r  w/absent/x  v9.0  l;dx  $!{$!{p}  /x\{2,1\}/p  1,2Q  s/a/b/;;n3  \,a
"""
SCRIPTS = {
    "reverse": "#n\nG\nh\n$ {\n  s/\\n$//\n  p\n}\n",
    "join": ": more\n$! {\n  N\n  b more\n}\ns/\\n/, /g  # one line\n",
    "commas": ":again\ns/\\([0-9]\\)\\([0-9]\\{3\\}\\)\\b/\\1,\\2/\nt again\n",
    "unique": "$!N\n/^\\(.*\\)\\n\\1$/!P\nD\n",
    "frame": "1i\\\n  top\\\n\\tsecond\n$a\\\nbottom\n2,3c\\\ngone\n",
    "split": "s/ /\\\n/2\ny/\\n\\\\/|-/\n",
    "broken": "p\n\n2 {\n  s/a/b\n}\n",
    "unended": "$a\\",
}


def lines(rng: Random, count: int, most: int) -> str:
    """Some lines of up to `most` words."""
    return "".join(
        " ".join(pick(rng, WORDS) for _ in range(rng.randint(0, most))) + "\n"
        for _ in range(count)
    )


def inputs(rng: Random) -> dict[str, bytes]:
    """Texts, scripts, and two files to edit in place."""
    texts = {
        "log": "# watch\n" + lines(rng, 11, 4),
        "list": "rope\nrope\nbell\n\n1234567\ntide\ntide\nfog\n",
        "poem": "The tide came in,\n\tthe Ferry left;\n\nno bell \\ no gull.\r\n",
        "open": lines(rng, 3, 3) + "no newline",
        "single": "one tide, one rope\n",
        "empty": "",
        "wide": "harbour " * 24 + "\a\b\f\v\x01\n" + lines(rng, 2, 2),
        "records": "tide\nrope\0fog 42\0\0bell\nend",
        "accents": "café Ångström\nÉté naïve ß\n",
        "first": lines(rng, 5, 3),
        "second": lines(rng, 3, 3) + "tide",
    }
    files = {name: text.encode() for name, text in texts.items()}
    files["accents"] += b"torn \xc3 byte\n"
    return files | {f"{name}.sed": text.encode() for name, text in SCRIPTS.items()}


def address(rng: Random, extended: bool, single: bool) -> str:
    """None, one or, unless `single`, two."""

    def match() -> str:
        regex = rng.choice(REGEXES)[extended]
        form = f"\\%{regex}%" if rng.random() < 0.12 else f"/{regex}/"
        return form + pick(rng, "I M") * (rng.random() < 0.15)

    def one() -> str:
        return rng.choice([match(), pick(rng, "1 2 2 3 5 $ $ 1~2 0~3 2~0")])

    last = rng.choice([one(), one(), pick(rng, "+1 +2 +0 ~2 ~4 ~0")])
    forms = ["", one(), f"{one()},{last}", f"0,{match()}"]
    chosen = rng.choices(forms, [45, 32, 0, 0] if single else [45, 32, 20, 3])[0]
    return chosen + "!" * (bool(chosen) and rng.random() < 0.15)


def substitution(rng: Random, extended: bool) -> str:
    """An s command."""
    grouped = rng.random() < 0.3
    regex = rng.choice(GROUPED if grouped else REGEXES)[extended]
    parts = r"X X - & <&> \n \t \& \\ \U& \L& \u& \l& \Ua\Eb \x26 \d065 \0 \/"
    parts += r" \1 \1 \1 [\1] \u\1 \U\1\E! \L\u\1 \l\U\1" * grouped
    replacement = "".join(pick(rng, parts) for _ in range(rng.choice([0, 1, 1, 1, 2])))
    flags = some(
        rng, (0.15, pick(rng, "2 3")), (0.35, "g"), (0.15, "p"), (0.1, "I"), (0.08, "M")
    ) + some(rng, (0.06, "w " + pick(rng, "out /dev/stdout")))
    mark = pick(rng, "/ / / / , @")
    return mark.join(["s", regex, replacement, "".join(flags)])


def command(rng: Random, extended: bool) -> list[str]:
    """One command, as the pieces that -e or a newline must part."""
    text = rng.choice([" note", "\\\n  two\\\nlines", "\\one\\ttab", "\\\nplain"])
    simple = pick(rng, "p p d d n N N D P g G h H x z = F l l l5 l1")
    file = pick(rng, "single list empty absent /dev/stdin")
    bodies = [
        substitution(rng, extended),
        simple,
        pick(rng, "a i c") + text,
        pick(rng, r"y/abe/ABE/ y/\n\t/_>/ y,o\,,0;, y/\\e/|3/"),
        pick(rng, "q Q q5 Q3"),
        f"{pick(rng, 'r R')} {file}",
        f"{pick(rng, 'w W')} {pick(rng, 'out out /dev/stdout /dev/stderr')}",
        pick(rng, "N;P;D H;$!d;x h;G x;G $!N;l n;d N;N;s/^/>/Mg /e/s//E/ v4.2"),
    ]
    body = rng.choices(bodies, [30, 26, 11, 5, 5, 7, 5, 11])[0]
    where = address(rng, extended, single=body[0] in "qQ")
    jump = pick(rng, "b t T")
    forms = [
        [where + body if body[0] not in "$/" else body],
        [where + "{", body, "}"],
        [substitution(rng, extended), f"{where}{jump} end", body, ":end"],
        [where + jump, body],
    ]
    return rng.choices(forms, [80, 10, 6, 4])[0]


def editing(rng: Random) -> list[str]:
    """A script of a command or two, with options and files."""
    extended = rng.random() < 0.25
    pieces = [
        p for _ in range(rng.choice([1, 1, 1, 2])) for p in command(rng, extended)
    ]
    words = some(
        rng,
        (extended, pick(rng, "-E -E -r")),
        (0.22, pick(rng, "-n -n --quiet")),
        (0.11, "--debug"),
        (0.07, "--posix"),
        (0.07, "-s"),
        (0.07, "-z"),
        (0.04, "-u"),
        (0.04, "-l " + pick(rng, "0 1 12")),
        (0.02, "--sandbox"),
    )
    if rng.random() < 0.3:
        words += [f"-e {quote(piece)}" for piece in pieces]
    else:
        words.append(quote("\n".join(pieces)))
    text = "records" if "-z" in words else pick(rng, TEXTS)
    in_place = pick(rng, "-i -i -i.bak '--in-place=old_*'")
    operands = [
        [text],
        [text, pick(rng, f"{TEXTS} absent . -")],
        [f"< {text}"],
        [here_string(lines(rng, 3, 3).rstrip("\n"))],
        [in_place, "first", *some(rng, (0.4, "second"), (0.1, "."))],
    ]
    return words + rng.choices(operands, [50, 18, 10, 10, 12])[0]


def from_file(rng: Random) -> list[str]:
    """A script in a file."""
    script = f"{rng.choice(list(SCRIPTS))}.sed"
    source = rng.choices([f"-f {script}", f"-f - < {script}"], [5, 1])[0]
    options = some(rng, (0.2, "--debug"), (0.1, "--posix"), (0.15, "-s"))
    return [*options, source, pick(rng, TEXTS), *some(rng, (0.3, "list"))]


def mistaken(rng: Random) -> list[str]:
    """A script or an option that is wrong, or a call for help."""
    if rng.random() < 0.15:
        calls = ["--help", "--version", "-n", "-k", "-f absent", "-i p", "-b p single"]
        return [rng.choice([*calls, "-i p absent", "-i p /dev/null", "-l x l wide"])]
    return [*some(rng, (0.1, "--posix")), quote(pick(rng, MISTAKES)), "list"]


def in_shell(rng: Random) -> list[str]:
    """What an argument line cannot set up: locales, variables, links, pipes, commands."""
    wide = r"y/éÅa/eAä/ s/.*/\U&/ s/\w\+/\u&/g s/É./\L&/ s/./<&>/4 l s/[é]/e/g"
    wide += r" y/é/ab/ s/x*/-/g s/.*/\L\u&/ séaébé /ß$/d y/\n/é/"
    debug = "--debug " * (rng.random() < 0.15)
    anything = quote(substitution(rng, extended=False))
    runs = ["1e echo first", "s/.*/echo &/e", "s/.*/echo &/;e", "s/one/echo 1/pe"]
    follow = "--follow-symlinks " * (rng.random() < 0.7)
    commands = [
        f"LC_ALL=C.UTF-8 sed {debug}{quote(pick(rng, wide))} accents",
        f"POSIXLY_CORRECT=1 sed {rng.choice([anything, 'N', 'n'])} {pick(rng, TEXTS)}",
        f"COLS={pick(rng, '1 20')} sed -n l wide",
        f"sed {debug}{quote(rng.choice(runs))} single",
        (
            f"ln -s {pick(rng, 'first ./first absent')} link; sed {follow}-i 1d link;"
            " stat -c %F link"
        ),
        f"cat list | (sed {pick(rng, '-u -n')} 2q; cat)",
        f"sed {rng.choice(['p', '-u p'])} log > /dev/full",
    ]
    return ["$", rng.choices(commands, [10, 3, 1, 3, 3, 1, 1])[0]]


def test(rng: Random) -> str:
    """One line of the plan."""
    kinds = [editing, from_file, mistaken, in_shell]
    return " ".join(rng.choices(kinds, [70, 6, 16, 8])[0](rng))
