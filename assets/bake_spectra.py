"""Write the spectral tables in this folder. Needs NumPy, SciPy and colour-science, but not chromagym.

The illuminants and the luminous efficiency are the CIE's (CIE 15:2018), as colour-science ships them. The
sensor and the reflectances are ours: plausible shapes, bent until they give the real ERS-7's pixels.
"""

from pathlib import Path
from typing import Any, TypeAlias

import colour
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, optimize, special

Floats: TypeAlias = NDArray[np.float64]

NM: Floats = np.arange(380.0, 781.0, 5.0)
ILLUMINANTS = (
    *("A", "D50", "D55", "D65", "D75"),
    *(f"FL{number}" for number in range(1, 13)),
    *(f"FL3.{number}" for number in range(1, 16)),
    *(f"LED-{kind}" for kind in ("B1", "B2", "B3", "B4", "B5", "BH1", "RGB1", "V1", "V2")),
)

# The camera's fixed colour matrix, which wins back the saturation that overlapping dyes lose.
COLOR_MATRIX = np.array([[1.28, -0.27, -0.01], [-0.17, 1.33, -0.16], [0.0, -0.26, 1.26]])
# Green signal of a perfect white under 1000 lux at 3200 K; the sensor clips at 1.
SENSITIVITY = 0.92

# Reflectance at 400, 450, ... 700 nm.
SKETCHES = {
    "carpet": (0.02, 0.03, 0.12, 0.11, 0.03, 0.02, 0.04),
    "tape": (0.45, 0.55, 0.55, 0.55, 0.52, 0.52, 0.52),
    "white": (0.60, 0.74, 0.74, 0.74, 0.72, 0.72, 0.72),
    "orange": (0.10, 0.10, 0.12, 0.30, 0.85, 0.90, 0.90),
    "yellow": (0.04, 0.04, 0.25, 0.74, 0.82, 0.84, 0.85),
    "blue": (0.40, 0.72, 0.66, 0.28, 0.09, 0.07, 0.10),
    "pink": (0.55, 0.60, 0.22, 0.12, 0.85, 0.93, 0.93),
    "red": (0.04, 0.03, 0.02, 0.02, 0.20, 0.50, 0.55),
    "navy": (0.04, 0.04, 0.02, 0.012, 0.012, 0.015, 0.04),
    "floor": (0.15, 0.19, 0.20, 0.20, 0.19, 0.19, 0.19),
    "wall": (0.38, 0.50, 0.48, 0.43, 0.38, 0.36, 0.37),
    "ceiling": (0.60, 0.76, 0.78, 0.78, 0.78, 0.78, 0.78),
    "shell": (0.50, 0.66, 0.67, 0.66, 0.63, 0.62, 0.62),
    "rubber": (0.04, 0.04, 0.04, 0.04, 0.04, 0.04, 0.04),
    "cardboard": (0.08, 0.11, 0.16, 0.22, 0.29, 0.34, 0.38),
    "grey": (0.24, 0.30, 0.30, 0.29, 0.27, 0.26, 0.26),
    "charcoal": (0.07, 0.08, 0.08, 0.075, 0.07, 0.07, 0.07),
    "purple": (0.30, 0.36, 0.14, 0.07, 0.10, 0.20, 0.42),
    "denim": (0.24, 0.30, 0.20, 0.11, 0.08, 0.09, 0.20),
    "terracotta": (0.14, 0.18, 0.21, 0.36, 0.78, 0.84, 0.86),
    "mustard": (0.05, 0.06, 0.26, 0.66, 0.71, 0.70, 0.72),
    "teal": (0.30, 0.54, 0.60, 0.23, 0.06, 0.05, 0.07),
    "salmon": (0.46, 0.52, 0.26, 0.16, 0.84, 0.91, 0.92),
    "olive": (0.03, 0.05, 0.15, 0.19, 0.035, 0.025, 0.06),
    "red-paint": (0.04, 0.035, 0.03, 0.04, 0.36, 0.68, 0.72),
    "green-paint": (0.03, 0.05, 0.30, 0.36, 0.07, 0.04, 0.06),
    "blue-paint": (0.32, 0.52, 0.20, 0.05, 0.035, 0.035, 0.06),
    "ochre-paint": (0.03, 0.035, 0.12, 0.38, 0.38, 0.36, 0.38),
    "turquoise-paint": (0.20, 0.36, 0.44, 0.26, 0.06, 0.04, 0.06),
    "violet-paint": (0.32, 0.42, 0.10, 0.04, 0.20, 0.52, 0.62),
    "table": (0.46, 0.54, 0.56, 0.56, 0.56, 0.56, 0.56),
    "ink": (0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02),
}

