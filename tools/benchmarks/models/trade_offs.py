"""Engineering designs with several objectives, all to be made least: the RE problems.

The formulas are those of Tanabe and Ishibuchi, "An easy-to-use real-world multi-objective
optimization problem suite" (2020), with their corrections up to 2021. Where a design had limits,
its last objective is the sum of the amounts by which it exceeds them. Each takes any real numbers
in its box, and itself rounds those that are whole or come from a catalogue.
"""

from math import exp, hypot, pi, sqrt

Values = tuple[float, ...]
ROOT_2 = sqrt(2)

# fmt: off
REINFORCEMENT_AREAS = (  # the suite's fronts were found with 10 in place of 3.10
    0.2, 0.31, 0.4, 0.44, 0.6, 0.62, 0.79, 0.8, 0.88, 0.93, 1, 1.2, 1.24, 1.32, 1.4, 1.55, 1.58,
    1.6, 1.76, 1.8, 1.86, 2, 2.17, 2.2, 2.37, 2.4, 2.48, 2.6, 2.64, 2.79, 2.8, 3, 3.08, 3.16,
    3.41, 3.52, 3.6, 3.72, 3.95, 3.96, 4, 4.03, 4.2, 4.34, 4.4, 4.65, 4.74, 4.8, 4.84, 5, 5.28, 5.4,
    5.53, 5.72, 6, 6.16, 6.32, 6.6, 7.11, 7.2, 7.8, 7.9, 8, 8.4, 8.69, 9, 9.48, 10, 10.27, 11,
    11.06, 11.85, 12, 13, 14, 15,
)
WIRE_DIAMETERS = (  # those within the box
    0.092, 0.105, 0.12, 0.135, 0.148, 0.162, 0.177, 0.192, 0.207, 0.225, 0.244, 0.263, 0.283, 0.307,
    0.331, 0.362, 0.394, 0.4375, 0.5,
)
# fmt: on


def nearest(catalogue: Values, value: float) -> float:
    return min(catalogue, key=lambda each: abs(each - value))


def excess(*amounts: float) -> float:
    return float(sum(each for each in amounts if each > 0))


def four_bar_truss(a: float, b: float, c: float, d: float) -> Values:
    volume = 200 * (2 * a + ROOT_2 * b + sqrt(c) + d)
    return volume, 0.02 * (1 / a + ROOT_2 / b - ROOT_2 / c + 1 / d)


def concrete_beam(area: float, width: float, depth: float) -> Values:
    area = nearest(REINFORCEMENT_AREAS, area)
    strength = area * depth - 7.735 * area**2 / width
    return 29.4 * area + 0.6 * width * depth, excess(180 - strength, depth / width - 4)


def pressure_vessel(shell: float, head: float, radius: float, length: float) -> Values:
    shell, head = round(shell) / 16, round(head) / 16
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost += shell**2 * (3.1661 * length + 19.84 * radius)
    volume = pi * radius**2 * (length + 4 / 3 * radius)
    return cost, excess(0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume)


def hatch_cover(flange: float, height: float) -> Values:
    bending, shear, buckling = 4500 / (flange * height), 1800 / height, 7000 * flange**2
    deflection = 562 / (700 * flange * height**2)
    shares = bending / 700, shear / 450, deflection / 1.5, bending / buckling
    return flange + 120 * height, excess(*(each - 1 for each in shares))


def coil_spring(coils: float, diameter: float, wire: float) -> Values:
    """One of the six published limits is met by the definition of the free length."""
    coils, wire = round(coils), nearest(WIRE_DIAMETERS, wire)
    index = diameter / wire
    wahl = (4 * index - 1) / (4 * index - 4) + 0.615 / index
    stiffness = 11.5e6 * wire / (8 * coils * index**3)
    return pi**2 / 4 * diameter * wire**2 * (coils + 2), excess(
        8000 * wahl * index / (pi * wire**2) - 189_000,
        1000 / stiffness + 1.05 * (coils + 2) * wire - 14,
        3 - index,
        300 / stiffness - 6,
        700 / stiffness - 1.25,
    )


def two_bar_truss(first: float, second: float, height: float) -> Values:
    long, short = hypot(4, height), hypot(1, height)
    volume, stress = first * long + second * short, 20 * long / (height * first)
    return volume, stress, excess(volume - 0.1, stress - 1e5, 80 * short / (height * second) - 1e5)


