//! Lowers `printf` and its relatives.
//!
//! A call whose format is constant and plain, and whose count is unused, sends its values for the host to format.
//! Any other is formatted on the device, by `support/gpu/format.c`.

use warpline_abi::mailbox::{STANDARD_ERROR, STANDARD_OUTPUT};
use warpline_abi::markers::NAME_ATTRIBUTE;
use warpline_llvm::AttributePlace::Parameter;
use warpline_llvm::{Builder, Opcode, Value};

use super::variadics;
use crate::gpu::program::{Program, external_callee, marker_of};

/// One word says which of them are strings.
const MOST_SENT_VALUES: usize = 64;
const TO_STREAM: &str = "__print_formatted";
const TO_TEXT: &str = "__format_text";

/// Where a function's text goes, by the positions of its arguments.
#[derive(Clone, Copy)]
enum Destination {
    StandardOutput,
    Stream,
    Text,
    /// The second argument is the room there.
    BoundedText,
}

/// Each function, with the position of its format. Its twin for a `va_list` has a `v` before its name, and the
/// twins for `_FORTIFY_SOURCE` have more arguments before the format.
const PRINTERS: [(&str, Destination, usize, usize); 4] = [
    ("printf", Destination::StandardOutput, 0, 1),
    ("fprintf", Destination::Stream, 1, 2),
    ("sprintf", Destination::Text, 1, 3),
    ("snprintf", Destination::BoundedText, 2, 4),
];

/// The routines of `support/gpu/output.c` that take a stream, with its position.
const STREAM_WRITERS: [(&str, usize); 5] =
    [(TO_STREAM, 0), ("fputs", 1), ("fputc", 1), ("putc", 1), ("fwrite", 3)];

/// Gives the standard streams the numbers that stand for them on a device. It runs before the host's variables
/// are looked at.
pub fn number_standard_streams(program: &Program) {
    let takes_stream = |it: Value| {
        let name = it.name();
        name.contains("fprintf") || STREAM_WRITERS.iter().any(|writer| writer.0 == name)
    };
    if !program.module.functions().into_iter().any(takes_stream) {
        return;
    }
    for (name, number) in [("stdout", STANDARD_OUTPUT), ("stderr", STANDARD_ERROR)] {
        let variable = program.module.variable(name).filter(|it| it.is_declaration());
        variable.into_iter().for_each(|it| replace_loads(program, it, number));
        // A region that names the variable is passed its value, and keeps that in a local.
        for parameter in program.kernels().into_iter().flat_map(Value::parameters) {
            let place = Parameter(parameter.parameter_index());
            if parameter.function().string_attribute(place, NAME_ATTRIBUTE).as_deref() == Some(name)
            {
                let stores = parameter.users().into_iter().filter(|it| it.is(Opcode::Store));
                stores.for_each(|store| replace_loads(program, store.operand(1), number));
            }
        }
    }
}

/// Follows the variable into the regions that capture it, whose last parameters are their captures.
fn replace_loads<'ctx>(program: &Program<'_, 'ctx>, variable: Value<'ctx>, number: u64) {
    for user in variable.users() {
        if user.is(Opcode::Load) && user.ty() == program.context().pointer() {
            user.replace_and_erase(stream_numbered(&program.before(user), number));
        } else if marker_of(user).is_some() && user.operand(0).is_function() {
            let pairs = user
                .arguments()
                .into_iter()
                .rev()
                .zip(user.operand(0).parameters().into_iter().rev());
            pairs.filter(|it| it.0 == variable).for_each(|it| replace_loads(program, it.1, number));
        }
    }
}

fn stream_numbered<'ctx>(builder: &Builder<'_, 'ctx>, number: u64) -> Value<'ctx> {
    builder.reinterpret(builder.context().const_i64(number), builder.context().pointer())
}

/// Whether an instruction may write to a stream that only the host has.
pub fn writes_on_host(instruction: Value) -> bool {
    let callee = external_callee(instruction).unwrap_or_default();
    let writer = STREAM_WRITERS.iter().find(|it| it.0 == callee);
    let stream = writer.and_then(|it| instruction.arguments().get(it.1).copied());
    stream.is_some_and(|stream| stream.as_u64() != Some(STANDARD_OUTPUT))
}

pub fn lower(program: &Program) {
    for (name, destination, plain, fortified) in PRINTERS {
        for (takes_list, name) in [(false, name.to_owned()), (true, format!("v{name}"))] {
            for (name, position) in [(format!("__{name}_chk"), fortified), (name, plain)] {
                let calls = program.external(&name).map(Value::calls).unwrap_or_default();
                for call in calls {
                    if call.arguments().len() > position + usize::from(takes_list) {
                        print(program, call, destination, position, takes_list);
                    }
                }
            }
        }
    }
}

