//! Private copies, made by Flang's privatisers.

use warpline_abi::markers::Marker;
use warpline_abi::outline::Outline;

use super::builder::{Callee, Is};
use super::clauses::Clause;
use super::{Translated, Translator};
use crate::mlir::types::{self, BYTE, POINTER};
use crate::mlir::{self, Operation, Region, Value};
use crate::variables::{Holding, Variable};

const MALLOC: Callee = Callee { name: "malloc", signature: ("void *", "long size") };
pub const FREE: Callee = Callee { name: "free", signature: ("void", "void *memory") };
const INITIALISE: &str = "_FortranAInitialize";
const CLONE: Callee = Callee {
    name: "_FortranAInitializeClone",
    signature: ("void", "void *copy, void *original, const char *file, int line"),
};

/// A host thread's larger arrays are on the heap. A device has stacks that grow.
const MOST_STACK_BYTES: u64 = 32 << 10;
/// The handles of the predefined allocators end here.
const LAST_PREDEFINED_ALLOCATOR: i64 = 8;

/// An `omp.private`, for one list item.
pub struct Privatiser {
    /// The variable's.
    pub name: String,
    /// Of the scope that declares it, as it starts the variable's symbol.
    pub scope: String,
    pub variable: Variable,
    pub ty: String,
    pub is_first: bool,
    pub initialise: Region,
    copy: Region,
    release: Region,
}

/// What to do when a copy ends.
pub enum Cleanup {
    Run(Region, Value),
    /// `heap` is null if the array was on the stack.
    Array {
        heap: Value,
        stack: Value,
    },
}

/// Storage that stands in for that which a template takes from `malloc`.
pub struct Allocated {
    pub cleanup: Option<Cleanup>,
    /// In bytes, if it is a constant.
    pub size: Option<u64>,
}

impl Privatiser {
    pub fn is_scalar(&self) -> bool {
        types::fields(&self.ty)
            .is_none_or(|parts| types::name(&self.ty).is_none() && parts.len() == 2)
            && types::array(&self.ty).is_none()
    }

    /// Whether it is given as a descriptor that is a temporary.
    pub fn is_array(&self) -> bool {
        self.variable.holding == Holding::Array && types::descriptor::rank(&self.ty).is_some()
    }

    /// Whether a copy is no more than storage with the original's shape.
    pub fn needs_only_shape(&self) -> bool {
        let calls = mlir::operations(&self.initialise).filter(|it| it.is("llvm.call"));
        !self.is_first && calls.into_iter().all(|call| call.calls(MALLOC.name))
    }
}

/// Whether a template takes one block from `malloc`, and its end only frees that.
pub fn is_one_allocation(initialise: &Region, release: &Region) -> bool {
    mlir::operations(initialise).filter(|it| it.calls(MALLOC.name)).count() == 1
        && mlir::operations(release).all(|it| !it.is("llvm.call") || it.calls(FREE.name))
}

