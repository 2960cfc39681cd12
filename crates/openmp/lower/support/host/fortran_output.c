/* Flang's runtime buffers the host's output itself. This keeps that in its place among the output of kernels, and
   saves it from being lost when a directive fails. */

void _FortranAFlush(int unit);
int at_quick_exit(void (*handler)(void));

enum { ALL_UNITS = -1, OUTPUT_UNIT = 6 };

/* The link defines it if a kernel prints. */
extern const char __warpline_kernels_print __attribute__((weak));

static void flush_all_units(void) { _FortranAFlush(ALL_UNITS); }

void __warpline_after_writing(int unit) {
  static bool has_written;
  if (!__atomic_exchange_n(&has_written, true, __ATOMIC_RELAXED)) at_quick_exit(flush_all_units);
  if (unit == OUTPUT_UNIT && &__warpline_kernels_print) _FortranAFlush(unit);
}
