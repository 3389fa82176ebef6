"""The rows of the table and their bounds. A name is `group/row`."""

from functools import partial

from msgspec.structs import replace

from ...stages.records.stream import LIGHT_MPS
from ...stages.simulator.radar import Radar, Receiver, Waveform
from ...stages.simulator.scenario import Birds, Rain, Scenario, Target, load_scenario
from . import measured
from .bounds import Bound, Figure, Measured, Row, Seeded, Simulated
from .channels import CHANNELS
from .fleet import run_fleet
from .scans import SCANS

# Walker's sea in 64 cells for 120 s, with a floater and a slow boat at -6 dB and a faint boat.
BURSTY = load_scenario("bursty")
THREE = ("floater", "slow", "faint")
DEMO_VESSELS = ("buoy", "small boat", "fishing vessel", "ferry", "sailing ship")

RATE_HELD = (
    Bound(Figure.PFA, 1 / 1.5, 1.5),
    Bound(Figure.EARLY_PFA, 1 / 3, 3),
    Bound(Figure.EXCESS_FALSE_TRACKS, at_most=0),
)
ONE_TRACK_EACH = (Bound(Figure.FEWEST_TRACKS, at_least=1), Bound(Figure.MOST_TRACKS, at_most=1))
SPEEDS_RIGHT = Bound(Figure.SPEED_ERROR, at_most=0.3)


def radar(rf_ghz: float = 9.4, prf_hz: float = 1000.0, cells: int = 64) -> Radar:
    return replace(BURSTY.radar, rf_ghz=rf_ghz, prf_hz=prf_hz, cells=cells)


def three_targets(runs: int, **changes: object) -> Simulated:
    return Simulated(replace(BURSTY, **{"radar": radar()} | changes), runs, THREE)


# A row needs about 100 false alarms, which is 6 runs. High PRFs have fewer, since they cost more.
RADARS = [
    Row(
        f"radar/{ghz:g}ghz-{hz / 1000:g}khz",
        three_targets(runs, radar=radar(ghz, hz)),
        RATE_HELD + ONE_TRACK_EACH,
    )
    for ghz, hz, runs in [
        (1.3, 500, 8),
        (1.3, 2000, 5),
        (3, 1000, 6),
        (3, 3000, 4),
        (5.6, 1500, 6),
        (5.6, 4000, 3),
        (9.4, 500, 8),
        (24, 5000, 3),
        (24, 20_000, 2),
    ]
]

PRFS = [
    Row("prf/1khz", three_targets(3), RATE_HELD + ONE_TRACK_EACH),
    *(
        Row(
            f"prf/{khz}khz",
            three_targets(3, radar=radar(prf_hz=1000 * khz)),
            (*RATE_HELD, *ONE_TRACK_EACH, Bound(Figure.PD_CHANGE, at_least=-0.03)),
            reference="prf/1khz",
        )
        for khz in (2, 3, 5, 10)
    ),
]

FAST_BOAT = Target("boat", cell=62, scr_db=-15, speed_mps=15)
FAST = [
    Row(
        f"fast/{khz}khz",
        Simulated(
            replace(BURSTY, radar=radar(prf_hz=1000 * khz), target=(FAST_BOAT,), seconds=60),
            names=("fast",),
        ),
        (*ONE_TRACK_EACH, SPEEDS_RIGHT),
    )
    for khz in (1, 2, 3, 5, 10)
]

SEAS = [
    Row(
        "sea/bursty",
        three_targets(12),
        (
            *RATE_HELD,
            Bound(Figure.PD, at_least=0.52, of="floater"),
            Bound(Figure.PD, at_least=0.48, of="slow"),
            Bound(Figure.PD_OVER_RIVAL, at_least=-0.03),
        ),
    ),
    *(
        Row(f"sea/{sea}", three_targets(5, sea=load_scenario(sea).sea), RATE_HELD)
        for sea in ("calm", "swell", "moderate", "rough", "spiky")
    ),
    *(
        Row(
            f"sea/calm-{ghz:g}ghz",
            three_targets(5, sea=load_scenario("calm").sea, radar=radar(ghz)),
            RATE_HELD + ONE_TRACK_EACH,
        )
        for ghz in (1.3, 3)
    ),
    Row("sea/rain", three_targets(6, rain=(Rain(over_sea_db=5, start_s=50),)), RATE_HELD),
    Row(
        "sea/fine-cells",
        Simulated(replace(load_scenario("demo"), seconds=100), names=DEMO_VESSELS),
        (*ONE_TRACK_EACH, Bound(Figure.FALSE_TRACKS, at_most=0)),
    ),
]

