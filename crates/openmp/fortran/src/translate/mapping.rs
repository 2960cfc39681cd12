//! The list items of `map`, `to` and `from`, as items of a request.
//!
//! Flang maps a descriptor like any other structure, and copies it for every directive. Here only the
//! data are mapped. A descriptor goes to a device only as a part of something that is there, and only
//! when it has changed.

use std::collections::HashSet;

use warpline_abi::fortran::{Routine, UPDATE};
use warpline_abi::offload::{Action, Entry, flags};

use super::usage::Components;
use super::{Translated, Translator};
use crate::mlir::types::{self, LONG, POINTER, descriptor};
use crate::mlir::{Operation, Value, text};
use crate::source::mentions_only_components;
use crate::variables::{Holding, Variable};

const DIRECTIONS: u32 = flags::TO | flags::FROM;
/// How the names end of the allocatable components that Flang adds for a target region.
const ADDED: &str = ".implicit_map";

/// An `omp.map.bounds`, whose indices count from 0.
#[derive(Clone, Copy)]
pub struct Bounds {
    first: Value,
    last: Value,
    extent: Value,
    /// The array's own lower bound.
    lower: Value,
    byte_stride: Option<Value>,
}

/// An `omp.map.info`.
#[derive(Clone)]
pub struct MapInfo {
    pub address: Value,
    pub ty: String,
    pub name: String,
    pub flags: u32,
    pub variable: Variable,
    /// Whether it stands for the data that the descriptor at `address` describes.
    is_data: bool,
    pub is_by_value: bool,
    /// Whether only its members are mapped.
    pub is_partial: bool,
    pub mapper: Option<String>,
    bounds: Vec<Bounds>,
    /// At any depth, each with the indices of the fields that lead to it.
    members: Vec<(Vec<i64>, MapInfo)>,
    member_values: Vec<Value>,
}

#[derive(Clone, Copy)]
pub struct Request {
    pub handle: Value,
    /// A mapper serves all.
    pub action: Option<Action>,
    /// In a mapper, the flags of the item that it was called for and the object of that.
    pub outer: Option<[Value; 2]>,
}

/// Which components of a derived type are to be mapped with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Needed<'a> {
    /// Of the type itself, if not all.
    pub own: Option<&'a Components>,
    /// The pointers, at any depth, whose targets are mapped as if they were allocatable.
    pub pointers: Option<&'a Components>,
}

impl Needed<'_> {
    /// Every allocatable one.
    pub const ALL: Self = Needed { own: None, pointers: None };
}

/// A list item as it was written, from Flang's spelling.
fn written(name: &str) -> String {
    if let Some(path) = name.strip_suffix(ADDED) {
        return path.replace('.', "%");
    }
    // For `do concurrent` it has the variable's scope too.
    let mut name = name
        .rsplit(char::is_uppercase)
        .next()
        .filter(|_| name.starts_with("_Q"))
        .unwrap_or(name)
        .to_owned();
    while let Some(at) = name.find(",kind=8)")
        && let Some(start) = name[..at].rfind("int(")
    {
        name = format!("{}{}{}", &name[..start], &name[start + 4..at], &name[at + 8..]);
    }
    // It gives each number a kind.
    let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
    let without_kind =
        |piece: &str| match piece.trim_end_matches(|it| !is_in_word(it)).strip_suffix("_8") {
            Some(number) if number.parse::<u64>().is_ok() => piece.replacen("_8", "", 1),
            _ => piece.to_owned(),
        };
    name.split_inclusive(|it| !is_in_word(it)).map(without_kind).collect()
}

impl MapInfo {
    pub fn is_implicit(&self) -> bool {
        self.flags & flags::IMPLICIT != 0
    }

    pub fn is_scalar(&self) -> bool {
        self.bounds.is_empty() && !self.is_indirect()
    }

    pub fn is_section(&self) -> bool {
        self.name.ends_with(')')
    }

    pub fn is_indirect(&self) -> bool {
        descriptor::rank(&self.ty).is_some() || types::is_string(&self.ty)
    }

    /// Makes it what a variable that no clause names should have.
    pub fn make_implicit(&mut self, name: String, variable: Variable, address: Value) {
        let own = flags::IMPLICIT | DIRECTIONS;
        self.members.retain(|(at, it)| it.is_data && at.len() == 1);
        self.members.iter_mut().for_each(|(_, data)| data.flags = own);
        (self.name, self.variable, self.address) = (name, variable, address);
        (self.flags, self.is_by_value, self.is_partial) = (own, false, false);
    }

