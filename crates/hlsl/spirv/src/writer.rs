//! Writes the words of a module, section by section, and shares equal types and constants.

use std::collections::BTreeSet;

use rspirv::spirv::{self, Capability, Decoration, ExecutionMode, GlslStd450Op, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use warpline_shader_ir::{Constant, Scalar};

use crate::inline::InlineState;

pub type Id = u32;

/// The most operands that fit in one instruction.
pub const OPERAND_LIMIT: usize = 0xffff - 3;

pub const LONGEST_STRING: usize = 60_000;

#[derive(Default)]
pub struct Section(Vec<u32>);

impl Section {
    pub fn push(&mut self, op: Op, parts: &[&[u32]]) {
        let length = 1 + parts.iter().map(|part| part.len()).sum::<usize>();
        self.0.push((length as u32) << 16 | op as u32);
        parts.iter().for_each(|part| self.0.extend_from_slice(part));
    }

    /// Drops the loads, addresses and parts of vectors that nothing mentions. A literal that looks
    /// like an id only keeps more than is needed.
    fn remove_unused(&mut self, mut mentioned: FxHashSet<Id>) {
        let instructions = Vec::from_iter(self.instructions());
        let is = |instruction: &[u32], ops: &[Op]| {
            ops.iter().any(|&op| instruction[0] & 0xffff == op as u32)
        };
        mentioned
            .extend(instructions.iter().filter(|it| is(it, &[Op::Phi])).flat_map(|phi| &phi[3..]));
        let mut kept = Vec::new();
        for &instruction in instructions.iter().rev() {
            let is_idle = is(
                instruction,
                &[
                    Op::Load,
                    Op::AccessChain,
                    Op::CompositeExtract,
                    Op::CompositeConstruct,
                    Op::VectorShuffle,
                ],
            );
            if !is_idle || mentioned.contains(&instruction[2]) {
                mentioned.extend(&instruction[1..]);
                kept.push(instruction);
            }
        }
        self.0 = kept.into_iter().rev().flatten().copied().collect();
    }

    fn instructions(&self) -> impl Iterator<Item = &[u32]> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || rest.split_off(..*rest.first()? as usize >> 16))
    }

    /// Where the next word will go.
    pub fn position(&self) -> usize {
        self.0.len()
    }

    pub fn patch(&mut self, position: usize, word: u32) {
        self.0[position] = word;
    }
}

/// A literal string, cut short if it could overflow an instruction.
pub fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes()[..text.floor_char_boundary(LONGEST_STRING)].to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[derive(Default)]
pub struct Writer {
    /// The `x` of SPIR-V 1.`x`.
    pub minor_version: u32,
    pub extensions: BTreeSet<&'static str>,
    pub code: Section,
    last_id: Id,
    capabilities: BTreeSet<u32>,
    modes: BTreeSet<Vec<u32>>,
    names: Section,
    decorations: Section,
    declarations: Section,
    locals: Section,
    pub strings: Section,
    entry_points: Section,
    execution_modes: Section,
    functions: Section,
    /// The global variables that the entry point at hand lists.
    pub interface: BTreeSet<Id>,
    pub constants: FxHashSet<Id>,
    pub lanes: FxHashMap<Id, Lane>,
    pub elements: FxHashMap<Id, Element>,
    /// The ids that have a name or a decoration.
    annotated: FxHashSet<Id>,
    /// The results of [`Writer::pure`] that dominate the current place, and the order in which they came.
    available: FxHashMap<(Op, Vec<u32>), Id>,
    available_order: Vec<(Op, Vec<u32>)>,
    shared: FxHashMap<(Op, Vec<u32>), Id>,
    scalars: FxHashMap<Scalar, Id>,
    pub inline: InlineState,
    pub has_vulkan_memory_model: bool,
    /// The variables whose value may change between two loads.
    pub volatile: FxHashSet<Id>,
    mode_ids: BTreeSet<Vec<u32>>,
    imports: Vec<(String, Id)>,
    /// Those that the source names, which no flag restricts.
    pub stated_extensions: BTreeSet<String>,
}

