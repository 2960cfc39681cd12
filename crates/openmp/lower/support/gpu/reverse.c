/* The calls that are passed on to the host: the request of `target device(ancestor: 1)`, the settings
 * that shape later launches, output to the host's streams, its heap and its random numbers.
 *
 * warpline_abi::mailbox has the protocol. A volatile access goes past the device's caches. */

#include "gpu.h"

typedef volatile uint64_t *Mailbox;

/* One thread of the device calls at a time. */
static uint32_t mailbox_lock;

static void wait_for_reply(Mailbox mailbox) {
  __gpu_host_fence();
  mailbox[MAILBOX_TURN] = 1;
  while (mailbox[MAILBOX_TURN]) __gpu_pause();
  __gpu_host_fence();
}

/* The mailbox lies across a bus, so it is read and written in whole words. */
static void send_bytes(Mailbox payload, const uint8_t *bytes, uint64_t size, bool is_text) {
  for (uint64_t word = 0, at = 0; at < size; at++) {
    word |= (uint64_t)bytes[at] << at % 8 * 8;
    if (is_text && !bytes[at]) size = at + 1;
    if (at % 8 == 7 || at + 1 == size) payload[at / 8] = word, word = 0;
  }
}

static void receive_bytes(Mailbox payload, uint8_t *bytes, uint64_t size) {
  for (uint64_t word = 0, at = 0; at < size; at++, word >>= 8) {
    if (at % 8 == 0) word = payload[at / 8];
    bytes[at] = word;
  }
}

/* Sends the call that is in the mailbox, and does what the host asks until it returns. */
NOINLINE static uint64_t converse(Mailbox mailbox) {
  for (;;) {
    wait_for_reply(mailbox);
    uint64_t reply = mailbox[MAILBOX_MESSAGE];
    uint64_t first = mailbox[MAILBOX_OPERANDS], size = mailbox[MAILBOX_OPERANDS + 1];
    if (reply == REPLY_RETURN) return first;
    if (reply == REPLY_STOP) __builtin_trap();
    if (reply == REPLY_WRITE) receive_bytes(mailbox + MAILBOX_PAYLOAD, (void *)first, size);
    else send_bytes(mailbox + MAILBOX_PAYLOAD, (void *)first, size, reply == REPLY_READ_TEXT);
  }
}

INLINE static uint64_t call_host(uint64_t call, const uint64_t *operands, int count) {
  Mailbox mailbox = self->mailbox;
  __gpu_lock(&mailbox_lock);
  mailbox[MAILBOX_MESSAGE] = call;
  for (int index = 0; index < count; index++) mailbox[MAILBOX_OPERANDS + index] = operands[index];
  uint64_t result = converse(mailbox);
  __gpu_unlock(&mailbox_lock);
  return result;
}

#define CALL_HOST(call, ...) \
  call_host(call, (uint64_t[]){__VA_ARGS__}, sizeof (uint64_t[]){__VA_ARGS__} / sizeof(uint64_t))

INLINE void *__warpline_reverse_request(const char *file, int line) {
  return (void *)CALL_HOST(CALL_REQUEST, (uint64_t)file, line);
}

INLINE void __warpline_item(void *request, const char *name, unsigned flags, void *begin,
                            uint64_t size, void *object, void *base_pointer) {
  CALL_HOST(CALL_ITEM, (uint64_t)request, (uint64_t)name, flags, (uint64_t)begin, size,
            (uint64_t)object, (uint64_t)base_pointer);
}

INLINE void __warpline_argument(void *request, const char *name, unsigned flags, void *address,
                                uint64_t size) {
  CALL_HOST(CALL_ARGUMENT, (uint64_t)request, (uint64_t)name, flags, (uint64_t)address, size);
}

INLINE void __warpline_set_kernel(void *request, const void *kernel) {
  CALL_HOST(CALL_SET_KERNEL, (uint64_t)request, (uint64_t)kernel);
}

INLINE void __warpline_execute(void *request) { CALL_HOST(CALL_EXECUTE, (uint64_t)request); }

INLINE bool __gpu_write_on_host(void *stream, const void *bytes, size_t size) {
  return CALL_HOST(CALL_WRITE, (uint64_t)stream, (uint64_t)bytes, size);
}

INLINE void *__gpu_allocate_on_host(void *old, size_t size, size_t alignment) {
  return (void *)CALL_HOST(CALL_ALLOCATE, (uint64_t)old, size, alignment);
}

INLINE void __gpu_free_on_host(void *memory) { CALL_HOST(CALL_FREE, (uint64_t)memory); }

/* The process has one sequence, wherever it was seeded. */
INLINE int rand(void) { return CALL_HOST(CALL_RANDOM, 0); }
INLINE void srand(unsigned seed) { CALL_HOST(CALL_SEED, seed); }

static int most_teams, teams_thread_limit;

INLINE int omp_get_max_teams(void) { return most_teams; }
INLINE int omp_get_teams_thread_limit(void) { return teams_thread_limit ?: (int)self->thread_limit; }
INLINE void omp_set_num_teams(int teams) { CALL_HOST(CALL_SET_TEAMS, most_teams = MAX(teams, 1)); }

INLINE void omp_set_teams_thread_limit(int limit) {
  CALL_HOST(CALL_SET_THREAD_LIMIT, teams_thread_limit = MAX(limit, 1));
}
