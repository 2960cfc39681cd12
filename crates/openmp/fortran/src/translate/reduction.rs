//! Reductions: the private copies, and the marker that combines them.
//!
//! Flang's combiner for an array is a loop over two descriptors. A marker wants one for an element,
//! which is cut out of that loop.

use std::collections::HashMap;

use warpline_abi::markers::{
    ElementClass, Marker, ReductionKind, ReductionOperator, ReductionScope,
};
use warpline_diagnostics::Cause;

use super::builder::Is;
use super::clauses::Clause;
use super::private::{Cleanup, is_one_allocation};
use super::sections::Section;
use super::{Translated, Translator};
use crate::Refusal;
use crate::mlir::types::{self, POINTER, descriptor};
use crate::mlir::{self, Block, Operation, Region, Value};
use crate::source::Place;

/// The regions of an `omp.declare_reduction`.
const ALLOCATE: usize = 0;
const INITIALISE: usize = 1;
const COMBINE: usize = 2;
const RELEASE: usize = 4;

/// One list item, whose private copy is made.
pub struct Reduced {
    /// For two values, or with `is_by_address` for the addresses of two.
    pub combiner: Region,
    is_by_address: bool,
    /// Of an element.
    pub ty: String,
    /// The addresses of the first elements.
    pub original: Value,
    pub copy: Value,
    count: Value,
    identity: Option<Value>,
    /// If it may be absent.
    is_present: Option<Value>,
    /// If the original may have gaps, in which case `count` is 0.
    has_gaps: Option<Value>,
    /// For that case, or if only a part of it may have been named.
    section: Option<Section>,
    cleanup: Option<Cleanup>,
}

/// The part of a combiner for arrays that gives one element from two, and the element's type.
fn element_combiner(combiner: &Region) -> Option<Region> {
    let is_store = |operation: &&Operation| operation.is("llvm.store");
    let mut stores = mlir::operations(combiner).filter(is_store);
    let (store, None) = (stores.next()?, stores.next()) else { return None };
    let definitions: HashMap<_, _> =
        mlir::operations(combiner).filter_map(|it| Some((*it.results.first()?, it))).collect();
    let (mut needed, mut pending, mut loaded) = (Vec::new(), vec![store.operands[0]], [None; 2]);
    while let Some(value) = pending.pop() {
        let definition = definitions.get(&value)?;
        if definition.is("llvm.load") {
            let slot = &mut loaded[usize::from(definition.operands[0] != store.operands[1])];
            (*slot.get_or_insert(value) == value).then_some(())?;
        } else if definition.is("llvm.alloca") {
            return None;
        } else {
            needed.push(value);
            pending.extend(&definition.operands);
        }
    }
    let is_needed = |it: &&Operation| it.results.first().is_some_and(|it| needed.contains(it));
    let mut operations: Vec<_> = mlir::operations(combiner).filter(is_needed).cloned().collect();
    let operands = vec![store.operands[0]];
    operations.push(Operation { name: "omp.yield".into(), operands, ..Operation::default() });
    Some(vec![Block { arguments: vec![loaded[0]?, loaded[1]?], operations, ..Block::default() }])
}

/// The one operation that a region applies to these two operands, in either order, to give its result.
pub fn sole_operation(region: &Region, is_other: impl Fn(Value) -> bool) -> Option<&'static str> {
    let [block] = &region[..] else { return None };
    let (own, (last, before)) = (*block.arguments.first()?, block.operations.split_last()?);
    let mut before = before.iter().filter(|it| !it.is("llvm.mlir.constant"));
    let (first, second) = (before.next()?, before.next());
    let &[left, right] = &first.operands[..] else { return None };
    let is_on_both = left == own && is_other(right) || right == own && is_other(left);
    (is_on_both && before.next().is_none() && last.operands == second.unwrap_or(first).results)
        .then_some(())?;
    let Some(select) = second else {
        let names = ["add", "mul", "and", "or", "xor", "fadd", "fmul", "intr.smax", "intr.smin"];
        let names = names.into_iter().chain(["intr.maxnum", "intr.minnum"]);
        let subtractions = ["sub", "fsub"].into_iter().filter(|_| left == own);
        return names.chain(subtractions).find(|name| first.name[5..] == **name);
    };
    (first.is("llvm.icmp") && select.is("llvm.select")).then_some(())?;
    (select.operands == [first.results[0], left, right]).then_some(())?;
    let predicate = first.number("predicate")?;
    let names = [(Is::Greater, "intr.smax"), (Is::Less, "intr.smin")];
    names.into_iter().find(|&(is, _)| is as i64 == predicate).map(|(_, name)| name)
}

