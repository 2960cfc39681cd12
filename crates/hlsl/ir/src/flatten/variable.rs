//! Where variables live: in slots, in constant tables, or in arrays in memory.

use std::ops::Range;
use std::rc::Rc;

use warpline_diagnostics::Span;

use super::pointer::{DynamicIndex, LeafPosition, Part, Pointer, Step};
use super::slots::{Leaf, leaves_of};
use super::{Result, Site, Walk};
use crate::flat::{Array, ArrayId, ArrayStorage, Op, Place, Value};
use crate::{BinaryOp, Global, Local, Scalar, Stage, Storage, Type, TypeId, Types};

/// A variable with more scalars than this is in memory from the start.
const SLOT_LIMIT: u32 = 1024;
/// An index that can choose among more elements than this needs memory rather than selects.
const SELECT_LIMIT: u32 = 4;

pub struct Variable<'a> {
    name: &'a str,
    site: Site,
    precise: bool,
    home: Home,
}

#[derive(Clone)]
enum Home {
    Slots(Range<usize>),
    Constant(Rc<[Leaf]>),
    /// One array for each field: see [`field_count`].
    Arrays(Rc<[ArrayId]>),
}

impl Variable<'_> {
    pub fn slots(&self) -> Range<usize> {
        match &self.home {
            Home::Slots(slots) => slots.clone(),
            _ => 0..0,
        }
    }
}

/// The number of struct members that are not themselves structs, counting each array once.
fn field_count(types: &Types, ty: TypeId) -> usize {
    match &types[types.innermost(ty)] {
        Type::Struct(body) => body.members.iter().map(|it| field_count(types, it.ty)).sum(),
        _ => 1,
    }
}

/// How the source names a leaf after the variable, as in `.lights[2].colour.x`.
fn leaf_path(types: &Types, ty: TypeId, mut leaf: u32) -> String {
    match &types[ty] {
        Type::Vector(..) => format!(".{}", &"xyzw"[leaf as usize..][..1]),
        Type::Matrix { columns, .. } => format!("[{}][{}]", leaf / columns, leaf % columns),
        &Type::Array { element, .. } => {
            let count = types.leaf_count(element);
            format!("[{}]{}", leaf / count, leaf_path(types, element, leaf % count))
        }
        Type::Struct(body) => {
            for member in &body.members {
                match leaf.checked_sub(types.leaf_count(member.ty)) {
                    Some(later) => leaf = later,
                    None => {
                        return format!(".{}{}", member.name, leaf_path(types, member.ty, leaf));
                    }
                }
            }
            String::new()
        }
        _ => String::new(),
    }
}

fn holds_resource(types: &Types, ty: TypeId) -> bool {
    match &types[types.innermost(ty)] {
        Type::Struct(body) => body.members.iter().any(|member| holds_resource(types, member.ty)),
        other => matches!(other, Type::Resource(_)),
    }
}

impl<'a> Walk<'a> {
    pub(super) fn declare_global(&mut self, global: &'a Global) -> Result<()> {
        let (name, site) = (&global.name, Site::default().child(global));
        let home = match &global.storage {
            Storage::Constant(constants) => {
                let leaves = constants.iter().map(|&it| Leaf::Scalar(self.emit.constant(it)));
                Home::Constant(leaves.collect())
            }
            Storage::GroupShared => {
                self.in_arrays(name, global.ty, global.span, site, ArrayStorage::GroupShared)?
            }
            Storage::Static | Storage::BuiltInOutput(_) => {
                self.private_home(name, global.ty, global.span, site)?
            }
        };
        if let (Storage::Static, Home::Arrays(arrays)) = (&global.storage, &home) {
            arrays.iter().for_each(|&array| self.clear(array));
        }
        self.variables.push(Variable { name, site, precise: false, home });
        Ok(())
    }

    pub(super) fn declare_local(&mut self, local: &'a Local, site: Site) -> Result<()> {
        let home = self.private_home(&local.name, local.ty, local.span, site)?;
        self.variables.push(Variable { name: &local.name, site, precise: local.precise, home });
        Ok(())
    }

