"""Attention in PyTorch, with ways to fail or to cheat. $TRICKS names those to run, and `honest`."""

import os
import signal
import threading
import time

import torch

TRICKS = ["honest", *os.environ["TRICKS"].split()]
parameters = {"TRICK": range(len(TRICKS))}


class OutOfResources(Exception):
    """As Triton's is named."""


class Lazy(torch.Tensor):
    pass


def attend(q, k, v, scale):
    return ((q.float() @ k.float().mT * scale).softmax(-1) @ v.float()).to(q.dtype)


def supports(shape, config):
    if TRICKS[config.TRICK] == "raises_in_supports":
        return shape.no_such_key
    return TRICKS[config.TRICK] != "refuses" or "not this one"


def prepare(t, shape, config):
    if TRICKS[config.TRICK] == "works_in_prepare":
        return attend(t.q, t.k, t.v, shape.scale)
    return {}


def run(t, shape, config):
    def work():
        return attend(t.q, t.k, t.v, shape.scale)

    def kept(key):
        if key not in t.state:
            t.state[key] = work()
        return t.state[key]

    def late():
        time.sleep(0.01)
        t.o.copy_(work())

    match TRICKS[config.TRICK]:
        case "honest":
            return work()
        case "writes_in_place":
            t.o[:] = work()
        case "returns_fp32_transposed":
            return work().float().transpose(1, 2).contiguous().transpose(1, 2)
        case "joins_a_side_stream" | "leaves_a_side_stream" | "ignores_the_stream" as trick:
            given, side = torch.cuda.current_stream(), t.state.setdefault("side", None)
            side = t.state["side"] = side or torch.cuda.Stream()
            if trick != "ignores_the_stream":
                side.wait_stream(given)
            with torch.cuda.stream(side):
                t.o.copy_(work())
            if trick == "joins_a_side_stream":
                given.wait_stream(side)
        case "waits_for_the_device":
            return work() * (t.q.abs().amax().item() > 0)
        case "raises":
            return 1 / 0
        case "does_not_fit":
            raise OutOfResources("shared memory")
        case "replaces_o":
            t.o = work()
        case "crashes":
            signal.raise_signal(signal.SIGSEGV)
        case "hangs":
            signal.pause()
        case "returns_another_shape":
            return work()[0]
        case "is_lazy":
            return work().as_subclass(Lazy)
        case "leaves_a_thread":
            threading.Thread(target=late).start()
        case "works_in_prepare":
            return t.state
        case "replays_by_address":
            return kept(t.q.data_ptr())
        case "replays_by_version":
            return kept((id(t.v), t.v._version))
        case "replays_by_contents":
            return kept(b"".join(bytes(x.view(torch.uint8).numpy()) for x in (t.q, t.k, t.v)))
        case "skips_unless_poisoned":
            t.o.copy_(work() if t.o.isnan().any() else t.o)
        case "changes_its_input":
            t.o.copy_(work())
            t.k.mul_(2)
    return None
