//! Flang's description of each list item of `map`, `to` and `from`, with what it leaves out restored.

use warpline_abi::offload::flags;

use super::{Translated, Translator};
use crate::mlir::types::{self, descriptor};
use crate::mlir::{Operation, Value, text};
use crate::variables::Variable;

pub const DIRECTIONS: u32 = flags::TO | flags::FROM;
/// How the names end of the allocatable components that Flang adds for a target region.
const ADDED: &str = ".implicit_map";
/// OpenMP does not say what is mapped for one, or what becomes of its pointer.
pub const CRAY_POINTEE: &str =
    "a device directive cannot use a Cray pointee; pass it to a procedure that has the directive";

/// An `omp.map.bounds`, whose indices count from 0.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub first: Value,
    pub last: Value,
    pub extent: Value,
    /// The array's own lower bound.
    pub lower: Value,
    pub byte_stride: Option<Value>,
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
    pub is_data: bool,
    pub is_by_value: bool,
    /// Whether only its members are mapped.
    pub is_partial: bool,
    pub mapper: Option<String>,
    pub bounds: Vec<Bounds>,
    /// At any depth, each with the indices of the fields that lead to it.
    pub members: Vec<(Vec<i64>, MapInfo)>,
    pub member_values: Vec<Value>,
}

/// A list item as it was written, from Flang's spelling.
fn written(name: &str) -> String {
    if let Some(path) = name.strip_suffix(ADDED) {
        return path.replace('.', "%");
    }
    let mut name = name.to_owned();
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

    /// Makes it stand for all of a variable of this type.
    pub fn make_whole(&mut self, ty: &str) {
        (self.ty, self.bounds) = (ty.to_owned(), Vec::new());
    }

    /// The components that clauses name, at any depth, as they are written.
    pub fn member_names(&self) -> Vec<String> {
        self.members.iter().filter(|(_, it)| !it.is_data).map(|(_, it)| it.name.clone()).collect()
    }

    /// What its descriptor describes.
    pub fn data(&self) -> Option<&MapInfo> {
        self.members.iter().find(|(at, it)| it.is_data && at.len() == 1).map(|(_, it)| it)
    }
}

impl Translator<'_> {
    pub(super) fn note_bounds(&mut self, operation: &Operation) {
        operation.operands.iter().for_each(|&it| self.supersede(it));
        let zero = self.long(0);
        let [first, last, extent, stride, lower] =
            [0, 1, 2, 3, 4].map(|index| operation.segment(index).first().copied().unwrap_or(zero));
        let byte_stride = operation.has("stride_in_bytes").then_some(stride);
        self.bounds
            .insert(operation.results[0], Bounds { first, last, extent, lower, byte_stride });
    }

    pub(super) fn note_map(&mut self, operation: &Operation) {
        operation.operands.iter().for_each(|&it| self.supersede(it));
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
        // Flang copies an optional argument's descriptor to a temporary, which exists even if that does not.
        if self.variables.may_be_absent(&info.name) && descriptor::rank(&info.ty).is_some() {
            info.address = self.source_of(info.address);
        }
        self.maps.insert(operation.results[0], info);
    }

    /// What a temporary is a copy of, perhaps by way of others. Any other address stands for itself.
    pub(super) fn source_of(&self, address: Value) -> Value {
        let sources = std::iter::successors(Some(address), |it| self.copied_from.get(it).copied());
        sources.take(self.copied_from.len() + 1).last().unwrap_or(address)
    }

    pub(super) fn map_info(&self, value: Value) -> Translated<MapInfo> {
        self.maps.get(&value).cloned().ok_or_else(|| self.unexpected("a `map` clause"))
    }

    /// Flang lists each member again after the variables. These are `None`.
    pub(super) fn variables_among(&self, values: &[Value]) -> Translated<Vec<Option<MapInfo>>> {
        let all = values.iter().map(|&it| self.map_info(it)).collect::<Translated<Vec<_>>>()?;
        if all.iter().any(|it| it.variable.is_cray_pointee) {
            return self.unsupported(CRAY_POINTEE);
        }
        let members: Vec<_> = all.iter().flat_map(|it| it.member_values.clone()).collect();
        let is_variable = |info: &MapInfo, value| !info.is_data && !members.contains(value);
        Ok(all.into_iter().zip(values).map(|(it, at)| is_variable(&it, at).then_some(it)).collect())
    }
}