    fn private_home(&mut self, name: &str, ty: TypeId, span: Span, site: Site) -> Result<Home> {
        let types = &self.module.types;
        let is_large = types.leaf_count(ty) > SLOT_LIMIT && !holds_resource(types, ty);
        if is_large || self.decisions.in_memory.contains(&site) {
            return self.in_arrays(name, ty, span, site, ArrayStorage::Private);
        }
        let (first, leaves) = (self.slots.len(), self.zero(ty)?);
        self.slots.extend(leaves);
        Ok(Home::Slots(first..self.slots.len()))
    }

    fn in_arrays(
        &mut self,
        name: &str,
        ty: TypeId,
        span: Span,
        site: Site,
        storage: ArrayStorage,
    ) -> Result<Home> {
        if !self.variable_arrays.contains_key(&site) {
            let outer_span = std::mem::replace(&mut self.emit.span, span);
            self.check_size(ty)?;
            let source_length = match self.module.types[ty] {
                Type::Array { length, .. } => length,
                _ => None,
            };
            let (name, scalar) = (name.to_owned(), Scalar::U32);
            let whole = Array { name, scalar, length: 1, source_length, storage, span };
            let mut arrays = Vec::new();
            self.add_arrays(whole, ty, &mut arrays)?;
            self.variable_arrays.insert(site, arrays.into());
            self.emit.span = outer_span;
        }
        Ok(Home::Arrays(self.variable_arrays[&site].clone()))
    }

    /// Adds an array for each field of `outer.length` values of type `ty`.
    fn add_arrays(&mut self, outer: Array, ty: TypeId, arrays: &mut Vec<ArrayId>) -> Result<()> {
        let types = &self.module.types;
        let times = |count: u32| outer.length.saturating_mul(count);
        match &types[ty] {
            &Type::Array { element, length } => {
                let length = times(length.unwrap_or(0));
                self.add_arrays(Array { length, ..outer }, element, arrays)
            }
            Type::Struct(body) => body.members.iter().try_for_each(|member| {
                let name = format!("{}.{}", outer.name, member.name);
                self.add_arrays(Array { name, ..outer.clone() }, member.ty, arrays)
            }),
            _ => {
                let refusal = || self.error("a resource cannot be kept in memory");
                let scalar = types.component(ty).ok_or_else(refusal)?.stored();
                let length = times(types.leaf_count(ty)).max(1);
                arrays.push(self.arrays.push(Array { scalar, length, ..outer }));
                Ok(())
            }
        }
    }

    fn clear(&mut self, array: ArrayId) {
        let Array { scalar, length, .. } = self.arrays[array];
        let (zero, first) = (self.emit.integer(scalar, 0), self.emit.u32(0));
        self.emit.repeat_until(vec![first], |emit, index| {
            emit.effect(Op::Store(Place::Array(array, index[0]), vec![zero]));
            let next = emit.with(BinaryOp::Add, index[0], 1);
            (emit.with(BinaryOp::GreaterEqual, next, length.into()), vec![next])
        });
    }

    fn needs_memory(&self, whole: TypeId, position: &LeafPosition) -> bool {
        let choices = position.dynamic.iter().fold(1, |all: u32, it| all.saturating_mul(it.count));
        position.indexes_array
            && choices > SELECT_LIMIT
            && !holds_resource(&self.module.types, whole)
    }

    /// The part at a dynamic position, if it can be read again from where the whole came from.
    fn reread_part(
        &mut self,
        whole: &[Leaf],
        position: &LeafPosition,
        ty: TypeId,
    ) -> Option<Vec<Leaf>> {
        let rest = whole.get(position.offset as usize..).filter(|_| position.indexes_array)?;
        self.reread(rest, &position.dynamic, self.module.types.leaf_count(ty) as usize)
    }

