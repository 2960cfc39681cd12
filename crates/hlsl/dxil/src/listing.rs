//! The readable form that `-Fc` writes: tables of the interface as comments, then LLVM assembly.

use std::fmt::{self, Write};

use warpline_shader_ir::RegisterClass;

use crate::Program;
use crate::llvm::Module;
use crate::operations::DxOp;
use crate::signature::Signature;

pub fn write(out: &mut String, program: &Program, module: &Module) -> fmt::Result {
    writeln!(out, "; {} {}", program.profile(), program.name)?;
    for feature in program.flags.features() {
        writeln!(out, "; The device must support {feature}.")?;
    }
    signature(out, "Input", &program.signatures.inputs)?;
    signature(out, "Output", &program.signatures.outputs)?;
    signature(out, "Patch or primitive", &program.signatures.third)?;
    for (index, range) in program.resources.all_bound().enumerate() {
        if index == 0 {
            writeln!(out, ";\n; {:<24} {:<20} {:<16} Count", "Resource", "Kind", "Register")?;
        }
        let kind =
            format!("{}{:?}", if range.class == RegisterClass::U { "RW" } else { "" }, range.shape);
        let register = range.register();
        let count =
            if range.count == u32::MAX { "unbounded".to_owned() } else { range.count.to_string() };
        writeln!(out, "; {:<24} {kind:<20} {register:<16} {count}", range.name)?;
    }
    writeln!(out)?;
    module.write_text(out, |instruction| DxOp::called_by(instruction).map(|op| format!("{op:?}")))
}

fn signature(out: &mut String, title: &str, signature: &Signature) -> fmt::Result {
    if !signature.elements.is_empty() {
        writeln!(out, ";\n; {title:<28} Type Register Interpolation")?;
    }
    for element in &signature.elements {
        for row in 0..element.rows() {
            let register = element.start.map_or("none".to_owned(), |(first_row, column)| {
                format!(
                    "{}.{}",
                    first_row + row,
                    &"xyzw"[column as usize..][..element.columns as usize]
                )
            });
            let name = format!("{}{}", element.name, element.indices[row as usize]);
            writeln!(
                out,
                "; {name:<28} {:<4} {register:<8} {:?}",
                element.scalar.to_string(),
                element.interpolation
            )?;
        }
    }
    Ok(())
}
