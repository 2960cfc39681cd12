//! A target region's kernel, and the code by which each variable that it uses reaches it.

use std::collections::HashMap;

use warpline_abi::markers::Marker;
use warpline_abi::offload::{self, Entry, flags};
use warpline_abi::outline::{Outline, Role};
use warpline_c_facts::{Shape, Storage, Variable, VariableId};
use warpline_omp_plan::{Argument, DIRECTIONS, Kernel, Passing, PerInstance, Places, Target};
use warpline_omp_syntax::{DeviceType, DirectiveKind};

use crate::Generator;
use crate::conditions::{Asking, by_category, is_device, places_code};
use crate::mapping::Item;
use crate::names::Named;
use crate::writer::quoted;

/// The widest scalar that travels as a kernel parameter.
const WIDEST_VALUE: u32 = 8;

/// One parameter of the kernel. All but the name are code, and the flags are constant expressions.
pub struct Parameter {
    pub name: String,
    pub flags: String,
    /// The flags that give each team a copy of its own, which serve where the teams cannot tell.
    pub flags_apart: String,
    pub address: String,
    pub size: String,
    pub is_pack: bool,
}

impl Parameter {
    pub fn plain(name: &str, flags: u32, address: String, size: String) -> Self {
        let (name, flags) = (name.to_owned(), flags.to_string());
        Parameter { name, flags_apart: flags.clone(), flags, address, size, is_pack: false }
    }

    /// For a variable that the generated code declared.
    fn generated(purpose: &str, passing: offload::Passing, name: &str) -> Self {
        Self::plain(purpose, passing.flags(), format!("(void *)&{name}"), format!("sizeof({name})"))
    }
}

impl<'a> Generator<'a> {
    /// `values` are the `int`s that the host has evaluated for the kernel. In C++, `owned` is the
    /// list that keeps its firstprivate objects.
    pub(crate) fn kernel(
        &mut self,
        target: &'a Target,
        request: &str,
        values: &[String],
        owned: &str,
    ) {
        let (kernel, block) = (&target.kernel, self.number());
        // For each variable with mapped parts: whether one of them lies in the variable itself.
        let in_part = kernel
            .arguments
            .iter()
            .filter(|it| it.listing.is_mapped_in_part)
            .filter_map(|it| it.subject.id);
        let has_direct_part: HashMap<VariableId, String> =
            in_part.map(|id| (id, self.define("int", "has_direct_part", "0"))).collect();
        self.map_clauses(
            request,
            &kernel.maps,
            |given| given.to_string(),
            |this, item, base_pointer| {
                if let Some(flag) =
                    item.root.as_ref().and_then(|root| has_direct_part.get(&root.id?))
                {
                    code!(this, "{flag} |= !{base_pointer};");
                }
            },
        );
        for subject in &kernel.linked {
            let named = self.reachable(subject);
            self.add_item(
                request,
                &self.whole(&named, &(DIRECTIONS | flags::IMPLICIT).to_string()),
            );
        }
        self.enter(DirectiveKind::Target);
        let restrict = self.restrict_flag(kernel);
        let (packs, variables): (Vec<_>, Vec<_>) =
            kernel.arguments.iter().partition(|it| it.subject.variable.is_pack);
        let mut parameters = Vec::new();
        for argument in variables {
            let is_used = call!(Outline::IsUsed, block, parameters.len());
            let named = self.reachable(&argument.subject);
            let [flags, flags_apart] = [kernel.has_teams, false]
                .map(|is_one_copy| self.flags(&named, argument, is_one_copy, &restrict));
            let (flags, flags_apart) =
                (self.define_constant(&flags), self.define_constant(&flags_apart));
            let named = self.own_copy(named, argument, owned, &is_used);
            code!(self, "if ({is_used}) {{");
            self.map_implicitly(
                request,
                &named,
                argument,
                &flags,
                named.id.and_then(|id| has_direct_part.get(&id)),
            );
            self.write("}");
            parameters.push(Parameter { flags, flags_apart, ..self.variable_parameter(&named, 0) });
        }
        self.object_parameters(request, kernel, block, &mut parameters);
        parameters.extend(
            values.iter().map(|name| {
                Parameter::generated("a clause's value", offload::Passing::Value, name)
            }),
        );
        self.tallies = (kernel.tallies > 0).then(|| {
            let name = self.define(
                &format!("__typeof__(struct __omp_tally[{}])", kernel.tallies),
                "tallies",
                "{}",
            );
            parameters.push(Parameter::generated(
                "the teams' totals",
                offload::Passing::Copy,
                &name,
            ));
            name
        });
        // Packs come last, since the number of each parameter before them must be known here.
        for argument in packs {
            let named = self.named(&argument.subject);
            let [flags, flags_apart] = [kernel.has_teams, false]
                .map(|is_one_copy| self.flags(&named, argument, is_one_copy, "0"));
            code!(self, "({}, ...);", self.capture_mapping(request, &named, &flags, &flags));
            let (address, size) = (self.raw_address(&named.code), size_of(&named));
            parameters.push(Parameter {
                name: named.spelling,
                flags,
                flags_apart,
                address,
                size,
                is_pack: true,
            });
        }
        self.for_each_parameter(&parameters, |Parameter { name, address, size, .. }| {
            call!(
                Entry::Argument,
                request,
                quoted(name),
                call!(Outline::Flags, block),
                address,
                size
            )
        });
        let role = if target.launch.is_some() { Role::Kernel } else { Role::HostKernel };
        let body = self.outline(block, role, |this| {
            this.for_each_parameter(
                &parameters,
                |Parameter { name, flags, flags_apart, address, size, .. }| {
                    call!(Outline::Bind, quoted(name), flags, address, size, flags_apart)
                },
            );
            if let Some(symbols) = &kernel.globals {
                statement!(
                    this,
                    Outline::TakeGlobals,
                    quoted(Vec::from_iter(symbols.iter().cloned()).join(" "))
                );
            }
            this.open_kernel(kernel);
            this.step(&target.inside)
        });
        self.tallies = None;
        statement!(self, Entry::SetKernel, request, body);
    }

