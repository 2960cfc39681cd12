/* The output functions of <stdio.h>. src/gpu/library/printing.rs turns the `printf` family into calls of these.
 *
 * Standard output goes through output_log.c. Any other stream is written by a call to the host. */

#include "format.h"

size_t strlen(const char *text);
bool __gpu_write_on_host(void *stream, const void *bytes, size_t size);

/* The host declines its own standard output, so that the text keeps its place in the log. */
INLINE static void write_to(void *stream, const void *bytes, size_t size) {
  if ((uintptr_t)stream == STANDARD_OUTPUT || !__gpu_write_on_host(stream, bytes, size))
    __print_text(bytes, size);
}

enum { SHORT_TEXT_BYTES = 256 };

/* Returns `buffer` if the text fits there, and otherwise memory to be freed. */
NOINLINE static char *format_whole(char *buffer, int *length, const char *format,
                                   const ArgumentList *list, bool may_have_reals) {
  *length = __format_text(buffer, SHORT_TEXT_BYTES, format, list, may_have_reals);
  if (*length < SHORT_TEXT_BYTES) return buffer;
  char *text = allocate_for_printing(*length + 1ul);
  __format_text(text, *length + 1ul, format, list, may_have_reals);
  return text;
}

INLINE int __print_formatted(void *stream, const char *format, const ArgumentList *list,
                             bool may_have_reals) {
  int length;
  char buffer[SHORT_TEXT_BYTES], *text = format_whole(buffer, &length, format, list, may_have_reals);
  if (length > 0) write_to(stream, text, length);
  if (text != buffer) __gpu_free(text);
  return length;
}

int puts(const char *text) {
  __print_on_host("%s\n", 3, &(uint64_t){(uint64_t)text}, 1, 1);
  return 1;
}

INLINE int fputs(const char *text, void *stream) {
  write_to(stream, text, strlen(text));
  return 1;
}

INLINE int fputc(int character, void *stream) {
  write_to(stream, &character, 1);
  return (uint8_t)character;
}

INLINE int putc(int character, void *stream) { return fputc(character, stream); }

int putchar(int character) { return fputc(character, (void *)STANDARD_OUTPUT); }

INLINE size_t fwrite(const void *bytes, size_t size, size_t count, void *stream) {
  write_to(stream, bytes, size * count);
  return size ? count : 0;
}

/* The host prints what arrives without being asked. */
int fflush(void *) { return 0; }
