//! The optional features that a shader needs. Direct3D checks them against the device, and the validator
//! requires exactly the ones that the code shows.

use warpline_shader_ir::{RegisterClass, Stage, SystemValue};

use crate::Program;
use crate::llvm::{BinaryOperation, Body, Cast, Module, Operation, TypeId};
use crate::operations::DxOp;
use crate::resources::{Range, Shape};
use crate::signature::Signatures;

/// A flag's bit in the entry point's metadata, its bit in the feature part if it has one, and its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flag(u32, Option<u32>, &'static str);

const DOUBLES: Flag = Flag(2, Some(0), "double precision");
pub const EARLY_DEPTH_STENCIL: Flag = Flag(3, None, "early depth and stencil tests");
const RAW_BUFFERS: Flag = Flag(4, None, "structured and byte-address buffers");
pub const LOW_PRECISION: Flag = Flag(5, Some(18), "native 16-bit operations");
const DOUBLE_EXTENSIONS: Flag = Flag(6, Some(5), "double-precision division, conversion and fma");
pub const ALL_RESOURCES_BOUND: Flag = Flag(8, None, "all resources bound");
const ARRAY_INDEX_FROM_VERTEX: Flag =
    Flag(9, Some(13), "viewport or render target index before a geometry shader");
const STENCIL_REFERENCE: Flag = Flag(11, Some(9), "stencil reference output");
const ADDITIONAL_LOAD_FORMATS: Flag = Flag(13, Some(11), "typed UAV loads of additional formats");
const MANY_UAVS: Flag = Flag(15, Some(3), "64 UAV slots");
const UAVS_AT_EVERY_STAGE: Flag = Flag(16, Some(2), "UAVs at every stage");
const WAVES: Flag = Flag(19, Some(14), "wave operations");
const INT64: Flag = Flag(20, Some(15), "64-bit integers");
pub const VIEW_INSTANCING: Flag = Flag(21, Some(16), "view instancing");
const NATIVE_16_BIT_LAYOUT: Flag = Flag(23, None, "16-bit types");
const TYPED_INT64_ATOMICS: Flag = Flag(27, Some(22), "64-bit atomics on typed resources");
const SHARED_INT64_ATOMICS: Flag = Flag(28, Some(23), "64-bit atomics on group-shared memory");
const RESOURCE_HEAP: Flag = Flag(30, Some(25), "resource descriptor heap indexing");
const SAMPLER_HEAP: Flag = Flag(31, Some(26), "sampler descriptor heap indexing");
const HEAP_INT64_ATOMICS: Flag = Flag(32, Some(28), "64-bit atomics on heap resources");

const INNER_COVERAGE: Flag = Flag(10, Some(10), "inner coverage");
pub const TILED_RESOURCES: Flag = Flag(12, Some(8), "tiled resources");
const ORDERED_VIEWS: Flag = Flag(18, Some(12), "rasteriser-ordered views");
const BARYCENTRICS: Flag = Flag(22, Some(17), "barycentrics");
const SHADING_RATE: Flag = Flag(24, Some(19), "variable shading rate");
const RAY_TRACING_1_1: Flag = Flag(25, Some(20), "ray tracing of tier 1.1");
pub const MESH_DERIVATIVES: Flag =
    Flag(29, Some(24), "derivatives in mesh and amplification shaders");
pub const ADVANCED_TEXTURES: Flag = Flag(34, Some(29), "advanced texture operations");
const WRITABLE_SAMPLES: Flag = Flag(35, Some(30), "writable multisampled textures");
pub const COMPARISON_LEVELS: Flag = Flag(37, Some(31), "comparisons with a gradient or bias");
const COMMAND_INFORMATION: Flag = Flag(38, Some(32), "extended command information");

#[derive(Clone, Debug, Default)]
pub struct Flags(Vec<Flag>);

impl Flags {
    pub fn set(&mut self, flag: Flag, is_needed: bool) {
        if is_needed && !self.has(flag) {
            self.0.push(flag);
        }
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.0.contains(&flag)
    }

    pub fn metadata_bits(&self) -> u64 {
        self.0.iter().map(|flag| 1 << flag.0).sum()
    }

    pub fn feature_bits(&self) -> u64 {
        self.0.iter().filter_map(|flag| flag.1).map(|bit| 1 << bit).sum()
    }

    /// What a device must support.
    pub fn features(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().filter(|flag| flag.1.is_some()).map(|flag| flag.2)
    }

    pub fn needed_by(program: &Program, module: &Module) -> Flags {
        let mut flags = program.flags.clone();
        flags.set(NATIVE_16_BIT_LAYOUT, module.native_16_bit_types);
        for flag in program.definitions.iter().flat_map(|definition| &definition.flags.0) {
            flags.set(*flag, true);
        }
        for range in &program.resources.ranges {
            let is_raw = matches!(range.shape, Shape::StructuredBuffer | Shape::ByteAddressBuffer);
            flags.set(RAW_BUFFERS, is_raw && !range.from_heap);
            flags.set(ORDERED_VIEWS, range.rasterizer_ordered && !range.from_heap);
        }
        let uavs: u64 =
            program.resources.bound(RegisterClass::U).map(|range| u64::from(range.count)).sum();
        let lacks_uavs = match program.stage {
            _ if program.is_library => program.validator_minor() < 8,
            Stage::Compute | Stage::Pixel => false,
            Stage::Vertex | Stage::Hull | Stage::Domain | Stage::Geometry => true,
            _ => program.validator_minor() < 8,
        };
        flags.set(MANY_UAVS, uavs > 8);
        flags.set(UAVS_AT_EVERY_STAGE, lacks_uavs && uavs > 0);
        flags
    }