    fn for_each_parameter(
        &mut self,
        parameters: &[Parameter],
        call: impl Fn(&Parameter) -> String,
    ) {
        for parameter in parameters {
            code!(self, "({}{});", call(parameter), if parameter.is_pack { ", ..." } else { "" });
        }
    }

    fn restrict_flag(&self, kernel: &Kernel) -> String {
        let Some(unknown) = &kernel.keeps_restrict else { return "0".into() };
        let tests = unknown.iter().map(|it| {
            format!("__is_arithmetic({}) && ", self.element_type(&self.named(it).code, 0))
        });
        format!("({}1 ? {} : 0)", tests.collect::<String>(), flags::RESTRICT)
    }

    /// A constant expression for the flags of an argument, of which the teams may have to share one copy.
    fn flags(
        &self,
        named: &Named,
        argument: &Argument,
        is_one_copy: bool,
        restrict: &str,
    ) -> String {
        use offload::Passing::{Address, Copy, DeviceAddress, DevicePointer, Pointer, Value};
        let (code, restrict) =
            (&named.code, if named.variable.is_restrict { restrict } else { "0" });
        let implicit = |is_implicit| if is_implicit { flags::IMPLICIT } else { 0 };
        let mapped = |given: u32| Address.flags() | flags::IMPLICIT | given;
        let of = |passing: Passing| match passing {
            Passing::Scalar { is_implicit } | Passing::Pointer { is_implicit } if is_one_copy => {
                (Copy.flags() | implicit(is_implicit)).to_string()
            }
            Passing::DevicePointer if is_one_copy => Copy.flags().to_string(),
            Passing::Scalar { is_implicit } => {
                format!(
                    "((sizeof({code}) <= {WIDEST_VALUE} ? {} : {}) | {})",
                    Value.flags(),
                    Copy.flags(),
                    implicit(is_implicit)
                )
            }
            Passing::Pointer { is_implicit } => {
                format!("({} | {restrict})", Pointer.flags() | implicit(is_implicit))
            }
            Passing::DevicePointer => format!("({} | {restrict})", DevicePointer.flags()),
            Passing::DeviceAddress => DeviceAddress.flags().to_string(),
            // The host's version uses an owned copy itself, and only what is mapped has its captures translated.
            Passing::Aggregate => match self.is_owned(named) {
                Some(is_owned) => format!(
                    "({is_owned} ? {} : {})",
                    mapped(flags::TO | flags::OWNED),
                    Copy.flags()
                ),
                None => Copy.flags().to_string(),
            },
            Passing::Mapped(given) => {
                format!(
                    "({} ? {} : {})",
                    self.needs_no_copy_back(code, &named.variable, &argument.mappers),
                    mapped(given & !flags::FROM),
                    mapped(given)
                )
            }
        };
        match argument.passing {
            PerInstance::Known(passing) => of(passing),
            PerInstance::ByCategory(each) => by_category(code, each.map(of)),
        }
    }

    /// A constant expression for whether a firstprivate copy is more than its bytes, if it may be.
    fn is_owned(&self, Named { code, variable, .. }: &Named) -> Option<String> {
        let is_possible = self.source.is_cxx()
            && variable.may_hold_class()
            && variable.shape() != Shape::IncompleteArray;
        // The elements of a pack get no owner, and travel as their bytes.
        let test = if variable.is_pack { "__omp_holds_closure" } else { "__omp_is_owned" };
        is_possible.then(|| format!("{test}<{}>()", self.element_type(code, 0)))
    }

    /// Makes a firstprivate variable mean a copy that outlives this frame, if it is more than its bytes.
    fn own_copy(&mut self, named: Named, argument: &Argument, owned: &str, is_used: &str) -> Named {
        let Some(is_owned) = self.is_owned(&named).filter(|_| argument.is_copied_aggregate) else {
            return named;
        };
        let (code, address) = (&named.code, self.raw_address(&named.code));
        let elements = format!(
            "{}, sizeof({code}) / sizeof({})",
            self.first_element(code),
            self.element_type(code, 0)
        );
        let copy = format!(
            "{is_used} ? __omp_own({owned}, {elements}, __omp_is<{is_owned}>()) : {address}"
        );
        let copy = self.define("void *", "copy", &copy);
        self.open("{", "}");
        let local = self.shadow(&named);
        self.declare_at(&local, code, &named.variable, &copy);
        let variable = Variable {
            storage: Storage::Automatic,
            is_reference: false,
            is_binding: false,
            ..named.variable
        };
        Named { code: local, variable, ..named }
    }