def welded_beam(weld: float, length: float, height: float, width: float) -> Values:
    load, span, young, rigidity = 6000, 14, 30e6, 12e6
    cost = 1.10471 * weld**2 * length + 0.04811 * height * width * (span + length)
    deflection = 4 * load * span**3 / (young * width * height**3)
    radius, throat = hypot(length, weld + height) / 2, ROOT_2 * weld * length
    inertia = 2 * throat * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct, twisting = load / throat, load * (span + length / 2) * radius / inertia
    shear = sqrt(direct**2 + direct * twisting * length / radius + twisting**2)
    bending = 6 * load * span / (width * height**2)
    buckling = 4.013 * young * height * width**3 / (6 * span**2)
    buckling *= 1 - height / (4 * span) * sqrt(young / rigidity)
    return cost, deflection, excess(shear - 13_600, bending - 30_000, weld - width, load - buckling)


def disc_brake(inner: float, outer: float, force: float, surfaces: float) -> Values:
    squares, cubes = outer**2 - inner**2, outer**3 - inner**3
    torque = force * surfaces * cubes / squares
    beyond = excess(
        20 + inner - outer,
        force / (3.14 * squares) - 0.4,
        2.22e-3 * force * cubes / squares**2 - 1,
        900 - 0.0266 * torque,
    )
    return 4.9e-5 * squares * (surfaces - 1), 9.82e6 / torque, beyond


def crashworthiness(a: float, b: float, c: float, d: float, e: float) -> Values:
    mass = 1640.2823 + 2.3573285 * a + 2.3220035 * b + 4.5688768 * c + 7.7213633 * d + 4.4559504 * e
    braking = 6.5856 + a * (1.15 - 0.1106 * a - 0.3695 * d + 0.0861 * e) + b * (0.3628 * d - 1.0427)
    braking += c * (0.9738 - 0.3437 * c) + d * (0.8364 + 0.1764 * d)
    intrusion = -0.0551 + a * (0.0181 - 0.0073 * b) + c * (0.0421 - 0.0204 * d - 0.008 * e)
    intrusion += b * (0.1024 - 0.0241 * b + 0.024 * c - 0.0118 * d) + 0.0109 * d**2
    return mass, braking, intrusion


def speed_reducer(face: float, module: float, teeth: float, *shafts: float) -> Values:
    (l1, l2, d1, d2), teeth = shafts, round(teeth)  # the two shafts' lengths and diameters
    pitch = module * teeth
    volume = 0.7854 * face * module**2 * (10 / 3 * teeth**2 + 14.933 * teeth - 43.0934)
    volume += sum(d**2 * (7.477 * d - 1.508 * face + 0.7854 * s) for s, d in ((l1, d1), (l2, d2)))
    stress = 10 * sqrt((745 * l1 / pitch) ** 2 + 1.69e7) / d1**3
    beyond = excess(
        1 / (face * module * pitch) - 1 / 27,
        1 / (face * pitch**2) - 1 / 397.5,
        l1**3 / (pitch * d1**4) - 1 / 1.93,
        l2**3 / (pitch * d2**4) - 1 / 1.93,
        pitch - 40,
        face / module - 12,
        5 - face / module,
        1.9 + 1.5 * d1 - l1,
        1.9 + 1.1 * d2 - l2,
        stress - 1300,
        10 * sqrt((745 * l2 / pitch) ** 2 + 1.575e8) / d2**3 - 1100,
    )
    return volume, stress, beyond


def gear_train(*teeth: float) -> Values:
    a, b, c, d = map(round, teeth)
    error = abs(6.931 - c * d / (a * b))
    return error, float(max(a, b, c, d)), excess(error / 6.931 - 0.5)


def rocket_injector(a: float, h: float, o: float, t: float) -> Values:
    """By the flow's angle, the areas for hydrogen and oxygen, and the tip's thickness."""
    face = 0.692 + a * (0.477 - 0.167 * a - 0.0129 * h - 0.0634 * o - 0.0521 * t)
    face += h * (-0.687 + 0.0796 * h - 0.0257 * o + 0.00156 * t)
    face += o * (-0.08 + 0.0877 * o + 0.00198 * t) + t * (-0.065 + 0.0184 * t)
    length = 0.153 + a * (-0.322 + 0.175 * a + 0.0185 * h - 0.251 * o + 0.0134 * t)
    length += h * (0.396 - 0.0701 * h + 0.179 * o + 0.0296 * t)
    length += o * (0.424 + 0.015 * o + 0.0752 * t) + t * (0.0226 + 0.0192 * t)
    tip = 0.37 + a * (-0.205 - 0.135 * a + 0.0141 * h + 0.208 * o + 0.353 * t)
    tip += h * (0.0307 + 0.0998 * h - 0.0301 * o) + o * (0.108 - 0.226 * o - 0.0497 * t)
    tip += t * (1.019 - 0.423 * t - 0.184 * a * t) + a**2 * (0.202 * h - 0.281 * o)
    tip += 0.281 * h * o * (o - a) - h**2 * (0.342 * a + 0.245 * o)
    return face, length, tip


