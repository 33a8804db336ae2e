"""Settings of the USV/AUV task. Positions are (x, y) in metres from the area's corner."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from bridgezone.envs.usv_auv.feasibility import FIT_SPEEDS, check_mission
from bridgezone.settings import Fraction, Settings


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, int | float | str) else value


def _listed_tables(value: Any) -> Any:
    match value:
        case [[int() | float(), *_], *_]:
            return [value]
    return value


T = TypeVar("T")
# The limits keep every product in the kernels finite.
Positive = Annotated[float, Field(ge=1e-6, le=1e9)]
NonNegative = Annotated[float, Field(ge=0, le=1e9)]
Point = tuple[float, float]
Positives = Annotated[list[Positive], BeforeValidator(_listed), Field(min_length=1)]
NonNegatives = Annotated[list[NonNegative], BeforeValidator(_listed), Field(min_length=1)]
PowerTable = Annotated[list[tuple[NonNegative, Positive]], Field(min_length=2)]
PowerTables = Annotated[list[PowerTable], BeforeValidator(_listed_tables), Field(min_length=1)]
Decibels = Annotated[float, Field(ge=0, le=300)]
Objective = Literal["bounds", "logdet"]


class AuvConfig(Settings):
    """The submerged vehicles. Depth, speeds and power take one value for all, or one for each."""

    depth: Positives = Field(default=[100.0])
    """Metres below mean sea level."""
    min_speed: NonNegatives = Field(default=[FIT_SPEEDS[0]])
    """m/s, at an action of length 0."""
    max_speed: Positives = Field(default=[FIT_SPEEDS[1]])
    """m/s, at an action of length 1 or more."""
    power: PowerTables | None = None
    """Rows of [m/s, W], interpolated. `null` is a fit that holds from 1.2 to 2.2 m/s."""
    hover_power: NonNegatives = Field(default=[105.0])
    """W, while it reads a node."""
    launch: list[Point] | None = None
    """Where each starts. `null` draws the points anew for each episode."""
    launch_spacing: NonNegative = 20.0
    """Least distance between drawn launch points, in metres."""
    collision_distance: NonNegative = 5.0
    """Two AUVs closer than this many metres collide."""
    drift: Positive = 0.5
    """Dead reckoning's error along each axis after one second, in metres. It grows as √time."""


class UsvConfig(Settings):
    """The surface vehicles."""

    max_speed: Positives = Field(default=[4.0])
    """m/s: one value for all, or one for each."""
    launch: list[Point] | None = None
    """Where each starts, and stays if fixed. `null` spreads them along the area's midline."""


class NodesConfig(Settings):
    """The sensor nodes on the seabed."""

    count: int = Field(default=30, ge=1, le=10_000)
    """Nodes placed at random for each episode."""
    positions: Annotated[list[Point], Field(min_length=1, max_length=10_000)] | None = None
    """The nodes' own places, instead of random ones."""
    depth: Positive = 110.0
    """Metres below mean sea level. This is also the depth of the water."""
    capacity: int = Field(default=5000, ge=1, le=10**12)
    """Packets that a buffer holds."""
    packet_bits: Positive = 400.0
    """Bits in a packet."""
    initial_fill: Fraction = 0.2
    """A buffer starts uniformly below this share of its capacity."""
    arrival_rates: NonNegatives = Field(default=[3.0, 5.0, 8.0, 12.0])
    """Packets a second. Each node draws one of these for the episode."""
    visit_radius: Positive = 6.0
    """An AUV reads its target from within this many metres, horizontally."""
    travel_cost: NonNegative = 0.05
    """Per metre. A target has the highest rate·fill − travel_cost·√(distance² + travel_offset²)."""
    travel_offset: NonNegative = 100.0
    """Metres. It makes near nodes cost about the same."""
    source_level: Decibels = 155.57
    """dB re 1 µPa at 1 m, of a node's modem. The default is that of 0.03 W."""
    frequency: float = Field(default=20_000.0, ge=100, le=1e6)
    """The modem's, in Hz."""
    bandwidth: Positive = 10_000.0
    """The modem's, in Hz."""


class SeaConfig(Settings):
    """The water."""

    sound_speed: Positive = 1500.0
    """m/s."""
    shipping: Fraction = 0.5
    """Shipping activity, for the ambient noise."""
    wind: float = Field(default=0.0, ge=0, le=100)
    """m/s, for the ambient noise."""
    tide_amplitude: NonNegative = 5.0
    """Metres."""
    tide_period: Positive = 43_200.0
    """Seconds."""


class UsblConfig(Settings):
    """The positioning system: a beacon on each AUV and an array on each USV."""

    source_level: Decibels = 135.0
    """dB re 1 µPa at 1 m, of a beacon."""
    frequencies: Positives = Field(default=[15_000.0, 18_000.0])
    """Hz. The AUVs take these in turn."""
    bandwidth: Positive = 1000.0
    """Hz, over which the receiver gathers noise."""
    spacing: Positive = 0.0333
    """Metres between the array's elements: at most half a wavelength."""
    range_noise: Positive | None = None
    """Standard deviation of a slant range measurement, in metres. `null` measures phases only."""


