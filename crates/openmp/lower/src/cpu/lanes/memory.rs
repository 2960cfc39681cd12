//! Rewrites a function of one thread as that of a gang of lanes: its loads, stores and atomics.
//!
//! No byte is written that an active lane does not write, but for the gang's own locals. Bytes are read
//! only in the pages that active lanes read.

use warpline_llvm::AttributePlace::Parameter;
use warpline_llvm::{AtomicOperation, IntPredicate, Module, Opcode, Value};

use super::emit::{Emitter, Forms};
use super::operations::{fits_memory, is_plain};
use super::shapes::{Shape, Shapes};

const PAGE_BYTES: u64 = 4096;

/// Where the lanes' elements lie, as far as is known or likely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Same,
    Adjacent,
    Reversed,
    /// So many elements apart, which is near enough to load those between them too.
    Spread(u32),
    /// So many bytes apart.
    Strided(i64),
    Scattered,
}

pub fn accessed_value(access: Value) -> Value {
    if access.is(Opcode::Store) { access.operand(0) } else { access }
}

pub fn pattern<'ctx>(
    module: &Module<'ctx>,
    shapes: &Shapes<'_, 'ctx>,
    access: Value<'ctx>,
) -> Pattern {
    let size = module.size_of(accessed_value(access).ty()) as i64;
    match access.accessed_pointer().and_then(|pointer| shapes.of(pointer).stride()) {
        None => Pattern::Scattered,
        Some(0) => Pattern::Same,
        Some(stride) if stride == size => Pattern::Adjacent,
        Some(stride) if stride == -size => Pattern::Reversed,
        Some(stride)
            if stride % size == 0
                && (2..=if size < 4 { 4 } else { 2 }).contains(&(stride / size)) =>
        {
            Pattern::Spread((stride / size) as u32)
        }
        Some(stride) => Pattern::Strided(stride),
    }
}

