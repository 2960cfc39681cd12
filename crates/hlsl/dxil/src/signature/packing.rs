//! Gives elements their registers as DXC does, since two stages link only if they agree on them.
//!
//! Each element takes the first place that fits, so adding elements never moves earlier ones.

use warpline_diagnostics::Diagnostic;

use super::{Element, InterpolationMode, Packing, Side};

const REGISTERS: u32 = 32;
const RENDER_TARGETS: u32 = 8;
const DISTANCE_REGISTERS: usize = 2;

#[derive(Clone, Copy, Default)]
struct Register {
    columns: [Option<Packing>; 4],
    /// The interpolation and the width in bytes, which all that it holds must share.
    format: Option<(InterpolationMode, u32)>,
    /// Whether an array or matrix runs on into the register above, and into the one below.
    joins: [bool; 2],
}

fn joins(element: &Element, row: usize) -> [bool; 2] {
    [row > 0, row + 1 < element.rows() as usize]
}

fn covers(outer: [bool; 2], inner: [bool; 2]) -> bool {
    outer[0] >= inner[0] && outer[1] >= inner[1]
}

impl Register {
    fn holds(&self, test: impl Fn(Packing) -> bool) -> bool {
        self.columns.iter().flatten().any(|packing| test(*packing))
    }

    fn fits(&self, element: &Element, row: usize, column: usize) -> bool {
        let packing = element.packing();
        let (left, rest) = self.columns.split_at(column);
        let (own, right) = rest.split_at(element.columns as usize);
        // No array may reach beyond a system value in its registers.
        let joins = joins(element, row);
        own.iter().all(Option::is_none)
            && left.iter().flatten().all(|other| *other <= packing)
            && right.iter().flatten().all(|other| *other >= packing)
            && !self.holds(|other| (other == Packing::Distance) != (packing == Packing::Distance))
            && self
                .format
                .is_none_or(|format| format == (element.interpolation, element.scalar.bytes()))
            && (packing == Packing::Arbitrary || covers(joins, self.joins))
            && (!self.holds(|other| other != Packing::Arbitrary) || covers(self.joins, joins))
    }

    fn take(&mut self, element: &Element, row: usize, column: usize) {
        self.columns[column..][..element.columns as usize].fill(Some(element.packing()));
        self.format = Some((element.interpolation, element.scalar.bytes()));
        self.joins = [0, 1].map(|side| self.joins[side] || joins(element, row)[side]);
    }
}

pub fn assign_registers(side: Side, elements: &mut [Element]) -> Result<(), Diagnostic> {
    let mut registers = [Register::default(); REGISTERS as usize];
    let mut next_vertex_row = 0;
    for element in elements {
        let (start, limit) = match element.packing() {
            Packing::NoRegister => continue,
            Packing::Target => {
                let row = Some(element.indices[0]).filter(|row| *row < RENDER_TARGETS);
                (row.map(|row| (row, 0)), format!("{RENDER_TARGETS} render targets"))
            }
            // The input assembler fills whole registers.
            _ if side == Side::VertexInput => {
                next_vertex_row += element.rows();
                let row =
                    Some(next_vertex_row - element.rows()).filter(|_| next_vertex_row <= REGISTERS);
                (row.map(|row| (row, 0)), format!("{REGISTERS} vertex inputs"))
            }
            Packing::Distance => {
                let start = take_first_fit(&mut registers, element);
                let taken = registers
                    .iter()
                    .filter(|register| register.holds(|other| other == Packing::Distance));
                let limit = format!("{DISTANCE_REGISTERS} registers of clip and cull distances");
                (start.filter(|_| taken.count() <= DISTANCE_REGISTERS), limit)
            }
            _ => (
                take_first_fit(&mut registers, element),
                format!("{REGISTERS} registers between stages"),
            ),
        };
        if start.is_none() {
            let message = format!(
                "`{}{}` does not fit in Direct3D's {limit}",
                element.name, element.indices[0]
            );
            return Err(Diagnostic::error(message).at(element.span));
        }
        element.start = start;
    }
    Ok(())
}

fn take_first_fit(registers: &mut [Register], element: &Element) -> Option<(u32, u32)> {
    let rows = element.rows() as usize;
    let (row, column) = registers.windows(rows).enumerate().find_map(|(row, window)| {
        // An array of factors takes the last column, which leaves the most room for others.
        let first = if element.packing() == Packing::TessFactor && rows > 1 { 3 } else { 0 };
        let mut columns = first..=4 - element.columns as usize;
        Some((
            row,
            columns.find(|column| {
                window.iter().zip(0..).all(|(register, row)| register.fits(element, row, *column))
            })?,
        ))
    })?;
    registers[row..][..rows]
        .iter_mut()
        .zip(0..)
        .for_each(|(register, row)| register.take(element, row, column));
    Some((row as u32, column as u32))
}