    /// Declares the region's constants, allocators and private variables, and leaves it out of the version
    /// that `device_type` excludes.
    fn open_kernel(&mut self, kernel: &Kernel) {
        self.redeclare_constants(&kernel.constants);
        match kernel.device_type {
            Some(DeviceType::Host) => self.open(&format!("if (!{}) {{", is_device()), "}"),
            Some(DeviceType::Nohost) => {
                let failure = call!(
                    Marker::Error,
                    self.located("a `device_type(nohost)` region cannot run on the host"),
                    1
                );
                let is_on_device = places_code(Places::DEVICES, Asking::AtRunTime);
                self.open(&format!("if (!{is_on_device}) {failure}; else {{"), "}");
            }
            Some(DeviceType::Any) | None => {}
        }
        for each in &kernel.allocators {
            let traits = each.traits.as_ref().map(|traits| self.value(traits));
            let traits = traits.map_or("0, 0".to_owned(), |traits| {
                format!("sizeof {traits} / sizeof *{traits}, {traits}")
            });
            let (name, space) =
                (&each.allocator, self.value_or(each.memspace.as_ref(), "omp_default_mem_space"));
            let opening = format!(
                "{{ omp_allocator_handle_t {name} = omp_init_allocator({space}, {traits});"
            );
            self.open(&opening, &format!("omp_destroy_allocator({name}); }}"));
        }
        self.privatise(&kernel.placed);
        self.privatise(&kernel.sharing);
    }

    pub(crate) fn whole(&self, named: &Named, flags: &str) -> Item {
        Item {
            name: quoted(&named.spelling),
            flags: format!("(({flags}) % (1u << {}))", flags::PASSING_SHIFT),
            first: named.code.clone(),
            size: size_of(named),
            object: self.raw_address(&named.code),
            base_pointer: "0".into(),
        }
    }

    /// A call that maps what the lambdas in a variable capture, if `passing` says that it is passed by
    /// address. An object that only holds them is itself mapped with `given` flags.
    fn capture_mapping(&self, request: &str, named: &Named, passing: &str, given: &str) -> String {
        let holds = format!(
            "{} && __omp_holds_closure<__typeof__({})>()",
            is_by_address(passing),
            named.code
        );
        let (name, address) = (quoted(&named.spelling), self.address(&named.code));
        let given = self.whole(named, given).flags;
        format!("__omp_map_captures({}, {name}, {given}, {address}, __omp_is<{holds}>())", request)
    }

    /// Adds the items that the runtime cannot derive from an argument alone: those of mappers and
    /// of a lambda's captures, and a structure of which only pointees are listed.
    fn map_implicitly(
        &mut self,
        request: &str,
        named: &Named,
        argument: &Argument,
        flags: &str,
        has_direct_part: Option<&String>,
    ) {
        let (variable, listing) = (&named.variable, argument.listing);
        if argument.needs_item {
            code!(
                self,
                "if ({} && !{}) {{",
                is_by_address(flags),
                has_direct_part.map_or("0", String::as_str)
            );
            self.add_with_mappers(request, &self.whole(named, flags), &argument.mappers);
            self.write("}");
        }
        if variable.may_hold_class() {
            self.declare_virtual_table(&format!(
                "{}{}",
                named.code,
                "[0]".repeat(variable.rank_after(0))
            ));
        }
        if argument.has_captures {
            let given = if listing.is_mapped_whole { &flags::IMPLICIT.to_string() } else { flags };
            code!(self, "{};", self.capture_mapping(request, named, flags, given));
        }
    }

    pub(crate) fn variable_parameter(&mut self, named: &Named, flags: u32) -> Parameter {
        let variable = &named.variable;
        let mut local = named.code.clone();
        // Clang captures only locals, and no reference whose referent it knows, so one stands in.
        if variable.is_reference || variable.is_binding || variable.storage != Storage::Automatic {
            let address = self.define("void *", "address", &self.raw_address(&named.code));
            self.open("{", "}");
            local = self.shadow(named);
            self.declare_at(&local, &named.code, variable, &address);
        }
        let size = size_of(&Named { code: local.clone(), ..named.clone() });
        Parameter::plain(&named.spelling, flags, self.raw_address(&local), size)
    }
}

fn is_by_address(passing: &str) -> String {
    format!("({passing} >> {} == {})", flags::PASSING_SHIFT, offload::Passing::Address as u32)
}

fn size_of(named: &Named) -> String {
    if named.variable.shape() == Shape::IncompleteArray {
        "0".into()
    } else {
        format!("sizeof({})", named.code)
    }
}