    /// What its descriptor describes.
    pub fn data(&self) -> Option<&MapInfo> {
        self.members.iter().find(|(at, it)| it.is_data && at.len() == 1).map(|(_, it)| it)
    }
}

impl Translator<'_> {
    pub(super) fn note_bounds(&mut self, operation: &Operation) {
        let zero = self.long(0);
        let [first, last, extent, stride, lower] =
            [0, 1, 2, 3, 4].map(|index| operation.segment(index).first().copied().unwrap_or(zero));
        let byte_stride = operation.has("stride_in_bytes").then_some(stride);
        self.bounds
            .insert(operation.results[0], Bounds { first, last, extent, lower, byte_stride });
    }

    pub(super) fn note_map(&mut self, operation: &Operation) {
        let words = text::inside(operation.property("map_type").unwrap_or_default(), "#omp");
        let words: Vec<_> = words.unwrap_or_default().split([' ', '|']).collect();
        let flag = |word: &&str| match *word {
            "to" => flags::TO,
            "from" => flags::FROM,
            "del" => flags::DELETE,
            "always" => flags::ALWAYS,
            "close" => flags::CLOSE,
            "present" => flags::PRESENT,
            "implicit" => flags::IMPLICIT,
            _ => 0,
        };
        let spelled = operation.string("name").unwrap_or_default();
        let positions = operation.list("members_index").into_iter();
        let positions = positions.map(|it| text::list(it).filter_map(text::number).collect());
        let members = operation.segment(2).iter().filter_map(|it| self.maps.get(it).cloned());
        let mut info = MapInfo {
            address: operation.operands[0],
            ty: operation.property("var_type").unwrap_or_default().to_owned(),
            variable: self.variables.mapped(self.module.position(&operation.location), &spelled),
            name: spelled,
            flags: words.iter().map(flag).sum(),
            is_data: !operation.segment(1).is_empty(),
            is_by_value: operation.choice("map_capture_type") == Some("ByCopy")
                || words.contains(&"is_device_ptr"),
            is_partial: operation.has("partial_map"),
            mapper: operation.string("mapper_id"),
            bounds: operation
                .segment(3)
                .iter()
                .filter_map(|it| self.bounds.get(it).copied())
                .collect(),
            members: positions.zip(members).collect(),
            member_values: operation.segment(2).to_vec(),
        };
        // To OpenMP a string is no scalar, and a `declare target` variable is never `firstprivate` unasked.
        if info.is_by_value
            && info.is_implicit()
            && (info.variable.is_character || self.is_on_device(info.address))
        {
            (info.is_by_value, info.flags) = (false, info.flags | DIRECTIONS);
        }
        // Where no clause names a component, all of them are mapped, with those that are allocatable.
        let named = || info.members.iter().filter(|(_, it)| !it.is_data);
        if named().next().is_some() && named().all(|(_, it)| it.name.ends_with(ADDED)) {
            info.members.retain(|(at, it)| it.is_data && at.len() == 1);
            info.is_partial = false;
        }
        info.members.iter_mut().for_each(|(_, member)| member.name = written(&member.name));
        if !info.name.ends_with(ADDED) {
            info.name = written(&info.name);
        }
        // Flang copies an array's descriptor to a temporary, which exists even if the array does not.
        if info.variable.holding == Holding::Array && self.variables.may_be_absent(&info.name) {
            info.address = self.descriptor_source(info.address, &info.ty);
        }
        self.maps.insert(operation.results[0], info);
    }

    pub(super) fn descriptor_source(&self, address: Value, ty: &str) -> Value {
        let source = self.copied_from.get(&address).filter(|_| descriptor::rank(ty).is_some());
        source.copied().unwrap_or(address)
    }

    pub(super) fn map_info(&self, value: Value) -> Translated<MapInfo> {
        self.maps.get(&value).cloned().ok_or_else(|| self.unexpected("a `map` clause"))
    }

    /// Flang lists each member again after the variables. These are `None`.
    pub(super) fn variables_among(&self, values: &[Value]) -> Translated<Vec<Option<MapInfo>>> {
        let all = values.iter().map(|&it| self.map_info(it)).collect::<Translated<Vec<_>>>()?;
        let members: Vec<_> = all.iter().flat_map(|it| it.member_values.clone()).collect();
        let is_variable = |info: &MapInfo, value| !info.is_data && !members.contains(value);
        Ok(all.into_iter().zip(values).map(|(it, at)| is_variable(&it, at).then_some(it)).collect())
    }

    pub(super) fn map_all(&mut self, request: Request, values: &[Value]) -> Translated {
        for info in self.variables_among(values)?.iter().flatten() {
            self.map_variable(request, info, Needed::ALL)?;
        }
        Ok(())
    }

    /// For an item with these of its own.
    pub(super) fn item_flags(&mut self, request: Request, own: u32) -> Value {
        let Some([outer, _]) = request.outer else {
            return self.int(own | if request.action == Some(Action::Update) { UPDATE } else { 0 });
        };
        let (allowed, added) = (self.int(own | !DIRECTIONS), self.int(own & !DIRECTIONS));
        let decayed = self.binary("and", outer, allowed);
        self.binary("or", decayed, added)
    }

    pub(super) fn map_variable(
        &mut self,
        request: Request,
        info: &MapInfo,
        needed: Needed,
    ) -> Translated {
        let object = request.outer.map_or(info.address, |[_, object]| object);
        if request.outer.is_none() {
            self.report_type(info);
        }
        let lists_only_members = self.lists_only_members(request, info);
        let has_holding_elements = lists_only_members && !info.is_partial && info.is_section();
        match info.data() {
            Some(data) => {
                self.send_own_descriptor(request, info);
                if has_holding_elements {
                    self.map_holding_elements(request, info)?;
                } else {
                    self.map_data(
                        request,
                        info,
                        data,
                        info.is_partial || lists_only_members,
                        needed,
                    )?;
                }
            }
            None if info.is_partial => {}
            None if has_holding_elements => self.map_holding_elements(request, info)?,
            None => {
                let member = if request.outer.is_some() { flags::MEMBER } else { 0 };
                self.map_storage(request, info, member, object, needed)?;
            }
        }
        // Each descriptor on the way, with the position of its data.
        let mut passed = Vec::from_iter(info.data().map(|_| (vec![0], info.address)));
        for (position, member) in info.members.iter().filter(|(_, it)| !it.is_data) {
            let holder = passed.iter().rfind(|(at, _)| position.starts_with(at));
            let object = holder.map_or(object, |&(_, descriptor)| self.load(POINTER, descriptor));
            let is_its_data = |it: &&(_, MapInfo)| it.1.is_data && it.1.address == member.address;
            let Some((at, data)) = info.members.iter().find(is_its_data) else {
                self.map_storage(request, member, flags::MEMBER, object, Needed::ALL)?;
                continue;
            };
            // A kernel must have the descriptor. Otherwise it is not to keep its structure present.
            let is_counted = request.action == Some(Action::Target);
            let size = self.bytes(types::size(&member.ty));
            self.send_descriptor(request, &member.name, [member.address, size, object], is_counted);
            let leads_on =
                info.members.iter().any(|it| it.0.len() > at.len() && it.0.starts_with(at));
            self.map_data(
                request,
                member,
                data,
                leads_on && data.flags & DIRECTIONS == 0,
                Needed::ALL,
            )?;
            passed.push((at.clone(), member.address));
        }
        Ok(())
    }

    /// For `a(i)%b`: the element goes to the device, but none of it comes back unasked. Flang gives the
    /// bounds of only one, so all the array goes if there may be several.
    fn map_holding_elements(&mut self, request: Request, info: &MapInfo) -> Translated {
        if request.action == Some(Action::Update) {
            return Ok(());
        }
        let plain = |it: &MapInfo| MapInfo {
            flags: flags::IMPLICIT | flags::TO,
            mapper: None,
            ..it.clone()
        };
        let (mut array, none) = (plain(info), Components::new());
        let named = info.members.iter().filter(|(_, it)| !it.is_data);
        let elements: HashSet<_> = named.map(|(_, it)| it.name.split(")%").next()).collect();
        if elements.len() > 1 {
            array.name.truncate(info.name.find('(').unwrap_or(info.name.len()));
        }
        let needed = Needed { own: Some(&none), pointers: None };
        match info.data() {
            Some(data) => self.map_data(request, &array, &plain(data), false, needed),
            None => self.map_storage(request, &array, 0, info.address, needed),
        }
    }

    /// For an array, or a scalar with a descriptor, Flang gives the same operations for `a%b` as for `a, a%b`.
    fn lists_only_members(&mut self, request: Request, info: &MapInfo) -> bool {
        let name = info.name.split('(').next().unwrap_or_default();
        request.outer.is_none()
            && info.members.iter().any(|(_, it)| !it.is_data)
            && self.directive().is_some_and(|it| mentions_only_components(&it, name))
    }

    /// Whether this is the address of a `declare target` variable, which device code finds by its name.
    pub(super) fn is_on_device(&self, address: Value) -> bool {
        self.as_symbol(address).is_some_and(|symbol| self.symbols.is_on_device(&symbol))
    }

    /// A dummy argument's descriptor may be a component of something that is present.
    fn send_own_descriptor(&mut self, request: Request, info: &MapInfo) {
        let is_declared = self.is_on_device(info.address);
        if types::is_string(&info.ty) || info.variable.holding == Holding::Array {
            return;
        }
        let mut size = self.bytes(types::size(&info.ty));
        // What the host has not allocated, the device may have.
        let is_global = self.as_symbol(info.address).is_some();
        let tested = if is_global { self.load(POINTER, info.address) } else { info.address };
        let exists = self.is_not_zero(tested);
        size = self.zero_unless(exists, size);
        self.send_descriptor(request, &info.name, [info.address, size, info.address], is_declared);
    }

    pub(super) fn send_descriptor(
        &mut self,
        request: Request,
        name: &str,
        [address, size, object]: [Value; 3],
        is_counted: bool,
    ) {
        let weak = if is_counted { 0 } else { flags::WITH_SIBLINGS };
        let flags =
            self.int(flags::DESCRIPTOR | flags::MEMBER | flags::IMPLICIT | flags::TO | weak);
        let (name, null) = (self.string(name), self.null());
        self.call(Entry::Item, &[request.handle, name, flags, address, size, object, null]);
    }

    /// Maps what a descriptor describes. With `is_only_passed`, that is only on the way to a member.
    fn map_data(
        &mut self,
        request: Request,
        info: &MapInfo,
        data: &MapInfo,
        is_only_passed: bool,
        needed: Needed,
    ) -> Translated {
        let is_scalar = descriptor::rank(&info.ty) == Some(0);
        let is_entering = !matches!(request.action, Some(Action::Update) | None);
        let own = match data.flags {
            _ if is_only_passed => {
                flags::IMPLICIT | if is_scalar && is_entering { flags::TO } else { 0 }
            }
            // Flang takes the data of a `declare target` variable to be present, as its descriptor is.
            flags::IMPLICIT if self.is_on_device(info.address) => flags::IMPLICIT | DIRECTIONS,
            own => own,
        };
        let (mapper, by_mapper) = match is_only_passed {
            true => (self.null(), 0),
            false
                if info.variable.is_polymorphic
                    && data.mapper.as_ref().is_none_or(|it| !self.is_declared_mapper(it)) =>
            {
                (self.mapper_by_dynamic_type(info, data, needed)?, 0)
            }
            false => self.mapper_for(data, &info.name, needed)?,
        };
        let (flags, name) = (self.item_flags(request, own | by_mapper), self.string(&info.name));
        let is_temporary = info.variable.holding == Holding::Array || types::is_string(&info.ty);
        let is_attached = !is_temporary || request.action == Some(Action::Target);
        let pointer = if is_attached { info.address } else { self.null() };
        if types::is_string(&info.ty) {
            let (base, length) = (self.load(POINTER, info.address), self.word(info.address, 1));
            let (each, zero, null) = (self.bytes(types::size(&data.ty)), self.long(0), self.null());
            let size = self.binary("mul", length, each);
            let section = [base, base, pointer, size, zero, null, null];
            self.call(
                Routine::MapSection,
                &[&[request.handle, name, flags], &section[..]].concat(),
            );
            return Ok(());
        }
        let ranges =
            data.bounds.iter().filter(|_| info.is_section() && !is_only_passed && !is_scalar);
        let zero = self.long(0);
        let ranges = self.table(ranges.flat_map(|it| [it.first, it.last, zero]).collect());
        let operands = [request.handle, name, flags, info.address, pointer, ranges, mapper];
        self.call(Routine::MapDescribed, &operands);
        Ok(())
    }

    /// The bytes from an array's first element to a contiguous section's, and to its end.
    pub(super) fn window(&mut self, info: &MapInfo) -> Translated<[Value; 2]> {
        let (size, ranges) = match info.data() {
            None => {
                let (size, dimensions) = self.shape_of(info)?;
                (size, dimensions.into_iter().map(|[range, _]| range).collect::<Vec<_>>())
            }
            Some(data) => {
                let (array, _) = self.readable(&info.name, info.address, &info.ty);
                let range = |(at, it): (u64, &Bounds)| {
                    [it.first, it.last, self.word(array, descriptor::stride(at))]
                };
                let ranges = (0..).zip(&data.bounds).map(range).collect();
                (self.word(array, descriptor::ELEMENT_SIZE), ranges)
            }
        };
        let mut window = [self.long(0), size];
        for [first, last, stride] in ranges {
            for (end, index) in window.iter_mut().zip([first, last]) {
                let distance = self.binary("mul", index, stride);
                *end = self.binary("add", *end, distance);
            }
        }
        Ok(window)
    }

    /// An array of `long`s and addresses, or null if it would be empty.
    fn table(&mut self, values: Vec<Value>) -> Value {
        if values.is_empty() {
            return self.null();
        }
        let table = self.local(&types::array_of(values.len() as u64, LONG));
        for (offset, value) in (0..).step_by(8).zip(values) {
            let word =
                if &*self.type_of(value) == POINTER { value } else { self.resize(value, LONG) };
            let (slot, value) = (self.field(table, offset), word);
            self.store(value, slot);
        }
        table
    }

    /// Maps a variable or a component that has no descriptor.
    fn map_storage(
        &mut self,
        request: Request,
        info: &MapInfo,
        member: u32,
        object: Value,
        needed: Needed,
    ) -> Translated {
        let (mapper, by_mapper) = self.mapper_for(info, &info.name, needed)?;
        let (size, dimensions) = self.shape_of(info)?;
        let rank = dimensions.len() as u64;
        let mut words: Vec<_> = dimensions.iter().flat_map(|it| it[0]).collect();
        if rank > 0 {
            words.extend([info.address, size, self.bytes(rank << 32)]);
            words.extend(dimensions.iter().flat_map(|it| it[1]));
        }
        let (rank, ranges) = (self.bytes(rank), self.table(words));
        let flags = self.item_flags(request, info.flags | member | by_mapper);
        let (name, null) = (self.string(&info.name), self.null());
        let operands =
            [request.handle, name, flags, info.address, object, null, size, rank, ranges, mapper];
        self.call(Routine::MapSection, &operands);
        Ok(())
    }

    /// The size of an element, and for each dimension its range and its part of a descriptor.
    fn shape_of(&mut self, info: &MapInfo) -> Translated<(Value, Vec<[[Value; 3]; 2]>)> {
        let (variable, mut bounds) = (&info.variable, &info.bounds[..]);
        let (mut element, mut extents) = (info.ty.as_str(), Vec::new());
        while let Some((extent, inner)) =
            types::array(element).filter(|_| extents.len() < bounds.len())
        {
            (element, _) = (inner, extents.insert(0, Some(extent)));
        }
        let mut size = self.bytes(types::size(element));
        if variable.is_character && types::array(&info.ty).is_none() {
            let length = match bounds.split_last() {
                Some((length, rest)) if rest.len() == variable.extents.len() => {
                    bounds = rest;
                    let one = self.long(1);
                    let length = self.binary("add", length.last, one);
                    Some(self.binary("mul", size, length))
                }
                _ if !variable.has_dynamic_size => Some(size),
                _ => bounds.first().and_then(|it| it.byte_stride),
            };
            let Some(length) = length else {
                let name = &info.name;
                return self.unsupported(format!(
                    "Flang does not give the length of the strings in `{name}`; map it as `{name}(:)`"
                ));
            };
            size = length;
        }
        if extents.len() != bounds.len() {
            extents.clone_from(&variable.extents);
        }
        let (mut ranges, mut dense) = (Vec::new(), size);
        for (dimension, it) in bounds.iter().enumerate() {
            let extent = match extents.get(dimension) {
                Some(&Some(extent)) => self.bytes(extent),
                _ => self.resize(it.extent, LONG),
            };
            let stride = it.byte_stride.filter(|_| info.is_section()).unwrap_or(dense);
            // The last extent of an array of assumed size is not positive, so that is only looked up.
            let (zero, one) = (self.long(0), self.long(1));
            let whole = [zero, self.binary("sub", extent, one), stride];
            let range = if info.is_section() { [it.first, it.last, stride] } else { whole };
            ranges.push([range, [it.lower, extent, stride]]);
            dense = self.binary("mul", stride, extent);
        }
        Ok((size, ranges))
    }
}