RECEIVERS = [
    Row("receiver/clean", three_targets(4), (SPEEDS_RIGHT,)),
    *(
        Row(
            f"receiver/{name}",
            three_targets(4, receiver=receiver),
            (Bound(Figure.PD_CHANGE, at_least=-0.05), SPEEDS_RIGHT),
            reference="receiver/clean",
        )
        for name, receiver in {
            "hum": Receiver(hum_db=-3),
            "hum-60hz": Receiver(hum_db=6, hum_hz=60, hum_harmonics=5),
            "dc": Receiver(dc_db=15),
            "leakage": Receiver(dc_db=10, leakage_db=30),
            "phase-noise": Receiver(phase_noise_dbc=-45),
        }.items()
    ),
]


def _raw(waveform: Waveform) -> Simulated:
    floater = Target("floater", cell=10, scr_db=0)
    scenario = replace(BURSTY, radar=radar(cells=32), target=(floater,), waveform=waveform)
    return Simulated(replace(scenario, seconds=60), runs=4, names=("floater",))


# These rows expect only a dozen false alarms.
RAW_BOUNDS = (
    *ONE_TRACK_EACH,
    Bound(Figure.RANGE_ERROR, at_most=1),
    Bound(Figure.PFA, at_most=3),
    Bound(Figure.EXCESS_FALSE_TRACKS, at_most=0),
)


# Both compress to cells of 15 m.
RAW = [
    Row(f"raw/{name}", _raw(waveform), RAW_BOUNDS)
    for name, waveform in {
        "chirp": Waveform("chirp", 8e6, 6.4e-6, LIGHT_MPS / 30),
        "down-chirp": Waveform("chirp", -8e6, 6.4e-6, LIGHT_MPS / 30),
        "fmcw": Waveform("fmcw", LIGHT_MPS / 30, 0.8e-3, 80e3),
    }.items()
]

WHOLE_SWATH_M = 2000


def _ship(scr_db: float, sidelobe_db: float, reach_m: float, start_s: float) -> Row:
    """A 120 m ship in 128 cells, and a floater if the sidelobes leave room for one."""
    targets = [Target("boat", 100, scr_db, speed_mps=2, length_m=120, start_s=start_s)]
    bounds = [
        Bound(Figure.COLD_PD, at_least=0.99, of="ship"),
        *(bound._replace(of="ship") for bound in ONE_TRACK_EACH),
        Bound(Figure.FALSE_TRACKS, at_most=0),
    ]
    if reach_m < WHOLE_SWATH_M:
        targets.append(Target("floater", 10, scr_db=-6))
        bounds.append(Bound(Figure.HELD, at_least=0.9, of="floater"))
    with_sidelobes = replace(radar(cells=128), sidelobe_db=sidelobe_db, sidelobe_reach_m=reach_m)
    scenario = replace(BURSTY, radar=with_sidelobes, target=tuple(targets))
    name = f"ship/{scr_db}db{sidelobe_db}db-{reach_m}m{'-late' if start_s else ''}"
    return Row(name, Simulated(scenario, names=("ship", "floater")[: len(targets)]), tuple(bounds))


SHIPS = [
    _ship(scr_db=20, sidelobe_db=-25, reach_m=WHOLE_SWATH_M, start_s=0),
    _ship(scr_db=30, sidelobe_db=-25, reach_m=750, start_s=40),
    _ship(scr_db=45, sidelobe_db=-35, reach_m=150, start_s=0),
    _ship(scr_db=45, sidelobe_db=-35, reach_m=750, start_s=0),
    _ship(scr_db=45, sidelobe_db=-35, reach_m=750, start_s=40),
    _ship(scr_db=60, sidelobe_db=-45, reach_m=750, start_s=0),
    _ship(scr_db=60, sidelobe_db=-25, reach_m=WHOLE_SWATH_M, start_s=0),
    _ship(scr_db=60, sidelobe_db=-25, reach_m=WHOLE_SWATH_M, start_s=40),
]

GRID_SPEEDS_MPS = (-6, -2, -1, 0, 0.5, 1.2, 1.8, 3, 6)
GRID_SCRS_DB = (-30, -24, -18, -12, -6, 0, 6)
GRID_LANE_CELLS = 20


