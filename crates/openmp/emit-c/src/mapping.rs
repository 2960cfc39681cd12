//! Turns the list items of `map`, `to` and `from` into the items of a request.

use warpline_abi::markers::{Declaration, Marker};
use warpline_abi::offload::{Entry, flags};
use warpline_omp_plan::{MapClause, MapItem, Origin};
use warpline_omp_syntax::{IteratorRange, ListItem, Step};

use crate::Generator;
use crate::types::{either_type, some};
use crate::writer::quoted;

/// Storage to map. All are code.
#[derive(Clone)]
pub struct Item {
    pub name: String,
    pub flags: String,
    /// An lvalue for the first element, or the whole object.
    pub first: String,
    pub size: String,
    pub object: String,
    pub base_pointer: String,
}

impl Generator<'_> {
    /// Opens a loop for each iterator.
    pub(crate) fn iterate(&mut self, iterators: &[IteratorRange]) {
        for IteratorRange { type_name, name, begin, end, step } in iterators {
            let type_name =
                type_name.as_ref().map_or("int".to_owned(), |name| self.code_for(&name.text));
            let begin = self.define(&type_name, "begin", &self.value(begin));
            let end = self.define(&type_name, "end", &self.value(end));
            let step = self.define("long", "step", &self.value_or(step.as_ref(), "1"));
            let head = format!(
                "for ({type_name} {name} = {begin}; {step} > 0 ? {name} < {end} : {name} > {end}; {name} += {step})"
            );
            self.open(&format!("{head} {{"), "}");
        }
    }

    /// The number of elements that the section at `index` of the item's path selects.
    fn section_length(&self, item: &ListItem, index: usize) -> Option<String> {
        let Step::Section { lower, length, stride } = &item.path[index] else { return None };
        if let Some(length) = length {
            // The operator takes only integers.
            return Some(format!("(unsigned long)({} | 0)", self.value(length)));
        }
        // A pointer with no length is an array of assumed size, of which nothing is copied.
        let array = self.code_for(&item.prefix(index));
        let (lower, stride) =
            (self.value_or(lower.as_ref(), "0"), self.value_or(stride.as_ref(), "1"));
        let rest =
            format!("(sizeof({array}) / sizeof({array}[0]) - {lower} + {stride} - 1) / {stride}");
        Some(format!("({} ? 0ul : {rest})", self.is_pointer(&array)))
    }

    /// The bytes from the start of an item's first element to the end of its last.
    pub(crate) fn extent(&self, item: &ListItem) -> String {
        let size_after = |steps: usize| format!("sizeof({})", self.code_for(&item.prefix(steps)));
        let (sections, element) = (self.sections_of(item), size_after(item.path.len()));
        match &sections[..] {
            [] => return element,
            [(index, length)] if index + 1 == item.path.len() => {
                return format!("{length} * {element}");
            }
            _ => {}
        }
        let spans: String = sections
            .iter()
            .map(|(index, length)| format!(" + ({length} - 1) * {}", size_after(index + 1)))
            .collect();
        let lengths: Vec<_> = sections.iter().map(|(_, length)| length.as_str()).collect();
        format!("({} ? {element}{spans} : 0)", lengths.join(" && "))
    }

    /// The place of each section among an item's steps, with its length.
    fn sections_of(&self, item: &ListItem) -> Vec<(usize, String)> {
        (0..item.path.len())
            .filter_map(|index| Some((index, self.section_length(item, index)?)))
            .collect()
    }

    /// A constant expression for whether an item is a section of a pointer that has no length.
    fn lacks_length(&self, item: &ListItem) -> String {
        let open = item
            .path
            .iter()
            .enumerate()
            .filter(|(_, it)| matches!(it, Step::Section { length: None, .. }));
        let tests =
            open.map(|(index, _)| self.is_pointer(&self.code_for(&item.prefix(index))) + " || ");
        format!("({}0)", tests.collect::<String>())
    }

    pub(crate) fn require_length(&mut self, item: &ListItem) {
        if item.path.iter().any(|step| matches!(step, Step::Section { length: None, .. })) {
            let message =
                format!("`{}` is a section of a pointer, so it needs a length", item.text);
            self.out.assertion(item.span, &format!("!{}", self.lacks_length(item)), &message);
        }
    }

    /// Refuses a section with gaps between its rows, where constants show that it has them.
    pub(crate) fn require_contiguous(&mut self, item: &ListItem) {
        let mut has_rows = "0".to_owned();
        for (index, step) in item.path.iter().enumerate() {
            let length = self.section_length(item, index);
            let known = |test: String| {
                format!("__builtin_choose_expr(__builtin_constant_p({test}), {test}, 0)")
            };
            if has_rows != "0" && step.is_subscript() {
                let (row, length) =
                    (self.code_for(&item.prefix(index)), length.as_deref().unwrap_or("1"));
                let is_short =
                    known(format!("{length} && {length} * sizeof({row}[0]) < sizeof({row})"));
                let message =
                    format!("`{}` is not contiguous: list whole rows, or each row", item.text);
                self.require(
                    &format!("!(({has_rows}) && {is_short} && !{})", self.is_pointer(&row)),
                    &message,
                );
            }
            has_rows.extend(length.map(|length| format!(" || {}", known(format!("{length} > 1")))));
        }
    }

    /// Adds the items of all the mapping clauses. `given` makes code of a clause's flags, and `after` gets each
    /// item and the variable that holds its base pointer.
    pub(crate) fn map_clauses(
        &mut self,
        request: &str,
        clauses: &[MapClause],
        given: impl Fn(u32) -> String,
        mut after: impl FnMut(&mut Self, &MapItem, &str),
    ) {
        for MapClause { flags, iterators, items } in clauses {
            self.scoped(|this| {
                this.iterate(iterators);
                for item in items {
                    let base_pointer = this.map_item(request, item, &given(*flags));
                    after(this, item, &base_pointer);
                }
            });
        }
    }

    /// Returns the variable that holds the address of the last pointer that the item follows.
    fn map_item(&mut self, request: &str, plan: &MapItem, given: &str) -> String {
        let (MapItem { item, mappers, .. }, mut given) = (plan, given.to_owned());
        if !plan.is_scattered {
            self.require_contiguous(item);
        }
        if plan.may_lack_length {
            given += &format!(
                " | ({} && {given} & {}u ? {}u : 0u)",
                self.lacks_length(item),
                flags::TO | flags::FROM,
                flags::PRESENT
            );
        } else {
            self.require_length(item);
        }
        let [object, base_pointer, member] = self.follow_path(request, plan);
        let mut flags = format!("({given} | {member})");
        // A constant needs no copying back, but what it points to does.
        if let Some(root) = plan.root.as_ref().filter(|_| plan.may_stay) {
            let stays = self.needs_no_copy_back(&self.named(root).code, &root.variable, mappers);
            flags = format!("({flags} & ~({stays} && !{base_pointer} ? {}u : 0u))", flags::FROM);
        }
        let (first, size) = (self.code_for(&item.first()), self.extent(item));
        let mapped = Item {
            name: quoted(&item.text),
            flags,
            first,
            size,
            object,
            base_pointer: base_pointer.clone(),
        };
        if plan.may_be_class {
            self.declare_virtual_table(&mapped.first);
        }
        if plan.is_scattered {
            self.add_scattered(request, plan, mapped.clone());
        } else if plan.is_mappers_object {
            self.add_item(request, &mapped);
            self.add_members(request, &mapped, mappers);
        } else {
            self.add_with_mappers(request, &mapped, mappers);
        }
        if plan.has_captures {
            let Item { name, first, size, .. } = &mapped;
            let (element, address) = (self.element_type(first, 0), self.raw_address(first));
            code!(
                self,
                "if (__is_class({element})) __omp_attach_each({request}, {name}, ({element} *){address}, {size});"
            );
        }
        base_pointer
    }

    fn add_scattered(
        &mut self,
        request: &str,
        MapItem { item, mappers, .. }: &MapItem,
        mut mapped: Item,
    ) {
        let repeat = |(index, length): (usize, String)| {
            let Step::Section { stride, .. } = &item.path[index] else {
                unreachable!("it has a length")
            };
            (
                length,
                format!(
                    "{} * sizeof({})",
                    self.value_or(stride.as_ref(), "1"),
                    self.code_for(&item.prefix(index + 1))
                ),
            )
        };
        let repeats: Vec<_> = self.sections_of(item).into_iter().map(repeat).collect();
        mapped.size = format!("sizeof({})", mapped.first);
        if mappers.own.is_empty() {
            self.add_item(request, &mapped);
            repeats.iter().for_each(|(length, stride)| {
                statement!(self, Entry::Repeat, request, length, stride)
            });
            return;
        }
        self.scoped(|this| {
            let mut address = format!("(char *){}", this.raw_address(&mapped.first));
            for (length, stride) in &repeats {
                address += &format!(" + {} * {stride}", this.count_to(length));
            }
            mapped.first = format!("(*(__typeof__({}) *)({address}))", mapped.first);
            this.add_with_mappers(request, &mapped, mappers)
        })
    }

    /// Walks from an item's base to its storage. Returns the variables that hold its `object`, its
    /// `base_pointer` and its `MEMBER` flag.
    fn follow_path(&mut self, request: &str, plan: &MapItem) -> [String; 3] {
        let (item, root_steps, origin) = (&plan.item, plan.item.root_steps(), plan.origin);
        let root = self.code_for(&item.prefix(root_steps));
        let own = self.raw_address(&root);
        let (is_in_this, start) = match origin {
            Origin::Value => ("0".to_owned(), "0".to_owned()),
            Origin::Object | Origin::Referent => ("0".to_owned(), own),
            Origin::This => ("1".to_owned(), "(void *)this".to_owned()),
            Origin::ThisOrObject => {
                let test = format!("((unsigned long){own} - (unsigned long)this < sizeof *this)");
                (test.clone(), format!("{test} ? (void *)this : {own}"))
            }
        };
        let object = self.define("void *", "object", &start);
        let slot = if origin == Origin::Referent {
            self.place_of_reference(&root)
        } else {
            "0".to_owned()
        };
        let base_pointer = self.define("void *", "base_pointer", &slot);
        let member =
            self.define("unsigned", "member", &format!("{is_in_this} ? {} : 0", flags::MEMBER));
        let add_pointer = |this: &mut Self, name: &str, pointer: &str| {
            let Some(given) = plan.pointers else { return };
            let base_pointer = if given & flags::IMPLICIT != 0 { &base_pointer } else { "0" };
            let [first, size, object, base_pointer] =
                [pointer, "sizeof(void *)", &object, base_pointer].map(str::to_owned);
            this.add_item(
                request,
                &Item {
                    name: quoted(name),
                    flags: format!("({given} | {member})"),
                    first,
                    size,
                    object,
                    base_pointer,
                },
            );
        };
        let mut has_section = false;
        for (index, step) in item.path.iter().enumerate().skip(root_steps) {
            let so_far = self.code_for(&item.prefix(index));
            if !matches!(step, Step::Member(_)) {
                let is_pointer = self.is_pointer(&so_far);
                if matches!(step, Step::Section { .. }) || has_section {
                    let is_array = if self.source.is_cxx() {
                        format!("!__is_class(__typeof__({so_far}))")
                    } else {
                        "1".into()
                    };
                    let (test, message) = match has_section {
                        true => (
                            format!("!{is_pointer} && {is_array}"),
                            "is not contiguous, since it goes through pointers: map each row",
                        ),
                        false => (is_array, "is a section of neither an array nor a pointer"),
                    };
                    self.require(&test, &format!("`{}` {message}", item.text));
                }
                let pointee = if matches!(step, Step::Index(_)) {
                    self.raw_address(&format!("{so_far}[0]"))
                } else {
                    format!("(void *)&*{so_far}")
                };
                if index == 0 && origin == Origin::Value {
                    code!(self, "{object} = {pointee};");
                } else {
                    code!(self, "if ({is_pointer}) {{");
                    // A kernel reaches the item through this pointer, so the pointer must be there too.
                    if index > root_steps || origin != Origin::Object {
                        add_pointer(self, &item.prefix(index), &so_far);
                    }
                    code!(
                        self,
                        "{object} = {pointee}; {base_pointer} = {}; {member} = 0; }}",
                        self.raw_address(&so_far)
                    );
                }
            }
            if let Step::Member(name) | Step::Arrow(name) = step {
                code!(self, "{member} = {};", flags::MEMBER);
                if self.source.is_cxx() && !has_section {
                    let owner = if matches!(step, Step::Member(_)) {
                        so_far
                    } else {
                        format!("(*{so_far})")
                    };
                    let path = item.prefix(index + 1);
                    let place = self.open_if_reference(&path, &owner, name);
                    add_pointer(self, &path, &format!("*{place}"));
                    code!(
                        self,
                        "{object} = {}; {base_pointer} = {place}; {member} = 0; }}",
                        self.raw_address(&self.code_for(&path))
                    );
                }
            }
            has_section |= matches!(step, Step::Section { .. });
        }
        [object, base_pointer, member]
    }

    /// A member that is a reference is followed as a pointer is. This opens a brace for that case, and
    /// returns the variable that points to the word which holds the reference.
    fn open_if_reference(&mut self, path: &str, owner: &str, name: &str) -> String {
        let name = name.rsplit("::").next().unwrap_or(name);
        let (referent, other) = (self.code_for(path), self.fresh("other"));
        let is_reference = format!("__is_reference(decltype({referent}))");
        // Not every member has an offset, so for the others that is asked of another class.
        let class = either_type(&is_reference, owner, &some(&other));
        code!(self, "struct {other} {{ char {name}; }}; if ({is_reference}) {{");
        let place =
            format!("(char *){} + __builtin_offsetof({class}, {name})", self.raw_address(owner));
        self.define("char *", "place", &place)
    }

    /// Lets the device make virtual calls on a mapped object, which holds the host's virtual table.
    pub(crate) fn declare_virtual_table(&mut self, object: &str) {
        if self.source.is_cxx() && self.options.has_type_info {
            let class = self.element_type(object, 0);
            let declaration = call!(
                Marker::Declare,
                Declaration::VirtualTable as u32,
                format!("(void *)&typeid({class})"),
                0
            );
            // No trait tells of virtual bases, whose offsets are in the table too.
            code!(
                self,
                "if (__is_class({class}) && !__is_trivially_copyable({class})) {declaration};"
            );
        }
    }

    pub(crate) fn add_item(&mut self, request: &str, item: &Item) {
        let Item { name, flags, first, size, object, base_pointer } = item;
        statement!(
            self,
            Entry::Item,
            request,
            name,
            flags,
            self.raw_address(first),
            size,
            object,
            base_pointer
        );
    }
}
