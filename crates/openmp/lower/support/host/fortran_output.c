/* Keeps the host's Fortran output in its place among that of kernels. Flang's runtime has a buffer of its own. */

void *_FortranAioBeginFlush(int unit, const char *file, int line);
int _FortranAioEndIoStatement(void *statement);

/* The link defines it if a kernel prints. */
extern const char __warpline_kernels_print __attribute__((weak));

void __warpline_after_writing(int unit) {
  enum { OUTPUT_UNIT = 6 };
  if (unit == OUTPUT_UNIT && &__warpline_kernels_print)
    _FortranAioEndIoStatement(_FortranAioBeginFlush(unit, nullptr, 0));
}
