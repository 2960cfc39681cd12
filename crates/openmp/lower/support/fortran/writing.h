/* The state of a `print` or `write` statement, which Flang's code holds between its calls. */

#pragma once

#include "fortran.h"

/* A data edit descriptor. A number that it lacks is negative. */
typedef struct {
  /* Such as 'E' and 'S' for ES. List-directed output has '*'. */
  char letter, variety;
  int width, digits, exponent_digits;
} Edit;

enum { MOST_GROUPS = 12 };

typedef struct {
  /* All the statement's text, which is written at once so that threads' lines never mix. */
  char *text;
  size_t length, room;
  /* Where the current record starts in the text, and the position in that record. */
  size_t record, column;

  int unit;
  /* An internal file, if it has a base. */
  Array file;
  int64_t records_written;
  bool advances, follows_text, shows_plus, has_handler;
  int scale, status;
  Place place;

  /* List-directed output has none. */
  const char *format;
  size_t format_length, at, reversion;
  int depth, repeats;
  struct { size_t start; int repeats; } groups[MOST_GROUPS];
  Edit repeated;
} Statement;

/* writing.c */
static void put_letters(Statement *own, char letter, int64_t count);
static void put_text(Statement *own, const char *text, size_t length);
static bool is_one_of(char letter, const char *letters);
static void end_record(Statement *own);
static void give_up(Statement *own, int status, const char *message);

/* Flang's values for `iostat=`. */
enum { FORMAT_ERROR = 1005, OVERRUN_ERROR = 1004 };

/* writing_formats.c */
static bool advance_format(Statement *own, Edit *next);

/* writing_numbers.c. With an edit of '*', each gives the length of what it would write unless `writes`. */
static int put_integer(Statement *own, Edit edit, int64_t value, int bytes, bool writes);
static int put_real(Statement *own, Edit edit, double value, bool is_single, bool writes);
