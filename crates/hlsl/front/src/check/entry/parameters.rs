//! What each parameter of an entry point stands for, and the call that passes it.

use warpline_shader_ir::{
    Domain, MeshArray, Payload, Rate, Scalar, Stage, SystemValue, Topology, Varying,
};

use super::varyings::Site;
use crate::ast::{self, Modifiers};
use crate::check::Checker;
use crate::check::passing::{Passed, Passing};
use crate::report::{Result, fail};
use crate::symbols::{Declared, Parameter};
use crate::typed::{Access, Entry, Expression, FunctionId, Kind, Statement, Step, Storage};
use crate::types::{Primitive, Type};

/// Each primitive of a geometry shader, with its number of vertices.
const INPUT_PRIMITIVES: [(Modifiers, u32); 5] = [
    (Modifiers::POINT, 1),
    (Modifiers::LINE, 2),
    (Modifiers::TRIANGLE, 3),
    (Modifiers::LINE_ADJACENCY, 4),
    (Modifiers::TRIANGLE_ADJACENCY, 6),
];
const MESH_ARRAYS: [(Modifiers, MeshArray); 3] = [
    (Modifiers::VERTICES, MeshArray::Vertices),
    (Modifiers::INDICES, MeshArray::Indices),
    (Modifiers::PRIMITIVES, MeshArray::Primitives),
];
const MOST_STREAMS: u32 = 4;
const MOST_MESH_ELEMENTS: u32 = 256;

/// The payloads that a ray-tracing stage takes, in order.
fn ray_payloads(stage: Stage) -> &'static [Payload] {
    match stage {
        Stage::AnyHit | Stage::ClosestHit => &[Payload::IncomingRay, Payload::Attributes],
        Stage::Miss => &[Payload::IncomingRay],
        Stage::Callable => &[Payload::IncomingCallable],
        _ => &[],
    }
}

/// Checks that an entry point has all the parameters that its stage needs.
pub fn require_complete(entry: &Entry, is_spirv: bool) -> Result<()> {
    let (point, primitives) = (&entry.point, entry.point.primitives);
    let count =
        |varyings: &[Varying], value| varyings.iter().filter(|it| it.system == Some(value)).count();
    let factors = |varyings| {
        [SystemValue::TessFactor, SystemValue::InsideTessFactor].map(|value| count(varyings, value))
    };
    let [edges, inside] = match primitives.domain {
        Domain::Isolines => [2, 0],
        Domain::Triangles => [3, 1],
        Domain::Quads => [4, 2],
    };
    let needed = match point.stage {
        Stage::Geometry if primitives.input_vertices == 0 => {
            "an array of vertices, such as `triangle Vertex input[3]`".into()
        }
        Stage::Geometry if primitives.streams == 0 => {
            "a stream, such as `inout TriangleStream<Vertex> output`".into()
        }
        // Vulkan ignores the factors that a domain does not have.
        Stage::Hull
            if factors(&point.outputs)
                .into_iter()
                .zip([edges, inside])
                .any(|(given, needed)| given < needed || given > needed && !is_spirv) =>
        {
            format!("{edges} `SV_TessFactor` and {inside} `SV_InsideTessFactor` for its domain")
        }
        Stage::Mesh
            if !point.outputs.is_empty() && count(&point.outputs, SystemValue::Indices) == 0 =>
        {
            "an array of `out indices`".into()
        }
        stage
            if stage.is_ray_tracing()
                && entry.payloads.is_empty()
                && !ray_payloads(stage).is_empty() =>
        {
            "an `inout` payload".into()
        }
        _ => return Ok(()),
    };
    fail(point.span, format!("a {} shader needs {needed}", point.stage.name()))
}

