// Requests and replies over Serial. treegen/deploy/link.py is the other end.
//
// The host sends one request and waits for its reply, so only one frame is ever on its way. If either is
// damaged or lost, the host sends the request again. The caller of poll() sees each one only once.
#pragma once

#include <Arduino.h>

#include "frames.h"

namespace checker {

enum Kind : uint8_t {
    // From the host
    kIdentify = 0x01,  // which model is this?
    kPutRow = 0x02,    // a piece of a row; the last one runs the model, and gets the answer's first piece
    kGetAnswer = 0x03, // a further piece of the answer
    kTime = 0x04,      // how long does the model take on the last row?
    // From the board
    kReply = 0x80,
    kStarted = 0x81,
    kDamaged = 0x82,
    kOutOfOrder = 0x83,
};

constexpr size_t kPieceBytes = 48;

struct Message {
    Kind kind;
    uint8_t number;  // a reply bears the number of its request
    uint32_t offset; // where the body lies in the row or the answer
    uint8_t body[frames::kLargestMessage - 6];
} __attribute__((packed));

constexpr size_t kHeaderBytes = offsetof(Message, body);

class Link {
public:
    const Message &request() const { return request_; }
    uint8_t body_size() const { return body_size_; }

    // Reads what has arrived, and tells whether that completes a request not yet answered.
    bool poll()
    {
        for (int byte = Serial.read(); byte >= 0; byte = Serial.read()) {
            const frames::Arrival arrival = receiver_.feed(static_cast<uint8_t>(byte));
            if (arrival == frames::Arrival::nothing_yet) {
                continue;
            }
            if (arrival == frames::Arrival::damage || receiver_.size() < kHeaderBytes) {
                announce(kDamaged);
                continue;
            }
            memcpy(&request_, receiver_.message(), receiver_.size());
            body_size_ = static_cast<uint8_t>(receiver_.size() - kHeaderBytes);
            if (request_.kind == kIdentify || request_.number != reply_.number) {
                return true;
            }
            send(reply_, reply_size_);
        }
        return false;
    }

    void reply(Kind kind, const void *body = "", size_t size = 0)
    {
        reply_ = {kind, request_.number, request_.offset, {}};
        memcpy(reply_.body, body, size);
        reply_size_ = size;
        send(reply_, reply_size_);
    }

    static void announce(Kind kind) { send({kind, 0, 0, {}}, 0); }

private:
    static void send(const Message &message, size_t body_size)
    {
        uint8_t frame[frames::kLargestFrame];
        Serial.write(frame, frames::frame(&message, kHeaderBytes + body_size, frame));
    }

    frames::Receiver receiver_;
    Message request_ = {};
    Message reply_ = {};
    uint8_t body_size_ = 0;
    size_t reply_size_ = 0;
};

} // namespace checker
