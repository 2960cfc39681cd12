//! The decorations that inline SPIR-V puts on resources, members, varyings and results.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};
use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::{
    DecorationArguments as Arguments, Inline, InlineDecoration, Stage, Varying,
};

use super::types::Class;
use crate::function::Translator;
use crate::writer::{Id, Writer, string};

#[derive(Clone, Copy)]
pub enum Decorated {
    /// `is_memory` if it is a storage buffer or a storage image.
    Resource {
        is_memory: bool,
    },
    Member(u32),
    Varying(StorageClass, Stage),
    BuiltIn(StorageClass),
    Result(Class),
}

enum Verdict {
    /// The front end has taken it for the attribute or keyword that says the same.
    Absorbed,
    Fits(bool),
    Unknown,
}

fn judge(decoration: Decoration, arguments: &Arguments, target: Decorated) -> Verdict {
    use StorageClass::{Input, Output};
    use {Decorated::*, Decoration::*};
    let (is_bare, has_word) = match arguments {
        Arguments::Words(words) => (words.is_empty(), words.len() == 1),
        _ => (false, false),
    };
    let is_captured = matches!(
        target,
        Varying(Output, Stage::Vertex | Stage::Domain | Stage::Geometry)
            | Decorated::BuiltIn(Output)
    );
    Verdict::Fits(match (decoration, target) {
        (Binding | DescriptorSet | InputAttachmentIndex, Resource { .. }) | (Offset, Member(_)) => {
            return Verdict::Absorbed;
        }
        // A struct may serve both as varyings and in a buffer.
        (
            Decoration::BuiltIn | Location | Index | Flat | NoPerspective | Centroid | Sample,
            Varying(..) | Member(_),
        ) => return Verdict::Absorbed,
        (Decoration::BuiltIn | Flat | Centroid | Sample, Decorated::BuiltIn(_)) => {
            return Verdict::Absorbed;
        }
        (RelaxedPrecision, Result(class)) => {
            is_bare && matches!(class, Class::Integer | Class::Float)
        }
        (RelaxedPrecision, _) | (NonUniform, Result(_)) => is_bare,
        (NoContraction, Result(class)) => is_bare && class == Class::Float,
        (
            UserSemantic | UserTypeGOOGLE,
            Resource { .. } | Member(_) | Varying(..) | Decorated::BuiltIn(_),
        ) => {
            matches!(arguments, Arguments::Strings(texts) if texts.len() == 1)
        }
        (
            NonWritable | NonReadable | Restrict | Aliased | Coherent | Volatile,
            Resource { is_memory },
        ) => is_bare && is_memory,
        (NonWritable | NonReadable | Coherent | Volatile, Member(_)) => is_bare,
        (Invariant, Varying(..) | Decorated::BuiltIn(Output)) => is_bare,
        (PerPrimitiveEXT, Varying(Input, Stage::Pixel) | Decorated::BuiltIn(Input)) => is_bare,
        (XfbBuffer | XfbStride | Offset, _) => has_word && is_captured,
        (
            Binding
            | DescriptorSet
            | InputAttachmentIndex
            | Decoration::BuiltIn
            | Location
            | Index
            | Flat
            | NoPerspective
            | Centroid
            | Sample
            | NonUniform
            | NoContraction
            | UserSemantic
            | UserTypeGOOGLE
            | NonWritable
            | NonReadable
            | Restrict
            | Aliased
            | Coherent
            | Volatile
            | Invariant
            | SpecId
            | Block
            | BufferBlock
            | ArrayStride
            | MatrixStride
            | RowMajor
            | ColMajor
            | GLSLShared
            | GLSLPacked,
            _,
        ) => false,
        _ => return Verdict::Unknown,
    })
}

impl Writer {
    /// Declares what a piece requires, and puts its decorations on `id`.
    pub fn decorate_inline(&mut self, inline: &Inline, id: Id, target: Decorated) {
        self.require_stated(inline);
        for InlineDecoration { number, arguments, span } in &inline.decorations {
            let decoration = Decoration::from_u32(*number);
            let name = decoration.map_or(number.to_string(), |it| format!("`{it:?}`"));
            let is_replaced = self.has_vulkan_memory_model
                && matches!(decoration, Some(Decoration::Coherent | Decoration::Volatile));
            match decoration.map_or(Verdict::Unknown, |it| judge(it, arguments, target)) {
                Verdict::Absorbed => continue,
                Verdict::Fits(true) if !is_replaced => {
                    let operand = Operand::Decoration(decoration.expect("it has a rule"));
                    match (decoration, operand.required_capabilities().first()) {
                        (Some(Decoration::PerPrimitiveEXT), _) => {
                            self.needs(Capability::MeshShadingEXT, *span)
                        }
                        (_, Some(&capability)) => self.needs(capability, *span),
                        (_, None) => self.needs_extension(&operand.required_extensions(), *span),
                    }
                }
                Verdict::Fits(_) if !self.inline.is_trusted => {
                    self.reject(
                        Diagnostic::error(format!(
                            "the decoration {name} cannot stand here like this"
                        ))
                        .at(*span),
                    );
                }
                _ => self.lacks_rule(&format!("the decoration {name} here"), *span),
            }
            let member = if let Decorated::Member(member) = target { Some(member) } else { None };
            let (ops, words) = match arguments {
                Arguments::Words(words) => ([Op::Decorate, Op::MemberDecorate], words.clone()),
                Arguments::Constants(words) => (
                    [Op::DecorateId, Op::MemberDecorate],
                    words.iter().map(|&it| self.u32(it)).collect(),
                ),
                Arguments::Strings(texts) => (
                    [Op::DecorateString, Op::MemberDecorateString],
                    texts.iter().flat_map(|it| string(it)).collect(),
                ),
            };
            self.stated_decoration(
                ops[usize::from(member.is_some())],
                &[&[id], member.as_slice(), &[*number], &words].concat(),
            );
        }
    }
}

impl Translator<'_> {
    pub fn decorate_varying(
        &mut self,
        id: Id,
        varying: &Varying,
        class: StorageClass,
        is_built_in: bool,
    ) {
        let target = if is_built_in {
            Decorated::BuiltIn(class)
        } else {
            Decorated::Varying(class, self.entry.stage)
        };
        if let Some(inline) = varying.inline {
            self.writer.decorate_inline(&self.module.inline[inline], id, target);
        }
    }
}