# Mean Y, Cb and Cr of real ERS-7 pixels (rUNSWift, 2005), and the share of the centre spot's illuminance that
# the surface gets in our scene under the default lamps, measured on rendered frames.
REAL = {
    "carpet": ((51, 123, 101), 0.8),
    "tape": ((149, 105, 141), 0.76),
    "white": ((149, 105, 141), 0.5),
    "orange": ((142, 80, 182), 0.6),
    "yellow": ((140, 58, 162), 0.535),
    "blue": ((76, 151, 93), 0.53),
    "pink": ((115, 119, 201), 0.545),
    "red": ((47, 113, 178), 0.465),
    "navy": ((21, 130, 127), 0.48),
}
YCBCR = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])


def sampled(distribution: Any) -> Floats:
    return np.asarray(np.interp(NM, distribution.wavelengths, distribution.values))


def black_body(kelvin: float) -> Floats:
    return np.asarray(colour.colorimetry.planck_law(NM * 1e-9, kelvin))


def dyes() -> Floats:
    """Raw red, green and blue response of a Bayer CMOS sensor behind an infrared filter."""

    def band(peak_nm: float, below_nm: float, above_nm: float) -> Floats:
        return np.exp(-0.5 * ((NM - peak_nm) / np.where(peak_nm > NM, below_nm, above_nm)) ** 2)

    window = special.expit((NM - 405) / 8) * special.expit((655 - NM) / 12)
    return np.asarray((np.array([band(600, 20, 55), band(535, 36, 36), band(462, 34, 30)]) + 0.015) * window)


def sensor(luminous: Floats) -> Floats:
    """Red, green and blue after the colour matrix, balanced for 5000 K, scaled for spectra of 1 lux."""
    balanced = COLOR_MATRIX @ (dyes() / (dyes() @ black_body(5000))[:, None])
    lamp = 1000 * black_body(3200) / (black_body(3200) @ luminous)
    return np.asarray(balanced * SENSITIVITY / (balanced[1] @ lamp))


def reflectance(name: str, lit_sensor: Floats) -> Floats:
    """The sketch, smoothed; for a field colour, bent as little as gives the real pixels."""
    sketch = np.interp(NM, np.linspace(400, 700, 7), special.logit(SKETCHES[name]))
    bumps = np.exp(-0.5 * ((NM[:, None] - np.linspace(420, 660, 7)) / 30) ** 2)

    def bent(weights: Floats) -> Floats:
        return np.asarray(special.expit(ndimage.gaussian_filter1d(sketch, 2.0) + bumps @ weights))

    def misfit(weights: Floats) -> Floats:
        real, share = REAL[name]
        levels = 255 * np.sqrt(np.clip(share * lit_sensor @ bent(weights), 1e-6, None))
        return np.concatenate([YCBCR @ levels + (0, 128, 128) - real, 3 * weights, 6 * np.diff(weights)])

    return bent(optimize.least_squares(misfit, np.zeros(7)).x if name in REAL else np.zeros(7))


def correlated_kelvin(spectrum: Floats) -> float:
    xyz = colour.sd_to_XYZ(colour.SpectralDistribution(spectrum, NM), method="Integration")
    return float(colour.uv_to_CCT(colour.xy_to_UCS_uv(colour.XYZ_to_xy(xyz)), method="Ohno 2013")[0])


def write(name: str, credit: str, columns: dict[str, Floats]) -> None:
    rows = np.column_stack(list(columns.values()))
    header = f"# {credit} Written by bake_spectra.py.\n{','.join(columns)}"
    np.savetxt(Path(__file__).with_name(name), rows, "%.6g", ",", header=header, comments="")


def main() -> None:
    luminous = sampled(colour.colorimetry.SDS_LEFS_PHOTOPIC["CIE 1924 Photopic Standard Observer"])
    lamps = {name: sampled(colour.SDS_ILLUMINANTS[name]) for name in ILLUMINANTS}
    response = sensor(luminous)
    lit_sensor = response * 1000 * black_body(3200) / (black_body(3200) @ luminous)
    write("illuminants.csv", "Relative spectral power. Data: CIE 15:2018.", {"nm": NM, **lamps})
    write(
        "illuminant_kelvin.csv",
        "Correlated colour temperature of each illuminant, by Ohno's method.",
        {name: np.round([correlated_kelvin(spectrum)]) for name, spectrum in lamps.items()},
    )
    write(
        "sensor.csv",
        "The CIE 1924 luminous efficiency, and the camera's assumed response after its colour matrix.",
        {"nm": NM, "luminous": luminous, **dict(zip(("red", "green", "blue"), response, strict=True))},
    )
    write(
        "reflectances.csv",
        "Modelled, not measured.",
        {"nm": NM, **{name: reflectance(name, lit_sensor).round(4) for name in SKETCHES}},
    )


if __name__ == "__main__":
    main()
