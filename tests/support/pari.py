"""PARI/GP, the oracle for numbers past 64 bits."""

import json
import subprocess
from collections.abc import Sequence
from typing import Any

# With recover=0 an error in the script is an exit status, not just a message.
FLAGS = ["--quiet", "--fast", "-D", "recover=0", "-D", "debugmem=0", "-D", "parisizemax=2G"]
# The prime factors of n, rising, with repeats.
FACTORS = "my(f = factor(n)); if(n == 1, [], concat(vector(#f~, i, vector(f[i, 2], j, f[i, 1]))))"


def evaluate(expression: str) -> Any:
    """Its value, which must be an integer or nested vectors of them."""
    script = f"print({expression})\n"
    done = subprocess.run(["gp", *FLAGS], input=script, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"gp exited with {done.returncode}: {done.stderr[-500:]}")
    return json.loads(done.stdout)


def each(expression: str, numbers: Sequence[object]) -> list[Any]:
    """The values of an expression in n."""
    return list(evaluate(f"apply(n -> {expression}, {list(numbers)})"))


def list_primes(lo: int, hi: int) -> list[int]:
    return list(
        evaluate(f"my(found = List()); forprime(p = {lo}, {hi}, listput(found, p)); Vec(found)")
    )


def factor_all(numbers: Sequence[int]) -> list[list[int]]:
    return each(FACTORS, numbers)


def step_in_class(n: int, direction: int, modulus: int, residue: int) -> int | None:
    """The nearest prime of a class above n (direction 1) or below it (-1). It must have many."""
    first = n + direction + direction * (direction * (residue - n - direction) % modulus)
    search = f"while(p > 1 && !ispseudoprime(p), p += {direction * modulus})"
    prime = int(evaluate(f"my(p = {first}); {search}; p"))
    return prime if prime > 1 else None
