//! Applies `declare mapper`: writes a mapper's items, and calls it for each object of its type.

use super::callback::Mapper;
use super::mapping::{DIRECTIONS, Item, Request, mapping_of};
use super::{Generated, Generator};
use crate::probe::{MappedMember, Variable};
use warpline_abi::offload::{Action, flags};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::Expr;

/// The flags that an object passes on to all the items of its mapper.
const INHERITED: u32 =
    flags::DELETE | flags::ALWAYS | flags::CLOSE | flags::PRESENT | flags::IMPLICIT | flags::SELF;

impl Generator<'_> {
    /// The body of the current `declare mapper`, for an object that is mapped with `outer` flags.
    pub(super) fn mapper_items(&mut self, request: &str, variable: &str, outer: &str) -> Generated {
        let request = Request { name: request, action: Action::EnterData };
        for (given, modifiers, items) in self.site.directive.clauses.iter().filter_map(mapping_of) {
            let decayed = format!(
                "({outer} & ({given} | ~{DIRECTIONS}u) & {}u | {given} & {INHERITED})",
                DIRECTIONS | INHERITED
            );
            self.scoped(|this| {
                this.iterate(&modifiers.iterators);
                items.iter().try_for_each(|item| {
                    let uses_mappers = item.text != variable;
                    this.map_item(
                        request,
                        item,
                        &decayed,
                        modifiers.mapper.as_ref(),
                        &Variable::default(),
                        uses_mappers,
                    )
                    .map(drop)
                })
            })?;
        }
        Ok(())
    }

    /// Adds an item, and those of the mapper for its elements or for `members` of them.
    pub(super) fn add_with_mappers(
        &mut self,
        request: Request,
        item: &Item,
        name: Option<&Expr>,
        members: &[MappedMember],
    ) -> Generated {
        let mappers = self.mappers(name);
        if mappers.is_empty() {
            return match name {
                Some(name) => {
                    Err(Diagnostic::error(format!("no mapper named `{name}` is visible here"))
                        .at(name.span))
                }
                None => {
                    self.add_item(request, item);
                    Ok(())
                }
            };
        }
        let element = self.innermost_element(&item.first);
        let tests: Vec<_> =
            mappers.iter().map(|mapper| self.is_same_type(&element, &mapper.type_name)).collect();
        let has_mapper = format!("({})", tests.join(" || "));
        if let Some(name) = name {
            self.require(&has_mapper, &format!("the mapper `{name}` is for another type"));
        }
        // The whole is allocated in one piece, and its mapper decides which parts are copied.
        let flags = format!("({has_mapper} ? {0} & ~{DIRECTIONS}u : {0})", item.flags);
        self.add_item(request, &Item { flags, ..item.clone() });
        self.scoped(|this| {
            this.open(&format!("if ({has_mapper} || {}) {{", members.len()), "}");
            let each = this.each_element(&item.first, &item.size, &element);
            this.call_mapper(request, &mappers, &each, &item.flags);
            for member in members {
                this.scoped(|this| {
                    let mut part = each.clone();
                    for (field, rank) in &member.path {
                        let field = format!("{part}.{field}");
                        let element =
                            this.define_type("element", &this.element_type(&field, *rank));
                        part = this.each_element(&field, &format!("sizeof({field})"), &element);
                    }
                    this.call_mapper(request, &mappers, &part, &item.flags);
                    Ok(())
                })?;
            }
            Ok(())
        })
    }

    /// A typedef for what is left of a value's type without its array dimensions.
    pub(super) fn innermost_element(&mut self, value: &str) -> String {
        const DEEPEST_RANK_IN_C: usize = 4;
        let mut element = self.define_type("element", &self.element_type(value, 0));
        for _ in 0..if self.source.is_cxx() { 0 } else { DEEPEST_RANK_IN_C } {
            let each = super::types::some(&element);
            let first =
                format!("*__builtin_choose_expr({}, &{each}, {each})", self.is_pointer(&each));
            element = self.define_type("element", &self.unqualified_type(&first));
        }
        element
    }

    /// Opens a loop over the elements in `size` bytes, and returns an lvalue for each.
    pub(super) fn each_element(&mut self, first: &str, size: &str, element: &str) -> String {
        let index = self.fresh("index");
        let count = format!("({size}) / sizeof({element})");
        self.open(
            &format!("for (unsigned long {index} = 0; {index} < {count}; {index}++) {{"),
            "}",
        );
        format!("(({element} *){})[{index}]", self.raw_address(first))
    }

    /// Calls the first of `mappers` that is for the value's type, if any is.
    pub(super) fn call_mapper(
        &mut self,
        request: Request,
        mappers: &[Mapper],
        value: &str,
        flags: &str,
    ) {
        for Mapper { type_name, function } in mappers {
            let test = self.is_same_type(&self.unqualified_type(value), type_name);
            code!(
                self,
                "if ({test}) {function}({}, {}, (void *)(unsigned long)({flags})); else",
                request.name,
                self.raw_address(value)
            );
        }
        self.write(";");
    }
}