impl Reduced {
    fn kind(&self) -> ReductionKind {
        use ReductionOperator::*;
        let other = self.combiner.first().and_then(|entry| entry.arguments.get(1).copied());
        let operator = match sole_operation(&self.combiner, |it| Some(it) == other) {
            Some("add" | "fadd") => Add,
            Some("mul" | "fmul") => Multiply,
            Some("and") => BitAnd,
            Some("or") => BitOr,
            Some("xor") => BitXor,
            Some("intr.smax" | "intr.maxnum") => Max,
            Some("intr.smin" | "intr.minnum") => Min,
            _ => UserDefined,
        };
        let class = match &*self.ty {
            _ if operator == UserDefined => ElementClass::Other,
            "i8" | "i16" | "i32" | "i64" => ElementClass::Signed,
            "f32" | "f64" => ElementClass::Float,
            _ => ElementClass::Other,
        };
        ReductionKind { operator, class }
    }
}

/// Flang starts a real `max` or `min` from the largest finite number, which would replace an infinite result.
fn with_infinite_identity(mut template: Operation) -> Operation {
    const INFINITIES: [(&str, &str); 4] = [
        ("3.40282347E+38 : f32", "0x7F800000 : f32"),
        ("-3.40282347E+38 : f32", "0xFF800000 : f32"),
        ("1.7976931348623157E+308 : f64", "0x7FF0000000000000 : f64"),
        ("-1.7976931348623157E+308 : f64", "0xFFF0000000000000 : f64"),
    ];
    let allows_infinities = |it: &Operation| {
        let flags = it.property("fastmathFlags").unwrap_or_default();
        (it.is("llvm.intr.maxnum") || it.is("llvm.intr.minnum"))
            && !flags.contains("ninf")
            && !flags.contains("<fast>")
    };
    if mlir::operations(&template.regions[COMBINE]).any(allows_infinities) {
        for operation in template.regions[INITIALISE].iter_mut().flat_map(|it| &mut it.operations) {
            if let Some((_, infinity)) =
                INFINITIES.iter().find(|it| operation.property("value") == Some(it.0))
            {
                operation.properties = format!("value = {infinity}").into();
            }
        }
    }
    template
}

/// The type of a copy that is reduced by its address.
fn copy_type(template: &Operation) -> Option<&str> {
    mlir::operations(&template.regions[ALLOCATE]).find_map(|it| it.property("elem_type"))
}

pub fn reduction_symbols(operation: &Operation, clause: Clause) -> Vec<&str> {
    operation.list(if clause == Clause::InReduction {
        "in_reduction_syms"
    } else {
        "reduction_syms"
    })
}