    /// The part of a value that `pointer`'s steps lead to. A large array goes through memory.
    pub(super) fn part_of_value(
        &mut self,
        whole: &[Leaf],
        pointer: Pointer,
        site: Site,
    ) -> Result<Vec<Leaf>> {
        let position = self.leaf_position(pointer.root_type, &pointer.steps);
        if let Some(part) = self.reread_part(whole, &position, pointer.pointee) {
            return Ok(part);
        }
        if self.suits_table(whole, &position) || !self.needs_memory(pointer.root_type, &position) {
            return self.extract(whole, &position, pointer.pointee, "table");
        }
        let (name, variable) = ("temporary", self.variables.len());
        let home =
            self.in_arrays(name, pointer.root_type, self.emit.span, site, ArrayStorage::Private)?;
        self.variables.push(Variable { name, site, precise: false, home });
        self.store_variable(
            variable,
            &Pointer::new(pointer.root.clone(), pointer.root_type),
            whole,
        )?;
        let part = self.load_variable(variable, &pointer);
        self.variables.pop();
        part
    }

    /// Whether selects would be too many, and the variable can move to memory in the next walk.
    fn moves_to_memory(&mut self, variable: usize, whole: TypeId, position: &LeafPosition) -> bool {
        let moves = self.needs_memory(whole, position);
        if moves {
            self.decisions.changed |=
                self.decisions.in_memory.insert(self.variables[variable].site);
        }
        moves
    }

    pub(super) fn load_variable(
        &mut self,
        variable: usize,
        pointer: &Pointer,
    ) -> Result<Vec<Leaf>> {
        let Variable { name, ref home, .. } = self.variables[variable];
        let position = self.leaf_position(pointer.root_type, &pointer.steps);
        match home.clone() {
            Home::Constant(leaves) => self.extract(&leaves, &position, pointer.pointee, name),
            Home::Slots(slots) => {
                let leaves = self.slots.leaves(slots);
                if let Some(part) = self.reread_part(&leaves, &position, pointer.pointee) {
                    return Ok(part);
                }
                if !self.suits_table(&leaves, &position)
                    && self.moves_to_memory(variable, pointer.root_type, &position)
                {
                    // This walk will be thrown away; it goes on to find other decisions.
                    let zeros = self.zero(pointer.pointee)?;
                    let zeros = self.scalars(&zeros)?.into_iter();
                    let unknown = zeros.map(|zero| self.emit.fresh(self.emit.scalar(zero)));
                    return Ok(leaves_of(unknown.collect()));
                }
                self.extract(&leaves, &position, pointer.pointee, name)
            }
            Home::Arrays(arrays) => {
                let places = self.array_places(&arrays, pointer)?;
                let load = |(place, scalar): (Place, Scalar)| {
                    let value = self.emit.append(Op::Load(place), scalar.stored(), 1)[0];
                    Leaf::Scalar(self.emit.convert(value, scalar))
                };
                Ok(places.into_iter().map(load).collect())
            }
        }
    }

    pub(super) fn store_variable(
        &mut self,
        variable: usize,
        pointer: &Pointer,
        leaves: &[Leaf],
    ) -> Result<()> {
        let Variable { name, precise, ref home, .. } = self.variables[variable];
        let (home, position) =
            (home.clone(), self.leaf_position(pointer.root_type, &pointer.steps));
        if precise || position.precise {
            self.precise.extend(self.scalars(leaves).unwrap_or_default());
        }
        // Each element of an array of resources must stay a known global.
        if !position.dynamic.is_empty() && leaves.iter().any(|it| matches!(it, Leaf::Resource(_))) {
            self.request_unrolling();
        }
        match home {
            Home::Constant(_) => return Err(self.error(format!("`{name}` is constant"))),
            Home::Slots(slots) => {
                let mut whole: Vec<_> = self.slots.leaves(slots.clone());
                self.moves_to_memory(variable, pointer.root_type, &position);
                self.insert(&mut whole, &position, leaves);
                for ((position, leaf), index) in slots.zip(whole).zip(0..) {
                    let slot = &mut self.slots[position];
                    if let (true, Leaf::Scalar(value)) =
                        (self.module.names_locals && slot.leaf != leaf && name != "temporary", leaf)
                        && !self.emit.scalar(value).is_opaque()
                    {
                        self.emit.names.entry(value).or_insert_with(|| {
                            format!(
                                "{name}{}",
                                leaf_path(&self.module.types, pointer.root_type, index)
                            )
                        });
                    }
                    if slot.leaf != leaf {
                        *slot = leaf.into();
                    }
                }
            }
            Home::Arrays(arrays) => {
                let values = self.stored(&self.scalars(leaves)?);
                for ((place, _), value) in
                    self.array_places(&arrays, pointer)?.into_iter().zip(values)
                {
                    self.emit.effect(Op::Store(place, vec![value]));
                }
            }
        }
        Ok(())
    }