class LinksConfig(Settings):
    """The chance that a link is up, drawn anew at each step."""

    usv_auv: Fraction = 1.0
    """It carries a position fix, and the other AUVs' fixes."""
    auv_auv: Fraction = 1.0
    """It matters only to the bridging zone."""
    usv_usv: Fraction = 1.0
    """It tells each USV where the other is."""
    max_degree: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """Most links that a vehicle holds at once. `null` is unlimited."""


class DropoutConfig(Settings):
    """Vehicles that leave the episode for good."""

    usv: Fraction = 0.0
    """Each USV's chance in each step."""
    auv: Fraction = 0.0
    """Each AUV's chance in each step."""
    schedule: dict[str, Annotated[int, Field(ge=1, le=10**9)]] = Field(default={})
    """A vehicle's name, such as `auv_1`, and the step that is its last."""


class RewardConfig(Settings):
    """An AUV's reward for a step (Eq. 12). A USV earns its information term alone."""

    task: NonNegative = 1.0
    """α, the weight of progress and visits less energy, collisions and border hits."""
    distance: NonNegative = 0.1
    """β, the weight of depth over slant range to the nearest USV."""
    information: NonNegative = 0.1
    """γ, the weight of the information term."""
    spacing: NonNegative = 0.5
    """λ, the weight of the penalty for AUVs that crowd each other."""
    spacing_distance: Positive = 12.0
    """d₀, the separation in metres at which that penalty starts."""
    cruise: float = Field(default=0.65, ge=0.01, le=1)
    """The speed that earns full progress, as a share of the way from least to top speed."""
    visit: NonNegative = 1.0
    """Paid on reaching the target. A step of full progress, or of hovering, pays 1."""
    energy: NonNegative = 0.25
    """Charged for a step at cruising power, and in proportion for any other."""
    collision: NonNegative = 1.0
    """Charged for each AUV within the collision distance."""
    border: NonNegative = 0.5
    """Charged for running into the border."""


class UsvAuvConfig(Settings):
    """The arguments of `bridgezone/usv_auv_v0`."""

    auvs: int = Field(default=2, ge=1, le=256)
    """Submerged vehicles."""
    usvs: int = Field(default=1, ge=1, le=32)
    """Surface vehicles."""
    usv_control: Literal["learned", "planned", "fixed"] = "learned"
    """A USV is an agent, moves to the best point within its reach, or stays where it started."""
    objective: Objective = "bounds"
    """For planner and reward: the sum of the AUVs' variance bounds, or the paper's log det J."""
    max_cycles: int = Field(default=1000, ge=1, le=10**9)
    """Steps in an episode."""
    time_step: float = Field(default=1.0, ge=1e-3, le=3600)
    """Seconds in a step."""
    area: tuple[Positive, Positive] = (200.0, 200.0)
    """Width and height in metres."""
    margin: NonNegative = 10.0
    """Metres between the border and any node or launch point that is drawn at random."""
    auv: AuvConfig = AuvConfig()
    usv: UsvConfig = UsvConfig()
    nodes: NodesConfig = NodesConfig()
    sea: SeaConfig = SeaConfig()
    usbl: UsblConfig = UsblConfig()
    links: LinksConfig = LinksConfig()
    dropout: DropoutConfig = DropoutConfig()
    reward: RewardConfig = RewardConfig()

    @property
    def usv_names(self) -> tuple[str, ...]:
        return tuple(f"usv_{index}" for index in range(self.usvs))

    @property
    def auv_names(self) -> tuple[str, ...]:
        return tuple(f"auv_{index}" for index in range(self.auvs))

    @property
    def node_count(self) -> int:
        return len(self.nodes.positions) if self.nodes.positions else self.nodes.count

    @property
    def launch_grid(self) -> tuple[int, int]:
        """Columns and rows of launch points that surely fit, at most one of each for an AUV."""
        spacing = max(self.auv.launch_spacing, 1e-9)
        columns, rows = ((side - 2 * self.margin) // spacing + 1 for side in self.area)
        return int(min(columns, self.auvs)), int(min(rows, self.auvs))

    def each_auv(self, values: list[T]) -> list[T]:
        """The values, repeated in turn until every AUV has one."""
        return (values * self.auvs)[: self.auvs]

    def unused(self) -> dict[str, str]:
        cases = [
            ("usv.max_speed", "usv_control", self.usv_control == "fixed"),
            ("links.usv_usv", "usvs", self.usvs == 1),
            ("links.auv_auv", "auvs", self.auvs == 1),
            ("nodes.count", "nodes.positions", self.nodes.positions),
            ("auv.launch_spacing", "auv.launch", self.auv.launch),
            ("margin", "nodes.positions", self.nodes.positions and self.auv.launch),
            ("sea.tide_period", "sea.tide_amplitude", self.sea.tide_amplitude == 0),
        ]
        late = [name for name, step in self.dropout.schedule.items() if step > self.max_cycles]
        cases += [(f"dropout.schedule.{name}", "max_cycles", True) for name in late]
        return {key: cause for key, cause, applies in cases if applies}

    @model_validator(mode="after")
    def _possible(self) -> Self:
        check_mission(self)
        return self
