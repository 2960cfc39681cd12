/* `print` and `write`, to standard output, standard error and internal files, with the text of the host's. */

#include "writing.h"

size_t fwrite(const void *bytes, size_t size, size_t count, void *stream);

enum { ERROR_UNIT = 0, OUTPUT_UNIT = 6, LIST_WIDTH = 79 };

static void give_up(Statement *own, int status, const char *message) {
  if (!own->has_handler) fail(message, own->place);
  own->status = own->status ?: status;
}

/* Positions that were skipped become blanks. */
NOINLINE static void put_letters(Statement *own, char letter, int64_t count) {
  if (count <= 0) return;
  size_t start = own->record + own->column, end = start + count;
  if (end > own->room) own->text = allocate_bytes(own->text, own->room = end + end / 2 + 96, own->place);
  while (own->length < start) own->text[own->length++] = ' ';
  while (start < end) own->text[start++] = letter;
  own->length = MAX(own->length, end), own->column += count;
}

NOINLINE static void put_text(Statement *own, const char *text, size_t length) {
  put_letters(own, ' ', length);
  for (size_t i = 0; i < length; i++) own->text[own->record + own->column - length + i] = text[i];
}

NOINLINE static void end_record(Statement *own) {
  own->column = own->length - own->record;
  if (!own->file.base) {
    put_letters(own, '\n', 1);
  } else if (own->records_written == count_of(&own->file) || own->length > own->file.element_bytes) {
    give_up(own, OVERRUN_ERROR, "the text does not fit the internal file");
  } else {
    char *record = element(&own->file, own->records_written++);
    copy_bytes(record, own->text, own->length);
    pad_text(record, own->length, own->file.element_bytes, CHARACTER_1);
    own->length = 0;
  }
  own->record = own->length, own->column = 0;
}

NOINLINE static Statement *begin(int unit, const char *format, size_t length, const Array *in_array, Place place) {
  if (unit != OUTPUT_UNIT && unit != ERROR_UNIT) fail("a GPU can write only to standard output and error", place);
  if (in_array) format = in_array->base, length = in_array->element_bytes * count_of(in_array);
  Statement *own = allocate_bytes(nullptr, sizeof *own, place);
  own->text = nullptr, own->file.base = nullptr;
  own->length = own->room = own->record = own->column = own->records_written = own->at = own->reversion = 0;
  own->advances = true, own->follows_text = own->shows_plus = own->has_handler = false;
  own->scale = own->status = own->depth = own->repeats = 0;
  own->unit = unit, own->place = place, own->format = format, own->format_length = length;
  return own;
}

static Statement *into_text(Statement *own, char *text, size_t length) {
  own->file.base = text, own->file.element_bytes = length, own->file.rank = 0;
  return own;
}

static Statement *into_array(Statement *own, const Array *texts) { return copy_descriptor(&own->file, texts), own; }

#define IO(name) ENTRY(io##name)
#define FORMAT const char *format, size_t length, const Array *in_array
#define WITH_FORMAT(unit) begin(unit, format, length, in_array, HERE)
#define WITHOUT_FORMAT(unit) begin(unit, nullptr, 0, nullptr, HERE)

Statement *IO(BeginExternalListOutput)(int unit, AT) { return WITHOUT_FORMAT(unit); }
Statement *IO(BeginExternalFormattedOutput)(FORMAT, int unit, AT) { return WITH_FORMAT(unit); }

Statement *IO(BeginInternalListOutput)(char *text, size_t room, void *, size_t, AT) {
  return into_text(WITHOUT_FORMAT(OUTPUT_UNIT), text, room);
}

Statement *IO(BeginInternalFormattedOutput)(char *text, size_t room, FORMAT, void *, size_t, AT) {
  return into_text(WITH_FORMAT(OUTPUT_UNIT), text, room);
}

Statement *IO(BeginInternalArrayListOutput)(const Array *texts, void *, size_t, AT) {
  return into_array(WITHOUT_FORMAT(OUTPUT_UNIT), texts);
}

