//! An address as its base and a sum of products, in which it can be compared with others.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexSet;
use warpline_llvm::{Builder, Module, Opcode, Value};

use crate::gpu::analysis::memory::offset_terms;

/// The most terms in a polynomial, and the most factors in each.
const LIMITS: (usize, usize) = (16, 3);
/// Subscripts have a lower bound and a stride for each dimension.
const LIMITS_FOR_SUBSCRIPTS: (usize, usize) = (48, 7);

/// How a narrower integer is widened to 64 bits. Only arithmetic that cannot wrap is then taken apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Extension {
    Sign,
    Zero,
    /// It is not negative.
    Either,
}

/// An integer that is not taken apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Atom<'ctx> {
    pub value: Value<'ctx>,
    pub extension: Extension,
}

/// The coefficient of each product of atoms, which are given by their sorted numbers. It wraps at 64 bits.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(pub BTreeMap<Vec<usize>, i64>);

impl Polynomial {
    pub fn number(value: i64) -> Self {
        Self::default().plus(&Polynomial(BTreeMap::from([(Vec::new(), value)])), 1)
    }

    pub fn constant(&self) -> i64 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn atoms(&self) -> impl Iterator<Item = usize> {
        self.0.keys().flatten().copied()
    }

    /// Adds `factor` times another.
    pub fn plus(mut self, other: &Self, factor: i64) -> Self {
        for (product, coefficient) in &other.0 {
            let sum = self.0.entry(product.clone()).or_default();
            *sum = sum.wrapping_add(coefficient.wrapping_mul(factor));
        }
        self.0.retain(|_, coefficient| *coefficient != 0);
        self
    }

    pub fn times(&self, other: &Self) -> Self {
        self.0.iter().fold(Self::default(), |sum, (own, &factor)| {
            let joined = other.0.iter().map(|(product, &coefficient)| {
                let mut product = [&own[..], product].concat();
                product.sort_unstable();
                (product, coefficient)
            });
            sum.plus(&Polynomial(joined.collect()), factor)
        })
    }

    /// The product of these atoms.
    pub fn product(atoms: Vec<usize>) -> Self {
        Polynomial([(atoms, 1)].into())
    }

    fn is_within(&self, (terms, factors): (usize, usize)) -> bool {
        self.0.len() <= terms && self.0.keys().all(|product| product.len() <= factors)
    }
}

pub struct Polynomials<'m, 'ctx> {
    module: &'m Module<'ctx>,
    pub atoms: IndexSet<Atom<'ctx>>,
    known: HashMap<Atom<'ctx>, Polynomial>,
    /// The values that are atoms whatever they are made of.
    whole: HashSet<Value<'ctx>>,
    limits: (usize, usize),
}

impl<'m, 'ctx> Polynomials<'m, 'ctx> {
    pub fn new(module: &'m Module<'ctx>) -> Self {
        let (atoms, known, whole) = Default::default();
        Polynomials { module, atoms, known, whole, limits: LIMITS }
    }

    pub fn for_subscripts(module: &'m Module<'ctx>, whole: HashSet<Value<'ctx>>) -> Self {
        Polynomials { whole, limits: LIMITS_FOR_SUBSCRIPTS, ..Self::new(module) }
    }

    /// The pointer from which this one is derived, and the bytes between them.
    pub fn of_address(&mut self, mut pointer: Value<'ctx>) -> (Value<'ctx>, Polynomial) {
        let mut sum = Polynomial::default();
        while pointer.is(Opcode::GetElementPtr)
            && pointer.ty() == self.module.context().pointer()
            && let Some((bytes, terms)) = offset_terms(self.module, pointer)
            && terms.iter().all(|it| it.0.ty().bits() <= 64)
        {
            sum = sum.plus(&Polynomial::number(bytes), 1);
            for (index, scale) in terms {
                sum = sum.plus(&self.of(index, Extension::Sign), scale);
            }
            pointer = pointer.operand(0);
        }
        (pointer, sum)
    }

    pub fn of(&mut self, value: Value<'ctx>, extension: Extension) -> Polynomial {
        let key = Atom { value, extension };
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let parts = self.take_apart(value, extension);
        let polynomial = parts.filter(|it| it.is_within(self.limits)).unwrap_or_else(|| {
            let is_zero = extension == Extension::Zero && value.ty().bits() < 64;
            let extension = if is_zero { Extension::Zero } else { Extension::Sign };
            Polynomial::product(vec![self.atoms.insert_full(Atom { value, extension }).0])
        });
        self.known.insert(key, polynomial.clone());
        polynomial
    }

    fn take_apart(&mut self, value: Value<'ctx>, extension: Extension) -> Option<Polynomial> {
        use Extension::{Either, Sign, Zero};
        if !value.is_instruction() {
            let number =
                if extension == Zero { value.as_u64().map(|it| it as i64) } else { value.as_i64() };
            return number.map(Polynomial::number);
        } else if self.whole.contains(&value) {
            return None;
        }
        let (opcode, is_wide) = (value.opcode()?, value.ty().bits() == 64);
        let inner = match opcode {
            Opcode::SExt if is_wide || extension != Zero => {
                return Some(self.of(value.operand(0), Sign));
            }
            Opcode::ZExt if value.extends_non_negative() => {
                return Some(self.of(value.operand(0), Either));
            }
            Opcode::ZExt => return Some(self.of(value.operand(0), Zero)),
            _ if is_wide => Sign,
            Opcode::Or => extension,
            // Neither operand exceeds such a sum, so they are not negative either.
            Opcode::Add if extension == Either && value.cannot_wrap(false) => Either,
            _ if extension != Zero && value.cannot_wrap(true) => Sign,
            _ if extension != Sign && value.cannot_wrap(false) => Zero,
            _ => return None,
        };
        let mut operand = |index| self.of(value.operand(index), inner);
        Some(match opcode {
            Opcode::Add => operand(0).plus(&operand(1), 1),
            Opcode::Or if value.is_disjoint() => operand(0).plus(&operand(1), 1),
            Opcode::Sub => operand(0).plus(&operand(1), -1),
            Opcode::Mul => operand(0).times(&operand(1)),
            Opcode::Shl => {
                let distance = value.operand(1).as_u64().filter(|&it| it < 31)?;
                Polynomial::default().plus(&operand(0), 1 << distance)
            }
            _ => return None,
        })
    }

    /// Computes a polynomial as an `i64`.
    pub fn write(&self, builder: &Builder<'_, 'ctx>, polynomial: &Polynomial) -> Value<'ctx> {
        let context = builder.context();
        let widened = |&atom: &usize| {
            let Atom { value, extension } = self.atoms[atom];
            builder.resize(value, context.i64(), extension != Extension::Zero)
        };
        let term = |(product, &coefficient): (&Vec<usize>, &i64)| {
            let factors =
                product.iter().map(widened).chain([context.const_i64(coefficient as u64)]);
            factors.reduce(|product, factor| builder.mul(product, factor))
        };
        let terms = polynomial.0.iter().rev().filter_map(term);
        terms.reduce(|sum, term| builder.add(sum, term)).unwrap_or(context.const_i64(0))
    }
}