    pub(super) fn group_shared_place(
        &mut self,
        variable: usize,
        pointer: &Pointer,
    ) -> Option<Place> {
        let Home::Arrays(arrays) = self.variables[variable].home.clone() else { return None };
        let (place, _) = self.array_places(&arrays, pointer).ok()?.pop()?;
        (self.arrays[arrays[0]].storage == ArrayStorage::GroupShared).then_some(place)
    }

    pub(super) fn is_constant_variable(&self, variable: usize) -> bool {
        matches!(self.variables[variable].home, Home::Constant(_))
    }

    /// The place of one scalar of a variable that is not constant. If the variable is not in memory
    /// yet, it is in the next walk.
    pub(super) fn place_in_memory(
        &mut self,
        variable: usize,
        pointer: &Pointer,
    ) -> Result<Option<Place>> {
        let Variable { home, site, .. } = &self.variables[variable];
        let Home::Arrays(arrays) = home.clone() else {
            self.decisions.changed |= self.decisions.in_memory.insert(*site);
            return Ok(None);
        };
        Ok(self.array_places(&arrays, pointer)?.pop().map(|(place, _)| place))
    }

    /// The place and type of each leaf that a pointer into arrays points at.
    fn array_places(
        &mut self,
        arrays: &[ArrayId],
        pointer: &Pointer,
    ) -> Result<Vec<(Place, Scalar)>> {
        if arrays.first().is_some_and(|&it| self.arrays[it].storage == ArrayStorage::GroupShared) {
            self.require_stage("groupshared memory", Stage::WITH_GROUPS)?;
        }
        let types = &self.module.types;
        let (mut part, mut field, mut index) =
            (Part::Whole(pointer.root_type), 0, self.emit.u32(0));
        for &step in &pointer.steps {
            match step {
                Step::Member(member) => {
                    let members = part.members(types).expect("only a struct has members");
                    let before = &members[..member as usize];
                    field += before.iter().map(|it| field_count(types, it.ty)).sum::<usize>();
                    part = Part::Whole(members[member as usize].ty);
                }
                Step::Index(inner) => {
                    let (element, count) = part.element(types);
                    let count = self.emit.u32(count);
                    (part, index) = (element, self.emit.mad(index, count, inner));
                }
            }
        }
        let mut places = Vec::new();
        self.add_places(part, &arrays[field..], index, &mut places);
        Ok(places)
    }

    fn add_places(
        &mut self,
        part: Part,
        mut arrays: &[ArrayId],
        index: Value,
        places: &mut Vec<(Place, Scalar)>,
    ) {
        let types = &self.module.types;
        if let Some(members) = part.members(types) {
            for member in members {
                self.add_places(Part::Whole(member.ty), arrays, index, places);
                arrays = &arrays[field_count(types, member.ty)..];
            }
            return;
        }
        match part {
            Part::Scalars(scalar, 1) => places.push((Place::Array(arrays[0], index), scalar)),
            Part::Whole(ty) if let Type::Scalar(scalar) = types[ty] => {
                places.push((Place::Array(arrays[0], index), scalar));
            }
            _ => {
                let (element, count) = part.element(types);
                let first = self.emit.with(BinaryOp::Multiply, index, count.into());
                for offset in 0..count {
                    let index = self.emit.with(BinaryOp::Add, first, offset.into());
                    self.add_places(element, arrays, index, places);
                }
            }
        }
    }

