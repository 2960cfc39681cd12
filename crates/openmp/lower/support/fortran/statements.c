/* `stop`, the failures that Flang's own code reports, and the routines of `omp_lib` that take texts. */

#include "fortran.h"

[[noreturn]] void __gpu_stop(int status, const char *message, const char *file, uint32_t line);

NOINLINE static const char *words_of_stop(const char *code, size_t length, bool is_error, Place place) {
  static const char words[] = "ERROR STOP ";
  size_t start = is_error ? 0 : 6, used = sizeof words - 1 - start;
  char *message = allocate_bytes(nullptr, sizeof words + length, place);
  copy_bytes(message, words + start, used), copy_bytes(message + used, code, length);
  message[used + length - !length] = 0;
  return message;
}

NOINLINE static const char *words_with_number(int code, bool is_error, Place place) {
  char digits[12], *end = digits + sizeof digits, *start = end;
  for (uint32_t rest = code < 0 ? -(uint32_t)code : (uint32_t)code; rest; rest /= 10) *--start = '0' + rest % 10;
  if (code < 0) *--start = '-';
  return words_of_stop(start, end - start, is_error, place);
}

/* Any failure gives status 1, so only another needs the log of output. */
[[noreturn]] INLINE static void stop(int status, const char *message, Place place) {
  if (status == 1) fail(message, place);
  __gpu_stop(status, message, place.file ?: "", place.line);
}

/* The link adds the place to these two. */
[[noreturn]] INLINE void ENTRY(StopStatementText_at)(const char *text, size_t length, bool is_error, bool, AT) {
  stop(is_error, words_of_stop(text, length, is_error, HERE), HERE);
}

[[noreturn]] INLINE void ENTRY(StopStatement_at)(int code, bool is_error, bool, AT) {
  stop(code ?: is_error, words_with_number(code, is_error, HERE), HERE);
}

[[noreturn]] void ENTRY(ReportFatalUserError)(const char *message, AT) { fail(message, HERE); }
[[noreturn]] void ENTRY(Abort)(void) { fail("`abort` was called", NOWHERE); }
[[noreturn]] void ENTRY(Exit)(int) { fail("`exit` was called on the device", NOWHERE); }

size_t ompc_get_affinity_format(char *, size_t), ompc_capture_affinity(char *, size_t, const char *);
void ompc_set_affinity_format(const char *), ompc_display_affinity(const char *);

static char *terminated(const char *text, size_t length) {
  char *copy = allocate_bytes(nullptr, length + 1, NOWHERE);
  copy_bytes(copy, text, length);
  copy[length] = 0;
  return copy;
}

static size_t hand_over(char *buffer, size_t length, char *text, size_t needed) {
  copy_bytes(buffer, text, MIN(length, needed));
  pad_text(buffer, needed, length, CHARACTER_1);
  free(text);
  return needed;
}

void omp_set_affinity_format_(const char *format, size_t length) {
  char *text = terminated(format, length);
  ompc_set_affinity_format(text), free(text);
}

void omp_display_affinity_(const char *format, size_t length) {
  char *text = terminated(format, length);
  ompc_display_affinity(text), free(text);
}

size_t omp_get_affinity_format_(char *buffer, size_t length) {
  char *text = allocate_bytes(nullptr, length + 1, NOWHERE);
  return hand_over(buffer, length, text, ompc_get_affinity_format(text, length + 1));
}

size_t omp_capture_affinity_(char *buffer, const char *format, size_t length, size_t format_length) {
  char *text = allocate_bytes(nullptr, length + 1, NOWHERE), *own_format = terminated(format, format_length);
  size_t needed = ompc_capture_affinity(text, length + 1, own_format);
  free(own_format);
  return hand_over(buffer, length, text, needed);
}
