//! Derives an address from an earlier one, where that is cheaper than computing it from its indices.
//!
//! A GPU adds a constant to an address for nothing, forms one from a 32-bit index in one instruction, and
//! needs two or more for any step of 64-bit arithmetic. LLVM's own strength reduction weighs none of that.

use std::collections::HashMap;

use warpline_llvm::gpu::AddressSpace;
use warpline_llvm::{Opcode, Value};

use super::polynomials::{Atom, Polynomial, Polynomials};
use super::subscripts::{self, Subscripted, Writer};
use crate::gpu::analysis::natural_loops::{Dominance, Loop, loops_of};
use crate::gpu::plan::Plan;
use crate::gpu::program::Program;
use crate::gpu::versions::formulas::Formulas;

/// Each takes two registers for the whole loop.
const MOST_STEPPED_POINTERS: usize = 6;
/// How many earlier addresses of one array are tried.
const MOST_COMPARED: usize = 48;
const MOST_DEPTH: usize = 8;
/// The machine instructions that add to a global address.
const ADDITION: u32 = 2;

/// An access whose address later ones may start from.
struct Known<'ctx> {
    access: Value<'ctx>,
    offset: Polynomial,
}

struct Deriver<'p, 'ctx> {
    program: &'p Program<'p, 'ctx>,
    polynomials: Polynomials<'p, 'ctx>,
    /// Only a kernel has values that the host can compute.
    formulas: Option<Formulas<'p, 'ctx>>,
    dominance: &'p Dominance<'ctx>,
    /// By base.
    known: HashMap<Value<'ctx>, Vec<Known<'ctx>>>,
    /// Only a kernel of Fortran's has its addresses written anew.
    writer: Option<Writer<'p, 'ctx>>,
}

pub fn derive<'ctx>(program: &Program<'_, 'ctx>, function: Value<'ctx>, plan: Option<&mut Plan>) {
    let (loops, dominance) = (loops_of(function), Dominance::new(function));
    let mut formulas = plan.as_ref().map(|plan| Formulas::exact(program, plan));
    let fortran = plan.filter(|it| it.is_fortran());
    let polynomials = match (&fortran, &mut formulas) {
        (Some(_), Some(formulas)) => subscripts::polynomials(program, function, formulas),
        _ => Polynomials::new(program.module),
    };
    let writer = fortran.as_ref().map(|plan| Writer::new(program, plan, &loops, &dominance));
    let (dominance, known) = (&dominance, HashMap::new());
    let mut deriver = Deriver { program, polynomials, formulas, dominance, known, writer };
    let (mut stepped, mut kept, mut changes) = (HashMap::new(), Vec::new(), HashMap::new());
    for block in deriver.dominance.blocks() {
        let body = loops.iter().find(|it| it.blocks.contains(&block));
        for access in block.instructions() {
            let Some(pointer) = access.accessed_pointer().filter(|it| it.is_instruction()) else {
                continue;
            };
            let (base, offset) = deriver.polynomials.of_address(pointer);
            if offset.atoms().next().is_none() {
                continue;
            }
            let subscripted = deriver.subscripted(base, &offset);
            let costs = subscripted.as_ref().zip(deriver.writer.as_ref());
            let costs = costs.map(|(it, writer)| writer.costs(&deriver.polynomials, it, access));
            let is_dear = |deriver: &mut Deriver<'_, 'ctx>, in_loop: bool| match costs {
                Some(costs) if in_loop => costs.each_time > ADDITION,
                Some(costs) => costs.in_all >= ADDITION,
                None => deriver.is_dear(pointer, body),
            };
            let may_add = is_dear(&mut deriver, false);
            let derived = deriver
                .beside_earlier(access, base, &offset, may_add, &changes)
                .or_else(|| {
                    let body = body.filter(|it| it.is_innermost(&loops))?;
                    let count = stepped.entry(body.header).or_insert(0);
                    (*count < MOST_STEPPED_POINTERS && is_dear(&mut deriver, true)).then_some(())?;
                    deriver.stepped(access, base, &offset, body).inspect(|_| *count += 1)
                })
                .or_else(|| deriver.write(&subscripted?, access));
            match derived {
                Some(derived) => drop(changes.insert(access, derived)),
                None => kept.push(pointer),
            }
            deriver.known.entry(base).or_default().push(Known { access, offset });
        }
    }
    // Costs are shared among an instruction's users, so those stay as they are until now.
    for (access, derived) in changes {
        access.set_operand(access.is(Opcode::Store).into(), derived);
    }
    kept.into_iter().for_each(|pointer| deriver.keep_narrow(pointer, &loops));
    if let Some((plan, writer)) = fortran.zip(deriver.writer) {
        plan.facts.conditions.requirements.extend(writer.requirements);
    }
}

