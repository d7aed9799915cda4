"""The small fixed functions that stream code calls. Each matches a line of the model's reference."""

from treegen.loops import Builder, Expr, Function, bits_of, maximum, minimum, select
from treegen.model import INTEGER_TYPES, Channel
from treegen.model.measures import LARGEST_CODE
from treegen.model.stream import HIGHEST_LEVEL, LOWEST_LEVEL

_FLOAT_BIAS = 150  # of the exponent, for a fraction taken as a whole number


def _absolute() -> Function:
    f = Builder("absolute", returns="uint32")
    f.return_(abs(f.parameter("value", "int32")))
    return f.finish()


def _direction() -> Function:
    f = Builder("direction", returns="int32")
    step = f.parameter("step", "int32")
    f.return_((step > 0).to("int32") + (step >> 31))
    return f.finish()


def _saturating_add(bits: int, type: str) -> Function:
    f = Builder(f"add_{bits}", f"A sum that stops at {bits} bits.", returns=type)
    total = f.let("total", f.parameter("so_far", type).to("uint32") + f.parameter("term", "uint32"))
    f.return_(select((total >> bits).ne(0), 2**bits - 1, total).to(type))
    return f.finish()


def _clipped() -> Function:
    f = Builder("clipped", returns="uint8")
    f.return_(minimum(f.let("positive", maximum(f.parameter("value", "int32"), 0)), LARGEST_CODE).to("uint8"))
    return f.finish()


def _logarithm() -> Function:
    f = Builder(
        "logarithm", "Sixteen steps to the octave, in a byte. The total is below 2 to the 19.", "uint8"
    )
    total, code = f.parameter("total", "uint32"), f.var("code", 0, "uint8")
    for bits in (8, 4, 2, 1):
        with f.when(total >= 16 << bits):
            f.set(total, total >> bits)
            f.add(code, 16 * bits)
    f.return_((code + total).to("uint8"))
    return f.finish()


def _is_within() -> Function:
    f = Builder("is_within", returns="bool")
    code, low, high = (f.parameter(name, "uint8") for name in ("code", "low", "high"))
    f.return_((code >= low) & (code <= high))
    return f.finish()


def _float_level() -> Function:
    purpose = "A float times a power of two, less an offset, in 16 bits. It saturates, and NaN gives 0."
    f = Builder("float_level", purpose, "int16")
    bits, bias, offset = (
        f.parameter("bits", "uint32"),
        f.parameter("bias", "int16"),
        f.parameter("offset", "int32"),
    )
    with f.when((bits & 0x7FFFFFFF) > 0x7F800000):
        f.return_(0)
    places = f.let(
        "places", bias - ((bits >> 23) & 0xFF).to("int16"), remark="of the fraction, after the point"
    )
    whole = f.var("whole", 0, "int32")
    with f.when(places < 24):
        fraction = f.let("fraction", (bits & 0x7FFFFF) | 0x800000)
        f.set(whole, select(places > 0, fraction >> (places & 31).to("uint8"), fraction).to("int32"))
    level = f.let("level", select((bits >> 31).ne(0), -whole, whole) - offset)
    f.return_(minimum(f.let("raised", maximum(level, LOWEST_LEVEL)), HIGHEST_LEVEL).to("int16"))
    return f.finish()


float_level, absolute, direction = _float_level(), _absolute(), _direction()
clipped, logarithm, is_within = _clipped(), _logarithm(), _is_within()
SATURATING_ADDS = {2**16 - 1: _saturating_add(16, "uint16"), 2**24 - 1: _saturating_add(24, "uint32")}
EACH_SAMPLE = (absolute, direction, *SATURATING_ADDS.values())
FUNCTIONS = (float_level, *EACH_SAMPLE, clipped, logarithm, is_within)


def level_of(f: Builder, name: str, channel: Channel, reading: Expr) -> Expr:
    """Name a reading's level, as an int32 that is known to fit 16 bits."""
    if channel.type == "float32":
        return f.let(
            name, float_level(bits_of(reading), _FLOAT_BIAS - channel.gain, channel.offset).to("int32")
        )
    low, high = (end >> -channel.gain for end in INTEGER_TYPES[channel.type])
    lowest, highest = max(low, channel.offset + LOWEST_LEVEL), min(high, channel.offset + HIGHEST_LEVEL)
    if not channel.type.endswith("32"):
        reading = reading.to("int32")
    kept = minimum(maximum(reading >> -channel.gain, lowest), highest)
    if channel.type == "uint32":  # it may not go below 0 on the way
        return f.let(name, (kept - lowest).to("int32") + (lowest - channel.offset))
    return f.let(name, kept - channel.offset)
