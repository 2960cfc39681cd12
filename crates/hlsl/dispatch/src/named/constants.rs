//! Constant buffers, push constants and specialisation constants, whole or member by member.

use warpline_shader_ir::ResourceKind;
use warpline_shader_ir::reflection::{Layout, LayoutShape, ReflectedResource, Reflection};

use super::data::Record;
use super::{Argument, Binder};
use crate::error::{Result, error, fail};
use crate::job::{Memory, Specialization};
use crate::number::Number;

/// A constant buffer that is being filled.
struct Block {
    bytes: Vec<u8>,
    /// The offset of each address, and the name of what lies there.
    addresses: Vec<(usize, String)>,
}

impl Binder<'_> {
    /// The memory of a constant buffer. A member goes by its own name or by `buffer.member`.
    pub(super) fn constants(
        &mut self,
        name: &str,
        resource: &ReflectedResource,
        layout: &Layout,
    ) -> Result<usize> {
        let mut block = Block { bytes: vec![0; layout.size as usize], addresses: Vec::new() };
        let whole = self.take(name);
        if let Some(argument) = whole {
            block.store(argument, layout, 0)?;
        }
        let whole = whole.is_some();
        let members = match &layout.shape {
            LayoutShape::Struct { members, .. } => &members[..],
            _ => &[],
        };
        let mut unset = Vec::new();
        for member in members {
            let qualified = format!("{name}.{}", member.name);
            let plainly =
                self.store_parts(&member.name, &member.layout, member.offset, &mut block)?;
            if !(self.store_parts(&qualified, &member.layout, member.offset, &mut block)?
                || plainly
                || whole)
            {
                unset.push(member.name.clone());
            }
            self.known.push(member.name.clone());
        }
        if resource.used && unset.len() == members.len() {
            self.missing.append(&mut unset);
        } else if resource.used && !unset.is_empty() {
            let warning =
                format!("in `{name}`, these are not bound and stay zero: {}", unset.join(", "));
            self.names.warnings.push(warning);
        }
        let is_pushed = resource.kind == ResourceKind::PushConstants && resource.used;
        if is_pushed {
            self.job.push_constants = block.bytes.clone();
        }
        if resource.kind == ResourceKind::ShaderRecord && !block.addresses.is_empty() {
            fail!("the shader record `{name}` cannot be given an address");
        }
        let memory = self.add(
            Memory::untyped(name, block.bytes),
            Record::of(layout, layout.size),
            Vec::new(),
            false,
        );
        let holder = (!is_pushed).then_some(memory);
        self.addresses
            .extend(block.addresses.into_iter().map(|(offset, target)| (holder, offset, target)));
        Ok(memory)
    }

    /// Stores the arguments for `path` and for its members and elements; says if there were any.
    fn store_parts(
        &self,
        path: &str,
        layout: &Layout,
        start: u32,
        block: &mut Block,
    ) -> Result<bool> {
        if !self.arguments.iter().any(|argument| argument.name.starts_with(path)) {
            return Ok(false);
        }
        let whole = self.take(path);
        if let Some(argument) = whole {
            block.store(argument, layout, start)?;
        }
        let parts = match &layout.shape {
            LayoutShape::Struct { members, .. } => members
                .iter()
                .map(|it| (format!("{path}.{}", it.name), &it.layout, it.offset))
                .collect(),
            LayoutShape::Array { element, length, stride } => (0..*length)
                .map(|index| (format!("{path}[{index}]"), &**element, index * stride))
                .collect(),
            _ => Vec::new(),
        };
        let mut stored = whole.is_some();
        for (path, layout, offset) in parts {
            stored |= self.store_parts(&path, layout, start + offset, block)?;
        }
        Ok(stored)
    }

    pub(super) fn specialize(&mut self, stage: usize, shader: &Reflection) -> Result<()> {
        for constant in &shader.specialization_constants {
            self.known.push(constant.name.clone());
            let Some(argument) = self.take(&constant.name) else { continue };
            let (number, mut bytes) = (Number::from(constant.default.scalar), Vec::new());
            let bits =
                number.parse(argument.source.trim()).map_err(|cause| argument.blame(cause))?;
            number.append(bits, &mut bytes);
            self.job.specializations.push(Specialization { stage, id: constant.id, bytes });
        }
        Ok(())
    }
}

impl Block {
    /// Copies one value scalar by scalar, since other members may lie in its padding.
    fn store(&mut self, argument: &Argument, layout: &Layout, start: u32) -> Result<()> {
        if let Some(target) = argument.addressed() {
            if layout.size != 8 {
                return Err(
                    argument.blame(error!("an address has 8 bytes, but it has {}", layout.size))
                );
            }
            self.addresses.push((start as usize, target));
            return Ok(());
        }
        let data = argument.data(&Record::of(layout, layout.size))?;
        let (given, needed) = (data.scalar_count(), data.record.fields.len());
        if given != needed {
            return Err(argument.blame(error!("it holds {needed} values, but {given} are given")));
        }
        let bytes = &mut self.bytes[start as usize..];
        for field in &data.record.fields {
            field
                .number
                .store(field.number.load(&data.bytes[field.offset..]), &mut bytes[field.offset..]);
        }
        Ok(())
    }
}
