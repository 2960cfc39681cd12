//! Applies `declare mapper`: writes a mapper's items, and calls it for each object of its type.

use warpline_abi::offload::flags;
use warpline_omp_plan::{DIRECTIONS, Lookup, MapClause, Mappers};

use crate::Generator;
use crate::callback::MAP;
use crate::lookup::declared_type;
use crate::mapping::Item;

/// The flags that an object passes on to all the items of its mapper.
const INHERITED: u32 =
    flags::DELETE | flags::ALWAYS | flags::CLOSE | flags::PRESENT | flags::IMPLICIT | flags::SELF;

impl Generator<'_> {
    /// In C++ the prelude visits the members and the bases, with the mappers that are visible here.
    fn add_members_by_type(&mut self, request: &str, item: &Item, defaults: &Lookup) {
        let here = self.site.tokens.start;
        let mut arguments =
            defaults.by_type.map_or("-1, 0".to_owned(), |number| format!("{number}, {here}"));
        for each in &defaults.visible {
            let (name, type_name, function) =
                (self.fresh("mapper"), declared_type(each), self.callee(each, MAP));
            let map = format!(
                "static void map(void *__omp_to, void *__omp_of, void *__omp_as) {{ {function}(__omp_to, __omp_of, __omp_as); }}"
            );
            code!(self, "struct {name} {{ typedef {type_name} type; {map} }};");
            arguments += &format!(", {name}");
        }
        let element = self.innermost_element(&item.first);
        let each = self.each_element(&item.first, &item.size, &element);
        let visitor = format!("{{ {}, (void *)(unsigned long)({}) }}", request, item.flags);
        let visitor =
            self.define(&format!("__omp_member_mapper<{arguments}>"), "visitor", &visitor);
        code!(self, "__omp_visit_parts({visitor}, {});", self.address(&each));
    }

    /// The body of the current `declare mapper`, for an object that is mapped with `outer` flags.
    pub(crate) fn mapper_items(&mut self, request: &str, maps: &[MapClause], outer: &str) {
        let decayed = |given| {
            format!(
                "({outer} & ({given} | ~{DIRECTIONS}u) & {}u | {given} & {INHERITED})",
                DIRECTIONS | INHERITED
            )
        };
        self.map_clauses(request, maps, decayed, |_, _, _| {})
    }

    /// Adds an item, and those of the mapper for its elements. Where they have none, it adds those of their
    /// members' mappers.
    pub(crate) fn add_with_mappers(&mut self, request: &str, item: &Item, mappers: &Mappers) {
        if mappers.own.is_empty() {
            self.add_item(request, item);
            return;
        }
        let element = self.innermost_element(&item.first);
        let has_mapper = self.is_declared_for(&mappers.own, &element);
        if let Some(name) = &mappers.name {
            self.require(&has_mapper, &format!("the mapper `{name}` is for another type"));
        }
        // The whole is allocated in one piece, and its mapper decides which parts are copied.
        let flags = format!("({has_mapper} ? {0} & ~{DIRECTIONS}u : {0})", item.flags);
        self.add_item(request, &Item { flags, ..item.clone() });
        code!(self, "if ({has_mapper})");
        self.scoped(|this| {
            let each = this.each_element(&item.first, &item.size, &element);
            this.call_mapper(request, &mappers.own, &each, &item.flags);
        });
        self.write("else");
        self.scoped(|this| this.add_members(request, item, mappers))
    }

    /// Adds the items of the default mappers of the members of an item's elements.
    pub(crate) fn add_members(&mut self, request: &str, item: &Item, mappers: &Mappers) {
        if self.source.is_cxx() {
            return self.scoped(|this| {
                this.add_members_by_type(request, item, &mappers.defaults);
            });
        }
        for path in &mappers.members {
            self.scoped(|this| {
                let element = this.innermost_element(&item.first);
                let mut part = this.each_element(&item.first, &item.size, &element);
                for (name, rank) in path {
                    let field = format!("{part}.{name}");
                    let element = this.define_type("element", &this.element_type(&field, *rank));
                    part = this.each_element(&field, &format!("sizeof({field})"), &element);
                }
                this.call_mapper(request, &mappers.defaults, &part, &item.flags);
            });
        }
    }

    /// A typedef for what is left of a value's type without its array dimensions.
    pub(crate) fn innermost_element(&mut self, value: &str) -> String {
        // A cast in an item may add dimensions that no variable has.
        const RANK_OF_CASTS: usize = 4;
        let mut element = self.define_type("element", &self.element_type(value, 0));
        for _ in
            0..if self.source.is_cxx() { 0 } else { self.unit.highest_rank().max(RANK_OF_CASTS) }
        {
            let each = crate::types::some(&element);
            let first =
                format!("*__builtin_choose_expr({}, &{each}, {each})", self.is_pointer(&each));
            element = self.define_type("element", &self.unqualified_type(&first));
        }
        element
    }

    /// Opens a loop over the elements in `size` bytes, and returns an lvalue for each.
    pub(crate) fn each_element(&mut self, first: &str, size: &str, element: &str) -> String {
        let index = self.count_to(&format!("({size}) / sizeof({element})"));
        format!("(({element} *){})[{index}]", self.raw_address(first))
    }

    /// Opens a loop, and returns its index.
    pub(crate) fn count_to(&mut self, count: &str) -> String {
        let index = self.fresh("index");
        self.open(
            &format!("for (unsigned long {index} = 0; {index} < {count}; {index}++) {{"),
            "}",
        );
        index
    }

    /// Calls the mapper for the value's type, if there is one.
    fn call_mapper(&mut self, request: &str, mappers: &Lookup, value: &str, flags: &str) {
        let arguments =
            format!("{request}, {}, (void *)(unsigned long)({flags})", self.raw_address(value));
        code!(
            self,
            "{};",
            self.call_declared(mappers, &self.unqualified_type(value), MAP, &arguments)
        );
    }
}