impl Writer {
    pub fn new(minor_version: u32) -> Self {
        let mut writer = Writer { minor_version, ..Writer::default() };
        writer.capability(Capability::Shader);
        writer
    }

    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// The id that [`Writer::id`] will give.
    pub fn next_id(&self) -> Id {
        self.last_id + 1
    }

    pub fn capability(&mut self, capability: Capability) {
        use Capability::*;
        if !self.capabilities.insert(capability as u32) {
            return;
        }
        // The extension that has it, and the version that made it part of the core.
        let (extension, core_since) = match capability {
            StorageBuffer16BitAccess
            | UniformAndStorageBuffer16BitAccess
            | StoragePushConstant16
            | StorageInputOutput16 => ("SPV_KHR_16bit_storage", 3),
            VulkanMemoryModel => ("SPV_KHR_vulkan_memory_model", 5),
            StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess | StoragePushConstant8 => {
                ("SPV_KHR_8bit_storage", 5)
            }
            DrawParameters => ("SPV_KHR_shader_draw_parameters", 3),
            DenormPreserve | DenormFlushToZero => ("SPV_KHR_float_controls", 4),
            MultiView => ("SPV_KHR_multiview", 3),
            ShaderNonUniform
            | RuntimeDescriptorArray
            | InputAttachmentArrayDynamicIndexing
            | UniformTexelBufferArrayDynamicIndexing
            | StorageTexelBufferArrayDynamicIndexing => ("SPV_EXT_descriptor_indexing", 5),
            DemoteToHelperInvocation => ("SPV_EXT_demote_to_helper_invocation", 6),
            DeviceGroup => ("SPV_KHR_device_group", 3),
            PhysicalStorageBufferAddresses => ("SPV_KHR_physical_storage_buffer", 5),
            MeshShadingEXT => ("SPV_EXT_mesh_shader", u32::MAX),
            RayTracingKHR => ("SPV_KHR_ray_tracing", u32::MAX),
            RayQueryKHR => ("SPV_KHR_ray_query", u32::MAX),
            ShaderClockKHR => ("SPV_KHR_shader_clock", u32::MAX),
            FragmentBarycentricKHR => ("SPV_KHR_fragment_shader_barycentric", u32::MAX),
            FragmentShadingRateKHR => ("SPV_KHR_fragment_shading_rate", u32::MAX),
            FragmentFullyCoveredEXT => ("SPV_EXT_fragment_fully_covered", u32::MAX),
            FragmentShaderPixelInterlockEXT => ("SPV_EXT_fragment_shader_interlock", u32::MAX),
            SampleMaskPostDepthCoverage => ("SPV_KHR_post_depth_coverage", u32::MAX),
            ShaderViewportIndexLayerEXT => ("SPV_EXT_shader_viewport_index_layer", u32::MAX),
            StencilExportEXT => ("SPV_EXT_shader_stencil_export", u32::MAX),
            Int64ImageEXT => ("SPV_EXT_shader_image_int64", u32::MAX),
            ComputeDerivativeGroupQuadsKHR | ComputeDerivativeGroupLinearKHR => {
                ("SPV_KHR_compute_shader_derivatives", u32::MAX)
            }
            _ => return,
        };
        if self.minor_version < core_since {
            self.extensions.insert(extension);
        }
    }

    /// Declares a capability by its number, which may be newer than this compiler.
    pub fn unknown_capability(&mut self, number: u32) {
        self.capabilities.insert(number);
    }

    /// The modes of the entry point at hand, each with its operands.
    pub fn modes(&self) -> impl Iterator<Item = &[u32]> {
        self.modes.iter().chain(&self.mode_ids).map(Vec::as_slice)
    }

    /// A mode and its operands as they stand.
    pub fn stated_mode(&mut self, words: Vec<u32>, takes_ids: bool) {
        if takes_ids { &mut self.mode_ids } else { &mut self.modes }.insert(words);
    }

    pub fn remove_mode(&mut self, mode: ExecutionMode) {
        self.modes.retain(|words| words[0] != mode as u32);
    }

