//! What Flang's earlier form, FIR, says of mapped variables, and the `llvm` dialect has lost: whether a
//! descriptor is an allocatable's or a pointer's, the components of types, and what is optional.

use std::collections::{BTreeMap, HashMap};

use crate::mlir::text::{enclosed, inside, items, list, number, unquoted};
use crate::mlir::{Module, types};
use crate::procedures::Procedures;

/// Among the attributes of a declaration.
const CRAY_POINTEE: &str = "cray_pointee>";

/// What a descriptor describes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Holding {
    /// Nothing may be assumed of a pointer, so this also serves where nothing is known.
    #[default]
    Pointer,
    Allocatable,
    /// An array that is neither. Its descriptor is a temporary, which nothing changes.
    Array,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    pub holding: Holding,
    /// One for each dimension, if it is a constant.
    pub extents: Vec<Option<u64>>,
    pub is_character: bool,
    /// In bytes. Only a privatiser's name gives it.
    pub character_size: u64,
    /// Whether the size of an element is known only at run time.
    pub has_dynamic_size: bool,
    pub is_polymorphic: bool,
    pub is_cray_pointee: bool,
}

pub struct Component {
    /// Empty for the parent type.
    pub name: String,
    pub offset: u64,
    /// In the `llvm` dialect.
    pub ty: String,
    pub holding: Option<Holding>,
    /// The name of its elements' derived type.
    pub derived: Option<String>,
}

impl Component {
    /// As the program would write it.
    pub fn path_from(&self, whole: &str) -> String {
        if self.name.is_empty() { whole.to_owned() } else { format!("{whole}%{}", self.name) }
    }

    /// The name of its type, if it is one structure that lies in its holder.
    pub fn structure(&self) -> Option<&str> {
        self.derived
            .as_deref()
            .filter(|_| self.holding.is_none() && types::array(&self.ty).is_none())
    }
}

#[derive(Default)]
pub struct Variables<'t> {
    /// By a list item's quoted file, line, column and name.
    mapped: HashMap<(String, u32, u32, String), Variable>,
    /// The text of each derived type's components.
    derived: HashMap<&'t str, &'t str>,
    /// Each derived type, with its parent.
    parents: BTreeMap<&'t str, Option<&'t str>>,
    /// By a type and its component, the lower bounds of that if it has a constant shape and they are not all 1.
    lower_bounds: HashMap<(&'t str, String), Vec<i64>>,
    pub procedures: Procedures<'t>,
}

/// A FIR type without its wrappers.
#[derive(Default)]
pub struct Unwrapped<'t> {
    pub holding: Option<Holding>,
    is_polymorphic: bool,
    pub extents: Vec<Option<u64>>,
    pub element: &'t str,
}

pub fn unwrap(ty: &str) -> Unwrapped<'_> {
    let mut found = Unwrapped { element: ty, ..Unwrapped::default() };
    while let Some(at) = found.element.find('<') {
        let inner = enclosed(&found.element[at..]).and_then(|(inner, _)| items(inner).next());
        let mut inner = inner.unwrap_or_default();
        match &found.element[..at] {
            "!fir.ref" | "!fir.llvm_ptr" => {}
            "!fir.box" => found.holding = Some(Holding::Array),
            "!fir.class" => (found.holding, found.is_polymorphic) = (Some(Holding::Array), true),
            "!fir.heap" => found.holding = found.holding.and(Some(Holding::Allocatable)),
            "!fir.ptr" => found.holding = found.holding.and(Some(Holding::Pointer)),
            "!fir.array" => {
                inner = inner.trim_start_matches("*:");
                while inner.starts_with(|it: char| it == '?' || it.is_ascii_digit())
                    && let Some((extent, rest)) = inner.split_once('x')
                {
                    found.extents.push(extent.parse().ok());
                    inner = rest;
                }
            }
            _ => break,
        }
        found.element = inner;
    }
    found
}

pub fn derived_name(element: &str) -> Option<&str> {
    element.strip_prefix("!fir.type<")?.split(['{', '(', '<', '>']).next()
}

/// Whether the operation on a line is given a Cray pointee, which the text `before` it declares.
fn is_cray_pointee(before: &str, line: &str) -> Option<bool> {
    let (declaration, _) = line.split_once('(')?.1.split([',', ')']).next()?.split_once('#')?;
    let (_, declared) = before.rsplit_once(&format!(" {declaration}:2 = "))?;
    Some(declared.lines().next()?.contains(CRAY_POINTEE))
}

