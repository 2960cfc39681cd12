//! Finds what a target region does with each of its variables, which decides how little of one it can
//! be given. Whatever cannot be followed counts as any use.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::builder::DYNAMIC_INDEX;
use super::clauses::Clause;
use super::temporaries::is_temporary;
use super::{Translated, Translator};
use crate::mlir::types::{self, descriptor};
use crate::mlir::{self, Operation, Region, Value, text};

/// Flang copies a descriptor fewer times than this on the way to a use.
const DEEPEST_COPY: usize = 8;

/// A region's operations by the values that they use and define.
pub struct Flow<'r> {
    users: HashMap<Value, Vec<&'r Operation>>,
    pub definitions: HashMap<Value, &'r Operation>,
    /// The operands of `private` clauses whose copies need no more than their shape, if that.
    molds: HashMap<(*const Operation, Value), Mold>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mold {
    Unused,
    Shape,
}

/// Each is the name of a derived type, and an index among its fields.
pub type Components = BTreeSet<(String, usize)>;

pub struct Usage {
    pub is_used: bool,

    /// Whether the values of the variable, or of what it describes, are read or written.
    pub touches_data: bool,
    /// The components that are used of a derived type, or `None` for all.
    pub components: Option<Components>,
    /// For each part of a structure that the region itself names, the components that lead to it.
    pub paths: BTreeSet<Vec<(String, usize)>>,
    /// The words of a descriptor that are read, or `None` for all.
    words: Option<BTreeSet<u64>>,
    pub may_write_descriptor: bool,
    /// Whether the address of its dynamic type's description is more than compared.
    pub follows_type: bool,
    /// What stands for it inside each construct that reduces it.
    pub reduced_as: Vec<Value>,
    seen: HashSet<Value>,
}

impl Usage {
    pub fn reads(&self, word: u64) -> bool {
        self.words.as_ref().is_none_or(|words| words.contains(&word))
    }

    pub fn any_data(&mut self) {
        (self.is_used, self.touches_data, self.components) = (true, true, None);
    }

    pub fn anything(&mut self) {
        self.any_data();
        (self.words, self.follows_type) = (None, true);
    }
}

impl Translator<'_> {
    pub(super) fn flow<'r>(&self, region: &'r Region) -> Translated<Flow<'r>> {
        let mut flow =
            Flow { users: HashMap::new(), definitions: HashMap::new(), molds: HashMap::new() };
        for operation in mlir::all_operations(region).into_iter().filter(|it| !it.is_for_debugger())
        {
            operation
                .operands
                .iter()
                .for_each(|&it| flow.users.entry(it).or_default().push(operation));
            flow.definitions.extend(operation.results.iter().map(|&it| (it, operation)));
            if !operation.name.starts_with("omp.") {
                continue;
            }
            for (privatiser, &original) in
                self.privatisers(operation)?.iter().zip(operation.clause(Clause::Private))
            {
                let is_once = operation.operands.iter().filter(|&&it| it == original).count() == 1;
                if privatiser.needs_only_shape() && is_once {
                    let mold =
                        if privatiser.initialise.is_empty() { Mold::Unused } else { Mold::Shape };
                    flow.molds.insert((operation, original), mold);
                }
            }
        }
        Ok(flow)
    }
}

impl<'r> Flow<'r> {
    pub fn users(&self, value: Value) -> &[&'r Operation] {
        self.users.get(&value).map_or(&[], |users| users)
    }

    /// `ty` is the type of what lies at `address`.
    pub fn usage(&self, address: Value, ty: &str) -> Usage {
        let is_use = |user: &&Operation| self.mold(user, address) != Some(Mold::Unused);
        let mut usage = Usage {
            is_used: self.users(address).iter().any(is_use),

            touches_data: false,
            components: Some(BTreeSet::new()),
            paths: BTreeSet::new(),
            words: Some(BTreeSet::new()),
            may_write_descriptor: false,
            follows_type: false,
            reduced_as: Vec::new(),
            seen: HashSet::new(),
        };
        match descriptor::rank(ty) {
            Some(_) => self.follow_descriptor(address, true, &mut usage),
            None => self.follow_data(address, &mut usage),
        }
        usage
    }