impl<'ctx> Emitter<'_, 'ctx> {
    fn size(&self, access: Value<'ctx>) -> u64 {
        self.builder.module().size_of(accessed_value(access).ty())
    }

    /// Whether the processor can mask this access, and gather for it.
    fn can_mask(&self, access: Value<'ctx>) -> bool {
        self.size(access) >= 4
    }

    fn are_all_active(&self) -> Value<'ctx> {
        let bits = self.bits_of(self.mask);
        match self.is_full() {
            true => self.context.const_bool(true),
            false => self.builder.compare(IntPredicate::Eq, bits, bits.ty().all_ones()),
        }
    }

    /// Gives a new access, or a call whose pointer is this operand, what is known of the old one.
    fn like(&self, old: Value<'ctx>, new: Value<'ctx>, pointer: usize) -> Value<'ctx> {
        let alignment = old.alignment().min(self.size(old) as u32);
        match new.is_call() {
            true => new.add_number_attribute(Parameter(pointer), "align", alignment.into()),
            false => new.set_alignment(alignment),
        }
        new.set_metadata("tbaa", old.metadata("tbaa"));
        new
    }

    /// The lowest address of adjacent elements, and a function between lanes' order and memory's.
    fn run(
        &self,
        access: Value<'ctx>,
        pattern: Pattern,
    ) -> (Value<'ctx>, impl Fn(Value<'ctx>) -> Value<'ctx>) {
        let is_reversed = pattern == Pattern::Reversed;
        let mut start = self.scalar(access.accessed_pointer().expect("it is an access"));
        if is_reversed {
            let span = self.shapes.span(-(self.size(access) as i64));
            start = self.builder.offset(start, self.context.const_i64(span as u64));
        }
        let backwards: Vec<_> = (0..self.width).rev().collect();
        (start, move |it| if is_reversed { self.builder.shuffle(it, it, &backwards) } else { it })
    }

    fn is_own_row(&self, pointer: Value<'ctx>, pattern: Pattern) -> bool {
        pattern == Pattern::Adjacent && self.interleaved.contains(&pointer.underlying_object())
    }

    pub fn load(&self, load: Value<'ctx>) -> Forms<'ctx> {
        if !is_plain(load) {
            return self.each_lane(load);
        }
        let (builder, pointer) = (self.builder, load.operand(0));
        let (pattern, ty) =
            (pattern(builder.module(), self.shapes, load), load.ty().vector(self.width));
        // The short form, for a rare path.
        let gather = || {
            if !self.can_mask(load) {
                return self.each_lane(load);
            }
            let pointers = self.vector(pointer);
            let operands = [pointers, self.mask, ty.zero()];
            let call = builder.intrinsic("llvm.masked.gather", &[ty, pointers.ty()], &operands);
            Forms::varying(self.like(load, call, 0))
        };
        let (holds, is_whole) =
            (self.holds(pointer), || self.both(self.holds(pointer), self.are_all_active()));
        match pattern {
            Pattern::Same => {
                let has_base = matches!(self.shapes.of(load), Shape::Likely(_));
                let base_type = if load.ty().is_integer() { self.context.i64() } else { load.ty() };
                let one = || {
                    let value = self.copy(load, &[self.scalar(pointer)]);
                    let scalar = has_base.then(|| builder.reinterpret(value, base_type));
                    Forms { scalar, ..Forms::varying(self.vector_of(value)) }
                };
                let each = || Forms { scalar: has_base.then(|| base_type.zero()), ..gather() };
                Forms { holds: has_base.then_some(holds), ..self.mostly(holds, one, each) }
            }
            Pattern::Adjacent | Pattern::Reversed => {
                let (start, in_order) = self.run(load, pattern);
                let whole =
                    || Forms::varying(in_order(self.like(load, builder.load(ty, start), 0)));
                let masked = || {
                    let operands = [start, in_order(self.mask), ty.zero()];
                    let call = builder.intrinsic("llvm.masked.load", &[ty, start.ty()], &operands);
                    Forms::varying(in_order(self.like(load, call, 0)))
                };
                match () {
                    _ if self.is_full() || self.is_own_row(pointer, pattern) => {
                        self.mostly(holds, whole, gather)
                    }
                    _ if self.can_mask(load) || self.has_masks => {
                        self.mostly(holds, masked, gather)
                    }
                    _ => {
                        let beyond = || {
                            let all = self.like(load, builder.load(ty, start), 0);
                            all.set_volatile(true);
                            Forms::varying(in_order(all))
                        };
                        let is_in_one_page =
                            self.is_in_one_page(start, self.size(load) * u64::from(self.width));
                        self.mostly(self.both(holds, is_in_one_page), beyond, gather)
                    }
                }
            }
            Pattern::Spread(apart) => {
                self.mostly(is_whole(), || self.load_spread(load, apart), gather)
            }
            Pattern::Strided(_) | Pattern::Scattered if self.has_masks && self.can_mask(load) => {
                gather()
            }
            Pattern::Strided(stride) => {
                self.mostly(is_whole(), || self.load_one_by_one(load, Some(stride)), gather)
            }
            Pattern::Scattered => self.load_one_by_one(load, None),
        }
    }

    /// Bytes in the page of an active lane's element can be read, by a load that LLVM takes as it is.
    fn is_in_one_page(&self, start: Value<'ctx>, bytes: u64) -> Value<'ctx> {
        let (builder, context) = (self.builder, self.context);
        let offset = builder.and(
            builder.cast(Opcode::PtrToInt, start, context.i64()),
            context.const_i64(PAGE_BYTES - 1),
        );
        builder.compare(IntPredicate::Ule, offset, context.const_i64(PAGE_BYTES - bytes))
    }

    /// Two loads cover the lanes' elements. The second ends with the last, so neither goes too far.
    fn load_spread(&self, load: Value<'ctx>, apart: u32) -> Forms<'ctx> {
        let (builder, start) = (self.builder, self.scalar(load.operand(0)));
        let (half, skipped) = (self.width * apart / 2, self.width * apart / 2 + 1 - apart);
        let [low, high] = [0, skipped].map(|first| {
            let from =
                builder.offset(start, self.context.const_i64(u64::from(first) * self.size(load)));
            let part = builder.load(load.ty().vector(half), from);
            part.set_alignment(load.alignment().min(self.size(load) as u32));
            part
        });
        let place =
            |lane| if lane * apart < half { lane * apart } else { half + lane * apart - skipped };
        Forms::varying(builder.shuffle(low, high, &(0..self.width).map(place).collect::<Vec<_>>()))
    }

    pub fn store(&self, store: Value<'ctx>) -> Forms<'ctx> {
        if !is_plain(store) {
            return self.each_lane(store);
        }
        let (builder, value, pointer) = (self.builder, store.operand(0), store.operand(1));
        let (pattern, holds) = (pattern(builder.module(), self.shapes, store), self.holds(pointer));
        let done = |_| Forms::default();
        let scatter = || {
            if !(self.has_masks && self.can_mask(store)) {
                return self.each_lane(store);
            }
            let operands = [self.vector(value), self.vector(pointer), self.mask];
            let types = [operands[0].ty(), operands[1].ty()];
            done(self.like(store, builder.intrinsic("llvm.masked.scatter", &types, &operands), 1))
        };
        let is_whole = || self.both(holds, self.are_all_active());
        let one_by_one = |stride| self.store_one_by_one(store, Some(stride));
        match pattern {
            Pattern::Same => {
                let last =
                    || done(self.copy(store, &[self.last_active(value), self.scalar(pointer)]));
                self.mostly(holds, last, scatter)
            }
            Pattern::Adjacent | Pattern::Reversed => {
                let (start, in_order) = self.run(store, pattern);
                let vector = in_order(self.vector(value));
                let write = |vector| done(self.like(store, builder.store(vector, start), 1));
                let blended = || {
                    let old = self.like(store, builder.load(vector.ty(), start), 0);
                    write(builder.select(self.mask, vector, old))
                };
                let masked = || {
                    let (types, operands) =
                        ([vector.ty(), start.ty()], [vector, start, in_order(self.mask)]);
                    done(self.like(
                        store,
                        builder.intrinsic("llvm.masked.store", &types, &operands),
                        1,
                    ))
                };
                match () {
                    _ if self.is_own_row(pointer, pattern) => self.mostly(holds, blended, scatter),
                    _ if self.has_masks => self.mostly(holds, masked, scatter),
                    // Without mask registers a masked store is slow, even with all its lanes.
                    _ if self.can_mask(store) && !self.is_full() => self.mostly(
                        is_whole(),
                        || write(vector),
                        || self.mostly(holds, masked, scatter),
                    ),
                    _ if self.is_full() => self.mostly(holds, || write(vector), scatter),
                    _ => self.mostly(
                        is_whole(),
                        || write(vector),
                        || self.store_one_by_one(store, None),
                    ),
                }
            }
            Pattern::Spread(apart) => self.mostly(
                is_whole(),
                || one_by_one(i64::from(apart) * self.size(store) as i64),
                scatter,
            ),
            Pattern::Strided(stride) => self.mostly(is_whole(), || one_by_one(stride), scatter),
            Pattern::Scattered if self.has_masks && self.can_mask(store) => scatter(),
            Pattern::Scattered => self.store_one_by_one(store, None),
        }
    }

    pub fn last_active(&self, value: Value<'ctx>) -> Value<'ctx> {
        if self.shapes.of(value).is_uniform() {
            return self.scalar(value);
        }
        let (builder, bits) = (self.builder, self.bits_of(self.mask));
        let idle =
            builder.intrinsic("llvm.ctlz", &[bits.ty()], &[bits, self.context.const_bool(true)]);
        let last = builder.sub(bits.ty().const_int((self.width - 1).into()), idle);
        match self.shapes.of(value) {
            Shape::Linear(steps) => {
                self.in_lane(value, steps.stride, builder.resize(last, self.context.i64(), false))
            }
            _ => builder.extract_element(self.vector(value), last),
        }
    }

    /// Lanes that only add to one integer, or the like, do that in one step.
    pub fn atomic_update(&self, update: Value<'ctx>) -> Forms<'ctx> {
        use AtomicOperation::*;
        let (pointer, value) = (update.operand(0), update.operand(1));
        let name = match update.atomic_operation() {
            _ if update.is_used() || self.shapes.of(pointer).stride() != Some(0) => None,
            _ if !fits_memory(value.ty()) => None,
            Some(Add | Sub) => Some("add"),
            Some(And) => Some("and"),
            Some(Or) => Some("or"),
            Some(Xor) => Some("xor"),
            Some(Max) => Some("smax"),
            Some(Min) => Some("smin"),
            Some(UMax) => Some("umax"),
            Some(UMin) => Some("umin"),
            _ => None,
        };
        let Some(name) = name else { return self.each_lane(update) };
        let together = || {
            self.copy(update, &[self.scalar(pointer), self.fold(name, self.vector(value))]);
            Forms::default()
        };
        self.mostly(self.holds(pointer), together, || self.each_lane(update))
    }
}