impl Translator<'_> {
    pub(super) fn privatisers(&self, operation: &Operation) -> Translated<Vec<Privatiser>> {
        let privatiser = |symbol: &str| {
            let template = self.template(symbol)?;
            let is_first = template.choice("data_sharing_type") == Some("firstprivate");
            let symbol = template.string("sym_name").unwrap_or_default();
            let infix = if is_first { "_firstprivate_" } else { "_private_" };
            let (scoped, described) = symbol.rsplit_once(infix).unwrap_or_default();
            let ty = template.property("type").unwrap_or_default().to_owned();
            let regions = template.regions.try_into().map_err(|_| self.unexpected("`private`"));
            let [initialise, copy, release]: [Region; 3] = regions?;
            let name = scoped.rsplit(char::is_uppercase).next().unwrap_or_default().to_owned();
            let scope = scoped.rsplit_once('E').unwrap_or_default().0.to_owned();
            let variable = Variable::of_privatiser(described);
            Ok(Privatiser { name, scope, variable, ty, is_first, initialise, copy, release })
        };
        operation.list("private_syms").into_iter().map(privatiser).collect()
    }

    /// Copies take ordinary memory, which is all that the host's predefined allocators give.
    pub(super) fn check_allocators(&self, operation: &Operation) -> Translated {
        let is_predefined =
            |&it: &Value| self.as_integer(it).is_some_and(|it| it <= LAST_PREDEFINED_ALLOCATOR);
        match operation.clause(Clause::Allocator).iter().all(is_predefined) {
            true => Ok(()),
            false => {
                self.unsupported("in Fortran, an `allocate` clause needs a predefined allocator")
            }
        }
    }

    /// Makes the copies of a construct's `private` and `firstprivate` clauses.
    pub(super) fn privatise(&mut self, operation: &Operation) -> Translated<Vec<Cleanup>> {
        let mut cleanups = Vec::new();
        let bindings = operation.bindings(Clause::Private);
        for (privatiser, (original, inside)) in self.privatisers(operation)?.iter().zip(bindings) {
            let copy = self.make_copy(privatiser, original, None, &mut cleanups)?;
            self.alias(inside, copy);
        }
        Ok(cleanups)
    }

    /// A copy with a `storage` outlives the current function.
    pub(super) fn make_copy(
        &mut self,
        privatiser: &Privatiser,
        original: Value,
        storage: Option<Value>,
        cleanups: &mut Vec<Cleanup>,
    ) -> Translated<Value> {
        let Privatiser { name, ty, initialise, copy: assign, release, .. } = privatiser;
        // Only a task makes copies that no clause asks for.
        let is_listed = storage.is_none() || self.directive().makes_firstprivate(name);
        let mut copy = match storage {
            _ if &*self.type_of(original) != POINTER => self.zero(ty),
            Some(storage) => storage,
            None => {
                let local = self.local(ty);
                self.name_local(local, name);
                local
            }
        };
        let is_array = privatiser.is_array();
        let (mut cleanup, mut original, mut given) = (None, original, original);
        let may_be_absent = self.variables.may_be_absent(name);
        if may_be_absent && &*self.type_of(original) == POINTER && !initialise.is_empty() {
            if is_array {
                original = self.array_if_present(original, ty);
            }
            given = self.or_blank(original, ty).0;
        }
        if storage.is_none() && is_array && is_one_allocation(initialise, release) {
            let (yielded, allocated) =
                self.instantiate_on_stack(initialise, [given, copy], name)?;
            (copy, cleanup) = (yielded, Some(allocated.cleanup));
        } else if let [yielded] = self.instantiate(initialise, &[given, copy])?[..] {
            copy = yielded;
        }
        self.allocate_components(privatiser, given, copy)?;
        if may_be_absent {
            let is_present = self.is_present(original);
            self.refuse_absent_result(name, is_present)?;
            self.when(is_present, |this| this.instantiate(assign, &[original, copy]).map(drop))?;
            cleanup = cleanup.or_else(|| Some(Some(Cleanup::Run(release.clone(), copy))));
            copy = self.absent_unless(is_present, copy);
        } else if let [yielded] = self.instantiate(assign, &[original, copy])?[..] {
            copy = yielded;
        }
        let is_in_memory = &*self.type_of(original) == POINTER && !may_be_absent;
        if privatiser.is_first && privatiser.is_scalar() && is_in_memory {
            let (name, size) = (self.string(name), self.bytes(types::size(ty)));
            let is_listed = self.int(is_listed.into());
            self.call(Outline::FirstPrivate, &[copy, original, name, size, is_listed]);
        }
        cleanups.extend(cleanup.unwrap_or_else(|| Some(Cleanup::Run(release.clone(), copy))));
        self.originals.insert(self.resolve(copy), original);
        if privatiser.is_first {
            self.first_values.insert(self.resolve(copy), (name.clone(), assign.clone()));
        }
        Ok(copy)
    }

    /// A `private` copy's components are allocated where the original's are. Flang sees to that, unless they all lie
    /// in components that are arrays.
    fn allocate_components(
        &mut self,
        privatiser: &Privatiser,
        original: Value,
        copy: Value,
    ) -> Translated {
        let calls = |name| mlir::operations(&privatiser.initialise).any(|it| it.calls(name));
        let types =
            mlir::operations(&privatiser.initialise).filter_map(|it| it.string("global_name"));
        let mut types = types.map(|symbol| symbol.replace("EXdtX", "T"));
        if privatiser.is_first
            || !calls(INITIALISE)
            || calls(CLONE.name)
            || !types.any(|it| self.variables.has_deep_parts(&it, &|_| false))
        {
            return Ok(());
        }
        let mut described = [copy, original];
        if types::descriptor::rank(&privatiser.ty).is_none() {
            let last = mlir::operations(&self.function.blocks).rfind(|it| it.calls(INITIALISE));
            described[0] = last.ok_or_else(|| self.unexpected("a private copy"))?.operands[0];
            let ty = types::descriptor::of(0, true);
            described[1] = self.local(&ty);
            self.copy(described[1], described[0], types::size(&ty));
            self.store(original, described[1]);
        }
        let data = self.load(POINTER, described[0]);
        let (exists, place) = (self.is_not_zero(data), self.place());
        let operands = [described[0], described[1], self.string(&place.file), self.int(place.line)];
        self.when(exists, |this| Ok(_ = this.call(CLONE, &operands)))
    }

    /// Instantiates a region for which [`is_one_allocation`] holds, with the stack for the heap.
    pub(super) fn instantiate_on_stack(
        &mut self,
        region: &Region,
        arguments: [Value; 2],
        name: &str,
    ) -> Translated<(Value, Allocated)> {
        let first = self.function.blocks.len() - 1;
        let known = self.function.blocks[first].operations.len();
        let yielded = self.instantiate(region, &arguments)?;
        let written =
            self.function.blocks.iter().enumerate().skip(first).flat_map(|(at, block)| {
                let operations = block.operations.iter().enumerate();
                operations.skip(if at == first { known } else { 0 }).map(move |it| (at, it))
            });
        let found = written.into_iter().find(|(_, (_, it))| it.calls(MALLOC.name));
        let (Some((block, (index, call))), &[yielded]) = (found, &yielded[..]) else {
            return Err(self.unexpected("an array's private copy"));
        };
        let (memory, bytes) = (call.results[0], call.operands[0]);
        let ty =
            call.attribute("in_type").filter(|ty| !ty.contains('?') && !ty.contains("!fir.type"));
        let ty = ty.map(|ty| self.variables.in_llvm(ty));
        let size = ty.as_deref().map(types::size);
        if let Some(ty) = ty.filter(|_| size <= Some(MOST_STACK_BYTES)) {
            self.function.blocks[block].operations.remove(index);
            let local = self.local(&ty);
            self.name_local(local, name);
            self.alias(memory, local);
            return Ok((yielded, Allocated { cleanup: None, size }));
        }
        // The call may lie in a branch, so the rest of the function is put back after its stand-in.
        let later_blocks = self.function.blocks.split_off(block + 1);
        let later = self.function.blocks[block].operations.split_off(index);
        let (heap, stack) = (self.local(POINTER), self.names.value(POINTER));
        let (_, start) = self.aside(|this| {
            let (null, saved) = (this.null(), this.compute("intr.stacksave", &[], "", POINTER));
            this.store(null, heap);
            this.alias(stack, saved);
        });
        self.allocate(memory, bytes, heap, name);
        later.into_iter().skip(1).for_each(|operation| self.push(operation));
        self.function.blocks.extend(later_blocks);
        self.function.blocks[first].operations.splice(known..known, start);
        Ok((yielded, Allocated { cleanup: Some(Cleanup::Array { heap, stack }), size }))
    }

    /// Defines `memory`, and stores it in `heap` if it must be freed.
    fn allocate(&mut self, memory: Value, bytes: Value, heap: Value, name: &str) {
        let (is_device, most) = (self.test(Marker::IsDevice, &[]), self.bytes(MOST_STACK_BYTES));
        let is_small = self.compare(bytes, Is::AtMost, most);
        let is_on_stack = self.binary("or", is_device, is_small);
        let [on_stack, done] = [(); 2].map(|()| self.names.label());
        self.jump_if(is_on_stack, on_stack);
        let allocated = self.ask(MALLOC, &[bytes]);
        self.store(allocated, heap);
        self.jump(done, &[allocated]);
        self.start_block(on_stack, Vec::new());
        let properties = format!("alignment = 16 : i64, elem_type = {BYTE}");
        let local = self.compute("alloca", &[bytes], &properties, POINTER);
        self.name_local(local, name);
        self.jump(done, &[local]);
        self.start_block(done, vec![memory]);
    }

    pub(super) fn clean_up(&mut self, cleanups: Vec<Cleanup>) -> Translated {
        for cleanup in cleanups.into_iter().rev() {
            match cleanup {
                Cleanup::Run(region, copy) => _ = self.instantiate(&region, &[copy])?,
                Cleanup::Array { heap, stack } => {
                    let memory = self.load(POINTER, heap);
                    let is_on_heap = self.is_not_zero(memory);
                    self.when(is_on_heap, |this| Ok(_ = this.call(FREE, &[memory])))?;
                    self.perform("intr.stackrestore", &[stack], "");
                }
            }
        }
        Ok(())
    }
}
