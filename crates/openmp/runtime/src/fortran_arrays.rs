//! The bounds of the Fortran arrays that a checked program maps, so that findings can give indices.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::Mutex;

use warpline_sim::check::{Dimension, Shape};

use crate::{Item, lock};

/// Names come from the program's text, so there are not many. A mapper gives one name to a component of
/// every element, so each name keeps the latest few arrays.
const MOST_NAMESAKES: usize = 64;

/// The head of Flang's descriptor. Its dimensions follow.
#[repr(C)]
pub struct Descriptor {
    base: usize,
    element_size: i64,
    version: i32,
    rank: u8,
}

/// Each with its first element's address in `start`.
static ARRAYS: Mutex<BTreeMap<CString, Vec<Shape>>> = Mutex::new(BTreeMap::new());

/// Notes the array of which the next items called `name` are parts.
///
/// # Safety
/// `descriptor` must be null or a whole descriptor.
pub unsafe fn note(name: &CStr, descriptor: *const Descriptor) {
    // SAFETY: the caller vouches for it.
    let Some(head) = (unsafe { descriptor.as_ref() }).filter(|it| it.base != 0 && it.rank > 0)
    else {
        return;
    };
    // SAFETY: as above.
    let dimensions = unsafe {
        std::slice::from_raw_parts(descriptor.add(1).cast::<Dimension>(), head.rank.into())
    };
    let shape = Shape {
        start: head.base as i64,
        element_size: head.element_size,
        dimensions: dimensions.into(),
    };
    let mut arrays = lock(&ARRAYS);
    let namesakes = arrays.entry(name.to_owned()).or_default();
    namesakes.retain(|earlier| earlier.start != shape.start);
    namesakes.truncate(MOST_NAMESAKES - 1);
    namesakes.insert(0, shape);
}

pub(crate) fn shape_of(item: &Item<'_>) -> Option<Box<Shape>> {
    let holds_item = |shape: &Shape| {
        let reaches = shape.dimensions.iter().map(|it| ((it.extent - 1) * it.stride).abs());
        let is_unbounded = shape.dimensions.iter().any(|it| it.extent <= 0);
        is_unbounded || shape.start.abs() <= reaches.sum()
    };
    let relative =
        |shape: &Shape| Shape { start: item.range().start as i64 - shape.start, ..shape.clone() };
    lock(&ARRAYS).get(item.name)?.iter().map(relative).find(holds_item).map(Box::new)
}
