//! Gives a Fortran kernel a version with wide accesses, where a thread takes a few adjacent elements of a column.
//!
//! Such accesses merge only if every column is aligned. C's types often say so, but in Fortran it depends on the
//! bounds, so the runtime must test it.

use indexmap::{IndexMap, IndexSet};
use warpline_abi::formula::{Formula, Operator};
use warpline_abi::image::Conditions;
use warpline_llvm::{Linkage, Opcode, Value};

use super::subscripts::{self, Subscripted};
use crate::gpu::plan::{Kind, Plan};
use crate::gpu::program::Program;
use crate::gpu::versions::formulas::Formulas;
use crate::gpu::versions::precompute::address_formula;

/// What a kernel can gain, and what it must require for that.
#[derive(Default)]
struct Widening {
    /// For accesses, by their positions in the kernel.
    alignments: Vec<(usize, u32)>,
    requirements: IndexSet<Formula>,
}

pub fn add_versions(program: &Program, plans: &mut Vec<Plan>) {
    let mut versions = Vec::new();
    for general in plans.iter().filter(|it| it.kind == Kind::General && it.is_fortran()) {
        let is_usual = |it: &&Plan| matches!(it.kind, Kind::Fields | Kind::Usual);
        let Some(plan) = general.versions(plans).into_iter().find(is_usual) else { continue };
        let Widening { alignments, requirements } = survey(program, plan);
        if alignments.is_empty() {
            continue;
        }
        let mut version = plan.version(Kind::Columns);
        version.facts.conditions.requirements.extend(requirements);
        let kernel = plan.kernel(program).clone_function(&version.facts.name);
        kernel.set_linkage(Linkage::External);
        let instructions = kernel.instructions();
        for (access, bytes) in alignments.into_iter().map(|it| (instructions[it.0], it.1)) {
            access.set_alignment(bytes.max(access.alignment()));
        }
        versions.push(version);
    }
    plans.extend(versions);
}

fn survey(program: &Program, plan: &Plan) -> Widening {
    let (kernel, mut formulas) = (plan.kernel(program), Formulas::exact(program, plan));
    let (instructions, mut columns) = (kernel.instructions(), IndexMap::<_, Vec<_>>::new());
    let mut polynomials = subscripts::polynomials(program, kernel, &mut formulas);
    for (position, &access) in instructions.iter().enumerate() {
        let (ty, pointer) = match access.opcode() {
            Some(Opcode::Load) => (access.ty(), access.operand(0)),
            Some(Opcode::Store) => (access.operand(0).ty(), access.operand(1)),
            _ => continue,
        };
        let (base, offset) = polynomials.of_address(pointer);
        let Some(mut address) = Subscripted::read(&polynomials, &mut formulas, base, &offset)
        else {
            continue;
        };
        let bytes = std::mem::take(&mut address.bytes);
        let column = (address, program.module.size_of(ty), access.block(), access.is(Opcode::Load));
        columns.entry(column).or_default().push((bytes, position));
    }
    let mut widening = Widening::default();
    for ((address, size, ..), mut accesses) in columns {
        accesses.sort_unstable();
        widening.add(plan, &address, size, &accesses, &instructions);
    }
    widening
}

impl Widening {
    /// `accesses` each have `size` bytes. They are given by their distances from `column`, and their positions.
    fn add(
        &mut self,
        plan: &Plan,
        column: &Subscripted,
        size: u64,
        accesses: &[(i64, usize)],
        instructions: &[Value],
    ) -> Option<()> {
        let (&(first, position), &(last, _)) = (accesses.first()?, accesses.last()?);
        let are_adjacent = accesses.windows(2).all(|it| it[1].0.abs_diff(it[0].0) <= size);
        // The accesses most likely fill the column, whose length then gives its alignment.
        let alignment_of = |bytes: u64| 1 << (bytes | Conditions::ALIGNMENT).trailing_zeros();
        let strides = column.strides.iter().filter_map(|it| it.1.as_constant());
        let width: u64 =
            alignment_of(strides.fold(last.abs_diff(first) + size, |all, it| all | it as u64));
        let gains = width > size && width > instructions[position].alignment().into();
        (are_adjacent && gains && !column.strides.is_empty()).then_some(())?;
        let start = address_formula(plan, column.base)?
            .with(Operator::Add, column.origin.formula.clone())
            .with(Operator::Add, first as u64);
        let bits = column
            .strides
            .iter()
            .fold(start, |all, it| all.with(Operator::Or, it.1.formula.clone()));
        self.requirements.insert(bits.with(Operator::And, width - 1).with(Operator::Equal, 0));
        let aligned = |&(bytes, position): &(i64, usize)| {
            (position, alignment_of(bytes.abs_diff(first) | width) as u32)
        };
        self.alignments.extend(accesses.iter().map(aligned));
        Some(())
    }
}
