//! The bounds and types of the Fortran variables that a checked program maps, so that findings can give
//! indices and components.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::Mutex;

use warpline_sim::check::{Dimension, Shape};

use crate::{GlobalVariable, Item, lock};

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
    _type_and_attribute: [u8; 2],
    /// The lowest bit says that a derived type's description follows the dimensions.
    flags: u8,
}

impl Descriptor {
    /// The address of the data and the descriptor's own length, if it is of an intrinsic type.
    pub(crate) fn of_plain_data(&self) -> Option<(usize, usize)> {
        let length = size_of::<Self>() + usize::from(self.rank) * size_of::<Dimension>();
        (self.flags & 1 == 0).then_some((self.base, length))
    }
}

struct Array {
    /// With its first element's address in `start`.
    shape: Shape,
    /// For a component, this lies in what holds it.
    descriptor: usize,
}

static ARRAYS: Mutex<BTreeMap<String, Vec<Array>>> = Mutex::new(BTreeMap::new());
/// By the variable's name, each with the words that it was read from.
static TYPES: Mutex<BTreeMap<String, (CString, Shape)>> = Mutex::new(BTreeMap::new());
/// By their addresses.
static GLOBALS: Mutex<BTreeMap<usize, Shape>> = Mutex::new(BTreeMap::new());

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
        ..Shape::default()
    };
    let mut arrays = lock(&ARRAYS);
    let namesakes = arrays.entry(name.to_string_lossy().into_owned()).or_default();
    namesakes.retain(|earlier| earlier.shape.start != shape.start);
    namesakes.truncate(MOST_NAMESAKES - 1);
    namesakes.insert(0, Array { shape, descriptor: descriptor.addr() });
}

/// Notes the derived type of the variable of which the next items that start with `name` are parts.
pub fn note_type(name: &CStr, words: &CStr) {
    let (name, mut types) = (name.to_string_lossy(), lock(&TYPES));
    if types.get(&*name).is_none_or(|known| *known.0 != *words)
        && let Some(shape) = Shape::parse(&words.to_string_lossy())
    {
        types.insert(name.into_owned(), (words.to_owned(), shape));
    }
}

/// Notes a `declare target` variable's shape, if that follows its name.
pub(crate) fn note_global(global: &GlobalVariable) {
    let shape = Shape::split_symbol(&global.name.to_string_lossy()).1;
    lock(&GLOBALS).extend(shape.map(|shape| (global.host.start, shape)));
}

pub(crate) fn shape_of_global(address: usize) -> Option<Box<Shape>> {
    lock(&GLOBALS).get(&address).cloned().map(Box::new)
}

/// The shape of one element of what a name such as `grid%cells(1:n)` designates.
fn type_of(name: &str) -> Option<Shape> {
    fn component<'a>(shape: &'a Shape, name: &str) -> Option<&'a Shape> {
        shape.components.iter().find_map(|it| match &*it.name {
            "" => component(&it.shape, name),
            own => (own == name).then_some(&it.shape),
        })
    }
    let (mut path, types) =
        (name.split('%').map(|it| it.split('(').next().unwrap_or(it)), lock(&TYPES));
    let root = &types.get(path.next()?)?.1;
    path.try_fold(root, component).cloned()
}

/// The latest array of this name that has the address, with its `start` relative to that.
fn array_holding(name: &str, address: usize) -> Option<Array> {
    let holds = |Array { shape, .. }: &Array| {
        let reaches = shape.dimensions.iter().map(|it| ((it.extent - 1) * it.stride).abs());
        let is_unbounded = shape.dimensions.iter().any(|it| it.extent <= 0);
        is_unbounded || shape.start.abs() < reaches.sum::<i64>() + shape.element_size.max(1)
    };
    let relative = |it: &Array| {
        let shape = Shape { start: address as i64 - it.shape.start, ..it.shape.clone() };
        Array { shape, ..*it }
    };
    lock(&ARRAYS).get(name)?.iter().map(relative).find(holds)
}

pub(crate) fn shape_of(item: &Item<'_>) -> Option<Box<Shape>> {
    let name = item.name.to_string_lossy();
    if item.modifiers.descriptor {
        return Some(Box::new(Shape { is_descriptor: true, ..Shape::default() }));
    }
    let array = array_holding(&name, item.range().start).map(|it| it.shape);
    let size = array.as_ref().map_or(item.size as i64, |it| it.element_size);
    let element = type_of(&name).filter(|it| it.element_size == size && !it.components.is_empty());
    let Some(Shape { components, .. }) = element else { return array.map(Box::new) };
    Some(Box::new(Shape { components, element_size: size, ..array.unwrap_or_default() }))
}

/// An item's name, with the indices that a mapper leaves out: `blocks(2)%u` for `blocks%u`.
pub(crate) fn name_of(item: &Item<'_>) -> String {
    fn with_indices(name: &str, address: usize) -> String {
        let Some((holder, last)) = name.rsplit_once('%') else { return name.to_owned() };
        let array = array_holding(holder, address).filter(|_| !holder.ends_with(')'));
        match array.and_then(|it| Some((it.shape.indices(0)?, it.descriptor))) {
            Some((indices, own)) => format!("{}({indices})%{last}", with_indices(holder, own)),
            None => format!("{}%{last}", with_indices(holder, address)),
        }
    }
    with_indices(&item.name.to_string_lossy(), item.base_pointer.unwrap_or(item.begin))
}