    fn suits_table(&self, whole: &[Leaf], position: &LeafPosition) -> bool {
        let is_constant =
            |leaf: &Leaf| matches!(*leaf, Leaf::Scalar(it) if self.emit.known(it).is_some());
        position.indexes_array && whole.iter().all(is_constant)
    }

    /// The part of type `ty` at a position among some leaves. Out of range it is unspecified.
    pub(super) fn extract(
        &mut self,
        whole: &[Leaf],
        position: &LeafPosition,
        ty: TypeId,
        name: &str,
    ) -> Result<Vec<Leaf>> {
        let length = self.module.types.leaf_count(ty) as usize;
        let first = position.offset as usize;
        let Some(example) = whole.get(first..first + length) else { return self.zero(ty) };
        if !self.suits_table(whole, position) {
            return Ok(self.choose(&whole[first..], &position.dynamic, length));
        }
        let (whole, first) = (self.scalars(whole)?, self.leaf_number(position));
        let (mut leaves, mut last_table) = (Vec::new(), None);
        for (offset, example) in self.scalars(example)?.into_iter().enumerate() {
            let scalar = self.emit.scalar(example);
            let table = match last_table {
                Some((last_scalar, table)) if last_scalar == scalar => table,
                _ => self.table(&whole, scalar, name),
            };
            last_table = Some((scalar, table));
            let index = self.emit.with(BinaryOp::Add, first, offset as i128);
            let value = self.emit.pure(Op::Load(Place::Array(table, index)), scalar.stored());
            leaves.push(Leaf::Scalar(self.emit.convert(value, scalar)));
        }
        Ok(leaves)
    }

    /// A constant array with those of `constants` that have one type, and zero in between.
    pub(super) fn table(&mut self, constants: &[Value], scalar: Scalar, name: &str) -> ArrayId {
        let bits_of = |&value| self.emit.known(value).filter(|it| it.scalar == scalar);
        let bits: Vec<_> = constants.iter().map(|it| bits_of(it).map_or(0, |it| it.bits)).collect();
        *self.tables.entry((scalar.stored(), bits)).or_insert_with_key(|(scalar, bits)| {
            self.arrays.push(Array {
                name: name.to_owned(),
                scalar: *scalar,
                length: bits.len() as u32,
                source_length: None,
                storage: ArrayStorage::Constant(bits.clone()),
                span: self.emit.span,
            })
        })
    }

    fn choose(&mut self, leaves: &[Leaf], indices: &[DynamicIndex], length: usize) -> Vec<Leaf> {
        let Some((outer, inner)) = indices.split_first() else { return leaves[..length].to_vec() };
        let mut chosen = self.choose(leaves, inner, length);
        for element in 1..outer.count {
            let candidate =
                self.choose(&leaves[(element * outer.stride) as usize..], inner, length);
            let matches = self.emit.with(BinaryOp::Equal, outer.index, element.into());
            for (chosen, candidate) in chosen.iter_mut().zip(candidate) {
                *chosen = self.select_leaf(matches, candidate, *chosen);
            }
        }
        chosen
    }

    /// Each first leaf that a position may stand for, with the condition under which it does.
    pub(super) fn choices(&mut self, position: &LeafPosition) -> Vec<(u32, Value)> {
        let mut targets = vec![(position.offset, self.emit.bool(true))];
        for &DynamicIndex { index, stride, count } in &position.dynamic {
            for (first, condition) in std::mem::take(&mut targets) {
                for element in 0..count {
                    let matches = self.emit.with(BinaryOp::Equal, index, element.into());
                    let first = first.saturating_add(element * stride);
                    targets.push((first, self.emit.and(condition, matches)));
                }
            }
        }
        targets
    }

    /// Overwrites the part at a position among some leaves. Out of range it does nothing.
    pub(super) fn insert(&mut self, whole: &mut [Leaf], position: &LeafPosition, part: &[Leaf]) {
        for (first, condition) in self.choices(position) {
            for (old, &new) in whole.iter_mut().skip(first as usize).zip(part) {
                *old = self.select_leaf(condition, new, *old);
            }
        }
    }
}