fn is_extension(value: Value) -> bool {
    value.is_instruction() && matches!(value.opcode(), Some(Opcode::SExt | Opcode::ZExt))
}

/// The machine instructions of one step of address arithmetic, or nothing for any other instruction.
fn weight(value: Value) -> Option<f32> {
    use Opcode::*;
    let is_narrow = |it: Value| is_extension(it) || it.is_constant() || it.ty().bits() <= 32;
    let is_wide = value.ty().is_integer() && value.ty().bits() > 32;
    Some(match value.opcode().filter(|_| value.is_instruction())? {
        SExt | ZExt => value.users().iter().any(|it| !it.is(GetElementPtr) && !it.is(Mul)).into(),
        GetElementPtr => {
            let indices = value.operands().into_iter().skip(1).filter(|it| !it.is_constant());
            indices.map(|it| if is_narrow(it) { 1.0 } else { 2.0 }).sum()
        }
        Mul if is_wide && !value.operands().into_iter().all(is_narrow) => 4.0,
        Add | Sub | Or | Shl if is_wide => 2.0,
        // The addition that follows takes it in.
        Mul | Shl if !is_wide && value.users().iter().all(|it| it.is(Add)) => 0.0,
        Add | Sub | Or | Shl | Mul => 1.0,
        _ => return None,
    })
}

