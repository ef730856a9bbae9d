#!/usr/bin/env python3
"""Derives the constants of the math builtins. It needs mpmath and numpy, and takes some seconds.

    scripts/coefficients.py > src/builtins/math/coefficients.rs && cargo fmt

Each polynomial is a weighted minimax fit. Its coefficients are rounded to the target type from the lowest up, and
the rest are fitted again after each rounding, so that they make up for it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]
import numpy as np

mp.mp.prec = 200
Real = Any  # mpmath has no annotations.
Function = Callable[[Real], Real]
PRECISIONS = {"float": 24, "double": 53}
SAMPLES = 400
LAWSON_ROUNDS = 150


@dataclass(frozen=True)
class Fit:
    """A polynomial P that approximates `target`, where an error in P counts `weight` times in the final result."""

    name: str
    formula: str
    interval: tuple[Real, Real]
    target: Function
    weight: Function
    terms: tuple[int, ...]
    """For float, and for double if the fit serves it too."""


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    return mp.polyval(coefficients[::-1], x)


def chebyshev_basis(interval: tuple[Real, Real], count: int) -> list[list[Real]]:
    """The Chebyshev polynomials of the interval, each as `count` coefficients."""
    low, high = interval
    scale, shift = 2 / (high - low), -(high + low) / (high - low)
    basis = [[mp.mpf(1)] + [0] * (count - 1), ([shift, scale] + [0] * count)[:count]]
    while len(basis) < count:
        last, before = basis[-1], basis[-2]
        basis.append([2 * (shift * a + scale * b) - c for a, b, c in zip(last, [0, *last], before, strict=False)])
    return basis[:count]


def lawson(matrix: Any, residual: Any, rounds: int) -> Any:
    """Minimises the largest entry of `residual - matrix @ x` by least squares, stressing the worst entries."""
    stress = np.ones(len(residual))
    for _ in range(rounds):
        root = np.sqrt(stress)
        solution = np.linalg.lstsq(matrix * root[:, None], residual * root, rcond=1e-15)[0]
        stress = stress * np.abs(residual - matrix @ solution)
        stress = stress / stress.max() + 1e-12
    return solution


def minimax(fit: Fit, terms: int, bits: int) -> tuple[list[Real], float]:
    """The coefficients from the lowest up, and the largest weighted error in units of 2^-bits."""
    low, high = fit.interval
    nodes = [mp.cos(mp.pi * (index + 0.5) / SAMPLES) for index in range(SAMPLES)]
    points = [(low + high) / 2 + (high - low) / 2 * node for node in nodes]
    targets, weights = [fit.target(x) for x in points], [abs(fit.weight(x)) for x in points]
    coefficients = [mp.mpf(0)] * terms

    def residual() -> Any:
        return np.array(
            [float(w * (t - evaluate(coefficients, x))) for x, t, w in zip(points, targets, weights, strict=True)]
        )

    for fixed in range(terms):
        # Only corrections are computed in double precision, in a basis that keeps them well conditioned.
        basis = chebyshev_basis(fit.interval, terms - fixed)
        scale = np.array([float(w * x**fixed) for x, w in zip(points, weights, strict=True)])
        matrix = np.polynomial.chebyshev.chebvander(np.array(nodes, dtype=float), len(basis) - 1) * scale[:, None]
        for rounds in (1, 1, LAWSON_ROUNDS):
            for amount, polynomial in zip(lawson(matrix, residual(), rounds), basis, strict=True):
                for power, coefficient in enumerate(polynomial):
                    coefficients[fixed + power] += mp.mpf(float(amount)) * coefficient
        coefficients[fixed] = rounded(coefficients[fixed], bits)
    return coefficients, float(np.abs(residual()).max()) * 2.0**bits


def odd_tail(function: Function, lead: Real = 1) -> Function:
    """P, such that function(x) = lead x + x^3 P(x^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - lead) / z


def odd_weight(function: Function) -> Function:
    return lambda z: z * mp.sqrt(z) / function(mp.sqrt(z))


def odd_fit(name: str, formula: str, limit: Real, function: Function, terms: tuple[int, ...]) -> Fit:
    interval = (mp.mpf(0), mp.mpf(limit) ** 2)
    return Fit(name, f"`{formula} = x + x^3 P(x^2)`", interval, odd_tail(function), odd_weight(function), terms)


def power_fit(name: str, base: int, terms: tuple[int, ...]) -> Fit:
    limit = mp.log(2, base) * 0.5005
    return Fit(
        name, f"`{base}^x = 1 + x P(x)`", (-limit, limit), lambda x: (base**x - 1) / x, lambda x: x / base**x, terms
    )


def log_fit(name: str, terms: int) -> Fit:
    interval = (mp.mpf(-0.25), mp.mpf(0.5))
    formula = "`log(1 + x) = x + x^2 P(x)`"
    return Fit(name, formula, interval, lambda x: (mp.log1p(x) - x) / x**2, lambda x: x**2 / mp.log1p(x), (terms,))


def log2_ratio(s: Real) -> Real:
    return 2 * mp.atanh(s) / mp.ln2


def erf_exponent(x: Real) -> Real:
    return -mp.log(mp.erfc(x)) / x


def erfc_factor(t: Real) -> Real:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 3)


