//! `target`: the request on the host, and the kernel.

use warpline_abi::markers::{Marker, RARE_ATTRIBUTE};
use warpline_abi::offload::{Action, Entry};
use warpline_abi::outline::{Outline, Role};

use super::arguments::{Base, Described, Kernel};
use super::builder::{Callee, Is};
use super::clauses::Clause;
use super::map_info::MapInfo;
use super::mapping::{Needed, Request};
use super::private::Privatiser;
use super::usage::{Components, Flow, Usage};
use super::{Translated, Translator};
use crate::mlir::types::{self, LONG, POINTER, descriptor};
use crate::mlir::{Operation, Value};
use crate::source::Directive;
use crate::variables::Holding;

const IS_INITIAL_DEVICE: Callee =
    Callee { name: "omp_is_initial_device", signature: ("int", "void") };

/// A variable of a target region.
pub struct Used {
    /// Its address on the host, and what stands for that inside.
    pub address: Value,
    pub inside: Value,
    usage: Usage,
    pub sharing: Sharing,
}

pub enum Sharing {
    Mapped(MapInfo),
    OnDevice(MapInfo),
    /// With the name of its derived type.
    Private(Privatiser, Option<String>),
}

impl Used {
    /// Whether a loop's bound that reads it must be computed in the kernel.
    pub fn differs_inside(&self, translator: &Translator) -> bool {
        match &self.sharing {
            Sharing::Mapped(info)
                if !info.is_by_value && types::integer_bits(&info.ty).is_some() =>
            {
                info.name.split(['%', '(']).count() == 1
                    && (!info.is_implicit() || translator.is_on_device(info.address))
            }
            _ => false,
        }
    }
}