impl<'a> Checker<'a, '_> {
    pub(super) fn call_entry(
        &mut self,
        id: FunctionId,
        entry: &mut Entry<'a>,
        rate: Rate,
    ) -> Result<()> {
        let signature = self.signatures[id.0];
        let (source, span) = (signature.source, signature.source.name.span);
        let mut output_site = Site::default();
        output_site.rate = rate;
        let (mut steps, mut passed, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for parameter in signature.parameters {
            let (declared, ty) = (&parameter.declared, parameter.ty());
            let mut passing = if parameter.is_output() { Passing::Place } else { Passing::In };
            if let Some(argument) = self.shared_parameter(entry, parameter)? {
                passed.push(Passed { argument, ty, passing });
                continue;
            }
            let place = self.new_variable(declared.name, ty.into(), Storage::Local);
            if let Type::Stream(topology, vertex) = ty {
                let number = self.stream(entry, declared, topology, *vertex)?;
                steps.push(Step::Evaluate(
                    self.assign(place, Expression { ty, ..self.uint(number, span) }),
                ));
            } else if declared.ty.has(Modifiers::UNIFORM) || self.measure(ty).holds_resource {
                return fail(
                    declared.name.span,
                    "an entry point's parameter cannot be uniform or hold a resource; make it a global",
                );
            } else {
                if parameter.is_input() {
                    let value = self.input_parameter(entry, declared, rate)?;
                    steps.push(Step::Evaluate(self.assign(place, value)));
                }
                if parameter.is_output() {
                    outputs.push((place, self.site_of(declared, &output_site)?));
                    passing = Passing::Out;
                }
            }
            passed.push(Passed { argument: place, ty, passing });
        }
        self.complete(signature.result.ty, span)?;
        let operation = self.callee(id, &mut passed, &mut steps, span)?;
        let result = self.pass(operation, &passed, signature.result.ty, span)?;
        let result = self.save_value(&mut steps, result);
        if result.ty != Type::Void {
            let row_major = self.is_row_major(&source.result, signature.result);
            let name = ast::Name::made_up("the result", span);
            outputs.insert(
                0,
                (
                    result,
                    self.site(
                        name,
                        source.semantic,
                        signature.result,
                        row_major,
                        source.attributes,
                        &output_site,
                    )?,
                ),
            );
        }
        for (value, site) in outputs {
            if entry.point.stage == Stage::Geometry {
                return fail(value.span, "a geometry shader writes its outputs to a stream");
            }
            for index in self.declare_outputs(&mut entry.point, value.ty, site)? {
                steps.push(Step::Evaluate(self.write_output(&entry.point, index, value)));
            }
        }
        self.body
            .statements
            .push(Statement::Evaluate(self.sequence(&steps, Expression::nothing(span))));
        Ok(())
    }

    /// The value of a parameter that holds inputs, perhaps those of several vertices.
    fn input_parameter(
        &mut self,
        entry: &mut Entry<'a>,
        declared: &Declared<'a>,
        output_rate: Rate,
    ) -> Result<Expression<'a>> {
        let (point, ty, span) = (&mut entry.point, declared.ty, declared.name.span);
        let length = match ty.ty {
            Type::Array(_, length) => length.unwrap_or(0),
            _ => 0,
        };
        let primitive = INPUT_PRIMITIVES.iter().find(|(modifier, _)| ty.has(*modifier));
        let mut site = self.site_of(declared, &Site::default())?;
        let is_output = ty.has(Modifiers::OUTPUT_PATCH) && output_rate == Rate::Patch;
        let belongs = match (point.stage, primitive) {
            (Stage::Geometry, Some(&(_, count))) if count != length => {
                return fail(span, format!("this primitive has {count} vertices"));
            }
            (stage, Some(_)) => stage == Stage::Geometry,
            (stage, None) if ty.has(Modifiers::INPUT_PATCH) => stage == Stage::Hull,
            (stage, None) if ty.has(Modifiers::OUTPUT_PATCH) => stage == Stage::Domain || is_output,
            _ => return self.read_varyings(point, ty.ty, site, false),
        };
        if !belongs {
            return fail(
                span,
                format!("a {} shader cannot take this parameter", point.stage.name()),
            );
        }
        let known = if is_output {
            &mut point.primitives.output_vertices
        } else {
            &mut point.primitives.input_vertices
        };
        if *known != length && (*known != 0 || is_output) {
            return fail(span, format!("elsewhere the number of these vertices is {known}"));
        }
        (*known, site.rate) = (length, Rate::Vertex);
        self.read_varyings(point, ty.ty, site, is_output)
    }

    /// Declares a stream's outputs, and gives its number.
    fn stream(
        &mut self,
        entry: &mut Entry<'a>,
        declared: &Declared<'a>,
        topology: Topology,
        vertex: Type<'a>,
    ) -> Result<u32> {
        let (point, span) = (&mut entry.point, declared.name.span);
        let number = point.primitives.streams;
        if point.stage != Stage::Geometry || number == MOST_STREAMS {
            return fail(
                span,
                format!("only a geometry shader has streams, and at most {MOST_STREAMS}"),
            );
        }
        if number > 0 && [topology, point.primitives.topology] != [Topology::Points; 2] {
            return fail(span, "with several streams, each must be a `PointStream`");
        }
        (point.primitives.streams, point.primitives.topology) = (number + 1, topology);
        let mut site = self.site_of(declared, &Site::default())?;
        site.stream = number;
        self.declare_outputs(point, vertex, site).map(|_| number)
    }

    /// The place of a parameter that lives outside the shader: a payload, or a mesh shader's output.
    fn shared_parameter(
        &mut self,
        entry: &mut Entry<'a>,
        parameter: &Parameter<'a>,
    ) -> Result<Option<Expression<'a>>> {
        let (declared, stage, span) =
            (&parameter.declared, entry.point.stage, parameter.declared.name.span);
        if let Some(&(_, array)) =
            MESH_ARRAYS.iter().find(|(modifier, _)| declared.ty.has(*modifier))
        {
            return self.mesh_array(entry, parameter, array).map(Some);
        }
        let expected = match stage {
            _ if stage.is_ray_tracing() => ray_payloads(stage),
            _ if !declared.ty.has(Modifiers::PAYLOAD) => return Ok(None),
            Stage::Mesh => &[Payload::Mesh],
            _ => &[],
        };
        let Some(&kind) = expected.get(entry.payloads.len()) else {
            return fail(span, format!("a {} shader cannot take this parameter", stage.name()));
        };
        let is_written = matches!(kind, Payload::IncomingRay | Payload::IncomingCallable);
        if (parameter.is_input(), parameter.is_output()) != (true, is_written) {
            return fail(
                span,
                if is_written {
                    "this parameter must be `inout`"
                } else {
                    "this parameter must be `in`"
                },
            );
        }
        let payload = self.payload(
            kind,
            parameter.ty(),
            if is_written { Access::Writable } else { Access::ReadOnly },
            span,
        )?;
        entry.payloads.push(payload);
        Ok(Some(payload))
    }

    fn mesh_array(
        &mut self,
        entry: &mut Entry<'a>,
        parameter: &Parameter<'a>,
        array: MeshArray,
    ) -> Result<Expression<'a>> {
        let (point, ty, span) = (&mut entry.point, parameter.ty(), parameter.declared.name.span);
        let is_first = point.outputs.iter().all(|output| output.mesh_array() != array);
        if point.stage != Stage::Mesh || parameter.is_input() || !is_first {
            return fail(
                span,
                "this must be an `out` parameter of a mesh shader, and the only one of its kind",
            );
        }
        let Type::Array(element, Some(length @ ..=MOST_MESH_ELEMENTS)) = ty else {
            return fail(
                span,
                format!("this must be an array of at most {MOST_MESH_ELEMENTS} elements"),
            );
        };
        let mut site = self.site_of(&parameter.declared, &Site::default())?;
        let (rate, count) = match array {
            MeshArray::Vertices => (Rate::Vertex, &mut point.primitives.output_vertices),
            _ => (Rate::Primitive, &mut point.primitives.output_primitives),
        };
        if ![0, length].contains(count) {
            return fail(span, "`indices` and `primitives` must have the same length");
        }
        (*count, site.rate) = (length, rate);
        if array == MeshArray::Indices {
            let corners = point.primitives.topology as u32 + 1;
            let wanted = Type::vector(Primitive::Uint, corners);
            if *element != wanted {
                return fail(
                    span,
                    format!("with this topology an index is a `{}`", self.describe(wanted)),
                );
            }
            let indices = Varying::new("indices", Scalar::U32, corners, span);
            point.outputs.push(Varying {
                system: Some(SystemValue::Indices),
                rate,
                leaves: (0..corners).collect(),
                ..indices
            });
        } else {
            self.declare_outputs(point, *element, site)?;
        }
        Ok(Expression { kind: Kind::Outputs(array), ty, access: Access::Writable, span })
    }
}
