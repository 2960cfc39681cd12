//! The execution modes that inline SPIR-V states.

use rspirv::dr::Operand;
use rspirv::spirv::{ExecutionMode as Mode, Op};
use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::flat::Value;
use warpline_shader_ir::{Inline, InlineOperand, Stage};

use crate::function::{Result, Translator};

/// A shader has at most one mode of each row with the same operands.
const EXCLUSIVE: [&[Mode]; 6] = [
    &[Mode::DepthGreater, Mode::DepthLess, Mode::DepthUnchanged],
    &[Mode::DenormPreserve, Mode::DenormFlushToZero],
    &[Mode::RoundingModeRTE, Mode::RoundingModeRTZ],
    &[Mode::DerivativeGroupQuadsKHR, Mode::DerivativeGroupLinearKHR],
    &[
        Mode::StencilRefUnchangedFrontAMD,
        Mode::StencilRefGreaterFrontAMD,
        Mode::StencilRefLessFrontAMD,
    ],
    &[
        Mode::StencilRefUnchangedBackAMD,
        Mode::StencilRefGreaterBackAMD,
        Mode::StencilRefLessBackAMD,
    ],
];

/// Whether a mode with these literals suits a stage, or `None` if there is no rule.
fn suits(mode: Mode, operands: &[u32], stage: Stage) -> Option<bool> {
    use Mode::*;
    Some(match mode {
        EarlyFragmentTests
        | DepthReplacing
        | DepthGreater
        | DepthLess
        | DepthUnchanged
        | PostDepthCoverage
        | StencilRefReplacingEXT
        | EarlyAndLateFragmentTestsAMD
        | OriginUpperLeft
        | RequireFullQuadsKHR => stage == Stage::Pixel && operands.is_empty(),
        DenormPreserve
        | DenormFlushToZero
        | SignedZeroInfNanPreserve
        | RoundingModeRTE
        | RoundingModeRTZ => matches!(operands, [16 | 32 | 64]),
        MaximallyReconvergesKHR => !stage.is_ray_tracing() && operands.is_empty(),
        SubgroupUniformControlFlowKHR => operands.is_empty(),
        QuadDerivativesKHR => matches!(stage, Stage::Pixel | Stage::Compute) && operands.is_empty(),
        PointMode => matches!(stage, Stage::Hull | Stage::Domain) && operands.is_empty(),
        Xfb => {
            matches!(stage, Stage::Vertex | Stage::Domain | Stage::Geometry) && operands.is_empty()
        }
        OriginLowerLeft | PixelCenterInteger | LocalSize | LocalSizeId | LocalSizeHint
        | LocalSizeHintId | SubgroupSize => false,
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn inline_mode(&mut self, inline: &Inline, values: &[Value]) -> Result<()> {
        let takes_ids = matches!(inline.operands.last(), Some(InlineOperand::Value(_)));
        let mut words = Vec::new();
        for (operand, &value) in inline.operands.iter().zip(values) {
            words.push(match (operand, self.shader.constant(value)) {
                (InlineOperand::Literal, Some(constant)) => constant.bits as u32,
                _ => self.id(value),
            });
        }
        let is_constant = |&id: &u32| {
            matches!(self.writer.definition(id), Some((Op::Constant | Op::SpecConstant, _)))
        };
        if takes_ids && !words[1..].iter().all(is_constant) {
            return Err(self.error("the operands of a mode must be constants, or specialisation constants of the type `uint`"));
        }
        let (stage, mode) = (self.entry.stage, Mode::from_u32(words[0]));
        let name = mode.map_or(words[0].to_string(), |mode| format!("`{mode:?}`"));
        let verdict = match mode {
            Some(Mode::LocalSizeId) if takes_ids => {
                self.writer.needs_version(6, self.span);
                let is_zero = |&id: &u32| matches!(self.writer.definition(id), Some((_, [0])));
                Some(stage.has_groups() && words.len() == 4 && !words[1..].iter().any(is_zero))
            }
            _ => mode
                .and_then(|mode| suits(mode, &words[1..], stage))
                .map(|suits| suits && !takes_ids),
        };
        match (verdict, mode) {
            (Some(true), Some(mode)) => {
                let operand = Operand::ExecutionMode(mode);
                operand
                    .required_capabilities()
                    .into_iter()
                    .take(1)
                    .for_each(|it| self.writer.needs(it, self.span));
                self.writer.needs_extension(&operand.required_extensions(), self.span);
            }
            (Some(false), _) if !self.writer.inline.is_trusted => {
                return Err(self.error(format!(
                    "a {} shader for Vulkan cannot have the mode {name} like this",
                    stage.name()
                )));
            }
            _ => self.writer.lacks_rule(&format!("the execution mode {name}"), self.span),
        }
        self.writer.needs_version(if takes_ids { 2 } else { 0 }, self.span);
        self.interface.inline_modes.push((words[0], self.span));
        self.writer.stated_mode(words, takes_ids);
        Ok(())
    }

    /// Once the entry point has all its modes, checks that the stated ones agree with the others.
    pub fn check_inline_modes(&mut self) -> Result<()> {
        for (number, span) in std::mem::take(&mut self.interface.inline_modes) {
            let is_size = number == Mode::LocalSizeId as u32;
            if is_size {
                self.writer.remove_mode(Mode::LocalSize);
            }
            let is_among =
                |row: &[Mode], number: u32| row.iter().any(|&mode| mode as u32 == number);
            let row = EXCLUSIVE.into_iter().find(|row| is_among(row, number)).unwrap_or_default();
            let conflicts = |own: &[u32], other: &[u32]| match own[0] == other[0] {
                true => is_size && own != other,
                false => is_among(row, other[0]) && own[1..] == other[1..],
            };
            let mut stated = self.writer.modes().filter(|mode| mode[0] == number);
            if stated.any(|own| self.writer.modes().any(|other| conflicts(own, other))) {
                return Err(Diagnostic::error(
                    "this execution mode contradicts another of the shader's",
                )
                .at(span));
            }
        }
        Ok(())
    }
}