    fn mold(&self, user: &Operation, value: Value) -> Option<Mold> {
        self.molds.get(&(user as *const Operation, value)).copied()
    }

    pub fn is_temporary(&self, address: Value) -> bool {
        self.definitions.get(&address).is_some_and(|it| is_temporary(it))
    }

    /// What is first copied or stored to an address.
    pub fn filling(&self, address: Value) -> Option<Value> {
        self.users(address).iter().find_map(|user| match user.operands[..] {
            [to, from, _] if user.is("llvm.intr.memcpy") && to == address => Some(from),
            [value, to] if user.is("llvm.store") && to == address => Some(value),
            _ => None,
        })
    }

    /// The operations that put together the value of a temporary descriptor.
    pub fn insertions(&self, descriptor: Value) -> Vec<&'r Operation> {
        let made = |value: &Value| {
            self.definitions.get(value).copied().filter(|it| it.is("llvm.insertvalue"))
        };
        let mut fillings =
            std::iter::successors(Some(descriptor), |&it| self.filling(it)).take(DEEPEST_COPY);
        std::iter::successors(fillings.find_map(|it| made(&it)), |it| made(&it.operands[0]))
            .collect()
    }

    /// The address that a temporary descriptor is given for its data.
    pub fn base_of(&self, descriptor: Value) -> Option<Value> {
        self.insertions(descriptor)
            .iter()
            .find(|it| it.list("position") == ["0"])
            .map(|it| it.operands[1])
    }

    /// The variable from which an address is reached, through components, elements and descriptors.
    pub fn origin(&self, address: Value) -> Value {
        self.origins(address).last().unwrap_or(address)
    }

    /// The address, and each on the way back to that.
    pub fn origins(&self, address: Value) -> impl Iterator<Item = Value> {
        let earlier = |&address: &Value| match self.definitions.get(&address)? {
            step if step.is("llvm.getelementptr") || step.is("llvm.load") => Some(step.operands[0]),
            local if is_temporary(local) => self.base_of(address).or_else(|| self.filling(address)),
            _ => None,
        };
        std::iter::successors(Some(address), earlier).take(self.definitions.len() + 1)
    }

    /// Whether an operation only compares an address, as with null.
    fn only_compares(&self, user: &Operation) -> bool {
        user.is("llvm.icmp")
            || user.is("llvm.ptrtoint")
                && self.users(user.results[0]).iter().all(|it| it.is("llvm.icmp"))
    }

    /// The indices of a `getelementptr`, of which `None` is no constant.
    fn indices(&self, step: &Operation) -> Vec<Option<i64>> {
        let mut operands = step.operands.iter().skip(1);
        let index = |given| match text::number(given)? {
            DYNAMIC_INDEX => self.definitions.get(operands.next()?)?.number("value"),
            constant => Some(constant),
        };
        step.list("rawConstantIndices").into_iter().map(index).collect()
    }

    /// The word of a descriptor that a `getelementptr` selects.
    pub fn word(&self, step: &Operation) -> Option<u64> {
        let indices = self.indices(step).into_iter().collect::<Option<Vec<_>>>()?;
        Some(types::offset_within(step.property("elem_type")?, indices.strip_prefix(&[0])?)? / 8)
    }

    /// The components through which a `getelementptr` leads, outermost first.
    pub fn selected(&self, step: &Operation) -> Vec<(String, usize)> {
        let (mut ty, mut path) = (step.property("elem_type").unwrap_or_default(), Vec::new());
        for index in self.indices(step).into_iter().skip(1) {
            let index = index.unwrap_or(0) as usize;
            path.extend(types::name(ty).map(|name| (name.to_owned(), index)));
            let field = || types::fields(ty)?.get(index).copied();
            ty = types::array(ty).map(|(_, element)| element).or_else(field).unwrap_or_default();
        }
        path
    }

    /// All that the region names, of any variable.
    pub fn components(&self) -> Components {
        let steps = self.definitions.values().filter(|it| it.is("llvm.getelementptr"));
        steps.flat_map(|step| self.selected(step)).collect()
    }

    /// The descriptor is the variable's own, or else a temporary copy.
    fn follow_descriptor(&self, address: Value, is_own: bool, usage: &mut Usage) {
        if !usage.seen.insert(address) {
            return;
        }
        for &user in self.users(address) {
            let is_filled = user.is("llvm.store") && user.operands[0] != address
                || user.is("llvm.intr.memcpy") && user.operands[0] == address;
            match &*user.name {
                _ if self.only_compares(user) || is_filled && !is_own => {}
                _ if self.mold(user, address).is_some() => usage.words = None,
                "llvm.getelementptr"
                    if self.users(user.results[0]).iter().all(|it| it.is("llvm.load")) =>
                {
                    self.follow_field(user, usage);
                }
                "llvm.intr.memcpy" if !is_filled && self.is_temporary(user.operands[0]) => {
                    self.follow_descriptor(user.operands[0], false, usage);
                }
                name => {
                    let only_reads =
                        name == "llvm.load" || name == "llvm.intr.memcpy" && !is_filled;
                    let is_clause = name.starts_with("omp.") && !name.starts_with("omp.atomic");
                    usage.may_write_descriptor |= is_own && !only_reads && !is_clause;
                    usage.anything();
                    let reductions =
                        if is_clause { user.bindings(Clause::Reduction) } else { Vec::new() };
                    for (_, copy) in reductions.into_iter().filter(|it| it.0 == address) {
                        usage.reduced_as.push(copy);
                        self.follow_descriptor(copy, false, usage);
                    }
                }
            }
        }
    }

    fn follow_field(&self, step: &Operation, usage: &mut Usage) {
        let Some(word) = self.word(step) else { return usage.anything() };
        let ty = step.property("elem_type").unwrap_or_default();
        usage.words.iter_mut().for_each(|words| _ = words.insert(word));
        for load in self.users(step.results[0]) {
            if word == descriptor::BASE {
                self.follow_data(load.results[0], usage);
            } else if Some(word) == descriptor::rank(ty).map(descriptor::dynamic_type) {
                usage.follows_type |=
                    self.users(load.results[0]).iter().any(|it| !self.only_compares(it));
            }
        }
    }

    fn follow_data(&self, address: Value, usage: &mut Usage) {
        for &user in self.users(address) {
            match &*user.name {
                _ if self.only_compares(user) || self.mold(user, address).is_some() => {}
                "llvm.getelementptr" => {
                    usage.touches_data = true;
                    self.follow_path(user, Vec::new(), usage);
                    match self.selected(user).into_iter().next() {
                        Some(component) => usage
                            .components
                            .iter_mut()
                            .for_each(|all| _ = all.insert(component.clone())),
                        None if self.indices(user).len() == 1 => {
                            self.follow_data(user.results[0], usage)
                        }
                        None => usage.any_data(),
                    }
                }
                "llvm.insertvalue" => self.follow_new_descriptor(user.results[0], usage),
                _ => usage.any_data(),
            }
        }
    }

    fn follow_path(&self, step: &Operation, mut path: Vec<(String, usize)>, usage: &mut Usage) {
        let selected = self.selected(step);
        if selected.is_empty() {
            return;
        }
        path.extend(selected);
        for &next in self.users(step.results[0]).iter().filter(|it| it.is("llvm.getelementptr")) {
            self.follow_path(next, path.clone(), usage);
        }
        usage.paths.insert(path);
    }

    /// A descriptor that is being put together.
    fn follow_new_descriptor(&self, value: Value, usage: &mut Usage) {
        for &user in self.users(value) {
            match &*user.name {
                "llvm.insertvalue" => self.follow_new_descriptor(user.results[0], usage),
                "llvm.store" if self.is_temporary(user.operands[1]) => {
                    // Its words are not those of the variable's own descriptor.
                    let words = usage.words.take();
                    self.follow_descriptor(user.operands[1], false, usage);
                    usage.words = words;
                }
                _ => usage.any_data(),
            }
        }
    }

    /// Whether nothing but loads and clauses use a scalar.
    pub fn is_only_read(&self, address: Value) -> bool {
        let is_copied = |it: &Operation| it.clause(Clause::Private).contains(&address);
        self.users(address).iter().all(|it| it.is("llvm.load") || is_copied(it))
    }
}
