//! The types of MLIR's `llvm` dialect, which are kept as text, and how they lie in memory.

use super::text::{enclosed, inside, items};

pub const POINTER: &str = "!llvm.ptr";
pub const LONG: &str = "i64";
pub const INT: &str = "i32";
pub const BYTE: &str = "i8";
pub const TRUTH: &str = "i1";

/// A type has no prefix inside another.
fn bare(ty: &str) -> &str {
    ty.strip_prefix("!llvm.").unwrap_or(ty)
}

pub fn qualified(ty: &str) -> String {
    let needs_prefix = ["ptr", "struct", "array"].iter().any(|it| ty.starts_with(it));
    if needs_prefix { format!("!llvm.{ty}") } else { ty.to_owned() }
}

pub fn array_of(length: u64, element: &str) -> String {
    format!("!llvm.array<{length} x {}>", bare(element))
}

pub fn structure_of(fields: &[impl AsRef<str>]) -> String {
    let fields: Vec<_> = fields.iter().map(|field| bare(field.as_ref())).collect();
    format!("!llvm.struct<({})>", fields.join(", "))
}

/// The length and the element.
pub fn array(ty: &str) -> Option<(u64, &str)> {
    let (length, element) = inside(bare(ty), "array")?.split_once(" x ")?;
    Some((length.parse().ok()?, element))
}

/// The element of an array of any rank, or the type itself.
pub fn element(ty: &str) -> &str {
    array(ty).map_or(ty, |(_, inner)| element(inner))
}

pub fn fields(ty: &str) -> Option<Vec<&str>> {
    let body = items(inside(bare(ty), "struct")?).last()?;
    Some(items(enclosed(body.trim_start_matches("packed "))?.0).collect())
}

/// The name of a derived type.
pub fn name(ty: &str) -> Option<&str> {
    Some(bare(ty).strip_prefix("struct<\"")?.split_once('"')?.0)
}

pub fn integer_bits(ty: &str) -> Option<u64> {
    ty.strip_prefix('i')?.parse().ok()
}

/// Of an integer or a real.
pub fn bits(ty: &str) -> Option<u64> {
    ty.trim_start_matches('b').strip_prefix(['i', 'f'])?.parse().ok()
}

/// Whether it is an integer, a real or a complex number.
pub fn is_number(ty: &str) -> bool {
    bits(ty).is_some()
        || name(ty).is_none() && fields(ty).is_some_and(|it| it.len() == 2 && it[0] == it[1])
}

/// The size and the alignment.
fn layout(ty: &str) -> (u64, u64) {
    if let Some((length, element)) = array(ty) {
        let (size, alignment) = layout(element);
        return (length * size, alignment);
    }
    let Some(fields) = fields(ty) else {
        let size = bits(ty).map_or(8, |bits| bits.div_ceil(8).next_power_of_two());
        return (size, size);
    };
    let add = |(end, most): (u64, u64), (size, alignment)| {
        (end.next_multiple_of(alignment) + size, most.max(alignment))
    };
    let (end, alignment) = fields.into_iter().map(layout).fold((0, 1), add);
    (end.next_multiple_of(alignment), alignment)
}

pub fn size(ty: &str) -> u64 {
    layout(ty).0
}

/// The size of its smallest part, up to a word.
pub fn grain(ty: &str) -> u64 {
    match fields(element(ty)) {
        Some(fields) => fields.into_iter().map(grain).min().unwrap_or(1),
        None => size(element(ty)).min(8),
    }
}

pub fn offsets(fields: &[impl AsRef<str>]) -> Vec<u64> {
    let place = |end: &mut u64, (size, alignment): (u64, u64)| {
        let start = end.next_multiple_of(alignment);
        *end = start + size;
        Some(start)
    };
    fields.iter().map(|field| layout(field.as_ref())).scan(0, place).collect()
}

/// The bytes from the start of an object to the part that these indices select.
pub fn offset_within(ty: &str, indices: &[i64]) -> Option<u64> {
    let Some((&index, rest)) = indices.split_first() else { return Some(0) };
    let index = usize::try_from(index).ok()?;
    let (start, part) = match array(ty) {
        Some((_, element)) => (index as u64 * size(element), element),
        None => {
            fields(ty).and_then(|fields| Some((*offsets(&fields).get(index)?, fields[index])))?
        }
    };
    Some(start + offset_within(part, rest)?)
}

/// Flang's descriptor of an array, an allocatable or a pointer, in words of 8 bytes.
pub mod descriptor {
    const HEAD: &str = "struct<(ptr, i64, i32, i8, i8, i8, i8";

    pub const BASE: u64 = 0;
    pub const ELEMENT_SIZE: u64 = 1;

    pub const fn extent(dimension: u64) -> u64 {
        4 + 3 * dimension
    }

    /// It is in bytes.
    pub const fn stride(dimension: u64) -> u64 {
        5 + 3 * dimension
    }

    /// The address of the dynamic type's description, if the descriptor is that long.
    pub const fn dynamic_type(rank: u64) -> u64 {
        3 + 3 * rank
    }

    /// `None` for any other type.
    pub fn rank(ty: &str) -> Option<u64> {
        let rest = super::bare(ty).strip_prefix(HEAD)?;
        let dimensions = rest.strip_prefix(", ").and_then(super::array);
        Some(dimensions.map_or(0, |(rank, _)| rank))
    }

    pub fn of(rank: u64, has_dynamic_type: bool) -> String {
        let dimensions =
            if rank > 0 { format!(", array<{rank} x array<3 x i64>>") } else { String::new() };
        let addendum = if has_dynamic_type { ", ptr, array<1 x i64>" } else { "" };
        format!("!llvm.{HEAD}{dimensions}{addendum})>")
    }
}

/// A string of assumed length: its address and its length.
pub fn is_string(ty: &str) -> bool {
    bare(ty) == "struct<(ptr, i64)>"
}