    /// The first Shader Model 6.`x` that has these features, as validator 1.`validator` sees it.
    pub fn least_model(&self, validator: u32) -> u32 {
        let model = |flag: &Flag| match *flag {
            VIEW_INSTANCING | BARYCENTRICS => 1,
            LOW_PRECISION => 2,
            _ if validator < 8 => 0,
            SHADING_RATE => 4,
            RAY_TRACING_1_1 => 5,
            TYPED_INT64_ATOMICS | SHARED_INT64_ATOMICS | HEAP_INT64_ATOMICS | RESOURCE_HEAP
            | SAMPLER_HEAP => 6,
            ADVANCED_TEXTURES | WRITABLE_SAMPLES => 7,
            COMPARISON_LEVELS | COMMAND_INFORMATION => 8,
            _ => 0,
        };
        self.0.iter().map(model).max().unwrap_or(0)
    }

    pub fn add_for_signatures(&mut self, program: &Program) {
        let (stage, Signatures { inputs, outputs, third }) = (program.stage, &program.signatures);
        let feeds_geometry = matches!(stage, Stage::Vertex | Stage::Hull | Stage::Domain);
        self.set(STENCIL_REFERENCE, outputs.has(SystemValue::StencilRef));
        self.set(BARYCENTRICS, inputs.has(SystemValue::Barycentrics));
        self.set(
            SHADING_RATE,
            [inputs, outputs, third].iter().any(|it| it.has(SystemValue::ShadingRate)),
        );
        for index in [SystemValue::RenderTargetArrayIndex, SystemValue::ViewportArrayIndex] {
            self.set(
                ARRAY_INDEX_FROM_VERTEX,
                feeds_geometry && outputs.has(index) || stage != Stage::Pixel && inputs.has(index),
            );
        }
    }

    pub fn add_for_code(&mut self, module: &Module, bodies: &[Body]) {
        for (_, instruction) in module.code(bodies) {
            let involves = |ty: TypeId| {
                instruction.ty == ty
                    || instruction.operands.iter().any(|operand| module.type_of(*operand) == ty)
            };
            let called = DxOp::called_by(instruction);
            let is_extension = match instruction.operation {
                Operation::Binary { operation, .. } => operation == BinaryOperation::Divide,
                Operation::Cast(cast) => {
                    !matches!(cast, Cast::FloatExtend | Cast::FloatTruncate | Cast::Bits)
                }
                _ => called == Some(DxOp::Fma),
            };
            let is_atomic =
                matches!(instruction.operation, Operation::Atomic(_) | Operation::CompareExchange);
            self.set(DOUBLES, involves(TypeId::DOUBLE));
            self.set(DOUBLE_EXTENSIONS, is_extension && involves(TypeId::DOUBLE));
            self.set(INT64, involves(TypeId::I64));
            self.set(SHARED_INT64_ATOMICS, is_atomic && involves(TypeId::I64));
            self.set(LOW_PRECISION, involves(TypeId::HALF) || involves(TypeId::I16));
            self.set(WAVES, called.is_some_and(DxOp::is_wave));
            let flag = match called {
                Some(DxOp::ViewId) => VIEW_INSTANCING,
                Some(DxOp::InnerCoverage) => INNER_COVERAGE,
                Some(DxOp::CheckAccessFullyMapped) => TILED_RESOURCES,
                Some(DxOp::AttributeAtVertex) => BARYCENTRICS,
                Some(DxOp::AllocateRayQuery | DxOp::GeometryIndex) => RAY_TRACING_1_1,
                Some(DxOp::SampleCmpLevel | DxOp::TextureGatherRaw | DxOp::TextureStoreSample) => {
                    ADVANCED_TEXTURES
                }
                Some(DxOp::SampleCmpBias | DxOp::SampleCmpGrad) => COMPARISON_LEVELS,
                Some(DxOp::StartVertexLocation | DxOp::StartInstanceLocation) => {
                    COMMAND_INFORMATION
                }
                _ => continue,
            };
            self.set(flag, true);
        }
    }

    pub fn add_for_range(&mut self, range: &Range) {
        let is_typed_uav = range.class == RegisterClass::U && range.shape.is_typed();

        self.set(
            ADDITIONAL_LOAD_FORMATS,
            is_typed_uav && range.is_loaded_from && range.texel.1 > 1,
        );
        self.set(WRITABLE_SAMPLES, is_typed_uav && range.shape.is_multisampled());
        self.set(TYPED_INT64_ATOMICS, is_typed_uav && range.has_64_bit_atomics);
        self.set(HEAP_INT64_ATOMICS, range.from_heap && range.has_64_bit_atomics);
        self.set(
            if range.class == RegisterClass::S { SAMPLER_HEAP } else { RESOURCE_HEAP },
            range.from_heap,
        );
    }
}