Statement *IO(BeginInternalArrayFormattedOutput)(const Array *texts, FORMAT, void *, size_t, AT) {
  return into_array(WITH_FORMAT(OUTPUT_UNIT), texts);
}

/* Output appears when the kernel ends, whatever is asked. */
Statement *IO(BeginFlush)(int unit, AT) {
  Statement *own = WITHOUT_FORMAT(unit);
  own->advances = false;
  return own;
}

void IO(EnableHandlers)(Statement *own, bool has_status, bool has_label, bool, bool, bool) {
  own->has_handler = has_status || has_label;
}

bool IO(SetAdvance)(Statement *own, const char *word, size_t) { return own->advances = (*word | 32) == 'y', true; }

void IO(GetIoMsg)(Statement *own, char *message, size_t length) {
  const char *text = own->status == FORMAT_ERROR ? "Bad FORMAT" : "Internal write overran available records";
  for (size_t i = 0; own->status && i < length; i++) message[i] = *text ? *text++ : ' ';
}

NOINLINE int IO(EndIoStatement)(Statement *own) {
  if (own->format && !own->status) advance_format(own, nullptr);
  if (own->advances && !own->status) end_record(own);
  if (!own->advances && own->record + own->column > own->length) own->column--, put_letters(own, ' ', 1);
  if (own->length && !own->file.base) {
    if (__fortran_may_write_errors && own->unit == ERROR_UNIT) fwrite(own->text, 1, own->length, (void *)STANDARD_ERROR);
    else fwrite(own->text, 1, own->length, (void *)STANDARD_OUTPUT);
  }
  int status = own->status;
  free(own->text), free(own);
  return status;
}

static size_t line_width(const Statement *own) { return own->file.base ? own->file.element_bytes : LIST_WIDTH; }

/* Starts an item of list-directed output, on a new line if it does not fit this one. */
NOINLINE static void separate(Statement *own, size_t length, bool is_text) {
  bool has_blank = !own->column || !is_text || !own->follows_text;
  if (own->column && own->column + has_blank + length > line_width(own)) end_record(own), has_blank = true;
  put_letters(own, ' ', has_blank);
  own->follows_text = is_text;
}

static Edit next_edit(Statement *own) {
  Edit edit = {'*', 0, -1, -1, -1};
  if (own->format && (own->status || !advance_format(own, &edit))) edit.letter = 0;
  return edit;
}

static bool refuse_edit(Statement *own, Edit edit) {
  if (edit.letter) give_up(own, FORMAT_ERROR, "an edit descriptor does not suit its item's type");
  return false;
}

static bool is_one_of(char letter, const char *letters) {
  while (*letters && *letters != letter) letters++;
  return *letters;
}

NOINLINE static bool write_integer(Statement *own, int64_t value, int bytes) {
  Edit edit = next_edit(own);
  if (!is_one_of(edit.letter, "*IGBOZ")) return refuse_edit(own, edit);
  if (edit.letter == '*') separate(own, put_integer(own, edit, value, bytes, false), false);
  return put_integer(own, edit, value, bytes, true), !own->status;
}

NOINLINE static bool write_real(Statement *own, double value, bool is_single) {
  Edit edit = next_edit(own);
  if (is_one_of(edit.letter, "BOZ")) {
    int64_t bits = is_single ? __builtin_bit_cast(int32_t, (float)value) : __builtin_bit_cast(int64_t, value);
    return put_integer(own, edit, bits, is_single ? 4 : 8, true), true;
  }
  if (!is_one_of(edit.letter, "*FEDG")) return refuse_edit(own, edit);
  if (edit.letter == '*') separate(own, put_real(own, edit, value, is_single, false), false);
  return put_real(own, edit, value, is_single, true), !own->status;
}

NOINLINE static bool write_complex(Statement *own, double real, double imaginary, bool is_single) {
  if (own->format) return write_real(own, real, is_single) && write_real(own, imaginary, is_single);
  Edit edit = next_edit(own);
  separate(own, put_real(own, edit, real, is_single, false) + 2, false);
  put_letters(own, '(', 1), put_real(own, edit, real, is_single, true), put_letters(own, ',', 1);
  if (own->column + put_real(own, edit, imaginary, is_single, false) + 1 > line_width(own)) end_record(own);
  put_real(own, edit, imaginary, is_single, true), put_letters(own, ')', 1);
  return !own->status;
}

