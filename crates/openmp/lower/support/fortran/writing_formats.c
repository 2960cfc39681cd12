/* Reads a format, up to each data edit descriptor in turn, and carries out what lies between. */

#include "writing.h"

/* The next letter that is not a blank, as a capital, or 0 at the end. */
NOINLINE static char peek(Statement *own) {
  while (own->at < own->format_length && (own->format[own->at] == ' ' || own->format[own->at] == '\t')) own->at++;
  char letter = own->at < own->format_length ? own->format[own->at] : 0;
  return letter >= 'a' && letter <= 'z' ? letter - 32 : letter;
}

static bool takes(Statement *own, char letter) { return peek(own) == letter && ++own->at; }

/* Gives -1 if no digit follows. */
NOINLINE static int take_number(Statement *own) {
  int number = -1;
  for (char digit; (digit = peek(own)) >= '0' && digit <= '9'; own->at++)
    number = MIN(MAX(number, 0) * 10 + digit - '0', 1 << 24);
  return number;
}

static void put_quoted(Statement *own, char quote) {
  for (; own->at < own->format_length; own->at++) {
    if (own->format[own->at] == quote && (++own->at == own->format_length || own->format[own->at] != quote)) return;
    put_letters(own, own->format[own->at], 1);
  }
}

/* edit: letter variety? width? ('.' digits ('E' digits)?)? */
static Edit take_edit(Statement *own, char letter) {
  Edit edit = {letter, 0, -1, -1, -1};
  if (letter == 'E' && (peek(own) == 'S' || peek(own) == 'N')) edit.variety = peek(own), own->at++;
  edit.width = take_number(own);
  if (takes(own, '.')) edit.digits = take_number(own);
  if (edit.digits >= 0 && (letter == 'E' || letter == 'G') && takes(own, 'E')) edit.exponent_digits = take_number(own);
  return edit;
}

/* Carries out one that takes no item. Gives false if it is not known. */
static bool obey(Statement *own, char letter, int count, bool is_negative) {
  if (letter == '\'' || letter == '"') put_quoted(own, letter);
  else if (letter == 'H' && count >= 0 && own->at + count <= own->format_length)
    put_text(own, own->format + own->at, count), own->at += count;
  else if (letter == 'X') own->column += count < 0 ? 1 : count;
  else if (letter == 'T' && takes(own, 'R')) own->column += MAX(take_number(own), 0);
  else if (letter == 'T' && takes(own, 'L')) own->column = MAX((int64_t)own->column - take_number(own), 0);
  else if (letter == 'T') own->column = MAX(take_number(own) - 1, 0);
  else if (letter == '/') for (count = MAX(count, 1); count--;) end_record(own);
  else if (letter == 'P') own->scale = is_negative ? -count : count;
  else if (letter == 'S') own->shows_plus = takes(own, 'P') || (takes(own, 'S') && false);
  else if (letter == '$' || letter == '\\') own->advances = false;
  else if (letter == 'B') return takes(own, 'N') || takes(own, 'Z');
  else if (letter == 'R') return takes(own, 'N') || takes(own, 'P');
  else if (letter == 'D') return takes(own, 'P');
  else return letter == ',' || letter == ':';
  return true;
}

/* Gives the next data edit descriptor. With no item left, `next` is null, and it stops before one. */
NOINLINE static bool advance_format(Statement *own, Edit *next) {
  if (own->repeats) return next && (own->repeats--, *next = own->repeated, true);
  /* A format that starts again twice has no edit for the item. */
  for (int restarts = 0; restarts < 2 && !own->status;) {
    size_t start = own->at;
    bool is_negative = takes(own, '-'), is_endless = (takes(own, '+'), takes(own, '*'));
    int count = is_endless ? INT32_MAX : take_number(own);
    char letter = peek(own);
    own->at++;
    char after = peek(own);
    bool is_control = (letter == 'B' && (after == 'N' || after == 'Z')) || (letter == 'D' && (after == 'P' || after == 'C')) ||
                      (letter == 'E' && after == 'X') || (letter == 'D' && after == 'T');
    /* Blanks count in a text. */
    if (letter == '\'' || letter == '"' || letter == 'H')
      for (own->at = start; (own->format[own->at++] | 32) != (letter | 32);) {}
    if (letter == '(' && own->depth < MOST_GROUPS) {
      if (own->depth <= 1) own->reversion = own->depth ? start : own->at;
      own->groups[own->depth].start = own->at, own->groups[own->depth++].repeats = MAX(count, 1);
    } else if (letter == ')' && own->depth > 1) {
      auto group = &own->groups[own->depth - 1];
      if (group->repeats == INT32_MAX) restarts++;
      if (group->repeats == INT32_MAX || --group->repeats) own->at = group->start;
      else own->depth--;
    } else if (!next && (letter == ')' || letter == ':')) {
      return false;
    } else if (letter == ')' && own->depth) {
      end_record(own), own->at = own->reversion, restarts++;
    } else if (own->depth && !is_control && is_one_of(letter, "IBOZFEDGLA")) {
      if (!next) return false;
      *next = own->repeated = take_edit(own, letter), own->repeats = MAX(count, 1) - 1;
      return true;
    } else if (!own->depth || !obey(own, letter, count, is_negative)) {
      give_up(own, FORMAT_ERROR, "the format is wrong, or has an edit descriptor that a GPU lacks");
    }
  }
  if (next && !own->status) give_up(own, FORMAT_ERROR, "the format has no edit descriptor for an item");
  return false;
}
