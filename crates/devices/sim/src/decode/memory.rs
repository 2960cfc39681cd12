//! Loads, stores, atomics, fences and the stack.

use super::Global;
use super::float::each_element;
use super::function::{FunctionDecoder, Result, Symbol, unknown_instruction};
use crate::address::{PARAMETER_WINDOW, SHARED_WINDOW};
use crate::program::{Access, Atomic, Base, Extent, Operation, Ordering, Scope, Special};
use crate::ptx::{Literal, Operand, Space, Type};
use crate::registers::{Register, Width};
use crate::soft_float::{Format, Rounding};

fn scope_named(name: &str) -> Option<Scope> {
    match name {
        "cta" | "cluster" => Some(Scope::Team),
        "gpu" | "gl" | "sys" => Some(Scope::Device),
        _ => None,
    }
}

fn is_cache_hint(modifier: &str) -> bool {
    ["nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "weak"].contains(&modifier)
        || (modifier.starts_with("L1::") || modifier.starts_with("L2::"))
            && modifier != "L2::cache_hint"
}

fn frame_access(extent: Extent, register: Register) -> Box<Access> {
    Box::new(Access {
        space: Space::Local,
        base: Base::Frame,
        offset: extent.offset.into(),
        element_size: extent.size,
        signed: false,
        values: vec![register],
        ..Access::default()
    })
}

type Combine = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

fn atomic_meaning(name: &str, kind: Type, space: Space) -> Result<Combine> {
    Ok(match (name, kind) {
        ("exch", _) => Box::new(|_, new, _| new),
        ("add", Type::Float(64)) => {
            Box::new(|old, b, _| (f64::from_bits(old) + f64::from_bits(b)).to_bits())
        }
        // In global memory, single-precision atomics flush subnormal numbers.
        ("add", Type::Float(32)) => Box::new(move |old, b, _| {
            let flush =
                |bits| if space == Space::Shared { bits } else { Format::Single.flush(bits) };
            let [old, b] = [old, b].map(|bits| f32::from_bits(flush(bits) as u32));
            flush((old + b).to_bits().into())
        }),
        ("add", _) if let Some(format) = Format::of(kind) => Box::new(move |old, b, _| {
            each_element(kind, [old, b], |[old, b]| {
                // A sum of narrower numbers takes no harm from being rounded to `double` first.
                format.convert(format.value(old) + format.value(b), Rounding::Nearest)
            })
        }),
        _ if !kind.is_integer() => return Err(unknown_instruction()),
        ("add", _) => Box::new(|old, b, _| old.wrapping_add(b)),
        ("and", _) => Box::new(|old, b, _| old & b),
        ("or", _) => Box::new(|old, b, _| old | b),
        ("xor", _) => Box::new(|old, b, _| old ^ b),
        ("min", _) => Box::new(move |old, b, _| kind.number(old).min(kind.number(b)) as u64),
        ("max", _) => Box::new(move |old, b, _| kind.number(old).max(kind.number(b)) as u64),
        ("inc", _) => Box::new(|old, b, _| if old >= b { 0 } else { old + 1 }),
        ("dec", _) => Box::new(|old, b, _| if old == 0 || old > b { b } else { old - 1 }),
        _ => Box::new(move |old, b, c| if kind.number(old) == kind.number(b) { c } else { old }),
    })
}

impl FunctionDecoder<'_, '_> {
    pub fn load_from_frame(&mut self, extent: Extent, register: Register) {
        self.emit(Operation::Load(frame_access(extent, register)));
    }

    pub fn store_to_frame(&mut self, extent: Extent, register: Register) {
        self.emit(Operation::Store(frame_access(extent, register)));
    }

    fn take_ordering(&mut self, always_strong: bool) -> Ordering {
        let meaning = self.take_any(&["volatile", "relaxed", "acquire", "release", "acq_rel"]);
        let scope = self.take_with(scope_named).unwrap_or(Scope::Device);
        self.take("mmio");
        Ordering {
            scope: (always_strong || meaning.is_some()).then_some(scope),
            acquires: matches!(meaning, Some("acquire" | "acq_rel")),
            releases: matches!(meaning, Some("release" | "acq_rel")),
        }
    }

    /// An access to `address` with no values yet. Takes the state space from the modifiers.
    fn access(&mut self, address: &Operand, kind: Type, ordering: Ordering) -> Result<Access> {
        let mut space = self.take_with(Space::from_name).unwrap_or(Space::Generic);
        self.modifiers.retain(|modifier| !is_cache_hint(modifier));
        let &Operand::Address(name, offset) = address else {
            return Err("expected an address in brackets".to_owned());
        };
        if kind == Type::Predicate || space == Space::Register {
            return Err(unknown_instruction());
        }
        let symbol = name.map(|name| self.look_up(name)).transpose()?.map(|(symbol, _)| symbol);
        let (base, start) = match (symbol, space) {
            (None, _) => (Base::Zero, 0),
            (Some(Symbol::Register { .. }), _) => {
                let (register, _) = self.named_register(name.unwrap_or_default())?;
                if register.width == Width::Predicate {
                    return Err("a predicate is not an address".to_owned());
                }
                (Base::Register(register), 0)
            }
            (Some(Symbol::Frame(extent)), Space::Generic | Space::Local | Space::Parameter) => {
                space = Space::Local;
                (Base::Frame, extent.offset.into())
            }
            (Some(Symbol::KernelParameter(extent)), Space::Generic | Space::Parameter) => {
                (Base::Zero, PARAMETER_WINDOW + u64::from(extent.offset))
            }
            (
                Some(Symbol::Global(global @ Global::Shared { .. })),
                Space::Generic | Space::Shared,
            ) => {
                let window = if space == Space::Generic { SHARED_WINDOW } else { 0 };
                (Base::Zero, window + self.global_address(global))
            }
            (Some(Symbol::Global(Global::Memory { address, space: home })), _)
                if space == home || space == Space::Generic =>
            {
                (Base::Zero, address)
            }
            _ => return Err(format!("`{}` is not in this state space", name.unwrap_or_default())),
        };
        let (offset, element_size) = (start.wrapping_add(offset), kind.bytes());
        Ok(Access {
            space,
            base,
            offset,
            element_size,
            signed: kind.is_signed(),
            ordering,
            ..Access::default()
        })
    }

    pub fn load_or_store(&mut self, stores: bool) -> Result {
        let kind = self.take_type()?;
        let count =
            self.take_any(&["v2", "v4"]).map_or(1, |vector| if vector == "v2" { 2 } else { 4 });
        let ordering = self.take_ordering(false);
        let (address, values) =
            self.exactly().map(|[a, b]| if stores { (a, b) } else { (b, a) })?;
        let mut access = self.access(address, kind, ordering)?;
        access.may_be_idle = self.may_be_idle && ordering.scope.is_none();
        let values = match values {
            Operand::Vector(values) => values,
            value => std::slice::from_ref(value),
        };
        if values.len() != count || count as u32 * kind.bytes() > 16 {
            return Err("the values do not suit the vector type".to_owned());
        }
        for value in values {
            let register =
                if stores { self.source(value, kind) } else { self.destination(value, kind) };
            access.values.push(register?);
        }
        let operation = match self.whole_parameter(&access) {
            _ if stores => Operation::Store(Box::new(access)),
            Some(extent) => Operation::ReadParameter {
                destination: access.values[0],
                extent,
                signed: access.signed,
            },
            None => Operation::Load(Box::new(access)),
        };
        self.emit(operation);
        Ok(())
    }

    /// The bytes of the kernel's parameters that `access` reads, if it needs no checks when it runs.
    fn whole_parameter(&self, access: &Access) -> Option<Extent> {
        let offset = u32::try_from(access.offset.checked_sub(PARAMETER_WINDOW)?).ok()?;
        let last = self.function.parameters.last().filter(|_| self.function.is_kernel)?;
        let size = access.element_size;
        let is_simple = matches!((access.base, access.space), (Base::Zero, Space::Parameter))
            && access.values.len() == 1
            && offset.is_multiple_of(size);
        (is_simple && offset < last.offset + last.size).then_some(Extent { offset, size })
    }

    /// `atom` and `red`.
    pub fn atomic(&mut self, returns: bool) -> Result {
        let kind = self.take_type()?;
        let names = ["add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"];
        let name = self.take_one_of(&names)?;
        self.take("noftz");
        let ordering = self.take_ordering(true);
        let (destination, address, b, c) = match (returns, name) {
            _ if kind.bits() < 16 => return Err(unknown_instruction()),
            (true, "cas") => self.exactly().map(|[d, a, b, c]| (d, a, b, c))?,
            (true, _) => self.exactly().map(|[d, a, b]| (d, a, b, b))?,
            (false, "cas" | "exch") => return Err(unknown_instruction()),
            (false, _) => self.exactly().map(|[a, b]| (&Operand::Name("_", 0), a, b, b))?,
        };
        let mut access = self.access(address, kind, ordering)?;
        access.values.push(self.destination(destination, kind)?);
        access.may_be_idle = self.may_be_idle || !returns;
        (access.is_compare, access.is_exchange) = (name == "cas", name == "exch");
        access.may_be_partial = kind.bits() == 32 && matches!(name, "cas" | "and" | "or" | "xor");
        if access.is_compare {
            self.strengthen_first_guess(&access);
        }
        let operands = [self.source(b, kind)?, self.source(c, kind)?];
        let combine = atomic_meaning(name, kind, access.space)?;
        self.emit(Operation::Atomic(Box::new(Atomic { access, operands, combine, returns })));
        Ok(())
    }

    /// A loop around `atom.cas` starts from a plain load, whose value is only a guess: the load is
    /// part of the atomic operation, and not a race.
    fn strengthen_first_guess(&mut self, swap: &Access) {
        const LONGEST_LOOP: usize = 48;
        let latest_first = self.code.iter_mut().rev().take(LONGEST_LOOP);
        for (instruction, _) in latest_first {
            if let Operation::Load(load) = &mut instruction.operation
                && (load.base, load.offset, load.size()) == (swap.base, swap.offset, swap.size())
            {
                load.ordering.scope = load.ordering.scope.or(swap.ordering.scope);
                (load.may_be_partial, load.may_be_idle) = (swap.may_be_partial, false);
                return;
            }
        }
    }

    pub fn fence(&mut self) -> Result {
        self.exactly::<0>()?;
        self.take_any(&["sc", "acq_rel", "acquire", "release"]);
        let scope = self.take_with(scope_named).ok_or("expected a scope")?;
        self.emit(Operation::Fence(scope));
        Ok(())
    }

    pub fn stack_operation(&mut self, name: &str) -> Result {
        let kind = self.take_type()?;
        let operation = match (name, self.operands) {
            ("stacksave", [destination]) => {
                let destination = self.destination(destination, kind)?;
                Operation::ReadSpecial { destination, special: Special::StackTop }
            }
            ("stackrestore", [saved]) => Operation::RestoreStack(self.source(saved, kind)?),
            ("alloca", [destination, size, rest @ ..]) => {
                let alignment = match *rest {
                    [] => 8,
                    [Operand::Literal(Literal::Integer(bytes @ ..=0x80_0000))] => {
                        bytes.max(8) as u32
                    }
                    _ => return Err("bad alignment".to_owned()),
                };
                let destination = self.destination(destination, kind)?;
                Operation::Allocate { destination, size: self.source(size, kind)?, alignment }
            }
            _ => return Err("wrong number of operands".to_owned()),
        };
        self.emit(operation);
        Ok(())
    }
}
