//! A stage's inputs and outputs: their variables and conversions.

use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, GlslStd450Op as Glsl, Op, StorageClass,
};

use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::flat::{self, Reading, Value};
use warpline_shader_ir::{
    Constant, Interpolation, Rate, Sampling, Scalar, Stage, SystemValue, Varying,
};

use crate::function::{Result, Translator};
use crate::inline::built_in_numbers;
use crate::locations::built_in_of;
use crate::variables::Variable;
use crate::writer::{Id, string};

impl<'a> Translator<'a> {
    fn varyings(&self, class: StorageClass) -> &'a [Varying] {
        let reflection = &self.shader.reflection;
        if class == StorageClass::Input { &reflection.inputs } else { &reflection.outputs }
    }

    /// Declares every output, and the inputs that matter even if they are never read.
    pub fn declare_interface(&mut self) -> Result<()> {
        for class in [StorageClass::Input, StorageClass::Output] {
            self.varyings(class)
                .iter()
                .try_for_each(|varying| self.check_built_in_varying(varying, class))?;
        }
        self.shader.body.for_each_instruction(&mut |instruction| {
            if let (Stage::Pixel, &flat::Op::Input { index, reading: Reading::Vertex(_), .. }) =
                (self.entry.stage, &instruction.op)
            {
                self.interface.at_corners.push(index);
            }
        });
        for (index, input) in self.varyings(StorageClass::Input).iter().enumerate() {
            let runs_each_sample = input.sampling == Sampling::Sample
                || input.system == Some(SystemValue::SampleIndex);
            if self.options.preserve_interface || runs_each_sample {
                self.varying(StorageClass::Input, index);
            }
        }
        for (index, output) in self.varyings(StorageClass::Output).iter().enumerate() {
            let (variable, _) = self.varying(StorageClass::Output, index);
            match output.system {
                Some(SystemValue::DepthGreaterEqual) => {
                    self.writer.mode(ExecutionMode::DepthGreater, &[])
                }
                Some(SystemValue::DepthLessEqual) => {
                    self.writer.mode(ExecutionMode::DepthLess, &[])
                }
                Some(SystemValue::Position) if output.precise => {
                    self.writer.stated_decoration(
                        Op::Decorate,
                        &[variable.id, Decoration::Invariant as u32],
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A varying's variable, and the component of it at which the varying starts.
    fn varying(&mut self, class: StorageClass, index: usize) -> (Variable, u32) {
        let varying = &self.varyings(class)[index];
        let (stage, primitives) = (self.entry.stage, self.entry.primitives);
        let elements = match (varying.rate, class) {
            (_, StorageClass::Input) if self.interface.at_corners.contains(&index) => Some(3),
            (Rate::Vertex, StorageClass::Input) => Some(primitives.input_vertices),
            (Rate::Vertex, _) => Some(primitives.output_vertices.max(1)),
            (Rate::Primitive, StorageClass::Output) => Some(primitives.output_primitives),
            _ => None,
        };
        let Some(built_in) = built_in_of(varying, stage, class) else {
            if !self.interface.located.contains_key(&(class, index)) {
                let variable = self.declare_located(class, varying, elements);
                self.decorate_varying(variable.id, varying, class, false);
                self.interface.located.insert((class, index), variable);
            }
            return (self.interface.located[&(class, index)], 0);
        };
        // All clip distances share one array, as do all cull distances.
        let mut first = 0;
        if matches!(built_in, BuiltIn::ClipDistance | BuiltIn::CullDistance) {
            let earlier = |it: &&Varying| {
                it.system == varying.system && it.semantic_index < varying.semantic_index
            };
            first = self.varyings(class).iter().filter(earlier).map(|it| it.components).sum();
        }
        if matches!(built_in, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner) {
            first = varying.semantic_index;
        }
        let is_new = !self.interface.built_ins.contains_key(&(class, built_in));
        let variable = self.built_in_variable(class, built_in, elements);
        if is_new && varying.system != Some(SystemValue::Indices) {
            self.decorate_rate(variable.id, varying);
        }
        if is_new && varying.system == Some(SystemValue::Barycentrics) {
            self.decorate_sampling(variable.id, varying.sampling);
        }
        if is_new {
            self.decorate_varying(variable.id, varying, class, true);
        }
        (variable, first)
    }

    fn decorate_rate(&mut self, id: Id, varying: &Varying) {
        match varying.rate {
            Rate::Patch => self.writer.decorate(id, Decoration::Patch, &[]),
            Rate::Primitive => {
                self.writer.capability(Capability::MeshShadingEXT);
                self.writer.decorate(id, Decoration::PerPrimitiveEXT, &[]);
            }
            _ if varying.stream > 0 => {
                self.writer.capability(Capability::GeometryStreams);
                self.writer.decorate(id, Decoration::Stream, &[varying.stream]);
            }
            _ => {}
        }
    }

    fn decorate_sampling(&mut self, id: Id, sampling: Sampling) {
        match sampling {
            Sampling::Center => {}
            Sampling::Centroid => self.writer.decorate(id, Decoration::Centroid, &[]),
            Sampling::Sample => {
                self.writer.capability(Capability::SampleRateShading);
                self.writer.decorate(id, Decoration::Sample, &[]);
            }
        }
    }

    fn declare_variable(
        &mut self,
        class: StorageClass,
        scalar: Scalar,
        components: u32,
        is_array: bool,
        elements: Option<u32>,
    ) -> Variable {
        let element = self.writer.scalar(scalar);
        let ty = if is_array {
            self.writer.array(element, components)
        } else {
            self.writer.vector(scalar, components)
        };
        let ty = elements.map_or(ty, |length| self.writer.array(ty, length));
        Variable {
            id: self.writer.variable(class, ty, None),
            class,
            scalar,
            components,
            is_array,
            elements,
        }
    }

    fn declare_located(
        &mut self,
        class: StorageClass,
        varying: &Varying,
        elements: Option<u32>,
    ) -> Variable {
        let variable = self.declare_variable(
            class,
            varying.scalar.stored(),
            varying.components,
            false,
            elements,
        );
        self.decorate_rate(variable.id, varying);
        let (writer, id) = (&mut self.writer, variable.id);
        let is_input = class == StorageClass::Input;
        let semantic = match varying.semantic_index {
            0 => varying.semantic.clone(),
            index => format!("{}{index}", varying.semantic),
        };
        writer.name(id, &format!("{}.var.{semantic}", if is_input { "in" } else { "out" }));
        writer.decorate(id, Decoration::Location, varying.location.as_slice());
        if let Some(index) = varying.blend_index {
            writer.decorate(id, Decoration::Index, &[index]);
        }
        if varying.relaxed {
            writer.decorate(id, Decoration::RelaxedPrecision, &[]);
        }
        if self.options.reflect {
            writer.decorate(id, Decoration::UserSemantic, &string(&semantic));
        }
        if varying.scalar.bits() == 16 {
            writer.capability(Capability::StorageInputOutput16);
        }
        if !is_input || self.entry.stage != Stage::Pixel {
            return variable;
        }
        if elements.is_some() {
            writer.capability(Capability::FragmentBarycentricKHR);
            writer.decorate(id, Decoration::PerVertexKHR, &[]);
        }
        if varying.interpolation == Interpolation::Flat
            || !matches!(varying.scalar, Scalar::F16 | Scalar::F32)
        {
            writer.decorate(id, Decoration::Flat, &[]);
        } else if varying.interpolation == Interpolation::NoPerspective {
            writer.decorate(id, Decoration::NoPerspective, &[]);
        }
        self.decorate_sampling(id, varying.sampling);
        variable
    }

    pub fn built_in_variable(
        &mut self,
        class: StorageClass,
        built_in: BuiltIn,
        elements: Option<u32>,
    ) -> Variable {
        use BuiltIn::*;
        if let Some(&variable) = self.interface.built_ins.get(&(class, built_in)) {
            return variable;
        }
        let stage = self.entry.stage;
        let (scalar, components) = match built_in {
            GlobalInvocationId | WorkgroupId | LocalInvocationId | PrimitiveTriangleIndicesEXT => {
                (Scalar::U32, 3)
            }
            PrimitiveLineIndicesEXT => (Scalar::U32, 2),
            TessCoord | BaryCoordKHR | BaryCoordNoPerspKHR => (Scalar::F32, 3),
            TessLevelInner => (Scalar::F32, 2),
            Position | FragCoord | TessLevelOuter => (Scalar::F32, 4),
            FragDepth | PointSize => (Scalar::F32, 1),
            FrontFacing | HelperInvocation | FullyCoveredEXT | CullPrimitiveEXT => {
                (Scalar::Bool, 1)
            }
            ClipDistance | CullDistance => {
                let parts = self
                    .varyings(class)
                    .iter()
                    .filter(|it| built_in_of(it, stage, class) == Some(built_in));
                (Scalar::F32, parts.map(|varying| varying.components).sum())
            }
            _ => built_in_numbers(built_in).unwrap_or((Scalar::U32, 1)),
        };
        let is_array = matches!(
            built_in,
            ClipDistance | CullDistance | SampleMask | TessLevelOuter | TessLevelInner
        );
        let variable = self.declare_variable(class, scalar, components, is_array, elements);
        let writer = &mut self.writer;
        writer.decorate(variable.id, Decoration::BuiltIn, &[built_in as u32]);
        if (stage, class, scalar, is_array)
            == (Stage::Pixel, StorageClass::Input, Scalar::U32, false)
        {
            writer.decorate(variable.id, Decoration::Flat, &[]);
        }
        match built_in {
            ClipDistance => writer.capability(Capability::ClipDistance),
            CullDistance => writer.capability(Capability::CullDistance),
            Layer | ViewportIndex if matches!(stage, Stage::Vertex | Stage::Domain) => {
                writer.capability(Capability::ShaderViewportIndexLayerEXT);
            }
            Layer | PrimitiveId if stage == Stage::Pixel => writer.capability(Capability::Geometry),
            ViewportIndex => writer.capability(Capability::MultiViewport),
            ViewIndex => writer.capability(Capability::MultiView),
            SampleId => writer.capability(Capability::SampleRateShading),
            BaseVertex | BaseInstance | DrawIndex => writer.capability(Capability::DrawParameters),
            DeviceIndex => writer.capability(Capability::DeviceGroup),
            FullyCoveredEXT => writer.capability(Capability::FragmentFullyCoveredEXT),
            BaryCoordKHR | BaryCoordNoPerspKHR => {
                writer.capability(Capability::FragmentBarycentricKHR)
            }
            ShadingRateKHR | PrimitiveShadingRateKHR => {
                writer.capability(Capability::FragmentShadingRateKHR)
            }
            // A ray-tracing shader may move to another wave.
            SubgroupSize | SubgroupLocalInvocationId if stage.is_ray_tracing() => {
                writer.mark_volatile(variable.id)
            }
            FragDepth => writer.mode(ExecutionMode::DepthReplacing, &[]),
            FragStencilRefEXT => {
                writer.capability(Capability::StencilExportEXT);
                writer.mode(ExecutionMode::StencilRefReplacingEXT, &[]);
            }
            HelperInvocation if writer.minor_version >= 6 => writer.mark_volatile(variable.id),
            _ => {}
        }
        self.interface.built_ins.insert((class, built_in), variable);
        variable
    }

    /// A built-in variable that no varying stands for, by its number.
    pub fn whole_built_in(
        &mut self,
        class: StorageClass,
        number: u32,
        ty: Id,
        is_integer: bool,
    ) -> Id {
        *self.interface.whole_built_ins.entry((class, number)).or_insert_with(|| {
            let id = self.writer.variable(class, ty, None);
            self.writer.decorate(id, Decoration::BuiltIn, &[number]);
            if is_integer && (self.entry.stage, class) == (Stage::Pixel, StorageClass::Input) {
                self.writer.decorate(id, Decoration::Flat, &[]);
            }
            if (number, self.entry.stage) == (BuiltIn::RayTmaxKHR as u32, Stage::Intersection) {
                self.writer.mark_volatile(id);
            }
            id
        })
    }

    /// A pointer to one component of an element, or else to all of its vector.
    fn pointer_into(
        &mut self,
        variable: Variable,
        element: Option<Id>,
        component: Option<u32>,
    ) -> Id {
        let element = variable.elements.map(|_| element.unwrap_or_else(|| self.writer.u32(0)));
        let index = component
            .filter(|_| variable.components > 1 || variable.is_array)
            .map(|it| self.writer.u32(it));
        let indices: Vec<_> = element.into_iter().chain(index).collect();
        if indices.is_empty() {
            return variable.id;
        }
        let ty = self
            .writer
            .vector(variable.scalar, if component.is_some() { 1 } else { variable.components });
        self.writer.access_chain(variable.class, ty, variable.id, &indices)
    }

    fn load_component(&mut self, variable: Variable, element: Option<Id>, component: u32) -> Id {
        if variable.is_array || variable.components == 1 {
            let pointer = self.pointer_into(variable, element, Some(component));
            let ty = self.writer.scalar(variable.scalar);
            return self.writer.load_variable(ty, pointer);
        }
        let (pointer, ty) = (
            self.pointer_into(variable, element, None),
            self.writer.vector(variable.scalar, variable.components),
        );
        let whole = self.writer.pure(Op::Load, ty, &[pointer]);
        self.writer.split(variable.scalar, whole, variable.components)[component as usize]
    }

    fn interpolate(
        &mut self,
        variable: Variable,
        component: u32,
        function: Glsl,
        place: Option<Id>,
    ) -> Result<Id> {
        if variable.scalar != Scalar::F32 {
            return Err(self.unsupported("SPIR-V evaluates only 32-bit attributes"));
        }
        self.writer.capability(Capability::InterpolationFunction);
        let (pointer, ty) =
            (self.pointer_into(variable, None, Some(component)), self.writer.scalar(Scalar::F32));
        Ok(self.writer.glsl(function, ty, &[&[pointer], place.as_slice()].concat()))
    }

    /// Reads a scalar built-in input.
    pub fn built_in(&mut self, built_in: BuiltIn) -> Id {
        let variable = self.built_in_variable(StorageClass::Input, built_in, None);
        self.load_component(variable, None, 0)
    }

    pub fn is_helper_lane(&mut self, after_demotion: bool) -> Id {
        if !after_demotion {
            return self.built_in(BuiltIn::HelperInvocation);
        }
        self.writer.capability(Capability::DemoteToHelperInvocation);
        self.writer.scalar_op(Op::IsHelperInvocationEXT, Scalar::Bool, &[])
    }

    pub fn input(&mut self, index: usize, component: u32, reading: Reading) -> Result<Id> {
        let class = if let Reading::OutputVertex(_) = reading {
            StorageClass::Output
        } else {
            StorageClass::Input
        };
        let options = self.options;
        let (varying, (variable, first)) =
            (&self.varyings(class)[index], self.varying(class, index));
        if first + component >= variable.components {
            return Err(Diagnostic::error(format!("{} has too many components", varying.semantic))
                .at(varying.span));
        }
        let mut id = match reading {
            Reading::Plain => self.load_component(variable, None, first + component),
            Reading::Vertex(vertex) | Reading::OutputVertex(vertex) => {
                let vertex = self.id(vertex);
                self.load_component(variable, Some(vertex), first + component)
            }
            Reading::Centroid => {
                self.interpolate(variable, component, Glsl::InterpolateAtCentroid, None)?
            }
            Reading::Sample(sample) => {
                let sample = self.id(sample);
                self.interpolate(variable, component, Glsl::InterpolateAtSample, Some(sample))?
            }
            Reading::Offset(sixteenths) => {
                let (pair, ty) = (self.vector(&sixteenths), self.writer.vector(Scalar::F32, 2));
                let operands = [
                    self.writer.op(Op::ConvertSToF, ty, &[pair]),
                    self.writer.constant(Constant::from_float(Scalar::F32, 1.0 / 16.0)),
                ];
                let offset = self.writer.op(Op::VectorTimesScalar, ty, &operands);
                self.interpolate(variable, component, Glsl::InterpolateAtOffset, Some(offset))?
            }
        };
        let base = match built_in_of(varying, self.entry.stage, class) {
            Some(BuiltIn::VertexIndex) if options.subtract_base_vertex => Some(BuiltIn::BaseVertex),
            Some(BuiltIn::InstanceIndex) if options.subtract_base_instance => {
                Some(BuiltIn::BaseInstance)
            }
            Some(BuiltIn::FragCoord) if options.direct3d_position_w && component == 3 => {
                let one = self.writer.number(Scalar::F32, 1);
                id = self.writer.scalar_op(Op::FDiv, Scalar::F32, &[one, id]);
                None
            }
            _ => None,
        };
        if let Some(base) = base.map(|base| self.built_in(base)) {
            id = self.writer.scalar_op(Op::ISub, Scalar::U32, &[id, base]);
        }
        Ok(self.convert(id, variable.scalar, varying.scalar))
    }

    pub fn output(
        &mut self,
        index: usize,
        element: Option<Value>,
        from: u32,
        values: &[Value],
    ) -> Result<()> {
        let class = StorageClass::Output;
        let (varying, (variable, first)) =
            (&self.varyings(class)[index], self.varying(class, index));
        if !variable.is_array && variable.components != varying.components {
            let message =
                format!("{} must have {} components", varying.semantic, variable.components);
            return Err(Diagnostic::error(message).at(varying.span));
        }
        let mut ids = self.ids(values);
        ids.iter_mut().for_each(|id| *id = self.convert(*id, varying.scalar, variable.scalar));
        let is_hull = self.entry.stage == Stage::Hull;
        if self.options.invert_y
            && varying.system == Some(SystemValue::Position)
            && !is_hull
            && let Some(y) = 1usize.checked_sub(from as usize).and_then(|at| ids.get_mut(at))
        {
            *y = self.writer.scalar_op(Op::FNegate, Scalar::F32, &[*y]);
        }
        if let (Some(SystemValue::TessFactor | SystemValue::InsideTessFactor), Some(bits)) =
            (varying.system, self.entry.primitives.largest_factor)
        {
            // A NaN must stay one, since it drops the patch.
            let largest = self.writer.constant(Constant::from_bits(Scalar::F32, bits.into()));
            let is_over =
                self.writer.scalar_op(Op::FOrdGreaterThan, Scalar::Bool, &[ids[0], largest]);
            ids[0] = self.writer.scalar_op(Op::Select, Scalar::F32, &[is_over, largest, ids[0]]);
        }
        let element = match element {
            None if is_hull && variable.elements.is_some() => {
                Some(self.built_in(BuiltIn::InvocationId))
            }
            _ => element.map(|element| self.id(element)),
        };
        if !variable.is_array && ids.len() == variable.components as usize {
            let operands = [
                self.pointer_into(variable, element, None),
                self.writer.compose(variable.scalar, &ids),
            ];
            self.writer.effect(Op::Store, &operands);
            return Ok(());
        }
        for (component, id) in (first + from..variable.components).zip(ids) {
            let pointer = self.pointer_into(variable, element, Some(component));
            self.writer.effect(Op::Store, &[pointer, id]);
        }
        Ok(())
    }
}
