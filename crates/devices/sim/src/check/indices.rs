//! Turns a place in a Fortran variable into the indices and components that the program would write.

use std::sync::Arc;

use crate::watch::Description;

/// In a symbol, this comes between a variable's name and the words that [`Shape::parse`] reads.
const SHAPE_MARK: &str = "$shape$";

/// One dimension, as in Flang's descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Dimension {
    pub lower: i64,
    pub extent: i64,
    /// In bytes.
    pub stride: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// From the array's first element to the start of the range that is described.
    pub start: i64,
    pub element_size: i64,
    pub dimensions: Vec<Dimension>,
    /// Those of an element.
    pub components: Arc<[Component]>,
    /// Whether the range is only a descriptor. The rest is then about what that describes.
    pub is_descriptor: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Component {
    pub name: String,
    offset: i64,
    size: i64,
    pub shape: Shape,
}

/// A place in a variable.
pub(super) struct Designator {
    /// What follows the variable's name, such as `(2)%rho`.
    pub text: String,
    pub is_descriptor: bool,
}

impl Description {
    /// For a variable of device code, whose symbol may give its shape.
    pub(super) fn of_symbol(symbol: &str, range: std::ops::Range<u64>) -> Self {
        let (name, shape) = Shape::split_symbol(symbol);
        Description { range, name: name.to_owned(), shape: shape.map(Box::new), ..Self::default() }
    }
}

impl Shape {
    pub fn split_symbol(symbol: &str) -> (&str, Option<Shape>) {
        symbol.split_once(SHAPE_MARK).map_or((symbol, None), |(name, it)| (name, Shape::parse(it)))
    }

    /// Reads words that `$` separates, in which `m` is a minus: 1 for a descriptor or else 0, an element's
    /// size, the rank, each lower bound and extent, the number of components, and for each of those its name,
    /// offset, size and shape.
    pub fn parse(text: &str) -> Option<Shape> {
        Shape::read(&mut text.split('$'))
    }

    fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Shape> {
        let number = |word: Option<&str>| word?.replace('m', "-").parse::<i64>().ok();
        let (is_descriptor, element_size) = (number(words.next())? != 0, number(words.next())?);
        let (mut dimensions, mut components, mut stride) = (Vec::new(), Vec::new(), element_size);
        for _ in 0..number(words.next())? {
            let (lower, extent) = (number(words.next())?, number(words.next())?);
            dimensions.push(Dimension { lower, extent, stride });
            stride = stride.checked_mul(extent)?;
        }
        for _ in 0..number(words.next())? {
            let name = words.next()?.to_owned();
            let (offset, size) = (number(words.next())?, number(words.next())?);
            components.push(Component { name, offset, size, shape: Shape::read(words)? });
        }
        Some(Shape {
            start: 0,
            element_size,
            dimensions,
            components: components.into(),
            is_descriptor,
        })
    }

    /// For an offset into the range. Gives nothing for a gap between elements.
    pub(super) fn designator(&self, offset: u64) -> Option<Designator> {
        if self.is_descriptor {
            return Some(Designator { text: String::new(), is_descriptor: true });
        }
        let (indices, rest) = self.locate(offset)?;
        let mut own = Designator { text: String::new(), is_descriptor: false };
        let holds = |it: &&Component| (it.offset..it.offset + it.size).contains(&rest);
        if let Some(Component { name, offset, shape, .. }) = self.components.iter().find(holds) {
            own = shape.designator((rest - offset) as u64).unwrap_or(own);
            // A parent type has no name.
            own.text
                .insert_str(0, &if name.is_empty() { String::new() } else { format!("%{name}") });
        }
        if !indices.is_empty() {
            own.text.insert_str(0, &format!("({indices})"));
        }
        Some(own)
    }

    /// Such as `3, -1`, for an offset into the range. An index outside the array is that of the dimension with
    /// the longest stride. Gives nothing for a gap between elements.
    pub fn indices(&self, offset: u64) -> Option<String> {
        self.locate(offset).map(|it| it.0)
    }

    /// The indices, and the offset into their element.
    fn locate(&self, offset: u64) -> Option<(String, i64)> {
        let to_lowest =
            |it: &Dimension| if it.stride < 0 { (it.extent - 1) * it.stride } else { 0 };
        let lowest: i64 = self.dimensions.iter().map(to_lowest).sum();
        let mut rest = (self.start - lowest).checked_add(offset as i64)?;
        let mut order: Vec<_> = self.dimensions.iter().enumerate().collect();
        order.sort_by_key(|(_, it)| it.stride.abs());
        let mut indices = vec![String::new(); order.len()];
        for (position, it) in order.into_iter().rev() {
            let steps = rest.checked_div_euclid(it.stride.abs())?;
            rest = rest.rem_euclid(it.stride.abs());
            let index = if it.stride < 0 { it.extent - 1 - steps } else { steps };
            indices[position] = (it.lower + index).to_string();
        }
        (0..self.element_size).contains(&rest).then(|| (indices.join(", "), rest))
    }

    /// Such as `0:9, 1:4`. An array of assumed size has no last bound.
    pub fn bounds(&self) -> String {
        let each = |it: &Dimension| match it.extent {
            ..=0 => format!("{}:*", it.lower),
            extent => format!("{}:{}", it.lower, it.lower + extent - 1),
        };
        self.dimensions.iter().map(each).collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_gives_indices_and_components() {
        let symbol = "cells$shape$0$56$1$m1$3$2$rho$0$4$0$4$0$0$q$8$48$1$4$0$0$shared";
        let (name, shape) = Shape::split_symbol(symbol);
        let at = |offset| shape.as_ref()?.designator(offset).map(|it| (it.text, it.is_descriptor));
        assert_eq!((name, at(56)), ("cells", Some(("(0)%rho".into(), false))));
        assert_eq!([at(4), at(20)], [Some(("(-1)".into(), false)), Some(("(-1)%q".into(), true))]);
        assert_eq!(Shape::split_symbol("cut$shape$0$4$1"), ("cut", None));
    }

    #[test]
    fn offsets_become_indices_whatever_the_strides() {
        let shape = |start, dimensions: &[[i64; 3]]| {
            let each = |&[lower, extent, stride]: &[i64; 3]| Dimension { lower, extent, stride };
            let dimensions = dimensions.iter().map(each).collect();
            Shape { start, element_size: 4, dimensions, ..Shape::default() }
        };
        let grid = shape(40, &[[0, 10, 4], [-1, 3, 40]]);
        assert_eq!(grid.indices(13).as_deref(), Some("3, 0"));
        assert_eq!(grid.indices(80).as_deref(), Some("0, 2"));
        assert_eq!(grid.indices(-44i64 as u64).as_deref(), Some("9, -2"));
        assert_eq!(grid.bounds(), "0:9, -1:1");
        let backwards = shape(-32, &[[1, 5, -8]]);
        assert_eq!(
            [0, 4, 32].map(|it| backwards.indices(it)),
            [Some("5".into()), None, Some("1".into())]
        );
    }
}