impl Variable {
    fn of(ty: &str) -> Self {
        let Unwrapped { holding, is_polymorphic, extents, element } = unwrap(ty);
        let is_character = element.starts_with("!fir.char<");
        Variable {
            holding: holding.unwrap_or(Holding::Array),
            extents,
            is_character,
            character_size: 1,
            has_dynamic_size: is_polymorphic
                || element == "none"
                || is_character && element.contains('?'),
            is_polymorphic,
            is_cray_pointee: false,
        }
    }

    /// From the end of a privatiser's name, such as `box_heap_Uxf32`.
    pub fn of_privatiser(ty: &str) -> Self {
        let is_polymorphic = ty.starts_with("class_");
        let (holding, rest) = match ty.split_once('_').unwrap_or_default().1.split_once('_') {
            Some(("heap", rest)) => (Holding::Allocatable, rest),
            Some(("ptr", rest)) => (Holding::Pointer, rest),
            _ => (Holding::Array, ty),
        };
        let size = [1, 2, 4].into_iter().find(|size| rest.contains(&format!("c{}", 8 * size)));
        Variable {
            holding,
            extents: Vec::new(),
            is_character: size.is_some(),
            character_size: size.unwrap_or(1),
            has_dynamic_size: is_polymorphic || size.is_some(),
            is_polymorphic,
            is_cray_pointee: false,
        }
    }
}

impl<'t> Variables<'t> {
    pub fn read(fir: &'t str) -> Option<Self> {
        let (module, mut all) = (Module::read(fir)?, Variables::default());
        let line_from = |at: usize| fir[at..].lines().next().unwrap_or_default();
        let has_pointees = fir.contains(CRAY_POINTEE);
        for (at, _) in fir.match_indices("\"omp.map.info\"") {
            let is_pointee =
                has_pointees && is_cray_pointee(&fir[..at], line_from(at)) == Some(true);
            all.add_item(&module, line_from(at), is_pointee);
        }
        for (at, _) in fir.match_indices("\"fir.type_info\"") {
            let named = |property| Module::property(line_from(at), property).and_then(derived_name);
            all.add_types(line_from(at));
            all.parents.extend(named("type").map(|name| (name, named("parent_type"))));
            for line in fir[at..].lines().skip(1).take_while(|it| !it.starts_with("  })")) {
                let name = Module::property(line, "name").map(unquoted);
                let bounds = Module::property(line, "lower_bounds");
                let bounds = bounds.map(|it| list(it).filter_map(number).collect());
                all.lower_bounds.extend(named("type").zip(name).zip(bounds));
            }
        }
        all.procedures = Procedures::read(fir);
        Some(all)
    }

    fn add_types(&mut self, line: &'t str) {
        for (at, _) in line.match_indices("!fir.type<") {
            let Some(name) = derived_name(&line[at..]).filter(|it| !self.derived.contains_key(it))
            else {
                continue;
            };
            let components = inside(&line[at..], "!fir.type")
                .and_then(|it| it.split_once('{')?.1.strip_suffix('}'));
            self.derived.extend(components.map(|it| (name, it)));
        }
    }

    /// The type of an argument's descriptor, if it has one that it cannot change, and whose size is known.
    pub fn constant_descriptor(&self, ty: &str) -> Option<String> {
        let has_type = ty.starts_with("!fir.class<")
            || ty.starts_with("!fir.box<") && unwrap(ty).element != "none";
        (has_type && !ty.contains("<*:")).then(|| self.in_llvm(ty))
    }

    fn add_item(&mut self, module: &Module, line: &'t str, is_cray_pointee: bool) -> Option<()> {
        let (rest, location) = line.rsplit_once(" loc(")?;
        let (_, ty) = rest.rsplit_once(") -> ")?;
        self.add_types(line);
        let name = unquoted(Module::property(line, "name")?);
        let (file, row, column) = module.position(location.strip_suffix(')')?)?;
        // The result is a reference to the data, where the descriptor is a temporary.
        let described =
            Module::property(line, "var_type").filter(|it| unwrap(it).holding.is_some());
        let variable = Variable { is_cray_pointee, ..Variable::of(described.unwrap_or(ty)) };
        // A file that is included twice may give one item two types.
        let known = self.mapped.entry((file.to_owned(), row, column, name));
        let known = known.or_insert_with(|| variable.clone());
        if *known != variable {
            if known.holding != variable.holding {
                known.holding = Holding::Pointer;
            }
            known.extents.fill(None);
            known.has_dynamic_size |= variable.has_dynamic_size;
            known.is_polymorphic |= variable.is_polymorphic;
        }
        Some(())
    }

    pub fn mapped(&self, position: Option<(&str, u32, u32)>, name: &str) -> Variable {
        let (file, line, column) = position.unwrap_or_default();
        let known = self.mapped.get(&(file.to_owned(), line, column, name.to_owned()));
        let unknown = Variable { has_dynamic_size: true, ..Variable::default() };
        known.filter(|_| !name.is_empty()).cloned().unwrap_or(unknown)
    }

