/* The device's end of standard output. warpline_abi::output has the protocol.
 *
 * The driver's own `printf` is not used, since it drops text without a word when its buffer is full. */

#include "format.h"

size_t strlen(const char *text);

/* The runtime sets it when it loads the image. */
static volatile uint64_t *volatile output_log;

enum { MOST_PAUSES = 256 };

typedef struct {
  volatile uint64_t *log;
  /* The place of the next word, and the first place that is not known to be free. */
  uint64_t position, room;
} LogWriter;

/* The earliest record always has room, so every thread gets its turn. The others back off, since they ask across a bus. */
INLINE static void put_word(LogWriter *writer, uint64_t bytes) {
  for (uint32_t waits = 0; writer->position >= writer->room; waits++) {
#pragma clang loop unroll(disable)
    for (uint32_t pauses = MIN(waits, MOST_PAUSES); pauses; pauses--) __gpu_pause();
    writer->room = writer->log[OUTPUT_TAKEN] + OUTPUT_RING_WORDS;
  }
  writer->log[OUTPUT_RING + writer->position++ % OUTPUT_RING_WORDS] =
      bytes | 1ul << 8 * OUTPUT_BYTES_PER_WORD;
}

typedef struct {
  uint8_t kind;
  const char *bytes;
  size_t size;
} LogField;

INLINE static LogField field_of(const uint64_t *value, bool is_string) {
  const char *text = (const char *)*value;
  if (is_string && text) return (LogField){FIELD_STRING, text, strlen(text) + 1};
  return (LogField){FIELD_VALUE, (const char *)value, sizeof *value};
}

/* Bit `k` of `strings` is set if value `k` is the address of a string. */
NOINLINE static void write_record(uint8_t kind, const char *text, size_t size,
                                  const uint64_t *values, uint32_t count, uint64_t strings) {
  uint64_t left = 1 + size;
#pragma clang loop unroll(disable)
  for (uint32_t k = 0; k < count; k++) left += 1 + field_of(values + k, strings >> k & 1).size;
  LogWriter writer = {.log = output_log};
  uint64_t words = 1 + (left + OUTPUT_BYTES_PER_WORD - 1) / OUTPUT_BYTES_PER_WORD;
  writer.position = __atomic_fetch_add(writer.log + OUTPUT_RESERVED, words, __ATOMIC_RELAXED);
  put_word(&writer, left);

  /* `left` alone ends this, so the reserved words are all written even if a race changes a string. */
  LogField field = {kind, text, size};
  uint64_t word = kind;
  uint32_t filled = 1, next = 0;
#pragma clang loop unroll(disable)
  for (;;) {
    if (!--left || filled == OUTPUT_BYTES_PER_WORD) put_word(&writer, word), word = filled = 0;
    if (!left) return;
    uint8_t byte = 0;
    if (field.size) {
      byte = *field.bytes++, field.size--;
    } else if (next < count) {
      field = field_of(values + next, strings >> next & 1), next++;
      byte = field.kind;
    }
    word |= (uint64_t)byte << 8 * filled++;
  }
}

INLINE void __print_text(const void *bytes, size_t size) {
  write_record(FIELD_TEXT, bytes, size, nullptr, 0, 0);
}

INLINE void __print_on_host(const char *format, size_t length, const uint64_t *values,
                            uint32_t count, uint64_t strings) {
  write_record(FIELD_FORMAT, format, length + 1, values, count, strings);
}

/* Fails as `__gpu_fail` does, but chooses the program's exit status. */
[[noreturn]] void __gpu_stop(int status, const char *message, const char *file, uint32_t line) {
  output_log[OUTPUT_STATUS] = (uint8_t)status + 1;
  __gpu_host_fence();
  __gpu_fail(message, file, line);
}
