"""Encoders for the five formats that gzip reads: gzip, zip, compress, pack and LZH."""

import heapq
import struct
import zlib
from collections import Counter
from collections.abc import Iterator


def deflate(
    data: bytes, level: int = 6, strategy: int = zlib.Z_DEFAULT_STRATEGY
) -> bytes:
    """A raw deflate stream."""
    encoder = zlib.compressobj(level, zlib.DEFLATED, -15, 8, strategy)
    return encoder.compress(data) + encoder.flush()


def gzip(data: bytes, stream: bytes = b"", flags: int = 0, name: bytes = b"") -> bytes:
    """One member, with the optional fields that `flags` announces (RFC 1952)."""
    flags |= 8 if name else 0
    header = struct.pack("<HBBIBB", 0x8B1F, 8, flags, 86_400, 0, 3)
    header += b"\x06\0FL\x02\0ok" if flags & 4 else b""
    header += name + b"\0" if name else b""
    header += b"a comment\0" if flags & 16 else b""
    header += struct.pack("<H", zlib.crc32(header) & 0xFFFF) if flags & 2 else b""
    trailer = struct.pack("<II", zlib.crc32(data), len(data))
    return header + (stream or deflate(data)) + trailer


def zip_entry(data: bytes, method: int = 8, flags: int = 0) -> bytes:
    """One entry of a zip file. gzip never reads the directory that would follow."""
    body = deflate(data) if method == 8 else data
    sums = struct.pack("<III", zlib.crc32(data), len(body), len(data))
    start = b"PK\3\4" + struct.pack("<HHHHH", 20, flags, method, 0, 33)
    if flags & 8:
        return start + bytes(12) + b"\1\0\0\0a" + body + b"PK\7\x08" + sums
    return start + sums + b"\1\0\0\0a" + body


def compress(data: bytes, most_bits: int = 16, clears: bool = False) -> bytes:
    """LZW as in a .Z file; with `clears`, a full table is emptied."""
    singles = {bytes([byte]): byte for byte in range(256)}
    table, width, word = dict(singles), 9, b""
    runs: list[tuple[int, list[int]]] = [(width, [])]
    for byte in data:
        longer = word + bytes([byte])
        if longer in table:
            word = longer
            continue
        runs[-1][1].append(table[word])
        word, free = longer[-1:], len(table) + 1
        if free >> width and width < most_bits:
            width += 1
            runs.append((width, []))
        if not free >> most_bits:
            table[longer] = free
        elif clears:
            runs[-1][1].append(256)
            table, width = dict(singles), 9
            runs.append((width, []))
    runs[-1][1].append(table[word])
    packed = bytes([0x1F, 0x9D, 0x80 | most_bits])
    for index, (width, codes) in enumerate(runs, 1):
        # The width changes only after a whole group of eight codes.
        count = len(codes) if index == len(runs) else -(-len(codes) // 8) * 8
        number = sum(code << width * place for place, code in enumerate(codes))
        packed += number.to_bytes(-(-count * width // 8), "little")
    return packed


def code_lengths(counts: Counter[int]) -> dict[int, int]:
    """Huffman's, for two symbols or more."""
    lengths = dict.fromkeys(counts, 0)
    trees = sorted((count, [symbol]) for symbol, count in counts.items())
    while len(trees) > 1:
        (first, left), (second, right) = heapq.heappop(trees), heapq.heappop(trees)
        for symbol in left + right:
            lengths[symbol] += 1
        heapq.heappush(trees, (first + second, left + right))
    return lengths


def binary(number: int, width: int) -> str:
    """Exactly `width` binary digits."""
    return f"{number:0{width}b}" if width else ""


def to_bytes(bits: str) -> bytes:
    """Binary digits, the first one highest, padded with zeros."""
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big")


def pack(data: bytes) -> bytes:
    """Huffman coding as in a .z file, where inner nodes take a level's lowest codes."""
    end = 256
    counts = Counter(data)
    counts[end] = 0
    lengths = code_lengths(counts)
    depths = range(1, lengths[end] + 1)
    levels = [sorted(s for s in lengths if lengths[s] == depth) for depth in depths]
    codes, nodes = {}, 0
    for depth in reversed(depths):
        nodes //= 2
        for symbol in levels[depth - 1]:
            codes[symbol] = binary(nodes, depth)
            nodes += 1
    sizes = [len(level) for level in levels]
    sizes[-1] -= 2
    symbols = [symbol for level in levels for symbol in level if symbol != end]
    header = struct.pack(">HIB", 0x1F1E, len(data), len(levels)) + bytes(
        sizes + symbols
    )
    return header + to_bytes("".join(codes[symbol] for symbol in [*data, end]))


def canonical(lengths: dict[int, int]) -> dict[int, str]:
    """The codes that lengths stand for: shorter ones first, then by symbol."""
    codes, place = {}, 0
    for length, symbol in sorted((n, symbol) for symbol, n in lengths.items()):
        codes[symbol] = binary(place >> (16 - length), length)
        place += 1 << (16 - length)
    return codes


def lzh_tokens(data: bytes) -> Iterator[tuple[int, int | None]]:
    """Literals, and the codes of match lengths with their distances less one."""
    at = 0
    while at < len(data):
        start, length = -1, 2
        while length < min(256, len(data) - at):
            wanted = data[at : at + length + 1]
            found = data.rfind(wanted, max(0, at - 8000), at + length)
            if found < 0:
                break
            start, length = found, length + 1
        yield (data[at], None) if start < 0 else (253 + length, at - start - 1)
        at += 1 if start < 0 else length


def lzh_small_table(lengths: dict[int, int], width: int, skips: bool) -> str:
    """Code lengths in three bits or unary; with `skips`, a gap's size follows the third."""
    bits = binary(max(lengths) + 1, width)
    for symbol in range(max(lengths) + 1):
        length = lengths.get(symbol, 0)
        bits += binary(length, 3) if length < 7 else "1" * (length - 4) + "0"
        bits += "00" if skips and symbol == 2 else ""
    return bits


def lzh(data: bytes) -> bytes:
    """One block of SCO's compress -H, for data with matches at several distances."""
    tokens = list(lzh_tokens(data))
    lengths = code_lengths(Counter(symbol for symbol, _ in tokens))
    spans = code_lengths(Counter(d.bit_length() for _, d in tokens if d is not None))
    steps: list[tuple[int, str]] = []
    before = -1
    for symbol in sorted(lengths):
        gap, before = symbol - before - 1, symbol
        if gap >= 20:
            steps.append((2, binary(gap - 20, 9)))
        elif 3 <= gap <= 18:
            steps.append((1, binary(gap - 3, 4)))
        else:
            steps += [(0, "")] * gap
        steps.append((lengths[symbol] + 2, ""))
    step_lengths = code_lengths(Counter(step for step, _ in steps))
    step_codes, codes, span_codes = map(canonical, (step_lengths, lengths, spans))

    bits = binary(len(tokens), 16) + lzh_small_table(step_lengths, 5, skips=True)
    bits += binary(before + 1, 9) + "".join(step_codes[s] + more for s, more in steps)
    bits += lzh_small_table(spans, 4, skips=False)
    for symbol, distance in tokens:
        bits += codes[symbol]
        if distance is not None:
            bits += span_codes[distance.bit_length()] + f"{distance:b}"[1:]
    return b"\x1f\xa0" + to_bytes(bits + "0" * 16)
