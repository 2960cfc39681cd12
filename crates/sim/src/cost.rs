//! What each PTX instruction costs, in machine instructions.

use crate::ptx::{Instruction, Operand, Type};

pub fn of(instruction: &Instruction) -> f32 {
    let has = |modifier: &str| instruction.modifiers.contains(&modifier);
    let kind = instruction.modifiers.iter().find_map(|modifier| Type::from_name(modifier));
    let wide = kind.is_some_and(|kind| kind.bits() == 64);
    let float = kind.is_some_and(|kind| !kind.is_integer());
    let by_constant = matches!(instruction.operands.last(), Some(Operand::Literal(_)));
    let by_width = |narrow, double| if wide { double } else { narrow };
    match instruction.name {
        "cvta" | "mov" => 0.0,
        "ld" if has("param") => 0.0,
        "div" | "rcp" | "sqrt" if float && !has("approx") => by_width(10.0, 20.0),
        _ if float => 1.0,
        "div" | "rem" if by_constant => by_width(4.0, 14.0),
        "div" | "rem" => by_width(20.0, 70.0),
        "mul" | "mad" if wide => 4.0,
        "ld" | "st" | "atom" | "red" | "cvt" => 1.0,
        _ => by_width(1.0, 2.0),
    }
}