def side_impact(a: float, b: float, c: float, d: float, e: float, f: float, g: float) -> Values:
    weight = 1.98 + 4.9 * a + 6.67 * b + 6.98 * c + 4.01 * d + 1.78 * e + 1e-5 * f + 2.73 * g
    force = 4.72 - 0.5 * d - 0.19 * b * c
    pillar, door = 10.58 - b * (0.674 * a + 0.67275), 16.45 - 0.489 * c * g - 0.843 * e * f
    upper = 0.261 - a * (0.0159 * b + 0.06486) - 0.019 * b * g + 0.0144 * c * e + 0.0154464 * f
    middle = 0.214 - 0.0587118 * a + b * (0.03099 * f - 0.018 * (b + g)) + 0.030408 * c
    middle += e * (0.00817 - 0.00364 * f)
    lower = 0.74 + b * (0.227 * b - 0.61) - 0.031296 * c - 0.031872 * g
    beyond = excess(
        0.16 - 0.3717 * b * d - 0.0092928 * c,
        *(chest - 0.32 for chest in (upper, middle, lower)),
        -3.02 + 3.818 * c - 4.2 * a * b + 1.27296 * f - 2.68065 * g,
        3.31728 + 2.95 * c - b * (5.057 * a + 3.795) - 3.4431 * g,
        14.36 - 9.9 * b - 4.4505 * a,
        force - 4,
        pillar - 9.9,
        door - 15.7,
    )
    return weight, force, (pillar + door) / 2, beyond


def bulk_carrier(
    length: float, beam: float, depth: float, draught: float, knots: float, block: float
) -> Values:
    """The days at sea are the distance times the speed, as in the suite's published front."""
    displacement = 1.025 * length * beam * draught * block
    froude = 0.5144 * knots / sqrt(9.8065 * length)
    admiralty = 4456.51 + block * (4977.06 * block - 8105.61)
    admiralty += froude * (block * (12817 - 10847.2 * block) - 6960.32)
    power = displacement ** (2 / 3) * knots**3 / admiralty
    steel = 0.034 * length**1.7 * beam**0.7 * depth**0.4 * block**0.5
    outfit = length**0.8 * beam**0.6 * depth**0.3 * block**0.1
    empty = steel + outfit + 0.17 * power**0.9
    deadweight, days, daily_fuel = displacement - empty, 5000 / 24 * knots, 0.00456 * power + 0.2
    cargo = deadweight - daily_fuel * (days + 5) - 2 * sqrt(deadweight)
    trips = 350 / (days + cargo / 4000 + 1)
    cost = 0.26 * (2000 * steel**0.85 + 3500 * outfit + 2400 * power**0.8)
    cost += 40_000 * deadweight**0.3 + trips * (105 * daily_fuel * days + 6.3 * deadweight**0.8)
    metacentre = 0.53 * draught + (0.085 * block - 0.002) * beam**2 / (draught * block)
    beyond = excess(
        6 - length / beam,
        length / depth - 15,
        length / draught - 19,
        draught - 0.45 * deadweight**0.31,
        draught - 0.7 * (depth + 1),
        deadweight - 500_000,
        3000 - deadweight,
        froude - 0.32,
        0.07 * beam + 1 + 0.52 * depth - metacentre,
    )
    return cost / (cargo * trips), empty, -cargo * trips, beyond


def storm_drains(storage: float, treatment: float, overflow: float) -> Values:
    strain = 1 / (storage * treatment)
    return (
        106_780.37 * (treatment + overflow) + 61_704.67,
        3000 * storage,
        305_700 * 2289 * treatment / (0.06 * 2289) ** 0.65,
        250 * 2289 * exp(2.74 - 39.75 * treatment + 9.9 * overflow),
        25 * (1.39 * strain + 4940 * overflow - 80),
        excess(
            0.00139 * strain + 4.94 * overflow - 1.08,
            0.000306 * strain + 1.082 * overflow - 1.0986,
            12.307 * strain + 49_408.24 * overflow - 45_948.98,
            2.098 * strain + 8046.33 * overflow - 16_696.71,
            2.138 * strain + 7883.39 * overflow - 10_705.04,
            0.417 / strain + 1721.26 * overflow - 2136.54,
            0.164 * strain + 631.13 * overflow - 604.48,
        ),
    )
