// Messages on a serial line. treegen/deploy/frames.py is the other end.
//
// A frame is a message and its CRC-32, stuffed with COBS so that it holds no zero, between two zeros.
// After noise or a lost byte, the next zero brings both ends back in step.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

namespace frames {

constexpr size_t kLargestMessage = 56;
constexpr size_t kChecksumBytes = sizeof(uint32_t);
constexpr size_t kLargestStuffed = kLargestMessage + kChecksumBytes + 1;
constexpr size_t kLargestFrame = kLargestStuffed + 2;

static_assert(kLargestFrame < 64, "A whole frame must fit the 64-byte ring of Arduino's Serial");
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Numbers cross the line as they lie in memory");

// The CRC-32 of zlib, a bit at a time: it needs no table, and still outruns the line.
inline uint32_t checksum(const uint8_t *bytes, size_t size)
{
    uint32_t crc = 0xFFFFFFFF;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (uint8_t bit = 0; bit < 8; bit++) {
            crc = crc & 1 ? crc >> 1 ^ 0xEDB88320 : crc >> 1;
        }
    }
    return ~crc;
}

// Frames a message of up to kLargestMessage bytes, and returns the frame's size.
inline size_t frame(const void *message, size_t size, uint8_t (&out)[kLargestFrame])
{
    const uint32_t crc = checksum(static_cast<const uint8_t *>(message), size);
    const size_t last = 2 + size + kChecksumBytes;
    out[0] = out[1] = out[last] = 0;
    memcpy(out + 2, message, size);
    memcpy(out + 2 + size, &crc, kChecksumBytes);

    // COBS: each inner zero becomes the distance to the next zero.
    for (size_t i = last - 1, next_zero = last; i > 0; i--) {
        if (out[i] == 0) {
            out[i] = static_cast<uint8_t>(next_zero - i);
            next_zero = i;
        }
    }
    return last + 1;
}

enum class Arrival { nothing_yet, message, damage };

class Receiver {
public:
    Arrival feed(uint8_t byte)
    {
        if (byte != 0) {
            if (filled_ < sizeof buffer_) {
                buffer_[filled_++] = byte;
            }
            return Arrival::nothing_yet;
        }
        if (filled_ == 0) {
            return Arrival::nothing_yet;
        }
        const bool is_sound = unframe();
        filled_ = 0;
        return is_sound ? Arrival::message : Arrival::damage;
    }

    // The message that has just arrived. It lasts until the next byte is fed.
    const uint8_t *message() const { return buffer_ + 1; }
    size_t size() const { return size_; }

private:
    bool unframe()
    {
        if (filled_ <= 1 + kChecksumBytes || filled_ > kLargestStuffed) {
            return false;
        }
        size_t zero = 0;
        while (zero < filled_) {
            const uint8_t distance = buffer_[zero];
            buffer_[zero] = 0;
            zero += distance;
        }
        size_ = filled_ - 1 - kChecksumBytes;
        const uint32_t crc = checksum(message(), size_);
        return zero == filled_ && memcmp(message() + size_, &crc, kChecksumBytes) == 0;
    }

    uint8_t buffer_[kLargestStuffed + 1] = {}; // the spare byte shows that a frame is too long
    size_t filled_ = 0;
    size_t size_ = 0;
};

} // namespace frames
