// The firmware that `treegen flash` uploads. It runs the model on rows that come over the serial port.
#include <Arduino.h>

#include "checker_config.h"
#include "link.h"
#include "timing.h"
#include "treegen_harness.h"

namespace checker {

constexpr uint32_t kProtocolVersion = 1;

static Link host;
static const void *input; // the last whole row, or null
static float answer[kAnswerBytes / sizeof(float)];

static size_t bytes_taken; // of the current piece
static bool row_is_abandoned;

// Acknowledges a piece of the row and waits for the next. A host that was interrupted sends something else.
static bool next_piece()
{
    const uint32_t expected = host.request().offset + host.body_size();
    host.reply(kReply);
    while (!host.poll()) {
        yield();
    }
    bytes_taken = 0;
    return host.request().kind == kPutRow && host.request().offset == expected;
}

// Streams the row straight into the model's input, so that RAM holds it only once.
static void take(void *to, size_t size)
{
    for (uint8_t *byte = static_cast<uint8_t *>(to); size > 0; byte++, size--) {
        while (!row_is_abandoned && bytes_taken == host.body_size()) {
            row_is_abandoned = !next_piece();
        }
        *byte = row_is_abandoned ? 0 : host.request().body[bytes_taken++];
    }
}

static void send_answer(uint32_t offset)
{
    const uint32_t left = kAnswerBytes - offset;
    const uint8_t *piece = reinterpret_cast<const uint8_t *>(answer) + offset;
    host.reply(kReply, piece, left < kPieceBytes ? left : kPieceBytes);
}

static void run_row()
{
    bytes_taken = 0;
    input = treegen_harness_load(take);
    if (row_is_abandoned) {
        input = nullptr;
        return;
    }
    treegen_harness_answer(input, answer);
    send_answer(0);
}

static void serve_request()
{
    // The request that cut a row short is still to be served.
    if (!row_is_abandoned && !host.poll()) {
        return;
    }
    row_is_abandoned = false;

    const Message &request = host.request();
    if (request.kind == kIdentify) {
        const uint32_t identity[] = {
            kProtocolVersion, treegen_harness_id(), kBuildId, kLanguage, kTakesArray, kRowBytes, kAnswerBytes,
        };
        host.reply(kReply, identity, sizeof identity);
    } else if (request.kind == kPutRow && request.offset == 0) {
        run_row();
    } else if (request.kind == kGetAnswer && input && request.offset < kAnswerBytes) {
        send_answer(request.offset);
    } else if (request.kind == kTime && input) {
        const Timing timing = time_model(input, answer);
        host.reply(kReply, &timing, sizeof timing);
    } else {
        host.reply(kOutOfOrder);
    }
}

} // namespace checker

void setup()
{
    Serial.begin(checker::kBaudRate);
    checker::Link::announce(checker::kStarted);
}

void loop()
{
    checker::serve_request();
}