    /// Whether a list item may be, or be part of, an argument that is absent.
    pub fn may_be_absent(&self, item: &str) -> bool {
        self.procedures.may_be_optional(item.split(['%', '(']).next().unwrap_or_default())
    }

    /// A type and those that extend it, each with the global that describes it.
    pub fn extensions(&self, derived: Option<&str>) -> Vec<(String, String)> {
        let extends = |&&name: &&&'t str| {
            std::iter::successors(Some(name), |it| *self.parents.get(it)?)
                .any(|it| Some(it) == derived)
        };
        let names = self.parents.keys().filter(extends).filter_map(|name| name.rsplit_once('T'));
        names
            .map(|(scope, name)| (format!("{scope}T{name}"), format!("{scope}EXdtX{name}")))
            .collect()
    }

    pub fn components(&self, derived: &str) -> Vec<Component> {
        let text = self.derived.get(derived).copied().unwrap_or_default();
        let named: Vec<_> = items(text).filter_map(|it| it.split_once(':')).collect();
        let layout: Vec<_> = named.iter().map(|(_, ty)| self.in_llvm(ty)).collect();
        let component = |((&(name, ty), offset), in_llvm): ((&(&str, &str), u64), String)| {
            let Unwrapped { holding, element, .. } = unwrap(ty);
            let derived = derived_name(element).map(str::to_owned);
            let is_parent = offset == 0
                && holding.is_none()
                && derived.as_ref().is_some_and(|it| it.ends_with(&format!("T{name}")));
            let name = if is_parent { "" } else { name.rsplit('.').next().unwrap_or(name) };
            Component { name: name.to_owned(), offset, ty: in_llvm, holding, derived }
        };
        named.iter().zip(types::offsets(&layout)).zip(layout).map(component).collect()
    }

    /// For a component whose lower bounds are not all 1, the bytes from its start to where each subscript would be.
    pub fn distance_to_ones(&self, derived: &str, index: usize) -> Option<i64> {
        let (&derived, text) = self.derived.get_key_value(derived)?;
        let (name, ty) = items(text).filter_map(|it| it.split_once(':')).nth(index)?;
        let bounds = self.lower_bounds.get(&(derived, name.to_owned()))?;
        let Unwrapped { extents, element, .. } = unwrap(ty);
        let (mut distance, mut stride) = (0, types::size(&self.in_llvm(element)) as i64);
        for (lower, extent) in bounds.iter().zip(extents) {
            distance += (1 - lower) * stride;
            stride *= extent? as i64;
        }
        Some(distance)
    }

    /// Whether a component at any depth is allocatable, or of a type that `is_special`.
    pub fn has_deep_parts(&self, derived: &str, is_special: &impl Fn(&str) -> bool) -> bool {
        let text = self.derived.get(derived).copied().unwrap_or_default();
        items(text).filter_map(|it| it.split_once(':')).any(|(_, ty)| {
            let Unwrapped { holding, element, .. } = unwrap(ty);
            let is_deep = |inner| is_special(inner) || self.has_deep_parts(inner, is_special);
            holding == Some(Holding::Allocatable)
                || holding.is_none() && derived_name(element).is_some_and(is_deep)
        })
    }

    /// The type in the `llvm` dialect that lies in memory as this one does.
    pub fn in_llvm(&self, ty: &str) -> String {
        let Unwrapped { holding, is_polymorphic, extents, element } = unwrap(ty);
        let derived = derived_name(element);
        if holding.is_some() {
            return types::descriptor::of(
                extents.len() as u64,
                is_polymorphic || derived.is_some(),
            );
        }
        let of_kind = |kind: &str| format!("i{}", 8 * kind.parse().unwrap_or(1));
        let element = if let Some(derived) = derived {
            let components = self.components(derived).into_iter();
            types::structure_of(&components.map(|it| it.ty).collect::<Vec<_>>())
        } else if let Some(part) = inside(element, "complex") {
            types::structure_of(&[part; 2])
        } else if let Some(kind) = inside(element, "!fir.logical") {
            of_kind(kind)
        } else if let Some(character) = inside(element, "!fir.char") {
            let (kind, length) = character.split_once(',').unwrap_or((character, "1"));
            types::array_of(length.parse().unwrap_or(0), &of_kind(kind))
        } else if element.starts_with('!') {
            types::POINTER.to_owned()
        } else {
            element.trim_start_matches('u').to_owned()
        };
        extents.iter().fold(element, |inner, extent| types::array_of(extent.unwrap_or(0), &inner))
    }
}
