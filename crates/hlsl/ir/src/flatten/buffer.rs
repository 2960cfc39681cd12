//! Turns pointers into buffers, bound or reached by address, into places, by the target's layout.

use std::rc::Rc;

use super::pointer::{Pointer, Root, Step};
use super::{Result, Walk};
use crate::flat::{Address, Handle, Op, Place, Value};
use crate::layout::{Calculator, Rules};
use crate::reflection::{Layout, LayoutShape};
use crate::{BinaryOp, ResourceKind, ResourceType, Scalar, Target, TypeId};

/// Scalars that lie side by side, with the number that each has among the accessed leaves.
struct Run {
    address: Address,
    scalar: Scalar,
    leaves: Vec<usize>,
}

/// The runs that make up one access.
struct Access {
    /// `None` if it is reached by address, as are the buffers of the functions below.
    buffer: Option<Handle>,
    runs: Vec<Run>,
    leaf_count: usize,
    /// A dynamic step within a row of a constant buffer, and the number of its choices.
    step_within_row: Option<(usize, u32)>,
}

impl Walk<'_> {
    pub(super) fn resource_type(&self, handle: Handle) -> ResourceType {
        self.module.resources[handle.resource].resource_type(&self.module.types)
    }

    fn is_raw(&self, buffer: Option<Handle>) -> bool {
        buffer.is_some_and(|it| self.resource_type(it).kind == ResourceKind::ByteAddressBuffer)
    }

    pub(super) fn rules(&self, buffer: Option<Handle>) -> Rules {
        match buffer.map_or(ResourceKind::StructuredBuffer, |it| self.resource_type(it).kind) {
            ResourceKind::ByteAddressBuffer => Rules::Natural,
            kind => self.target.layout_rules(kind),
        }
    }

    fn calculator(&self, buffer: Option<Handle>) -> Calculator<'_> {
        let is_raw = self.is_raw(buffer);
        let vulkan = self.target.is_spirv() && !is_raw;
        let all_row_major =
            is_raw && matches!(self.target, Target::Spirv(options) if options.raw_matrices_by_rows);
        Calculator { types: &self.module.types, rules: self.rules(buffer), vulkan, all_row_major }
    }

    pub(super) fn layout(&mut self, buffer: Option<Handle>, ty: TypeId) -> Rc<Layout> {
        let resource = buffer.map(|it| it.resource);
        if !self.layouts.contains_key(&(resource, ty)) {
            let row_major = resource.is_some_and(|it| self.module.resources[it].row_major);
            let layout = Rc::new(self.calculator(buffer).layout(ty, row_major));
            self.layouts.insert((resource, ty), layout);
        }
        self.layouts[&(resource, ty)].clone()
    }

    pub(super) fn element_stride(&mut self, handle: Handle) -> u32 {
        let layout = self.layout(Some(handle), self.resource_type(handle).element);
        self.calculator(Some(handle)).repeat(&layout, 1).2
    }

    pub(super) fn is_writable(&self, pointer: &Pointer) -> bool {
        !matches!(pointer.root, Root::Buffer(buffer, _) if !self.resource_type(buffer).writable)
    }

    /// The place of one of `pointer`'s runs.
    fn run_place(&mut self, pointer: &Pointer, address: Address) -> Place {
        let (start, mut alignment) = match pointer.root {
            Root::Buffer(buffer, _) => return Place::Buffer(buffer, address),
            Root::Address(start, 0) => (start, self.layout(None, pointer.root_type).alignment),
            Root::Address(start, alignment) => (start, alignment),
            _ => unreachable!("not in a buffer"),
        };
        let mut sum = start;
        for (index, stride) in address.scaled {
            let index = self.emit.convert(index, Scalar::U64);
            let term = self.emit.with(BinaryOp::Multiply, index, stride.into());
            (sum, alignment) = (self.emit.add(sum, term), alignment | stride);
        }
        let sum = self.emit.with(BinaryOp::Add, sum, address.offset.into());
        Place::Address(sum, 1 << (alignment | address.offset).trailing_zeros())
    }

    /// The place, the type and the length of each run that a pointer covers.
    pub(super) fn buffer_places(&mut self, pointer: &Pointer) -> Vec<(Place, Scalar, u32)> {
        let runs = self.access(pointer).runs;
        let place =
            |run: Run| (self.run_place(pointer, run.address), run.scalar, run.leaves.len() as u32);
        runs.into_iter().map(place).collect()
    }

    fn advance(&mut self, address: &Address, index: Value, stride: u32) -> Address {
        let mut address = address.clone();
        match self.emit.known(index) {
            Some(known) => {
                address.offset =
                    address.offset.wrapping_add(stride.wrapping_mul(known.bits as u32));
            }
            None => address.scaled.push((index, stride)),
        }
        address.path.push(index);
        address
    }

    fn access(&mut self, pointer: &Pointer) -> Access {
        let (buffer, start) = match pointer.root {
            Root::Buffer(buffer, start) => (Some(buffer), start),
            _ => (None, None),
        };
        let is_raw = self.is_raw(buffer);
        let address = match start {
            Some(offset) if is_raw => self.advance(&Address::default(), offset, 1),
            element => Address { element, ..Address::default() },
        };
        let mut access = Access { buffer, runs: Vec::new(), leaf_count: 0, step_within_row: None };
        let layout = self.layout(buffer, pointer.root_type);
        self.add_runs(&mut access, &layout, address, &pointer.steps);
        access.runs.iter_mut().filter(|_| is_raw).for_each(|run| run.address.path.clear());
        access
    }

    /// Follows `steps` down from `layout`, then adds the runs of all that lies there.
    fn add_runs(&mut self, access: &mut Access, layout: &Layout, at: Address, steps: &[Step]) {
        let index = |position: usize| match steps.get(position) {
            Some(&Step::Index(index)) => Some(index),
            _ => None,
        };
        let rest = steps.get(1..).unwrap_or_default();
        match layout.shape {
            LayoutShape::Struct { ref members, .. } => {
                let chosen = match steps.first() {
                    Some(&Step::Member(member)) => member..member + 1,
                    _ => 0..members.len() as u32,
                };
                for number in chosen {
                    let (member, mut address) = (&members[number as usize], at.clone());
                    address.offset = address.offset.wrapping_add(member.offset);
                    address.path.push(self.emit.u32(number));
                    self.add_runs(access, &member.layout, address, rest);
                }
            }
            LayoutShape::Array { ref element, length, stride } => {
                // Behind an address, an array of one element is the usual way to declare one of any length.
                let is_open = access.buffer.is_none() && index(0).is_some();
                for index in self.indices(index(0), if is_open { u32::MAX } else { length }) {
                    let address = self.advance(&at, index, stride);
                    self.add_runs(access, element, address, rest);
                }
            }
            LayoutShape::Scalar { scalar } => {
                access.runs.push(Run { address: at, scalar, leaves: vec![access.leaf_count] });
                access.leaf_count += 1;
            }
            LayoutShape::Vector { scalar, length } => {
                let leaves = (access.leaf_count..).take(length as usize).collect();
                let run = Run { address: at, scalar, leaves };
                access.leaf_count += self.add_vector(access, run, index(0), steps.len());
            }
            LayoutShape::Matrix { scalar, rows, columns, row_major, stride } => {
                let (mut major, mut minor) = ((index(0), rows), (index(1), columns));
                let row_leaves = if minor.0.is_some() { 1 } else { columns as usize };
                let (mut leaf_strides, mut steps_left) = ((row_leaves, 1), rest.len());
                if !row_major {
                    std::mem::swap(&mut major, &mut minor);
                    (leaf_strides, steps_left) = ((1, row_leaves), steps.len());
                }
                let first_leaf = access.leaf_count;
                for (number, index) in self.indices(major.0, major.1).into_iter().enumerate() {
                    let first = first_leaf + number * leaf_strides.0;
                    let leaves = (first..).step_by(leaf_strides.1).take(minor.1 as usize).collect();
                    let run = Run { address: self.advance(&at, index, stride), scalar, leaves };
                    access.leaf_count += self.add_vector(access, run, minor.0, steps_left);
                }
            }
        }
    }

    /// The chosen index, or else all of them.
    fn indices(&mut self, chosen: Option<Value>, count: u32) -> Vec<Value> {
        match chosen {
            // The only element is the one meant, and its stride need not be a whole row.
            Some(index) if count > 1 || self.emit.known(index).is_some() => vec![index],
            _ => (0..count).map(|index| self.emit.u32(index)).collect(),
        }
    }

    /// Adds a vector or one component of it, and gives the number of leaves added.
    fn add_vector(
        &mut self,
        access: &mut Access,
        mut run: Run,
        component: Option<Value>,
        steps_left: usize,
    ) -> usize {
        if let Some(component) = component {
            if self.emit.known(component).is_none() && self.rules(access.buffer) == Rules::Rows {
                access.step_within_row = Some((steps_left, run.leaves.len() as u32));
            }
            run.address = self.advance(&run.address, component, run.scalar.bytes());
            run.leaves.truncate(1);
        }
        let count = run.leaves.len();
        access.runs.push(run);
        count
    }

    pub(super) fn load_buffer(&mut self, pointer: &Pointer) -> Result<Vec<Value>> {
        let access = self.access(pointer);
        if let Some((steps_left, count)) = access.step_within_row {
            return self.load_each_choice(pointer, pointer.steps.len() - steps_left, count);
        }
        let writable = self.is_writable(pointer);
        let mut values = vec![self.emit.u32(0); access.leaf_count];
        for Run { address, scalar, leaves } in access.runs {
            let load = Op::Load(self.run_place(pointer, address));
            let results = match writable {
                true => self.emit.append(load, scalar.stored(), leaves.len()),
                false => self.emit.pure_many(load, scalar.stored(), leaves.len()),
            };
            for (leaf, result) in leaves.into_iter().zip(results) {
                values[leaf] = self.emit.convert(result, scalar);
            }
        }
        Ok(values)
    }

    /// Loads with each possible value of one step, and selects among the results.
    fn load_each_choice(
        &mut self,
        pointer: &Pointer,
        step: usize,
        count: u32,
    ) -> Result<Vec<Value>> {
        let Step::Index(index) = pointer.steps[step] else { unreachable!("members are constant") };
        let (mut pointer, mut chosen) = (pointer.clone(), Vec::new());
        for choice in 0..count {
            pointer.steps[step] = Step::Index(self.emit.u32(choice));
            let mut values = self.load_buffer(&pointer)?;
            let matches = self.emit.with(BinaryOp::Equal, index, choice.into());
            for (value, earlier) in values.iter_mut().zip(chosen) {
                *value = self.emit.select(matches, *value, earlier);
            }
            chosen = values;
        }
        Ok(chosen)
    }

    pub(super) fn store_buffer(&mut self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let access = self.access(pointer);
        if let Some(buffer) = access.buffer.filter(|_| !self.is_writable(pointer)) {
            let name = &self.module.resources[buffer.resource].name;
            return Err(self.error(format!("`{name}` is read-only")));
        }
        let values = self.stored(values);
        for Run { address, leaves, .. } in access.runs {
            let values = leaves.into_iter().map(|leaf| values[leaf]).collect();
            let place = self.run_place(pointer, address);
            self.emit.effect(Op::Store(place, values));
        }
        Ok(())
    }

    /// A `U32` that is 1 if all that a pointer covers is mapped.
    pub(super) fn is_mapped(&mut self, pointer: &Pointer) -> Value {
        let mut all = self.emit.u32(1);
        if *self.target != Target::Ptx {
            for (place, scalar, count) in self.buffer_places(pointer) {
                let run = self.emit.pure(Op::IsMapped(place, scalar.stored(), count), Scalar::U32);
                all = self.emit.and(all, run);
            }
        }
        all
    }
}