impl<'ctx> Deriver<'_, 'ctx> {
    fn is_uniform(&mut self, value: Value<'ctx>) -> bool {
        self.formulas.as_mut().is_some_and(|it| it.of(value).is_some())
    }

    fn subscripted(&mut self, base: Value<'ctx>, offset: &Polynomial) -> Option<Subscripted<'ctx>> {
        self.writer.as_ref()?;
        Subscripted::read(&self.polynomials, self.formulas.as_mut()?, base, offset)
    }

    fn write(&mut self, address: &Subscripted<'ctx>, before: Value<'ctx>) -> Option<Value<'ctx>> {
        Some(self.writer.as_mut()?.write(&self.polynomials, address, before))
    }

    /// The instructions that an address's users pay for it, each time round the loop if there is one.
    fn cost(&mut self, value: Value<'ctx>, body: Option<&Loop<'ctx>>, depth: usize) -> f32 {
        let is_free = depth == MOST_DEPTH
            || body.is_some_and(|it| !it.contains(value))
            || self.is_uniform(value);
        let Some(own) = weight(value).filter(|_| !is_free) else { return 0.0 };
        let share = |it: Value<'ctx>| match it.is_instruction() {
            true => self.cost(it, body, depth + 1) / it.users().len() as f32,
            false => 0.0,
        };
        own + value.operands().into_iter().map(share).sum::<f32>()
    }

    /// Whether an address costs more than the addition that would replace it.
    fn is_dear(&mut self, pointer: Value<'ctx>, body: Option<&Loop<'ctx>>) -> bool {
        let shared = self.program.target.address_space(AddressSpace::Shared);
        let is_shared = pointer.underlying_object().ty().address_space() == shared;
        self.cost(pointer, body, 0) >= if is_shared { 1.0 } else { ADDITION as f32 } + 0.75
    }

    /// An earlier access's address, plus a constant or, if it `may_add`, a number that the host works out.
    fn beside_earlier(
        &mut self,
        access: Value<'ctx>,
        base: Value<'ctx>,
        offset: &Polynomial,
        may_add: bool,
        changes: &HashMap<Value<'ctx>, Value<'ctx>>,
    ) -> Option<Value<'ctx>> {
        let earlier = self.known.get(&base)?.iter().rev().take(MOST_COMPARED);
        let earlier =
            earlier.filter(|it| self.dominance.dominates(it.access.block(), access.block()));
        let distances: Vec<_> =
            earlier.map(|it| (it.access, offset.clone().plus(&it.offset, -1))).collect();
        let is_constant = |it: &&(Value, Polynomial)| {
            it.1.atoms().next().is_none() && i32::try_from(it.1.constant()).is_ok()
        };
        let (start, distance) = match distances.iter().rfind(is_constant) {
            Some(found) => found,
            None if may_add => distances.iter().rfind(|it| {
                it.1.atoms().all(|atom| self.is_uniform(self.polynomials.atoms[atom].value))
            })?,
            None => return None,
        };
        let (builder, bytes) = (self.program.before(access), distance.constant());
        let mut address = changes.get(start).copied().or(start.accessed_pointer())?;
        let varying = distance.clone().plus(&Polynomial::number(bytes), -1);
        for part in [varying, Polynomial::number(bytes)].iter().filter(|it| !it.0.is_empty()) {
            address = builder.offset(address, self.polynomials.write(&builder, part));
        }
        Some(address)
    }

    /// What an offset gains in each iteration, if that is always the same.
    fn step(&mut self, offset: &Polynomial, body: &Loop<'ctx>) -> Option<Polynomial> {
        let mut step = Polynomial::default();
        for (product, &coefficient) in &offset.0 {
            let (moving, fixed): (Vec<usize>, Vec<usize>) = product
                .iter()
                .partition(|&&atom| body.contains(self.polynomials.atoms[atom].value));
            let counter = match moving[..] {
                [] => continue,
                [only] => self.polynomials.atoms[only],
                _ => return None,
            };
            (counter.value.is(Opcode::Phi) && counter.value.block() == body.header).then_some(())?;
            let now = self.polynomials.of(counter.value, counter.extension);
            let own = self
                .polynomials
                .of(body.next_value(counter.value)?, counter.extension)
                .plus(&now, -1);
            own.atoms()
                .all(|atom| !body.contains(self.polynomials.atoms[atom].value))
                .then_some(())?;
            step = step.plus(&own.times(&Polynomial::product(fixed)), coefficient);
        }
        Some(step)
    }

    /// Writes anew the address of a loop's first iteration, from an offset that has a [`Self::step`].
    fn first_address(
        &mut self,
        base: Value<'ctx>,
        offset: &Polynomial,
        body: &Loop<'ctx>,
        before: Value<'ctx>,
    ) -> Option<Value<'ctx>> {
        self.writer.as_ref()?;
        let mut first = Polynomial::default();
        for (product, &coefficient) in &offset.0 {
            let mut term = Polynomial::number(coefficient);
            for &number in product {
                let Atom { value, extension } = self.polynomials.atoms[number];
                term = term.times(&match body.contains(value) {
                    true => self.polynomials.of(body.first_value(value)?, extension),
                    false => Polynomial::product(vec![number]),
                });
            }
            first = first.plus(&term, 1);
        }
        let first = self.subscripted(base, &first)?;
        self.write(&first, before)
    }

    /// A pointer that moves on in each iteration. The access must run in all, so that its first address is valid.
    fn stepped(
        &mut self,
        access: Value<'ctx>,
        base: Value<'ctx>,
        offset: &Polynomial,
        body: &Loop<'ctx>,
    ) -> Option<Value<'ctx>> {
        let ([latch], pointer) = (&body.latches[..], access.accessed_pointer()?) else {
            return None;
        };
        let mut entries = body.header.predecessors();
        entries.retain(|it| it != latch);
        let [entry] = entries[..] else { return None };
        let is_simple = |branch: &Value| {
            branch.is(Opcode::Br)
                && branch.block().successors().iter().filter(|&&it| it == body.header).count() == 1
        };
        let (way_in, way_back) =
            (entry.terminator().filter(is_simple)?, latch.terminator().filter(is_simple)?);
        (!body.contains(base) && self.dominance.dominates(access.block(), *latch)).then_some(())?;
        let step = self.step(offset, body)?;
        let first = self.first_address(base, offset, body, way_in);
        let first = first.or_else(|| first_value(pointer, body, way_in, &mut HashMap::new()))?;
        let step = self.polynomials.write(&self.program.before(way_in), &step);
        let phi = self
            .program
            .before(body.header.first_instruction()?)
            .phi(pointer.ty(), &[(first, entry)]);
        phi.add_incoming(self.program.before(way_back).offset(phi, step), *latch);
        Some(phi)
    }

    /// Keeps a 32-bit index one instruction away from its address. The code generator would widen all of
    /// the index's terms to take a constant out, and joins only instructions of one block.
    fn keep_narrow(&mut self, mut pointer: Value<'ctx>, loops: &[Loop<'ctx>]) {
        while pointer.is_instruction() && pointer.is(Opcode::GetElementPtr) {
            for index in pointer.operands().into_iter().skip(1).filter(|&it| is_extension(it)) {
                let narrow = index.operand(0);
                let is_offset = narrow.is_instruction()
                    && narrow.is(Opcode::Add)
                    && narrow.operand(1).is_constant();
                if hides_constant(if is_offset { narrow.operand(0) } else { narrow }, 0) {
                    index.set_operand(0, self.program.before(index).freeze(narrow));
                }
                let depth = |it: Value<'ctx>| loops.iter().position(|body| body.contains(it));
                let is_ready = |it: Value<'ctx>| {
                    it == index
                        || !it.is_instruction()
                        || it.block() != index.block()
                            && self.dominance.dominates(it.block(), index.block())
                };
                if index.block() != pointer.block()
                    && depth(index) == depth(pointer)
                    && pointer.operands().into_iter().all(is_ready)
                {
                    index.next().into_iter().for_each(|next| pointer.move_before(next));
                }
            }
            pointer = pointer.operand(0);
        }
    }
}

