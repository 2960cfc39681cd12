//! Turns a place in a Fortran array into the indices that the program would write.

/// One dimension, as in Flang's descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Dimension {
    pub lower: i64,
    pub extent: i64,
    /// In bytes.
    pub stride: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    /// From the array's first element to the start of the range that is described.
    pub start: i64,
    pub element_size: i64,
    pub dimensions: Vec<Dimension>,
}

impl Shape {
    /// Such as `3, -1`, for an offset into the range. An index outside the array is that of the dimension with
    /// the longest stride. Gives nothing for a gap between elements.
    pub fn indices(&self, offset: u64) -> Option<String> {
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
        (rest < self.element_size).then(|| indices.join(", "))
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
    fn offsets_become_indices_whatever_the_strides() {
        let shape = |start, dimensions: &[[i64; 3]]| {
            let each = |&[lower, extent, stride]: &[i64; 3]| Dimension { lower, extent, stride };
            Shape { start, element_size: 4, dimensions: dimensions.iter().map(each).collect() }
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
