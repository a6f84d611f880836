"""Times CUDA graphs of several calls side by side, as fmha-bench does."""

import math
import statistics
import time
from collections.abc import Sequence

import torch

from gpu_answer import Inputs, laid_out
from gpu_peers import Variant

REPLAY_US = 1000
MOST_CALLS = 64
# A variant this many times slower than the fastest is timed on its own, and briefly, so that its
# heat stays out of the others' samples.
FAR_BEHIND = 4
FEW_ROUNDS = 3
SUSTAINED_WARM_UP_S = 0.4
SUSTAINED_SAMPLE_S = 0.04
LARGE_COPY_BYTES = 2**31


class Rotation:
    """The inputs of each call: always the same, or in turn from copies of 3 times the L2 cache."""

    def __init__(self, inputs: Inputs, bytes_each: int, cold: bool) -> None:
        sweep_bytes = 3 * torch.cuda.get_device_properties().L2_cache_size
        self._inputs = inputs
        self._count = min(math.ceil(sweep_bytes / bytes_each) + 1, MOST_CALLS + 1) if cold else 1
        self._sweep = torch.ones(sweep_bytes // 4, device="cuda") if cold else None
        self._sets: dict[str, list[Inputs]] = {}

    def sets(self, layout: str) -> list[Inputs]:
        if layout not in self._sets:
            q, k, v = first = laid_out(self._inputs, layout)
            copies = [(q.clone(), k.clone(), v.clone()) for _ in range(self._count - 1)]
            self._sets[layout] = [first, *copies]
        return self._sets[layout]

    def before_replay(self) -> None:
        """Evicts what the last replay left. Reading leaves no dirty lines to be written back."""
        if self._sweep is not None:
            self._sweep.sum()


class Replay:
    """A graph of an untimed call, then `calls` calls between two events."""

    def __init__(self, variant: Variant, rotation: Rotation, calls: int) -> None:
        self.variant = variant
        self._rotation = rotation
        self._calls = calls
        self._start, self._stop = (
            torch.cuda.Event(enable_timing=True, external=True) for _ in range(2)
        )
        self._graph = torch.cuda.CUDAGraph()
        sets = rotation.sets(variant.layout)
        # Each set keeps an output of its own, whose memory is reused when its turn comes again.
        self.outputs: dict[int, torch.Tensor] = {}
        self._graph.capture_begin()
        try:
            for call in range(calls + 1):
                if call == 1:
                    self._start.record()
                turn = call % len(sets)
                self.outputs.pop(turn, None)
                self.outputs[turn] = variant.attend(*sets[turn])
            self._stop.record()
        finally:
            self._graph.capture_end()

    def run_us(self) -> float:
        self._rotation.before_replay()
        self._graph.replay()
        torch.cuda.synchronize()
        return float(self._start.elapsed_time(self._stop)) * 1e3 / self._calls

    def burst_us(self) -> float:
        """Rests as long as it worked, which keeps the GPU under its power cap."""
        began = time.perf_counter()
        sample = self.run_us()
        time.sleep(time.perf_counter() - began)
        return sample

    def sustained_us(self, seconds: float = SUSTAINED_SAMPLE_S) -> float:
        """Replays are queued back to back, and the last one of each few is the one read."""
        samples = [self.run_us()]
        queued = max(int(5 * REPLAY_US / (samples[0] * self._calls)), 1)
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            for _ in range(queued - 1):
                self._rotation.before_replay()
                self._graph.replay()
            samples.append(self.run_us())
        return statistics.mean(samples[1:] or samples)


def interleaved_us(replays: Sequence[Replay], rounds: int, sustained: bool) -> dict[Variant, float]:
    """Median times. Each round starts one further on, so that none always follows the same."""
    if sustained:
        replays[0].sustained_us(SUSTAINED_WARM_UP_S)
    samples: dict[Variant, list[float]] = {replay.variant: [] for replay in replays}
    for turn in range(rounds * len(replays)):
        replay = replays[(turn + turn // len(replays)) % len(replays)]
        samples[replay.variant].append(replay.sustained_us() if sustained else replay.burst_us())
    return {variant: statistics.median(times) for variant, times in samples.items()}


def race_us(
    pilots: Sequence[Replay], rotation: Rotation, rounds: int, sustained: bool
) -> dict[Variant, float]:
    """The time of each contender's fastest variant. `pilots` hold one call each."""
    rough = interleaved_us(pilots, 2, sustained=False)
    least = min(rough.values())
    calls = min(math.ceil(REPLAY_US / least), MOST_CALLS)
    close = [Replay(one, rotation, calls) for one in rough if rough[one] <= FAR_BEHIND * least]
    behind = [pilot for pilot in pilots if rough[pilot.variant] > FAR_BEHIND * least]
    heats = interleaved_us(close, FEW_ROUNDS, sustained=False)

    ranking = sorted(rough, key=lambda one: heats.get(one, rough[one]), reverse=True)
    best = {variant.name: variant for variant in ranking}.values()
    times = interleaved_us([one for one in close if one.variant in best], rounds, sustained)
    for pilot in behind:
        if pilot.variant in best:
            times |= interleaved_us([pilot], FEW_ROUNDS, sustained=False)
    return times


def copies(moved_bytes: int) -> list[Variant]:
    """The driver's copy and a kernel's, each reading and writing so many bytes in all."""
    source = torch.randn(max(moved_bytes // 8, 1), device="cuda")
    target = torch.empty_like(source)
    return [
        Variant("copy", "memcpy", "bhsd", lambda *_: target.copy_(source)),
        Variant("copy", "kernel", "bhsd", lambda *_: torch.mul(source, 1, out=target)),
    ]


def copy_gbps(rounds: int, sustained: bool) -> float:
    """The memory's bandwidth, as the faster of two copies that dwarf the cache reaches it."""
    unused = torch.empty(1, 1, 1, 1, device="cuda")
    rotation = Rotation((unused, unused, unused), LARGE_COPY_BYTES, cold=False)
    pilots = [Replay(one, rotation, calls=1) for one in copies(LARGE_COPY_BYTES)]
    return LARGE_COPY_BYTES / 1e3 / min(race_us(pilots, rotation, rounds, sustained).values())