NOINLINE bool IO(OutputLogical)(Statement *own, bool value) {
  Edit edit = next_edit(own);
  if (!is_one_of(edit.letter, "*LG")) return refuse_edit(own, edit);
  if (edit.letter == '*') separate(own, 1, false);
  put_letters(own, ' ', edit.width - 1), put_letters(own, value ? 'T' : 'F', 1);
  return !own->status;
}

NOINLINE bool IO(OutputAscii)(Statement *own, const char *text, size_t length) {
  Edit edit = next_edit(own);
  if (!is_one_of(edit.letter, "*AG")) return refuse_edit(own, edit);
  if (edit.letter == '*') {
    separate(own, length > 0, true);
    for (size_t room; length > (room = line_width(own) - own->column) && !own->status; length -= room, text += room)
      put_text(own, text, room), end_record(own), put_letters(own, ' ', 1);
  }
  size_t width = edit.width > 0 ? (size_t)edit.width : length;
  put_letters(own, ' ', width - length), put_text(own, text, MIN(width, length));
  return !own->status;
}

bool IO(OutputInteger8)(Statement *own, int8_t value) { return write_integer(own, value, 1); }
bool IO(OutputInteger16)(Statement *own, int16_t value) { return write_integer(own, value, 2); }
bool IO(OutputInteger32)(Statement *own, int32_t value) { return write_integer(own, value, 4); }
bool IO(OutputInteger64)(Statement *own, int64_t value) { return write_integer(own, value, 8); }
bool IO(OutputReal32)(Statement *own, float value) { return write_real(own, value, true); }
bool IO(OutputReal64)(Statement *own, double value) { return write_real(own, value, false); }
bool IO(OutputComplex32)(Statement *own, float x, float y) { return write_complex(own, x, y, true); }
bool IO(OutputComplex64)(Statement *own, double x, double y) { return write_complex(own, x, y, false); }

bool IO(OutputDescriptor)(Statement *own, const Array *array) {
  for (int64_t i = 0, count = count_of(array); i < count && !own->status; i++) {
    if (array->code == CHARACTER_1) {
      IO(OutputAscii)(own, element(array, i), array->element_bytes);
      continue;
    }
    Number x = number_at(array, i, own->place);
    if (is_complex(array)) write_complex(own, x.real, x.imaginary, array->code == COMPLEX_4);
    else if (is_real(array)) write_real(own, x.real, array->code == REAL_4);
    else if (is_logical(array)) IO(OutputLogical)(own, x.integer);
    else write_integer(own, x.integer, array->element_bytes);
  }
  return !own->status;
}

NOINLINE static void write_components(Statement *own, char *object, const Type *type) {
  enum { HAS_DEFINED_OUTPUT = 1 << 5 };
  if (type->special_bits & HAS_DEFINED_OUTPUT) fail("a GPU cannot call a procedure for defined output", own->place);
  EACH_COMPONENT(component, type) {
    Array part;
    size_t bytes = element_bytes_of(component);
    establish(&part, component->category, component->kind, bytes, 1, component->type.base, PLAIN);
    part.base = object + component->offset, part.dimensions[0] = (Dimension){1, elements_of(component), bytes};
    if (component->category != RECORDS) IO(OutputDescriptor)(own, &part);
    else for (int64_t i = 0; i < count_of(&part); i++) write_components(own, element(&part, i), component->type.base);
  }
}

/* `defined` lists the generic interfaces for defined input and output that the statement can see. */
bool IO(OutputDerivedType)(Statement *own, const Array *array, const size_t *defined) {
  if (defined && *defined) fail("a GPU cannot call a procedure for defined output", own->place);
  const Type *type = type_of(array, nullptr, own->place);
  for (int64_t i = 0; i < count_of(array); i++) write_components(own, element(array, i), type);
  return !own->status;
}
