/* Assertions and the ways in which a program ends. */

#include "gpu.h"

int puts(const char *text);
[[noreturn]] void __assertfail(const char *message, const char *file, uint32_t line,
                               const char *function, size_t character_size);

[[noreturn]] void __gpu_fail(const char *message, const char *file, uint32_t line) {
  __assertfail(message, file, line, "", 1);
}

[[noreturn]] void __assert_fail(const char *condition, const char *file, uint32_t line,
                                const char *function) {
  __assertfail(condition, file, line, function, 1);
}

[[noreturn]] void abort(void) { __gpu_fail("`abort` was called", "", 0); }

[[noreturn]] void exit(int) { __gpu_fail("`exit` was called on the device", "", 0); }

[[noreturn]] void _ZSt9terminatev(void) { __gpu_fail("`std::terminate` was called", "", 0); }

[[noreturn]] void __cxa_pure_virtual(void) { __gpu_fail("a pure virtual function was called", "", 0); }

[[noreturn]] void __cxa_deleted_virtual(void) { __gpu_fail("a deleted function was called", "", 0); }

/* libstdc++ counts references atomically unless this is set. */
const char __libc_single_threaded = 0;

/* What `__builtin_cpu_supports` reads: a GPU has none of an x86 processor's features. */
const uint32_t __cpu_model[4] = {}, __cpu_features2[3] = {};
int __cpu_indicator_init(void) { return 0; }

/* src/gpu/join/destructors.rs has replaced the calls for destructors that can be seen to run. */
int __cxa_atexit(void *, void *, void *) { return 0; }

void __warpline_error(const char *message, int is_fatal) {
  if (is_fatal) __gpu_fail(message, "", 0);
  puts(message);
}