    /// The opcode of a type or constant, and the operands after its id.
    pub fn definition(&self, id: Id) -> Option<(Op, &[u32])> {
        self.declarations.instructions().find_map(|words| {
            let op = Op::from_u32(words[0] & 0xffff)?;
            let place = if op.is_type() { 1 } else { 2 };
            (words.get(place) == Some(&id)).then(|| (op, &words[place + 1..]))
        })
    }

    /// A decoration as it stands, unless the module has it already. `words` start with what it decorates.
    pub fn stated_decoration(&mut self, op: Op, words: &[u32]) {
        if !matches!(op, Op::Decorate | Op::MemberDecorate) && self.minor_version < 4 {
            self.extensions.insert("SPV_GOOGLE_hlsl_functionality1");
        }
        let known = if matches!(op, Op::MemberDecorate | Op::MemberDecorateString) { 3 } else { 2 };
        let is_same = |other: &[u32]| {
            other[0] & 0xffff == op as u32 && other[1..].starts_with(&words[..known])
        };
        if !self.decorations.instructions().any(is_same) {
            self.annotated.insert(words[0]);
            self.decorations.push(op, &[words]);
        }
    }

    pub fn mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        self.modes.insert([&[mode as u32], operands].concat());
    }

    pub fn name(&mut self, id: Id, name: &str) {
        self.annotated.insert(id);
        self.names.push(Op::Name, &[&[id], &string(name)]);
    }

    pub fn member_name(&mut self, id: Id, member: u32, name: &str) {
        self.names.push(Op::MemberName, &[&[id, member], &string(name)]);
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        let op = match decoration {
            Decoration::UserSemantic => Op::DecorateString,
            Decoration::CounterBuffer => Op::DecorateId,
            _ => Op::Decorate,
        };
        if op != Op::Decorate && self.minor_version < 4 {
            self.extensions.insert("SPV_GOOGLE_hlsl_functionality1");
        }
        self.annotated.insert(id);
        self.decorations.push(op, &[&[id, decoration as u32], operands]);
    }

    pub fn decorate_member(
        &mut self,
        id: Id,
        member: u32,
        decoration: Decoration,
        operands: &[u32],
    ) {
        self.decorations.push(Op::MemberDecorate, &[&[id, member, decoration as u32], operands]);
    }

    /// A new type, for one that will be decorated.
    pub fn distinct_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        self.declarations.push(op, &[&[id], operands]);
        id
    }

    pub fn distinct_constant(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.declarations.push(op, &[&[ty, id], operands]);
        id
    }

    fn share(&mut self, key: (Op, Vec<u32>), declare: impl FnOnce(&mut Self) -> Id) -> Id {
        if let Some(&id) = self.shared.get(&key) {
            return id;
        }
        let id = declare(self);
        self.shared.insert(key, id);
        id
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.share((op, operands.to_vec()), |writer| writer.distinct_type(op, operands))
    }

    pub fn shared_constant(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let key = (op, [&[ty], operands].concat());
        let id = self.share(key, |writer| writer.distinct_constant(op, ty, operands));
        self.constants.insert(id);
        id
    }

    pub fn scalar(&mut self, scalar: Scalar) -> Id {
        if let Some(&id) = self.scalars.get(&scalar) {
            return id;
        }
        match (scalar.is_float(), scalar.bits()) {
            (true, 16) => self.capability(Capability::Float16),
            (true, 64) => self.capability(Capability::Float64),
            (false, 16) => self.capability(Capability::Int16),
            (false, 64) => self.capability(Capability::Int64),
            _ => {}
        }
        let id = match scalar {
            Scalar::Opaque(opaque) => self.inline_type(opaque),
            Scalar::Bool => self.ty(Op::TypeBool, &[]),
            _ if scalar.is_float() => self.ty(Op::TypeFloat, &[scalar.bits()]),
            _ => self.ty(Op::TypeInt, &[scalar.bits(), scalar.is_signed().into()]),
        };
        self.scalars.insert(scalar, id);
        id
    }

    /// A vector type, or the scalar type for one component.
    pub fn vector(&mut self, scalar: Scalar, length: u32) -> Id {
        let component = self.scalar(scalar);
        if length == 1 { component } else { self.ty(Op::TypeVector, &[component, length]) }
    }

    /// An array with no stride, so not for a buffer.
    pub fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.u32(length);
        self.ty(Op::TypeArray, &[element, length])
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.ty(Op::TypePointer, &[class as u32, pointee])
    }

    /// The words of a number's literal.
    pub fn literal(constant: Constant) -> Vec<u32> {
        match constant.scalar.bits() {
            64 => vec![constant.bits as u32, (constant.bits >> 32) as u32],
            _ if constant.scalar.is_signed() => vec![constant.to_integer() as u32],
            _ => vec![constant.bits as u32],
        }
    }

    pub fn constant(&mut self, constant: Constant) -> Id {
        let ty = self.scalar(constant.scalar);
        match (constant.scalar, constant.bits) {
            (Scalar::Opaque(_), _) => {
                let op = if self.describe(ty).is_number() { Op::ConstantNull } else { Op::Undef };
                self.shared_constant(op, ty, &[])
            }
            (Scalar::Bool, 0) => self.shared_constant(Op::ConstantFalse, ty, &[]),
            (Scalar::Bool, _) => self.shared_constant(Op::ConstantTrue, ty, &[]),
            _ => self.shared_constant(Op::Constant, ty, &Self::literal(constant)),
        }
    }

    pub fn u32(&mut self, value: u32) -> Id {
        self.constant(Constant::u32(value))
    }

    pub fn number(&mut self, scalar: Scalar, value: i128) -> Id {
        self.constant(Constant::from_integer(scalar, value))
    }

    pub fn variable(&mut self, class: StorageClass, ty: Id, initial: Option<Id>) -> Id {
        let (pointer, id) = (self.pointer(class, ty), self.id());
        let section =
            if class == StorageClass::Function { &mut self.locals } else { &mut self.declarations };
        section.push(Op::Variable, &[&[pointer, id, class as u32], initial.as_slice()]);
        self.uses(id, class);
        id
    }

    /// Lists a variable with the entry point at hand, if this version wants that.
    pub fn uses(&mut self, variable: Id, class: StorageClass) {
        let is_varying = matches!(class, StorageClass::Input | StorageClass::Output);
        if is_varying || class != StorageClass::Function && self.minor_version >= 4 {
            self.interface.insert(variable);
        }
    }

    pub fn string(&mut self, text: &str) -> Id {
        let words = string(text);
        self.share((Op::String, words.clone()), |writer| {
            let id = writer.id();
            writer.strings.push(Op::String, &[&[id], &words]);
            id
        })
    }

    /// A set of extended instructions.
    pub fn import(&mut self, name: &str) -> Id {
        if let Some(&(_, id)) = self.imports.iter().find(|known| known.0 == name) {
            return id;
        }
        if name.starts_with("NonSemantic.") && self.minor_version < 6 {
            self.extensions.insert("SPV_KHR_non_semantic_info");
        }
        let id = self.id();
        self.imports.push((name.to_owned(), id));
        id
    }

    /// Appends an instruction with a result of type `ty`.
    pub fn op(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.code.push(op, &[&[ty, id], operands]);
        id
    }

    pub fn scalar_op(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Id {
        self.vector_op(op, scalar, 1, operands)
    }

    pub fn vector_op(&mut self, op: Op, scalar: Scalar, lanes: u32, operands: &[u32]) -> Id {
        let ty = self.vector(scalar, lanes);
        self.op(op, ty, operands)
    }

    /// Appends an instruction whose result depends on its operands alone, unless its like is at hand.
    pub fn pure(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let key = (op, [&[ty], operands].concat());
        if let Some(&id) = self.available.get(&key) {
            return id;
        }
        let id = self.op(op, ty, operands);
        self.available_order.push(key.clone());
        self.available.insert(key, id);
        id
    }

    pub fn mark(&self) -> usize {
        self.available_order.len()
    }

    /// Stops sharing the instructions after `mark`, which do not dominate what follows.
    pub fn forget_since(&mut self, mark: usize) {
        self.available_order.drain(mark..).for_each(|key| {
            self.available.remove(&key);
        });
    }

    pub fn splat(&mut self, scalar: Scalar, lanes: u32, value: i128) -> Id {
        let number = self.number(scalar, value);
        self.compose(scalar, &vec![number; lanes as usize])
    }

    /// Appends an instruction with no result.
    pub fn effect(&mut self, op: Op, operands: &[u32]) {
        self.code.push(op, &[operands]);
    }

    pub fn glsl(&mut self, function: GlslStd450Op, ty: Id, operands: &[u32]) -> Id {
        let set = self.import("GLSL.std.450");
        self.op(Op::ExtInst, ty, &[&[set, function as u32], operands].concat())
    }

    pub fn access_chain(
        &mut self,
        class: StorageClass,
        pointee: Id,
        base: Id,
        indices: &[Id],
    ) -> Id {
        let ty = self.pointer(class, pointee);
        self.pure(Op::AccessChain, ty, &[&[base], indices].concat())
    }

    /// Ends an entry point, with `code` as its body from the label `first_block` on.
    pub fn finish_entry_point(
        &mut self,
        model: spirv::ExecutionModel,
        name: &str,
        function: Id,
        first_block: Id,
    ) {
        self.forget_since(0);
        self.code.remove_unused(std::mem::take(&mut self.annotated));
        let void = self.ty(Op::TypeVoid, &[]);
        let signature = self.ty(Op::TypeFunction, &[void]);
        self.name(function, name);
        let interface = Vec::from_iter(std::mem::take(&mut self.interface));
        self.entry_points
            .push(Op::EntryPoint, &[&[model as u32, function], &string(name), &interface]);
        for mode in std::mem::take(&mut self.modes) {
            self.execution_modes.push(Op::ExecutionMode, &[&[function], &mode]);
        }
        for mode in std::mem::take(&mut self.mode_ids) {
            self.execution_modes.push(Op::ExecutionModeId, &[&[function], &mode]);
        }
        self.functions.push(Op::Function, &[&[void, function, 0, signature]]);
        self.functions.push(Op::Label, &[&[first_block]]);
        self.functions.0.append(&mut self.locals.0);
        self.functions.0.append(&mut self.code.0);
        self.functions.push(Op::Return, &[]);
        self.functions.push(Op::FunctionEnd, &[]);
    }

    pub fn finish(self) -> Vec<u32> {
        let version = 1 << 16 | self.minor_version << 8;
        let mut module = Section(vec![spirv::MAGIC_NUMBER, version, 0, self.last_id + 1, 0]);
        self.capabilities.iter().for_each(|&it| module.push(Op::Capability, &[&[it]]));
        let extensions = BTreeSet::from_iter(
            self.extensions
                .iter()
                .copied()
                .chain(self.stated_extensions.iter().map(String::as_str)),
        );
        extensions.iter().for_each(|name| module.push(Op::Extension, &[&string(name)]));
        self.imports
            .iter()
            .for_each(|(name, id)| module.push(Op::ExtInstImport, &[&[*id], &string(name)]));
        let addressing = match self
            .capabilities
            .contains(&(Capability::PhysicalStorageBufferAddresses as u32))
        {
            true => spirv::AddressingModel::PhysicalStorageBuffer64,
            false => spirv::AddressingModel::Logical,
        };
        let model = if self.has_vulkan_memory_model {
            spirv::MemoryModel::Vulkan
        } else {
            spirv::MemoryModel::GLSL450
        };
        module.push(Op::MemoryModel, &[&[addressing as u32, model as u32]]);
        let sections = [
            module,
            self.entry_points,
            self.execution_modes,
            self.strings,
            self.names,
            self.decorations,
            self.declarations,
            self.functions,
        ];
        sections.map(|section| section.0).concat()
    }
}

/// A scalar that was taken from a vector.
#[derive(Clone, Copy)]
pub struct Lane {
    pub vector: Id,
    pub index: u32,
    pub length: u32,
}

/// A scalar that was taken from a matrix. Each pair is of SPIR-V's columns and then of its rows.
#[derive(Clone, Copy)]
pub struct Element {
    pub matrix: Id,
    pub place: [u32; 2],
    pub size: [u32; 2],
}