impl Translator<'_> {
    /// Flang has one reduction for each name in a file, whatever the type and the scope.
    pub(super) fn refuse_namesakes(&self) -> Translated {
        if !self.templates.values().any(|it| it.is("omp.declare_reduction")) {
            return Ok(());
        }
        let mut known = HashMap::new();
        for (Place { file, line, column }, directive) in self.sources.directives() {
            let text = directive.text.replace(' ', "");
            let Some(declared) = text.strip_prefix("declarereduction(") else { continue };
            let key = declared.split(':').next().map(str::to_owned);
            if *known.entry(key).or_insert_with(|| text.clone()) != text {
                let message =
                    "Flang takes this for an earlier reduction of the same name; rename one"
                        .to_owned();
                return Err(Refusal { file, line, column, message, cause: Cause::Unsupported });
            }
        }
        Ok(())
    }

    /// Makes the copies for a `reduction` or an `in_reduction` clause.
    pub(super) fn start_reductions(
        &mut self,
        operation: &Operation,
        clause: Clause,
    ) -> Translated<Vec<Reduced>> {
        let mut all = Vec::new();
        let symbols = reduction_symbols(operation, clause);
        let directive = self.directive();
        let written =
            directive.items(if clause == Clause::Reduction { "reduction" } else { "in_reduction" });
        // Flang keeps the order of the items, but not their names.
        let is_matched = written.len() == symbols.len();
        let mut names = written.iter().filter(|_| is_matched).filter_map(|it| it.split('(').next());
        let property =
            if clause == Clause::Reduction { "reduction_byref" } else { "in_reduction_byref" };
        let mut by_address = operation.list(property).into_iter();
        let mut sections = ["reduction", "in_reduction"].map(|it| directive.items(it)).concat();
        sections.retain(|item| item.ends_with(')'));
        for (symbol, (mut original, inside)) in symbols.into_iter().zip(operation.bindings(clause))
        {
            let template = with_infinite_identity(self.template(symbol)?);
            if by_address.next() == Some("true") && template.regions[ALLOCATE].is_empty() {
                return self
                    .unsupported("Flang applies a declared reduction only to a plain scalar");
            }
            let (name, mut is_present) = (names.next().unwrap_or("reduction"), None);
            if let Some(address) = self.optional_original(&template, original) {
                original = match copy_type(&template) {
                    Some(ty) => self.or_blank(address, ty).0,
                    None => address,
                };
                is_present = Some(self.is_not_zero(address));
            }
            let (copy, mut reduced) = match template.regions[ALLOCATE].is_empty() {
                true => self.start_by_value(&template, original, name)?,
                false => self.start_by_address(&template, original, name)?,
            };
            let window = self.windows.get(&inside).filter(|_| !reduced.is_by_address).cloned();
            let is_named = |name: &str| sections.contains(&name.replace("_4", ""));
            let rank = copy_type(&template).and_then(descriptor::rank).filter(|&it| it > 0);
            if let Some(rank) = rank.filter(|_| !reduced.is_by_address)
                && !sections.is_empty()
                && !window.as_ref().is_some_and(|it| is_named(&it.0))
            {
                reduced.section = Some(self.start_section(&reduced, original, rank, None)?);
                (reduced.count, reduced.has_gaps) = (self.long(0), None);
            } else if let (Some(rank), Some(_)) = (rank, reduced.has_gaps) {
                reduced.section =
                    Some(self.start_section(&reduced, original, rank, reduced.has_gaps)?);
            }
            if let Some((_, [start, end])) =
                window.filter(|_| self.as_integer(reduced.count) != Some(0))
            {
                [reduced.original, reduced.copy] =
                    [reduced.original, reduced.copy].map(|it| self.offset(it, start));
                let (size, each, zero) = (
                    self.binary("sub", end, start),
                    self.bytes(types::size(&reduced.ty)),
                    self.long(0),
                );
                let count = self.binary("sdiv", size, each);
                let count = self.binary("intr.smax", count, zero);
                reduced.count = self.binary("intr.smin", count, reduced.count);
            }
            let copy = is_present.map_or(copy, |it| self.zero_unless(it, copy));
            self.alias(inside, copy);
            all.push(Reduced { is_present, ..reduced });
        }
        Ok(all)
    }

    /// If the directive reduces an optional argument, the address of this item, which is null if it is absent.
    pub(super) fn optional_original(
        &mut self,
        template: &Operation,
        original: Value,
    ) -> Option<Value> {
        let directive = self.directive();
        let items = ["reduction", "in_reduction"].map(|it| directive.items(it)).concat();
        items.iter().any(|item| self.variables.may_be_absent(item)).then_some(())?;
        let is_array = |ty: &&str| descriptor::rank(ty) > Some(0);
        Some(
            copy_type(template)
                .filter(is_array)
                .map_or(original, |it| self.array_if_present(original, it)),
        )
    }

    fn whole(&mut self, template: &Operation, ty: &str, [original, copy]: [Value; 2]) -> Reduced {
        Reduced {
            combiner: template.regions[COMBINE].clone(),
            is_by_address: !template.regions[ALLOCATE].is_empty(),
            ty: ty.to_owned(),
            original,
            copy,
            count: self.long(1),
            identity: None,
            is_present: None,
            has_gaps: None,
            section: None,
            cleanup: None,
        }
    }

    fn yielded(&mut self, region: &Region, arguments: &[Value]) -> Translated<Value> {
        let yielded = self.instantiate(region, arguments)?;
        yielded.first().copied().ok_or_else(|| self.unexpected("a reduction"))
    }

    fn start_by_value(
        &mut self,
        template: &Operation,
        original: Value,
        name: &str,
    ) -> Translated<(Value, Reduced)> {
        let (ty, initialise) =
            (template.property("type").unwrap_or_default(), &template.regions[INITIALISE]);
        let mold = initialise[0].arguments[0];
        let is_read = mlir::operations(initialise).any(|it| it.operands.contains(&mold));
        let value = if is_read { self.load(ty, original) } else { self.zero(ty) };
        let identity = self.yielded(initialise, &[value])?;
        let copy = self.local_with(identity);
        self.name_local(copy, name);
        Ok((
            copy,
            Reduced { identity: Some(identity), ..self.whole(template, ty, [original, copy]) },
        ))
    }

    fn start_by_address(
        &mut self,
        template: &Operation,
        original: Value,
        name: &str,
    ) -> Translated<(Value, Reduced)> {
        let regions = &template.regions;
        let ty = copy_type(template).ok_or_else(|| self.unexpected("a reduction"))?;
        let storage = self.yielded(&regions[ALLOCATE], &[original])?;
        let is_plain = is_one_allocation(&regions[INITIALISE], &regions[RELEASE]);
        let combiner = element_combiner(&regions[COMBINE]).filter(|_| is_plain);
        let (Some(rank), Some(combiner)) = (descriptor::rank(ty), combiner) else {
            let copy = self.yielded(&regions[INITIALISE], &[original, storage])?;
            let cleanup = Some(Cleanup::Run(regions[RELEASE].clone(), copy));
            return Ok((copy, Reduced { cleanup, ..self.whole(template, ty, [original, copy]) }));
        };
        let (copy, allocated) =
            self.instantiate_on_stack(&regions[INITIALISE], [original, storage], name)?;
        let element = self.type_of(combiner[0].arguments[0]);
        let [first, first_of_copy] = [original, copy].map(|it| self.load(POINTER, it));
        let (count, has_gaps) = match allocated.size {
            Some(size) if rank > 0 => (self.bytes(size / types::size(&element)), None),
            _ => {
                let (count, has_gaps) = self.count_elements(original, rank, types::size(&element));
                let is_allocatable = template.properties.contains("box_heap");
                (count, (rank > 0 && !is_allocatable).then_some(has_gaps))
            }
        };
        let reduced = Reduced {
            combiner,
            is_by_address: false,
            count,
            has_gaps,
            cleanup: allocated.cleanup,
            ..self.whole(template, &element, [first, first_of_copy])
        };
        Ok((copy, reduced))
    }

    /// The number of elements, which is 0 if there are gaps between them, and whether there are.
    fn count_elements(&mut self, array: Value, rank: u64, size: u64) -> (Value, Value) {
        let (mut count, size, one) = (self.long(1), self.bytes(size), self.long(1));
        let mut has_gaps = self.zero(types::TRUTH);
        for dimension in 0..rank {
            let [extent, stride] = [descriptor::extent(dimension), descriptor::stride(dimension)]
                .map(|word| self.word(array, word));
            let dense = self.binary("mul", count, size);
            let differs = self.compare(stride, Is::Unequal, dense);
            let matters = self.compare(extent, Is::Greater, one);
            let is_gap = self.binary("and", differs, matters);
            has_gaps = self.binary("or", has_gaps, is_gap);
            count = self.binary("mul", count, extent);
        }
        let (first, is_dense) = (self.load(POINTER, array), self.not(has_gaps));
        let exists = self.is_not_zero(first);
        let is_counted = self.binary("and", exists, is_dense);
        (self.zero_unless(is_counted, count), self.binary("and", exists, has_gaps))
    }

    /// Combines what lies at `from` into what lies at `into`.
    pub(super) fn combine(&mut self, reduced: &Reduced, into: Value, from: Value) -> Translated {
        if reduced.is_by_address {
            return self.instantiate(&reduced.combiner, &[into, from]).map(drop);
        }
        let values = [into, from].map(|address| self.load(&reduced.ty, address));
        let result = self.yielded(&reduced.combiner, &values)?;
        self.store(result, into);
        Ok(())
    }

    /// Gives a scalar's copy the value that it started with.
    pub(super) fn restart(&mut self, reduced: &Reduced) -> Translated {
        match reduced.identity {
            Some(identity) => {
                self.store(identity, reduced.copy);
                Ok(())
            }
            None => self.unsupported("in Fortran, an `inscan` reduction must be of scalars"),
        }
    }

    fn combine_all(&mut self, all: &[&Reduced], scope: ReductionScope) -> Translated {
        let mut operands = vec![self.int(scope as u32)];
        for reduced in all {
            let (region, [into, from]) =
                (self.new_region("reduction"), [(); 2].map(|()| self.names.value(POINTER)));
            operands.extend([
                self.outline_alone(&region, &[into, from], |this| {
                    this.combine(reduced, into, from)
                })?,
                self.int(reduced.kind().number()),
                reduced.original,
                reduced.copy,
                self.bytes(types::size(&reduced.ty)),
                reduced.count,
            ]);
        }
        self.call(Marker::Reduce, &operands);
        Ok(())
    }

    /// Combines the copies into their originals, and gives what ends them.
    pub(super) fn reduce(
        &mut self,
        all: Vec<Reduced>,
        scope: ReductionScope,
    ) -> Translated<Vec<Cleanup>> {
        let mut others = Vec::new();
        for reduced in &all {
            if let Some(section) = &reduced.section {
                self.combine_section(reduced, section)?;
            }
            match reduced.is_present {
                _ if self.as_integer(reduced.count) == Some(0) => {}
                Some(is_present) => {
                    self.when(is_present, |this| this.combine_all(&[reduced], scope))?
                }
                None => others.push(reduced),
            }
        }
        if !others.is_empty() {
            self.combine_all(&others, scope)?;
        }
        Ok(all.into_iter().filter_map(|reduced| reduced.cleanup).collect())
    }
}