def _convoy(speed_mps: float) -> Simulated:
    """A boat at each SCR, in line ahead, in a swath long enough for their voyage."""
    voyage_cells = round(abs(speed_mps) * BURSTY.seconds / BURSTY.radar.cell_spacing_m)
    first_cell = GRID_LANE_CELLS / 2 + (voyage_cells if speed_mps > 0 else 0)
    boats = tuple(
        Target("boat", first_cell + lane * GRID_LANE_CELLS, scr_db, speed_mps)
        for lane, scr_db in enumerate(GRID_SCRS_DB)
    )
    swath = radar(cells=len(boats) * GRID_LANE_CELLS + voyage_cells)
    names = tuple(f"{scr_db} dB" for scr_db in GRID_SCRS_DB)
    return Simulated(replace(BURSTY, radar=swath, target=boats), 2, names)


def grid_row_name(speed_mps: float) -> str:
    return f"grid/{speed_mps:+g}mps"


GRID = [
    Row(grid_row_name(speed), _convoy(speed), (Bound(Figure.PD_OVER_RIVAL, at_least=-0.03),))
    for speed in GRID_SPEEDS_MPS
]

# The clutter falls from 20 dB over the noise to 19 dB under it.
FALLING = Scenario(
    sea=BURSTY.sea,
    radar=replace(radar(cells=128), first_range_m=100, falloff_exponent=3),
    seconds=300,
)
SWATH = [
    Row(
        f"swath/{name}",
        Simulated(replace(FALLING, receiver=receiver), runs=3),
        (Bound(Figure.ZONE_PFA, 1 / 2, 2),),
    )
    for name, receiver in {"falloff": Receiver(), "stc": Receiver(stc_exponent=3)}.items()
]

# Each boat has a lane of 32 cells to itself for 20 s.
TRAFFIC = tuple(
    Target("boat", 16 + 32 * lane, scr_db, speed_mps, start_s=start_s, stop_s=start_s + 20)
    for start_s, scr_db in [(15, -12), (40, 6), (65, -6), (90, 0)]
    for lane, speed_mps in enumerate((-10, -7, -4, -1.5, 0.5, 3, 6, 10))
)
BIRDS = [
    Row(
        "birds/flock",
        Simulated(replace(BURSTY, radar=radar(), target=(), birds=(Birds(25),)), runs=4),
        (Bound(Figure.BIRDS_REJECTED, at_least=0.8),),
    ),
    Row(
        "birds/boats",
        Simulated(replace(BURSTY, radar=radar(cells=256), target=TRAFFIC), runs=4),
        (Bound(Figure.BOATS_AS_BIRDS, at_most=0.0199),),
    ),
]

AIS = [
    Row(
        "ais/fleet",
        Seeded(partial(run_fleet, runs=3)),
        (
            Bound(Figure.MATCHES_RIGHT, at_least=0.95),
            Bound(Figure.NAMED, at_least=0.85),
            Bound(Figure.ACCUSED, at_most=0.02),
            Bound(Figure.MARKED, at_least=1),
        ),
    )
]

MEASURED = [
    Row(
        "measured/score",
        Measured("ipix/dartmouth30-test.npy", measured.data_score),
        (Bound(Figure.MEASURED_SCORE, at_least=0.75),),
    ),
    *(
        Row(
            f"measured/floater{gain_db}db",
            Measured("ipix/dartmouth30.cdf", partial(measured.fainter_floater, gain_db=gain_db)),
            (Bound(Figure.HELD, at_least=held),),
        )
        for gain_db, held in [(-12, 0.89), (-15, 0.66)]
    ),
    Row(
        "measured/noise",
        Measured("ipix/19980205_185421_IPIX.mat", measured.receiver_noise),
        (Bound(Figure.EXCESS_AT_ZERO_DOPPLER, at_most=0),),
    ),
    Row(
        "measured/chirps",
        Measured("chirps/radarsat1-english-bay.mat", measured.compressed_echoes),
        # A Hann taper alone brings the correlation down to 0.82.
        (Bound(Figure.MATCH, at_least=0.8), Bound(Figure.RANGE_ERROR, at_most=1)),
    ),
]

ROWS = [
    *RADARS,
    *PRFS,
    *FAST,
    *SEAS,
    *RECEIVERS,
    *RAW,
    *SHIPS,
    *GRID,
    *SWATH,
    *BIRDS,
    *SCANS,
    *AIS,
    *CHANNELS,
    *MEASURED,
]
