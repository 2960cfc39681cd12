//! Rewrites a function of one thread as that of a gang of lanes: what each active lane must do in turn.

use warpline_llvm::{Type, TypeKind, Value};

use super::emit::{Emitter, Forms};
use super::shapes::Shape;

impl<'ctx> Emitter<'_, 'ctx> {
    /// A local with an element for each lane, and the type of those.
    pub fn row(&self, ty: Type<'ctx>) -> (Value<'ctx>, Type<'ctx>) {
        let element = if ty.is_integer() {
            self.context.int(ty.bits().next_power_of_two().max(8))
        } else {
            ty
        };
        let row = self.builder.local(element.vector(self.width), "row");
        super::mark_scratch(self.context, row);
        (row, element)
    }

    /// Widens or narrows integers, to or from a row's elements.
    pub fn converted(&self, value: Value<'ctx>, ty: Type<'ctx>) -> Value<'ctx> {
        if value.ty() == ty { value } else { self.builder.resize(value, ty, false) }
    }

    /// What one lane holds of a value that has this stride.
    pub fn in_lane(&self, value: Value<'ctx>, stride: i64, lane: Value<'ctx>) -> Value<'ctx> {
        let step = self.builder.mul(lane, self.context.const_i64(stride as u64));
        match self.base(value, true) {
            base if base.ty().is_pointer() => self.builder.offset(base, step),
            base => self.converted(self.builder.add(base, step), value.ty()),
        }
    }

    /// Runs an instruction for each active lane in turn.
    pub fn each_lane(&self, instruction: Value<'ctx>) -> Forms<'ctx> {
        let (builder, context, ty) = (self.builder, self.context, instruction.ty());
        let convert = |value, ty| self.converted(value, ty);
        let spill = |operand: Value<'ctx>| {
            matches!(self.shapes.of(operand), Shape::Likely(_) | Shape::Varying).then(|| {
                let (row, element) = self.row(operand.ty());
                builder.store(convert(self.vector(operand), row.allocated_type()), row);
                (row, element)
            })
        };
        let operands: Vec<_> =
            instruction.operands().into_iter().map(|it| (it, spill(it))).collect();
        let is_structure = ty.kind() == TypeKind::Struct;
        let fields = match () {
            _ if !instruction.is_used() => Vec::new(),
            _ if is_structure => ty.parts(),
            _ => vec![ty],
        };
        let results: Vec<_> = fields.iter().map(|&field| self.row(field)).collect();

        let (all, before) =
            (builder.resize(self.bits_of(self.mask), context.i64(), false), builder.block());
        let top = before.insert_after("lane");
        let after = top.insert_after("");
        builder.branch(top);
        builder.position_at_end(top);
        let left = builder.phi(all.ty(), &[(all, before)]);
        let lane = builder.intrinsic("llvm.cttz", &[left.ty()], &[left, context.const_bool(true)]);
        let slot = |(row, element)| builder.element_address(element, row, &[lane]);
        let own = |&(operand, row): &(Value<'ctx>, Option<(Value<'ctx>, Type<'ctx>)>)| match (
            row,
            self.shapes.of(operand),
        ) {
            (Some(row), _) => convert(builder.load(row.1, slot(row)), operand.ty()),
            (None, Shape::Linear(steps)) => self.in_lane(operand, steps.stride, lane),
            (None, _) => self.scalar(operand),
        };
        let result = self.copy(instruction, &operands.iter().map(own).collect::<Vec<_>>());
        for (index, &row) in results.iter().enumerate() {
            let field =
                if is_structure { builder.extract_field(result, index as u32) } else { result };
            builder.store(convert(field, row.1), slot(row));
        }
        let rest = builder.and(left, builder.sub(left, context.const_i64(1)));
        left.add_incoming(rest, top);
        let rolled = [context.property("llvm.loop.unroll.disable", &[])];
        builder
            .branch_if(builder.is_not_zero(rest), top, after)
            .set_metadata("llvm.loop", Some(context.self_referring_node(&rolled)));
        builder.position_at_end(after);

        let gather = |(field, (row, _)): (&Type<'ctx>, &(Value<'ctx>, Type<'ctx>))| {
            convert(builder.load(row.allocated_type(), *row), field.vector(self.width))
        };
        let vectors: Vec<_> = fields.iter().zip(&results).map(gather).collect();
        if !is_structure {
            return Forms { vector: vectors.first().copied(), ..Forms::default() };
        }
        let ty = context.structure(&vectors.iter().map(|it| it.ty()).collect::<Vec<_>>());
        Forms::varying(self.by_fields(ty, |index| vectors[index as usize]))
    }
}
