from hypothesis import given, settings
from hypothesis import strategies as st

from treegen.deploy.frames import LARGEST_MESSAGE, Receiver, frame

quick = settings(derandomize=True, deadline=None, max_examples=200)
messages = st.binary(min_size=1, max_size=LARGEST_MESSAGE)


def sound(arrivals):
    return [message for message in arrivals if message is not None]


def test_the_largest_frame_fits_an_arduinos_ring_of_63_bytes():
    assert {len(frame(bytes([fill]) * LARGEST_MESSAGE)) for fill in range(256)} == {63}


@quick
@given(st.lists(st.tuples(st.binary(max_size=200), messages), max_size=5), st.integers(1, 100))
def test_messages_are_found_amid_noise_in_pieces_of_any_size(parts, step):
    stream = b"".join(noise + frame(message) for noise, message in parts)
    receiver = Receiver()
    found = [m for start in range(0, len(stream), step) for m in receiver.feed(stream[start : start + step])]
    assert sound(found) == [message for _, message in parts]


@settings(quick, max_examples=30)
@given(messages)
def test_no_flipped_bit_or_lost_byte_passes_or_harms_the_next_frame(message):
    whole = frame(message)
    for place in range(1, len(whole) - 1):
        for middle in (b"", *(bytes([whole[place] ^ 1 << bit]) for bit in range(8))):
            damaged = whole[:place] + middle + whole[place + 1 :]
            assert sound(Receiver().feed(damaged + frame(b"next"))) == [b"next"]


def test_a_frame_at_the_end_of_endless_noise_is_not_taken_for_whole():
    receiver = Receiver()
    assert receiver.feed(b"\xff" * 1_000_000) == []
    assert receiver.feed(frame(b"hello")[1:]) == [None]
    assert receiver.feed(frame(b"hello")) == [b"hello"]
