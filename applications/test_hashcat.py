"""hashcat finds a password from hashes that other libraries have made, and passes its self-test on the way."""

import hashlib
import hmac
import struct
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import bcrypt
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from programs import run

PASSWORD = b"sandhill37"


def sha512_crypt(_: Path) -> str:
    return run("openssl", "passwd", "-6", "-salt", "wetlands", PASSWORD.decode()).decode().strip()


def pdf(_: Path) -> str:
    """The user password of a PDF with encryption of revision 6."""
    salt = bytes(range(8))
    key, rounds, last = hashlib.sha256(PASSWORD + salt).digest(), 0, 0
    while rounds < 64 or last > rounds - 32:
        block = Cipher(algorithms.AES(key[:16]), modes.CBC(key[16:32])).encryptor().update((PASSWORD + key) * 64)
        key = hashlib.new(["sha256", "sha384", "sha512"][sum(block[:16]) % 3], block).digest()
        rounds, last = rounds + 1, block[-1]
    user = (key[:32] + salt).ljust(127, b"\0")
    return f"$pdf$5*6*256*-1028*1*16*{'11' * 16}*127*{user.hex()}*127*{'00' * 127}*32*{'00' * 32}*32*{'00' * 32}"


def pkzip(folder: Path) -> str:
    text, archive = folder / "squares.txt", folder / "squares.zip"
    text.write_text("".join(f"{number} squared is {number**2}\n" for number in range(200)))
    run("zip", "-qjX", "-P", PASSWORD.decode(), archive, text)
    with zipfile.ZipFile(archive) as opened:
        (member,) = opened.infolist()
    contents = archive.read_bytes()
    (time,) = struct.unpack_from("<H", contents, 10)
    start, size = 30 + len(member.filename), member.compress_size
    sizes = f"{size:x}*{member.file_size:x}*{member.CRC:08x}*0*{start:x}*8*{size:x}"
    return f"$pkzip2$1*1*2*0*{sizes}*{member.CRC >> 16:04x}*{time:04x}*{contents[start : start + size].hex()}*$/pkzip2$"


def wpa(_: Path) -> str:
    network, access_point, station = b"marsh", bytes(range(2, 8)), bytes(range(10, 16))
    key = hashlib.pbkdf2_hmac("sha1", PASSWORD, network, 4096, 32)
    identifier = hmac.digest(key, b"PMK Name" + access_point + station, "sha1")[:16]
    return f"WPA*01*{identifier.hex()}*{access_point.hex()}*{station.hex()}*{network.hex()}***"


HASHES: dict[int, Callable[[Path], str]] = {
    0: lambda _: hashlib.md5(PASSWORD).hexdigest(),
    100: lambda _: hashlib.sha1(PASSWORD).hexdigest(),
    1400: lambda _: hashlib.sha256(PASSWORD).hexdigest(),
    1700: lambda _: hashlib.sha512(PASSWORD).hexdigest(),
    1800: sha512_crypt,
    3200: lambda _: bcrypt.hashpw(PASSWORD, bcrypt.gensalt(5)).decode(),
    10700: pdf,
    17200: pkzip,
    22000: wpa,
}


def crack(folder: Path, mode: int, *attack: str | Path) -> None:
    hashes, found = folder / "hashes", folder / "found"
    hashes.write_text(HASHES[mode](folder) + "\n")
    options = ["--opencl-device-types=1", "--potfile-disable", "--restore-disable", "--logfile-disable"]
    said = run("hashcat", f"--hash-type={mode}", *options, "--outfile", found, "--outfile-format=2", hashes, *attack)
    assert b"self-test failed" not in said
    assert found.read_bytes().split() == [PASSWORD]


@pytest.mark.parametrize("mode", [pytest.param(mode, marks=[pytest.mark.quick] * (mode == 0)) for mode in HASHES])
def test_mask(tmp_path: Path, mode: int) -> None:
    crack(tmp_path, mode, "--attack-mode=3", "?landhill3?d")


@pytest.mark.parametrize("mode", [0, 100, 1400, 1700, 1800, 10700])
def test_mask_with_optimised_kernels(tmp_path: Path, mode: int) -> None:
    crack(tmp_path, mode, "--attack-mode=3", "--optimized-kernel-enable", "?landhill3?d")


def test_words_with_rules(tmp_path: Path) -> None:
    words, rules = tmp_path / "words", tmp_path / "rules"
    words.write_text("".join(f"{number}LLIHDNAS\n" for number in range(1000)))
    rules.write_text(":\nc\nd\nr l $7\n")
    crack(tmp_path, 0, words, "--rules-file", rules)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        test_mask(Path(scratch), int(sys.argv[1]))