impl Translator<'_> {
    pub(super) fn target(&mut self, operation: Operation) -> Translated {
        if !operation.clause(Clause::InReduction).is_empty() {
            return self.unsupported("in Fortran, `target` cannot have `in_reduction`");
        }
        if !self.directive().is_concurrent || self.owner.is_main {
            return self.offload(operation);
        }
        // A kernel may call the procedure.
        let (is_gpu, is_initial) =
            (self.test(Marker::IsDevice, &[]), self.test(IS_INITIAL_DEVICE, &[]));
        let is_cpu = self.not(is_initial);
        let (mut own, is_device) = (operation.clone(), self.binary("or", is_gpu, is_cpu));
        let recent_loads = self.recent_loads.clone();
        own.regions[0] = self.names.copy(&operation.regions[0]);
        self.when(is_device, |this| this.run_in_place(own))?;
        self.recent_loads = recent_loads;
        let is_host = self.not(is_device);
        self.when(is_host, |this| this.offload(operation))
    }

    fn offload(&mut self, mut operation: Operation) -> Translated {
        self.symbols.declare_saved_in_blocks(&operation.regions[0]);
        self.correct_sharing(&mut operation)?;
        let request = self.request(&operation, Action::Target);
        let flow = self.flow(&operation.regions[0])?;
        let used = self.used_variables(&operation, &flow)?;
        self.refuse_deep_assignments(&operation, &flow, &used)?;
        let operands = self.with_current_bounds(&operation, &flow, &used, request)?;
        let operation = Operation { operands, ..operation.clone() };
        self.give_shape(&operation, &flow, &used, request)?;
        // Arrays of assumed shape and pointers may have gaps, but seldom do. Each case gets a kernel.
        match self.have_unit_strides(&used) {
            None => self.launch(operation.clone(), request, true)?,
            Some(are_dense) => {
                let mut general = operation.clone();
                general.regions[0] = self.names.copy(&operation.regions[0]);
                self.find_movable_locals(&general.regions[0]);
                let recent_loads = self.recent_loads.clone();
                self.when(are_dense, |this| this.launch(operation.clone(), request, true))?;
                self.recent_loads = recent_loads;
                let have_gaps = self.not(are_dense);
                self.when(have_gaps, |this| this.launch(general, request, false))?;
            }
        }
        self.execute(&operation, request)
    }

    fn used_variables(&self, target: &Operation, flow: &Flow) -> Translated<Vec<Used>> {
        let mut used = Vec::new();
        let mut add = |address, inside, ty: &str, sharing: &dyn Fn() -> Sharing| {
            used.push(Used { address, inside, usage: flow.usage(inside, ty), sharing: sharing() });
        };
        // Flang also maps what is private, for its privatisers to copy on the device.
        let for_private: Vec<Option<usize>> =
            target.list("private_maps").into_iter().map(|index| index.parse().ok()).collect();
        let maps = self.variables_among(target.clause(Clause::Map))?;
        for (index, (info, (_, inside))) in
            maps.iter().zip(target.bindings(Clause::Map)).enumerate()
        {
            if let Some(info) = info.as_ref().filter(|_| !for_private.contains(&Some(index))) {
                add(info.address, inside, &info.ty, &|| Sharing::Mapped(info.clone()));
            }
        }
        for (info, inside) in target.bindings(Clause::HasDeviceAddress) {
            let info = self.map_info(info)?;
            add(info.address, inside, &info.ty, &|| Sharing::OnDevice(info.clone()));
        }
        let privates = self.privatisers(target)?.into_iter().zip(target.bindings(Clause::Private));
        for (index, (privatiser, (address, inside))) in privates.enumerate() {
            let info = for_private.get(index).and_then(|&it| maps.get(it?)?.as_ref());
            let ty = info.and_then(MapInfo::data).map_or(&privatiser.ty, |data| &data.ty);
            let derived = types::name(types::element(ty)).map(str::to_owned);
            let usage = flow.usage(inside, &privatiser.ty);
            used.push(Used {
                address,
                inside,
                usage,
                sharing: Sharing::Private(privatiser, derived),
            });
        }
        Ok(used)
    }

    fn have_unit_strides(&mut self, used: &[Used]) -> Option<Value> {
        let mut all = None;
        for Used { usage, sharing, .. } in used {
            let Sharing::Mapped(info) = sharing else { continue };
            let is_known =
                info.variable.holding == Holding::Allocatable || self.is_on_device(info.address);
            let Some(size) = Described::of(info).unit_stride(usage).filter(|_| !is_known) else {
                continue;
            };
            let (address, _) = self.readable(&info.name, info.address, &info.ty);
            let [extent, stride] =
                [descriptor::extent(0), descriptor::stride(0)].map(|word| self.word(address, word));
            let (size, one) = (self.bytes(size), self.long(1));
            let (is_dense, is_short) =
                (self.compare(stride, Is::Equal, size), self.compare(extent, Is::AtMost, one));
            let holds = self.binary("or", is_dense, is_short);
            all = Some(all.map_or(holds, |all| self.binary("and", all, holds)));
        }
        all
    }

    /// Gives the request its items, its arguments and its kernel.
    fn launch(
        &mut self,
        mut target: Operation,
        request: Request,
        has_unit_strides: bool,
    ) -> Translated {
        let body = target.take_body();
        let flow = self.flow(&body)?;
        let mut used = self.used_variables(&target, &flow)?;
        let is_bound = |&(_, inside): &(Value, Value)| {
            flow.users(inside).iter().any(|it| it.is("omp.loop_nest"))
        };
        let (bounds, others): (Vec<_>, Vec<_>) =
            target.bindings(Clause::HostValues).into_iter().partition(is_bound);
        let mut sources = Vec::new();
        for variable in &mut used {
            let is_source = |value| value == variable.address;
            let reads = |&(bound, _): &(Value, _)| self.depends_on(bound, &is_source);
            if variable.differs_inside(self) && bounds.iter().any(reads) {
                sources.push((variable.address, variable.inside));
                variable.usage.any_data();
            }
        }

        let directive = self.directive_of(&target)?;
        let written = if directive.is_concurrent { "do concurrent" } else { &directive.text };
        let title =
            format!("{written}{}", if has_unit_strides { "" } else { ", for arrays with gaps" });
        let (mut kernel, parameter) = self.start_kernel(request, &title, has_unit_strides);
        let is_pointer = |(derived, index): &(String, usize)| {
            self.variables
                .components(derived)
                .get(*index)
                .is_some_and(|it| it.holding == Some(Holding::Pointer))
        };
        kernel.components = flow.components();
        kernel.pointers = kernel.components.iter().filter(|it| is_pointer(it)).cloned().collect();
        if directive.is_concurrent {
            self.pass_sole_results(&mut kernel, &target, &body, &used)?;
        }
        let mut copies = Vec::new();
        for variable in used {
            copies.extend(self.pass_variable(&mut kernel, variable, &directive)?);
        }
        for (outer, inside) in others {
            let value = self.pass_value(&mut kernel, "a clause's value", outer);
            self.alias(inside, value);
        }
        for (outer, inside) in bounds {
            let value = self.pass_bound(&mut kernel, outer, &sources);
            self.alias(inside, value);
        }
        let Kernel { mut function, number, .. } = kernel;
        function.prologue = std::mem::take(&mut function.locals);
        function.prologue.append(&mut function.blocks[0].operations);
        self.within(&mut function, |this| {
            let mut cleanups = Vec::new();
            for (privatiser, original, inside) in copies {
                let copy = this.make_copy(&privatiser, original, None, &mut cleanups)?;
                this.alias(inside, copy);
            }
            this.splice(body, &[])?;
            this.clean_up(cleanups)
        })?;
        let mut outlined = self.new_helper("target");
        outlined.attributes.extend((!has_unit_strides).then(|| (RARE_ATTRIBUTE, String::new())));
        if !self.finish(&outlined, function, &[parameter]).is_empty() {
            return Err(self.unexpected("a target region"));
        }
        let captures = self.local(POINTER);
        self.call_symbol(&outlined.symbol, &[captures], None, "");
        let description = self.ask(Outline::Region, &[number]);
        self.call(Entry::SetKernel, &[request.handle, description]);
        Ok(())
    }

    /// Starts the kernel as Clang starts a block, and gives its parameter too.
    fn start_kernel(
        &mut self,
        request: Request,
        directive: &str,
        has_unit_strides: bool,
    ) -> (Kernel, Value) {
        let (mut function, parameter, place) =
            (self.new_function(), self.names.value(POINTER), self.place());
        let number = self.symbols.number();
        let number = self.int(number);
        let captures = self.within(&mut function, |this| {
            let slot = this.local_with(parameter);
            let place = this.string(&place.to_string());
            let operands = [number, this.int(Role::Kernel as u32), this.string(directive), place];
            this.call(Outline::Body, &operands);
            this.load(POINTER, slot)
        });
        let [components, pointers] = [(); 2].map(|()| Components::new());
        (
            Kernel {
                function,
                request,
                number,
                captures,
                count: 0,
                has_unit_strides,
                components,
                pointers,
            },
            parameter,
        )
    }

    /// Gives what the kernel must still make a copy with, if anything.
    fn pass_variable(
        &mut self,
        kernel: &mut Kernel,
        variable: Used,
        directive: &Directive,
    ) -> Translated<Option<(Privatiser, Value, Value)>> {
        let Used { address, inside, mut usage, sharing } = variable;
        if let Sharing::Mapped(info) = &sharing {
            let is_whole =
                info.is_scalar() || types::array(&info.ty).is_some() && !info.is_section();
            self.note_variable(inside, &info.name, is_whole.then_some(&info.ty));
        }
        if let Sharing::Mapped(info) = &sharing
            && !info.is_by_value
            && (usage.touches_data || !info.is_implicit())
        {
            let needed =
                Needed { own: usage.components.as_ref(), pointers: Some(&kernel.pointers) };
            self.map_variable(
                kernel.request,
                info,
                if info.is_implicit() { needed } else { Needed::ALL },
            )?;
            self.map_siblings(kernel, info, &usage)?;
            if info.is_section() && !usage.reduced_as.is_empty() {
                let window = self.window(info)?.map(|end| self.pass_value(kernel, &info.name, end));
                self.windows.extend(
                    usage.reduced_as.iter().map(|&copy| (copy, (info.name.clone(), window))),
                );
            }
        }
        let received = match sharing {
            _ if !usage.is_used => self.within(&mut kernel.function, |this| this.local(LONG)),
            Sharing::Mapped(info) | Sharing::OnDevice(info) if info.is_by_value => {
                let is_implicit = info.is_implicit() && !info.name.is_empty();
                self.pass_copy(kernel, &info.name, address, &info.ty, is_implicit)
            }
            Sharing::Mapped(info) => self.pass_mapped(kernel, &info, &mut usage),
            Sharing::OnDevice(info) if info.is_indirect() => {
                self.pass_descriptor(kernel, &Described::of(&info), Base::Unchanged, &usage)
            }
            Sharing::OnDevice(info) => self.pass_address(kernel, &info.name, address, false),
            Sharing::Private(privatiser, derived) => {
                let is_implicit =
                    privatiser.is_first && !directive.makes_firstprivate(&privatiser.name);
                if is_implicit && self.is_on_device(address) {
                    self.pass_address(kernel, &privatiser.name, address, true)
                } else if types::is_string(&privatiser.ty) {
                    self.pass_string(kernel, &privatiser, address, is_implicit)
                } else {
                    let derived = derived.as_deref();
                    match self.pass_private(
                        kernel,
                        &privatiser,
                        address,
                        derived,
                        &mut usage,
                        is_implicit,
                    )? {
                        (original, true) => return Ok(Some((privatiser, original, inside))),
                        (copy, false) => copy,
                    }
                }
            }
        };
        self.alias(inside, received);
        Ok(None)
    }

    /// `sources` are the variables that the kernel must read for itself, with their addresses there.
    fn pass_bound(
        &mut self,
        kernel: &mut Kernel,
        bound: Value,
        sources: &[(Value, Value)],
    ) -> Value {
        const NAME: &str = "a loop's bound";
        let is_source = |value| sources.iter().any(|it| it.0 == value);
        let is_earlier = |value| {
            let load = self.expressions.get(&value).filter(|it| it.is("llvm.load"));
            load.is_some_and(|it| {
                is_source(self.resolve(it.operands[0])) && !self.recent_loads.contains(&value)
            })
        };
        if !self.reads_only(bound, &is_source) || self.depends_on(bound, &is_earlier) {
            return self.pass_value(kernel, NAME, bound);
        }
        // The operands are passed from the host's function, and the rest is computed in the kernel's.
        let (mut leaves, mut passed) = (Vec::new(), Vec::new());
        self.aside(|this| {
            this.recompute(bound, &is_source, &mut |_, leaf| (leaves.push(leaf), leaf).1)
        });
        for leaf in leaves {
            let inside = sources.iter().find(|it| it.0 == leaf).map(|it| it.1);
            passed.push(inside.unwrap_or_else(|| self.pass_value(kernel, NAME, leaf)));
        }
        let mut passed = passed.into_iter();
        self.within(&mut kernel.function, |this| {
            this.recompute(bound, &is_source, &mut |_, leaf| passed.next().unwrap_or(leaf))
        })
    }
}