fn print<'ctx>(
    program: &Program<'_, 'ctx>,
    call: Value<'ctx>,
    destination: Destination,
    position: usize,
    takes_list: bool,
) {
    let (context, builder, arguments) = (program.context(), program.before(call), call.arguments());
    let (format, values) = (arguments[position], &arguments[position + 1..]);
    let text = format.is_variable().then(|| format.as_c_bytes()).flatten();
    let (routine, mut operands) = match destination {
        Destination::StandardOutput => {
            (TO_STREAM, vec![stream_numbered(&builder, STANDARD_OUTPUT)])
        }
        Destination::Stream => (TO_STREAM, vec![arguments[0]]),
        Destination::Text => (TO_TEXT, vec![arguments[0], context.i64().all_ones()]),
        Destination::BoundedText => {
            (TO_TEXT, vec![arguments[0], builder.reinterpret(arguments[1], context.i64())])
        }
    };
    let is_for_host =
        routine == TO_STREAM && operands[0].as_u64() == Some(STANDARD_OUTPUT) && !call.is_used();
    if let Some(text) = text.as_ref().filter(|_| is_for_host && !takes_list)
        && print_on_host(program, &builder, text, values).is_some()
    {
        return call.erase();
    }
    let list =
        if takes_list { values[0] } else { variadics::make_list(program, call, position + 1) };
    let may_have_reals = text.is_none_or(|text| may_have_reals(&text));
    operands.extend([format, list, context.const_bool(may_have_reals)]);
    let count = builder.call_named(routine, context.i32(), &operands);
    call.replace_and_erase(if call.is_used() {
        builder.reinterpret(count, call.ty())
    } else {
        count
    });
}

fn may_have_reals(format: &[u8]) -> bool {
    let letter = |rest: &[u8]| rest.iter().copied().find(|it| b"aAeEfFgGdiuoxXcsp".contains(it));
    format.split(|&it| it == b'%').skip(1).filter_map(letter).any(|it| b"aAeEfFgG".contains(&it))
}

/// What a conversion takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Wanted {
    /// An integer or an address.
    Word,
    Double,
    String,
    /// A string is sent up to its zero, which one with a precision need not have.
    CutString,
}

/// Writes nothing, and returns nothing, unless the host can format this.
fn print_on_host<'ctx>(
    program: &Program<'_, 'ctx>,
    builder: &Builder<'_, 'ctx>,
    format: &[u8],
    values: &[Value<'ctx>],
) -> Option<()> {
    let (context, wanted) = (program.context(), wanted_by(format)?);
    let values = values.get(..wanted.len()).filter(|it| it.len() <= MOST_SENT_VALUES)?;
    let suits = |(value, wanted): (&Value<'ctx>, &Wanted)| match wanted {
        Wanted::Double => value.ty() == context.f64(),
        Wanted::CutString => value.is_variable() && value.as_c_bytes().is_some(),
        _ => value.ty().is_pointer() || value.ty().is_integer() && value.ty().bits() <= 64,
    };
    values.iter().zip(&wanted).all(suits).then_some(())?;
    let mut buffer = context.null();
    if !values.is_empty() {
        let layout = context.structure(&vec![context.i64(); values.len()]);
        buffer = builder.local(layout, "printed");
        for (index, &value) in values.iter().enumerate() {
            let word = builder.reinterpret(value, context.i64());
            builder.store(word, builder.field_address(layout, buffer, index as u32));
        }
    }
    let is_string = |it: &Wanted| u64::from(matches!(it, Wanted::String | Wanted::CutString));
    let operands = [
        program.module.add_c_string(format),
        context.const_i64(format.len() as u64),
        buffer,
        context.const_i32(values.len() as u32),
        context.const_i64(wanted.iter().rfold(0, |bits, it| bits << 1 | is_string(it))),
    ];
    program.call(builder, "__print_on_host", &operands);
    Some(())
}

/// What a format takes, if each of its arguments is one word or a string, in order, and it writes through none.
fn wanted_by(format: &[u8]) -> Option<Vec<Wanted>> {
    let (mut wanted, mut rest) = (Vec::new(), format);
    while let Some(start) = rest.iter().position(|&it| it == b'%') {
        rest = &rest[start + 1..];
        let mut take = |letters: &[u8]| {
            let count = rest.iter().take_while(|it| letters.contains(it)).count();
            rest.split_off(..count)
        };
        let (layout, size) = (take(b"-+ #0123456789*.")?, take(b"hljzt")?);
        wanted.extend(layout.iter().filter(|&&it| it == b'*').map(|_| Wanted::Word));
        wanted.push(match (size, *rest.split_off_first()?) {
            (b"", b'%') if layout.is_empty() => continue,
            (_, b'd' | b'i' | b'o' | b'u' | b'x' | b'X') | (b"", b'c' | b'p') => Wanted::Word,
            (b"" | b"l", b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G') => Wanted::Double,
            (b"", b's') if layout.contains(&b'.') => Wanted::CutString,
            (b"", b's') => Wanted::String,
            _ => return None,
        });
    }
    Some(wanted)
}

#[cfg(test)]
mod tests {
    use super::Wanted::{CutString, Double, String, Word};
    use super::*;

    #[test]
    fn a_format_says_what_it_takes() {
        let wanted = wanted_by(b"size %zu, 100%% hh %*.*lf %hhd %-8s %.2s z").unwrap();
        assert_eq!(wanted, [Word, Word, Word, Double, Word, String, CutString]);
    }

    #[test]
    fn the_host_is_sent_only_words_and_strings() {
        for format in ["%1$d", "%*2$d", "%Lg", "%ls", "%lc", "%n", "%b", "%'d", "%m", "%"] {
            assert_eq!(wanted_by(format.as_bytes()), None, "{format}");
        }
    }
}