/// Whether a sum has a constant among its terms.
fn hides_constant(value: Value, depth: usize) -> bool {
    let is_sum = value.is_instruction()
        && (matches!(value.opcode(), Some(Opcode::Add | Opcode::Sub)) || value.is_disjoint());
    is_sum
        && depth < MOST_DEPTH
        && value.operands().into_iter().any(|it| it.is_constant() || hides_constant(it, depth + 1))
}

/// Repeats before a loop the arithmetic of its first iteration.
fn first_value<'ctx>(
    value: Value<'ctx>,
    body: &Loop<'ctx>,
    before: Value<'ctx>,
    copies: &mut HashMap<Value<'ctx>, Value<'ctx>>,
) -> Option<Value<'ctx>> {
    if !body.contains(value) {
        return Some(value);
    } else if let Some(&copy) = copies.get(&value) {
        return Some(copy);
    } else if value.is(Opcode::Phi) && value.block() == body.header {
        return body.first_value(value);
    }
    weight(value)?;
    let operands = value.operands().into_iter().map(|it| first_value(it, body, before, copies));
    let operands: Vec<_> = operands.collect::<Option<_>>()?;
    let copy = value.copy_before(before);
    operands.into_iter().enumerate().for_each(|(index, operand)| copy.set_operand(index, operand));
    copies.insert(value, copy);
    Some(copy)
}