def fits(precision: str) -> list[Fit]:
    """The intervals of some depend on where the type runs out."""
    exp_limit, ratio_limit = mp.ln2 * 0.5005, (3 - 2 * mp.sqrt(2)) ** 2
    erf_limit, erfc_limit = {"float": (4, 10.25), "double": (6, 27.5)}[precision]
    zero, log2_lead = mp.mpf(0), 2 / mp.ln2
    pow_tail = odd_tail(log2_ratio, log2_lead)
    return [
        Fit("EXP", "`exp(x) = 1 + x + x^2 P(x)`", (-exp_limit, exp_limit),
            lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / mp.expm1(x), (5, 10)),
        power_fit("EXP2", 2, (6, 11)),
        power_fit("EXP2_NATIVE", 2, (5,)),
        power_fit("EXP2_ROUGH", 2, (3,)),
        power_fit("EXP10", 10, (6, 11)),
        log_fit("LOG", 8),
        log_fit("LOG_ROUGH", 4),
        Fit("LOG_RATIO", "`log((1 + x) / (1 - x)) = 2x + x^3 P(x^2)`", (zero, mp.mpf(1) / 25),
            odd_tail(lambda s: 2 * mp.atanh(s), 2), odd_weight(lambda s: 2 * mp.atanh(s)), (0, 7)),
        Fit("POW_CUBIC", "`log2((1 + x) / (1 - x)) = 2x / log(2) + x^3 P(x^2)`", (zero, ratio_limit),
            pow_tail, odd_weight(log2_ratio), (3,)),
        Fit("POW_QUINTIC", "`log2((1 + x) / (1 - x)) = (2x + 2x^3 / 3) / log(2) + x^5 P(x^2)`", (zero, ratio_limit),
            lambda z: (pow_tail(z) - log2_lead / 3) / z, lambda z: z * odd_weight(log2_ratio)(z), (0, 7)),
        odd_fit("SIN", "sin(x)", mp.pi / 2 * 1.005, mp.sin, (4, 8)),
        odd_fit("SIN_ROUGH", "sin(x)", mp.pi / 2 * 1.005, mp.sin, (2,)),
        odd_fit("ASIN", "asin(x)", 0.5, mp.asin, (5, 12)),
        odd_fit("ATAN", "atan(x)", 1, mp.atan, (8, 19)),
        Fit("INVERSE_CBRT", "`(1 + x)^(-1/3) = P(x)`", (mp.mpf(-0.25), mp.mpf(0.5)),
            lambda x: 1 / mp.cbrt(1 + x), lambda x: mp.cbrt(1 + x), (6, 6)),
        Fit("ERF", "`erf(x) = 1 - exp(-x P(x))`", (zero, mp.mpf(erf_limit)),
            erf_exponent, lambda x: x * mp.erfc(x) / mp.erf(x), (8, 23)),
        Fit("ERFC", "`erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)`",
            (mp.mpf(-1), mp.mpf(erfc_limit - 3) / (erfc_limit + 3)), erfc_factor, lambda t: 1 / erfc_factor(t), (9, 23)),
    ]  # fmt: skip


def reach_one(coefficients: list[Real], bits: int) -> None:
    """Raises a sine polynomial until it gives at least 1 at pi / 2 in the type's own arithmetic, so cos(0) is 1."""
    x = rounded(mp.pi / 2, bits)
    square = rounded(x * x, bits)
    while True:
        tail = mp.mpf(0)
        for coefficient in reversed(coefficients):
            tail = rounded(tail * square + coefficient, bits)
        if rounded(rounded(x * square, bits) * tail + x, bits) >= 1:
            return
        step = mp.ldexp(1, -bits - 4) / x ** (2 * len(coefficients) + 1)
        coefficients[-1] = rounded(coefficients[-1] + max(step, abs(coefficients[-1]) * mp.ldexp(1, 1 - bits)), bits)


def parts(value: Real, count: int, bits: int, positive: bool) -> list[Real]:
    """Numbers of the type that add up to `value`."""
    result = []
    for _ in range(count):
        result.append(mp.fadd(value, 0, prec=bits, rounding="f" if positive else "n"))
        value -= result[-1]
    return result


def declare(name: str, comment: str, lists: dict[str, list[Real]]) -> None:
    fields = ", ".join(f"{precision}: &{[float(x) for x in lists.get(precision, [])]}" for precision in PRECISIONS)
    print(f"\n/// {comment}\npub const {name}: Numbers = Numbers {{ {fields} }};")


def main() -> None:
    print(
        "//! Written by `scripts/coefficients.py`. Polynomials start at their constant term. Their errors are relative"
    )
    print("//! to the function, in units of 2^-24 for `float` and 2^-53 for `double`.\n")
    print(
        '#![expect(clippy::approx_constant, reason = "some terms are near named constants, but must stay as fitted")]'
    )
    print("\nuse super::float::Numbers;")
    for name, value, count, positive in [
        ("PI", mp.pi, 3, False),
        ("LN_2", mp.ln2, 2, False),
        ("LOG10_2", mp.log10(2), 2, True),
        ("TWO_LOG2_E", 2 / mp.ln2, 2, False),
        ("TWO_THIRDS_LOG2_E", 2 / mp.ln2 / 3, 2, False),
    ]:
        lists = {precision: parts(value, count, bits, positive) for precision, bits in PRECISIONS.items()}
        declare(name, f"As a sum of {count}{' positive' if positive else ''} numbers.", lists)
    for variants in zip(*map(fits, PRECISIONS), strict=True):
        lists, errors = {}, []
        for fit, terms, (precision, bits) in zip(variants, variants[0].terms, PRECISIONS.items(), strict=False):
            if terms:
                lists[precision], error = minimax(fit, terms, bits)
                errors.append(f"{error:.3g}")
                if fit.name.startswith("SIN"):
                    reach_one(lists[precision], bits)
        declare(variants[0].name, f"{variants[0].formula}, within {' and '.join(errors)}.", lists)


if __name__ == "__main__":
    main()
